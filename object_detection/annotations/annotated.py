"""Pictures with named boxes, and the checks that every format's boxes go through."""

import collections
import dataclasses
import itertools
import logging
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_SCENE_OBJECTS
from glt_tf.data.picture_folder import ImageFolder
from glt_tf.data.pictures import read_image

_log = logging.getLogger("glt_tf.detection")


class Box(NamedTuple):
    """As a file gives it."""

    name: str
    corners: Sequence[Any]  # left, top, right and bottom, in pixels
    is_crowd: bool = False


class Entry(NamedTuple):
    """One picture, as a file gives it."""

    place: str
    file_names: Sequence[str]  # what its file may be called, the likeliest first
    size: Sequence[Any]  # width and height, which may be missing or wrong
    boxes: Sequence[Box]


@dataclasses.dataclass(frozen=True)
class Annotated:
    path: Path
    size: tuple[int, int]  # height and width
    boxes: np.ndarray  # [objects, 4]: top, left, bottom and right, as fractions of the picture
    names: tuple[str, ...]
    crowds: tuple[tuple[str, np.ndarray], ...] = ()  # regions whose objects have no boxes


class Faults:
    """Counts what is left out, by its cause."""

    def __init__(self) -> None:
        self._places: dict[str, list[str]] = collections.defaultdict(list)

    def add(self, cause: str, place: object) -> None:
        self._places[cause].append(str(place))

    def lines(self) -> Iterator[str]:
        for cause, places in self._places.items():
            yield f"{cause}: {len(places):,}. The first: {places[0]}"


def with_pictures(
    entries: Iterable[Entry], images: Path, faults: Faults, exclude: Collection[str] = ()
) -> list[Annotated]:
    """The entries whose pictures are in the folder. It reports `faults`, with those it adds."""
    files: dict[str, list[Path]] = collections.defaultdict(list)
    for file in ImageFolder(images).files:
        files[file.stem.lower()].append(file)
    found, claimed = [], set()
    matches = [
        (next(filter(None, (_find(x, files) for x in e.file_names)), None), e) for e in entries
    ]
    deepest: dict[Path, int] = {}  # Of entries that find one file, the closest keeps it.
    for path, depth in filter(None, (match for match, _ in matches)):
        deepest[path] = max(depth, deepest.get(path, 0))
    for match, entry in matches:
        if not match or match[1] < deepest[match[0]] or match[0] in claimed:
            faults.add(f"Pictures that are not in {images}, or not just once", entry.place)
        elif (path := match[0]).stem not in exclude:
            claimed.add(path)
            try:
                found.append(_checked(entry, path, faults))
            except InputError as error:
                faults.add("Pictures that cannot be used", error)
    if not any(len(item.boxes) for item in found):
        raise InputError(next(faults.lines(), f"{images}: none of its pictures has a box"))
    for line in faults.lines():
        _log.warning("%s", line)
    return found


def _find(name: str, files: dict[str, list[Path]]) -> tuple[Path, int] | None:
    """The file with its stem that shares the most of its path, and how much that is."""
    given = Path(name.replace("\\", "/"))

    def depth(file: Path) -> int:
        pairs = zip(reversed(file.parts[:-1]), reversed(given.parts[:-1]), strict=False)
        shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
        return 2 * shared + (file.suffix == given.suffix)

    alike = sorted((depth(file), file) for file in files.get(given.stem.lower(), ()))
    is_clear = len(alike) == 1 or (len(alike) > 1 and alike[-1][0] > alike[-2][0])
    return (alike[-1][1], alike[-1][0]) if is_clear else None


def _checked(entry: Entry, path: Path, faults: Faults) -> Annotated:
    height, width = read_image(path).shape[:2]
    stated = _numbers(entry.size, 2)
    if not stated or min(stated) <= 0:
        stated = [width, height]
    if abs(math.log(stated[0] * height / (stated[1] * width))) > 0.05:
        raise InputError(
            f"{path}: is {width} x {height} when upright, but its boxes are for "
            f"{stated[0]:g} x {stated[1]:g}"
        )
    boxes, names, crowds = [], [], []
    for box in entry.boxes:
        corners = _numbers(box.corners, 4)
        if not (corners and box.name):
            faults.add("Boxes without a class or four numbers", entry.place)
            continue
        fractions = (np.array(corners) / (stated * 2)).clip(0, 1)[[1, 0, 3, 2]]
        if ((fractions[2:] - fractions[:2]) * (height, width)).min() < 1:
            faults.add("Boxes with no area", entry.place)
        elif box.is_crowd:
            faults.add("Crowd boxes, which are not learned from", entry.place)
            crowds.append((box.name, fractions))
        else:
            boxes.append(fractions)
            names.append(box.name)
    if len(boxes) > MAX_SCENE_OBJECTS:
        raise InputError(f"{path}: has over the limit of {MAX_SCENE_OBJECTS:,} boxes")
    if not boxes:
        faults.add("Pictures with no box, which count as background", entry.place)
    table = np.array(boxes, np.float32).reshape(-1, 4)
    return Annotated(path, (height, width), table, tuple(names), tuple(crowds))


def _numbers(given: Sequence[Any], count: int) -> list[float] | None:
    try:
        numbers = list(map(float, given))
    except (OverflowError, TypeError, ValueError):
        return None
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else None
