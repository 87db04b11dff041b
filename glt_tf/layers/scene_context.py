"""Tells each object how it stands among the others: the leftmost, the only red one, and so on."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.layers.width_norm import standardize

POSITION_GAIN = 8.0  # makes "a little further left" as plain as "another colour"


@keras.saving.register_keras_serializable(package="glt_tf")
class SceneContext(Layer):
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

        def dense(name: str, inputs: int, units: int, **options: Any) -> keras.layers.Dense:
            layer = keras.layers.Dense(units, name=name, **options)
            layer.build((None, inputs))
            return layer

        self.compare = dense("compare", 2 * size + self.position_size, pairs, activation="relu")
        self.first = dense("first", size + 2 * pairs, hidden, activation="relu")
        self.sides = dense("sides", hidden, 2 * pairs)
        self.second = dense("second", hidden + pairs, hidden, activation="relu")
        self.out = dense("out", hidden, hidden, use_bias=False, kernel_initializer="zeros")

    def call(self, objects: tf.Tensor, num_objects: tf.Tensor) -> tf.Tensor:
        present = tf.sequence_mask(num_objects, tf.shape(objects)[1])
        places = tf.where(present)
        x = tf.gather_nd(objects, places)  # [all objects, size], and so on without padding
        count, slots = tf.shape(x)[0], tf.shape(present)[1]
        rank = tf.reshape(tf.cumsum(tf.cast(tf.reshape(present, [-1]), tf.int32)) - 1, [-1, slots])
        pairs = tf.where(present[:, None] & present[..., None] & ~tf.eye(slots, dtype=tf.bool))
        own, other = (tf.gather_nd(rank, tf.gather(pairs, [0, i], axis=1)) for i in (1, 2))

        gaps = tf.gather(x, other) - tf.gather(x, own)
        sides = tf.tanh(POSITION_GAIN * gaps[:, x.shape[-1] - self.position_size :])
        compared = self.compare(tf.concat([gaps, tf.abs(gaps), sides], axis=-1))
        most = tf.nn.relu(tf.math.unsorted_segment_max(compared, own, count))
        total = tf.math.unsorted_segment_sum(compared, own, count) / 3
        x = standardize(self.first(tf.concat([x, total, most], axis=-1)))
        as_own, as_other = tf.split(self.sides(x), 2, axis=-1)
        compared = tf.nn.relu(tf.gather(as_own, own) + tf.gather(as_other, other))
        total = tf.math.unsorted_segment_sum(compared, own, count) / 3
        x = self.out(self.second(tf.concat([x, total], axis=-1)))
        shape = tf.concat([tf.shape(present, tf.int64), [self.hidden_size]], axis=0)
        return tf.ensure_shape(tf.scatter_nd(places, x, shape), [*present.shape, self.hidden_size])
