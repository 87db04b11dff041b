"""A row of a question file, whatever its task."""

import contextlib
import dataclasses
import functools
import logging
import re
from collections.abc import Sequence
from typing import Any

from text_to_num import text2num

# What a model can do with a question.
MOVES = ANSWER, ASK, MISSING, DECLINE = "answer", "ask", "missing", "decline"
_ANSWER_SPELLINGS = {"true": "yes", "false": "no", "grey": "gray", "nan": ""}
_SYNONYMS = {"tiny": "small", "big": "large", "matte": "rubber", "metallic": "metal"}
_SYNONYMS |= {"shiny": "metal", "block": "cube", "ball": "sphere", "none": "0"}
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Question:
    """A row that cannot be used has a `problem`. A task with more to say has a subclass."""

    place: str
    text: str = ""
    image_index: Any = 0  # A labelled scene's id may be text.
    image_filename: str | None = None
    answer: str | None = None
    kind: str | None = None  # the type that it is scored under
    problem: str | None = None
    clarification: str | None = None  # what to ask back, if the question is ambiguous
    feedback: str | None = None  # the user's reply to that
    expected: str | None = None  # in a test of asking back: one of MOVES


def normalize_answer(value: Any) -> str | None:
    """`true` and "Yes" become "yes"; 3 and 3.0 become "3". Anything else is no answer."""
    text = (
        str(value).strip().lower().removesuffix(".0")
        if isinstance(value, str | int | float)
        else ""
    )
    return _ANSWER_SPELLINGS.get(text, text) or None


@functools.lru_cache(1 << 14)
def canonical_answer(text: str) -> tuple[str, ...]:
    """Its items, whatever their order, case, full stop, number words and CLEVR's synonyms.

    A path such as bAbI's "n,n" keeps its order and its repeats.
    """
    items = re.split(r",\s+|(?<!\d),", text.strip().rstrip(".!"))
    plain = tuple(map(_canonical_item, items))
    return plain if set(plain) <= set("nsew") else tuple(sorted(set(plain)))


def _canonical_item(item: str) -> str:
    plain = normalize_answer(" ".join(item.split())) or ""
    with contextlib.suppress(ValueError):
        return str(text2num(plain, "en"))
    return _SYNONYMS.get(plain, plain)


def is_same_answer(given: str | None, stored: str | None) -> bool:
    return given is not None and canonical_answer(given) == canonical_answer(stored or "")


@dataclasses.dataclass
class Skipped:
    """Counts the rows that training leaves out."""

    count: int = 0
    first: str = ""
    doubted: int = 0  # rows that are kept, though their scene may be another's
    first_doubt: str = ""

    def add(self, question: Question, problem: object) -> None:
        self.count += 1
        self.first = self.first or f"{question.place}: {problem}"

    def doubt(self, question: Question, warnings: Sequence[str]) -> None:
        if warnings:
            self.doubted += 1
            self.first_doubt = self.first_doubt or f"{question.place}: {warnings[0]}"

    def warn(self) -> None:
        if self.doubted:
            _log.warning(
                "%d questions may have the wrong scene. %s", self.doubted, self.first_doubt
            )
        if self.count:
            _log.warning("Left out %d unusable questions. The first: %s", self.count, self.first)
