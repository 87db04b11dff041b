"""The modules for labelled scenes. Each applies a child's operator, which `leaves` defines."""

# The chart passes a module the further arguments that it names.
# mypy: disable-error-code=override

import keras
import tensorflow as tf

from glt_tf.layers.linear import matmul
from glt_tf.layers.modules.base import DenotationModule
from glt_tf.tasks.any_scene.layers import leaves, sets
from glt_tf.tasks.any_scene.layers.sets import Tensors


@keras.saving.register_keras_serializable(package="glt_tf")
class Negate(DenotationModule):
    """Keeps what is on the left and not on the right: "boxes that are not | red"."""

    def applies(self, left_operator: tf.Tensor) -> tf.Tensor:
        return left_operator[..., leaves.NEGATES]

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, objects: tf.Tensor
    ) -> tf.Tensor:
        return tf.minimum(left, 1 - right)


class Relating(DenotationModule):
    def per_scene(self, objects: tf.Tensor, features: dict) -> Tensors:
        tables: Tensors = features["relates"]
        return tables


@keras.saving.register_keras_serializable(package="glt_tf")
class Relate(Relating):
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
    ) -> tf.Tensor:
        operator, right = tf.stop_gradient(left_operator), sets.firm(right)
        weights = _weights(operator, prepared)
        counts = sets.neighbours(right, weights, prepared)
        related = tf.maximum(tf.minimum(counts, 1.0), _compare(right, operator, prepared))
        amount, number = operator[..., leaves.AMOUNT], operator[..., leaves.NUMBER]
        tallied = tf.where(
            operator[..., leaves.LEADS] > 0.5,
            sets.leading(counts, left > 0.5, amount),
            sets.holds(counts - number, amount),
        )
        related = tf.where(operator[..., leaves.TALLIES] > 0.5, tallied, related)
        others = tf.stop_gradient(sets.neighbours(1 - right, weights, prepared))
        related *= tf.where(operator[..., leaves.ONLY] > 0.5, tf.nn.relu(1 - others), 1.0)
        return tf.minimum(left, related)


@keras.saving.register_keras_serializable(package="glt_tf")
class RelateBack(Relating):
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
    ) -> tf.Tensor:
        operator, left = tf.stop_gradient(right_operator), sets.firm(left)
        weights = _weights(operator, prepared)
        linked = tf.minimum(sets.neighbours(left, weights, prepared, forward=True), 1.0)
        compared = _compare(left, operator, prepared, forward=True)
        return tf.minimum(right, tf.maximum(linked, compared))


@keras.saving.register_keras_serializable(package="glt_tf")
class Rank(DenotationModule):
    """Keeps the first, or n-th, of what is on both sides: "second heaviest | box"."""

    def per_scene(self, objects: tf.Tensor, features: dict) -> Tensors:
        tables: Tensors = features["ranks"]
        return tables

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
    ) -> tf.Tensor:
        operator = tf.stop_gradient(tf.maximum(left_operator, right_operator))
        marks = tf.maximum(left_operator, right_operator - 0.2)[..., leaves.RANKING]
        ranks, orders = _chosen(marks, prepared)
        both = tf.minimum(left, right)
        exceeds, _, falls_short, has_value = sets.standing(sets.firm(both), ranks)
        place, up_to = tf.round(operator[..., leaves.PLACE]), operator[..., leaves.UP_TO] > 0.5

        def is_placed(ahead: tf.Tensor) -> tf.Tensor:
            gap = tf.where(up_to, tf.nn.relu(ahead - place), tf.abs(ahead - place))
            return tf.nn.relu(1 - gap)

        kept = orders[..., :1] * is_placed(falls_short) + orders[..., 2:3] * is_placed(exceeds)
        return both * has_value * tf.minimum(kept, 1.0)


def _weights(operator: tf.Tensor, tables: Tensors) -> tf.Tensor:
    """Of the edges that its relating words follow. [batch, spans, edges]"""
    marks = operator[..., leaves.RELATION][..., : tf.shape(tables["weights"])[1]]
    return matmul(marks, tables["weights"])


def _chosen(marks: tf.Tensor, tables: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
    """The ranks [batch, spans, objects] and orders [batch, spans, 4] of the marked word."""
    count = tf.shape(tables["ranks"])[1]
    word = tf.argmax(marks[..., :count], axis=-1, output_type=tf.int32)
    rows = word + count * tf.range(tf.shape(word)[0])[:, None]
    ranks = tf.gather(tf.reshape(tables["ranks"], [-1, tf.shape(tables["ranks"])[2]]), rows)
    return ranks, tf.gather(tf.reshape(tables["orders"], [-1, 4]), rows)


def _compare(
    others: tf.Tensor, operator: tf.Tensor, tables: Tensors, forward: bool = False
) -> tf.Tensor:
    """What is in the operator's order to any of `others`, or lies between two of them."""
    marks = operator[..., leaves.RELATION]
    ranks, orders = _chosen(marks, tables)
    exceeds, equals, falls_short, has_value = sets.standing(others, ranks)
    if forward:
        exceeds, falls_short = falls_short, exceeds
    greater, equal, less, between = tf.split(orders, 4, axis=-1)
    exceeds, falls_short = tf.minimum(exceeds, 1.0), tf.minimum(falls_short, 1.0)
    ordered = greater * exceeds + equal * tf.minimum(equals, 1.0) + less * falls_short
    ordered = tf.minimum(ordered + between * exceeds * falls_short, 1.0)
    return ordered * has_value * tf.reduce_max(marks, axis=-1, keepdims=True)
