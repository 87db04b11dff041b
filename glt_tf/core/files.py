"""Writes files so that a crash never leaves half of one."""

import contextlib
import errno
import gzip
import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from glt_tf.core.errors import InputError

PARTIAL_PREFIX = ".partial-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_log = logging.getLogger(__name__)


def user_path(given: str | Path | None) -> Path | None:
    """An optional path as a user wrote it."""
    return Path(given).expanduser() if given else None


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
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    if path.parent == Path("/dev") or (path.exists() and not path.is_file()):
        # A device or pipe must not be renamed over.
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL_PREFIX + path.name)
    partial.unlink(missing_ok=True)  # left by a killed process
    try:
        with naming_a_full_disk(path):
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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


def write_json(path: Path, value: Any) -> None:
    with atomic_text(path) as file:
        print(json.dumps(value, indent=2), file=file)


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
