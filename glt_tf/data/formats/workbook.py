"""Excel's workbooks. Each sheet is a table."""

import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.formats.table import Row, Table, TableFormat, as_cell

_MAX_BYTES = 256 * reading.MEGABYTE  # unpacked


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
    sheet.reset_dimensions()  # Some programs state a size that is too small.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if cells:
            yield Row(f'{path}, sheet "{sheet.title}", row {number}', list(map(_value, cells)))


def _value(cell: Any) -> Any:
    if cell.data_type == "e":  # such as #N/A
        return None
    if type(cell.value) in (int, float) and cell.number_format.endswith("%"):
        return f"{Decimal(str(cell.value)).scaleb(2):f}%"
    return as_cell(cell.value)
