"""The chart's parts for photographs, whose denotations are probabilities.

The chart's objects are `COPIES` copies of the boxes, so that one tree serves every part of a
question. There are two for each part: in the first all its words count, and in the second only
those that the question takes for granted.
"""

# The chart passes a part the further arguments that it names.
# mypy: disable-error-code=override

import keras
import tensorflow as tf

from glt_tf.layers.base import Part
from glt_tf.layers.linear import matmul
from glt_tf.layers.modules.base import DenotationModule
from glt_tf.tasks.photos import tags

COPIES, MOST_RELATIONS = 2 * tags.PARTS, 4
POWER = 4  # of the norm that stands for "any of these"
# A relation word's operator: which one it is, whether it is negated, and for each copy whether
# it relates, whether it is passed over, and whether it relates everything.
_OPERATOR = MOST_RELATIONS, 1, COPIES, COPIES, COPIES


def any_of(chances: tf.Tensor) -> tf.Tensor:
    """Over the last axis. It is near the greatest, so that many small chances do not add up."""
    return _root(tf.reduce_sum(chances**POWER, axis=-1))


def _root(powers: tf.Tensor) -> tf.Tensor:
    return tf.minimum(powers + 1e-24, 1.0) ** (1 / POWER)


@keras.saving.register_keras_serializable(package="glt_tf")
class BoxLeaves(Part):
    """Hands the chart the leaves that have been grounded. Only a leaf has an `operator`."""

    model = "glt_tf.tasks.photos.model:PhotoGLT"

    def call(self, words: tf.Tensor, objects: tf.Tensor, features: dict) -> tf.Tensor:
        return features["denotations"]

    def word_traits(self, words: tf.Tensor, features: dict) -> dict[str, tf.Tensor]:
        return {"operator": features["operators"]}

    def span_traits(self, span: tf.Tensor, left: dict, right: dict) -> dict[str, tf.Tensor]:
        return {"operator": tf.zeros_like(left["operator"])}


class Product(DenotationModule):
    """INTERSECTION, for independent chances."""

    def call(self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, objects: None) -> tf.Tensor:
        return left * right


class Relate(DenotationModule):
    """A relation's subjects: "on | the table"."""

    def per_scene(self, objects: tf.Tensor, features: dict) -> dict[str, tf.Tensor]:
        return {"edges": tf.transpose(features["edges"], [0, 3, 1, 2])}

    def applies(self, left_operator: tf.Tensor) -> tf.Tensor:
        return _is_relation(left_operator)

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        left_operator: tf.Tensor,
        prepared: dict,
    ) -> tf.Tensor:
        return _related(right, left_operator, prepared["edges"])


class RelateBack(DenotationModule):
    """A relation's objects: "the man is | holding"."""

    def per_scene(self, objects: tf.Tensor, features: dict) -> dict[str, tf.Tensor]:
        return {"edges": tf.transpose(features["edges"], [0, 2, 1, 3])}

    def applies(self, right_operator: tf.Tensor) -> tf.Tensor:
        return _is_relation(right_operator)

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        right_operator: tf.Tensor,
        prepared: dict,
    ) -> tf.Tensor:
        return _related(left, right_operator, prepared["edges"])


def _is_relation(operator: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(operator[..., :MOST_RELATIONS], axis=-1, keepdims=True)


def _related(sets: tf.Tensor, operator: tf.Tensor, edges: tf.Tensor) -> tf.Tensor:
    """`edges` is [batch, from, relations, to], to the `POWER`."""
    batch, boxes, relations, _ = tf.unstack(tf.shape(edges), 4)
    operator = tf.math.divide_no_nan(operator, _is_relation(operator))
    which, negates, *ways = tf.split(tf.stop_gradient(operator), _OPERATOR, axis=2)
    flat = tf.reshape(sets, [batch, -1, boxes])
    reached = matmul(flat**POWER, tf.reshape(edges, [batch, boxes, -1]))
    reached = tf.reshape(reached, [batch, -1, COPIES, relations, boxes])
    reached = _root(tf.reduce_sum(reached * which[:, :, None, :relations, None], axis=3))
    reached += negates[..., None] * (1 - 2 * reached)
    own = tf.reshape(sets, tf.shape(reached))
    results = reached, own, any_of(own)[..., None]
    mixed = sum(way[..., None] * x for way, x in zip(ways, results, strict=True))
    return tf.reshape(mixed, tf.shape(sets))
