"""Composes a span's vector from its sub-spans' (the paper's equations 1, 2 and 6 to 8)."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.activations import activate
from glt_tf.layers.linear import project
from glt_tf.layers.width_norm import WidthNorm


@keras.saving.register_keras_serializable(package="glt_tf")
class Composition(keras.layers.Layer):
    """Composes the two sides of every split point, then mixes the splits softly.

    Args:
        activation: "relu" or "gelu".
        norm_widths: How many span widths have their own layer norm parameters.

    Call arguments:
        left, right: The sub-spans' vectors. [..., splits, hidden]
        width: The number of words in the spans.

    Returns:
        The spans' vectors [..., hidden] and split weights [..., splits].
    """

    def __init__(self, activation: str = "relu", norm_widths: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activation
        self.norm_widths = norm_widths
        self.split_norm = WidthNorm(norm_widths, dtype=self.dtype_policy, name="split_norm")
        self.span_norm = WidthNorm(norm_widths, dtype=self.dtype_policy, name="span_norm")

    def build(self, left_shape: tuple[int, ...]) -> None:
        hidden = left_shape[-1]
        small = keras.initializers.RandomNormal
        self.attention = self.add_weight((2, hidden), small(stddev=0.02), name="attention")
        self.left_kernel = self.add_weight((hidden, hidden), name="left_kernel")
        self.right_kernel = self.add_weight((hidden, hidden), name="right_kernel")
        self.kernel = self.add_weight((hidden, hidden), name="kernel")
        self.bias = self.add_weight((hidden,), "zeros", name="bias")
        self.split_scorer = self.add_weight((hidden,), small(stddev=0.02), name="split_scorer")
        self.split_norm.build(left_shape)
        self.span_norm.build(left_shape)

    def call(
        self, left: tf.Tensor, right: tf.Tensor, width: tf.Tensor | int = 2
    ) -> tuple[tf.Tensor, tf.Tensor]:
        scores = [tf.tensordot(x, self.attention[side], 1) for side, x in enumerate((left, right))]
        beta = tf.nn.softmax(tf.stack(scores, axis=-1))  # [..., splits, 2]
        mixed = beta[..., :1] * project(left, self.left_kernel)
        mixed += beta[..., 1:] * project(right, self.right_kernel)
        hidden = activate(self.activation, project(mixed, self.kernel) + self.bias)
        splits = self.split_norm(hidden + mixed, width=width)
        alpha = tf.nn.softmax(tf.tensordot(splits, self.split_scorer, 1))
        return self.span_norm(tf.reduce_sum(alpha[..., None] * splits, -2), width=width), alpha

    def get_config(self) -> dict[str, Any]:
        own = {"activation": self.activation, "norm_widths": self.norm_widths}
        return {**super().get_config(), **own}
