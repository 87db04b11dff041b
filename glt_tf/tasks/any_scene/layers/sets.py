"""Operations on soft sets of objects [batch, spans, objects], in time linear in the scene."""

import tensorflow as tf

from glt_tf.layers.linear import matmul
from glt_tf.tasks.any_scene import sheet

Graph = dict[str, tf.Tensor]  # see `read_graph`
_MARGIN = 0.2


def firm(sets: tf.Tensor) -> tf.Tensor:
    """Snaps weights near 0 and 1 to those, so that leaks do not add up over a large scene.

    The gradient passes as if nothing had changed.
    """
    snapped = tf.clip_by_value((sets - _MARGIN) / (1 - 2 * _MARGIN), 0.0, 1.0)
    return sets + tf.stop_gradient(snapped - sets)


def read_graph(features: tf.Tensor) -> Graph:
    """A sheet's objects, ranks [batch, keys, objects], and edges [batch, relations, edges]."""
    edges = tf.reshape(features[..., sheet.EDGES], [tf.shape(features)[0], -1, 4])
    subjects, targets, relations = tf.unstack(tf.cast(edges[..., :3], tf.int32), axis=-1)
    return {
        "is_object": features[:, None, :, sheet.IS_OBJECT.start],
        "ranks": tf.cast(tf.transpose(features[..., sheet.RANKS], [0, 2, 1]), tf.int32),
        "subjects": subjects,
        "targets": targets,
        "weights": tf.one_hot(relations, sheet.RELATIONS, axis=1) * edges[:, None, :, 3],
    }


class Table:
    """Indexes the last axis of any tensor shaped like `sets`, widened by `spare` entries."""

    def __init__(self, sets: tf.Tensor, spare: int = 0) -> None:
        batch, spans, size = tf.unstack(tf.shape(sets))
        self._shape = batch, spans, size + spare
        self._starts = tf.reshape(tf.range(batch * spans) * (size + spare), [batch, spans, 1])

    def places(self, indices: tf.Tensor) -> tf.Tensor:
        return self._starts + indices

    def take(self, values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(values, [-1]), places)

    def add(self, values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        batch, spans, size = self._shape
        sums = tf.math.unsorted_segment_sum(values, places, batch * spans * size)
        return tf.reshape(sums, self._shape)


def neighbours(sets: tf.Tensor, operator: tf.Tensor, graph: Graph, forward: bool) -> tf.Tensor:
    """How many of `sets` point at each object, or else how many it points at."""
    weights = matmul(operator[..., sheet.RELATION], graph["weights"])
    table, ends = Table(sets), (graph["subjects"], graph["targets"])
    start, end = (table.places(x[:, None]) for x in (ends if forward else ends[::-1]))
    return table.add(table.take(sets, start) * weights, end)


def standing(sets: tf.Tensor, operator: tf.Tensor, graph: Graph) -> tuple[tf.Tensor, ...]:
    """Under the operator's key: how many others of `sets` each object exceeds, equals and falls
    short of, and whether it has a value at all."""
    key = tf.argmax(operator[..., sheet.KEY], axis=-1, output_type=tf.int32)
    by_key = tf.reshape(graph["ranks"], [-1, tf.shape(sets)[2]])
    ranks = tf.gather(by_key, key + sheet.KEYS * tf.range(tf.shape(key)[0])[:, None])
    has_value = tf.cast(ranks > 0, sets.dtype)
    table, sets = Table(sets, spare=1), sets * has_value
    places = table.places(ranks)
    counts = table.add(sets, places)
    level, up_to = table.take(counts, places), table.take(tf.cumsum(counts, axis=2), places)
    return up_to - level, level - sets, tf.reduce_sum(sets, 2, True) - up_to, has_value


def relate(sets: tf.Tensor, operator: tf.Tensor, graph: Graph, forward: bool) -> tf.Tensor:
    """What stands in the operator's relation to any of `sets`, or with `forward` the converse."""
    sets, operator = firm(sets), tf.stop_gradient(operator)
    linked = tf.minimum(neighbours(sets, operator, graph, forward), 1.0)
    return tf.maximum(linked, compare(sets, operator, graph, forward))


def compare(sets: tf.Tensor, operator: tf.Tensor, graph: Graph, forward: bool = False) -> tf.Tensor:
    """What is in the operator's order to any of `sets`, under its key."""
    exceeds, equals, falls_short, has_value = standing(sets, operator, graph)
    if forward:
        exceeds, falls_short = falls_short, exceeds
    greater, equal, less = tf.split(operator[..., sheet.ORDER], 3, axis=-1)
    ordered = tf.minimum(greater * exceeds + equal * equals + less * falls_short, 1.0)
    return ordered * has_value * tf.reduce_max(operator[..., sheet.KEY], axis=-1, keepdims=True)


def holds(gap: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
    """Whether two counts that differ by `gap` are in that `order`. Far off, it still slopes."""
    above, below = (0.5 + 0.5 * x * tf.math.rsqrt(x * x + 0.002) for x in (gap - 0.5, -gap - 0.5))
    greater, equal, less = tf.split(order, 3, axis=-1)
    return greater * above + equal * (1 - above - below) + less * below


def by_option(features: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """From the words' `values` [batch, words, size] to the options' [batch, options, size].

    It uses no matrix product, as on a GPU TF32 would round every odd slot over 2048.
    """
    marks = features[:, : tf.shape(values)[1], sheet.OPTION]
    return tf.reduce_sum(marks[..., None] * values[:, :, None], axis=1)


def matches(features: tf.Tensor, words: tf.Tensor | int) -> tf.Tensor:
    """[batch, words, objects]"""
    return tf.transpose(features[..., sheet.MATCHES][..., :words], [0, 2, 1])
