"""Joins waiting requests into batches, from a queue of bounded length."""

import asyncio
import concurrent.futures
import dataclasses
from collections.abc import Sequence

import numpy as np

from serving.errors import Code, ServingError, invalid
from serving.json_tensors import Tensors
from serving.local.servable import Servable
from serving.local.settings import Batching

MAX_PADDED_NUMBERS = 1 << 24  # in a joined batch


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

    @property
    def width(self) -> int:
        return sum(array.size for array in self.inputs.values()) // max(self.rows, 1)


class Batcher:
    """A lone request runs at once, and under load batches grow by themselves.

    Make it inside the event loop. Without `join`, every request runs alone.
    """

    def __init__(self, settings: Batching, join: bool, max_queued_bytes: int) -> None:
        self._settings, self._join, self._max_bytes = settings, join, max_queued_bytes
        self._queue: list[Job] = []
        self._rows = self._bytes = 0  # in the queue
        self._changed = asyncio.Event()
        self._pool = concurrent.futures.ThreadPoolExecutor(settings.num_batch_threads, "glt-batch")
        self._workers = [
            asyncio.create_task(self._work()) for _ in range(settings.num_batch_threads)
        ]

    async def run(self, job: Job) -> Tensors:
        capacity = self._settings.capacity
        if job.rows > capacity:
            raise invalid(f"{job.rows:,} rows in one request, over the limit of {capacity:,}")
        if self._rows + job.rows > capacity or self._bytes > self._max_bytes:
            raise ServingError(Code.UNAVAILABLE, "The batch scheduling queue is full")
        self._queue.append(job)
        self._count(job, 1)
        self._changed.set()
        try:
            return await job.result
        finally:
            if job.result.cancelled() and job in self._queue:  # Its deadline has passed.
                self._remove(job)

    async def close(self) -> None:
        for worker in self._workers:
            worker.cancel()
        await asyncio.gather(*self._workers, return_exceptions=True)
        self._pool.shutdown()

    async def _work(self) -> None:
        settings = self._settings
        while True:
            while not self._queue:
                self._changed.clear()
                await self._changed.wait()
            if self._join and self._rows < settings.max_batch_size:
                await asyncio.sleep(settings.batch_timeout_micros / 1e6)
            if self._queue:
                await self._finish(self._take())

    def _take(self) -> list[Job]:
        """The oldest job, and those that can join it."""
        jobs = self._queue[:1]
        kind, rows, width = jobs[0].kind, jobs[0].rows, jobs[0].width
        for job in self._queue[1 : self._settings.max_batch_size if self._join else 1]:
            more, wider = rows + job.rows, max(width, job.width)
            fits = more <= self._settings.max_batch_size and more * wider <= MAX_PADDED_NUMBERS
            if fits and job.kind == kind:
                jobs.append(job)
                rows, width = more, wider
        for job in jobs:
            self._remove(job)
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

    def _remove(self, job: Job) -> None:
        self._queue.remove(job)
        self._count(job, -1)

    def _count(self, job: Job, sign: int) -> None:
        self._rows += sign * max(job.rows, 1)
        for array in job.inputs.values():
            self._bytes += sign * (
                sum(map(len, array.flat)) if array.dtype == object else array.nbytes
            )


def _run(jobs: Sequence[Job]) -> list[Tensors]:
    first = jobs[0]
    if len(jobs) == 1:
        return [first.servable.run(first.signature, first.inputs, first.wanted)]
    inputs = {name: _concatenate([job.inputs[name] for job in jobs]) for name in first.inputs}
    outputs = first.servable.run(first.signature, inputs, first.wanted)
    edges = np.cumsum([0, *(job.rows for job in jobs)])
    if any(len(array) != edges[-1] for array in outputs.values()):
        raise ServingError(
            Code.FAILED_PRECONDITION, "the outputs do not have one entry for each row"
        )
    return [
        {name: array[edges[index] : edges[index + 1]] for name, array in outputs.items()}
        for index in range(len(jobs))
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
