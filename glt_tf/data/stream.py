"""The order in which training sees its examples.

A batch is a pure function of the seed, a `Position` and the `Focus`, so a run resumes exactly.
"""

import concurrent.futures
import dataclasses
import time
from collections.abc import Callable

import numpy as np

from glt_tf.data.batch import Batch, Examples
from glt_tf.data.focus import Focus, kinds_of


@dataclasses.dataclass(frozen=True)
class Position:
    """How far into the data a run is."""

    block: int = 0  # a freshly generated pool of examples, or an epoch over a fixed one
    offset: int = 0  # examples taken from this block


class _Pool:
    """The rows of a block that are short enough, or else its shortest."""

    def __init__(self, examples: Examples, max_words: int, rng: np.random.Generator) -> None:
        allowed = np.flatnonzero(examples.lengths <= max(max_words, examples.lengths.min()))
        self.shuffled = rng.permutation(allowed)
        kinds = kinds_of(examples.lengths[allowed], examples.answers[allowed])
        self._by_kind = allowed[np.argsort(kinds, kind="stable")]
        self._counts = np.bincount(kinds)

    def draw(self, rng: np.random.Generator, size: int, weights: np.ndarray) -> np.ndarray:
        mass = self._counts * weights[: len(self._counts)]
        kinds = rng.choice(len(mass), size, p=mass / mass.sum())
        starts = np.cumsum(self._counts) - self._counts
        return self._by_kind[starts[kinds] + rng.integers(self._counts[kinds])]


class Stream:
    """Shuffled batches from a sequence of blocks. The next block is made in the background.

    Args:
        make_block: Returns the same examples whenever it gets the same block number.
        batch_size: Every batch has exactly this many rows.
        seed: Decides the order within blocks.
        passes: How many times each block is gone through.
    """

    def __init__(
        self, make_block: Callable[[int], Examples], batch_size: int, seed: int, passes: int = 1
    ) -> None:
        self._passes = passes
        self._make_block = make_block
        self._batch_size = batch_size
        self._seed = seed
        self._worker = concurrent.futures.ThreadPoolExecutor(1, "glt-data")
        self._blocks: dict[int, concurrent.futures.Future[Examples]] = {}
        self._pool: tuple[tuple[int, int], _Pool] | None = None
        self.seconds_waited = 0.0

    def prepare(self, block: int) -> None:
        """Starts making `block` and the one after it."""
        self._blocks = {
            index: self._blocks.get(index) or self._worker.submit(self._make_block, index)
            for index in (block, block + 1)
        }

    def take(
        self, position: Position, max_words: int, focus: Focus | None = None
    ) -> tuple[Batch, np.ndarray, Position]:
        """A batch of questions with at most `max_words` tokens, its answers, and the next position.

        A block lasts as long under any limit, so under a tight one its short questions repeat.
        With a `focus`, questions are drawn by its weights, with replacement.
        """
        self.prepare(position.block)
        started = time.perf_counter()
        examples = self._blocks[position.block].result()
        self.seconds_waited += time.perf_counter() - started
        key = (position.block, max_words)
        if self._pool is None or self._pool[0] != key:
            self._pool = key, _Pool(examples, max_words, np.random.default_rng([self._seed, *key]))
        pool, end = self._pool[1], position.offset + self._batch_size
        if focus is None:
            rows = pool.shuffled.take(np.arange(position.offset, end), mode="wrap")
        else:
            rng = np.random.default_rng([self._seed, *key, end])
            rows = pool.draw(rng, self._batch_size, focus.weights())
        used_up = end >= len(examples) * self._passes
        after = Position(position.block + 1) if used_up else Position(position.block, end)
        return *examples.batch(rows), after

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
