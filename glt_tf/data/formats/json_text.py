"""JSON and JSON Lines, in bounded memory."""

import itertools
import types
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import ijson

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Format, Record

JSON_LINES = (".jsonl", ".ndjson")
_SMALL_FILE = 64 * reading.MEGABYTE  # characters that are safe to parse at once


class Json(Format):
    """A document is `{"<name>s": [...]}`, a bare list, records by id, or one record."""

    suffixes = (".json", *JSON_LINES)

    def recognises(self, path: Path) -> bool:
        if super().recognises(path):
            return True
        with reading.open_text(path) as text:
            return _first_line(text, path)[0].lstrip().startswith(("{", "["))

    def records(self, path: Path, name: str, marker: str) -> Iterator[Record]:
        with reading.open_text(path, errors="surrogateescape") as text:
            first, number = _first_line(text, path)
            if first:
                yield from _Reader(path, text, name, marker).records(first, number)


def read_document(path: Path) -> tuple[Any, list[Record]]:
    """All of a file's JSON, with its numbers as written, and any lines that cannot be read.

    A file with a value on each line gives the list of them.
    """
    options: dict[str, Any] = {"parse_float": Decimal, "object_pairs_hook": _without_repeats}
    with reading.open_text(path, "strict", reading.MAX_WHOLE_BYTES) as text:
        try:
            first, _ = _first_line(text, path)
            is_lines = reading.format_of(path) in JSON_LINES and first.strip() not in ("{", "[")
            is_lines |= first.rstrip().endswith("}") and _first_line(text, path)[0].startswith("{")
        except UnicodeDecodeError:
            is_lines = reading.format_of(path) in JSON_LINES
    if not is_lines:
        return reading.parse_json(path, "strict", **options), []
    values, faulty = [], []
    with reading.open_text(path, "surrogateescape") as text:
        for number, line in enumerate(reading.lines_of(text, path), 1):
            try:
                line.encode()
                values += [reading.loads(line, **options)] if line.strip() else []
            except ValueError as error:
                problem = f"invalid JSON: {getattr(error, 'msg', error)}"
                problem = "is not valid UTF-8" if isinstance(error, UnicodeError) else problem
                faulty.append(Record(f"{path}, line {number}", {}, problem))
    if len(values) == 1 and isinstance(values[0], dict) and "scenes" in values[0]:
        return values[0], faulty
    return values if values or faulty else {}, faulty


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    for key, value in pairs if len(fields) < len(pairs) else ():
        if value != fields[key]:
            raise InputError(f'an object has the key "{key}" twice')
    return fields


def _first_line(text: TextIO, path: Path) -> tuple[str, int]:
    """The first that is not empty, or as much of it as a line may hold, and its number."""
    first, number = "\n", 0
    while first.isspace():
        if number > reading.MAX_BLANK_LINES:
            raise InputError(f"{path}: over the limit of {number - 1:,} empty lines in a row")
        first, number = text.readline(reading.MAX_LINE), number + 1
    return first, number


class _Reader:
    def __init__(self, path: Path, text: TextIO, name: str, marker: str) -> None:
        self._path, self._text, self._name, self._marker = path, text, name, marker
        self._lines = reading.lines_of(text, path)
        self._key = f"{name}s"

    def _line(self, number: int) -> str:
        return f"{self._path}, line {number}"

    def records(self, first: str, number: int) -> Iterator[Record]:
        """A file whose first line is whole has a value on each line, whatever its name."""
        try:
            value = reading.loads(first) if len(first) < reading.MAX_LINE else None
        except ValueError:
            value = None
        goes_on = first.rstrip().endswith(("{", "[")) or len(first) == reading.MAX_LINE
        if value is None and (goes_on or reading.format_of(self._path) not in JSON_LINES):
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
            return as_record(self._line(number), reading.loads(line))
        except ValueError as error:
            return Record(self._line(number), {}, f"invalid JSON: {getattr(error, 'msg', error)}")

    def _numbered(self, values: Iterable[Any]) -> Iterator[Record]:
        return (as_record(f"{self._path}, {self._name} {n}", x) for n, x in enumerate(values, 1))

    def _document(self, head: str) -> Iterable[Any]:
        """Python's own parser names a faulty line, and accepts the NaN that it writes itself."""
        head += self._text.read(max(_SMALL_FILE - len(head), 0))
        if len(head) >= _SMALL_FILE:
            return self._streamed(head)
        return self._unpacked(reading.parse_document(head, self._path))

    def _unpacked(self, found: Any) -> list[Any]:
        if isinstance(found, dict):
            if self._key == "questions" and self._key in found and _names_a_picture(found):
                return [found]  # a group of questions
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


def _names_a_picture(document: dict[str, Any]) -> bool:
    names = (key.lower() for key, value in document.items() if isinstance(value, str | int))
    return any(name.startswith(("image", "scene", "file")) for name in names)


def as_record(place: str, value: Any) -> Record:
    return (
        Record(place, value) if isinstance(value, dict) else Record(place, {}, "not a JSON object")
    )
