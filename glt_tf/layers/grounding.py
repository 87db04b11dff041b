"""The denotations of single words, with co-reference (the paper's section 3.4)."""

import math
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="glt_tf")
class Grounding(keras.layers.Layer):
    """Matches each word against each object, or lets it stand for the previous sentence.

    Args:
        initial_bias: At first every word fits most objects, so intersections do not die out.

    Call arguments:
        words: [batch, words, hidden]
        objects: [batch, objects, hidden]
        previous: The previous sentence's denotation, if there is one. [batch, objects]

    Returns:
        Denotations. [batch, words, objects]
    """

    def __init__(self, initial_bias: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.initial_bias = initial_bias

    def build(self, words_shape: tuple[int, ...]) -> None:
        hidden = words_shape[-1]
        self.scale = 1 / math.sqrt(hidden)
        self.kernel = self.add_weight((hidden, hidden), name="kernel")
        self.bias = self.add_weight(
            (1,), keras.initializers.Constant(self.initial_bias), name="bias"
        )
        self.gate_kernel = self.add_weight(
            (hidden, 1), keras.initializers.RandomNormal(stddev=0.02), name="gate_kernel"
        )
        self.gate_bias = self.add_weight((1,), keras.initializers.Constant(-1), name="gate_bias")

    def queries(self, words: tf.Tensor) -> tf.Tensor:
        """What each word looks for in an object. [..., hidden]"""
        return words @ self.kernel * self.scale

    def gates(self, words: tf.Tensor) -> tf.Tensor:
        """How far each word refers back to the previous sentence. [..., 1]"""
        return tf.sigmoid(words @ self.gate_kernel + self.gate_bias)

    def call(
        self, words: tf.Tensor, objects: tf.Tensor, previous: tf.Tensor | None = None
    ) -> tf.Tensor:
        own = tf.sigmoid(tf.matmul(self.queries(words), objects, transpose_b=True) + self.bias)
        if previous is None:
            return own
        gates = self.gates(words)
        return gates * previous[:, None] + (1 - gates) * own

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "initial_bias": self.initial_bias}
