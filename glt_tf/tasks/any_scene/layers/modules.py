"""The modules for labelled scenes. Each applies a child's operator, which `sheet` defines."""

# The chart passes a module the further arguments that it names.
# mypy: disable-error-code=override

import keras
import tensorflow as tf

from glt_tf.layers.modules.base import DenotationModule
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.layers import sets
from glt_tf.tasks.any_scene.layers.sets import Graph


class GraphModule(DenotationModule):
    """A module whose `prepared` is the scene's graph."""

    def per_scene(self, objects: tf.Tensor, features: tf.Tensor) -> Graph:
        return sets.read_graph(features)


@keras.saving.register_keras_serializable(package="glt_tf")
class Negate(DenotationModule):
    """Keeps what is on the left and not on the right: "boxes that are not | red"."""

    def applies(self, left_operator: tf.Tensor) -> tf.Tensor:
        return left_operator[..., sheet.NEGATES]

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, objects: tf.Tensor
    ) -> tf.Tensor:
        return tf.minimum(left, 1 - right)


@keras.saving.register_keras_serializable(package="glt_tf")
class Relate(GraphModule):
    """Keeps a relation's subjects: "carrying | the pallet", "box heavier than | 20".

    With an amount, it keeps them by how many they are related to: "shelf with the most | boxes".
    """

    def applies(self, left_operator: tf.Tensor) -> tf.Tensor:
        return left_operator[..., sheet.RELATES]

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        left_operator: tf.Tensor,
        prepared: Graph,
    ) -> tf.Tensor:
        operator, right = tf.stop_gradient(left_operator), sets.firm(right)
        counts = sets.neighbours(right, operator, prepared, forward=False)
        related = tf.maximum(tf.minimum(counts, 1.0), sets.compare(right, operator, prepared))
        amount, number = operator[..., sheet.AMOUNT], operator[..., sheet.NUMBER]
        scores = tf.where(amount[..., :1] >= amount[..., 2:], counts, -counts)
        best = tf.reduce_max(tf.where(left > 0.5, scores, -1e4), axis=2, keepdims=True)
        leads = tf.nn.relu(1 + 2 * (scores - tf.stop_gradient(best)))
        tallied = tf.where(number > 0, sets.holds(counts - number, amount), leads)
        is_tally = operator[..., sheet.TALLY] > 0.5
        return tf.minimum(left, tf.where(is_tally, tallied, related))


@keras.saving.register_keras_serializable(package="glt_tf")
class RelateBack(GraphModule):
    """Keeps a relation's objects: "the forklift is | carrying"."""

    def applies(self, right_operator: tf.Tensor) -> tf.Tensor:
        return right_operator[..., sheet.RELATES]

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        right_operator: tf.Tensor,
        prepared: Graph,
    ) -> tf.Tensor:
        return tf.minimum(right, sets.relate(left, right_operator, prepared, forward=True))


@keras.saving.register_keras_serializable(package="glt_tf")
class Rank(GraphModule):
    """Keeps the first, or n-th, of what is on both sides: "second heaviest | box"."""

    def applies(self, left_operator: tf.Tensor, right_operator: tf.Tensor) -> tf.Tensor:
        return tf.maximum(left_operator, right_operator)[..., sheet.EXTREME]

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        left_operator: tf.Tensor,
        right_operator: tf.Tensor,
        prepared: Graph,
    ) -> tf.Tensor:
        is_left = left_operator[..., sheet.EXTREME] >= right_operator[..., sheet.EXTREME] - 0.2
        operator = tf.stop_gradient(tf.where(is_left, left_operator, right_operator))
        place = tf.stop_gradient(tf.maximum(left_operator, right_operator))[..., sheet.PLACE]
        both = tf.minimum(left, right) * prepared["is_object"]
        exceeds, _, falls_short, has_value = sets.standing(sets.firm(both), operator, prepared)
        greater, _, less = tf.split(operator[..., sheet.ORDER], 3, axis=-1)
        ahead = tf.where(greater >= less, falls_short, exceeds)
        return both * has_value * tf.nn.relu(1 - tf.abs(ahead - tf.round(place)))
