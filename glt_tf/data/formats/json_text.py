"""JSON and JSON Lines, in bounded memory."""

import itertools
import json
import types
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import ijson

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Format, Record, as_record
from glt_tf.data.formats.records import require_decoded

JSON_LINES = (".jsonl", ".ndjson")
_SMALL_FILE = 64 * reading.MEGABYTE  # characters that are safe to parse at once


class Json(Format):
    """A document is `{"<name>s": [...]}`, a bare list, records by id, or one record."""

    suffixes = (".json", *JSON_LINES)

    def recognises(self, path: Path) -> bool:
        return super().recognises(path) or _beginning(path)[0].startswith(("{", "["))

    def records(self, path: Path, name: str, marker: str) -> Iterator[Record]:
        first, rest = _beginning(path)
        if rest and _has_lines(path, first, rest):
            for place, value, problem in _values_by_line(path, reading.loads):
                yield Record(place, {}, problem) if problem else as_record(place, value)
        elif first:
            for number, value in enumerate(_listed_in(path, name, marker), 1):
                yield as_record(f"{path}, {name} {number}", value)


def read_document(path: Path) -> tuple[object, list[Record]]:
    """All of a file's JSON, with its numbers as written, and any lines that cannot be read.

    A file with a value on each line gives the list of them.
    """
    if not _has_lines(path, *_beginning(path)):
        return reading.parse_json(path, "strict", **AS_WRITTEN), []

    def parse(line: str) -> object:
        require_decoded(line, "the text")
        return reading.loads(line, **AS_WRITTEN)

    lines = list(_values_by_line(path, parse))
    values = [value for _, value, problem in lines if not problem]
    faulty = [Record(place, {}, problem) for place, _, problem in lines if problem]
    if len(values) == 1 and isinstance(values[0], dict) and "scenes" in values[0]:
        return values[0], faulty
    return values if lines else {}, faulty


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    for key, value in pairs:
        if value is not fields[key] and value != fields[key]:
            raise InputError(f'an object has the key "{key}" twice')
    return fields


AS_WRITTEN: dict[str, Any] = {"parse_float": Decimal, "object_pairs_hook": _without_repeats}


def _beginning(path: Path) -> tuple[str, str]:
    """The first line that is not empty, and some of the text after it."""
    with reading.open_text(path) as text:
        first, _, rest = text.read(reading.MAX_LINE).strip().partition("\n")
    return first.rstrip(), rest


def _has_lines(path: Path, first: str, rest: str) -> bool:
    """Whether it has a value on each line, as its name or its whole first line may show."""
    if reading.format_of(path) in JSON_LINES:
        return not first.endswith(("{", "["))
    try:
        return "{" in rest and isinstance(reading.loads(first), dict)
    except ValueError:
        return False


def _values_by_line(
    path: Path, parse: Callable[[str], object]
) -> Iterator[tuple[str, object, str | None]]:
    """Each line's place, and its value or else its problem."""
    with reading.open_text(path, errors="surrogateescape") as text:
        for number, line in enumerate(reading.lines_of(text, path), 1):
            if line.isspace():
                continue
            value, problem = None, None
            try:
                value = parse(line)
            except json.JSONDecodeError as error:
                problem = f"invalid JSON: {error.msg}"
            except ValueError as error:
                problem = str(error)
            yield f"{path}, line {number}", value, problem


def _listed_in(path: Path, name: str, marker: str) -> Iterator[object]:
    """Python's own parser names a faulty line, and accepts the NaN that it writes itself."""
    with reading.open_text(path, errors="surrogateescape") as text:
        head = text.read(_SMALL_FILE)
        if len(head) < _SMALL_FILE:
            yield from _unpacked(reading.parse_document(head, path), name, marker)
        else:
            yield from _streamed(path, head, text, name, marker)


def _unpacked(found: object, name: str, marker: str) -> list[object]:
    if isinstance(found, dict):
        if name == "question" and "questions" in found and _names_a_picture(found):
            return [found]  # a group of questions
        by_id = [{"id": k} | x for k, x in found.items() if isinstance(x, dict) and marker in x]
        found = found.get(f"{name}s", [found] if marker in found else by_id)
    return found if isinstance(found, list) else []


def _streamed(path: Path, head: str, text: TextIO, name: str, marker: str) -> Iterator[object]:
    """`head` has been read from `text`. Here a byte that is not UTF-8 becomes a question mark."""
    size, nesting = 1 << 16, reading.Nesting()
    pieces = itertools.chain(
        (head[start : start + size] for start in range(0, len(head), size)),
        iter(lambda: text.read(size), ""),
    )
    count = unused = 0

    def read(wanted: int) -> bytes:
        nonlocal unused
        piece = next(pieces, "").encode(errors="replace") if wanted else b""
        nesting.check(piece)
        containers = piece.count(b"[") + piece.count(b"{")
        unused += len(piece) + 8 * containers  # They take more room parsed.
        if unused > reading.MAX_LINE:
            raise InputError(f"a {name} is over the limit of {reading.MAX_LINE >> 20} MB")
        return piece

    source = types.SimpleNamespace(read=read)
    if head.lstrip().startswith("["):
        values = ijson.items(source, "item", use_float=True)
    elif f'"{name}s"' in head:
        values = ijson.items(source, f"{name}s.item", use_float=True)
    else:
        pairs = ijson.kvitems(source, "", use_float=True)
        values = (x for key, value in pairs for x in _unpacked({key: value}, name, marker))
    try:
        for value in values:
            count, unused = count + 1, 0
            yield value
    except (ijson.JSONError, InputError, UnicodeError) as error:
        cause = str(error).splitlines()[0].strip().removeprefix(f"{path}: ")
        cause = cause if isinstance(error, InputError) else f"invalid JSON: {cause}"
        raise InputError(f"{path}, after {count} {name}s: {cause}") from None


def _names_a_picture(document: dict[str, Any]) -> bool:
    names = (key.lower() for key, value in document.items() if isinstance(value, str | int))
    return any(name.startswith(("image", "scene", "file")) for name in names)
