"""Streams the records of a CLEVR-style JSON file or a JSON Lines file, in flat memory."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import ijson

from glt_tf.core.errors import InputError
from glt_tf.core.files import open_text, parse_json

_LONGEST_LINE = 1 << 20  # A longer first line is a whole data set, not one record.
_SMALL_FILE = 1 << 26  # bytes that are safe to parse at once


class NoRecordsError(InputError):
    """A readable file that holds none of the records asked for."""


class Record(NamedTuple):
    place: str  # the file, and the line or position in it
    fields: dict[str, Any]
    problem: str | None = None  # why `fields` is empty


def read_records(path: Path, name: str, marker: str) -> Iterator[Record]:
    """Reads `{"<name>s": [...]}`, a bare list, one record, or a record on each line.

    Args:
        path: The file.
        name: What a record is: "question" or "scene".
        marker: A key that every such record has.
    """
    found = False
    for record in _read_any_layout(path, name, marker):
        found = True
        yield record
    if not found:
        raise NoRecordsError(
            f'{path}: holds no {name}s; expected {{"{name}s": [...]}} or JSON Lines'
        )


def _read_any_layout(path: Path, name: str, marker: str) -> Iterator[Record]:
    with open_text(path) as text:
        lines = filter(None, map(str.strip, iter(lambda: text.readline(_LONGEST_LINE), "")))
        head = list(itertools.islice(lines, 5))
    if not head:
        return
    # A list may have a record on each line too, but it opens with a bracket that stays open.
    opens_list = head[0].endswith("[") or (head[0].startswith("[") and head[0].endswith(","))
    opens_list |= head[0] == "{" or f'"{name}s":' in head[0]
    whole = [fields for line in head if (fields := _parse_line("", line).fields)]
    if not opens_list and (len(whole) > 1 or any(marker in fields for fields in whole)):
        with open_text(path) as text:
            for number, line in enumerate(text, 1):
                if line.strip():
                    yield _parse_line(f"{path}, line {number}", line)
    elif head[0].startswith("["):
        yield from _stream(path, name, "item")
    else:
        empty = True
        for record in _stream(path, name, f"{name}s.item"):
            empty = False
            yield record
        if empty and next(_stream(path, name, marker), None):
            yield from _stream(path, name, "")


def _stream(path: Path, name: str, prefix: str) -> Iterator[Record]:
    """The values at `prefix`, in ijson's notation."""
    count = 0
    try:
        with open_text(path) as text:
            for count, value in enumerate(ijson.items(_AsUtf8(text), prefix, use_float=True), 1):
                yield _as_record(f"{path}, {name} {count}", value)
    except (ijson.JSONError, UnicodeError) as error:
        if path.stat().st_size > _SMALL_FILE:
            cause = str(error).splitlines()[0].strip()
            raise InputError(f"{path}, after {count} {name}s: invalid JSON: {cause}") from None
        # Python's own parser names the faulty line, and accepts the NaN that it writes itself.
        values = [parse_json(path)]
        for key in filter(None, prefix.split(".")):
            if key == "item":
                values = [item for value in values if isinstance(value, list) for item in value]
            else:
                values = [
                    value[key] for value in values if isinstance(value, dict) and key in value
                ]
        for number, value in enumerate(values[count:], count + 1):
            yield _as_record(f"{path}, {name} {number}", value)


def _parse_line(place: str, line: str) -> Record:
    try:
        return _as_record(place, json.loads(line))
    except (ValueError, RecursionError) as error:
        return Record(place, {}, f"invalid JSON: {getattr(error, 'msg', error)}")


def _as_record(place: str, value: Any) -> Record:
    return (
        Record(place, value) if isinstance(value, dict) else Record(place, {}, "not a JSON object")
    )


class _AsUtf8:
    """ijson reads UTF-8 bytes only."""

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()


def read_image_index(fields: dict[str, Any]) -> int:
    """A record's `image_index`, which may be written 3, 3.0 or "3"."""
    value = fields.get("image_index")
    if value is None:
        raise InputError("no image_index")
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or len(digits) > 18:
        raise InputError(f"image_index is {value!r}, not a whole number")
    return int(digits)
