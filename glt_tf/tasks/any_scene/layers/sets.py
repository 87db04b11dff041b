"""Operations on soft sets of objects [batch, spans, objects], in time linear in the scene."""

from collections.abc import Mapping

import tensorflow as tf

Tensors = Mapping[str, tf.Tensor]
_MARGIN = 0.2


def firm(sets: tf.Tensor) -> tf.Tensor:
    """Snaps weights near 0 and 1 to those, so that leaks do not add up over a large scene.

    The gradient passes as if nothing had changed.
    """
    snapped = tf.clip_by_value((sets - _MARGIN) / (1 - 2 * _MARGIN), 0.0, 1.0)
    return sets + tf.stop_gradient(snapped - sets)


def ranks(inputs: Tensors, keys: tf.Tensor) -> tf.Tensor:
    """From 1 under each of `keys`, or 0 without a value. Texts are only equal or not."""
    amounts, cells = (tf.gather(inputs[x], keys, batch_dims=1) for x in ("amounts", "cells"))
    is_there = inputs["objects"][:, None] > 0
    has_amount = is_there & ~tf.math.is_nan(amounts)
    is_ordered = tf.reduce_any(has_amount, axis=2, keepdims=True)
    values = tf.where(is_ordered, amounts, tf.cast(cells, tf.float64))
    has_value = tf.where(is_ordered, has_amount, is_there & (cells > 0))
    flat = tf.reshape(tf.where(has_value, values, 0.0), [-1, tf.shape(values)[2]])
    smaller = tf.reshape(tf.searchsorted(tf.sort(flat), flat), tf.shape(values))
    return tf.where(has_value, smaller + 1, 0)


class Groups:
    """The entries of int32 `values` that are equal, and have one index on the first `axes`."""

    def __init__(self, values: tf.Tensor, axes: int) -> None:
        rows = tf.reshape(values, [tf.reduce_prod(tf.shape(values)[:axes]), -1])
        starts = tf.range(tf.shape(rows, tf.int64)[0])[:, None] * (1 << 32)
        distinct, ids = tf.unique(tf.reshape(starts + tf.cast(rows, tf.int64), [-1]))
        self._ids, self._count = tf.reshape(ids, tf.shape(values)), tf.size(distinct)

    def total(self, weights: tf.Tensor) -> tf.Tensor:
        """Of each entry's group."""
        return tf.gather(tf.math.unsorted_segment_sum(weights, self._ids, self._count), self._ids)

    def greatest(self, weights: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.unsorted_segment_max(weights, self._ids, self._count), self._ids)


class Table:
    """Indexes the last axis of any tensor shaped like `sets`, widened by `spare` entries."""

    def __init__(self, sets: tf.Tensor, spare: int = 0) -> None:
        self._shape = tf.shape(sets) + [0, 0, spare]
        self._size = tf.reduce_prod(self._shape)
        batch, spans, size = tf.unstack(self._shape)
        self._starts = tf.reshape(tf.range(0, self._size, size), [batch, spans, 1])

    def places(self, indices: tf.Tensor) -> tf.Tensor:
        return self._starts + indices

    def take(self, values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(values, [-1]), places)

    def add(self, values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.math.unsorted_segment_sum(values, places, self._size), self._shape)


def neighbours(
    sets: tf.Tensor, weights: tf.Tensor, graph: Tensors, forward: bool = False
) -> tf.Tensor:
    """How many of `sets` each object points at, or with `forward` how many point at it."""
    table, ends = Table(sets), (graph["subjects"], graph["targets"])
    start, end = (table.places(tf.expand_dims(x, 1)) for x in (ends if forward else ends[::-1]))
    return table.add(table.take(sets, start) * weights, end)


def standing(sets: tf.Tensor, ranks: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """How many others of `sets` each object exceeds, equals and falls short of, by its `ranks`."""
    has_value = tf.cast(ranks > 0, sets.dtype)
    table, sets = Table(sets, spare=1), sets * has_value
    places = table.places(ranks)
    counts = table.add(sets, places)
    level, up_to = table.take(counts, places), table.take(tf.cumsum(counts, axis=2), places)
    return up_to - level, level - sets, tf.reduce_sum(sets, 2, True) - up_to, has_value


def holds(gap: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
    """Whether two counts that differ by `gap` are in that `order`. Far off, it still slopes."""
    above, below = (0.5 + 0.5 * x * tf.math.rsqrt(x * x + 0.002) for x in (gap - 0.5, -gap - 0.5))
    greater, equal, less = tf.split(order, 3, axis=-1)
    return greater * above + equal * (1 - above - below) + less * below


def leading(counts: tf.Tensor, among: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
    """Whether each count is the greatest, or the least, of those where `among` is true."""
    scores = tf.where(order[..., :1] >= order[..., 2:], counts, -counts)
    best = tf.reduce_max(tf.where(among, scores, -1e9), axis=-1, keepdims=True)
    return tf.clip_by_value(1 + 2 * (scores - tf.stop_gradient(best)), 0.0, 1.0)
