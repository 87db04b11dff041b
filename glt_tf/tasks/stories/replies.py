"""Follows a user's replies to a question back about a story."""

import dataclasses
import re
from collections.abc import Sequence

from glt_tf.answering.dialogue import is_unsure, listed, meant_by, place_named
from glt_tf.data.tokenizer import word_set
from glt_tf.tasks.stories.any_story.answers import OPENINGS
from glt_tf.tasks.stories.any_story.words import LINKING
from glt_tf.tasks.stories.text import words_of

_SLIGHT = {*LINKING.split(), "from", "s"}
_DENYING = {"not", "t", "never", "neither", "nor", "but", "except", "other", "than", "no"}


@dataclasses.dataclass(frozen=True)
class Heard:
    """Where a dialogue stands after the replies."""

    exchanges: tuple[tuple[str, str], ...]
    asking: str = ""  # the question to ask next, if they have not settled it
    told: str = ""  # or else what the model is told
    is_stray: bool = False  # whether that names none of the candidates


def hear(asked: str, replies: Sequence[str]) -> Heard:
    """Each reply narrows the candidates that `asked` offers. One that fits none changes nothing."""
    opening, _, offered = asked.removesuffix("?").partition(": ")
    names = re.split(", | or ", offered) if offered else []
    takes_several = opening == OPENINGS["what"]
    exchanges: tuple[tuple[str, str], ...] = ()
    for reply in replies:
        exchanges, words = (*exchanges, (asked, reply)), words_of(reply)
        meant = _meant(words, names, takes_several)
        if len(meant) == 1 or (meant and takes_several):
            return Heard(exchanges, told=" and ".join(meant))
        if meant:
            names, asked = meant, f"{opening}: {listed(meant)}?"
        elif (takes_several or not names) and _DENYING.isdisjoint(words) and not is_unsure(words):
            return Heard(exchanges, told=reply, is_stray=bool(names))
    return Heard(exchanges, asking=asked)


def _meant(reply: Sequence[str], names: Sequence[str], takes_several: bool) -> list[str]:
    def fitting(words: Sequence[str], offered: Sequence[int]) -> list[int]:
        words = words[: words.index("not")] if "not" in words else words  # "John, not Daniel"
        if not _DENYING.isdisjoint(words[1:] if words[:1] == ["no"] else words):
            return []
        shared = {x: len(word_set(names[x]).intersection(words) - _SLIGHT) for x in offered}
        if most := max(shared.values(), default=0):
            return [x for x in offered if shared[x] >= (1 if takes_several else most)]
        place = place_named(words)
        return [] if place is None else list(offered[place:][:1])

    return [names[index] for index in meant_by(reply, range(len(names)), fitting)]
