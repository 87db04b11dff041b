"""Lists a scene's labels, and picks those that a question may mean. The reader chooses among them.

A small scene offers all its labels. A large one offers first those that share words with the
question.
"""

import collections
import dataclasses
import functools
import itertools
import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from glt_tf.data.fields import Arrays
from glt_tf.data.spelling import Speller, english_words
from glt_tf.data.values import as_text
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.language.keys import KEY_TYPES, Key, scene_keys
from glt_tf.tasks.any_scene.language.places import Places
from glt_tf.tasks.any_scene.language.words import (
    Phrase,
    cached_if_short,
    label_words,
    noun_forms,
    stem,
)
from glt_tf.tasks.any_scene.scene import LabelledScene

LABEL_TYPES = ("", "name", "kind", "id", "title", "value", "part", "place")
MAX_LABELS, MAX_KEYS, MAX_RELATIONS = 48, 40, 24  # for one question
LABEL_WORDS = 4  # that the reader sees of each
_USUAL_LABELS = 28  # Labels that share no word with the question are added up to this many.
_LONGEST_RUN = 12  # words
_DENIALS = ("not", "non", "no", "without")
# A slip may be mended to one of these, or to one of the scene's words.
_COMMON = """what which where when there many much have does than more less most least highest
    lowest total average same different color number count list show with that before after between
    first last next only both other every any how the are largest smallest cheapest left right"""


@dataclasses.dataclass(eq=False, slots=True)
class Label:
    """A name or a value.

    Attributes:
        words: What the reader sees.
        type: One of `LABEL_TYPES`. A "part" is words that several labels have, or a long one.
        objects: Those that have it.
        key: The key that it is a value of, if there is just one.
        text: How to write it as an answer.
        fits: How well it fits each object. By default `objects` fit wholly, and others not at all.
    """

    words: Phrase
    type: str
    objects: Sequence[int]
    key: Key | None = None
    text: str = ""
    fits: np.ndarray | None = None
    stems: Phrase = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        self.stems = tuple(map(stem, self.words))

    def members(self, count: int) -> np.ndarray:
        """Its `fits`, among the scene's `count` objects."""
        if self.fits is None:
            self.fits = np.bincount(np.array(self.objects, int), minlength=count) > 0
        return self.fits


class Labels:
    """What is worked out once for all the questions about a scene. Get it with `of`."""

    def __init__(self, scene: LabelledScene) -> None:
        places, self._glossary = Places(scene), scene.glossary
        self.keys = [*scene_keys(scene), *places.keys()]
        self.units = {unit for key in self.keys for unit in key.column.units} - {""}
        stored = collections.defaultdict(list)
        for subject, name, target in scene.relations:
            stored[name].append((subject, target))
        self.relations = {name: np.array(pairs) for name, pairs in stored.items()}
        if not scene.is_photo:
            rows = np.arange(1, scene.count)
            self.relations |= {roles.NEXT: np.stack([rows, rows - 1], axis=1)} | places.relations()

        self._key_texts = {key: key.text for key in self.keys}
        self._relation_texts = {
            name: name if name in roles.RELATIONS else " ".join(label_words(name)) or "?"
            for name in self.relations
        }
        texts = *self._key_texts.values(), *self._relation_texts.values()
        self._synonyms = {
            text: others
            for text in texts
            if (others := scene.glossary.synonyms_of(tuple(text.split())))
        }
        self.table = functools.lru_cache(1)(_table)
        self.edges = functools.lru_cache(1)(functools.partial(_edges, self.relations))
        self._places = [
            Label(
                tuple(text.split()), "place", (fits > 0.5).nonzero()[0].tolist(), None, text, fits
            )
            for text, fits in places.labels().items()
        ]
        self._all = list(_own_labels(scene, self.keys))
        self._by_stem: dict[str, list[tuple[Label, int]]] = collections.defaultdict(list)
        for label in self._all:
            for place, own in enumerate(label.stems):
                if not (place and label.words[place - 1] in _DENIALS):
                    self._by_stem[own].append((label, place))
        capitals = [x for x in self._all if x.type != "id" and x.text[2:] and x.text.isupper()]
        names = (x.text.lower() for x in capitals if x.type == "name" and len(x.text) < 6)
        self._initials = list(names)[:MAX_LABELS]
        self._has_phrases = bool(capitals or scene.glossary.kinds or scene.glossary.keys)
        sizes = collections.Counter((label.type, label.key) for label in self._all)
        usual = [x for x in self._all if x.objects and x.type != "id" and not x.words[LABEL_WORDS:]]
        usual.sort(key=lambda x: (x.type != "name", x.type == "kind", sizes[x.type, x.key]))
        self._usual = dict.fromkeys(usual[:MAX_LABELS])

    @classmethod
    def of(cls, scene: LabelledScene) -> "Labels":
        if (labels := _KNOWN.get(scene)) is None:
            labels = _KNOWN[scene] = cls(scene)
        return labels

    def corrected(self, word: str) -> str:
        """A word that neither the scene nor the dictionary has may be a slip."""
        if stem(word) in self._by_stem or not word.isalpha() or word in english_words():
            return word
        return self._speller.correct(word) or word

    def shortened(self, words: Phrase) -> Phrase:
        """With a name in capitals for the words that it stands for: WBC for "white blood cells"."""
        for name in self._initials:
            for start in range(len(words) - len(name) + 1):
                run = words[start : start + len(name)]
                is_plain = all(len(word) > 2 and word not in _COMMON.split() for word in run)
                if is_plain and "".join(word[0] for word in run) == name:
                    return self.shortened((*words[:start], name, *words[start + len(name) :]))
        return words

    @cached_property
    def _speller(self) -> Speller:
        texts = *(key.text for key in self.keys), *self.relations
        words = [word for text in texts for word in label_words(text)]
        words += [word for label in self._all for word in label.words]
        return Speller([*words, *_COMMON.split(), *(f"{word}s" for word in words)])

    def labels_for(self, words: Phrase) -> list[Label]:
        stems = tuple(map(stem, words))
        found = list(self._runs(words, stems))
        found.sort(key=lambda pair: -pair[0])
        distinct = {(x.stems, x.key, tuple(x.objects)): x for _, x in reversed(found)}
        chosen = dict.fromkeys([*self._places, *reversed(distinct.values())])
        room = max(_USUAL_LABELS - len(distinct), _USUAL_LABELS // 2) + len(chosen)
        return list(chosen | self._usual)[: min(room, MAX_LABELS)]

    def _runs(self, words: Phrase, stems: Phrase) -> Iterator[tuple[float, Label]]:
        """The labels that hold some run of the words, each with how well they fit."""
        by_stem, knows = self._by_stem, self._glossary.knows
        tried = LABEL_WORDS if self._has_phrases else 2  # words, of a run that no label holds
        for start, word in enumerate(words):
            for form in _other_stems(word):
                for label, at in by_stem.get(form, [])[:MAX_LABELS]:
                    if at == len(label.words) - 1:
                        yield 2, dataclasses.replace(label, words=(*label.words[:at], word))
            holders = by_stem.get(stems[start], [])
            for size in range(1, min(_LONGEST_RUN, len(words) - start) + 1):
                run, own = words[start : start + size], stems[start : start + size]
                if size > 1:
                    yield from ((size + 1, label) for label in self._spelt_as(run))
                if holders and size > 1:
                    holders = [(x, at) for x, at in holders if x.stems[at : at + size] == own]
                if holders:
                    yield from _holding(run, [label for label, _ in holders])
                    continue
                if size <= LABEL_WORDS and knows(own):
                    yield size, Label(run, "name", ())
                if size >= tried:
                    break

    def _spelt_as(self, run: Phrase) -> list[Label]:
        """Labels such as "diningtable" for "dining table", and "DNF" for "did not finish"."""
        joined = stem("".join(run))
        found = [x for x, _ in self._by_stem.get(joined, ()) if x.stems == (joined,)]
        if len(run) > 2:
            initials = "".join(word[0] for word in run)
            found += [x for x, _ in self._by_stem.get(initials, ()) if x.text == initials.upper()]
        return [dataclasses.replace(label, words=run) for label in found]

    def keys_for(self, words: Phrase) -> dict[Key, str]:
        """Each with its text, which is a glossary's synonym if the question uses that."""
        return self._nearest(self._key_texts, words, MAX_KEYS)

    def relations_for(self, words: Phrase) -> dict[str, str]:
        """Likewise, by their names."""
        return self._nearest(self._relation_texts, words, MAX_RELATIONS)

    def _nearest(self, texts: dict, words: Phrase, most: int) -> dict:
        """In their own order: the built-in ones, and those that share words with the question."""
        if len(texts) <= most and not self._synonyms:
            return texts
        said = set(map(stem, words))

        def as_said(text: str) -> str:
            others = (x for x in self._synonyms.get(text, ()) if said.issuperset(map(stem, x)))
            return next(map(" ".join, others), text)

        def shared(item: object) -> float:
            own = texts[item].split()
            return 2 if own[0][0] == "<" else sum(stem(word) in said for word in own) / len(own)

        texts = {item: as_said(text) for item, text in texts.items()}
        kept = set(sorted(texts, key=shared, reverse=True)[:most] if len(texts) > most else texts)
        return {item: text for item, text in texts.items() if item in kept}


_KNOWN = weakref.WeakKeyDictionary[LabelledScene, Labels]()


def _table(keys: tuple[Key, ...]) -> Arrays:
    """Their part of a sheet. Equal texts have one number in `cells` under every key."""
    ids: dict[Phrase, int] = {(): 0}
    cells = {
        own: ids.setdefault(tuple(map(str.lower, own)), len(ids))
        for own in dict.fromkeys(itertools.chain.from_iterable(key.column.values for key in keys))
    }
    return {
        "key_types": np.array([KEY_TYPES.index(key.type) for key in keys], np.int8),
        "cells": np.array([[cells[own] for own in key.column.values] for key in keys], np.int32),
        "amounts": np.array([key.amounts for key in keys]),
        "truths": np.array([key.truths for key in keys], np.int8),
    }


def _edges(relations: Mapping[str, np.ndarray], names: tuple[str, ...]) -> np.ndarray:
    """Each edge's relation, from 1, its subject and its object. [edges, 3]"""
    pairs = [np.zeros((0, 2), int), *(relations[name] for name in names)]
    kinds = np.repeat(np.arange(len(pairs)), list(map(len, pairs)))
    return np.column_stack([kinds, np.concatenate(pairs)]).astype(np.int16)


@cached_if_short
def _other_stems(word: str) -> Phrase:
    """Of what it may be the plural of, as "geese" is."""
    return tuple(x for x in dict.fromkeys(map(stem, noun_forms(word))) if x != stem(word))


def _holding(run: Phrase, labels: Sequence[Label]) -> Iterator[tuple[float, Label]]:
    """What is offered for words that these labels hold, with how well each fits."""
    size = len(run)
    whole = [label for label in labels if len(label.words) == size]
    for label in whole:
        yield size + 1, label
    if whole[1:] and len({label.key for label in whole}) > 1:
        yield size + 0.5, _merged(run, whole, "value")
    by_key: dict[tuple[Key | None, bool], list[Label]] = {}
    for label in dict.fromkeys(labels):
        by_key.setdefault((label.key, label.type in ("kind", "id")), []).append(label)
    for own in by_key.values():
        if own[1:] or len(own[0].words) > max(LABEL_WORDS, size):
            yield size * (0.9 if own[1:] else 0.5), _merged(run, own, "part")
        else:
            yield size * size / len(own[0].words), own[0]


def _merged(words: Phrase, labels: Sequence[Label], kind: str) -> Label:
    objects = sorted({index for label in labels for index in label.objects})
    key = labels[0].key if kind == "part" else None
    return Label(words, kind, objects, key, "" if labels[1:] else labels[0].text)


def _own_labels(scene: LabelledScene, keys: Sequence[Key]) -> Iterator[Label]:
    holders: dict[tuple[str, Key | None, str], list[int]] = collections.defaultdict(list)
    present = {thing.name for thing in scene.things}
    holders |= {("name", None, name): [] for name in scene.classes if name not in present}
    kinds_of = functools.cache(scene.glossary.kinds_of)
    for index, thing in enumerate(scene.things):
        for name in (scene.names.values[index][0], *thing.aliases):
            holders["name", None, name].append(index)
            for above in kinds_of(name):
                holders["kind", None, " ".join(above)].append(index)
        if thing.id and not scene.is_photo:
            holders["id", None, thing.id].append(index)
        for key_name, value in thing.attributes:
            if key_name is None and value is not None:
                holders["value", None, as_text(value)].append(index)
    unkeyed = {text for kind, _, text in holders if kind == "value"}
    for key in keys:
        if key.name in roles.KEYS or key.type == "flag":
            continue
        kind, values = "title" if key.type == "title" else "value", key.column.values
        for index in np.flatnonzero(np.isnan(key.amounts) | key.column.is_worded).tolist():
            for text in values[index]:
                if text not in unkeyed:
                    holders[kind, key, text].append(index)
    for (kind, own_key, text), objects in holders.items():
        words = label_words(text)
        others = *scene.glossary.synonyms_of(words), *(_parted(text) if kind == "name" else ())
        for phrase in (words, *others) if words else ():
            yield Label(phrase, kind, list(dict.fromkeys(objects)), own_key, text)


def _parted(name: str) -> Sequence[Phrase]:
    """The two words of a name such as "diningtable"."""
    if not re.fullmatch("[a-z]{7,24}", name) or name in (known := english_words()):
        return []
    cuts = ((name[:cut], name[cut:]) for cut in range(4, len(name) - 2))
    return [parts for parts in cuts if parts[0] in known and parts[1] in known][:1]
