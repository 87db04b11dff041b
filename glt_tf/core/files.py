"""Opening users' text files, and writing files so that a crash never leaves half of one."""

import contextlib
import gzip
import io
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from glt_tf.core.errors import InputError

PARTIAL_PREFIX = ".partial-"


def user_path(given: str | Path | None) -> Path | None:
    """An optional path as a user wrote it."""
    return Path(given).expanduser() if given else None


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(
            f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}"
        )


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise InputError(f"{path}: exists already; choose another --output_dir")


class _Gzipped(gzip.GzipFile):
    """Names the file when its data turn out to be damaged."""

    def read(self, size: int | None = -1) -> bytes:
        return self._checked(super().read, size)

    def read1(self, size: int = -1) -> bytes:
        return self._checked(super().read1, size)

    def _checked(self, read: Callable[[Any], bytes], size: int | None) -> bytes:
        try:
            return read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self.name}: cannot be unpacked: {error}") from None


def open_text(path: Path, errors: str = "replace") -> TextIO:
    """Opens UTF-8, UTF-16 or UTF-32 text, which is gzipped if its name ends in .gz.

    `errors` is as for `open`, and applies to UTF-8.
    """
    require_file(path)
    opener: Any = _Gzipped if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    errors = errors if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(opener(path, "rb"), encoding, errors)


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
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def atomic_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """As `atomic_path`, opened for UTF-8. It appends, so that /dev/stdout is not cut short."""
    with atomic_path(path) as partial, partial.open("a", encoding="utf-8", newline=newline) as file:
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


def parse_json(path: Path, errors: str = "replace", **options: Any) -> Any:
    """Reads a whole JSON file. `errors` is as for `open_text`, and `options` as for `json`."""
    with open_text(path, errors) as text:
        try:
            return json.load(text, **options)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{path}, {place}: invalid JSON: {error.msg}") from None
