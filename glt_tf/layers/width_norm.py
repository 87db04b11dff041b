"""Layer normalisation whose parameters depend on the span's width."""

from typing import Any

import keras
import tensorflow as tf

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
    # A one-hot sum, because XLA cannot take the gradient of a gather in a loop.
    chosen = tf.one_hot(tf.minimum(width - 2, widths - 1), widths, dtype=table.dtype)
    return tf.reduce_sum(table * chosen[:, None], axis=0)


@keras.saving.register_keras_serializable(package="glt_tf")
class WidthNorm(keras.layers.Layer):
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

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "widths": self.widths}
