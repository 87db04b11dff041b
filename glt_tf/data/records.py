"""Reads the records of a JSON file or a JSON Lines file, in bounded memory."""

import contextlib
import itertools
import json
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import ijson

from glt_tf.core.errors import InputError
from glt_tf.core.files import open_text, parse_json

_LONGEST_LINE = 1 << 20  # characters. A longer first line is a whole data set, not one record.
_SMALL_FILE = 1 << 26  # bytes that are safe to parse at once


class NoRecordsError(InputError):
    """A readable file that holds none of the records asked for."""


class Record(NamedTuple):
    place: str  # the file, and the line or position in it
    fields: dict[str, Any]
    problem: str | None = None  # why `fields` is empty


def read_records(path: Path, name: str, marker: str) -> Iterator[Record]:
    """Reads `{"<name>s": [...]}`, a bare list, records by id, one record, or one on each line.

    Bytes that are not UTF-8 are kept, so that they cost only the row that needs them. See
    `require_decoded`. In a document too large to parse at once they become U+FFFD.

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
            small = path.stat().st_size <= _SMALL_FILE
            values = (_parsed if small else _streamed)(path, f"{name}s", marker)
            records = (_as_record(f"{path}, {name} {n}", x) for n, x in enumerate(values, 1))
        try:
            for record in records:
                count += 1
                yield record
        except (ijson.JSONError, UnicodeError) as error:
            cause = str(error).splitlines()[0].strip()
            raise InputError(f"{path}, after {count} {name}s: invalid JSON: {cause}") from None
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
    lines = filter(None, map(str.strip, iter(lambda: text.readline(_LONGEST_LINE), "")))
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


def _parsed(path: Path, key: str, marker: str) -> Iterator[Any]:
    """Python's own parser names a faulty line, and accepts the NaN that it writes itself."""
    found = parse_json(path, errors="surrogateescape")
    if isinstance(found, dict):
        by_id = [x for x in found.values() if isinstance(x, dict) and marker in x]
        found = found.get(key, [found] if marker in found else by_id)
    yield from found if isinstance(found, list) else ()


def _streamed(path: Path, key: str, marker: str) -> Iterator[Any]:
    with open_text(path) as text:
        head = text.read(_LONGEST_LINE).lstrip()
        text.seek(0)
        as_utf8 = types.SimpleNamespace(read=lambda size: text.read(size).encode())
        if head.startswith("[") or f'"{key}"' in head:
            place = "item" if head.startswith("[") else f"{key}.item"
            yield from ijson.items(as_utf8, place, use_float=True)
            return
        for name, value in ijson.kvitems(as_utf8, "", use_float=True):
            is_record = isinstance(value, dict) and marker in value
            yield from value if name == key and isinstance(value, list) else [value] * is_record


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


def holds_questions(path: Path) -> bool:
    """False for scenes, reports and `predict`'s output."""
    try:
        return "confidence" not in next(read_records(path, "question", marker="question")).fields
    except NoRecordsError:
        return False
