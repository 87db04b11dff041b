"""Refuses a part of a scene that no reader took, if it looks as though it mattered."""

from collections.abc import Collection, Mapping
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.boxes import LISTED
from glt_tf.tasks.any_scene.reading.edges import is_edge
from glt_tf.tasks.any_scene.reading.fields import Json

OBJECT_KEYS = {*f.NAMES, *f.CLASSES, *f.IDS, *LISTED}
_PARTS = {
    **dict.fromkeys((*f.OBJECTS, *f.LOOSE_OBJECTS), "objects"),
    **dict.fromkeys(f.EDGES, "relations"),
    **dict.fromkeys(f.ATTRIBUTES, "attributes"),
    **dict.fromkeys(("scores", "confidences"), "scores"),
}
_ADVICE = {
    "objects": 'list them all under "objects"',
    "relations": 'list them under "relations"',
    "attributes": "give each object its own",
    "scores": 'give each object its "detection_score"',
}
_WRAPPERS = ("meta", "metadata")
_EXTENTS = ("size", "shape", "resolution", "dimensions")
_REMARKS = ("notes", "comments", "keywords", "authors", "classes", "categories")
_DEEPEST = 3


def require_all_read(rest: Json, labels: Collection[str] = (), count: int = 0) -> None:
    """`labels` are the ids and names of the scene's `count` objects."""
    for key, value in rest.items():
        if f.plain(key) in f.ABOUT_FILE:
            inner = value if isinstance(value, Mapping) and f.plain(key) in _WRAPPERS else {}
            require_all_read({own: x for own, x in inner.items() if f.plain(own) in _PARTS})
        elif part := _looks_like(key, value, labels, count):
            raise InputError(
                f'"{key}" looks like {part}, and is not read; {_ADVICE[part]}, or put it under '
                '"info" if it is no part of the scene'
            )


def _looks_like(key: Any, value: Any, labels: Collection[str], count: int, depth: int = 0) -> str:
    value = f.as_python(value)
    inside = f.members(value)
    if not inside or depth > _DEEPEST:
        return ""
    if part := next((x for name, x in _PARTS.items() if f.plain(key).endswith(name)), ""):
        return part
    if is_edge(value) or _is_edge_list(value):
        return "relations"
    if f.has_any(value, OBJECT_KEYS):
        return "objects"
    if isinstance(value, Mapping) and any(str(own) in labels for own in value):
        return "attributes"
    if f.is_list(value) and not any(map(f.is_nested, inside)):
        is_parallel = len(value) == count and not f.plain(key).endswith(_EXTENTS)
        names_objects = depth == 0 and all(isinstance(x, str) and x in labels for x in value)
        if (is_parallel and depth == 0) or names_objects:
            return "attributes"
        is_worded = depth == 0 and all(isinstance(x, str) for x in value)
        return "objects" if is_worded and not f.plain(key).endswith(_REMARKS) else ""
    pairs = value.items() if isinstance(value, Mapping) else (("", x) for x in value)
    found = (_looks_like(own, x, labels, count, depth + 1) for own, x in pairs)
    is_listing = f.is_list(value) and any(isinstance(x, Mapping) and x for x in value)
    return next(filter(None, found), "objects" if is_listing else "")


def _is_edge_list(value: Any) -> bool:
    """A matrix with fractions is more likely a camera's."""
    if not (f.is_list(value) and all(map(f.is_list, value))):
        return False
    cells = [cell for row in value for cell in row]
    return any(isinstance(x, str) for x in cells) or all(isinstance(x, int) for x in cells)
