"""Where a chart keeps its spans. There is no model here, only indexing.

The spans of one width are a table [rows, starts, ...]. Their children are two tables [rows, starts,
splits, ...], with the two sides of each split. For width 3 of "abcd":

    left  = [[a, ab],      right = [[bc, c],
             [b, bc]]               [cd, d]]

For the next width, the new spans are appended to `left`, and prepended to `right`, which then moves
on by one word. Every table may be a nest of tensors.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

each = tf.nest.map_structure


class State(NamedTuple):
    """What the loop passes from one width to the next."""

    width: tf.Tensor  # of the spans to build next
    left: Any
    right: Any
    results: Any  # the recurrence's own, whose shapes do not change


Step = Callable[[State], State]


class Spans(Protocol):
    """A layout of the spans of one sentence for each row of a batch."""

    def of_words(self, values: Any) -> Any:
        """From [batch, words, ...] to a table of the spans of one word."""

    def narrow(self, words: Any, scenes: Any, width: tf.Tensor) -> tuple[Any, Any]:
        """For the spans of `width`: their first words' entries in a table from `of_words`, and
        `scenes` from [batch, ...] to [rows, ...]."""

    def children(self, state: State) -> tuple[Any, Any, tf.Tensor | None]:
        """The left and right children of the next width, and which splits are real, if not all."""

    def grow(self, left: Any, right: Any, as_left: Any, as_right: Any, width: tf.Tensor) -> tuple:
        """Adds the spans of `width` to the tables of children that they were made from."""

    def keep(self, kept: Any, table: Any, width: tf.Tensor | int) -> Any:
        """Stores what `roots` needs of each width's table. At width 1, `kept` is None."""

    def roots(self, kept: Any) -> Any:
        """Each sentence's widest span. [batch, ...]"""

    def total(self, values: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        """Sums [rows, starts] over each sentence's spans. [batch]"""

    def run(self, step: Step, state: State) -> State:
        """Builds every width from 2 up. `state` holds the words, as children of one split."""


class PackedSpans(Spans):
    """No padding: each span is a row of its own, with one start.

    The words of all sentences are ranked by how many words remain from them to their sentence's
    end. The spans of any width then start at the first few ranks. For "abc" and "de":

        rank       0    1    2    3    4
        width 1    a    b    d    c    e
        width 2    ab   bc   de
        width 3    abc

    Args:
        tokens: 0 pads. [batch, words]
    """

    def __init__(self, tokens: tf.Tensor) -> None:
        # An empty sentence keeps one word of padding, so that no table is empty.
        lengths = tf.maximum(tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32), 1)
        self._lengths = lengths
        remaining = lengths[:, None] - tf.range(tf.shape(tokens)[1])
        places = tf.cast(tf.where(remaining > 0), tf.int32)
        remaining, order = tf.math.top_k(tf.gather_nd(remaining, places), tf.shape(places)[0])
        self._places = tf.gather(places, order)  # by rank: the sentence, and the word in it
        self._ranks = tf.scatter_nd(self._places, tf.range(tf.size(order)), tf.shape(tokens))
        self._next = tf.gather_nd(tf.pad(self._ranks[:, 1:], [[0, 0], [0, 1]]), self._places)
        self._rows, self._longest = self._places[:, 0], tf.maximum(tf.reduce_max(lengths), 1)
        widths = tf.range(tf.shape(tokens)[1] + 1)[:, None]
        self._counts = tf.math.count_nonzero(remaining >= widths, 1, dtype=tf.int32)  # by width

    def of_words(self, values: Any) -> Any:
        return each(lambda x: tf.expand_dims(tf.gather_nd(x, self._places), 1), values)

    def narrow(self, words: Any, scenes: Any, width: tf.Tensor) -> tuple[Any, Any]:
        count = self._counts[width]
        rows = self._rows[:count]
        return each(lambda x: x[:count], words), each(lambda x: tf.gather(x, rows), scenes)

    def children(self, state: State) -> tuple[Any, Any, tf.Tensor | None]:
        count = self._counts[state.width]
        following = self._next[:count]
        # The gradient of a split is faster than a slice's.
        sizes = tf.stack([count, -1])
        left = each(lambda x: tf.split(x, sizes)[0], state.left)
        return left, each(lambda x: tf.gather(x, following), state.right), None

    def grow(self, left: Any, right: Any, as_left: Any, as_right: Any, width: tf.Tensor) -> tuple:
        return grow_unpadded(left, right, as_left, as_right)

    def keep(self, kept: Any, table: Any, width: tf.Tensor | int) -> Any:
        if kept is None:
            kept = each(self._new_array, table)
        return each(lambda array, x: array.write(width - 1, x), kept, table)

    def roots(self, kept: Any) -> Any:
        return self._gather(kept, self._lengths, self._ranks[:, 0])

    def spread(self, kept: Any) -> Any:
        """Every span. Where none fits there is junk. [batch, width - 1, start, ...]"""
        widths = tf.range(1, tf.shape(self._ranks)[1] + 1)[:, None]
        return self._gather(kept, widths, self._ranks[:, None])

    def total(self, values: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        rows = self._rows[: self._counts[width]]
        return tf.math.unsorted_segment_sum(values[:, 0], rows, tf.size(self._lengths))

    def run(self, step: Step, state: State) -> State:
        left, right = each(lambda x: tf.TensorShape([None, 1, None, x.shape[3]]), state[1:3])
        results = each(lambda _: tf.TensorShape(None), state.results)
        shapes = State(tf.TensorShape([]), left, right, results)
        return tf.while_loop(
            lambda state: state.width <= self._longest, lambda x: [step(x)], [state], [shapes]
        )[0]

    def _new_array(self, like: tf.Tensor) -> tf.TensorArray:
        shape = [None, *like.shape[1:]]
        return tf.TensorArray(like.dtype, self._longest, infer_shape=False, element_shape=shape)

    def _gather(self, kept: Any, widths: tf.Tensor, ranks: tf.Tensor) -> Any:
        ends = tf.cumsum(self._counts[1:])
        index = tf.minimum(tf.gather(ends - self._counts[1:], widths - 1) + ranks, ends[-1] - 1)
        return each(lambda array: tf.gather(tf.squeeze(array.concat(), 1), index), kept)


class PaddedSpans(Spans):
    """Shapes that depend on no sentence's length, as an export needs under XLA.

    Each sentence is a row. A few loops run in sequence, each on tables that are padded only for
    its own range of widths.

    Args:
        tokens: 0 pads. [batch, words]
        stages: How many loops. More waste less on padding, and take longer to compile. With one
            for each word, no split is padding.
    """

    def __init__(self, tokens: tf.Tensor, stages: int = 4) -> None:
        self._lengths = tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32)
        self._size = self._starts = tokens.shape[1]
        self._stages = stages
        self._splits = 1

    def of_words(self, values: Any) -> Any:
        return values

    def narrow(self, words: Any, scenes: Any, width: tf.Tensor) -> tuple[Any, Any]:
        return each(lambda x: x[:, : self._starts], words), scenes

    def children(self, state: State) -> tuple[Any, Any, tf.Tensor | None]:
        left = each(lambda x: x[:, :-1, :-1], state.left)
        right = each(lambda x: x[:, 1:, :-1], state.right)
        return left, right, tf.range(self._splits) < state.width - 1

    def grow(self, left: Any, right: Any, as_left: Any, as_right: Any, width: tf.Tensor) -> tuple:
        tables = grow_padded(left, right, as_left, as_right, width, self._splits)
        return each(lambda x: pad_axis(x, axis=1, size=self._starts + 1), tables)

    def keep(self, kept: Any, table: Any, width: tf.Tensor | int) -> Any:
        firsts = each(lambda x: x[:, 0], table)
        return firsts if kept is None else choose(self._lengths == width, firsts, kept)

    def roots(self, kept: Any) -> Any:
        return kept

    def total(self, values: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        within = tf.range(self._starts) + width <= self._lengths[:, None]
        return tf.reduce_sum(tf.where(within, values, 0.0), axis=1)

    def run(self, step: Step, state: State) -> State:
        stages = range(self._stages + 1)
        edges = sorted({2 + (self._size - 1) * stage // self._stages for stage in stages})
        for first, end in itertools.pairwise(edges):
            self._starts, self._splits = self._size - first + 1, end - 2
            # One spare start and split hold what the next width needs.
            left, right = each(lambda x: x[:, : self._starts + 1], state[1:3])
            left, right = each(lambda x: pad_axis(x, axis=2, size=self._splits + 1), (left, right))
            state = run_widths(step, state._replace(left=left, right=right), range(first, end))
        return state


def grow_unpadded(left: Any, right: Any, as_left: Any, as_right: Any) -> tuple:
    """As `Spans.grow`, for tables in which every split is real."""
    return (
        each(lambda old, new: tf.concat([old, tf.expand_dims(new, 2)], 2), left, as_left),
        each(lambda old, new: tf.concat([tf.expand_dims(new, 2), old], 2), right, as_right),
    )


def grow_padded(
    left: Any, right: Any, as_left: Any, as_right: Any, width: tf.Tensor, splits: int
) -> tuple:
    """As `Spans.grow`, for tables with `splits` splits, to which it adds a spare one."""

    def append(old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
        place = tf.range(splits + 1)[:, None] == width - 1
        return tf.where(place, new[:, :, None], pad_axis(old, axis=2, size=splits + 1))

    right = each(lambda old, new: tf.concat([new[:, :, None], old], 2), right, as_right)
    return each(append, left, as_left), right


def run_widths(step: Step, state: State, widths: range) -> State:
    """One loop, of the kind whose gradient XLA can compile."""
    return tf.while_loop(
        lambda state: state.width < widths.stop,
        lambda state: [step(state)],
        [state],
        maximum_iterations=len(widths),
    )[0]


def choose(rows: tf.Tensor, chosen: Any, others: Any) -> Any:
    """`chosen` where `rows` [batch] is true, and `others` elsewhere, in the shape of those."""

    def one(new: tf.Tensor, old: tf.Tensor) -> tf.Tensor:
        where = tf.reshape(rows, [-1, *[1] * (old.shape.rank - 1)])
        return tf.ensure_shape(tf.where(where, new, old), old.shape)

    return each(one, chosen, others)


def pad_axis(table: tf.Tensor, axis: int, size: int) -> tf.Tensor:
    """With ones, which are safe to divide by."""
    growth = [[0, size - have if at == axis else 0] for at, have in enumerate(table.shape)]
    return tf.pad(table, growth, constant_values=1)
