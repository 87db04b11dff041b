"""Small questions that find out what a model takes words to mean, for asking back."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from glt_tf.core.answer import Answer

MAX_FOCUS = 4  # words in a probe that are made to denote one object


class Word(NamedTuple):
    text: str
    focus: int | None = None  # the one object that it is made to denote


Probe = tuple[Word, ...]  # a question, in which ";" ends a sentence


class Probed(NamedTuple):
    answer: Answer
    denotation: np.ndarray  # the whole question's. [objects]


Prober = Callable[[Sequence[Probe]], list[Probed]]  # a local or a served model, and one scene


def plain(text: str) -> Probe:
    return tuple(map(Word, text.split()))


def probe_text(probe: Iterable[Word]) -> str:
    return " ".join(word.text for word in probe)


def focus_table(probes: Sequence[Probe]) -> np.ndarray:
    """The word (not counting ";") and the object of each focus, or -1. [probes, MAX_FOCUS, 2]"""
    table = np.full((len(probes), MAX_FOCUS, 2), -1, np.int32)
    for row, probe in zip(table, probes, strict=True):
        words = (word for word in probe if word.text != ";")
        pairs = [(place, word.focus) for place, word in enumerate(words) if word.focus is not None]
        row[: len(pairs)] = np.reshape(pairs, (-1, 2))
    return table
