"""What lets a model answer along one tree, in place of the whole chart."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.parser import Parser

PRUNE = 1e-4  # By default, this share of the held-out answers may change.
# Held-out questions say little about those of another kind, so these always hold.
LEAST_SURENESS, _MOST_SURPRISE = 0.9, 0.22
_PREFIX = "shortcut_"


@dataclasses.dataclass(frozen=True)
class Shortcut:
    """A parser, and how it did on held-out questions. It is stored with the model's weights.

    Attributes:
        parser: It has learned the chart's trees.
        checksum: Of the weights that made those trees.
        tried: How many questions were held out.
        misses: The `sureness` of those whose answer the one tree changed, from the highest down.
    """

    parser: Parser
    checksum: float
    tried: int = 0
    misses: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0))

    def threshold(self, prune: float) -> float:
        """The sureness above which no more than the share `prune` of those answers changed."""
        return max([LEAST_SURENESS, *self.misses[int(prune * self.tried) :].tolist()])

    def is_for(self, weights: Sequence[keras.Variable]) -> tf.Tensor:
        """False once the model has been trained further."""
        return tf.abs(checksum(weights) / self.checksum - 1) < 1e-10

    def arrays(self) -> dict[str, np.ndarray]:
        named = self.parser._asdict() | {
            "numbers": np.array([self.checksum, self.tried]),
            "misses": self.misses,
        }
        return {_PREFIX + name: array for name, array in named.items()}

    @classmethod
    def from_arrays(cls, stored: Mapping[str, np.ndarray]) -> "Shortcut | None":
        if f"{_PREFIX}numbers" not in stored:
            return None
        names = *Parser._fields, "numbers", "misses"
        *weights, (total, tried), misses = (np.array(stored[_PREFIX + name]) for name in names)
        return cls(Parser(*weights), float(total), int(tried), misses)


def checksum(weights: Sequence[keras.Variable]) -> tf.Tensor:
    return tf.add_n([tf.reduce_sum(tf.cast(tf.abs(x), tf.float64)) for x in weights])


def sureness(logits: Any, surprise: Any) -> Any:
    """The probability of the answer along the parser's trees, or 0 if it doubts them. [batch]"""
    ops = np if isinstance(logits, np.ndarray) else keras.ops  # Eager ops are slow to start.
    odds = ops.exp(logits - ops.max(logits, axis=1, keepdims=True))
    return ops.where(surprise < _MOST_SURPRISE, 1 / ops.sum(odds, axis=1), 0.0)
