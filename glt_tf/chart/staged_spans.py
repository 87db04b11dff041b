"""Packed spans with static shapes. `spans.PackedSpans` describes the ranks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from glt_tf.chart.plans import STAGES
from glt_tf.chart.spans import (
    Spans,
    State,
    Step,
    choose,
    each,
    grow_padded,
    grow_unpadded,
    pad_axis,
    run_widths,
)


class StagedSpans(Spans):
    """Each stage of widths runs on tables with that stage's rows and splits.

    A stage of one width runs without a loop. No split is then padding, and XLA keeps nothing for
    the gradient that it would have to copy.

    Args:
        tokens: 0 pads. [batch, words]
        room: For each stage, at least as many as there are spans of its first width.
        every_width: Whether each width is a stage of its own.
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
        self._previous = tf.gather(tf.concat([[self._count], ranks], 0), self._places)
        self._previous = tf.where(self._places % words > 0, self._previous, self._count)
        self._rows = self._places // words
        self._splits = 0  # of a loop's padded tables, or 0 before the first loop

    def of_words(self, values: Any) -> Any:
        def ranked(x: tf.Tensor) -> tf.Tensor:
            return _take(tf.reshape(x, [x.shape[0] * x.shape[1], 1, *x.shape[2:]]), self._places)

        return each(ranked, values)

    def narrow(self, words: Any, scenes: Any, width: tf.Tensor) -> tuple[Any, Any]:
        rows = self._rows[: self._count]
        return each(lambda x: x[: self._count], words), each(lambda x: _take(x, rows), scenes)

    def children(self, state: State) -> tuple[Any, Any, tf.Tensor | None]:
        if not self._splits:
            return state.left, state.right, None
        left, right = each(lambda x: x[:, :, :-1], state[1:3])
        return left, right, tf.range(self._splits) < state.width - 1

    def grow(self, left: Any, right: Any, as_left: Any, as_right: Any, width: tf.Tensor) -> tuple:
        if not self._splits:
            return grow_unpadded(left, right, as_left, as_right)
        left, right = grow_padded(left, right, as_left, as_right, width, self._splits)
        return left, self._moved_on(right)

    def keep(self, kept: Any, table: Any, width: tf.Tensor | int) -> Any:
        firsts = each(lambda x: _take(x[:, 0], self._firsts), table)
        return firsts if kept is None else choose(self._lengths == width, firsts, kept)

    def roots(self, kept: Any) -> Any:
        return kept

    def total(self, values: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        real = tf.where(self._remaining[: self._count] >= width, values[:, 0], 0.0)
        return tf.math.unsorted_segment_sum(real, self._rows[: self._count], self._lengths.shape[0])

    def run(self, step: Step, state: State) -> State:
        for widths, room in self._stages():
            self._count = min(room, self._count)
            left, right = each(lambda x: x[: self._count], state[1:3])
            if not self._splits:  # A loop has done so already.
                right = self._moved_on(state.right)
            state = State(tf.constant(widths[0]), left, right, state.results)
            state = step(state) if len(widths) == 1 else self._loop(step, state, widths)
        return state

    def _loop(self, step: Step, state: State, widths: range) -> State:
        self._splits = widths[-1] - 1
        # One spare split holds what the next width needs.
        left, right = each(lambda x: pad_axis(x, 2, self._splits + 1), state[1:3])
        return run_widths(step, state._replace(left=left, right=right), widths)

    def _stages(self) -> Iterator[tuple[range, int]]:
        for widths, room in zip(STAGES, self._room, strict=True):
            if room and self._every_width:
                yield from ((range(width, width + 1), room) for width in widths)
            elif room:
                yield widths, room

    def _moved_on(self, right: Any) -> Any:
        """Gives each row the right children that start at its next word."""

        def move(table: tf.Tensor) -> tf.Tensor:
            return _take(table, self._next[: self._count], self._previous[: table.shape[0]])

        return each(move, right)


def _take(table: tf.Tensor, rows: tf.Tensor, takers: tf.Tensor | None = None) -> tf.Tensor:
    """`tf.gather`, with a dense gradient, which XLA can compile in a loop. Rows are clipped.

    If no row that matters is taken twice, `takers` can give each one's place in `rows`, or a place
    past their end. The gradient is then a gather too, and not a scatter.
    """
    size, count, rows = table.shape[0], rows.shape[0], tf.minimum(rows, table.shape[0] - 1)

    def gradient(d: tf.Tensor) -> tf.Tensor:
        if takers is None:
            return tf.math.unsorted_segment_sum(d, rows, size)
        taken = tf.gather(d, tf.minimum(takers, count - 1))
        return choose(takers < count, taken, tf.zeros_like(table))

    @tf.custom_gradient
    def gather(table: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return tf.gather(table, rows), gradient

    return gather(table) if table.dtype.is_floating else tf.gather(table, rows)
