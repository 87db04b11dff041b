"""Joins light requests into batches, and cuts heavy ones into pieces, within a bounded queue."""

import asyncio
import concurrent.futures
import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from glt_tf.data.runner import Tensors
from serving.errors import Code, ServingError, invalid
from serving.local import work
from serving.local.scheduler import PIECE, Scheduler
from serving.local.servable import Servable
from serving.local.settings import Batching

MAX_PADDED_NUMBERS = 1 << 24  # in a joined batch
LIGHT = 20.0  # the most `work` in a light request, or in a batch of them
_QUICK_TO_COST = 1 << 18  # bytes
Result = TypeVar("Result")


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    """A checked request."""

    servable: Servable
    signature: str
    wanted: tuple[str, ...]
    inputs: Tensors
    rows: int
    result: asyncio.Future[Tensors] = dataclasses.field(default_factory=asyncio.Future)

    @property
    def kind(self) -> tuple[object, ...]:
        """Equal for jobs that can run together. Only floats are padded."""
        shapes = sorted((k, x.shape[1:]) for k, x in self.inputs.items() if x.dtype.kind != "f")
        return self.servable, self.signature, self.wanted, shapes

    @cached_property
    def size(self) -> int:
        """The bytes of its inputs and outputs."""
        arrays = self.inputs.values()
        inputs = sum(sum(map(len, x.flat)) if x.dtype == object else x.nbytes for x in arrays)
        return inputs + 4 * self.rows * self.servable.numbers_per_row(self.signature, self.wanted)

    @cached_property
    def work(self) -> tuple[np.ndarray, float]:
        """Each row's own, and what the rows share."""
        outputs = self.servable.signature(self.signature).outputs
        own, shared = work.of_rows(self.signature, self.inputs, self.rows, outputs)
        return own, float(shared.max(initial=0))

    @cached_property
    def total(self) -> float:
        return float(self.work[0].sum())

    @property
    def width(self) -> int:
        return sum(array.size for array in self.inputs.values()) // max(self.rows, 1)


class Batcher:
    """A lone request runs at once, and under load batches grow by themselves.

    Light requests have threads of their own. Make it inside the event loop. Without `join`, every
    request runs alone. One with more than `max_work` is refused.
    """

    def __init__(
        self, settings: Batching, join: bool, max_queued_bytes: int, max_work: float = math.inf
    ) -> None:
        self._settings, self._join, self._max_bytes = settings, join, max_queued_bytes
        self._max_work = max_work
        self._queue: list[Job] = []  # of light requests
        self._light, self._heavy = _Load(), _Load()
        self._scheduler = Scheduler(max(2, settings.num_batch_threads))
        self._light_calls = Scheduler(max(2, settings.num_batch_threads))
        self._pool = concurrent.futures.ThreadPoolExecutor(settings.num_batch_threads, "glt-batch")
        self._costing = concurrent.futures.ThreadPoolExecutor(1, "glt-cost")
        self._workers: set[asyncio.Task[None]] = set()  # Each lasts until the queue is empty.

    @property
    def rows(self) -> int:
        """Those that are waiting or running."""
        return self._light.rows + self._heavy.rows

    async def run(self, job: Job) -> Tensors:
        capacity = self._settings.capacity
        if job.rows > capacity:
            raise invalid(f"{job.rows:,} rows in one request, over the limit of {capacity:,}")
        is_large = job.size > _QUICK_TO_COST or job.rows > self._settings.max_batch_size
        if is_large or job.total + job.work[1] > LIGHT:
            with self._admitted(self._heavy, job.rows, job.size):
                return await self._in_pieces(job)
        with self._admitted(self._light, job.rows, job.size):
            self._queue.append(job)
            if len(self._workers) < self._settings.num_batch_threads:
                self._workers.add(asyncio.create_task(self._work()))
            try:
                return await job.result
            finally:
                if job in self._queue:  # Its deadline has passed.
                    self._queue.remove(job)

    async def call(self, function: Callable[[], Result], work: float) -> Result:
        """For work that is no signature's. Such calls fill the queue by their work."""
        rows = min(math.ceil(work), self._settings.max_batch_size)
        with self._admitted(self._heavy if work > PIECE else self._light, rows, 0):
            scheduler = self._scheduler if work > LIGHT else self._light_calls
            return await scheduler.run(function, work, work)

    def require_within_limit(self, work: float, advice: str) -> None:
        if work > self._max_work:
            needs = f"the request needs about {work / 1000:,.0f} s of work"
            limit = f"over the limit of {self._max_work / 1000:g} s"
            raise ServingError(Code.RESOURCE_EXHAUSTED, f"{needs}, {limit}; {advice}")

    def abort(self) -> None:
        """Fails the heavy requests that are still under way."""
        self._scheduler.abort()
        self._light_calls.abort()

    async def close(self) -> None:
        for worker in self._workers:
            worker.cancel()
        await asyncio.gather(*self._workers, return_exceptions=True)
        self._scheduler.close()
        self._light_calls.close()
        self._pool.shutdown()
        self._costing.shutdown(cancel_futures=True)

    @contextlib.contextmanager
    def _admitted(self, load: "_Load", rows: int, size: int) -> Iterator[None]:
        """Heavy requests cannot use up the room of light ones."""
        rows = max(rows, 1)
        if load.rows + rows > self._settings.capacity or load.size > self._max_bytes:
            raise ServingError(Code.UNAVAILABLE, "The batch scheduling queue is full")
        load.rows, load.size = load.rows + rows, load.size + size
        try:
            yield
        finally:
            load.rows, load.size = load.rows - rows, load.size - size

    async def _in_pieces(self, job: Job) -> Tensors:
        if job.size > _QUICK_TO_COST or job.rows > self._settings.max_batch_size:
            await asyncio.get_running_loop().run_in_executor(self._costing, lambda: job.total)
        own, shared = job.work
        slices = work.cut(own, PIECE, self._settings.max_batch_size)
        total = job.total + shared * len(slices)
        self.require_within_limit(total, "send fewer or shorter rows")

        def run(rows: slice) -> Tensors:
            inputs = {name: array[rows] for name, array in job.inputs.items()}
            return job.servable.run(job.signature, inputs, job.wanted)

        turns = [
            asyncio.create_task(
                self._scheduler.run(functools.partial(run, x), own[x].sum() + shared / 4, total)
            )
            for x in slices
        ]
        try:
            parts = await asyncio.gather(*turns)
        finally:
            for turn in turns:
                turn.cancel()
        return parts[0] if len(parts) == 1 else await asyncio.to_thread(work.joined, parts)

    async def _work(self) -> None:
        settings = self._settings
        while self._queue:
            is_short = self._join and self._light.rows < settings.max_batch_size
            if is_short and settings.batch_timeout_micros:
                await asyncio.sleep(settings.batch_timeout_micros / 1e6)
            if self._queue:
                await self._finish(self._take())
        self._workers.discard(asyncio.current_task())

    def _take(self) -> list[Job]:
        """The oldest job, and those that can join it."""
        if len(self._queue) == 1 or not self._join:
            return [self._queue.pop(0)]
        jobs = self._queue[:1]
        kind, rows, width = jobs[0].kind, jobs[0].rows, jobs[0].width
        total = jobs[0].total
        for job in self._queue[1 : self._settings.max_batch_size]:
            more, wider = rows + job.rows, max(width, job.width)
            fits = more <= self._settings.max_batch_size and more * wider <= MAX_PADDED_NUMBERS
            if fits and total + job.total <= LIGHT and job.kind == kind:
                jobs.append(job)
                rows, width, total = more, wider, total + job.total
        for job in jobs:
            self._queue.remove(job)
        return jobs

    async def _finish(self, jobs: list[Job]) -> None:
        try:
            results = await asyncio.get_running_loop().run_in_executor(self._pool, _run, jobs)
        except Exception as error:  # It goes to the request that caused it.
            if len(jobs) > 1:
                for job in jobs:
                    await self._finish([job])
            elif not jobs[0].result.done():
                jobs[0].result.set_exception(error)
            return
        for job, outputs in zip(jobs, results, strict=True):
            if not job.result.done():
                job.result.set_result(outputs)


@dataclasses.dataclass
class _Load:
    rows: int = 0
    size: int = 0  # in bytes


def _run(jobs: Sequence[Job]) -> list[Tensors]:
    first = jobs[0]
    if len(jobs) == 1:
        return [first.servable.run(first.signature, first.inputs, first.wanted)]
    inputs = {name: _concatenate([job.inputs[name] for job in jobs]) for name in first.inputs}
    outputs = first.servable.run(first.signature, inputs, first.wanted)
    edges = np.cumsum([0, *(job.rows for job in jobs)])
    if any(len(array) != edges[-1] for array in outputs.values()):
        message = "the outputs do not have one entry for each row"
        raise ServingError(Code.FAILED_PRECONDITION, message)
    return [
        {name: array[start:stop] for name, array in outputs.items()}
        for start, stop in itertools.pairwise(edges)
    ]


def _concatenate(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Pads with NaN, so that a row which counts more objects than it sent is still found out."""
    shapes = np.array([array.shape for array in arrays])
    if (shapes[:, 1:] == shapes[0, 1:]).all():
        return np.concatenate(arrays)
    joined = np.full([shapes[:, 0].sum(), *shapes[:, 1:].max(axis=0)], np.nan, arrays[0].dtype)
    for array, rows in zip(arrays, np.split(joined, shapes[:-1, 0].cumsum()), strict=True):
        rows[tuple(map(slice, array.shape))] = array
    return joined
