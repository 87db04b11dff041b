"""Lists a scene's labels, and picks those that a question may mean. The reader chooses among them.

A small scene offers all its labels. A large one offers first those that share words with the
question.
"""

import collections
import dataclasses
import functools
import re
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from glt_tf.data.spelling import Speller, english_words
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.language.keys import Key, scene_keys
from glt_tf.tasks.any_scene.language.places import Places
from glt_tf.tasks.any_scene.language.words import Phrase, label_words, noun_forms, stem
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


@dataclasses.dataclass(frozen=True, eq=False)
class Label:
    """A name or a value.

    Attributes:
        words: What the reader sees.
        type: One of `LABEL_TYPES`. A "part" is words that several labels have, or a long one.
        objects: Those that have it.
        key: The key that it is a value of, if there is just one.
        text: How to write it as an answer.
        fits: How well it fits each object, if that is a matter of degree.
    """

    words: Phrase
    type: str
    objects: Sequence[int]
    key: Key | None = None
    text: str = ""
    fits: np.ndarray | None = None

    @cached_property
    def stems(self) -> Phrase:
        return tuple(map(stem, self.words))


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

        self._relation_texts = {
            name: name if name in roles.RELATIONS else " ".join(label_words(name)) or "?"
            for name in self.relations
        }
        self.table = functools.lru_cache(1)(self._table)
        self.edges = functools.lru_cache(1)(self._edges)
        self._places = [
            Label(
                tuple(text.split()), "place", np.flatnonzero(fits > 0.5).tolist(), None, text, fits
            )
            for text, fits in places.labels().items()
        ]
        self._all = list(_own_labels(scene, self.keys))
        self._by_stem: dict[str, list[tuple[Label, int]]] = collections.defaultdict(list)
        for label in self._all:
            for place, own in enumerate(label.stems):
                if not (place and label.words[place - 1] in _DENIALS):
                    self._by_stem[own].append((label, place))
        has_initials = any(
            len(x.text) > 2 and x.text.isupper() for x in self._all if x.type != "id"
        )
        self._has_phrases = has_initials or bool(scene.glossary.kinds or scene.glossary.keys)
        sizes = collections.Counter((label.type, label.key) for label in self._all)
        usual = [x for x in self._all if x.objects and x.type != "id" and not x.words[LABEL_WORDS:]]
        usual.sort(key=lambda x: (x.type != "name", x.type == "kind", sizes[x.type, x.key]))
        self._usual = usual[:MAX_LABELS]

    @classmethod
    def of(cls, scene: LabelledScene) -> "Labels":
        if (labels := _KNOWN.get(scene)) is None:
            labels = _KNOWN[scene] = cls(scene)
        return labels

    def _table(self, keys: tuple[Key, ...]) -> tuple[np.ndarray, ...]:
        """Their `cells`, `amounts` and `truths`. Equal texts have one number under every key."""
        ids: dict[Phrase, int] = {(): 0}
        cells = [
            [ids.setdefault(tuple(map(str.lower, own)), len(ids)) for own in key.column.values]
            for key in keys
        ]
        amounts, truths = [key.amounts for key in keys], [key.truths for key in keys]
        return np.array(cells, np.int32), np.array(amounts), np.array(truths, np.int8)

    def _edges(self, names: tuple[str, ...]) -> np.ndarray:
        """Each edge's relation, from 1, its subject and its object. [edges, 3]"""
        parts = [np.insert(self.relations[x], 0, n, axis=1) for n, x in enumerate(names, 1)]
        return np.concatenate([np.zeros((0, 3), int), *parts]).astype(np.int16)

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
    def _initials(self) -> list[str]:
        names = (x.text for x in self._all if x.type == "name" and x.text.isupper())
        return [name.lower() for name in names if 2 < len(name) < 6][:MAX_LABELS]

    @cached_property
    def _speller(self) -> Speller:
        texts = *(key.text for key in self.keys), *self.relations
        words = [word for text in texts for word in label_words(text)]
        words += [word for label in self._all for word in label.words]
        return Speller([*words, *_COMMON.split(), *(f"{word}s" for word in words)])

    def labels_for(self, words: Phrase) -> list[Label]:
        stems = tuple(map(stem, words))
        found = [x for start in range(len(words)) for x in self._runs(words, stems, start)]
        found.sort(key=lambda pair: -pair[0])
        distinct = {(x.stems, x.key, tuple(x.objects)): x for _, x in reversed(found)}
        chosen = dict.fromkeys([*self._places, *reversed(distinct.values())])
        room = max(_USUAL_LABELS - len(distinct), _USUAL_LABELS // 2) + len(chosen)
        return list(chosen | dict.fromkeys(self._usual))[: min(room, MAX_LABELS)]

    def _runs(self, words: Phrase, stems: Phrase, start: int) -> Iterator[tuple[float, Label]]:
        """The labels that hold the words from `start` on, each with how well they fit."""
        holders = self._by_stem.get(stems[start], [])
        for form in {*map(stem, noun_forms(words[start]))} - {stems[start]}:  # "geese"
            for label, at in self._by_stem.get(form, [])[:MAX_LABELS]:
                if at == len(label.words) - 1:
                    yield 2, dataclasses.replace(label, words=(*label.words[:at], words[start]))
        for end in range(start + 1, min(start + _LONGEST_RUN, len(words)) + 1):
            run, size = words[start:end], end - start
            holders = [(x, at) for x, at in holders if x.stems[at : at + size] == stems[start:end]]
            if size > 1:  # "dining table" for "diningtable", and "white blood cells" for "WBC"
                spelt = stem("".join(run)), "".join(word[0] for word in run)
                for x, _ in (pair for own in spelt for pair in self._by_stem.get(own, ())):
                    if x.stems == spelt[:1] or (x.text == spelt[1].upper() and size > 2):
                        yield size + 1, dataclasses.replace(x, words=run)
            by_key = collections.defaultdict(dict)  # type: ignore[var-annotated]
            for label, _ in holders:
                by_key[label.key, label.type in ("kind", "id")][label] = None
            whole = [label for label, _ in holders if len(label.words) == size]
            yield from ((size + 1, label) for label in whole)
            if len({label.key for label in whole}) > 1:
                yield size + 0.5, _merged(run, whole, "value")
            for own in map(list, by_key.values()):
                is_long = len(own[0].words) > max(LABEL_WORDS, size)
                if own[1:] or is_long:
                    yield size * (0.9 if own[1:] else 0.5), _merged(run, own, "part")
                else:
                    yield size * size / len(own[0].words), own[0]
            if not holders and size <= LABEL_WORDS and self._glossary.knows(stems[start:end]):
                yield size, Label(run, "name", ())
            if not holders and size >= (LABEL_WORDS if self._has_phrases else 2):
                return

    def keys_for(self, words: Phrase) -> list[tuple[str, Key]]:
        """Each with its text, which is a glossary's synonym if the question uses that."""
        texts = {key: self._as_said(key.text, words) for key in self.keys}
        return [(texts[key], key) for key in _nearest(texts, words, MAX_KEYS)]

    def relations_for(self, words: Phrase) -> list[tuple[str, str]]:
        """Likewise, each one's text and name."""
        texts = {name: self._as_said(text, words) for name, text in self._relation_texts.items()}
        return [(texts[name], name) for name in _nearest(texts, words, MAX_RELATIONS)]

    def _as_said(self, text: str, words: Phrase) -> str:
        has_synonyms = self._glossary.synonyms
        for other in self._glossary.synonyms_of(tuple(text.split())) if has_synonyms else ():
            if set(map(stem, other)) <= set(map(stem, words)):
                return " ".join(other)
        return text


_KNOWN = weakref.WeakKeyDictionary[LabelledScene, Labels]()


def _nearest(texts: dict, words: Phrase, most: int) -> list:
    """In their own order, with the built-in ones and those that share words with the question."""
    if len(texts) <= most:
        return list(texts)
    said = set(map(stem, words))

    def shared(item: object) -> float:
        own = texts[item].split()
        return 2 if own[0][0] == "<" else sum(stem(word) in said for word in own) / len(own)

    kept = set(sorted(texts, key=shared, reverse=True)[:most])
    return [item for item in texts if item in kept]


def _merged(words: Phrase, labels: Sequence[Label], kind: str) -> Label:
    objects = sorted({index for label in labels for index in label.objects})
    key = labels[0].key if kind == "part" else None
    return Label(words, kind, objects, key, "" if labels[1:] else labels[0].text)


def _own_labels(scene: LabelledScene, keys: Sequence[Key]) -> Iterator[Label]:
    holders: dict[tuple[str, Key | None, str], list[int]] = collections.defaultdict(list)
    present = {thing.name for thing in scene.things}
    holders |= {("name", None, name): [] for name in scene.classes if name not in present}
    for index, thing in enumerate(scene.things):
        for name in (scene.names.values[index][0], *thing.aliases):
            holders["name", None, name].append(index)
            for above in scene.glossary.kinds_of(name):
                holders["kind", None, " ".join(above)].append(index)
        if thing.id and not scene.is_photo:
            holders["id", None, thing.id].append(index)
        for key_name, text in thing.texts:
            if key_name is None:
                holders["value", None, text].append(index)
    unkeyed = {text for kind, _, text in holders if kind == "value"}
    for key in keys:
        if key.name in roles.KEYS or key.type == "flag":
            continue
        kind, is_worded = "title" if key.type == "title" else "value", key.column.is_worded
        for index, own in enumerate(key.column.values):
            for text in own if is_worded or np.isnan(key.amounts[index]) else ():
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
