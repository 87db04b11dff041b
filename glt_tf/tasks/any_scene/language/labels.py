"""Finds the objects and the keys that a phrase names in one scene."""

import collections
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glt_tf.data.spelling import english_words
from glt_tf.tasks.any_scene.glossary import Phrase, forms
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language.words import (
    cached_if_short,
    is_number,
    label_words,
    lemmas,
    noun_forms,
    verb_of,
)
from glt_tf.tasks.any_scene.scene import Column, LabelledScene, Thing

# How well a word fits. A `LOOSE` fit counts as none, and only guides a guess.
EXACT, CLOSE, AKIN, LOOSE = 1.0, 0.92, 0.85, 0.2
_SYNONYMS = {word: group for group in lexicon.SYNONYMS for word in group}
_ENGLISH = {*lexicon.FUNCTION_WORDS, *lexicon.PREPOSITIONS, *lexicon.SIDES}
_DIGIT = re.compile(r"\d")
_LONGEST_PART = 16  # letters
_NAMING_KEYS = ("name", "id", "nickname", "label", "title")


class Found(NamedTuple):
    role: str  # "name" or "value"
    match: np.ndarray  # [objects]
    label: str | None  # the scene's spelling, if the phrase is one of its labels
    is_plural: bool


class _Entry(NamedTuple):
    role: str
    objects: list[int]
    weight: float
    label: str | None


class Labels:
    """A scene's names, values and keys, by their words."""

    def __init__(self, scene: LabelledScene) -> None:
        self._scene = scene
        self._entries: dict[Phrase, list[_Entry]] = collections.defaultdict(list)
        self._found: dict[Phrase, Found] = {}
        self._holders = _holders(scene)
        for (role, label), objects in self._holders.items():
            self._add(label_words(label), _Entry(role, objects, EXACT, label))
            if role == "name" and (parted := _parted(label)) != label_words(label):
                self._add(parted, _Entry(role, objects, CLOSE, label))
            for kind in scene.glossary.kinds_of(label) if role == "name" else ():
                self._add(kind, _Entry(role, objects, AKIN, None))
        self._keys = {
            form: column
            for name, column in reversed(scene.columns.items())
            for phrase in (label_words(name), *scene.glossary.synonyms_of(label_words(name)))
            for form in forms(phrase)
        }
        self.longest = max(map(len, [*self._entries, *self._keys]), default=1)
        self.openings = {p[0] for p in (*self._entries, *self._keys) if len(p) > 1}

    def _add(self, phrase: Phrase, entry: _Entry) -> None:
        for index, form in enumerate(forms(phrase)):
            self._entries[form].append(_weakened(entry, CLOSE) if index else entry)
        joined = [("".join(phrase),)] * (len(phrase) == 2)  # "tshirt"
        for synonym in (*self._scene.glossary.synonyms_of(phrase), *joined):
            for form in forms(synonym):
                self._entries[form].append(_weakened(entry, CLOSE))

    def find(self, phrase: Phrase) -> Found | None:
        """As a label, in either number, or as a glossary's kind or synonym."""
        if phrase not in self._found:
            own, *singulars = forms(phrase)
            entries = self._entries.get(own, [])
            others = [_weakened(e, CLOSE) for f in singulars for e in self._entries.get(f, ())]
            is_plural = bool(others) and not any(entry.weight == EXACT for entry in entries)
            if not (found := self._merged([*entries, *others], is_plural)):
                return None  # Remembering these would grow with every question.
            self._found[phrase] = found
        return self._found[phrase]

    def find_roughly(self, word: str) -> Found | None:
        """As a synonym, a label's last word, or another form of a value's verb."""
        keys = (*noun_forms(word), verb_of(word))
        entries = [entry for key in keys for entry in self._parts.get(key or "", ())]
        return self.find_synonym((word,)) or self._merged(entries, word not in self._parts)

    def find_synonym(self, phrase: Phrase) -> Found | None:
        for synonym in (x for form in forms(phrase) for x in _SYNONYMS.get(form, ())):
            if found := self.find(synonym):
                return found._replace(is_plural=phrase not in _SYNONYMS)
        return None

    @cached_property
    def _parts(self) -> dict[str, list[_Entry]]:
        parts = collections.defaultdict(list)
        for (role, label), objects in self._holders.items():
            words = _parted(label) if role == "name" else label_words(label)
            if words != label_words(label) and label in english_words():  # A seahorse is no horse.
                continue
            is_misnomer = not lexicon.MISNOMERS.isdisjoint(forms(words[-2:]))
            if is_misnomer or not {"not", "non", "no", "without"}.isdisjoint(words):
                continue
            keys = {form for word in words[-1:] for form in noun_forms(word)}
            if role == "value":
                keys |= {*words, *filter(None, map(verb_of, words[:1]))}
            elif len(words) > 1 and (len(words[-1]) == 1 or words[-1].isdigit()):  # "bay 3"
                keys = {words[-2]}
            for key in keys:
                parts[key].append(_Entry(role, objects, AKIN, None))
        return parts

    def _merged(self, entries: Sequence[_Entry], is_plural: bool) -> Found | None:
        if not entries:
            return None
        match = np.zeros(self._scene.count, np.float32)
        for entry in sorted(entries, key=lambda entry: entry.weight):
            match[entry.objects] = entry.weight
        best = max(entries, key=lambda entry: (entry.weight, entry.role == "name"))
        return Found(best.role, match, best.label, is_plural)

    def key(self, phrase: Phrase) -> Column | None:
        return next((self._keys[form] for form in forms(phrase) if form in self._keys), None)

    def keys_with(self, words: Iterable[str]) -> list[Column]:
        """Those whose names have one of the words, in the words' order."""
        return [column for word in words for column in self._keys_by_word.get(word, ())]

    @cached_property
    def _keys_by_word(self) -> dict[str, list[Column]]:
        table = collections.defaultdict(list)
        for phrase, column in sorted(self._keys.items(), key=lambda item: len(item[0])):
            for form in {form for word in phrase for form in noun_forms(word)}:
                table[form].append(column)
        return table

    def ordered(self, scale: lexicon.Scale) -> Column | None:
        """An order from values such as "small" and "large"."""
        ranks = dict.fromkeys(scale.more, 1) | dict.fromkeys(scale.less, -1)
        ranks |= {word: rank for word, rank in lexicon.SIZE_RANKS.items() if word in ranks}
        numbers = np.full(self._scene.count, np.nan)
        for word, rank in ranks.items():
            for entry in self._entries.get((word,), ()):
                numbers[entry.objects] = rank
        if np.isnan(numbers).all():
            return None
        keyed = self.keys_with(scale.keys)
        for column in keyed:  # "medium"
            numbers[np.isnan(numbers) & column.recorded] = 0
        missing = tuple(i for column in keyed[:1] for i in column.missing if np.isnan(numbers[i]))
        return Column(scale.keys[0], [()] * len(numbers), numbers, missing)

    @cached_property
    def words(self) -> list[str]:
        return list(dict.fromkeys(w for phrase in (*self._entries, *self._keys) for w in phrase))


def _weakened(entry: _Entry, weight: float) -> _Entry:
    return _Entry(entry.role, entry.objects, entry.weight * weight, entry.label)


def _by_id(thing: Thing, scene: LabelledScene) -> list[str]:
    """ "f1" and "alice" name an object alone. "A" and "3" need its name: "shelf A"."""
    if not thing.id or scene.is_photo:
        return []
    word = thing.id.lower()
    is_english = (word,) in _ENGLISH or word in lexicon.NUMBERS or word in lexicon.ORDINALS
    is_alone = word[0].isalpha() and (not word.isalpha() or (len(word) > 2 and not is_english))
    return [thing.id if is_alone else f"{thing.name} {thing.id}"]


def stated_by(flag: Column) -> str:
    """What a key such as "is_locked" says of an object."""
    return " ".join(label_words(flag.name)).removeprefix("is ").removeprefix("has ")


@cached_if_short
def _parted(name: str) -> Phrase:
    """The words of a name, with those of "diningtable" apart."""
    words = label_words(name)
    if len(words) == 1 and name.isalpha() and name.islower() and not lemmas(name):
        for cut in range(2, min(len(name) - 2, _LONGEST_PART)):
            first, last = name[:cut], name[cut:]
            if ((first,) in _SYNONYMS or (cut > 2 and lemmas(first))) and "NOUN" in lemmas(last):
                return first, last
    return words


def _holders(scene: LabelledScene) -> dict[tuple[str, str], list[int]]:
    """The objects of each name and value. A key that is true of an object is a value of it."""
    holders = collections.defaultdict(list)
    columns = {name.lower(): column for name, column in scene.columns.items()}
    for index, thing in enumerate(scene.things):
        for name in (thing.name, *thing.aliases, *_by_id(thing, scene)):
            holders["name", name].append(index)
        for key, value in thing.texts:
            column = columns.get(key.lower()) if key else None
            if column and value.lower() in column.flags:
                holders["value", stated_by(column)] += [index] * column.flags[value.lower()]
            elif not _DIGIT.search(value) or not (
                (column and column.quantities) or is_number(value)
            ):
                holders["name" if key in _NAMING_KEYS else "value", value].append(index)
    for _, value in scene.shared:
        holders.setdefault(("value", value), list(range(scene.count)))
    return holders
