"""What every format of rows and columns shares: finding the header, and naming the cells."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Format, NoRecordsError, Record

TITLE_LINES = 20  # that may stand above the header
SAMPLE_ROWS = 3 * TITLE_LINES  # that show how wide a table is
_RULE = re.compile(r"```\w*|:?-{3,}:?")  # as in Markdown
_DIGITS = re.compile(r"-?\d")


class Row(NamedTuple):
    place: str
    cells: Sequence[Any]  # None where one is empty
    problem: str | None = None
    is_apart: bool = False  # whether an empty row stands above it, or above its title


class Table(NamedTuple):
    name: str  # a sheet's, if it has one
    header: Sequence[Any]
    rows: Iterable[Row]

    @classmethod
    def of(cls, name: str, rows: Iterable[Row], marker: str | None) -> "Table | None":
        """From all of a sheet's rows. None if it is empty, or has no column `marker`."""
        filled = _filled(rows)
        head = list(itertools.islice(filled, SAMPLE_ROWS))
        line = find_header([row.cells for row in head], marker)
        if line is None:
            return None
        return cls(name, head[line].cells, itertools.chain(head[line + 1 :], filled))

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        """Each row's cells that are not empty, under these names."""
        for place, cells, problem, _ in self.rows:
            if _width(cells) > len(columns):
                problem = "more cells than columns; quote text that has the separator in it"
            pairs = () if problem else zip(columns, cells, strict=False)
            yield Record(place, {key: cell for key, cell in pairs if cell is not None}, problem)


class TableFormat(Format):
    """A format whose records are rows."""

    def tables(self, path: Path, marker: str | None) -> Iterator[Table]:
        """Those that have the column `marker`, or all if it is None."""
        raise NotImplementedError

    def records(self, path: Path, name: str, marker: str) -> Iterator[Record]:
        columns = None
        for table in self.tables(path, marker):
            columns = list(map(plain_name, table.header))
            if twice := [x for x, count in collections.Counter(columns).items() if x and count > 1]:
                raise InputError(f'{path}: has two columns named "{twice[0]}"')
            yield from table.records(columns)
        if columns is None:
            raise NoRecordsError(f'{path}: is not JSON, and has no column "{marker}"')


def plain_name(cell: Any) -> str:
    """In lower case, with "_" for spaces."""
    return "" if cell is None else re.sub(r"[\s-]+", "_", str(cell).strip().lower())


def find_header(rows: Sequence[Sequence[Any]], marker: str | None) -> int | None:
    """The first row that names `marker` among others, or else alone, as a title might too.

    Without a marker, it is the first row that is nearly as wide as most, and heads no groups.
    """
    if marker is None:
        widths = collections.Counter(map(_width, rows))
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        lines = [line for line, cells in enumerate(rows) if 4 * _width(cells) > 3 * usual]
        if lines and _groups_columns(*rows[lines[0] : lines[0] + 3]):
            return lines[0] + 1
    else:
        lines = [n for n, x in enumerate(rows[: TITLE_LINES + 1]) if marker in map(plain_name, x)]
    among_others = (n for n in lines if sum(cell is not None for cell in rows[n]) > 1)
    return next(itertools.chain(among_others, lines), None)


def as_cell(value: Any) -> Any:
    return value.strip() or None if isinstance(value, str) else value


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    is_apart = False
    for row in rows:
        if row.problem or not all(map(_is_filler, row.cells)):
            yield row._replace(is_apart=True) if is_apart else row
            is_apart = is_apart and _width(row.cells) < 2
        else:
            is_apart = True


def _groups_columns(
    top: Sequence[Any], second: Sequence[Any] = (), third: Sequence[Any] = ()
) -> bool:
    """Whether `top` has gaps, and only heads groups of the columns that `second` names."""
    gaps = sum(cell is None for cell in top[1 : _width(second)])
    if not gaps or not all(
        isinstance(x, str) and not _DIGITS.match(x) for x in second[: _width(second)]
    ):
        return False
    return 2 * gaps >= _width(second) or any(_DIGITS.match(str(cell)) for cell in third)


def _is_filler(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and bool(_RULE.fullmatch(cell)))


def _width(cells: Sequence[Any]) -> int:
    """Up to the last cell that is not empty."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1] is not None), 0)
