"""Grounds a user's reply: which of the candidates it means."""

import functools
from collections.abc import Sequence

from glt_tf.answering.dialogue import ORDINALS, REPLY_OPENING, meant_by, place_named
from glt_tf.data.probes import plain
from glt_tf.tasks.clevr.dialogue.probes import ProbedScene
from glt_tf.tasks.clevr.phrases import ADJECTIVES, NOUNS

_SIDE_WORDS = {
    "left": "left|leftmost",
    "right": "right|rightmost",
    "front": "front|frontmost|foremost|foreground|closest|closer|nearest|nearer",
    "back": "back|behind|rear|background|farthest|furthest|farther|further|far",
    "middle": "middle|center|centre",
}
_SIZES = {"smaller": "small", "smallest": "small", "larger": "large", "largest": "large"}
_SIZES |= {"bigger": "large", "biggest": "large"}


def fitting(view: ProbedScene, reply: Sequence[str], candidates: Sequence[int]) -> list[int]:
    """The candidates that the reply's words fit. They come in the order that they were offered."""
    return meant_by(reply, candidates, functools.partial(_described, view))


def _described(view: ProbedScene, reply: Sequence[str], candidates: Sequence[int]) -> list[int]:
    words = ["thing" if word == "one" else _SIZES.get(word, word) for word in reply]
    lead = next((i for i, word in enumerate(words) if word not in ADJECTIVES), len(words))
    if "the" in words and set(words[words.index("the") :]) & {*NOUNS}:  # "behind the sphere"
        noun = [] if words[lead] in NOUNS else ["thing"]
        return _denoted(view, [*words[:lead], *noun, *words[lead:]], candidates)

    adjectives = [word for word in words if word in ADJECTIVES]
    noun = [word for word in words if word in NOUNS and NOUNS[word] != "thing"][:1]
    fits = list(candidates)
    if adjectives or noun:
        fits = _denoted(view, [*adjectives, *(noun or ["thing"])], candidates)
    side = next((s for s, cues in _SIDE_WORDS.items() if set(cues.split("|")) & set(words)), None)
    place = place_named(words)
    if side == "middle" and fits:
        return [view.ranked(fits, "left")[len(fits) // 2]]
    if side and fits:
        fits, place = view.ranked(fits, side), place or 0
    return fits if place is None else fits[place:][:1]


def _denoted(view: ProbedScene, phrase: Sequence[str], candidates: Sequence[int]) -> list[int]:
    (members,) = view.members([plain(" ".join(phrase))])
    return [index for index in candidates if index in members]


def is_cue(word: str) -> bool:
    """Whether a word has its meaning here, so that the model need not know it."""
    listed = {*ORDINALS, *_SIZES, "one", "not", "last", "latter", "former", "from"}
    sides = "|".join(_SIDE_WORDS.values()).split("|")
    return word in listed or word in sides or bool(REPLY_OPENING.fullmatch(word + " "))
