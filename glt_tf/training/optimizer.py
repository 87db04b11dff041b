"""AdamW with warm-up, linear decay, clipping and a running average of the weights."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from glt_tf.models.flat import assign_flat, flatten

_UNDECAYED = ("bias", "gamma", "beta")


class Optimizer:
    """Updates `variables` from flat gradients.

    Args:
        variables: The model's trainable variables.
        weight_decay: Decoupled, as in AdamW. Biases and layer norms are exempt.
        clip_norm: The largest global gradient norm.
        beta_2: Adam's decay of the second moment.
        average_decay: The running average's decay per step; 0 makes it the latest weights.
    """

    def __init__(
        self,
        variables: Sequence[keras.Variable],
        *,
        weight_decay: float,
        clip_norm: float,
        beta_2: float,
        average_decay: float,
    ) -> None:
        self._variables = variables
        self._average_decay = float(average_decay)
        self._weights = keras.Variable(flatten(variables), name="weights")
        self.average = keras.Variable(flatten(variables), trainable=False, name="average")
        self._decay = flatten(
            [
                tf.fill(v.shape, float(weight_decay) * (not v.name.endswith(_UNDECAYED)))
                for v in variables
            ]
        )
        self._learning = tf.Variable(tf.ones_like(self._decay))  # 0 where frozen
        self._adam = keras.optimizers.Adam(beta_2=beta_2, global_clipnorm=clip_norm)
        self._adam.build([self._weights])
        self._step = tf.function(self._update, autograph=False).get_concrete_function(
            tf.TensorSpec(self._weights.shape), tf.TensorSpec([])
        )

    def apply(self, gradient: tf.Tensor, learning_rate: float) -> float:
        """Takes one step, and returns the gradient's norm before clipping."""
        return float(self._step(gradient, tf.constant(learning_rate, tf.float32)))

    def train_only(self, variables: Sequence[keras.Variable]) -> None:
        """Freezes the others. They must not have been trained yet, or their momentum goes on."""
        chosen = set(map(id, variables))
        self._learning.assign(
            flatten([tf.fill(v.shape, float(id(v) in chosen)) for v in self._variables])
        )

    def state(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in self._state().items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Sets the model's variables too."""
        for name, variable in self._state().items():
            variable.assign(state[name])
        assign_flat(self._variables, self._weights)

    def reset(self, variables: Sequence[keras.Variable]) -> None:
        """Starts again, from the values of another model's `variables`."""
        weights = flatten(variables).numpy()
        zeros = {name: np.zeros_like(array) for name, array in self.state().items()}
        self.restore(zeros | {"weights": weights, "average": weights})

    def _state(self) -> dict[str, keras.Variable]:
        first_moment, second_moment = self._adam.variables[-2:]
        return {
            "weights": self._weights,
            "average": self.average,
            "iterations": self._adam.iterations,
            "first_moment": first_moment,
            "second_moment": second_moment,
        }

    def _update(self, gradient: tf.Tensor, learning_rate: tf.Tensor) -> tf.Tensor:
        self._adam.learning_rate = learning_rate
        self._weights.assign(self._weights * (1 - learning_rate * self._decay * self._learning))
        self._adam.apply([gradient * self._learning], [self._weights])
        assign_flat(self._variables, self._weights)
        # Early on the average forgets faster, so that the random start does not linger in it.
        steps = tf.cast(self._adam.iterations, tf.float32)
        decay = tf.minimum(self._average_decay, steps / (steps + 10))
        self.average.assign(decay * self.average + (1 - decay) * self._weights)
        return tf.norm(gradient)
