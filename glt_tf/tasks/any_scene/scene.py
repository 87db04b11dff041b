"""A scene graph with its own labels."""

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
from glt_tf.data.quantities import Quantities, read_quantities
from glt_tf.data.units import Number
from glt_tf.data.values import UNSURE, Value, as_text, read_flags
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY, Glossary
from glt_tf.tasks.any_scene.sheet import SIZE

MAX_RELATIONS = 200_000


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
    """

    name: str
    values: Sequence[tuple[str, ...]]
    numbers: np.ndarray | None = None
    missing: tuple[int, ...] = ()
    quantities: Quantities | None = None
    unit: str = ""
    rival: "Column | None" = None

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
        is_worded = all(map(str.isalpha, spelt))
        quantities = None if is_worded else read_quantities(name, firsts)
        column = cls(name, values, None, missing, quantities)
        return column.in_unit(quantities.units[0]) if quantities else column

    def in_unit(self, unit: str, is_local: bool = False) -> "Column":
        """With exact numbers, where its quantities can be put in that unit."""
        assert self.quantities
        amounts = self.quantities.amounts(unit, is_local)
        numbers = np.array([np.nan if x is None else x for x in amounts], object)
        rival = None
        if other := self.quantities.rival:
            rival = dataclasses.replace(self, quantities=other).in_unit(unit, is_local)
        return dataclasses.replace(self, numbers=numbers, unit=unit, rival=rival)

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
    def recorded(self) -> np.ndarray:
        if self.numbers is not None and not self.quantities:
            return ~np.isnan(self.numbers.astype(float))
        return np.array([bool(own) for own in self.values], bool)

    @cached_property
    def flags(self) -> dict[str, bool]:
        """What each value that is true or false says, by its text in lower case."""
        return read_flags(self.name, {text for own in self.values for text in own})

    def ranks(self, extra: Sequence[Number]) -> np.ndarray:
        """From 1, or 0 without a value. The `extra` numbers are ranked too, after the objects."""
        if self.numbers is None:
            ids: dict[object, int] = {(): 0}
            own = [ids.setdefault(tuple(map(str.lower, v[:1])), len(ids)) for v in self.values]
            return np.array([*own, *[0] * len(extra)])
        numbers = [*self.numbers.tolist(), *extra]
        ordered = sorted(number for number in numbers if number == number)
        ranks = {number: rank for rank, number in reversed(list(enumerate(ordered, 1)))}
        return np.array([ranks.get(number, 0) for number in numbers])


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
