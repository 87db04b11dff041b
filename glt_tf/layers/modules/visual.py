"""The VISUAL module (the paper's equations 15 and 16)."""

import math
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.activations import activate
from glt_tf.layers.linear import matmul, project
from glt_tf.layers.modules.base import DenotationModule


@keras.saving.register_keras_serializable(package="glt_tf")
class Visual(DenotationModule):
    """Scores each object against the objects that the right sub-span denotes.

    This is the only module that looks at the objects, so it learns relations and "the same".
    FF_vis's first layer distributes over its sum, and its last moves to the other side of the dot
    product. So no matrix product is left for a pair of a span and an object.

    Args:
        activation: "relu" or "gelu".
        left_anchor: Whether to score against the left sub-span's objects instead.
        anchor_only: Whether the other sub-span's objects are hidden, so that it cannot intersect.

    Call arguments:
        span, left, right, objects: See `DenotationModule`.
        prepared: The results of `folded_weights` and `per_scene`, if the caller has them.
    """

    def __init__(
        self,
        activation: str = "relu",
        left_anchor: bool = False,
        anchor_only: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.activation = activation
        self.left_anchor = left_anchor
        self.anchor_only = anchor_only

    @classmethod
    def for_model(cls, config: Any, num_answers: int, name: str) -> "Visual":
        left_anchor = config.visual_anchor == "left"
        module = cls(activation=config.activation, left_anchor=left_anchor, name=name)
        module.anchor_only = config.visual_anchor_only  # whatever a subclass's constructor takes
        return module

    @property
    def anchor_side(self) -> list[list[float]]:
        """A mask for `sides` that keeps the anchor's row. [2, 1]"""
        return [[1.0], [0.0]] if self.left_anchor else [[0.0], [1.0]]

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

    def folded_weights(self) -> dict[str, tf.Tensor]:
        firsts = tf.concat([self.object_in.kernel, self.anchor_in.kernel], axis=1)
        last = tf.concat([self.object_out.kernel, self.object_out.bias[None]], axis=0) * self.scale
        sides = self.sides * self.anchor_side if self.anchor_only else self.sides
        return {
            "context": project(self.span_kernel, firsts),  # W_h, then both networks' first layers
            "sides": project(sides, self.object_in.kernel),
            "key_kernel": project(self.anchor_out.kernel, tf.transpose(last)),
            "key_bias": project(last, self.anchor_out.bias),
        }

    def per_scene(self, objects: tf.Tensor) -> dict[str, tf.Tensor]:
        """The objects through both networks' first layers."""
        as_anchors = project(objects, self.anchor_in.kernel)
        return {"as_objects": self.object_in(objects), "as_anchors": as_anchors}

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        objects: tf.Tensor,
        prepared: dict[str, tf.Tensor] | None = None,
    ) -> tf.Tensor:
        given = prepared or self.folded_weights() | self.per_scene(objects)
        for_objects, for_anchor = tf.split(project(span, given["context"]), 2, axis=-1)
        anchor = for_anchor + matmul(left if self.left_anchor else right, given["as_anchors"])
        anchor = activate(self.activation, anchor + self.anchor_in.bias)  # [batch, spans, hidden]
        keys = project(anchor, given["key_kernel"], given["key_bias"])
        key, offset = tf.split(keys, [span.shape[-1], 1], axis=-1)

        each = project(tf.stack([left, right], axis=-1), given["sides"])
        each += tf.expand_dims(given["as_objects"], 1)
        each += tf.expand_dims(for_objects, 2)  # [batch, spans, objects, hidden]
        # XLA vectorises the activation's gradient better on a matrix.
        active = activate(self.activation, tf.reshape(each, [-1, span.shape[-1]]))
        logits = matmul(tf.reshape(active, tf.shape(each)), tf.expand_dims(key, 3))
        return tf.sigmoid(tf.squeeze(logits, 3) + offset)
