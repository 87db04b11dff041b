"""Small pieces that the layers for stories share."""

import keras
import tensorflow as tf


def dense(units: int, inputs: int, name: str, activation: str | None = None) -> keras.layers.Dense:
    layer = keras.layers.Dense(units, activation, name=name)
    layer.build((None, inputs))
    return layer


def gru_cell(units: int, inputs: int) -> keras.layers.GRUCell:
    cell = keras.layers.GRUCell(units, reset_after=False, name="cell")
    cell.build((None, inputs))
    return cell


def normalized(x: tf.Tensor) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axis=-1, keepdims=True) + 1e-5)


def attend(scores: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """A softmax over the last axis, without padding. A row with nothing present is even."""
    # TensorFlow's optimiser prints a complaint about any `softmax` whose rank it cannot infer.
    return tf.exp(tf.nn.log_softmax(tf.where(present, scores, -1e9)))
