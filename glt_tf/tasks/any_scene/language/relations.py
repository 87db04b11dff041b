"""Finds the edges that a verb or a preposition names in one scene."""

import collections
import functools
from typing import NamedTuple

from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language.labels import CLOSE, EXACT, LOOSE
from glt_tf.tasks.any_scene.language.words import (
    cached_if_short,
    is_participle,
    label_words,
    verb_of,
)
from glt_tf.tasks.any_scene.scene import LabelledScene

Edges = dict[tuple[int, int], float]  # from a subject and an object, to how well they fit
_BARE_SIDES = {("left",): "left", ("right",): "right", ("front",): "front"}
_SYNONYMS = {verb: group for group in lexicon.VERB_SYNONYMS for verb in group}
_SIDEWAYS = ("left", "right")
_KEPT = 16  # wordings whose edges are remembered


class Wording(NamedTuple):
    """ "is parked in" is ("park", "in", True), and "on top of" is (None, "on", False)."""

    verb: str | None
    rest: str = ""
    is_passive: bool = False


@cached_if_short
def wording_of(label: str) -> Wording:
    words = label_words(label)
    words = words[1:] if words[1:] and words[0] in ("is", "are") else words
    if preposition := (lexicon.PREPOSITIONS | _BARE_SIDES).get(words):
        return Wording(None, preposition)
    if not words:
        return Wording(label)
    is_passive = is_participle(words[0])
    rest = () if is_passive and words[1:] == ("by",) else words[1:]
    verb = verb_of(words[0]) or words[0]
    return Wording(
        verb, lexicon.PREPOSITIONS.get(rest, " ".join(rest)), is_passive and bool(words[1:])
    )


class Relations:
    """A scene's edges, by their wording."""

    def __init__(self, scene: LabelledScene) -> None:
        self.stored: dict[Wording, list[tuple[int, int]]] = collections.defaultdict(list)
        for subject, name, target in scene.relations:
            self.stored[wording_of(name)].append((subject, target))
        self.rests: dict[str | None, set[str]] = collections.defaultdict(set)  # by verb
        for wording in self.stored:
            self.rests[wording.verb].add(wording.rest)
        self.has_sides = all(Wording(None, side) in self.stored for side in _SIDEWAYS)
        self.edges = functools.lru_cache(_KEPT)(self._edges)

    def verb_of(self, word: str) -> str:
        """The dictionary lacks some verbs, so the scene's own are tried too."""
        stems = (verb_of(word), word, word.removesuffix("s"), word.removesuffix("e"))
        return next((x for x in stems if x and x in self.rests), verb_of(word) or word)

    def knows(self, verb: str | None) -> bool:
        return bool(verb) and any(v in self.rests for v in _SYNONYMS.get(verb or "", [verb]))

    def _edges(self, asked: Wording) -> Edges:
        fits = [
            (weight, pairs, is_reversed)
            for stored, pairs in self.stored.items()
            for is_reversed, weight in enumerate(self._fit(asked, stored))
            if weight
        ]
        return {
            pair[::-1] if is_reversed else pair: weight
            for weight, pairs, is_reversed in sorted(fits, key=lambda fit: fit[0])
            for pair in pairs
        }

    def _fit(self, asked: Wording, stored: Wording) -> tuple[float, float]:
        """How well the stored edges fit as they are, and reversed."""
        if asked == HAS or (asked.verb is None and asked.rest in ("with", "'s", "of")):
            along, against = _holding(stored)
            if asked.rest == "of":
                return against, along
            return along, against
        if asked == WHERE:
            is_place = stored.rest in lexicon.LOCATIVES
            return EXACT if is_place else LOOSE * (stored.rest not in ("", *_SIDEWAYS)), 0
        weight = self._verb_fit(asked, stored)
        if asked.verb and stored.verb and weight:
            if asked.rest != stored.rest:
                weight = (
                    CLOSE
                    if not (asked.rest and stored.rest) or _same_place(asked, stored)
                    else LOOSE
                )
            is_reversed = asked.is_passive != stored.is_passive
            is_reversed &= not (asked.rest and stored.rest)  # "moors at" is "moored at"
            is_symmetric = stored.rest == "near"
            return (0, weight) if is_reversed else (weight, CLOSE * weight * is_symmetric)
        if asked.verb in lexicon.HOLDING_VERBS and not (asked.rest or self.knows(asked.verb)):
            weight = CLOSE * (stored.rest in ("in", "on")) if asked.verb != "wear" else 0
            return (weight, 0) if asked.is_passive else (0, weight)
        if not asked.rest:
            return 0, 0
        is_plain = asked.verb is None or (
            asked.verb in lexicon.PLACING_VERBS and not (stored.verb and self.knows(asked.verb))
        )
        weight = LOOSE if not is_plain else CLOSE if asked.verb or stored.verb else EXACT
        along = weight if asked.rest == stored.rest else LOOSE * _same_place(asked, stored)
        is_converse = lexicon.CONVERSES.get(asked.rest) == stored.rest
        is_converse |= (asked.rest, stored.rest) == ("below", "on")
        is_converse |= asked.rest == "in" and stored == Wording("contain")
        return along, CLOSE * weight * is_converse

    def _verb_fit(self, asked: Wording, stored: Wording) -> float:
        if asked.verb == stored.verb:
            return EXACT
        is_synonym = stored.verb in _SYNONYMS.get(asked.verb or "", ())
        return 0 if not is_synonym else LOOSE if asked.verb in self.rests else CLOSE


HAS, WHERE = Wording("have"), Wording(None, "where")


def _same_place(asked: Wording, stored: Wording) -> bool:
    return asked.rest in lexicon.LOCATIVES and stored.rest in lexicon.LOCATIVES


def _holding(stored: Wording) -> tuple[float, float]:
    """Whether the subject has the object, and whether the object has the subject."""
    if stored.rest == "with":
        return EXACT, CLOSE
    if stored.verb in lexicon.HOLDING_VERBS and not stored.rest:
        return (0, EXACT) if stored.is_passive else (EXACT, 0)
    if stored.rest in ("of", "in", "on", "at", "to"):
        return 0, EXACT if stored.rest == "of" else CLOSE
    return (0, 0) if stored.rest else (CLOSE, CLOSE)
