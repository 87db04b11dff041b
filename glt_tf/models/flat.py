"""All of a model's weights, or their gradients, as one vector.

GLT has some thirty small variables. Handling them one by one costs more than the arithmetic.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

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


def fixed_state(model: keras.Model) -> dict[str, keras.Variable]:
    """The variables that no gradient changes, such as a part's frozen weights or running means."""
    return {f"fixed_{index}": x for index, x in enumerate(model.non_trainable_variables)}


def assign_fixed(model: keras.Model, state: Mapping[str, Any]) -> None:
    for name, variable in fixed_state(model).items():
        variable.assign(state.get(name, variable))
