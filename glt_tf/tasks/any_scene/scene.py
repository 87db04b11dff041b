"""A scene graph with its own labels."""

import collections
import dataclasses
import logging
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.objects import MAX_SCENE_OBJECTS, Objects
from glt_tf.data.quantities import Quantities, read_loosely, read_quantities
from glt_tf.data.values import UNSURE, Value, as_text, read_flags
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY, Glossary

MAX_RELATIONS = 200_000
# Values that have an order of their own. Those between two commas are level.
_SCALES = [
    {word: rank for rank, level in enumerate(scale.split(",")) for word in level.split()}
    for scale in (
        "xs tiny, s small little, m medium, l large big, xl huge, xxl",
        "trivial lowest, low minor, medium normal moderate, high major, urgent highest severe,"
        "critical blocker",
    )
]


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
    """One key's values. Each array has an entry for every object.

    Attributes:
        name: The key.
        values: As they are written.
        numbers: Their order, with NaN where there is none. None if the key has no order.
        missing: The objects whose value is given as not known.
        quantities: What the numbers are made from, if the scene gives them.
        unit: That of the numbers.
        rival: The other reading of values such as "03/04/2031", if the rest leave it open.
        is_loose: Whether its values only begin with their numbers, as "4th, Western" does.
    """

    name: str
    values: Sequence[tuple[str, ...]]
    numbers: np.ndarray | None = None
    missing: tuple[int, ...] = ()
    quantities: Quantities | None = None
    unit: str = ""
    rival: "Column | None" = None
    is_loose: bool = False

    @classmethod
    def of(cls, name: str, given: Mapping[int, Sequence[Value]], count: int) -> "Column":
        """From the values of each object that has the key. One spelling stands for every case."""
        spelt: dict[str, str] = {}
        values: list[tuple[str, ...]] = [()] * count
        firsts: list[Value] = [None] * count
        for index, own in given.items():
            for value in own:
                if value is not None:
                    text = as_text(value)
                    firsts[index] = firsts[index] if values[index] else value
                    values[index] += (spelt.setdefault(text.lower(), text),)
        sure = set() if UNSURE.isdisjoint(spelt) else spelt.keys() - UNSURE
        if sure and len(read_flags(name, sure)) == len(sure):
            values = [tuple(x for x in own if x.lower() in sure) for own in values]
        missing = tuple(index for index in given if not values[index])
        for scale in _SCALES if len(spelt) > 1 else ():
            if scale.keys() >= spelt.keys():
                ranks = [scale[own[0].lower()] if own else np.nan for own in values]
                return cls(name, values, np.array(ranks), missing)
        if not re.search(r"\d", "".join(spelt)):
            return cls(name, values, None, missing)
        exact = read_quantities(name, firsts)
        quantities = exact or read_loosely(firsts)
        return cls(name, values, None, missing, is_loose=not exact).measured(quantities)

    def measured(self, quantities: Quantities | None) -> "Column":
        """With exact numbers in the commonest unit, where the values can be put in it."""
        if quantities is None:
            return self
        counts = collections.Counter(item.unit for item in quantities.items if item)
        unit = counts.most_common(1)[0][0]
        numbers = np.array([np.nan if x is None else x for x in quantities.amounts(unit)], object)
        rival = self.measured(quantities.rival) if quantities.rival else None
        return dataclasses.replace(
            self, numbers=numbers, quantities=quantities, unit=unit, rival=rival
        )

    @property
    def is_worded(self) -> bool:
        """Whether its values are more than their numbers."""
        return self.quantities is None or self.is_loose

    @cached_property
    def is_given(self) -> np.ndarray:
        return np.fromiter(map(bool, self.values), bool)

    @cached_property
    def texts(self) -> set[str]:
        return {text for own in self.values for text in own}

    @property
    def units(self) -> list[str]:
        return self.quantities.units if self.quantities else []

    @property
    def lacking(self) -> str:
        """What a key without an order would have to be, with a value of each form that it has."""
        forms = {re.sub(r"\d+", "0", own[0]): f'"{own[0]}"' for own in self.values if own}
        examples = " and ".join(list(forms.values())[:3]) or "no values"
        return f"{self.name} as numbers or dates that compare: it has {examples}"

    @cached_property
    def flags(self) -> dict[str, bool]:
        """What each value that is true or false says, by its text in lower case."""
        return read_flags(self.name, self.texts)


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
        blank = np.zeros((len(things), 1))  # The model reads labels, not features.
        parts = tuple(things), tuple(dict.fromkeys(relations)), glossary, tuple(shared)
        return cls(blank, blank[:, :0], (), regions, *parts, size_of_picture)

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
        table: dict[str, dict[int, list[Value]]] = {}
        spelt: dict[str, str] = {}  # The first spelling stands for every case.
        for index, thing in enumerate(self.things):
            for key, value in thing.attributes:
                for name in [key] if key else self.glossary.keys_of(as_text(value)):
                    name = spelt.setdefault(name.lower(), name)
                    table.setdefault(name, {}).setdefault(index, []).append(value)
        for index, thing in enumerate(self.things):  # "dark" is a colour where there is no other.
            if (None, "dark") in thing.attributes:
                table.setdefault("color", {}).setdefault(index, ["dark"])
        for key, text in self.shared:
            table[key] = {i: [dict(x.texts).get(key, text)] for i, x in enumerate(self.things)}
        return {name: Column.of(name, given, self.count) for name, given in table.items()}

    @cached_property
    def names(self) -> Column:
        spelt = {thing.name.lower(): thing.name for thing in reversed(self.things)}
        return Column("name", [(spelt[thing.name.lower()],) for thing in self.things])

    def column(self, name: str, numbers: np.ndarray | None = None) -> Column:
        """A key that has no values to answer with: an order, or a key that is not recorded."""
        return Column(name, [()] * self.count, numbers)


def _regions(things: Sequence[Thing], size: tuple[float, float]) -> np.ndarray | None:
    if not any(thing.box for thing in things):
        return None
    x, y, width, height = np.array([thing.box or (0, 0, 0, 0) for thing in things]).T
    return np.stack([y, x, y + height, x + width], axis=1) / (size[::-1] * 2)
