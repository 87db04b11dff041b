"""Writes files so that a crash never leaves half of one, and no output replaces an input."""

import contextlib
import dataclasses
import errno
import functools
import gzip
import json
import logging
import os
import secrets
import shutil
import socket
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from glt_tf.core.errors import InputError

PARTIAL_PREFIX = ".partial-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_log = logging.getLogger(__name__)


def user_path(given: str | Path | None) -> Path | None:
    """An optional path as a user wrote it."""
    return Path(given).expanduser() if given else None


@dataclasses.dataclass
class _Protection:
    """Files are known by their device and inode, which every link to one shares."""

    outputs: dict[tuple[int, int] | None, Path]
    run_folder: Path | None
    inputs: set[tuple[int, int]] = dataclasses.field(default_factory=set)


_protection: _Protection | None = None


@contextlib.contextmanager
def _protected_by(protection: _Protection | None) -> Iterator[None]:
    global _protection
    before, _protection = _protection, protection
    try:
        yield
    finally:
        _protection = before


def protecting_inputs() -> contextlib.AbstractContextManager[None]:
    """Within it, `atomic_path` replaces no file that `note_inputs` has been told of."""
    return _protected_by(_Protection({}, None))


def reading_own_output() -> contextlib.AbstractContextManager[None]:
    """What is opened within it is no input: it is an earlier output, or is only glanced at."""
    return _protected_by(None)


def plan_outputs(outputs: Sequence[Path], run_folder: Path | None = None) -> None:
    """Has these outputs refused as soon as one proves to be an input, before the work is done.

    The files in `run_folder` are training's own state, which it reads and then replaces.
    """
    assert _protection is not None
    places = [_identity(path) or path.resolve() for path in outputs]
    for path, place in zip(outputs, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{path}: is named as two outputs, which need different files")
        _check_output(path)
    _protection.outputs = {_identity(path): path for path in outputs}
    _protection.run_folder = run_folder and run_folder.resolve()


def note_inputs(*paths: Path) -> None:
    """Says that a command reads these files. `core.reading` says so of every file it opens."""
    if _protection is None:
        return
    for identity in filter(None, map(_identity, paths)):
        _protection.inputs.add(identity)
        if identity in _protection.outputs:
            _check_output(_protection.outputs[identity])


def _check_output(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    if _protection is None or _identity(path) not in _protection.inputs:
        return
    if _protection.run_folder not in path.resolve().parents:
        raise InputError(f"{path}: is an input too, and would be overwritten")


def _identity(path: Path) -> tuple[int, int] | None:
    """None for anything but a regular file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise InputError(f"{path}: exists already; choose another --output_dir")


@contextlib.contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """Makes it an `OSError`. TensorFlow and HDF5 have their own, with the cause in their text."""
    try:
        yield
    except Exception as error:
        code = next((x for x in _NO_ROOM if os.strerror(x) in f"{error} {error.__context__}"), None)
        if code is None or isinstance(error, InputError):
            raise
        raise OSError(code, os.strerror(code), str(path)) from None


@contextlib.contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which replaces `path` if the block ends without an error."""
    _check_output(path)
    if path.parent == Path("/dev") or (path.exists() and not path.is_file()):
        # A device or pipe must not be renamed over.
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    # It ends as the name does, since writers choose their format by that.
    ending = "".join(path.suffixes)[-30:]
    partial = path.with_name(f"{_partial_prefix()}{os.getpid()}-{secrets.token_hex(4)}{ending}")
    try:
        with naming_a_full_disk(path):
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            _check_output(path)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _partial_prefix() -> str:
    """It differs between hosts, which may share a folder but cannot see each other's processes."""
    return f"{PARTIAL_PREFIX}{zlib.crc32(socket.gethostname().encode()):08x}-"


@functools.cache
def _remove_abandoned(folder: Path) -> None:
    """The temporary files of processes that were killed. Once is enough for a folder."""
    if os.name != "posix":  # Elsewhere, to signal a process is to end it.
        return
    for partial in folder.glob(f"{_partial_prefix()}*-*"):
        with contextlib.suppress(OSError, ValueError, OverflowError):  # It is not ours to remove.
            try:
                os.kill(int(partial.name.split("-")[2]), 0)
            except ProcessLookupError:
                partial.unlink()


@contextlib.contextmanager
def atomic_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """As `atomic_path`, opened for UTF-8, and gzipped if its name ends in .gz."""
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path}: cannot be written as a zip; end the name in .gz")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    # It appends, so that /dev/stdout is not cut short.
    with atomic_path(path) as out, opener(out, "at", encoding="utf-8", newline=newline) as file:
        yield file


def write_files(files: Mapping[Path, Iterable[str]]) -> list[Path]:
    """Writes each file's lines, unless one of the files exists."""
    refuse_existing(files)
    for path, lines in files.items():
        with atomic_text(path) as file:
            file.writelines(lines)
    return list(files)


def write_text(path: Path, text: str) -> None:
    with atomic_text(path) as file:
        file.write(text)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


class JsonList:
    """See `json_list`."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.count = 0

    def add(self, record: dict[str, Any]) -> None:
        self._file.write(("\n" if self.count == 0 else ",\n") + json.dumps(record))
        self.count += 1


@contextlib.contextmanager
def json_list(path: Path, key: str, info: dict[str, Any]) -> Iterator[JsonList]:
    """Writes `{"info": info, key: [...]}` one record at a time."""
    with atomic_text(path) as file:
        file.write(f'{{"info": {json.dumps(info)}, "{key}": [')
        yield JsonList(file)
        file.write("\n]}\n")


def announce_space(path: Path, size: int) -> None:
    """Says how many bytes some work will write at `path`, and refuses it if they do not fit."""
    free = shutil.disk_usage(next(x for x in (path, *path.absolute().parents) if x.exists())).free
    needs = f"needs about {size / 1e6:,.1f} MB of disk space, and {free / 1e6:,.0f} MB are free"
    if size > free:
        raise InputError(f"{path}: {needs}")
    _log.info("%s %s.", path, needs)
