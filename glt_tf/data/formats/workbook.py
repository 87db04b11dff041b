"""Excel's workbooks. Each sheet is a table."""

import collections
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data import units
from glt_tf.data.formats.table import Row, Table, TableFormat, as_cell

_MAX_BYTES = 256 * reading.MEGABYTE  # unpacked
# In a number's format: "kg", \g, [$CHF-807] and a bare currency sign, but not the padding _$.
_LITERAL = re.compile(r'[_*].|"([^"]*)"|\\(.)|\[\$([^-\]]*)|([$\u00a3\u00a5\u20ac])')


class Workbook(TableFormat):
    suffixes = (".xlsx", ".xlsm")

    def tables(self, path: Path, marker: str | None) -> Iterator[Table]:
        for name, rows in _sheets(path).items():
            if table := Table.of(name, rows, marker):
                yield table


def _sheets(path: Path) -> dict[str, list[Row]]:
    """A formula gives the value that was saved with it. Hidden sheets are left out."""
    import openpyxl

    data = reading.read_whole(path)
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > _MAX_BYTES:
            raise ValueError(f"it unpacks to over the limit of {_MAX_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not know
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: list(_rows(path, sheet)) for sheet in shown}
    except Exception as error:  # Its parsers raise errors of many kinds.
        raise InputError(f"{path}: cannot be read as a workbook: {error}") from None


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    """A cell that is merged over several rows stands in each. Of empty rows, one is kept."""
    sheet.reset_dimensions()  # Some programs state a size that is too small.
    merges = _merges(sheet)
    held: dict[int, tuple[Any, int]] = {}  # each merged cell's value and last row, by its column
    values: list[Any] = []
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if cells or values:
            values = list(map(_value, cells))
            held = {column: own for column, own in held.items() if own[1] >= number}
            held |= {x: (values[x], end) for x, end in merges.get(number, ()) if x < len(values)}
            for column, (value, _) in held.items() if cells else ():
                values += [None] * (column + 1 - len(values))
                values[column] = value
            yield Row(f'{path}, sheet "{sheet.title}", row {number}', values)


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Each merged cell's column and last row, by its first row. openpyxl's stream omits them."""
    import openpyxl

    merges = collections.defaultdict(list)
    with sheet._get_source() as source:
        for cells in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read()):
            column, first, _, last = openpyxl.utils.range_boundaries(cells.decode())
            merges[first].append((column - 1, last))
    return merges


def _value(cell: Any) -> Any:
    """A number has the unit or currency that its format shows."""
    if cell.data_type == "e":  # such as #N/A
        return None
    if type(cell.value) not in (int, float) or cell.number_format == "General":
        return as_cell(cell.value)
    shown = cell.number_format.split(";")[0]
    if shown.endswith("%") and not shown.endswith("\\%"):
        return f"{Decimal(str(cell.value)).scaleb(2):f}%"
    unit = "".join(map("".join, _LITERAL.findall(shown))).strip()
    is_scaled = re.search(r"[0#],+(?![0#,])", shown)  # 0,"k" shows thousands.
    has_unit = unit and not is_scaled and (units.is_unit(unit) or "[$" in shown)
    return units.with_unit(cell.value, unit) if has_unit else cell.value
