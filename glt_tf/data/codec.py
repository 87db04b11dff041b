"""What a task does to requests on their way to a runner, and to the tensors that come back."""

import abc
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from glt_tf.core import interruption
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.objects import Objects
from glt_tf.data.question import Question
from glt_tf.data.request import Request, Story
from glt_tf.data.runner import DEFAULT_SIGNATURE, TRACE_SIGNATURE, Runner, Tensors

MAX_CELLS = 1 << 20  # in a batch. See `Codec.size`.


@dataclasses.dataclass(frozen=True)
class Row:
    """A checked request. A codec adds what it has worked out."""

    request: Request


OwnRow = TypeVar("OwnRow", bound=Row)
Result = TypeVar("Result")


class Codec(abc.ABC, Generic[OwnRow]):
    """One task's questions for one runner. A client uses it, so it must not import TensorFlow."""

    takes_pictures = False
    traces_rivals = False  # whether rival scenes go the slow way when the question itself did

    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    @abc.abstractmethod
    def read(self, about: object) -> Objects | Story:
        """What a user gave as a scene or a story, as the model sees it."""

    @abc.abstractmethod
    def prepare(self, request: Request) -> OwnRow:
        """Raises `InputError` for a request that cannot be answered. Its `about` has been read."""

    @abc.abstractmethod
    def size(self, row: OwnRow, trees: bool) -> tuple[int, ...]:
        """Lengths that padding raises to the batch's largest. Their product is the row's cells."""

    @abc.abstractmethod
    def encode(self, rows: Sequence[OwnRow]) -> Tensors: ...

    @abc.abstractmethod
    def decode(self, rows: Sequence[OwnRow], outputs: Tensors) -> list[Answer]:
        """Each row's best guess, or its error."""

    @abc.abstractmethod
    def doubt(self, row: OwnRow, guess: Answer) -> Answer:
        """`guess` with any `declined` and `warnings`."""

    def ask_back(self, row: OwnRow, guess: Answer, trees: bool) -> Answer:
        """The response after the row's replies, if the model may ask what is meant."""
        return guess

    def check_question(self, text: str) -> None:
        """Raises `InputError` for a fault that shows without the scene."""

    def about(self, question: Question) -> object:
        """The scene or story that a file's row holds itself, or None."""
        return question.scene

    def order(self, row: OwnRow, trees: bool) -> tuple[int, ...]:
        """Rows that are close in this order share a batch."""
        return self.size(row, trees)

    def guess(self, rows: Sequence[OwnRow], trees: bool) -> list[Answer]:
        """One batch's answers, before any doubts."""
        signature = TRACE_SIGNATURE if trees else DEFAULT_SIGNATURE
        return self.decode(rows, self.runner.run(signature, self.encode(rows)))

    def clarify(
        self, rows: Sequence[OwnRow], guesses: Sequence[Answer], ask_back: bool | None, trees: bool
    ) -> list[Answer]:
        """Each row's response, after `ask_back` where the model may ask."""
        answers = []
        for row, guess in zip(rows, guesses, strict=True):
            try:
                is_asked = self.may_ask(row, ask_back) and not guess.error
                answers.append(self.ask_back(row, guess, trees) if is_asked else guess)
            except InputError as error:
                answers.append(Answer(error=str(error)))
        return answers

    def may_ask(self, row: OwnRow, ask_back: bool | None) -> bool:
        """By default a model may ask back if it was trained to, or if the row has a reply."""
        is_usual = self.runner.scope.asks_back or bool(row.request.replies)
        return is_usual if ask_back is None else ask_back

    def batches(self, rows: Sequence[OwnRow], trees: bool) -> Iterator[list[int]]:
        """The rows' indices, with like rows together and at most `MAX_CELLS` in a batch."""
        orders = [self.order(row, trees) for row in rows]
        indices = sorted(range(len(rows)), key=orders.__getitem__)
        sizes, start = np.array([self.size(rows[index], trees) for index in indices]), 0
        while start < len(rows):
            padded = np.maximum.accumulate(sizes[start : start + self.runner.batch_size])
            cells = padded.prod(axis=1) * np.arange(1, len(padded) + 1)
            count = max(1, int(np.count_nonzero(cells <= MAX_CELLS)))
            yield indices[start : start + count]
            start += count

    def in_batches(
        self, run: Callable[[list[OwnRow]], Sequence[Result]], rows: Sequence[OwnRow], trees: bool
    ) -> list[Result]:
        """`run(rows)` in bounded memory, for the rows that one question gives rise to."""
        results: dict[int, Result] = {}
        for batch in self.batches(rows, trees):
            interruption.check()
            results.update(zip(batch, run([rows[index] for index in batch]), strict=True))
        return [results[index] for index in range(len(rows))]
