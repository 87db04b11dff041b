"""Embeds a scene's objects (the paper's "Visual Representations")."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.activations import activate
from glt_tf.layers.base import Layer
from glt_tf.layers.width_norm import EPSILON

# Without a layer norm, one-hot features would be faint beside the normalised span vectors.
LINEAR_SCALE = 3.0


@keras.saving.register_keras_serializable(package="glt_tf")
class ObjectEncoder(Layer):
    """A linear embedding, optionally followed by a layer norm and one Transformer layer.

    Args:
        hidden_size: The size of the output vectors.
        attention_heads: The Transformer layer's heads; 0 leaves it and the layer norm out.

    Call arguments:
        objects: Features, then boxes. Padding may hold anything. [batch, objects, size]
        num_objects: [batch]

    Returns:
        Object vectors, zero on padding. [batch, objects, hidden]
    """

    def __init__(self, hidden_size: int, attention_heads: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.attention_heads = attention_heads

    def build(self, objects_shape: tuple[int | None, ...]) -> None:
        hidden, policy = self.hidden_size, self.dtype_policy
        self.embedding = keras.layers.Dense(hidden, dtype=policy, name="embedding")
        self.embedding.build(objects_shape)
        if not self.attention_heads:
            return
        shape = (None, None, hidden)
        self.attention = keras.layers.MultiHeadAttention(
            self.attention_heads, hidden // self.attention_heads, dtype=policy, name="attention"
        )
        self.attention.build(shape, shape)
        self.expand = keras.layers.Dense(4 * hidden, dtype=policy, name="expand")
        self.contract = keras.layers.Dense(hidden, dtype=policy, name="contract")
        self.contract.build((None, None, 4 * hidden))
        self.norms = [
            keras.layers.LayerNormalization(epsilon=EPSILON, dtype=policy, name=f"norm_{index}")
            for index in range(3)
        ]
        for layer in (self.expand, *self.norms):
            layer.build(shape)

    def call(self, objects: tf.Tensor, num_objects: tf.Tensor) -> tf.Tensor:
        present = tf.sequence_mask(num_objects, tf.shape(objects)[1])  # [batch, objects]
        x = self.embedding(tf.where(present[..., None], objects, tf.zeros_like(objects)))
        if self.attention_heads:
            x = self.norms[0](x)
            x = self.norms[1](x + self.attention(x, x, attention_mask=present[:, None, :]))
            x = self.norms[2](x + self.contract(activate("gelu", self.expand(x))))
        else:
            x *= LINEAR_SCALE
        return x * tf.cast(present[..., None], x.dtype)
