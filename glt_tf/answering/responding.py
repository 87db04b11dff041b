"""The one way that requests become answers: read, prepare, batch, guess, doubt and ask back."""

import dataclasses
import functools
import logging
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import PurePath
from typing import ParamSpec, TypeVar

from glt_tf.core import interruption
from glt_tf.core.answer import Answer
from glt_tf.core.errors import FailedError, InputError
from glt_tf.core.tree import Node
from glt_tf.data.codec import MAX_CELLS, Codec, Row
from glt_tf.data.objects import Objects
from glt_tf.data.request import InSource, Request, Story, as_replies

Outcome = Answer | Exception
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

UNFINISHED = Answer(error="not answered, as the work was cut short")
_WINDOW_CELLS = 16 * MAX_CELLS
_NAMES = (str, PurePath, InSource)  # Equal ones stand for the same scene.
_log = logging.getLogger("glt_tf")


@dataclasses.dataclass
class Job:
    """One stream of requests. What a row raises is that row's outcome, and costs no other.

    Attributes:
        codec_for: From a scene or a story to the codec, and so the model, that takes it.
        read: From what a request is about to the scene or story.
        trees: Whether answers come with their reasoning.
        ask_back: See `Codec.clarify`.
        window: The most rows that are sorted into batches together.
        pool: Runs batches side by side, for a model on a server.
        is_stream: Whether the caller may change a scene, or a picture's file, between requests.
        failure: What stopped the work through no row's fault. Nothing is tried after it.
    """

    codec_for: Callable[[object], Codec]
    read: Callable[[object], Objects | Story]
    trees: bool
    ask_back: bool | None
    window: int
    pool: Executor | None = None
    is_stream: bool = False
    failure: FailedError | None = None

    def outcomes(self, requests: Iterable[Request]) -> Iterator[Outcome]:
        """In order and in flat memory. A `failure` is raised after the rows that were under way."""
        waiting: list[Iterator[Outcome]] = []
        for rows in self._windows(requests):
            waiting.append(self._start(rows))
            if self.pool is None or len(waiting) > 1:  # A server always has the next window.
                yield from waiting.pop(0)
            if self.failure:
                break
        for window in waiting:
            yield from window
        if self.failure:
            raise self.failure

    def _attempt(
        self, call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result | Exception:
        if self.failure:
            return self.failure
        try:
            return call(*args, **kwargs)
        except Exception as error:
            if isinstance(error, FailedError) and not isinstance(error, InputError):
                self.failure = self.failure or error
            return error

    def _windows(self, requests: Iterable[Request]) -> Iterator[list[Row | Outcome]]:
        rows: list[Row | Outcome] = []
        scenes: dict[Hashable, tuple[object, Objects | Story]] = {}
        cells = 0
        for request in requests:
            row = self._attempt(self._prepare, request, scenes)
            rows.append(row)
            if isinstance(row, Row):
                cells += math.prod(self.codec_for(row.request.about).size(row, self.trees))
            if len(rows) == self.window or cells > _WINDOW_CELLS:
                yield rows
                rows, scenes, cells = [], {}, 0
        if rows:
            yield rows

    def _prepare(self, request: Request, scenes: dict) -> Row | Answer:
        """`scenes` holds what has been read, so that a picture is detected once."""
        if not isinstance(request, Request):
            raise InputError(f"a request must be a glt_tf.Request, not {type(request).__name__}")
        if request.problem:
            raise InputError(request.problem)
        if not isinstance(request.question, str):
            raise InputError(f"a question must be text, not {type(request.question).__name__}")
        about, replies = request.about, as_replies(request.replies) if request.replies else ()
        key = about if isinstance(about, _NAMES) else id(about)
        if key not in scenes or self.is_stream:
            scenes[key] = about, self.read(about)  # Holding `about` keeps its id from reuse.
        about = scenes[key][1]
        if isinstance(about, Objects) and about.declined:
            tree = Node(request.question, "DECLINE", 1.0, 1.0, (0.0,) * about.count)
            return Answer(declined=about.declined, tree=tree if self.trees else None)
        if about is not request.about or replies != request.replies:
            request = Request(request.question, about, replies)
        return self.codec_for(about).prepare(request)

    def _start(self, window: list[Row | Outcome]) -> Iterator[Outcome]:
        """With a pool, the window's batches begin at once. The result waits for them."""
        rows = [row for row in window if isinstance(row, Row)]
        batches: list[list[int]] = []
        codecs = [self.codec_for(row.request.about) for row in rows]
        for codec in dict.fromkeys(codecs):
            codec.runner.start()
            own = [index for index, other in enumerate(codecs) if other is codec]
            grouped = codec.batches([rows[index] for index in own], self.trees)
            batches += [[own[index] for index in batch] for batch in grouped]
        parts = [[rows[index] for index in batch] for batch in batches]
        is_shared = self.pool and len(window) > 1
        results = (self.pool.map if self.pool and is_shared else map)(self._isolating, parts)

        def in_order() -> Iterator[Outcome]:
            found: dict[int, Outcome] = {}
            for batch, outcomes in zip(batches, results, strict=True):
                found.update(zip(batch, outcomes, strict=True))
            answers = (found[index] for index in range(len(rows)))
            yield from (next(answers) if isinstance(row, Row) else row for row in window)

        return in_order()

    def _isolating(self, rows: Sequence[Row]) -> Sequence[Outcome]:
        """A batch that raises is answered in halves, until the row at fault stands alone."""
        answers = self._attempt(self._answer, rows)
        if not isinstance(answers, Exception):
            return answers
        if self.failure or len(rows) == 1:
            return [answers] * len(rows)
        middle = len(rows) // 2
        return [*self._isolating(rows[:middle]), *self._isolating(rows[middle:])]

    def _answer(self, rows: Sequence[Row]) -> list[Answer]:
        interruption.check()
        codec = self.codec_for(rows[0].request.about)
        guesses = zip(rows, codec.guess(rows, self.trees), strict=True)
        doubted = [guess if guess.error else codec.doubt(row, guess) for row, guess in guesses]
        return codec.clarify(rows, self._weighed(codec, rows, doubted), self.ask_back, self.trees)

    def _weighed(self, codec: Codec, rows: Sequence[Row], answers: list[Answer]) -> list[Answer]:
        """Each confidence times the chance that no detection which would change it is wrong.

        It finds those by asking again about each of a scene's `rivals`.
        """
        rivals = [
            (index, chance, codec.prepare(Request(row.request.question, scene)))
            for index, row in enumerate(rows)
            if isinstance(row.request.about, Objects) and answers[index].confidence
            for chance, scene in row.request.about.rivals
        ]
        trees = self.trees and codec.traces_rivals
        guess = functools.partial(codec.guess, trees=trees)
        others = codec.in_batches(guess, [row for *_, row in rivals], trees)
        for (index, chance, _), other in zip(rivals, others, strict=True):
            if other.answer != answers[index].answer:
                lower = (answers[index].confidence or 0) * (1 - chance)
                answers[index] = dataclasses.replace(answers[index], confidence=lower)
        return answers


def as_answer(outcome: Outcome) -> Answer:
    """What was raised becomes the answer's `error`."""
    if isinstance(outcome, Answer):
        return outcome
    if isinstance(outcome, InputError):
        return Answer(error=str(outcome))
    if isinstance(outcome, FailedError):
        return UNFINISHED
    _log.debug("a row raised", exc_info=outcome)
    return Answer(error=f"an internal error, which asking it alone will show: {outcome!r}")
