"""The denotations of single words, with co-reference (the paper's section 3.4)."""

import math
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Part
from glt_tf.layers.linear import matmul, project


@keras.saving.register_keras_serializable(package="glt_tf")
class Grounding(Part):
    """Matches each word against each object, or lets it stand for the previous sentence.

    Args:
        initial_bias: At first every word fits most objects, so intersections do not die out.

    Call arguments:
        words: [batch, words, hidden]
        objects: [batch, objects, hidden]
        previous: The previous sentence's denotation, if there is one. [batch, objects]
        has_previous: Which rows have one, unless all. The chart calls a grounding without this
            parameter twice, with and without `previous`. [batch]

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
        return project(words, self.kernel) * self.scale

    def gates(self, words: tf.Tensor) -> tf.Tensor:
        """How far each word refers back to the previous sentence. [..., 1]"""
        return tf.sigmoid(project(words, self.gate_kernel, self.gate_bias))

    def call(
        self,
        words: tf.Tensor,
        objects: tf.Tensor,
        previous: tf.Tensor | None = None,
        has_previous: tf.Tensor | None = None,
    ) -> tf.Tensor:
        own = tf.sigmoid(matmul(self.queries(words), objects, transpose_b=True) + self.bias)
        if previous is None:
            return own
        gates = self.gates(words)
        if has_previous is not None:
            gates *= tf.cast(has_previous[:, None, None], gates.dtype)
        return gates * previous[:, None] + (1 - gates) * own

    def word_traits(self, words: tf.Tensor) -> dict[str, tf.Tensor]:
        """What else words carry up the tree, such as the relation that they name.

        Each trait is [batch, words, size]. A module gets the trait "relation" by naming
        `left_relation` or `right_relation`, and the head by naming `relation`.
        """
        return {}

    def span_traits(
        self, span: tf.Tensor, left: dict[str, tf.Tensor], right: dict[str, tf.Tensor]
    ) -> dict[str, tf.Tensor]:
        """A span's traits, from its vector and its children's. By default either child's count."""
        return {name: tf.maximum(left[name], right[name]) for name in left}
