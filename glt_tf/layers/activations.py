"""The non-linearities that every backend implements."""

import keras
import tensorflow as tf


def activate(name: str, x: tf.Tensor) -> tf.Tensor:
    """Applies "relu", "gelu" (in its tanh form) or "tanh"."""
    if name == "gelu":
        return keras.ops.gelu(x, approximate=True)
    return keras.activations.get(name)(x)
