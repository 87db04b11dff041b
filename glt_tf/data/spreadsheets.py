"""Rows of CSV and TSV, as spreadsheets save and read them."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

TITLE_LINES = 20  # that may stand above the header
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Header(NamedTuple):
    line: int  # from 0
    separator: str
    columns: list[str]  # in lower case, with "_" for spaces


def find_header(lines: Sequence[str], column: str, separators: str) -> Header | None:
    """The first line that names `column` among others, or else alone, as a title might too."""
    alone = None
    for (number, line), separator in itertools.product(enumerate(lines), separators):
        cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
        columns = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
        if column in columns and sum(map(bool, columns)) > 1:
            return Header(number, separator, columns)
        if column in columns:
            alone = alone or Header(number, separator, columns)
    return alone


def read_rows(
    header: Header, lines: Iterable[str]
) -> Iterator[tuple[int, dict[str, str], str | None]]:
    """Each row's line from 0, its cells that are not empty, and any problem."""
    below = itertools.islice(lines, header.line + 1, None)
    rows = csv.reader(below, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = len(header.columns)
    while True:
        line = header.line + 1 + rows.line_num
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            if rows.line_num + header.line > line:
                yield line, {}, f"a quote stays open for {rows.line_num + header.line - line} lines"
            else:
                yield line, {}, f"not a row of a table: {error}"
            continue
        if width == 1:  # Such a file has no separator, so no comma in it is quoted.
            cells = [f"{header.separator} ".join(filter(None, cells))]
        if any(map(str.strip, cells[width:])):
            yield line, {}, f'more cells than columns; quote text that has "{header.separator}"'
        elif fields := {k: x.strip() for k, x in zip(header.columns, cells) if x.strip()}:  # noqa: B905
            yield line, fields, None


def format_row(cells: Iterable[object], separator: str = ",") -> str:
    """One line, without its ending. No text in it reads as a formula."""
    line = io.StringIO()
    texts = (" ".join(str(cell).splitlines()) if cell is not None else "" for cell in cells)
    csv.writer(line, delimiter=separator, lineterminator="").writerow(map(_as_text, texts))
    return line.getvalue()


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
