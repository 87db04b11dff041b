"""What every format's boxes go through, to lie on the upright picture."""

import contextlib
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import ExifTags

from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_SCENE_OBJECTS
from glt_tf.data.pictures import as_rgb, open_image
from object_detection.annotations.annotated import Annotated, Entry, Faults

UPRIGHT, STORED = "upright", "stored"  # the pixels that a tool showed, of a picture with EXIF
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF's orientations that exchange width and height


def checked(
    entry: Entry, path: Path, faults: Faults, presume: Callable[[Path], str], least: float
) -> Annotated:
    """The usable boxes, which are at least `least` pixels each way.

    `presume` says what they were drawn on, where an orientation tag leaves that open.
    """
    with open_image(path, path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        height, width = as_rgb(image).shape[:2]
    is_tagged = orientation in range(2, 9)
    if not is_tagged or (_settled(entry, orientation, width, height) or presume(path)) == UPRIGHT:
        orientation = 1  # The boxes need no turning.
    shown = (height, width) if orientation in _QUARTER_TURNS else (width, height)
    stated = _stated_size(entry) or shown
    if not _is_alike(stated, shown):
        raise InputError(
            f"{path}: is {width} x {height} when upright, but its boxes are for "
            f"{stated[0]:g} x {stated[1]:g}"
        )
    extent = (1, 1) if entry.in_fractions else stated
    kept, crowds = [], []
    for box in entry.boxes:
        if not (box.name and box.corners and all(map(math.isfinite, (*box.corners, box.turn)))):
            faults.add("Boxes without a class or four numbers", entry.place)
            continue
        corners = np.array(box.corners).reshape(2, 2) - [[entry.first_pixel], [0]]
        corners = _around_turned(corners, box.turn) if box.turn else corners
        low, high = _upright(corners / extent, orientation)[:, ::-1]
        fractions = np.concatenate([low, high]).clip(0, 1)
        if (high > low).all() and (low.max() >= 1 or high.min() <= 0):
            faults.add("Boxes outside their picture", entry.place)
        elif ((fractions[2:] - fractions[:2]) * (height, width)).min() < least:
            faults.add("Boxes with no area", entry.place)
        elif box.is_crowd:
            faults.add("Crowd boxes, which are not learned from", entry.place)
            crowds.append((box.name, fractions))
        else:
            kept.append((box, fractions))
    if len(kept) > MAX_SCENE_OBJECTS:
        raise InputError(f"{path}: has over the limit of {MAX_SCENE_OBJECTS:,} boxes")
    if not entry.boxes:
        faults.add("Pictures with no box, which count as background", entry.place)
    return Annotated(
        path,
        (height, width),
        np.array([fractions for _, fractions in kept], np.float32).reshape(-1, 4),
        tuple(box.name for box, _ in kept),
        tuple(crowds),
        frozenset(index for index, (box, _) in enumerate(kept) if box.is_difficult),
    )


def drawn_on(entry: Entry, path: Path) -> str | None:
    """`UPRIGHT` or `STORED`, if the picture is turned and its stated size tells which."""
    with contextlib.suppress(InputError), open_image(path, path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        if orientation in _QUARTER_TURNS:
            height, width = as_rgb(image).shape[:2]
            return _settled(entry, orientation, width, height)
    return None


def _settled(entry: Entry, orientation: int, width: int, height: int) -> str | None:
    if orientation not in _QUARTER_TURNS or not (stated := _stated_size(entry)):
        return None
    is_upright, is_stored = _is_alike(stated, (width, height)), _is_alike(stated, (height, width))
    return None if is_upright and is_stored else STORED if is_stored else UPRIGHT


def _around_turned(corners: np.ndarray, degrees: float) -> np.ndarray:
    """[low and high, x and y]"""
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    half = np.array([[cos, sin], [sin, cos]]) @ (corners[1] - corners[0]) / 2
    return corners.mean(0) + np.stack([-half, half])


def _upright(corners: np.ndarray, orientation: int) -> np.ndarray:
    """Moves a box as its pixels move. [low and high, x and y], in fractions"""
    corners = corners[:, ::-1] if orientation in _QUARTER_TURNS else corners
    is_mirrored = [orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)]
    return np.where(is_mirrored, 1 - corners[::-1], corners)


def _stated_size(entry: Entry) -> tuple[float, float] | None:
    try:
        width, height = (float(str(x)) for x in entry.size)
    except ValueError:
        return None
    return (width, height) if 0 < width < math.inf and 0 < height < math.inf else None


def _is_alike(size: tuple[float, float], other: tuple[float, float]) -> bool:
    """In their proportions, as pictures are often resized after they were annotated."""
    return math.exp(-0.05) <= size[0] / size[1] * other[1] / other[0] <= math.exp(0.05)
