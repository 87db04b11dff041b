"""Temperature scaling. The temperature goes into the last layer, so every backend has it."""

import keras
import numpy as np
from scipy import optimize

from glt_tf.core.errors import InputError
from glt_tf.data.batch import Batch
from glt_tf.training import metrics

_RANGE = (0.25, 8.0)
_NEEDS_LOGITS = "calibrate needs a head whose last layer is its attribute `logits`"


def fit_temperature(logits: np.ndarray, answers: np.ndarray) -> float:
    """What to divide the logits by, for the lowest loss on these answers."""
    found = optimize.minimize_scalar(
        lambda temperature: metrics.score(logits / temperature, answers).loss, bounds=_RANGE
    )
    return float(found.x)


def apply_temperature(model: keras.Model, temperature: float) -> None:
    for variable in last_layer(model).weights:
        variable.assign(variable / temperature)


def last_layer(model: keras.Model) -> keras.layers.Layer:
    owner = getattr(model, "head", None) or getattr(model, "decoder", model)
    if not isinstance(getattr(owner, "logits", None), keras.layers.Layer):
        raise InputError(_NEEDS_LOGITS)
    return owner.logits


def require_scalable(model: keras.Model, batch: Batch) -> None:
    """Refuses a user's head whose logits a temperature would not divide."""
    if not model.config.has_own_parts:
        return
    before = model(tuple(batch))
    apply_temperature(model, 2)
    after = model(tuple(batch))
    apply_temperature(model, 0.5)  # exact, in binary
    if not np.allclose(before, 2 * after, atol=1e-5):
        raise InputError(_NEEDS_LOGITS)
