"""The modules for labelled scenes. Each applies a child's operator, which `leaves` defines."""

# The chart passes a module the further arguments that it names.
# mypy: disable-error-code=override

from collections.abc import Mapping
from functools import partial

import keras
import tensorflow as tf

from glt_tf.layers.linear import matmul
from glt_tf.layers.modules.base import DenotationModule
from glt_tf.tasks.any_scene.layers import leaves, sets

Tensors = Mapping[str, tf.Tensor]


@keras.saving.register_keras_serializable(package="glt_tf")
class Negate(DenotationModule):
    """Keeps what is on the left and not on the right: "boxes that are not | red"."""

    def applies(self, left_operator: tf.Tensor) -> tf.Tensor:
        return left_operator[..., leaves.NEGATES]

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, objects: tf.Tensor
    ) -> tf.Tensor:
        return tf.minimum(left, 1 - right)


class Tabled(DenotationModule):
    """Its `prepared` has the whole batch's tables from `leaves.operators`, and each span's row.

    The tables are as large as the scenes, so the chart does not copy them for every span.
    """

    tables = "relates"

    def per_scene(self, objects: tf.Tensor) -> Tensors:
        return {"rows": tf.range(tf.shape(objects)[0])}


@keras.saving.register_keras_serializable(package="glt_tf")
class Relate(Tabled):
    """Keeps a relation's subjects: "carrying | the pallet", "heavier than | the mug".

    With a tally, it keeps them by how many they are related to: "shelf with the most | boxes".
    """

    def applies(self, left_operator: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(left_operator[..., leaves.RELATION], axis=-1, keepdims=True)

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        left_operator: tf.Tensor,
        prepared: Tensors,
        training: bool | None = None,
    ) -> tf.Tensor:
        def refine(
            counts: tf.Tensor,
            related: tf.Tensor,
            left: tf.Tensor,
            right: tf.Tensor,
            operator: tf.Tensor,
            rows: tf.Tensor,
        ) -> tf.Tensor:
            amount, number = operator[..., leaves.AMOUNT], operator[..., leaves.NUMBER]
            tallied = tf.where(
                operator[..., leaves.LEADS] > 0.5,
                sets.leading(counts, left > 0.5, amount),
                sets.holds(counts - number, amount),
            )
            kept = tf.where(operator[..., leaves.TALLIES] > 0.5, tallied, related)
            others = tf.stop_gradient(_linked(prepared, False, 1 - right, operator, rows))
            return kept * tf.where(operator[..., leaves.ONLY] > 0.5, tf.nn.relu(1 - others), 1.0)

        operator = tf.stop_gradient(left_operator)
        counts, related = _related(right, operator, prepared, training)
        is_refined = tf.maximum(operator[..., leaves.TALLIES], operator[..., leaves.ONLY]) > 0.5
        given = counts, related, left, right, operator, prepared["rows"]
        return tf.minimum(left, sets.only_where(is_refined, refine, given, related, training))


@keras.saving.register_keras_serializable(package="glt_tf")
class RelateBack(Tabled):
    """Keeps a relation's objects: "the forklift is | carrying"."""

    def applies(self, right_operator: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(right_operator[..., leaves.RELATION], axis=-1, keepdims=True)

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        right_operator: tf.Tensor,
        prepared: Tensors,
        training: bool | None = None,
    ) -> tf.Tensor:
        _, related = _related(left, right_operator, prepared, training, forward=True)
        return tf.minimum(right, related)


@keras.saving.register_keras_serializable(package="glt_tf")
class Rank(Tabled):
    """Keeps the first, or n-th, of what is on both sides: "second heaviest | box"."""

    tables = "ranks"

    def applies(self, left_operator: tf.Tensor, right_operator: tf.Tensor) -> tf.Tensor:
        marks = tf.maximum(left_operator, right_operator)[..., leaves.RANKING]
        return sets.firm(tf.reduce_max(marks, axis=-1, keepdims=True))

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        left_operator: tf.Tensor,
        right_operator: tf.Tensor,
        prepared: Tensors,
        training: bool | None = None,
    ) -> tf.Tensor:
        def rank(both: tf.Tensor, one: tf.Tensor, other: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            operator = tf.stop_gradient(tf.maximum(one, other))
            marks = tf.maximum(one, other - 0.2)[..., leaves.RANKING]
            ranks, orders = _chosen(prepared, marks, rows)
            exceeds, _, falls_short, has_value = sets.standing(sets.firm(both), ranks)
            place, up_to = tf.round(operator[..., leaves.PLACE]), operator[..., leaves.UP_TO] > 0.5

            def is_placed(ahead: tf.Tensor) -> tf.Tensor:
                gap = tf.where(up_to, tf.nn.relu(ahead - place), tf.abs(ahead - place))
                return tf.nn.relu(1 - gap)

            kept = orders[..., :1] * is_placed(falls_short) + orders[..., 2:3] * is_placed(exceeds)
            return both * has_value * tf.minimum(kept, 1.0)

        is_ranked = self.applies(left_operator, right_operator) > 0
        given = tf.minimum(left, right), left_operator, right_operator, prepared["rows"]
        return sets.only_where(is_ranked, rank, given, tf.zeros_like(left), training)


def _related(
    others: tf.Tensor,
    operator: tf.Tensor,
    tables: Tensors,
    training: bool | None,
    forward: bool = False,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each object's edges with `others`, and whether an edge or an order relates it to any."""
    given, zeros = (others, tf.stop_gradient(operator), tables["rows"]), tf.zeros_like(others)
    follows, compares = tf.split(operator[..., leaves.WAYS] > sets.NEGLIGIBLE, 2, axis=-1)
    counts = sets.only_where(follows, partial(_linked, tables, forward), given, zeros, training)
    ordered = sets.only_where(compares, partial(_compare, tables, forward), given, zeros, training)
    return counts, tf.maximum(tf.minimum(counts, 1.0), ordered)


def _linked(
    tables: Tensors, forward: bool, others: tf.Tensor, operator: tf.Tensor, rows: tf.Tensor
) -> tf.Tensor:
    """`sets.neighbours`, by the edges that the marked words follow."""
    weights, ends = tf.gather(tables["weights"], rows), tf.gather(tables["ends"], rows)
    marks = operator[..., leaves.RELATION][..., : tf.shape(weights)[1]]
    return sets.neighbours(sets.firm(others), matmul(marks, weights), ends, forward)


def _chosen(tables: Tensors, marks: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The ranks [batch, spans, objects] and orders [batch, spans, 4] of the marked word."""
    words = tf.argmax(marks, axis=-1, output_type=tf.int32)
    places = tf.stack([tf.broadcast_to(tf.expand_dims(rows, 1), tf.shape(words)), words], axis=2)
    return tf.gather_nd(tables["ranks"], places), tf.gather_nd(tables["orders"], places)


def _compare(
    tables: Tensors, forward: bool, others: tf.Tensor, operator: tf.Tensor, rows: tf.Tensor
) -> tf.Tensor:
    """What is in the marked word's order to any of `others`, or lies between two of them."""
    marks = operator[..., leaves.RELATION]
    ranks, orders = _chosen(tables, marks, rows)
    exceeds, equals, falls_short, has_value = sets.standing(sets.firm(others), ranks)
    if forward:
        exceeds, falls_short = falls_short, exceeds
    greater, equal, less, between = tf.split(orders, 4, axis=-1)
    exceeds, falls_short = tf.minimum(exceeds, 1.0), tf.minimum(falls_short, 1.0)
    ordered = greater * exceeds + equal * tf.minimum(equals, 1.0) + less * falls_short
    ordered = tf.minimum(ordered + between * exceeds * falls_short, 1.0)
    return ordered * has_value * tf.reduce_max(marks, axis=-1, keepdims=True)
