"""Parquet, as pandas and Hugging Face's datasets write it."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from glt_tf.data.formats.table import Row, Table, TableFormat, as_cell, plain_name

_BATCH = 1024  # rows


class Parquet(TableFormat):
    suffixes = (".parquet",)

    def tables(self, path: Path, marker: str | None) -> Iterator[Table]:
        rows = _rows(path)
        header = next(rows)
        if marker is None or marker in map(plain_name, header):
            places = (f"{path}, row {number}" for number in itertools.count(1))
            yield Table("", header, map(Row, places, rows))


def _rows(path: Path) -> Iterator[list[Any]]:
    """The columns' names, then each row."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(reading.read_whole(path))
        names = [x for x in file.schema_arrow.names if not x.startswith("__index_level_")]
        yield names
        for batch in file.iter_batches(_BATCH, columns=names):
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield list(map(as_cell, cells))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from None
