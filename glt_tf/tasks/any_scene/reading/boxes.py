"""An object's box, however its four numbers are named."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.fields import Fields

SIZED, CORNERS, CENTRED, UNSURE, USUAL = "sized", "corners", "centred", "unsure", "usual"
LISTED = {
    "box": USUAL,
    **dict.fromkeys(("xywh", "bboxxywh"), SIZED),
    **dict.fromkeys(("xyxy", "bboxxyxy", "boxxyxy", "bndbox"), CORNERS),
    **dict.fromkeys(("bbox", "boundingbox", "rect"), UNSURE),
}
_NAMED = {
    ("x", "y", "w", "h"): SIZED,
    ("x", "y", "width", "height"): SIZED,
    ("left", "top", "width", "height"): SIZED,
    ("xmin", "ymin", "width", "height"): SIZED,
    ("x1", "y1", "x2", "y2"): CORNERS,
    ("x0", "y0", "x1", "y1"): CORNERS,
    ("xmin", "ymin", "xmax", "ymax"): CORNERS,
    ("left", "top", "right", "bottom"): CORNERS,
    ("xcenter", "ycenter", "width", "height"): CENTRED,
    ("cx", "cy", "w", "h"): CENTRED,
}
# A table has a column for each number, as in "box.x1".
_FLAT = {tuple(own + key for key in x): _NAMED[x] for own in ("", "box", "bbox") for x in _NAMED}
_FIRST = tuple({keys[0] for keys in _FLAT})


class Box(NamedTuple):
    numbers: tuple[float, ...]
    layout: str

    def sized(self) -> tuple[float, ...]:
        """x, y, width and height, from whichever corner it was drawn."""
        x, y, width, height = self.numbers
        if self.layout == CORNERS:
            width, height = width - x, height - y
        elif self.layout == CENTRED:
            x, y = x - width / 2, y - height / 2
        return x + min(width, 0), y + min(height, 0), abs(width), abs(height)


def take_box(fields: Fields, place: str) -> Box | None:
    """A "box" that is one word or number is an attribute, and stays in `fields`."""
    for key in fields.find_all(LISTED):
        if f.is_nested(f.as_python(fields.rest[key])) and len(given := fields.rest.pop(key)):
            if not isinstance(given, Mapping):
                return Box(f.as_numbers(given, 4, f"{place}'s box"), LISTED[f.plain(key)])
            if box := _take_named(Fields(given)):
                return box
            raise InputError(f"{place}'s box needs x, y, width and height, or x1, y1, x2 and y2")
    if box := _take_named(fields):
        return box
    for key, given in fields.rest.items():
        listed = f.members(f.as_python(given)) if "box" in f.plain(key) else ()
        if len(listed) == 4 and None not in map(f.as_number, listed):
            raise InputError(f'{place}\'s "{key}" looks like a box; call it "box" or "xyxy"')
    return None


def _take_named(fields: Fields) -> Box | None:
    if not fields.has(_FIRST):
        return None
    for keys, layout in _FLAT.items():
        numbers = tuple(x for key in keys if (x := f.as_number(fields.get([key]))) is not None)
        if len(numbers) == 4:
            fields.drop(set(keys) - {"width", "height"})  # People ask about these two.
            is_roboflows = keys[::2] == ("x", "width") and fields.has(["classid"])
            return Box(numbers, CENTRED if is_roboflows else layout)
    return None


def _overhang(sized: Iterable[tuple[float, ...]], size: tuple[float, float]) -> float:
    """How far boxes reach past the picture, in shares of it."""
    return max((max((x + w) / size[0], (y + h) / size[1]) - 1 for x, y, w, h in sized), default=0)


def require_sure(boxes: list[Box], size: tuple[float, float] | None) -> list[Box]:
    """Tools disagree on whether a "bbox" ends in a size or a corner, so only one may fit."""
    usual = [box.numbers for box in boxes if box.layout == USUAL]
    as_corners = (Box(x, CORNERS).sized() for x in usual)
    may_be_corners = all(a < c and b < d for a, b, c, d in usual)
    if size and may_be_corners and _overhang(usual, size) > 0.2 > _overhang(as_corners, size):
        raise InputError(
            '"box" is x, y, width and height, and these fit the picture only as two corners; '
            'call it "xyxy" if they are, and else "xywh"'
        )
    unsure = [box.numbers for box in boxes if box.layout == UNSURE]
    if not unsure or any(c <= a or d <= b for a, b, c, d in unsure):
        return boxes
    if size and _overhang(unsure, size) > 0.05:
        return [box._replace(layout=CORNERS) if box.layout == UNSURE else box for box in boxes]
    if not any(a or b for a, b, _, _ in unsure):
        return boxes
    raise InputError(
        '"bbox" may be x, y, width and height, or two corners; call it "box" or "xyxy" to say which'
    )
