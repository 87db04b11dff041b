"""Accuracy and loss from logits."""

from typing import NamedTuple

import numpy as np
from scipy import special

from glt_tf.data.batch import NO_TOKEN


class Score(NamedTuple):
    accuracy: float
    loss: float  # the mean cross-entropy


def score(logits: np.ndarray, answers: np.ndarray) -> Score:
    """`answers` is [batch], or [batch, words], where an answer is right if every word is."""
    if answers.ndim == 1:
        logits, answers = logits[:, None], answers[:, None]
    logits, padding = logits[:, : answers.shape[1]], answers == NO_TOKEN
    with np.errstate(invalid="ignore", over="ignore"):  # The caller deals with a NaN.
        chosen = np.take_along_axis(special.log_softmax(logits, axis=2), answers[..., None], 2)
        right = ((logits.argmax(axis=2) == answers) | padding).all(axis=1)
        loss = -np.where(padding, 0, chosen[..., 0]).sum(axis=1).mean()
    return Score(float(right.mean()), float(loss))
