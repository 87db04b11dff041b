"""A row of a question file, whatever its task."""

import dataclasses
import logging
from typing import Any

# What a model can do with a question.
MOVES = ANSWER, ASK, MISSING, DECLINE = "answer", "ask", "missing", "decline"
_ANSWER_SPELLINGS = {"true": "yes", "false": "no", "grey": "gray", "nan": ""}
_TASK_FIELDS = {"alternative_answer": None, "program": (), "template": None, "story": ()}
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

    def __getattr__(self, name: str) -> Any:
        """The fields that every row had in release 0.1 read as empty on another task's rows."""
        if name not in _TASK_FIELDS:
            raise AttributeError(name)
        return _TASK_FIELDS[name]


def normalize_answer(value: Any) -> str | None:
    """`true` and "Yes" become "yes"; 3 and 3.0 become "3". Anything else is no answer."""
    text = (
        str(value).strip().lower().removesuffix(".0")
        if isinstance(value, str | int | float)
        else ""
    )
    return _ANSWER_SPELLINGS.get(text, text) or None


def is_same_answer(given: str | None, stored: str | None) -> bool:
    """Whatever their case, and the order of a list's items."""
    one, other = ({*map(normalize_answer, (x or "").split(", "))} for x in (given, stored))
    return given is not None and one == other


@dataclasses.dataclass
class Skipped:
    """Counts the rows that training leaves out."""

    count: int = 0
    first: str = ""

    def add(self, question: Question, problem: object) -> None:
        self.count += 1
        self.first = self.first or f"{question.place}: {problem}"

    def warn(self) -> None:
        if self.count:
            _log.warning("Left out %d unusable questions. The first: %s", self.count, self.first)
