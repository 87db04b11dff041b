"""A scene's keys as the model takes them: its own, and those that any scene has."""

import bisect
import collections
import dataclasses
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from glt_tf.data import dates
from glt_tf.data.quantities import DATE, TIME
from glt_tf.data.units import Number
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.language.words import label_words
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

KEY_TYPES = ("", "text", "title", "scale", "flag", "number", "loose number", "date", "time")
_TITLE = re.compile(r"(\w+ )?(name|title|label)|summary|subject|nickname|headline|hostname")
_NOT_A_TITLE = re.compile(r"(job|class|type|color|brand|category|file) .*")
_SERIAL = re.compile(r"[a-z]{0,3}[0-9]{1,3}")  # an id that means nothing to a person
_NOTHING = {"none", "no", "false", "nobody", "unassigned", "not applicable"}
_EXACT, _LARGEST = 2**53, 1e300  # in float64


@dataclasses.dataclass(frozen=True, eq=False)
class Key:
    """`type` is one of `KEY_TYPES`. Each array has an entry for every object."""

    column: Column
    type: str

    @classmethod
    def of(cls, column: Column, is_title: bool = False) -> "Key":
        if column.flags and len(column.flags) == len({x.lower() for x in column.texts}):
            return cls(column, "flag")
        if column.numbers is None:
            return cls(column, "title" if is_title else "text")
        if column.quantities is None:
            return cls(column, "scale" if column.texts else "number")
        kind = {DATE: "date", TIME: "time"}.get(column.unit, "number")
        return cls(column, "loose number" if column.is_loose and kind == "number" else kind)

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def text(self) -> str:
        """As the reader gets it."""
        return self.name if self.name in roles.KEYS else " ".join(label_words(self.name)) or "?"

    @cached_property
    def amounts(self) -> np.ndarray:
        """float64, with NaN where there is none. Dates and times count days."""
        if self.column.numbers is None:
            return np.full(len(self.column.values), np.nan)
        if self.column.quantities is None:
            return np.clip(self.column.numbers, -_LARGEST, _LARGEST, dtype=float)
        return np.array([self.scaled(x) if x == x else x for x in self.column.numbers], float)

    def scaled(self, number: Number) -> float:
        """Numbers that float64 would confuse are replaced by their places among the values."""
        if self.column.unit in (DATE, TIME):
            # In whole milliseconds, or a day's last moment would round up to the next day.
            return float(number // 1000 * 1000 / dates.DAY)
        if order := self.too_large:
            return (bisect.bisect_left(order, number) + bisect.bisect_right(order, number)) / 2
        try:
            return min(max(float(number), -_LARGEST), _LARGEST)
        except OverflowError:
            return _LARGEST if number > 0 else -_LARGEST

    @cached_property
    def too_large(self) -> list[Number]:
        """Its numbers in order, if any is."""
        known = [x for x in self.column.numbers if x == x] if self.column.quantities else []  # type: ignore[union-attr]
        is_dated = self.column.unit in (DATE, TIME)
        return sorted(known) if not is_dated and max(map(abs, known), default=0) > _EXACT else []

    @cached_property
    def truths(self) -> np.ndarray:
        """1 for what is true, there or not zero; -1 for the opposite; 0 for what is not known."""
        column = self.column
        if self.type == "number":
            return np.where(np.isnan(self.amounts), 0, np.where(self.amounts == 0, -1, 1))
        truths = np.zeros(len(column.values))
        truths[list(column.missing)] = 0 if self.type == "flag" else -1
        for row, own in enumerate(column.values):
            if text := own[0].lower() if own else "":
                truths[row] = 1 if column.flags.get(text, text not in _NOTHING) else -1
        return truths


def scene_keys(scene: LabelledScene) -> list[Key]:
    """The first three name each object: by "which", by "what", and by its class."""
    titles = [] if scene.is_photo else _titles(scene)
    rows = scene.column(roles.ROW, np.arange(1.0, scene.count + 1))
    own = [Key.of(column, column in titles) for column in scene.columns.values()]
    lists = [
        x.column
        for x in own
        if not scene.is_photo and max(map(len, x.column.values), default=0) > 1
    ]
    return [*_naming(scene, titles), Key(rows, "number"), *own, *map(_counting, lists)]


def _counting(column: Column) -> Key:
    """How many values each object has, under a key that holds lists."""
    counts = {row: [len(own)] for row, own in enumerate(column.values) if own}
    return Key.of(Column.of(f"number of {column.name}", counts, len(column.values)))


def _titles(scene: LabelledScene) -> list[Column]:
    """The keys that give objects names of their own. "name" comes before "team name"."""

    def is_title(column: Column) -> bool:
        words = " ".join(label_words(column.name))
        is_named = _TITLE.fullmatch(words) and not _NOT_A_TITLE.fullmatch(words)
        return bool(is_named) and len(set(column.values) - {()}) > 0.7 * column.is_given.sum()

    found = filter(is_title, scene.columns.values())
    return sorted(found, key=lambda column: len(label_words(column.name)))


def _naming(scene: LabelledScene, titles: Sequence[Column]) -> list[Key]:
    counts = collections.Counter(scene.names.values)
    which, what = [], []
    for row, (thing, name) in enumerate(zip(scene.things, scene.names.values, strict=True)):
        title = next((x.values[row][:1] for x in titles if x.values[row]), None) if titles else None
        if title and counts[name] == 1 and title[0].rstrip("0123456789_- ").lower() == name[0]:
            title = None  # "Apple_2"
        own = (thing.id,) if thing.id and counts[name] > 1 and not scene.is_photo else name
        which.append(title or own)
        # "Who" is a worker sooner than "w2", but "alice" or "EMP-12" sooner than a person.
        what.append(title or (name if len(counts) > 1 and _SERIAL.fullmatch(own[0]) else own))
    named = {roles.WHICH: which, roles.WHAT: what, roles.KIND: scene.names.values}
    return [Key(Column(key, values), "text") for key, values in named.items()]
