"""The modules for labelled scenes. Each applies a child's operator, which `leaves` defines."""

# The chart passes a module the further arguments that it names.
# mypy: disable-error-code=override

from collections.abc import Callable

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
        training: bool | None = None,
    ) -> tf.Tensor:
        operator, right = tf.stop_gradient(left_operator), sets.firm(right)
        marks = operator[..., leaves.RELATION]
        counts, related = _related(right, marks, prepared, training)

        def refined() -> tf.Tensor:
            amount, number = operator[..., leaves.AMOUNT], operator[..., leaves.NUMBER]
            tallied = tf.where(
                operator[..., leaves.LEADS] > 0.5,
                sets.leading(counts, left > 0.5, amount),
                sets.holds(counts - number, amount),
            )
            kept = tf.where(operator[..., leaves.TALLIES] > 0.5, tallied, related)
            others = tf.stop_gradient(_linked(1 - right, marks, prepared))
            return kept * tf.where(operator[..., leaves.ONLY] > 0.5, tf.nn.relu(1 - others), 1.0)

        is_refined = tf.maximum(operator[..., leaves.TALLIES], operator[..., leaves.ONLY]) > 0.5
        return tf.minimum(left, _if_any(is_refined, refined, related, training))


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
        training: bool | None = None,
    ) -> tf.Tensor:
        marks = tf.stop_gradient(right_operator)[..., leaves.RELATION]
        _, related = _related(sets.firm(left), marks, prepared, training, forward=True)
        return tf.minimum(right, related)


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
        training: bool | None = None,
    ) -> tf.Tensor:
        def ranked() -> tf.Tensor:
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

        is_ranked = self.applies(left_operator, right_operator) > 0
        return _if_any(is_ranked, ranked, tf.zeros_like(left), training)


def _if_any(
    needs: tf.Tensor, compute: Callable[[], tf.Tensor], otherwise: tf.Tensor, training: bool | None
) -> tf.Tensor:
    """Skips work that no span `needs`. Training does it all, for the sake of its gradient."""
    if training:
        return compute()

    def once(*_: tf.Tensor) -> tuple:
        return False, tf.ensure_shape(compute(), otherwise.shape)

    # A loop of one turn or none. A `tf.cond` can hang in `runtime.on_this_thread`.
    return tf.while_loop(lambda is_due, _: is_due, once, (tf.reduce_any(needs), otherwise))[1]


def _related(
    others: tf.Tensor, marks: tf.Tensor, tables: Tensors, training: bool | None, forward: bool = False
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each object's edges with `others`, and whether an edge or an order relates it to any."""
    counts = _linked(others, marks, tables, forward)
    linked = tf.minimum(counts, 1.0)

    def compared() -> tf.Tensor:
        return tf.maximum(linked, _compare(others, marks, tables, forward))

    return counts, _if_any(tables["orders"] > 0, compared, linked, training)


def _linked(
    others: tf.Tensor, marks: tf.Tensor, tables: Tensors, forward: bool = False
) -> tf.Tensor:
    """`sets.neighbours`, by the edges that the marked words follow."""
    weights = matmul(marks[..., : tf.shape(tables["weights"])[1]], tables["weights"])
    return sets.neighbours(others, weights, tables, forward)


def _chosen(marks: tf.Tensor, tables: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
    """The ranks [batch, spans, objects] and orders [batch, spans, 4] of the marked word."""
    batch, count, objects = tf.unstack(tf.shape(tables["ranks"]))
    word = tf.argmax(marks[..., :count], axis=-1, output_type=tf.int32)
    rows = word + tf.expand_dims(tf.range(0, batch * count, count), 1)
    ranks = tf.gather(tf.reshape(tables["ranks"], [-1, objects]), rows)
    return ranks, tf.gather(tf.reshape(tables["orders"], [-1, 4]), rows)


def _compare(others: tf.Tensor, marks: tf.Tensor, tables: Tensors, forward: bool) -> tf.Tensor:
    """What is in the marked word's order to any of `others`, or lies between two of them."""
    ranks, orders = _chosen(marks, tables)
    exceeds, equals, falls_short, has_value = sets.standing(others, ranks)
    if forward:
        exceeds, falls_short = falls_short, exceeds
    greater, equal, less, between = tf.split(orders, 4, axis=-1)
    exceeds, falls_short = tf.minimum(exceeds, 1.0), tf.minimum(falls_short, 1.0)
    ordered = greater * exceeds + equal * tf.minimum(equals, 1.0) + less * falls_short
    ordered = tf.minimum(ordered + between * exceeds * falls_short, 1.0)
    return ordered * has_value * tf.reduce_max(marks, axis=-1, keepdims=True)
