"""Tells each object how it stands among the others: the leftmost, the only red one, and so on."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.width_norm import standardize

POSITION_GAIN = 8.0  # makes "a little further left" as plain as "another colour"


@keras.saving.register_keras_serializable(package="glt_tf")
class SceneContext(keras.layers.Layer):
    """Two rounds of pairwise comparison. Its output starts at zero, so it can join a trained model.

    The chart alone relates an object to a sum of others, which cannot express a superlative.

    Args:
        hidden_size: The size of the output vectors.
        position_size: How many of an object's last numbers are its position.

    Call arguments:
        objects: Features, then boxes. Padding may hold anything. [batch, objects, size]
        num_objects: [batch]

    Returns:
        Vectors to add to the objects', zero on padding. [batch, objects, hidden]
    """

    def __init__(self, hidden_size: int, position_size: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.position_size = position_size

    def build(self, objects_shape: tuple[int, ...]) -> None:
        size, hidden, pairs = objects_shape[-1], self.hidden_size, self.hidden_size // 2

        def dense(name: str, inputs: int, units: int, *options: Any) -> keras.layers.Dense:
            layer = keras.layers.Dense(units, *options, name=name)
            layer.build((None, inputs))
            return layer

        self.compare = dense("compare", 2 * size + self.position_size, pairs, "relu")
        self.first = dense("first", size + 2 * pairs, hidden, "relu")
        self.sides = dense("sides", hidden, 2 * pairs)
        self.second = dense("second", hidden + pairs, hidden, "relu")
        self.out = dense("out", hidden, hidden, None, False, "zeros")

    def call(self, objects: tf.Tensor, num_objects: tf.Tensor) -> tf.Tensor:
        slots, size = tf.shape(objects)[1], objects.shape[-1]
        present = tf.sequence_mask(num_objects, slots, objects.dtype)[..., None]
        objects = tf.where(present > 0, objects, 0.0)
        others = present[:, None] * (1 - tf.eye(slots))[..., None]  # [batch, objects, objects, 1]
        gaps = objects[:, None] - objects[:, :, None]
        sides = tf.tanh(POSITION_GAIN * gaps[..., size - self.position_size :])
        pairs = _apply(self.compare, tf.concat([gaps, tf.abs(gaps), sides], axis=-1)) * others
        pooled = [objects, tf.reduce_sum(pairs, 2) / 3, tf.reduce_max(pairs, 2)]
        x = standardize(_apply(self.first, tf.concat(pooled, axis=-1)))
        own, other = tf.split(_apply(self.sides, x), 2, axis=-1)
        pooled = [x, tf.reduce_sum(tf.nn.relu(own[:, :, None] + other[:, None]) * others, 2) / 3]
        return _apply(self.out, _apply(self.second, tf.concat(pooled, axis=-1))) * present

    def get_config(self) -> dict[str, Any]:
        own = {"hidden_size": self.hidden_size, "position_size": self.position_size}
        return {**super().get_config(), **own}


def _apply(layer: keras.layers.Dense, x: tf.Tensor) -> tf.Tensor:
    """As one matrix product; see `linear.project`."""
    shape = tf.concat([tf.shape(x)[:-1], [layer.units]], axis=0)
    flat = layer(tf.reshape(x, [-1, x.shape[-1]]))
    return tf.ensure_shape(tf.reshape(flat, shape), [*x.shape[:-1], layer.units])
