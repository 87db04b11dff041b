"""Any other text: a question on each line, unless it begins as a table with tabs does."""

from collections.abc import Iterator
from pathlib import Path

from glt_tf.core.reading import first_lines
from glt_tf.data.formats.delimited import Delimited, lines_as_records
from glt_tf.data.formats.format import Format, Record
from glt_tf.data.formats.table import TITLE_LINES, find_header


class Text(Format):
    def recognises(self, path: Path) -> bool:
        return True

    def records(self, path: Path, name: str, marker: str) -> Iterator[Record]:
        rows = [line.replace('"', "").split("\t") for line in first_lines(path, TITLE_LINES + 1)]
        line = find_header(rows, marker)
        if line is not None and (line == 0 or len(rows[line]) > 1):
            return Delimited().records(path, name, marker)
        return lines_as_records(path, name, marker)
