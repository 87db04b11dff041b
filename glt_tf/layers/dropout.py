"""Dropout that is a pure function of a seed, so that a resumed run continues exactly."""

import dataclasses
from typing import Any

import tensorflow as tf


@dataclasses.dataclass(frozen=True)
class Dropout:
    rate: float = 0.0
    seed: Any = (0, 0)  # [2]

    def at(self, place: int) -> "Dropout":
        """With other noise for each `place` from 0 to 255."""
        if not self.rate:
            return self
        return Dropout(self.rate, tf.stack([self.seed[0], self.seed[1] * 257 + place + 1]))

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.experimental.stateless_dropout(x, self.rate, self.seed) if self.rate else x


NO_DROPOUT = Dropout()
