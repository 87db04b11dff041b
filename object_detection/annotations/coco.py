"""Reads a COCO annotation file."""

import collections
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.core.reading import parse_json
from glt_tf.data.identity import as_id
from object_detection.annotations.annotated import Box, Entry, Faults

_LISTS = ("images", "categories", "annotations")


def read_coco(path: Path, faults: Faults) -> Iterator[Entry]:
    """Ids may have gaps, and may be text."""
    stored = parse_json(path)
    if not (isinstance(stored, dict) and all(isinstance(stored.get(x), list) for x in _LISTS)):
        raise InputError(f'{path}: a COCO file has the lists "images", "categories", "annotations"')
    images, categories, annotations = (
        [row if isinstance(row, dict) else {} for row in stored[name]] for name in _LISTS
    )
    names = {as_id(row.get("id")): str(row.get("name") or "").strip() for row in categories}
    boxes = collections.defaultdict(list)
    for row in annotations:
        name = names.get(as_id(row.get("category_id")), "")
        is_crowd = row.get("iscrowd") in (1, "1")
        boxes[as_id(row.get("image_id"))].append(Box(name, _corners(row.get("bbox")), is_crowd))
    for row in images:
        name, size = str(row.get("file_name")), (row.get("width"), row.get("height"))
        yield Entry(f"{path}, {name}", [name], size, boxes.pop(as_id(row.get("id")), []))
    for image in boxes:
        faults.add("Images that have boxes but are not listed", f"{path}, image_id {image}")


def _corners(bbox: Any) -> tuple[float, ...]:
    try:
        x, y, width, height = map(float, bbox)
    except (OverflowError, TypeError, ValueError):
        return ()
    return x, y, x + width, y + height
