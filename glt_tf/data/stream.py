"""The order in which training sees its examples.

A batch is a pure function of the seed and a `Position`, so a resumed run continues exactly.
"""

import concurrent.futures
import dataclasses
import time
from collections.abc import Callable, Sequence

import numpy as np

from glt_tf.data.batch import Batch, Examples


@dataclasses.dataclass(frozen=True)
class Position:
    """How far into the data a run is."""

    block: int = 0  # a freshly generated pool of examples, or an epoch over a fixed one
    offset: int = 0  # examples taken from this block


class Stream:
    """Shuffled batches from a sequence of blocks. The next block is made in the background.

    Args:
        make_block: Returns the same examples whenever it gets the same block number.
        batch_size: Every batch has exactly this many rows.
        seed: Decides the order within blocks.
        passes: How many times each block is gone through.
        by_length: Whether each batch has questions of about one length, as stories always have.
    """

    def __init__(
        self,
        make_block: Callable[[int], Examples],
        batch_size: int,
        seed: int,
        passes: int = 1,
        by_length: bool = False,
    ) -> None:
        self._by_length = by_length
        self._passes = passes
        self._make_block = make_block
        self._batch_size = batch_size
        self._seed = seed
        self._worker = concurrent.futures.ThreadPoolExecutor(1, "glt-data")
        self._blocks: dict[int, concurrent.futures.Future[Examples]] = {}
        self._order: tuple[tuple[int, int], np.ndarray] | None = None
        self.seconds_waited = 0.0

    def prepare(self, block: int) -> None:
        """Starts making `block` and the one after it."""
        self._blocks = {
            index: self._blocks.get(index) or self._worker.submit(self._make_block, index)
            for index in (block, block + 1)
        }

    def take(self, position: Position, max_words: int) -> tuple[Batch, np.ndarray, Position]:
        """A batch of questions with at most `max_words` tokens, its answers, and the next position.

        A block lasts as long under any limit, so under a tight one its short questions repeat.
        """
        (whole,), after = self.take_shards(position, max_words, [slice(None)])
        return *whole, after

    def take_shards(
        self, position: Position, max_words: int, shards: Sequence[slice]
    ) -> tuple[list[tuple[Batch, np.ndarray]], Position]:
        """As `take`, but reads only these parts of the batch."""
        self.prepare(position.block)
        started = time.perf_counter()
        examples = self._blocks[position.block].result()
        self.seconds_waited += time.perf_counter() - started
        key = (position.block, max_words)
        if self._order is None or self._order[0] != key:
            allowed = np.flatnonzero(examples.lengths <= max(max_words, examples.lengths.min()))
            rng = np.random.default_rng([self._seed, *key])
            order = rng.permutation(allowed)
            if examples.story_sizes is not None or self._by_length:
                order = _bucketed(rng, order, examples, self._batch_size)
            self._order = key, order
        end = position.offset + self._batch_size
        rows = self._order[1].take(np.arange(position.offset, end), mode="wrap")
        used_up = end >= len(examples) * self._passes
        after = Position(position.block + 1) if used_up else Position(position.block, end)
        return [examples.batch(rows[shard]) for shard in shards], after

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def _bucketed(
    rng: np.random.Generator, order: np.ndarray, examples: Examples, batch_size: int
) -> np.ndarray:
    """Shuffled batches of about one length. The jitter keeps tasks mixed."""
    order = np.resize(order, -(-len(order) // batch_size) * batch_size)
    if examples.groups is None:
        jitter = rng.uniform(1, 1.3, len(order))
    else:
        jitter = rng.uniform(1, 1.3, examples.groups.max() + 1)[examples.groups[order]]
    by_size = order[np.argsort((examples.lengths[order] + 2) * jitter)]
    return rng.permutation(by_size.reshape(-1, batch_size)).ravel()
