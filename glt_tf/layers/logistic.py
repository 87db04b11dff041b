"""Fits the logistic regression from which a model has its confidence."""

import numpy as np
from scipy import optimize, special

_STIFFNESS = 2.0  # of each weight, so that a few questions do not move it far


def fitted(start: np.ndarray, signs: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    """The weights [size] of `signs` [questions, size], which are drawn towards `start`."""
    start, signs = start.astype(float), signs.astype(float)

    def loss(kernel: np.ndarray) -> tuple[float, np.ndarray]:
        logits, moved = signs @ kernel, kernel - start
        value = (np.logaddexp(0, logits) - is_right * logits).sum()
        slope = signs.T @ (special.expit(logits) - is_right)
        return value + _STIFFNESS / 2 * moved @ moved, slope + _STIFFNESS * moved

    return np.asarray(optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x)
