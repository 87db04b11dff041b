"""From the model's outputs for one question to an answer, or to the reason for giving none."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glt_tf.core.answer import Answer
from glt_tf.core.tree import DENOTED, Node
from glt_tf.data.quantities import DATE, TIME, read_ways
from glt_tf.data.units import DURATION, Number
from glt_tf.explain.tree import best_tree
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.language.bounds import Bound
from glt_tf.tasks.any_scene.language.keys import Key
from glt_tf.tasks.any_scene.language.labels import Label
from glt_tf.tasks.any_scene.scene import Column, LabelledScene
from glt_tf.tasks.any_scene.sheet import Sheet

NOT_ABOUT_SCENE = "The question is not about anything in the scene."
LEAST_CONFIDENCE = 0.12  # Below it an answer is declined.
_UNCLEAR = 0.15  # the doubt from which a word is named as the cause
_NAMES = list(roles.ROLES)
_DIGITS = re.compile(r"-?[0-9][0-9,.]*")


class Tag(NamedTuple):
    """What the reader made of the words from `start` to before `end`."""

    start: int
    end: int
    text: str
    name: str  # its role's
    role: roles.Role
    label: Label | None
    key: Key | None
    other_key: Key | None
    bound: Bound | None
    has_relation: bool
    phrase: tuple[int, int] | None  # the first and last word of one that should fit one object


class Reading:
    """One row of the outputs, beside the sheet that their indices refer to."""

    def __init__(self, sheet: Sheet, scene: LabelledScene, outputs: Mapping[str, np.ndarray]):
        self.sheet, self.scene, self.outputs = sheet, scene, outputs
        self.name, self.declines = str(outputs["reading"]), bool(outputs["declines"])
        self.asked = sheet.keys[int(outputs["key"])]
        self.objects: list[int] = outputs["chosen"][: scene.count].nonzero()[0].tolist()

    @cached_property
    def tags(self) -> list[Tag]:
        """Of the words that are leaves, and of any that is given as the answer."""
        sheet, tags, option = self.sheet, [], int(self.outputs["option"])
        rows = self.outputs["tags"][: len(sheet.words)].tolist()
        names = [*(_NAMES[row[0]] for row in rows), ""]
        for start, (_, label, key, other, first, last, relates, is_definite) in enumerate(rows):
            role, end = roles.ROLES[names[start]], start + 1
            if not (role.token or start == option):
                continue
            while names[end] == roles.JOINED:
                end += 1
            has_label = label and role.denotes in (roles.LABEL, roles.VIA)
            has_key = key and (role.denotes in roles.KEYED or "orders" in role.does)
            has_key |= bool(key) and names[start] == "commonest"
            number = sheet.arrays["word_numbers"][start] if role.denotes == roles.BOUND else 0
            tag = Tag(
                start,
                end,
                " ".join(sheet.words[start:end]),
                names[start],
                role,
                sheet.labels[label - 1] if has_label else None,
                sheet.keys[key - 1] if has_key else None,
                sheet.keys[other - 1] if other and role.denotes == roles.PAIR else None,
                sheet.bounds[number - 1].get(key - 1) if number else None,
                bool(relates) and ("relates" in role.does or role.denotes == roles.VIA),
                (first, last) if is_definite and first <= start <= last else None,
            )
            tags.append(tag)
        return tags

    @cached_property
    def fitting(self) -> list[int]:
        """The root's objects, before a reading picks among them."""
        return np.flatnonzero(self.outputs["denotation"][: self.scene.count] > DENOTED).tolist()

    def has(self, doing: str) -> bool:
        return any(doing in tag.role.does for tag in self.tags)

    @property
    def uses_asked(self) -> bool:
        return self.name in ("alike", "distinct", *roles.SUMS, "values", "one", "commonest")

    @cached_property
    def text(self) -> str:
        if self.name in roles.TRUTHS:
            return "yes" if self.outputs["truth"] else "no"
        number = float(self.outputs["number"])
        if self.name in roles.COUNTS:
            return str(int(number))
        if self.name in roles.SUMS:
            text = _amount(number, self.name, self.asked.column) if number == number else "unknown"
            amount, _, unit = text.partition(" ")
            return amount if unit in self.sheet.words else text  # "How many days ...?"
        if self.name in ("choice", "majority"):
            return self._option()
        values = self.asked.column.values
        items = {item for index in self.objects for item in values[index]}
        if self.objects and not items:
            return "unknown"
        if self.name == "one" and items:
            return values[self.objects[0]][-1]
        return ", ".join(sorted(items, key=_in_order)) or "nothing"

    def _option(self) -> str:
        """As the scene spells it. An option that is part of a title gives the whole title."""
        tag = next((x for x in self.tags if x.start == self.outputs["option"]), None)
        if tag is None:
            return "neither"
        if tag.label and tag.label.text:
            return tag.label.text
        key = tag.label and tag.label.key
        whole = {x for index in self.objects for x in key.column.values[index]} if key else set()
        return whole.pop() if len(whole) == 1 else re.sub(" (than|of)$", "", tag.text)

    def answer(self, tree: Node | None = None) -> Answer:
        """The best guess, even when `declined` says why it is not to be relied on."""
        confidence = float(self.outputs["confidence"])
        unknown = [x.text for x in self.tags if x.role.denotes == roles.LABEL and not x.label]
        warnings = [f'Nothing in the scene is called "{text}".' for text in unknown]
        declined = next(self.obstacles(), None)
        if not declined and confidence < LEAST_CONFIDENCE:
            declined = self._unclear()
        things = self.scene.things
        return Answer(
            self.text,
            None if self.text == "unknown" else confidence,
            tree,
            unknown_words=tuple(dict.fromkeys(unknown)),
            corrections=self.sheet.corrections,
            declined=declined,
            warnings=tuple(dict.fromkeys([*warnings, *self._doubts()])),
            object_ids=() if declined else tuple(things[x].id or str(x) for x in self.objects),
        )

    def obstacles(self) -> Iterator[str]:
        """Why the scene cannot answer. The model finds that it cannot, and the tags say why."""
        strange = [x.text for x in self.tags if x.name == roles.STRANGE]
        if self.declines or (strange and not self.scene.is_photo):
            is_named = any(x.label or x.key for x in self.tags)
            said = _says_nothing(strange[0]) if strange else self._unclear()
            yield said if is_named else NOT_ABOUT_SCENE
        yield from filter(None, map(self._obstacle, self.tags))
        if self.name in roles.SUMS and self.objects:
            is_dated = self.asked.column.unit in (DATE, TIME) and self.name != "spread"
            if self.asked.column.quantities is None or self.asked.too_large or is_dated:
                yield f"The values of {_called(self.asked)} cannot be added or subtracted."
        if self.text == "unknown" and self.objects and self.name not in roles.SUMS:
            name = self.scene.things[self.objects[0]].name
            yield f"The scene does not record the {_called(self.asked)} of the {name}."
        is_vain = self.scene.is_photo or any(tag.name == "where" for tag in self.tags)
        if self.text == "unknown" or (self.text == "nothing" and is_vain):
            yield "The scene says nothing about that."

    def _obstacle(self, tag: Tag) -> str | None:
        key, does, denotes = tag.key, tag.role.does, tag.role.denotes
        if "number" in does and "tallies" in does and not self.has("relates"):
            return self._uncompared(tag)
        if denotes == roles.BOUND and not key:
            return self._uncompared(tag)
        if tag.name == "different" and self.name in ("alike", "distinct", "values"):
            return None
        if not (key or tag.has_relation) and (
            denotes in (*roles.KEYED, roles.VIA) or "relates" in does or "ranks" in does
        ):
            return None if self.scene.is_photo else _says_nothing(tag.text)
        is_ordered = denotes in (roles.BOUND, roles.PAIR) or "orders" in does
        has_order = key and key.column.numbers is not None and (denotes != roles.BOUND or tag.bound)
        if key and is_ordered and tag.name not in ("same", "different") and not has_order:
            return f"The scene does not record {key.column.lacking}."
        if key and denotes == roles.PAIR:
            units = {key.column.unit, tag.other_key.column.unit} - {""} if tag.other_key else None
            if units is None or len(units) > 1:
                return f'The scene has nothing in the unit of {key.name} for "{tag.text}".'
        return tag.bound.obstacle if tag.bound else None

    def _uncompared(self, tag: Tag) -> str:
        """Why a number was tied to no key."""
        number = self.sheet.arrays["word_numbers"][tag.start]
        bounds = list(self.sheet.bounds[number - 1].values()) if number else []
        reason = bounds[0].obstacle if len(bounds) == 1 else None
        return reason or f'The scene has nothing to compare "{tag.text}" with.'

    def _doubts(self) -> Iterator[str]:
        yield from (tag.bound.doubt for tag in self.tags if tag.bound and tag.bound.doubt)
        ordered = [x.key for x in self.tags if x.name not in ("same", "different", "flag")]
        for key in (*ordered, self.asked if self.name in roles.SUMS else None):
            if key and key.type == "loose number":
                yield f"Took the values of {key.name} for the numbers that they begin with."
        if self.name == "one":
            others = {x for row in self.fitting for x in self.asked.column.values[row]} - {
                self.text
            }
            if others:
                yield f"The scene also supports: {', '.join(sorted(others)[:10])}."

    def _unclear(self) -> str:
        doubts = self.outputs["doubts"][: len(self.sheet.words)]
        if doubts.max() < _UNCLEAR:
            return "The model did not understand what the question asks for."
        return f'The model did not understand "{self.sheet.words[doubts.argmax()]}" here.'

    def tree(self) -> Node:
        """Its root is the reading. Words that are no leaves go with the next one."""
        shown = {x: f"{self.scene.things[i].name} #{i}" for x, i in self.sheet.pointers.items()}
        outputs, words = self.outputs, [shown.get(word, word) for word in self.sheet.words]
        ends = {tag.start: tag.end for tag in self.tags}
        cuts = [ends.get(place, place + 1) for place in outputs["leaves"] if place >= 0]
        cuts = [0, *cuts[:-1], len(words)]
        leaves = [" ".join(words[start:end]) for start, end in itertools.pairwise(cuts)]
        leaves += ["(one)"] * (-1 in outputs["leaves"])
        sets = outputs["denotations"][0, ..., : self.scene.count]
        top = best_tree(
            leaves, outputs["splits"][0], outputs["modules"][0], sets, [*outputs["names"]]
        )
        module = "DECLINE" if self.declines else self.name.upper()
        return Node(top.text, module, 1.0, 1.0, top.denotation, (top,))


def _called(key: Key) -> str:
    return key.name.strip("<>") if key.name in roles.KEYS else key.name


def _says_nothing(text: str) -> str:
    return f'The scene says nothing about "{text}".'


def _in_order(item: str) -> tuple[int, Number, str]:
    quantity, _ = read_ways(item)
    return (0, quantity.amount, item) if quantity and not quantity.unit else (1, 0, item.lower())


def _amount(number: float, reading: str, column: Column) -> str:
    """With its unit, as the key's values write that."""
    if column.unit == TIME:
        return f"{_plain(number * 24 * 60)} minutes"
    if column.unit in (DATE, DURATION):
        return f"{_plain(number)} {'days' if column.unit == DATE else 'seconds'}"
    if reading == "mean":
        number = round(number, 2) if abs(number) >= 1 else float(f"{number:.3g}")
    items: Sequence = column.quantities.items if column.quantities and not column.is_loose else ()
    for own, item in zip(column.values, items, strict=False):
        parts = _DIGITS.split(own[0]) if item and item.unit == column.unit else []
        if len(parts) == 2 and not re.match(r"[kKMmB]\b| ?(bn|thousand|[mb]illion)", parts[1]):
            has_cents = parts[0] and number % 1 and number == round(number, 2)
            return (f"{number:.2f}" if has_cents else _plain(number)).join(parts)
    return f"{_plain(number)} {column.unit}".strip()


def _plain(number: float) -> str:
    """Without the noise in the last digits of a float."""
    return np.format_float_positional(float(f"{number:.14g}"), 9, trim="-")
