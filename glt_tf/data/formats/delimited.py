"""CSV and TSV, as spreadsheets save and read them."""

import collections
import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from glt_tf.core import reading
from glt_tf.data.formats.format import NoRecordsError, Record
from glt_tf.data.formats.table import SAMPLE_ROWS, Row, Table, TableFormat, as_cell, find_header

_SCANNED = 2000  # rows that show how quotes are written
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_SUM = re.compile(r"[\d +*]+[=\t\n]")  # A file of expressions needs no header.


class Delimited(TableFormat):
    suffixes = (".csv", ".tsv")

    def records(self, path: Path, name: str, marker: str) -> Iterator[Record]:
        first = reading.first_lines(path, 1)
        if not first or (_SUM.match(first[0]) and not _separator(path, marker)):
            return lines_as_records(path, name, marker)
        return super().records(path, name, marker)

    def tables(self, path: Path, marker: str | None) -> Iterator[Table]:
        if not (separator := _separator(path, marker)):
            return
        escape = "\\" if marker is None and _needs_escape(path, separator) else None
        if table := Table.of("", _rows(path, separator, escape), marker):
            yield table._replace(rows=_joined(table, separator))


def lines_as_records(path: Path, name: str, marker: str) -> Iterator[Record]:
    """A question on each line: a table of one column, with no header."""
    if name != "question":
        raise NoRecordsError(f'{path}: is not JSON, and has no column "{marker}"')
    with reading.open_text(path, errors="surrogateescape") as text:
        for number, line in enumerate(reading.lines_of(text, path), 1):
            if line.strip():
                yield Record(f"{path}, line {number}", {marker: line.strip()})


def _separator(path: Path, marker: str | None) -> str | None:
    """The one that gives a header with `marker`, or else the most rows of one width."""
    head = [line[:10_000] for line in reading.first_lines(path, SAMPLE_ROWS)]
    scores = {}
    for separator in ",;\t|":
        rows = [
            list(map(as_cell, *csv.reader([line], delimiter=separator, skipinitialspace=True)))
            for line in head
        ]
        if (line := find_header(rows, marker)) is not None:
            widths = collections.Counter(map(len, rows))
            width = len(rows[line])
            scores[separator] = width > 1, 0 if marker else widths[width], width
    return max(scores, key=scores.__getitem__, default=None)


def _needs_escape(path: Path, separator: str) -> bool:
    """Whether the file writes a quote inside quotes as \\", as databases do."""
    plain, escaped = (itertools.islice(_rows(path, separator, x), _SCANNED) for x in (None, "\\"))
    return any(row.problem for row in plain) and not any(row.problem for row in escaped)


def _rows(path: Path, separator: str, escape: str | None) -> Iterator[Row]:
    parse = functools.partial(
        csv.reader, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True
    )

    def alone(line: str, number: int) -> Row:
        place = f"{path}, line {number}"
        try:
            return Row(place, list(map(as_cell, next(parse([line])))))
        except csv.Error as error:
            if line.count('"') % 2:
                return Row(place, (), "a quote stays open")
            if separator == "\t" and '"' in line and "\\" not in line:  # Plain TSV quotes nothing.
                return Row(place, list(map(as_cell, line.split("\t"))))
            return Row(place, (), f"not a row of a table: {error}")

    with reading.open_text(path, errors="surrogateescape") as text:
        lines, again = itertools.tee(reading.lines_of(text, path))
        rows = parse(lines)
        while True:
            start = rows.line_num + 1
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error:
                cells = None
            own = list(itertools.islice(again, rows.line_num - start + 1))
            if cells is not None:
                yield Row(f"{path}, line {start}", list(map(as_cell, cells)))
            else:  # A quote that is left open costs only its own line.
                yield from (alone(line, number) for number, line in enumerate(own, start))


def _joined(table: Table, separator: str) -> Iterable[Row]:
    """A file of one column has no separator, so no comma in it is quoted."""
    if len(table.header) > 1:
        return table.rows
    return (x._replace(cells=[f"{separator} ".join(filter(None, x.cells))]) for x in table.rows)


def format_row(cells: Iterable[object], separator: str = ",") -> str:
    """One line, without its ending. No text in it reads as a formula."""
    line = io.StringIO()
    texts = (" ".join(str(cell).splitlines()) if cell is not None else "" for cell in cells)
    csv.writer(line, delimiter=separator, lineterminator="").writerow(map(_as_text, texts))
    return line.getvalue()


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
