"""Turns one shape of any format into a `Box`, with globox.

Its readers of whole files stop at the first bad box and lose crowds and difficult marks, so it is
given one shape at a time.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec
from xml.etree.ElementTree import Element

from glt_tf.core.errors import InputError
from glt_tf.data.identity import as_id
from object_detection.annotations.annotated import Box

try:
    from globox import BoundingBox, ParsingError
except ImportError:
    raise InputError('reading boxes needs globox: pip install ".[detector]"') from None

_Arguments = ParamSpec("_Arguments")
_UNREADABLE = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)


def _or_unreadable(read: Callable[_Arguments, Box]) -> Callable[_Arguments, Box]:
    """A bad shape costs only itself."""

    @functools.wraps(read)
    def attempt(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Box:
        try:
            return read(*arguments, **options)
        except (ParsingError, *_UNREADABLE):
            return Box()

    return attempt


@_or_unreadable
def coco_box(row: Mapping[str, Any], names: Mapping[str, str]) -> Box:
    corners = BoundingBox.ltwh_to_ltrb(tuple(map(float, row["bbox"])))
    box = _around(names[as_id(row["category_id"])], [corners[:2], corners[2:]])
    extra = row.get("attributes")
    return box._replace(
        is_crowd=_is_set(row.get("iscrowd")),
        was_swapped=box.corners != corners,
        turn=float(extra.get("rotation") or 0) if isinstance(extra, dict) else 0,
    )


@_or_unreadable
def voc_box(node: Element) -> Box:
    if node.find("bndbox") is None:  # LabelMe's XML
        points = [(point.findtext("x"), point.findtext("y")) for point in node.iter("pt")]
        return _around(node.findtext("name", ""), points)
    was_swapped = False
    for axis in "xy":
        (low, *_), (high, *_) = (node.findall(f"bndbox/{axis}{end}") for end in ("min", "max"))
        if float(low.text or "") > float(high.text or ""):
            low.text, high.text, was_swapped = high.text, low.text, True
    box, is_difficult = BoundingBox.from_xml(node), _is_set(node.findtext("difficult"))
    turn = float(node.findtext("attributes/attribute[name='rotation']/value") or 0)
    return Box(box.label.strip(), box.ltrb, False, is_difficult, was_swapped, turn)


@_or_unreadable
def yolo_box(line: str, names: Mapping[str, str], has_keypoints: bool) -> Box:
    """A box, which a score or keypoints may follow, or a polygon."""
    number, *values = line.split()
    if len(values) > 5 and not has_keypoints:
        corners = BoundingBox.from_yolo_seg(line, image_size=(1, 1)).ltrb
    else:
        corners = BoundingBox.xywh_to_ltrb(tuple(map(float, values[:4])))
    return _around(names[as_id(float(number))], [corners[:2], corners[2:]])


@_or_unreadable
def cvat_box(node: Element, name: str) -> Box:
    def numbers(*keys: str) -> list[float]:
        return [float(node.attrib[key]) for key in keys]

    turn = float(node.get("rotation", 0))
    points: Sequence[Sequence[Any]]
    if node.tag == "polygon":
        points = [point.split(",") for point in node.attrib["points"].split(";")]
    elif node.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        points = [(left, top), (left + width, top + height)]
    elif node.tag == "ellipse":
        x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
        cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
        points = _about(x, y, math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos))
    else:
        points = [numbers("xtl", "ytl"), numbers("xbr", "ybr")]
    is_difficult = _is_set(node.findtext("attribute[@name='difficult']"))
    turn = turn if node.tag == "box" else 0
    return _around(name, points)._replace(is_difficult=is_difficult, turn=turn)


@_or_unreadable
def labelme_box(parts: Sequence[Mapping[str, Any]]) -> Box:
    """Around the shapes that make up one object."""
    points = []
    for shape in parts:
        if shape.get("shape_type") in ("point", "points", "line", "linestrip"):
            continue
        if shape.get("shape_type") == "circle":
            (x, y), radius = shape["points"][0], math.dist(*shape["points"])
            points += _about(x, y, radius, radius)
        else:
            points += shape["points"]
    box = _around(parts[0]["label"] or "", points)
    return box._replace(is_difficult=_is_set(parts[0].get("difficult")))


def _around(name: str, points: Sequence[Sequence[Any]]) -> Box:
    numbers = [(float(x), float(y)) for x, y in points]
    if not all(math.isfinite(x + y) for x, y in numbers):
        return Box()
    box = BoundingBox.from_labelme({"label": name, "points": numbers})
    return Box(box.label.strip(), box.ltrb)


def _about(x: float, y: float, across: float, down: float) -> list[tuple[float, float]]:
    return [(x - across, y - down), (x + across, y + down)]


def _is_set(mark: object) -> bool:
    return as_id(mark).lower() in ("1", "true")
