"""Opens what release 0.1 stored of `any_scene`, which had rules in the place of a reader.

Such a model keeps its chart, and takes the reader and the confidence of the bundled model.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import h5py
import keras
import numpy as np

from glt_tf.layers.base import Layer
from glt_tf.models.saved import BUNDLED, WEIGHTS_FILE

TOKENS = 66  # Any further ones are its user's own words.
_READINGS, _CUES = 14, 4  # columns of its head


class Borrower(Layer):
    """A layer that release 0.1 lacked. If it `borrows`, a file without it gives the bundled one."""

    stored_at: ClassVar[str]  # in a file of weights

    def __init__(self, borrows: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.borrows = borrows

    def load_own_variables(self, store: Any) -> None:
        if len(store.keys()) or not self.borrows:
            super().load_own_variables(store)
            return
        with h5py.File(BUNDLED / "any_scene" / WEIGHTS_FILE) as bundled:
            super().load_own_variables(bundled[self.stored_at]["vars"])


def upgraded_checkpoint(model: keras.Model, state: Mapping[str, np.ndarray]) -> dict:
    """Its flat vectors without the weights that are gone, and with the reader's at their end."""
    hidden, head = model.config.hidden_size, model.config.head_size

    def size(*layers: Any) -> int:
        return sum(math.prod(x.shape) for layer in layers for x in layer.trainable_variables)

    for layer in (model.reader, model.confidence):
        layer.load_own_variables({})
    reader = np.concatenate([np.ravel(x) for x in model.reader.trainable_variables])
    sizes = {
        "words": size(model.embedding, model.word_norm),
        "object encoder": 0,  # whatever is left
        "grounding": size(model.grounding),
        "asked key": 2 * hidden + 2,
        "chart": size(model.composition, model.mixture),
        "visual": 5 * hidden**2 + 6 * hidden,
        "head": hidden * head + head,
        "readings": head * _READINGS,
        "cues": head * _CUES + _CUES,
        "modules": size(*(getattr(model, f"added_{x}") for x in model.config.added_modules)),
    }
    sizes["object encoder"] = len(state["weights"]) - sum(sizes.values())

    def upgraded(vector: np.ndarray, ending: np.ndarray) -> np.ndarray:
        parts = dict(zip(sizes, np.split(vector, np.cumsum(list(sizes.values()))), strict=False))
        parts["readings"] = parts["readings"][_READINGS - 1 :: _READINGS]
        kept = "words", "grounding", "chart", "head", "readings", "modules"
        return np.concatenate([*(parts[name] for name in kept), ending])

    endings = {"weights": reader, "average": reader}
    endings |= {"first_moment": 0 * reader, "second_moment": np.ones_like(reader)}
    vectors = {name: upgraded(state[name], ending) for name, ending in endings.items()}
    return vectors | {"iterations": state["iterations"]}
