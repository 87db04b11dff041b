"""Packed spans with static shapes. `spans.PackedSpans` describes the ranks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from glt_tf.chart.plans import STAGES
from glt_tf.chart.spans import Spans, State, Step, choose, each, grow_padded, pad_axis, run_widths


class StagedSpans(Spans):
    """One loop runs for each stage of widths, on tables with that stage's rows and splits.

    Args:
        tokens: 0 pads. [batch, words]
        room: For each stage, at least as many as there are spans of its first width.
        every_width: Whether each width gets a loop of its own, so that no split is padding.
    """

    def __init__(self, tokens: tf.Tensor, room: Sequence[int], every_width: bool = False) -> None:
        batch, words = tokens.shape
        self._room, self._every_width = room, every_width
        self._lengths = tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32)
        remaining = tf.reshape(self._lengths[:, None] - tf.range(words), [-1])
        self._count = min(batch * words, batch + room[0])
        self._remaining, self._places = tf.math.top_k(remaining, self._count)  # by rank
        ranks = tf.scatter_nd(self._places[:, None], tf.range(self._count), [batch * words + 1])
        self._next, self._firsts = tf.gather(ranks, self._places + 1), ranks[:-1:words]
        self._rows = self._places // words
        self._splits = 1

    def of_words(self, values: Any) -> Any:
        def ranked(x: tf.Tensor) -> tf.Tensor:
            return _take(tf.reshape(x, [x.shape[0] * x.shape[1], 1, *x.shape[2:]]), self._places)

        return each(ranked, values)

    def of_scenes(self, values: Any) -> Any:
        self._scenes = values  # `run` gathers them before each loop, not in it.
        return values

    def narrow(self, words: Any, scenes: Any, width: tf.Tensor) -> tuple[Any, Any]:
        return each(lambda x: x[: self._count], words), self._stage_scenes

    def children(self, state: State) -> tuple[Any, Any, tf.Tensor | None]:
        left, right = each(lambda x: x[:, :, :-1], state[1:3])
        return left, right, tf.range(self._splits) < state.width - 1

    def grow(self, left: Any, right: Any, as_left: Any, as_right: Any, width: tf.Tensor) -> tuple:
        left, right = grow_padded(left, right, as_left, as_right, width, self._splits)
        return left, self._moved_on(right)

    def keep(self, kept: Any, table: Any, width: tf.Tensor | int) -> Any:
        firsts = each(lambda x: _take(x[:, 0], self._firsts), table)
        return firsts if kept is None else choose(self._lengths == width, firsts, kept)

    def roots(self, kept: Any) -> Any:
        return kept

    def total(self, values: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        real = tf.where(self._remaining[: self._count] >= width, values[:, 0], 0.0)
        own = self._rows[: self._count] == tf.range(self._lengths.shape[0])[:, None]
        return tf.reduce_sum(tf.where(own, real, 0.0), axis=1)

    def run(self, step: Step, state: State) -> State:
        state = state._replace(right=self._moved_on(state.right))
        for widths, room in self._loops():
            self._count, self._splits = min(room, self._count), widths[-1] - 1
            self._stage_scenes = each(lambda x: _take(x, self._rows[: self._count]), self._scenes)
            # One spare split holds what the next width needs.
            left, right = each(
                lambda x: pad_axis(x[: self._count], 2, self._splits + 1), state[1:3]
            )
            state = run_widths(step, state._replace(left=left, right=right), widths)
        return state

    def _loops(self) -> Iterator[tuple[range, int]]:
        for widths, room in zip(STAGES, self._room, strict=True):
            if room and self._every_width:
                yield from ((range(width, width + 1), room) for width in widths)
            elif room:
                yield widths, room

    def _moved_on(self, right: Any) -> Any:
        """Gives each row the right children that start at its next word."""
        return each(lambda x: _take(x, self._next[: self._count]), right)


def _take(table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """`tf.gather`, with a dense gradient, which XLA can compile in a loop. Rows are clipped."""
    size, rows = table.shape[0], tf.minimum(rows, table.shape[0] - 1)

    @tf.custom_gradient
    def gather(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return tf.gather(table, rows), lambda d: tf.math.unsorted_segment_sum(d, rows, size)

    return gather(table) if table.dtype.is_floating else tf.gather(table, rows)
