"""Corrects near misses: a letter too many, too few, wrong or out of place.

Two words are near if leaving at most one letter out of each makes them equal. The first letter must
be right. That is a handful of table lookups, which the exported graph can do just the same.
A word in the dictionary is no slip, but a plural is read as its singular if only that is known.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping

LONGEST = 16
CORRECTABLE = f"[a-z]{{4,{LONGEST}}}"  # Shorter words are all near each other.
# The only real words that a run begun by release 0.1 leaves alone in its questions.
_REAL_WORDS = """
    back bell belt bill black blank blur board bowl brick broad clock cone cups east fewest
    first five four frown green grew half hall least lift line long lower mate most must real
    rest ring shade shadow share shares sharp shave shell shine side sides since site slide
    smell some space stack star tall their these thick thin think third those three tint tire
    tube tubes white whole wood
"""
REAL_WORDS = frozenset(_REAL_WORDS.split())


@functools.cache
def english_words() -> Mapping[str, int]:
    """Each with how common it is."""
    from spellchecker import SpellChecker  # Its list takes a moment to load.

    return SpellChecker().word_frequency.dictionary


def shortenings(word: str) -> Iterator[str]:
    return (word[:index] + word[index + 1 :] for index in range(1, len(word)))


class Speller:
    """Of several near words, one that lacks a letter wins, and then the first in `words`."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = [word for word in words if re.fullmatch("[a-z]{3,}", word)]
        self.index: dict[str, int] = {}
        for rank, word in enumerate(self.words):
            for key in (word, *shortenings(word)):
                self.index.setdefault(key, rank)

    def correct(self, word: str) -> str | None:
        """For a word that is not known."""
        meant = self.nearest(word)
        return meant if meant and not _is_another_word(word, meant) else None

    def nearest(self, word: str) -> str | None:
        """As `correct`, but for real words too."""
        if not re.fullmatch(CORRECTABLE, word):
            return None
        if word in self.index:
            return self.words[self.index[word]]
        ranks = [self.index[key] for key in shortenings(word) if key in self.index]
        return self.words[min(ranks)] if ranks else None

    def spared_words(self) -> list[str]:
        """Every real word that `nearest` would change."""
        initials = {word[0] for word in self.words}
        near = ((x, self.nearest(x)) for x in english_words() if x[0] in initials)
        return [word for word, meant in near if meant and _is_another_word(word, meant)]


def _is_another_word(typed: str, meant: str) -> bool:
    return typed != f"{meant}s" and (typed in REAL_WORDS or typed in english_words())
