"""Pictures with named boxes: as a file gives them, and once they are checked."""

import collections
import dataclasses
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    """As a file gives it. One that cannot be read has no corners."""

    name: str = ""
    corners: Sequence[float] = ()  # left, top, right and bottom
    is_crowd: bool = False
    is_difficult: bool = False
    was_swapped: bool = False  # It was drawn from another corner than the top left.
    turn: float = 0  # degrees about its centre


class Entry(NamedTuple):
    """One picture, as a file gives it."""

    id: str  # as lists of splits have it
    source: Path  # the annotation file
    file_names: Sequence[str]  # what the picture may be called, the likeliest first
    boxes: Sequence[Box]
    size: Sequence[object] = ()  # width and height, which may be missing or wrong
    subset: str = ""  # the file's own name for its split
    picture: Path | None = None  # where it is known without a search
    first_pixel: int = 0  # With 1, corners name pixels, and the last one is inside the box.
    in_fractions: bool = False

    @property
    def place(self) -> str:
        """For messages."""
        name = self.file_names[0]
        return str(self.source) if Path(name).stem == self.source.stem else f"{self.source}, {name}"


@dataclasses.dataclass(frozen=True)
class Annotated:
    """An upright picture's boxes."""

    path: Path
    size: tuple[int, int]  # height and width
    boxes: np.ndarray  # [objects, 4]: top, left, bottom and right, as fractions of the picture
    names: tuple[str, ...]
    crowds: tuple[tuple[str, np.ndarray], ...] = ()  # regions whose objects have no boxes
    difficult: frozenset[int] = frozenset()  # the boxes that a score counts neither way


class Faults:
    """Counts what is left out or doubtful, by its cause."""

    def __init__(self) -> None:
        self._places: dict[str, list[str]] = collections.defaultdict(list)

    def add(self, cause: str, place: object) -> None:
        self._places[cause].append(str(place))

    def take(self) -> list[str]:
        """A line for each cause. Nothing is reported twice."""
        found, self._places = self._places, collections.defaultdict(list)
        return [f"{cause}: {len(x):,}. The first: {x[0]}" for cause, x in found.items()]


def plain_name(name: str) -> str:
    """With composed accents and single spaces, however it was typed."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def class_key(name: str) -> str:
    """Case does not tell classes apart, unless they are letters, as in text or chess."""
    name = plain_name(name)
    return name.casefold() if len(name) > 1 else name
