"""Opens users' text files, which may be packed, and refuses those past the limits."""

import contextlib
import gzip
import io
import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TextIO

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.files import note_inputs

MEGABYTE = 1 << 20
MAX_BYTES = 64 << 30  # in a file that is streamed
MAX_WHOLE_BYTES = 1 << 30  # in one that is held in memory
MAX_LINE = 32 * MEGABYTE  # characters
MAX_DEPTH = 100  # of lists and objects in JSON
MAX_CONTAINERS = 2_000_000  # in JSON that is parsed at once, unless they hold more than the next
_CHARACTERS_EACH = 16
MAX_BLANK_LINES = 2_000_000  # in a row. A spreadsheet has half as many rows.
MAX_RATIO = 600  # of unpacked to packed size. Question files stay under 50, and a bomb has 1,000.
_ANY_RATIO = 16 * MEGABYTE
_DOCUMENTS = (".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf")
_WORKBOOKS = (".xls", ".xlsx", ".ods", ".numbers")
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NO_BRACKETS = bytes(set(range(256)) - set(b'"[]{}'))
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)


def require_file(path: Path) -> None:
    """Every reader calls this first, so that no output of the command replaces the file."""
    note_inputs(path)
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {cause}")


def format_of(path: Path) -> str:
    """The suffix that says how to read it: ".csv" for q.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_in(path: Path) -> list[Path]:
    """A folder's or a zip's visible files, by name, or else the path itself.

    A file in a zip has a path like any other, as in data.zip/questions.csv.
    """
    if path.is_dir():
        return [file for file in sorted(path.glob("[!.]*")) if file.is_file()]
    if not _is_zip(path):
        return [path]
    with _unpacking(path), zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    visible = (name for name in names if not re.search(r"(^|/)(\.|__MACOSX|/)", name))
    return sorted(path / name for name in visible)


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    """The visible files with these suffixes, in a folder and its subfolders, by their paths."""
    found = (file for file in folder.rglob("*") if file.suffix.lower() in suffixes)
    visible = (file for file in found if "/." not in f"/{file.relative_to(folder).as_posix()}")
    return sorted(file for file in visible if not file.is_dir())


def only_file(path: Path) -> Path:
    """The path itself, or the one file in a zip."""
    files = files_in(path) if _is_zip(path) else [path]
    if len(files) != 1:
        advice = f"; name one, as in {files[0]}" if files else ""
        raise InputError(f"{path}: holds {len(files)} files{advice}")
    return files[0]


def open_text(path: Path, errors: str = "replace", limit: int = MAX_BYTES) -> TextIO:
    """Opens UTF-8, UTF-16 or UTF-32 text of at most `limit` bytes, which may be in a .gz or .zip.

    `errors` is as for `open`, and applies to UTF-8.
    """
    path = only_file(path)
    if format_of(path) in (*_DOCUMENTS, *_WORKBOOKS):
        wanted = "CSV" if format_of(path) in _WORKBOOKS else "plain text"
        raise InputError(f"{path}: is not a text file; save it as {wanted}")
    with contextlib.ExitStack() as on_error:
        data = on_error.enter_context(io.BufferedReader(_Unpacked(path, limit), MEGABYTE))
        head = data.peek()[:1024]
        encoding = json.detect_encoding(head)
        if "\0" in head.decode(encoding, "ignore"):
            raise InputError(f"{path}: is not a text file")
        on_error.pop_all()
    return io.TextIOWrapper(data, encoding, errors if encoding.startswith("utf-8") else "replace")


def lines_of(text: TextIO, path: Path) -> Iterator[str]:
    """As iterating over the file, but one endless line cannot fill the memory."""
    blank = 0
    while line := text.readline(MAX_LINE):
        blank = blank + 1 if line.isspace() else 0
        if blank > MAX_BLANK_LINES:
            raise InputError(f"{path}: over the limit of {MAX_BLANK_LINES:,} empty lines in a row")
        if len(line) == MAX_LINE:
            raise InputError(f"{path}: a line is over the limit of {MAX_LINE // MEGABYTE} MB")
        yield line


def first_lines(path: Path, count: int) -> list[str]:
    """Those that are not empty."""
    with open_text(path) as text:
        return list(itertools.islice(filter(str.strip, lines_of(text, path)), count))


def read_whole(path: Path, limit: int = MAX_WHOLE_BYTES) -> io.BytesIO:
    """The bytes of a file that is not text, which may be in a .gz or .zip."""
    with io.BufferedReader(_Unpacked(only_file(path), limit), MEGABYTE) as data:
        return io.BytesIO(data.read())


def parse_json(path: Path, errors: str = "replace", **options: Any) -> Any:
    """Reads a whole JSON file. `errors` is as for `open_text`, and `options` as for `json`."""
    with open_text(path, errors, MAX_WHOLE_BYTES) as text:
        try:
            return parse_document(text.read(), path, **options)
        except UnicodeDecodeError:
            raise InputError(f"{path}: is not valid UTF-8; save the file as UTF-8") from None


def parse_document(text: str, path: Path, **options: Any) -> Any:
    try:
        return loads(text, **options)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path}, {place}: invalid JSON: {error.msg}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def loads(text: str, **options: Any) -> Any:
    """`json.loads`, within `MAX_DEPTH`."""
    count = text.count("[") + text.count("{")
    if count > MAX_CONTAINERS and count > len(text) / _CHARACTERS_EACH:
        raise InputError(
            f"the JSON has over the limit of {MAX_CONTAINERS:,} nearly empty lists and objects"
        )
    if count > MAX_DEPTH:
        nesting = Nesting()
        for start in range(0, len(text), MEGABYTE):
            nesting.check(text[start : start + MEGABYTE].encode(errors="replace"))
    return json.loads(text, **options)


class Nesting:
    """Follows the depth of JSON that comes in pieces. Deep nesting exhausts a parser."""

    def __init__(self) -> None:
        self._depth, self._quotes, self._backslash = 0, 0, b""

    def check(self, piece: bytes) -> None:
        plain = _ESCAPE.sub(b"", self._backslash + piece)
        self._backslash = b"\\" if plain.endswith(b"\\") else b""
        marks = np.frombuffer(plain.translate(None, _NO_BRACKETS), np.uint8)
        if not len(marks):
            return
        quotes = self._quotes + np.cumsum(marks == ord('"'))
        steps = np.isin(marks, list(b"[{")).astype(int) - np.isin(marks, list(b"]}"))
        depths = self._depth + np.cumsum(steps * (quotes % 2 == 0))
        if depths.max() > MAX_DEPTH:
            raise InputError(f"the JSON is nested over the limit of {MAX_DEPTH} levels")
        self._depth, self._quotes = int(depths[-1]), int(quotes[-1])


class _Unpacked(io.RawIOBase):
    """A file's bytes. It stops as soon as they are too many."""

    def __init__(self, path: Path, limit: int) -> None:
        self._path, self._limit, self._count = path, limit, 0
        self._opened = contextlib.ExitStack()
        archive = next(filter(_is_zip, path.parents), None)
        require_file(archive or path)
        self._stored = self._opened.enter_context((archive or path).open("rb"))
        self._data: IO[bytes] | gzip.GzipFile = self._stored
        if archive:
            self._data = self._member(path.relative_to(archive).as_posix())
        else:
            self._check_size(path.stat().st_size)
        if path.suffix.lower() == ".gz":
            self._data = gzip.GzipFile(fileobj=self._data, mode="rb")
        self._start = self._stored.tell()

    def _member(self, name: str) -> IO[bytes]:
        try:
            with _unpacking(self._path):
                return zipfile.ZipFile(self._stored).open(name)
        except KeyError:
            raise InputError(f"{self._path}: no such file") from None
        except RuntimeError as error:  # a password, or a rare method of packing
            raise InputError(f"{self._path}: cannot be unpacked: {error}") from None

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise InputError(f"{self._path}: over the limit of {self._limit // MEGABYTE:,} MB")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _unpacking(self._path):
            data = self._data.read(len(buffer))
        buffer[: len(data)] = data
        self._count += len(data)
        self._check_size(self._count)
        if self._count > max(_ANY_RATIO, MAX_RATIO * (self._stored.tell() - self._start)):
            raise InputError(f"{self._path}: unpacks to over {MAX_RATIO} times its size, the limit")
        return len(data)

    def close(self) -> None:
        self._opened.close()
        super().close()


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


@contextlib.contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{path}: cannot be unpacked: {error}") from None
