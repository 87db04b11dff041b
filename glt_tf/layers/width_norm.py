"""Layer normalisation whose parameters depend on the span's width."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer, is_replaced
from glt_tf.layers.linear import project, weighted_sum

EPSILON = 1e-5


def standardize(x: tf.Tensor) -> tf.Tensor:
    """Zero mean and unit variance over the last axis, with the statistics taken in float32."""
    wide = tf.cast(x, tf.float32)
    centered = wide - tf.reduce_mean(wide, axis=-1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centered), axis=-1, keepdims=True)
    return tf.cast(centered * tf.math.rsqrt(variance + EPSILON), x.dtype)


def for_width(table: tf.Tensor, width: tf.Tensor | int) -> tf.Tensor:
    """The row of `table` [widths, hidden] for spans of `width` >= 2 words."""
    widths = table.shape[0]
    if widths == 1:
        return tf.reshape(table, [-1])
    # A one-hot sum, because XLA cannot take the gradient of a gather in a loop.
    chosen = tf.one_hot(tf.minimum(width - 2, widths - 1), widths, dtype=table.dtype)
    return tf.reduce_sum(table * chosen[:, None], axis=0)


@keras.saving.register_keras_serializable(package="glt_tf")
class WidthNorm(Layer):
    """Layer normalisation with a scale and shift for each span width from 2 up.

    Args:
        widths: How many widths have their own parameters. Wider spans reuse the last.

    Call arguments:
        x: [..., hidden].
        width: The number of words in the spans.
    """

    def __init__(self, widths: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.widths = widths

    def build(self, input_shape: tuple[int, ...]) -> None:
        shape = (self.widths, input_shape[-1])
        self.gamma = self.add_weight(shape=shape, initializer="ones", name="gamma")
        self.beta = self.add_weight(shape=shape, initializer="zeros", name="beta")

    def call(self, x: tf.Tensor, width: tf.Tensor | int = 2) -> tf.Tensor:
        return standardize(x) * for_width(self.gamma, width) + for_width(self.beta, width)

    def score_and_mix(
        self, x: tf.Tensor, scorer: tf.Tensor, width: tf.Tensor | int, divisor: tf.Tensor | float
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        """For `call(x / divisor)` [..., items, hidden]: its dot products with `scorer`, up to a
        constant, and a function that mixes it by weights [..., items] that sum to 1.

        Both are linear. So the moments go into the scores and the weights, in place of six passes
        over `x`, and only the mix is scaled and shifted.
        """
        if is_replaced(self, "call"):
            normed = self(x / divisor, width=width)
            return project(normed, scorer), lambda weights: weighted_sum(weights, normed)
        wide, size, divisor = tf.cast(x, tf.float32), x.shape[-1], tf.cast(divisor, tf.float32)
        gamma, beta = for_width(self.gamma, width), for_width(self.beta, width)
        scorer = tf.cast(gamma, tf.float32) * tf.cast(scorer, tf.float32)
        even = tf.fill([size], 1 / size)
        probes = tf.stack([even, scorer - tf.reduce_mean(scorer)])
        mean, score = tf.unstack(project(wide, tf.transpose(probes)), axis=-1)  # [..., items]
        variance = tf.nn.relu(project(tf.square(wide), even) - tf.square(mean))
        divisor = tf.squeeze(divisor, -1) if divisor.shape.rank else divisor
        deviation = tf.sqrt(variance + EPSILON * tf.square(divisor))

        def mix(weights: tf.Tensor) -> tf.Tensor:
            total = weighted_sum(weights / deviation, wide)
            centered = total - tf.expand_dims(project(total, even), -1)
            return tf.nn.bias_add(tf.cast(centered, x.dtype) * gamma, beta)

        return score / deviation, mix
