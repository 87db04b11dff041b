"""Reads the records of a file in bounded memory. Its name chooses the reader."""

import contextlib
import itertools
import re
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import ijson

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.spreadsheets import TITLE_LINES, Header, find_header, read_rows

JSON_LINES, TABLES = (".jsonl", ".ndjson"), (".csv", ".tsv")
FORMATS = (".json", *JSON_LINES, *TABLES)  # of the files that a folder stands for
_SMALL_FILE = 64 * reading.MEGABYTE  # characters that are safe to parse at once
_SUM = re.compile(r"[\d +*]+[=\t\n]")  # A file of expressions needs no header.


class NoRecordsError(InputError):
    """A readable file that holds none of the records asked for."""


class Record(NamedTuple):
    place: str  # the file, and the line or position in it
    fields: dict[str, Any]
    problem: str | None = None  # why `fields` is empty


def read_records(path: Path, name: str, marker: str) -> Iterator[Record]:
    """Reads a table, JSON Lines, a JSON document, or text with a question on each line.

    A document is `{"<name>s": [...]}`, a bare list, records by id, or one record. Bytes that are
    not UTF-8 cost only the row that needs them; see `require_decoded`.

    Args:
        path: The file.
        name: What a record is: "question" or "scene".
        marker: A key that every such record has.
    """
    path = reading.only_file(path)
    with reading.open_text(path, errors="surrogateescape") as text:
        records = _Reader(path, text, name, marker).records()
        first = next(records, None)
        if first is None:
            hint = f'; expected {{"{name}s": [...]}}' * (reading.format_of(path) == ".json")
            raise NoRecordsError(f"{path}: holds no {name}s{hint}")
        yield first
        yield from records


def record_files(path: Path) -> list[Path]:
    """The files that a folder or a zip stands for, or else the path itself."""
    files = reading.files_in(path)
    if len(files) == 1 and not path.is_dir():
        return files
    return [file for file in files if reading.format_of(file) in FORMATS]


def first_fields(path: Path, name: str = "question", marker: str = "question") -> dict[str, Any]:
    """Of the file's first sound record, if one comes early."""
    try:
        head = itertools.islice(read_records(path, name, marker), TITLE_LINES)
        return next((record.fields for record in head if not record.problem), {})
    except NoRecordsError:
        return {}


def holds_questions(path: Path) -> bool:
    """False for scenes, reports and `predict`'s output."""
    fields = first_fields(path)
    return ("question" in fields or "qas" in fields) and "confidence" not in fields


class _Reader:
    def __init__(self, path: Path, text: TextIO, name: str, marker: str) -> None:
        self._path, self._text, self._name, self._marker = path, text, name, marker
        self._lines = reading.lines_of(text, path)
        self._key = f"{name}s"

    def records(self) -> Iterator[Record]:
        kind, first, number = reading.format_of(self._path), "\n", 0
        while first.isspace():
            if number > reading.MAX_BLANK_LINES:
                raise InputError(
                    f"{self._path}: over the limit of {number - 1:,} empty lines in a row"
                )
            first, number = self._text.readline(reading.MAX_LINE), number + 1
        begins = first.lstrip()[:1]
        if not first:
            return iter(())
        if kind == ".json" or kind in JSON_LINES or (kind not in TABLES and begins in "{["):
            return self._json(first, number, by_name=kind in JSON_LINES)
        if len(first) == reading.MAX_LINE:
            raise InputError(f"{self._path}: a line is over the limit of {len(first) >> 20} MB")
        head = [first, *itertools.islice(self._lines, TITLE_LINES)]
        header = find_header(head, self._marker, ",;\t|" if kind in TABLES else "\t")
        if header and (kind in TABLES or header.line == 0 or len(header.columns) > 1):
            return self._table(header, itertools.chain(head, self._lines), number)
        if (kind in TABLES and not _SUM.match(first)) or self._name != "question":
            raise NoRecordsError(f'{self._path}: is not JSON, and has no column "{self._marker}"')
        lines = enumerate(itertools.chain(head, self._lines), number)
        return (Record(self._line(n), {self._marker: x.strip()}) for n, x in lines if x.strip())

    def _line(self, number: int) -> str:
        return f"{self._path}, line {number}"

    def _table(self, header: Header, lines: Iterable[str], start: int) -> Iterator[Record]:
        if twice := [x for x in header.columns if x and header.columns.count(x) > 1]:
            raise InputError(f'{self._path}: has two columns named "{twice[0]}"')
        for offset, fields, problem in read_rows(header, lines):
            yield Record(self._line(start + offset), fields, problem)

    def _json(self, first: str, number: int, by_name: bool) -> Iterator[Record]:
        """A file whose first line is whole has a value on each line, whatever its name."""
        try:
            value = reading.loads(first) if len(first) < reading.MAX_LINE else None
        except ValueError:
            value = None
        goes_on = first.rstrip().endswith(("{", "[")) or len(first) == reading.MAX_LINE
        if value is None and (goes_on or not by_name):
            yield from self._numbered(self._document("\n" * (number - 1) + first))
            return
        later = ((n, x) for n, x in enumerate(self._lines, number + 1) if not x.isspace())
        second = next(later, None)
        if second is None and isinstance(value, dict | list) and self._marker not in value:
            yield from self._numbered(self._unpacked(value))
            return
        lines = itertools.chain([(number, first)], [second] if second else [], later)
        yield from itertools.starmap(self._parse_line, lines)

    def _parse_line(self, number: int, line: str) -> Record:
        try:
            return _as_record(self._line(number), reading.loads(line))
        except ValueError as error:
            return Record(self._line(number), {}, f"invalid JSON: {getattr(error, 'msg', error)}")

    def _numbered(self, values: Iterable[Any]) -> Iterator[Record]:
        return (_as_record(f"{self._path}, {self._name} {n}", x) for n, x in enumerate(values, 1))

    def _document(self, head: str) -> Iterable[Any]:
        """Python's own parser names a faulty line, and accepts the NaN that it writes itself."""
        head += self._text.read(max(_SMALL_FILE - len(head), 0))
        if len(head) >= _SMALL_FILE:
            return self._streamed(head)
        return self._unpacked(reading.parse_document(head, self._path))

    def _unpacked(self, found: Any) -> list[Any]:
        if isinstance(found, dict):
            by_id = [
                {"id": k} | x for k, x in found.items() if isinstance(x, dict) and self._marker in x
            ]
            found = found.get(self._key, [found] if self._marker in found else by_id)
        return found if isinstance(found, list) else []

    def _streamed(self, head: str) -> Iterator[Any]:
        """Here a byte that is not UTF-8 becomes a question mark."""
        size, nesting = 1 << 16, reading.Nesting()
        pieces = itertools.chain(
            (head[start : start + size] for start in range(0, len(head), size)),
            iter(lambda: self._text.read(size), ""),
        )
        count = unused = 0

        def read(wanted: int) -> bytes:
            nonlocal unused
            piece = next(pieces, "").encode(errors="replace") if wanted else b""
            nesting.check(piece)
            unused += 8 * (piece.count(b"[") + piece.count(b"{"))  # They take more room parsed.
            if (unused := unused + len(piece)) > reading.MAX_LINE:
                raise InputError(f"a {self._name} is over the limit of {reading.MAX_LINE >> 20} MB")
            return piece

        source, is_list = types.SimpleNamespace(read=read), head.lstrip().startswith("[")
        if is_list or f'"{self._key}"' in head:
            values = ijson.items(source, "item" if is_list else f"{self._key}.item", use_float=True)
        else:
            pairs = ijson.kvitems(source, "", use_float=True)
            values = (x for key, value in pairs for x in self._unpacked({key: value}))
        try:
            for value in values:
                count, unused = count + 1, 0
                yield value
        except (ijson.JSONError, InputError, UnicodeError) as error:
            cause = str(error).splitlines()[0].strip().removeprefix(f"{self._path}: ")
            cause = cause if isinstance(error, InputError) else f"invalid JSON: {cause}"
            raise InputError(f"{self._path}, after {count} {self._key}: {cause}") from None


def _as_record(place: str, value: Any) -> Record:
    return (
        Record(place, value) if isinstance(value, dict) else Record(place, {}, "not a JSON object")
    )


def require_decoded(text: str, what: str) -> None:
    """Refuses a record's text if the file's bytes for it are not UTF-8."""
    try:
        with contextlib.suppress(UnicodeEncodeError):  # half of a pair, as JSON may spell out
            text.encode(errors="surrogateescape").decode()
    except UnicodeDecodeError:
        raise InputError(f"{what} is not valid UTF-8; save the file as UTF-8") from None


def question_text(record: Record) -> str:
    text = record.fields.get("question")
    if not isinstance(text, str):
        raise InputError(record.problem or 'no "question" text')
    require_decoded(text, "the question")
    return text


def read_image_index(fields: dict[str, Any]) -> int:
    """A record's `image_index`, which may be written 3, 3.0 or "3"."""
    value = fields.get("image_index")
    if value is None:
        raise InputError("no image_index")
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or len(digits) > 18:
        raise InputError(f"image_index is {value!r}, not a whole number")
    return int(digits)
