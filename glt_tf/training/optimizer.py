"""AdamW or Muon on a flat vector, with clipping and a running average of the weights."""

import collections
import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from glt_tf.models.flat import assign_flat, flatten

_UNDECAYED = ("bias", "gamma", "beta")
_THINNEST = 8  # Thinner matrices are sets of vectors.


class Optimizer:
    """Updates `variables` from flat gradients.

    Args:
        variables: The model's trainable variables.
        weight_decay: Decoupled, as in AdamW. Biases and layer norms are exempt.
        clip_norm: The largest global gradient norm.
        beta_2: Adam's decay of the second moment.
        average_decay: The running average's decay per step; 0 makes it the latest weights.
        muon: Whether weight matrices follow their orthogonalised momentum (Muon), not Adam.
    """

    def __init__(
        self,
        variables: Sequence[keras.Variable],
        *,
        weight_decay: float,
        clip_norm: float,
        beta_2: float,
        average_decay: float,
        muon: bool = False,
    ) -> None:
        self._muon = muon
        self._variables = variables
        self._sizes = [math.prod(variable.shape) for variable in variables]
        self._average_decay = float(average_decay)
        self._weights = keras.Variable(flatten(variables), name="weights")
        self.average = keras.Variable(flatten(variables), trainable=False, name="average")
        decays = [0.0 if v.name.endswith(_UNDECAYED) else weight_decay for v in variables]
        self._decay = self._spread(decays)
        self._learning = tf.Variable(tf.ones_like(self._decay))  # 0 where frozen
        self._all_kept = tf.ones_like(self._decay)
        self._adam = keras.optimizers.Adam(beta_2=beta_2, global_clipnorm=clip_norm)
        self._adam.build([self._weights])
        flat = tf.TensorSpec(self._weights.shape)
        self._step = tf.function(self._update, autograph=False).get_concrete_function(
            flat, tf.TensorSpec([]), flat
        )

    def apply(
        self, gradient: tf.Tensor, learning_rate: float, kept: tf.Tensor | None = None
    ) -> float:
        """Takes one step, and returns the gradient's norm before clipping.

        Where the flat mask `kept` is 0, the weights and their average end the step at zero.
        """
        kept = self._all_kept if kept is None else kept
        return float(self._step(gradient, tf.constant(learning_rate, tf.float32), kept))

    def train_only(self, variables: Sequence[keras.Variable]) -> None:
        """Freezes the others. They must not have been trained yet, or their momentum goes on."""
        chosen = set(map(id, variables))
        self._learning.assign(self._spread([id(v) in chosen for v in self._variables]))

    def state(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in self._state().items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Sets the model's variables too."""
        for name, variable in self._state().items():
            variable.assign(state[name])
        assign_flat(self._variables, self._weights)

    def _spread(self, values: Sequence[float]) -> tf.Tensor:
        """From one number for each variable to a flat vector with one for each weight."""
        return tf.constant(np.repeat(np.array(values, np.float32), self._sizes))

    def _state(self) -> dict[str, keras.Variable]:
        first_moment, second_moment = self._adam.variables[-2:]
        return {
            "weights": self._weights,
            "average": self.average,
            "iterations": self._adam.iterations,
            "first_moment": first_moment,
            "second_moment": second_moment,
        }

    def _update(self, gradient: tf.Tensor, learning_rate: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
        self._adam.learning_rate = learning_rate
        self._weights.assign(self._weights * (1 - learning_rate * self._decay * self._learning))
        before = tf.identity(self._weights)
        self._adam.apply([gradient * self._learning * kept], [self._weights])
        if self._muon:
            self._replace_matrices(before, learning_rate)
        self._weights.assign(self._weights * kept)
        assign_flat(self._variables, self._weights)
        if constrained := [v for v in self._variables if v.constraint]:
            for variable in constrained:
                variable.assign(variable.constraint(variable))
            self._weights.assign(flatten(self._variables))
        # Early on the average forgets faster, so that the random start does not linger in it.
        steps = tf.cast(self._adam.iterations, tf.float32)
        decay = tf.minimum(self._average_decay, steps / (steps + 10))
        self.average.assign(decay * self.average * kept + (1 - decay) * self._weights)
        return tf.norm(gradient)

    def _replace_matrices(self, before: tf.Tensor, learning_rate: tf.Tensor) -> None:
        """Undoes Adam's step on the matrices, and takes Muon's. Both have about the same size."""
        vectors = before, self._weights, self._state()["first_moment"]
        old, after, momenta = (tf.split(x, self._sizes) for x in vectors)
        by_shape = collections.defaultdict(list)  # Those of one shape are done together.
        for index, variable in enumerate(self._variables):
            shape = tuple(variable.shape)
            if variable.name.endswith("kernel") and len(shape) == 2 and min(shape) >= _THINNEST:
                by_shape[shape].append(index)
        for shape, indices in by_shape.items():
            steps = orthogonalize(tf.reshape([momenta[i] for i in indices], [-1, *shape]))
            steps = tf.reshape(steps, [len(indices), -1]) * (0.2 * max(shape) ** 0.5)
            for index, step in zip(indices, tf.unstack(learning_rate * steps), strict=True):
                after[index] = old[index] - step
        self._weights.assign(tf.concat(after, axis=0))


def orthogonalize(matrix: tf.Tensor) -> tf.Tensor:
    """Brings the singular values near 1, with the Newton-Schulz steps of Jordan et al. (2024).

    `matrix` may be a stack of them.
    """
    if matrix.shape[-2] > matrix.shape[-1]:
        return tf.linalg.matrix_transpose(orthogonalize(tf.linalg.matrix_transpose(matrix)))
    x = matrix / (tf.sqrt(tf.reduce_sum(tf.square(matrix), (-2, -1), keepdims=True)) + 1e-12)
    for _ in range(5):
        gram = tf.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
