"""A Transformer encoder layer, for the baseline and for the ablation with contextual inputs."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.width_norm import EPSILON


def positions(places: tf.Tensor, size: int) -> tf.Tensor:
    """Sines and cosines, which exist for places never trained on too. [..., size]"""
    rates = 1000.0 ** -np.linspace(0, 1, size // 2, dtype=np.float32)
    angles = tf.cast(places, tf.float32)[..., None] * rates
    return tf.concat([tf.sin(angles), tf.cos(angles)], axis=-1)


@keras.saving.register_keras_serializable(package="glt_tf")
class SelfAttention(Layer):
    """Attention, then a feed-forward network, each after a layer norm and with a residual.

    Call arguments:
        x: [batch, items, hidden]
        present: False for padding, which nothing attends to. [batch, items]
        dropout: On both branches.
    """

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def build(self, x_shape: tuple[int | None, ...]) -> None:
        hidden = x_shape[-1]
        assert hidden is not None
        shape = (None, None, hidden)
        self.attention = keras.layers.MultiHeadAttention(
            self.heads, hidden // self.heads, name="attention"
        )
        self.attention.build(shape, shape)
        self.expand = keras.layers.Dense(2 * hidden, "relu", name="expand")
        self.contract = keras.layers.Dense(hidden, name="contract")
        self.contract.build((None, None, 2 * hidden))
        self.norms = [
            keras.layers.LayerNormalization(epsilon=EPSILON, name=f"norm_{i}") for i in range(2)
        ]
        for layer in (self.expand, *self.norms):
            layer.build(shape)

    def call(self, x: tf.Tensor, present: tf.Tensor, dropout: Dropout = NO_DROPOUT) -> tf.Tensor:
        normed = self.norms[0](x)
        x += dropout.at(0)(self.attention(normed, normed, attention_mask=present[:, None]))
        return x + dropout.at(1)(self.contract(self.expand(self.norms[1](x))))
