"""Accuracy and loss from logits."""

from typing import NamedTuple

import numpy as np
from scipy import special


class Score(NamedTuple):
    accuracy: float
    loss: float  # the mean cross-entropy


def score(logits: np.ndarray, answers: np.ndarray) -> Score:
    with np.errstate(invalid="ignore", over="ignore"):  # The caller deals with a NaN.
        losses = -special.log_softmax(logits, axis=1)[np.arange(len(answers)), answers]
        return Score(float(np.mean(logits.argmax(axis=1) == answers)), float(losses.mean()))
