"""Operations on soft sets of objects [batch, spans, objects], in time linear in the scene."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

NEGLIGIBLE = 1e-4  # In answering, work that would get less weight than this is not done.
_MARGIN = 0.2


def firm(sets: tf.Tensor) -> tf.Tensor:
    """Snaps weights near 0 and 1 to those, so that leaks do not add up over a large scene.

    The gradient passes as if nothing had changed.
    """
    snapped = tf.clip_by_value((sets - _MARGIN) / (1 - 2 * _MARGIN), 0.0, 1.0)
    return sets + tf.stop_gradient(snapped - sets)


def ranks(amounts: tf.Tensor, cells: tf.Tensor, objects: tf.Tensor) -> tf.Tensor:
    """From 1 under each key, or 0 without a value. Texts are only equal or not."""
    is_there = objects[:, None] > 0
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


def only_where(
    needs: tf.Tensor,
    compute: Callable[..., tf.Tensor],
    arguments: Sequence[Any],
    otherwise: tf.Tensor,
    training: bool | None = None,
) -> tf.Tensor:
    """`compute(*arguments)` for the rows in which anything `needs` it, and `otherwise` elsewhere.

    Training computes every row, for the sake of its gradient.
    """
    if training:
        return compute(*arguments)
    is_needed = tf.reduce_any(needs, axis=list(range(1, needs.shape.rank)))

    def once(*_: tf.Tensor) -> tuple:
        rows = tf.where(is_needed)
        found = compute(*tf.nest.map_structure(lambda x: tf.gather_nd(x, rows), arguments))
        return False, tf.tensor_scatter_nd_update(otherwise, rows, found)

    # A loop of one turn or none. A `tf.cond` can hang in `runtime.on_this_thread`.
    return tf.while_loop(lambda is_due, _: is_due, once, (tf.reduce_any(needs), otherwise))[1]


def _starts(table: tf.Tensor) -> tf.Tensor:
    """Where each set begins in the flattened `table`. [batch, spans, 1]"""
    batch, spans, size = tf.unstack(tf.shape(table))
    return tf.reshape(tf.range(0, tf.size(table), size), [batch, spans, 1])


def neighbours(
    sets: tf.Tensor, weights: tf.Tensor, ends: tf.Tensor, forward: bool = False
) -> tf.Tensor:
    """How many of `sets` each object points at, or with `forward` how many point at it.

    Each edge has its `weights` [batch, spans, edges], and its subject and object side by side in
    `ends` [batch, 1, 2 * edges].
    """
    counts = tf.raw_ops.SparseTensorDenseMatMul(
        a_indices=tf.reshape(_starts(sets) + ends, [-1, 2]),
        a_values=tf.reshape(weights, [-1]),
        a_shape=tf.fill([2], tf.size(sets, tf.int64)),
        b=tf.reshape(sets, [-1, 1]),
        adjoint_a=forward,
    )
    return tf.reshape(counts, tf.shape(sets))


def standing(sets: tf.Tensor, ranks: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """How many others of `sets` each object exceeds, equals and falls short of, by its `ranks`."""
    has_value = tf.cast(ranks > 0, sets.dtype)
    sets, places = sets * has_value, _starts(sets) + tf.nn.relu(ranks - 1)
    counts = tf.math.unsorted_segment_sum(sets, places, tf.size(sets))
    up_to = tf.reshape(tf.cumsum(tf.reshape(counts, tf.shape(sets)), axis=2), [-1])
    level, up_to = tf.gather(counts, places), tf.gather(up_to, places)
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
