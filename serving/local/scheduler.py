"""Runs pieces of long work on a few threads, so that small requests pass and none starves."""

import asyncio
import concurrent.futures
import dataclasses
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from glt_tf.core import interruption, runtime
from serving.errors import Code, ServingError

Result = TypeVar("Result")

PIECE = 250.0  # of work; see `work`. Larger pieces run one at a time.


@dataclasses.dataclass(eq=False)
class _Turn:
    call: Callable[[], Any]
    work: float
    rank: float
    result: asyncio.Future[Any] = dataclasses.field(default_factory=asyncio.Future)
    stop: threading.Event = dataclasses.field(default_factory=threading.Event)


class Scheduler:
    """One oversized piece at a time bounds the memory, and leaves a thread for the others.

    The lowest rank goes first, until a piece's worth of work has passed the turn that has waited
    longest. Then that one goes, so every turn comes nearer as it waits.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = concurrent.futures.ThreadPoolExecutor(threads, "glt-piece", _give_way)
        self._waiting: list[_Turn] = []  # the oldest first
        self._passed = 0.0  # the work that has started since an oldest turn last did
        self._running: set[_Turn] = set()
        self._is_closed = False

    async def run(self, call: Callable[[], Result], work: float, rank: float) -> Result:
        """Cancelling it takes `call` out of the queue, or interrupts it where it allows that."""
        if self._is_closed:
            raise _stopping()
        turn = _Turn(call, work, rank)
        self._waiting.append(turn)
        self._start()
        try:
            return await turn.result
        finally:
            turn.stop.set()
            if turn in self._waiting:
                self._waiting.remove(turn)

    def abort(self) -> None:
        self._is_closed = True
        for turn in (*self._waiting, *self._running):
            if not turn.result.done():
                turn.result.set_exception(_stopping())
        self._waiting.clear()

    def close(self) -> None:
        self.abort()
        self._pool.shutdown()

    def _start(self) -> None:
        while len(self._running) < self._threads:
            has_large = any(turn.work > PIECE for turn in self._running)
            ready = [turn for turn in self._waiting if not (has_large and turn.work > PIECE)]
            if not ready:
                return
            oldest = self._waiting[0]
            is_due = self._passed >= PIECE and oldest in ready
            turn = oldest if is_due else min(ready, key=lambda turn: turn.rank)
            self._passed = 0.0 if turn is oldest else self._passed + turn.work
            self._waiting.remove(turn)
            self._running.add(turn)
            loop = asyncio.get_running_loop()
            done = loop.run_in_executor(self._pool, _take, turn)
            done.add_done_callback(functools.partial(self._finish, turn))

    def _finish(self, turn: _Turn, done: asyncio.Future[Any]) -> None:
        self._running.remove(turn)
        error = done.exception()
        if not turn.result.done():
            if error:
                turn.result.set_exception(error)
            else:
                turn.result.set_result(done.result())
        self._start()


def _give_way() -> None:
    """A light request then gets a core at once. Only on Linux has each thread its own priority."""
    if sys.platform == "linux":
        os.nice(10)


def _take(turn: _Turn) -> Any:
    started = time.perf_counter()
    try:
        return interruption.run(turn.call, turn.stop)
    finally:  # A slow light turn has loaded a model.
        if turn.work > PIECE or time.perf_counter() > started + 1:
            runtime.release_memory()


def _stopping() -> ServingError:
    return ServingError(Code.UNAVAILABLE, "the server is stopping")
