"""Temperature scaling. The temperature goes into the last layer, so every backend has it."""

import keras
import numpy as np
from scipy import optimize

from glt_tf.training import metrics

_RANGE = (0.25, 8.0)


def fit_temperature(logits: np.ndarray, answers: np.ndarray) -> float:
    """What to divide the logits by, for the lowest loss on these answers."""
    found = optimize.minimize_scalar(
        lambda temperature: metrics.score(logits / temperature, answers).loss, bounds=_RANGE
    )
    return float(found.x)


def apply_temperature(model: keras.Model, temperature: float) -> None:
    owner = getattr(model, "head", None) or getattr(model, "decoder", model)
    for variable in owner.logits.weights:
        variable.assign(variable / temperature)
