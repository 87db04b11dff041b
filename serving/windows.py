"""Sends many rows: a window at a time, sorted by length and cut into concurrent requests."""

import concurrent.futures
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from glt_tf.answering.rows import Row, cut
from glt_tf.core.answer import Answer
from serving.errors import Code, ServingError

BATCHES_PER_WINDOW = 8  # The rows of this many requests are sorted by length together.
MAX_NUMBERS = 1 << 20  # in one request, which keeps large features under the server's size limit
_TOO_MANY = re.compile("larger than maximum (input )?batch size|rows in one request")
UNFINISHED = Answer(error="not answered, as the server failed")


def halving(request: Callable[[Sequence[Any]], list[Any]], rows: Sequence[Any]) -> list[Any]:
    """`request(rows)`, in halves for as long as the server finds them too many or too heavy."""
    try:
        return request(rows)
    except ServingError as error:
        is_many = error.code == Code.INVALID_ARGUMENT and _TOO_MANY.search(str(error))
        if len(rows) < 2 or not (is_many or error.code == Code.RESOURCE_EXHAUSTED):
            raise
    middle = len(rows) // 2
    return halving(request, rows[:middle]) + halving(request, rows[middle:])


class Sender:
    """One list of rows on its way. After the server's first `failure`, nothing more is sent."""

    def __init__(
        self,
        request: Callable[[list[Row]], list[Answer]],
        pool: concurrent.futures.Executor,
        batch_size: int,
    ) -> None:
        self._request, self._pool, self._batch_size = request, pool, batch_size
        self.failure: ServingError | None = None

    def attempt(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """The result of a call that may need the server, or None if that has failed."""
        try:
            return None if self.failure else call(*arguments)
        except ServingError as error:
            self.failure = self.failure or error
            return None

    def answer(self, windows: Iterable[list[Row | Answer]]) -> Iterator[list[Answer]]:
        """Sends each window before waiting for the one before it, so the server never idles."""
        waiting: list[Callable[[], list[Answer]]] = []
        for rows in windows:
            waiting.append(self._send(rows))
            if len(waiting) > 1:
                yield waiting.pop(0)()
        for finish in waiting:
            yield finish()

    def _send(self, rows: list[Row | Answer]) -> Callable[[], list[Answer]]:
        """Starts a window's requests, and returns a function that waits for their answers."""
        good = {index: row for index, row in enumerate(rows) if not isinstance(row, Answer)}
        answers = [row if isinstance(row, Answer) else UNFINISHED for row in rows]

        def request(batch: list[int]) -> None:
            for index, answer in zip(batch, self._request([good[i] for i in batch]), strict=True):
                answers[index] = answer

        def finish() -> list[Answer]:
            for future in futures:
                future.result()
            return answers

        order = sorted(good, key=lambda index: (";" in good[index][0], len(good[index][0])))
        widest = max((scene.count * scene.size for _, scene in good.values()), default=0)
        size = max(1, min(self._batch_size, MAX_NUMBERS // max(widest, 1)))
        futures = [self._pool.submit(self.attempt, request, part) for part in cut(order, size)]
        return finish
