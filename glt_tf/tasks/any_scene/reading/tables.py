"""Tables of objects or of edges, from files and from data frames."""

import ast
import collections
import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import mean
from typing import Any

from glt_tf.core.errors import InputError, errors_at
from glt_tf.core.reading import loads
from glt_tf.data.formats.records import require_decoded
from glt_tf.data.formats.table import Row, Table, as_cell
from glt_tf.data.quantities import DATE, read_quantities, read_ways
from glt_tf.data.units import is_unit, with_unit
from glt_tf.data.values import as_value
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.boxes import LISTED
from glt_tf.tasks.any_scene.reading.fields import Json

MAX_CELLS = 5_000_000
_FOOT = 6  # the last rows, where averages and the like stand
_TOTAL = re.compile(r"(?i)(.{1,40} )?(sub-?)?totals?:?( \(.*\))?|totals? (for|of) .+|sum:?")
_SURE_TOTAL = re.compile(r"(?i)(grand |sub-?)totals?:?")
_LOOSE_TOTAL = re.compile(r"(?i)(totals?|overall|all|sum)\b.*")
_AVERAGE = re.compile(r"(?i)(average|avg|mean)\W?")
_STATISTIC = re.compile(r"(?i)(median|(min|max)(imum)?|count|std|st ?dev)\W?")
_NOTE = re.compile(r"(?i)(\w+ )?(sources?|notes?|updated|generated|exported)(:| on ).+|[*\u00a9].+")
# Neo4j's columns, such as "personId:ID", ":START_ID(Person)" and "age:int".
_TYPED = re.compile(r"^\w*:(ID|START_ID|END_ID)(?:\(.*\))?$|^:|:(?:int|long|float|double|string)$")
_NESTED = {*LISTED, *f.ATTRIBUTES, *f.RELATIONS, "segments", "keypoints"}
# As Transformers and torchvision name them. Their boxes are two corners.
_SINGULAR = {"boxes": "xyxy", "bboxes": "bbox", "scores": "score", "confidences": "confidence"}
_SINGULAR |= {"labels": "label", "classes": "class", "textlabels": "name", "masks": "mask"}
_SINGULAR |= {"detectionscores": "detection_score", "detectionclasses": "class"}
_SINGULAR |= {"predboxes": "xyxy", "predclasses": "class", "phrases": "name"}
_SINGULAR |= {"categories": "category"}


def table_rows(table: Table) -> list[dict[str, Any]]:
    """In order, with None for an empty cell. A row that cannot be read refuses the table."""
    columns = _named(table.header)
    rows: list[dict[str, Any]] = []
    for place, cells, problem in table._replace(rows=_one_table(table)).records(columns):
        with errors_at(place):
            if problem:
                raise InputError(problem)
            if len(rows) * len(columns) > MAX_CELLS:
                raise InputError(f"the table is over the limit of {MAX_CELLS:,} cells")
            require_decoded("".join(str(x) for pair in cells.items() for x in pair), "the text")
        if len(cells) < 2 or any(str(cell) != key for key, cell in cells.items()):  # no header
            rows.append({column: _parsed(column, cells.get(column)) for column in columns})
    rows = _with_units(rows)
    blank = [name for name, cell in zip(columns, table.header, strict=True) if _is_blank(cell)]
    unused = [name for name in blank if _is_index_or_empty(rows, name)]
    return [f.without(row, unused) for row in rows]


def _one_table(table: Table) -> Iterator[Row]:
    """After a gap, a row of text heads another table if it begins alike, or is above numbers."""
    for row, below in itertools.pairwise(itertools.chain(table.rows, [Row("", ())])):
        texts = [x for x in row.cells if x is not None] if row.is_apart else []
        is_new = texts[1:] and not below.is_apart and not {*texts} <= {*table.header}
        if is_new and not any(map(_is_amount, texts)):
            pairs = zip(row.cells, below.cells, strict=False)
            heads_numbers = any(as_value(x, row.place) and _is_amount(y) for x, y in pairs)
            if heads_numbers or texts[0] == table.header[0]:
                raise InputError(f"{row.place}: begins a second table; give it a sheet or a file")
        yield row


def require_header(header: Sequence[Any]) -> None:
    """Columns may be called by years, or by numbers that count up."""
    found = [x for x in header if _is_amount(x) and not re.match(r"(19|20)\d\d", str(x))]
    counts_up = found[1:] and all(str(x).isdecimal() for x in found)
    counts_up = counts_up and all(int(b) - int(a) == 1 for a, b in itertools.pairwise(found))
    is_named = not {*map(f.plain, header)}.isdisjoint((*f.NAMES, *f.CLASSES, *f.IDS))
    if found and not (counts_up or is_named):
        raise InputError(
            f'the first row has "{found[0]}", and looks like no header; add a row that names the '
            'columns, with "name" among them'
        )


def _is_amount(cell: Any) -> bool:
    return any(x and x.unit != DATE and (not x.unit or is_unit(x.unit)) for x in read_ways(cell))


def frame_rows(frame: Any) -> list[dict[str, Any]] | None:
    """Of a table of pandas, Polars or Arrow. None for anything else."""
    if hasattr(frame, "to_dicts"):
        return list(frame.to_dicts())
    if hasattr(frame, "to_pylist"):
        return list(frame.to_pylist())
    if not hasattr(frame, "itertuples"):
        return None
    if any(frame.index.names) or frame.index.inferred_type == "string":
        has_name = any(f.plain(column) in f.NAMES for column in frame.columns)
        names = [name or ("id" if has_name else "name") for name in frame.index.names]
        frame = frame.rename_axis(names).reset_index(drop=set(names) <= set(frame.columns))
    header = [" ".join(map(str, x)) if isinstance(x, tuple) else x for x in frame.columns]
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return _numbered_rows(header, (list(map(as_cell, own)) for own in cells))


def _numbered_rows(header: Sequence[Any], cells: Iterable[Sequence[Any]]) -> list[dict[str, Any]]:
    rows = (Row(f"row {number}", own) for number, own in enumerate(cells, 1))
    require_header(header)
    return table_rows(Table("", header, rows))


def json_rows(given: Json) -> list[dict[str, Any]] | None:
    """Of a table in one of the shapes that pandas gives to JSON. None for anything else."""
    header, data = given.get("columns"), f.members(given.get("data"))
    if f.is_list(header) and data and all(map(f.is_list, data)):
        return _numbered_rows(header, data)
    indices = [list(column) if isinstance(column, Mapping) else [] for column in given.values()]
    if indices and all(own and own == indices[0] and str(own[0]).isdecimal() for own in indices):
        given = {key: f.members(column) for key, column in given.items()}
    rows = column_rows(given)
    return rows if rows or f.has_any(given, f.NAMES) else None


def column_rows(columns: Json) -> list[dict[str, Any]] | None:
    """Of lists of one length, by their keys. None for anything else."""
    lists = {key: f.as_python(value) for key, value in columns.items()}
    if not all(map(f.is_list, lists.values())) or len(set(map(len, lists.values()))) != 1:
        return None
    flat = [own for key, own in lists.items() if f.plain(key) not in (*_NESTED, "boxes")]
    if any(isinstance(cell, Mapping) for own in flat for cell in own):
        return None
    keys = [_SINGULAR.get(f.plain(key), key) for key in lists]
    return [dict(zip(keys, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def without_summaries(rows: Sequence[Json]) -> tuple[list[Json], list[str]]:
    """The rows that are objects, and the labels of the totals, averages and notes among them.

    "Total" may be a firm and "Average" a grade, so their numbers must fit the rows above.
    """
    kept: list[Json] = []
    labels: list[str] = []
    start = 0  # of the rows since the last summary
    for index, row in enumerate(rows):
        is_foot = index >= max(2, len(rows) - _FOOT)
        cells = [x for x in row.values() if x is not None]
        label = next((x for x in cells[:2] if isinstance(x, str) and _TOTAL.fullmatch(x)), "")
        first = str(cells[0]) if cells and kept else ""
        if label and kept:
            is_left = bool(_SURE_TOTAL.fullmatch(label)) or _fits(row, kept, start, sum)
        elif index == len(rows) - 1 and kept[1:] and _may_be_total(row, kept[-1]):
            is_left = any(map(_is_amount, cells)) and _fits(row, kept, start, sum)
        elif _AVERAGE.fullmatch(first):
            is_left = start == len(kept) or (is_foot and _fits(row, kept, 0, mean))
        elif _STATISTIC.fullmatch(first):
            is_left = is_foot and start == len(kept)
        else:
            is_left = len(cells) == 1 < len(row) and bool(_NOTE.fullmatch(first))
        if is_left:
            labels, start = [*labels, label or first], len(kept)
        else:
            kept.append(row)
    return kept, labels


def _may_be_total(row: Json, above: Json) -> bool:
    """Its first cell is a word such as "Overall", or it has only amounts, and no name."""
    key, label = next(iter(row.items()), ("", ""))
    if label is None and isinstance(above.get(key), str) and not _is_amount(above[key]):
        return all(_is_amount(cell) for cell in row.values() if cell is not None)
    return isinstance(label, str) and bool(_LOOSE_TOTAL.fullmatch(label))


def _fits(row: Json, above: Sequence[Json], start: int, summary: Callable[..., Any]) -> bool:
    """Whether it has no amounts, or one that sums up the rows above, or those from `start`."""
    keys = [key for key, cell in row.items() if any(read_ways(cell))]
    for rows, key in itertools.product((above[start:], above), keys):
        if column := read_quantities("", [own.get(key) for own in (*rows, row)]):
            *parts, whole = column.amounts(column.units[0])
            known = [x for x in parts if x is not None]
            if known and whole and 50 * abs(summary(known) - whole) <= abs(whole):
                return True
    return not keys


def _named(header: Sequence[Any]) -> list[str]:
    """A column without a name goes by its number, and a name that comes again is numbered."""
    names, seen = [], collections.Counter[str]()
    for number, cell in enumerate(header, 1):
        name = f"column {number}" if _is_blank(cell) else " ".join(str(cell).split())
        name = _TYPED.sub(r"\1", name)
        seen[name.lower()] += 1
        names.append(name if seen[name.lower()] == 1 else f"{name} {seen[name.lower()]}")
    return names


def _with_units(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A first row that has only text, over columns of numbers, gives their units."""
    units = {key: cell for key, cell in rows[0].items() if cell is not None} if rows[1:] else {}
    if not units or len(units) == len(rows[0]):
        return rows
    for key, unit in units.items():
        below = [row[key] for row in rows[1:] if row[key] is not None]
        is_text = isinstance(unit, str) and f.as_number(unit) is None
        if not (is_text and below and None not in map(f.as_number, below)):
            return rows
    for key, unit in units.items():
        unit = unit.strip("()[]-")
        for row in (row for row in rows[1:] if unit and row[key] is not None):
            row[key] = with_unit(row[key], unit)
    return rows[1:]


def _is_blank(cell: Any) -> bool:
    return as_cell(cell) is None or str(cell).startswith("Unnamed: ")  # pandas' name for one


def _is_index_or_empty(rows: Sequence[Json], column: str) -> bool:
    cells = [row[column] for row in rows]
    is_index = column == "column 1" and all(str(x).isdecimal() for x in cells)
    return (is_index and len(set(cells)) == len(cells)) or all(x is None for x in cells)


def _parsed(column: str, cell: Any) -> Any:
    """A box or a list of attributes that was written into one cell."""
    if isinstance(cell, str) and cell[:1] in "[{(" and f.plain(column) in _NESTED:
        with contextlib.suppress(ValueError):
            return loads(cell)
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell)
    return cell
