"""The answer head and its loss in NumPy, so that a thread takes its questions from end to end."""

import numpy as np
from scipy import special

from glt_tf.chart.kernel.functions import GELU_CUBIC, GELU_SCALE
from glt_tf.chart.kernel.inputs import HeadWeights


class HeadPass:
    """One forward pass of `layers.AnswerHead`, kept for the backward pass.

    Args:
        weights: The head's weights.
        activation: "gelu" or "tanh".
        vectors: The roots' vectors. [questions, H]
        denotations: The roots' and their children's. [questions, 3, objects]
        objects: [questions, objects, H]
    """

    def __init__(
        self,
        weights: HeadWeights,
        activation: str,
        vectors: np.ndarray,
        denotations: np.ndarray,
        objects: np.ndarray,
    ) -> None:
        self._weights, self._denotations, self._objects = weights, denotations, objects
        counts = denotations.sum(axis=-1)
        self._gap = counts[:, 1:2] - counts[:, 2:]
        pooled = denotations @ objects  # [questions, 3, H]
        self._difference = pooled[:, 1] - pooled[:, 2]
        parts = [vectors, pooled[:, 0], counts, np.abs(self._gap), np.abs(self._difference)]
        # A head has rows only for as many of these as it uses.
        self._inputs = np.concatenate(parts, axis=1)[:, : len(weights.hidden_kernel)]
        x = self._inputs @ weights.hidden_kernel + weights.hidden_bias
        if activation == "tanh":
            self._hidden = np.tanh(x)
            self._slope = 1 - self._hidden**2
        else:
            gate = special.expit(GELU_SCALE * x * (1 + GELU_CUBIC * x * x))
            self._hidden = x * gate
            inner_slope = GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x)
            self._slope = gate + self._hidden * (1 - gate) * inner_slope
        self.logits = self._hidden @ weights.logits_kernel + weights.logits_bias

    def backward(
        self, answers: np.ndarray, scale: float
    ) -> tuple[HeadWeights, np.ndarray, np.ndarray, np.ndarray]:
        """The gradients of `scale` times the summed cross-entropy, shaped as the four inputs."""
        d_logits = special.softmax(self.logits, axis=1)
        d_logits[np.arange(len(answers)), answers] -= 1
        d_logits *= scale
        d_hidden = d_logits @ self._weights.logits_kernel.T * self._slope
        d_weights = HeadWeights(
            self._inputs.T @ d_hidden, d_hidden.sum(0), self._hidden.T @ d_logits, d_logits.sum(0)
        )
        hidden = self._objects.shape[-1]
        d_inputs = d_hidden @ self._weights.hidden_kernel.T
        d_inputs = np.pad(d_inputs, [(0, 0), (0, 3 * hidden + 4 - d_inputs.shape[1])])
        d_vectors, d_root, d_counts, d_gap, d_difference = np.split(
            d_inputs, np.cumsum([hidden, hidden, 3, 1]), axis=1
        )
        d_counts = d_counts + d_gap * np.sign(self._gap) * np.array([0, 1, -1], np.float32)
        d_difference = d_difference * np.sign(self._difference)
        d_pooled = np.stack([d_root, d_difference, -d_difference], axis=1)
        d_denotations = d_pooled @ self._objects.swapaxes(1, 2) + d_counts[..., None]
        d_objects = self._denotations.swapaxes(1, 2) @ d_pooled
        return d_weights, d_vectors, d_denotations, d_objects
