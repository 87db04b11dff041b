"""All of a model's weights, or their gradients, as one vector.

GLT has some thirty small variables. Handling them one by one costs more than the arithmetic.
"""

import math
from collections.abc import Sequence

import keras
import tensorflow as tf


def flatten(tensors: Sequence[tf.Tensor | keras.Variable]) -> tf.Tensor:
    return tf.concat([tf.reshape(tf.convert_to_tensor(x), [-1]) for x in tensors], axis=0)


def flat_gradient(
    tape: tf.GradientTape,
    outputs: tf.Tensor | Sequence[tf.Tensor],
    variables: Sequence[keras.Variable],
    d_outputs: Sequence[tf.Tensor] | None = None,
) -> tf.Tensor:
    """Zero for any variable that the outputs do not depend on."""
    gradients = tape.gradient(outputs, variables, d_outputs)
    pairs = zip(gradients, variables, strict=True)
    return flatten([tf.zeros(v.shape) if gradient is None else gradient for gradient, v in pairs])


def assign_flat(variables: Sequence[keras.Variable], vector: tf.Tensor) -> None:
    parts = tf.split(vector, [math.prod(variable.shape) for variable in variables])
    for variable, part in zip(variables, parts, strict=True):
        variable.assign(tf.reshape(part, variable.shape))
