"""Streams the records of a JSON file or a JSON Lines file, in flat memory."""

import collections
import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from glt_tf.core.errors import InputError
from glt_tf.core.files import open_text, parse_json

_CHUNK = 1 << 20  # characters. A longer first line is a whole data set, not one record.
_SMALL_FILE = 1 << 26  # bytes that are safe to parse at once
_LONGEST_LIST = 10_000  # in a file's one record. Longer ones hold records of another kind.
_NOT_BLANK = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder()


class NoRecordsError(InputError):
    """A readable file that holds none of the records asked for."""


class Record(NamedTuple):
    place: str  # the file, and the line or position in it
    fields: dict[str, Any]
    problem: str | None = None  # why `fields` is empty


def read_records(path: Path, name: str, marker: str) -> Iterator[Record]:
    """Reads `{"<name>s": [...]}`, a bare list, one record, or a record on each line.

    Bytes that are not UTF-8 are kept, so that they cost only the row that needs them. See
    `require_decoded`.

    Args:
        path: The file.
        name: What a record is: "question" or "scene".
        marker: A key that every such record has.
    """
    count = 0
    with open_text(path, errors="surrogateescape") as text:
        if _has_record_lines(text, name, marker):
            lines = enumerate(text, 1)
            records = (_parse_line(f"{path}, line {n}", line) for n, line in lines if line.strip())
        else:
            values = enumerate(_Document(text).records(f"{name}s", marker), 1)
            records = (_as_record(f"{path}, {name} {n}", value) for n, value in values)
        try:
            for record in records:
                count += 1
                yield record
        except json.JSONDecodeError as error:
            if path.stat().st_size <= _SMALL_FILE:
                parse_json(path)  # Its error names the line and the column.
            raise InputError(f"{path}, after {count} {name}s: invalid JSON: {error.msg}") from None
    if not count:
        raise NoRecordsError(
            f'{path}: holds no {name}s; expected {{"{name}s": [...]}} or JSON Lines'
        )


def require_decoded(text: str, what: str) -> None:
    """Refuses a record's text if the file's bytes for it are not UTF-8."""
    try:
        with contextlib.suppress(UnicodeEncodeError):  # half of a pair, as JSON may spell out
            text.encode(errors="surrogateescape").decode()
    except UnicodeDecodeError:
        raise InputError(f"{what} is not valid UTF-8; save the file as UTF-8") from None


def _has_record_lines(text: TextIO, name: str, marker: str) -> bool:
    """Decides the layout by the first five lines, and rewinds."""
    lines = filter(None, map(str.strip, iter(lambda: text.readline(_CHUNK), "")))
    head = list(itertools.islice(lines, 5))
    text.seek(0)
    if not head:
        return True
    # A list may have a record on each line too, but it opens with a bracket that stays open.
    opens_list = head[0].endswith("[") or (head[0].startswith("[") and head[0].endswith(","))
    if opens_list or head[0] == "{" or f'"{name}s":' in head[0]:
        return False
    whole = [fields for line in head if (fields := _parse_line("", line).fields)]
    return len(whole) > 1 or any(marker in fields for fields in whole)


class _Document:
    """Steps through a document's outer list or object. `json` decodes each value in it."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._buffer, self._at = text, "", 0

    def records(self, key: str, marker: str) -> Iterator[Any]:
        if self._skip("{"):
            fields = {}
            for name in self._members("}"):
                self._expect(":")
                if not self._skip("["):
                    fields[str(name)] = self._value()
                elif name == key:
                    yield from self._members("]")
                    fields[key] = []
                else:
                    fields[str(name)] = list(collections.deque(self._members("]"), _LONGEST_LIST))
            if marker in fields and key not in fields:
                yield fields
        elif self._skip("["):
            yield from self._members("]")
        else:
            self._value()
        self._expect("")

    def _members(self, closing: str) -> Iterator[Any]:
        """A list's values, or an object's keys."""
        if not self._skip(closing):
            yield self._value()
            while self._skip(","):
                yield self._value()
            self._expect(closing)

    def _value(self) -> Any:
        self._peek()
        while True:  # The buffer may end within the value.
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
                if len(self._buffer) - end > len("e-") or not self._read_more():
                    self._at = end
                    return value
            except json.JSONDecodeError:
                if len(self._buffer) > _SMALL_FILE or not self._read_more():
                    raise

    def _peek(self) -> str:
        """The next character after any blanks, or "" at the end."""
        while not (found := _NOT_BLANK.search(self._buffer, self._at)):
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _skip(self, symbol: str) -> bool:
        found = self._peek() == symbol
        self._at += found
        return found

    def _expect(self, symbol: str) -> None:
        if not self._skip(symbol):
            raise json.JSONDecodeError(f"Expecting {symbol or 'the end'}", self._buffer, self._at)

    def _read_more(self) -> bool:
        if more := self._text.read(max(_CHUNK, len(self._buffer) - self._at)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


def _parse_line(place: str, line: str) -> Record:
    try:
        return _as_record(place, json.loads(line))
    except (ValueError, RecursionError) as error:
        return Record(place, {}, f"invalid JSON: {getattr(error, 'msg', error)}")


def _as_record(place: str, value: Any) -> Record:
    return (
        Record(place, value) if isinstance(value, dict) else Record(place, {}, "not a JSON object")
    )


def read_image_index(fields: dict[str, Any]) -> int:
    """A record's `image_index`, which may be written 3, 3.0 or "3"."""
    value = fields.get("image_index")
    if value is None:
        raise InputError("no image_index")
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or len(digits) > 18:
        raise InputError(f"image_index is {value!r}, not a whole number")
    return int(digits)
