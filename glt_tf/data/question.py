"""A row of a question file, whatever its task."""

import dataclasses
import decimal
import functools
import logging
import re
import statistics
import unicodedata
from collections.abc import Sequence
from typing import Any

from text_to_num import text2num

# What a model can do with a question.
MOVES = ANSWER, ASK, MISSING, DECLINE = "answer", "ask", "missing", "decline"
_ANSWER_SPELLINGS = {"true": "yes", "false": "no", "grey": "gray", "nan": ""}
_SYNONYMS = {"tiny": "small", "big": "large", "matte": "rubber", "metallic": "metal"}
_SYNONYMS |= {"shiny": "metal", "block": "cube", "ball": "sphere", "none": "0"}
_ARTICLES = ("a", "an", "the")
_UNSPACED = re.compile(r"['\u2019\u0300-\u036f]|(?<=\d),(?=\d{3}\b)|\.(?!\d)")
_PUNCTUATION = re.compile(r'[;/\[\]"\u201c\u201d{}()=\\_><@`,?!]|(?<=\w)-(?=\w)|\s-\s')
_DECIMAL = re.compile(r"([^\w.]?)([0-9]*\.[0-9]+)(%?)")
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
    _: dataclasses.KW_ONLY
    question_id: str | int | None = None  # exactly as the file has it
    accept: tuple[str, ...] = ()  # other answers that count
    votes: tuple[str, ...] = ()  # each person's answer, as in VQA
    items: tuple[tuple[str, ...], ...] = ()  # the spellings of each member of a list answer
    scene: object = dataclasses.field(default=None, compare=False)  # if it holds its own

    def credit(self, given: str | None) -> float:
        """From 0 to 1. With `votes` it is VQA's accuracy, and otherwise it is 0 or 1."""
        if given is None:
            return 0.0
        if any(is_same_answer(given, other) for other in self.accept):
            return 1.0
        if self.votes:
            return _agreement([is_same_answer(given, vote) for vote in self.votes])
        return float(is_same_answer(given, self.answer) or _lists_all(given, self.items))

    def is_right(self, given: str | None) -> bool:
        """Whether it earns at least half of the credit, as it does if two of ten people agree."""
        return self.credit(given) >= 0.5


def _agreement(matches: Sequence[bool]) -> float:
    """min(matches / 3, 1), averaged over every way to leave one person out."""
    return statistics.fmean(min((sum(matches) - own) / 3, 1) for own in matches)


def _lists_all(given: str, items: Sequence[Sequence[str]]) -> bool:
    """Whether `given` has a spelling of each item, and nothing else."""
    listed = set(canonical_answer(given))
    members = [set(map(_canonical_item, spellings)) for spellings in items]
    return all(listed & member for member in members) and listed <= set().union(*members)


def normalize_answer(value: object) -> str | None:
    """`true` and "Yes" become "yes"; 3 and 3.0 become "3". Anything else is no answer."""
    if not isinstance(value, str | int | float):
        return None
    text = str(value).strip().lower().removesuffix(".0")
    return _ANSWER_SPELLINGS.get(text, text) or None


@functools.lru_cache(1 << 14)
def canonical_answer(text: str) -> tuple[str, ...]:
    """Its items, whatever their order, and each as `_canonical_item` writes it.

    A path such as bAbI's "n,n" keeps its order and its repeats.
    """
    plain = tuple(map(_canonical_item, re.split(r",\s+|(?<!\d),", text.strip())))
    return plain if set(plain) <= set("nsew") else tuple(sorted(set(plain)))


@functools.lru_cache(1 << 14)
def _canonical_item(item: str) -> str:
    """Without what VQA disregards: case, punctuation, articles and how a number is written.

    Accents and CLEVR's synonyms go too. Signs stay, and so does the last word of "shelf A".
    """
    letters = unicodedata.normalize("NFKD", item.casefold())
    bare = _PUNCTUATION.sub(" ", _UNSPACED.sub("", letters))
    *words, last = bare.split() or [item.strip()]
    plain = " ".join([*(word for word in words if word not in _ARTICLES), last])
    plain = " ".join(map(_as_digits, _as_digits(plain).split()))
    plain = _ANSWER_SPELLINGS.get(plain) or plain
    return _SYNONYMS.get(plain, plain)


def _as_digits(text: str) -> str:
    if number := _DECIMAL.fullmatch(text):  # It may have a sign or a currency.
        digits = f"{decimal.Decimal(number[2]):f}".rstrip("0").removesuffix(".")
        return number[1] + digits + number[3]
    try:
        return text if text == "o" else str(text2num(text, "en"))  # That is a letter, not 0.
    except ValueError:
        return text


def is_same_answer(given: str | None, stored: str | None) -> bool:
    """As lists or as plain text, in which a comma is mere punctuation."""
    if given is None or stored is None:
        return False
    same_items = canonical_answer(given) == canonical_answer(stored)
    return same_items or _canonical_item(given) == _canonical_item(stored)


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
