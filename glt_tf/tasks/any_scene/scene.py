"""A scene graph with its own labels."""

import dataclasses
import functools
import logging
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_SCENE_OBJECTS, Objects
from glt_tf.data.values import Value, as_text
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY, Glossary
from glt_tf.tasks.any_scene.language.words import as_number
from glt_tf.tasks.any_scene.sheet import SIZE

MAX_RELATIONS = 200_000
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)[$\u00a3\u20ac]?(?P<digits>-?[\d,.]*\d(?:[eE][-+]?\d{1,2})?)"
    r" ?(?P<unit>\D*|\D+[23])"
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


class Thing(NamedTuple):
    name: str
    attributes: tuple[tuple[str | None, Value], ...] = ()  # each key, if known, and `as_value`
    id: str = ""
    aliases: tuple[str, ...] = ()  # further names
    box: tuple[float, ...] | None = None  # x, y, width, height
    ground: tuple[float, ...] | None = None  # how far right, and how far front

    @property
    def texts(self) -> list[tuple[str | None, str]]:
        """The attributes that are known, as they are written."""
        return [(key, as_text(value)) for key, value in self.attributes if value is not None]


class Relation(NamedTuple):
    subject: int
    name: str
    object: int


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """One key's values. Each array has an entry for every object."""

    name: str
    values: Sequence[tuple[str, ...]]  # as written
    numbers: np.ndarray | None = None  # NaN where there is none. None if the key has no order.

    @classmethod
    def of(cls, name: str, values: Sequence[tuple[str, ...]]) -> "Column":
        """The key is numeric if most of its values are numbers, all with the same unit."""
        found = {i: _quantity(own[0]) for i, own in enumerate(values) if own}
        parsed = {i: quantity for i, quantity in found.items() if quantity}
        if 2 * len(parsed) <= len(found) or len({unit for _, unit in parsed.values()} - {""}) > 1:
            return cls(name, values)
        numbers = np.full(len(values), np.nan)
        numbers[list(parsed)] = [number for number, _ in parsed.values()]
        return cls(name, values, numbers)

    @cached_property
    def recorded(self) -> np.ndarray:
        if self.numbers is not None:
            return ~np.isnan(self.numbers)
        return np.array([bool(own) for own in self.values], bool)

    def ranks(self, extra: Sequence[float]) -> np.ndarray:
        """From 1, or 0 without a value. The `extra` numbers are ranked too, after the objects."""
        if self.numbers is None:
            ids: dict[object, int] = {(): 0}
            own = [ids.setdefault(tuple(map(str.lower, v[:1])), len(ids)) for v in self.values]
            return np.array([*own, *[0] * len(extra)])
        numbers = np.concatenate([self.numbers, extra])
        return np.where(np.isnan(numbers), 0, np.searchsorted(np.sort(numbers), numbers) + 1)


@dataclasses.dataclass(frozen=True, eq=False)
class LabelledScene(Objects):
    """Make one with `of`, or from JSON with `formats.read_scene`.

    Attributes:
        things: The objects.
        relations: The stored edges.
        glossary: The world's words.
        shared: What is true of the whole scene, such as its weather.
        size_of_picture: Its width and height, if known.
        is_photo: Whether it is a photograph's graph, which leaves much out.
        picture: Its file, if there is one.
        folder: That of its own file. No picture is taken from outside it.
        title: The words of its id and of its file's name.
        elsewhere: The labels, and their words, in the other scenes of its file.
        classes: Every name that its detector can give.
    """

    limit: ClassVar[int] = MAX_SCENE_OBJECTS

    things: tuple[Thing, ...] = ()
    relations: tuple[Relation, ...] = ()
    glossary: Glossary = NO_GLOSSARY
    shared: tuple[tuple[str, str], ...] = ()
    size_of_picture: tuple[float, float] | None = None
    is_photo: bool = False
    picture: Path | None = None
    folder: Path | None = None
    title: tuple[str, ...] = ()
    elsewhere: frozenset[str] = frozenset()
    classes: tuple[str, ...] = ()

    __eq__, __hash__ = object.__eq__, object.__hash__

    @classmethod
    def of(
        cls,
        things: Sequence[Thing],
        relations: Sequence[Relation] = (),
        glossary: Glossary = NO_GLOSSARY,
        shared: Sequence[tuple[str, str]] = (),
        size_of_picture: tuple[float, float] | None = None,
    ) -> "LabelledScene":
        if len(relations) > MAX_RELATIONS:
            raise InputError(f"{len(relations):,} relations, over the limit of {MAX_RELATIONS:,}")
        regions = _regions(things, size_of_picture) if size_of_picture else None
        blank = np.zeros((len(things), 1))  # A question's sheet takes the features' place.
        parts = tuple(things), tuple(dict.fromkeys(relations)), glossary, tuple(shared)
        return cls(blank, blank[:, :0], (), regions, *parts, size_of_picture)

    @property
    def size(self) -> int:
        return SIZE

    def with_picture(self) -> tuple[np.ndarray | None, Objects]:
        if not (self.picture and any(thing.box for thing in self.things)):
            return None, self
        from glt_tf.data.pictures import read_image  # A client has no Pillow.

        try:
            if self.folder and not self.picture.resolve().is_relative_to(self.folder.resolve()):
                raise InputError(f"{self.picture}: is outside the folder of its scene")
            pixels = read_image(self.picture)
        except (InputError, OSError) as error:
            logging.getLogger("glt_tf").warning("%s, so the scene is drawn instead", error)
            return None, self
        size = self.size_of_picture or (pixels.shape[1], pixels.shape[0])
        return pixels, dataclasses.replace(self, regions=_regions(self.things, size))

    def changed(self, **fields: Any) -> "LabelledScene":
        """With other values for these fields, in its `rivals` too."""
        rivals = tuple((chance, dataclasses.replace(x, **fields)) for chance, x in self.rivals)
        return dataclasses.replace(self, rivals=rivals, **fields)

    def label(self, index: int) -> str:
        thing = self.things[index]
        values = [value if value[:1].isalpha() else f"{key} {value}" for key, value in thing.texts]
        return f"{thing.name} ({', '.join(values)})" if values else thing.name

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every key that the scene records."""
        table: dict[str, list[tuple[str, ...]]] = {}
        spelt: dict[tuple[str, str], str] = {}  # The first spelling stands for every case.
        for index, thing in enumerate(self.things):
            for key, value in thing.texts:
                for name in [key] if key else self.glossary.keys_of(value):
                    name = spelt.setdefault(("", name.lower()), name)
                    if name not in table:
                        table[name] = [()] * self.count
                    table[name][index] += (spelt.setdefault((name, value.lower()), value),)
        for index, thing in enumerate(self.things):  # "dark" is a colour where there is no other.
            if (None, "dark") in thing.attributes:
                colors = table.setdefault("color", [()] * self.count)
                colors[index] = colors[index] or ("dark",)
        for key, value in self.shared:
            table[key] = [(dict(thing.texts).get(key, value),) for thing in self.things]
        return {name: Column.of(name, values) for name, values in table.items()}

    @cached_property
    def names(self) -> Column:
        spelt = {thing.name.lower(): thing.name for thing in reversed(self.things)}
        return Column("name", [(spelt[thing.name.lower()],) for thing in self.things])

    def column(self, name: str, numbers: np.ndarray | None = None) -> Column:
        """A key that has no values to answer with: an order, or a key that is not recorded."""
        return Column(name, [()] * self.count, numbers)


@functools.lru_cache(1 << 14)
def _quantity(text: str) -> tuple[float, str] | None:
    """A number or a date, and its unit. A comma that does not group thousands is a point."""
    if (number := as_number(text)) is not None:
        return number, ""
    if not (found := _QUANTITY.fullmatch(text)):
        return None
    digits = found["digits"].replace(",", "" if _THOUSANDS.fullmatch(found["digits"]) else ".")
    try:
        return float(found["sign"] + digits), found["unit"].lower().rstrip("s")
    except ValueError:
        return None


def _regions(things: Sequence[Thing], size: tuple[float, float]) -> np.ndarray | None:
    if not any(thing.box for thing in things):
        return None
    x, y, width, height = np.array([thing.box or (0, 0, 0, 0) for thing in things]).T
    return np.stack([y, x, y + height, x + width], axis=1) / (size[::-1] * 2)
