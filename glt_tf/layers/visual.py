"""The VISUAL module (the paper's equations 15 and 16)."""

import math
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.activations import activate
from glt_tf.layers.linear import project


@keras.saving.register_keras_serializable(package="glt_tf")
class Visual(keras.layers.Layer):
    """Scores each object against the objects that the right sub-span denotes.

    This is the only module that looks at the objects, so it learns relations and "the same".

    Args:
        activation: "relu" or "gelu".
        left_anchor: Whether to score against the left sub-span's objects instead.

    Call arguments:
        span: The spans' vectors. [batch, spans, hidden]
        left, right: The sub-spans' denotations, zero on padding. [batch, spans, objects]
        objects: [batch, objects, hidden]

    Returns:
        Denotations. [batch, spans, objects]
    """

    def __init__(self, activation: str = "relu", left_anchor: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activation
        self.left_anchor = left_anchor

    def build(self, span_shape: tuple[int, ...]) -> None:
        hidden = span_shape[-1]
        self.scale = 1 / math.sqrt(hidden)
        self.span_kernel = self.add_weight((hidden, hidden), name="span_kernel")
        self.sides = self.add_weight(
            (2, hidden), keras.initializers.RandomNormal(stddev=1.0), name="sides"
        )
        self.object_in, self.object_out, self.anchor_in, self.anchor_out = (
            self._dense(name, hidden)
            for name in ("object_in", "object_out", "anchor_in", "anchor_out")
        )
        # With both networks equal, the score starts as a similarity between objects.
        # That shortens the plateau before "the same color" is learned.
        self.anchor_in.kernel.assign(self.object_in.kernel)
        self.anchor_out.kernel.assign(self.object_out.kernel)

    def _dense(self, name: str, hidden: int) -> keras.layers.Dense:
        layer = keras.layers.Dense(hidden, dtype=self.dtype_policy, name=name)
        layer.build((None, hidden))
        return layer

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, objects: tf.Tensor
    ) -> tf.Tensor:
        context = span @ self.span_kernel
        side = left if self.left_anchor else right
        anchor = self.anchor_in(context + side @ objects)  # [batch, spans, hidden]
        anchor = self.anchor_out(activate(self.activation, anchor))
        each = context[:, :, None] + objects[:, None]  # [batch, spans, objects, hidden]
        each += left[..., None] * self.sides[0] + right[..., None] * self.sides[1]
        each = activate(self.activation, project(each, self.object_in.kernel) + self.object_in.bias)
        each = project(each, self.object_out.kernel) + self.object_out.bias
        return tf.sigmoid(tf.reduce_sum(each * anchor[:, :, None], axis=-1) * self.scale)

    def get_config(self) -> dict[str, Any]:
        own = {"activation": self.activation, "left_anchor": self.left_anchor}
        return {**super().get_config(), **own}
