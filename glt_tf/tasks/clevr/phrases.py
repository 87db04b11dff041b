"""Finds where a question's noun phrases begin and end. What they denote is left to the model."""

import re
from collections.abc import Iterator, Sequence

from glt_tf.answering.dialogue import Phrase
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.everyday.words import LEXICON
from glt_tf.tasks.clevr.generator.wording import pluralize


def _single_words(values: Sequence[str]) -> dict[str, str]:
    return {word: value for value in values for word in LEXICON.says(value) if " " not in word}


# Each word, with the attribute value that it stands for.
NOUNS = _single_words([*world.ATTRIBUTES["shape"], "thing"])
PLURALS = {pluralize(noun): value for noun, value in NOUNS.items()}
ADJECTIVES = _single_words([v for n in ("size", "color", "material") for v in world.ATTRIBUTES[n]])
_COMPARATIVES = {"larger", "smaller", "bigger"}
_BEFORE_NOUN = {*ADJECTIVES, "round", "square", "cylindrical", "other", "only"} - _COMPARATIVES

_SIDE = r"((to |on )the )?(left|right)( side)? of|in front of|behind"
_SAME = r"the same (size|color|material|shape) as"
_EXACT = re.compile(
    rf"((that|which) (is|has) )?(both )?({_SIDE}) "
    rf"|((that|which) (is|has) ((made )?of )?|(made )?of |with ){_SAME} "
)
_LOOSE = re.compile(
    r"((that|which) is )?(next to|near|beside|touching|(close|closest|nearest) to) "
)
_ALSO = re.compile(rf"and (is )?({_SIDE}|((made )?of )?{_SAME}) ")
# What may follow a phrase without being a part of it.
_OUTSIDE = re.compile(
    r"(;|is|are|has|have|and|or|than|as|the|an?|made|what|share|larger|bigger|smaller|greater|less|equal"
    rf"|in (the|this) (picture|image|photo|scene)|{'|'.join(ADJECTIVES)}) "
)


def noun_groups(words: Sequence[str]) -> Iterator[range]:
    """Each run of adjectives with its noun, such as "small red cubes"."""
    for index, word in enumerate(words):
        start = index
        while start and words[start - 1] in ADJECTIVES:
            start -= 1
        if start < index and (word in NOUNS or word in PLURALS):
            yield range(start, index + 1)


def definite_phrases(words: Sequence[str]) -> list[Phrase]:
    """The phrases that should pick out one object, each after those inside it."""
    found: list[Phrase] = []
    index = 0
    while index < len(words):
        introduces = index == 2 and list(words[:2]) == ["there", "is"] and words.count(";") > 1
        introduces &= words[index] in ("a", "an", "another")
        end = _read(words, index + 1, found) if words[index] == "the" or introduces else None
        index = end or index + 1
    return found


def _read(words: Sequence[str], start: int, found: list[Phrase], top: bool = True) -> int | None:
    """Adds the phrase at `start` to `found`, if there is one, and returns its end."""
    noun = start
    while words[noun] in _BEFORE_NOUN and not (
        words[noun] in NOUNS and words[noun + 1] not in NOUNS
    ):
        noun += 1
    if words[noun] not in NOUNS or (words[noun] == "shape" and noun == start):
        return None
    asks_whether = words[0] in ("is", "are") and words[1] != "there"
    end, checkable, links = noun + 1, True, [_EXACT, _LOOSE]
    while link := next(filter(None, (pattern.match(_rest(words, end)) for pattern in links)), None):
        article = end + len(link[0].split())
        if asks_whether and link[0].startswith(("made", "of")):
            break
        inner = _read(words, article + 1, found, False) if words[article] == "the" else None
        if inner is None:
            break
        is_predicate = asks_whether and start == 2 and words[inner] == ";"
        if is_predicate and words[end] not in ("that", "which"):  # "Is the cube left of the ball?"
            found.append(Phrase(start, noun, noun + 1, checkable))
            return inner
        checkable &= link.re is not _LOOSE and found[-1].checkable
        end, links = inner, [_ALSO] if top else []
    checkable &= bool(_OUTSIDE.match(_rest(words, end))) and not (
        top and _ALSO.match(_rest(words, end)) and end > noun + 1
    )
    checkable &= "other" not in words[start:noun] or end > noun + 1
    found.append(Phrase(start, noun, end, checkable))
    return end


def _rest(words: Sequence[str], index: int) -> str:
    return " ".join(words[index : index + 12]) + " "
