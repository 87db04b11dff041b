"""Opens a bundled model, a run folder or a .keras file."""

import os
import pkgutil
from pathlib import Path

from glt_tf.answering.answerer import Answerer
from glt_tf.core.errors import InputError
from glt_tf.data.detector import BUNDLED_DETECTOR
from glt_tf.models.saved import ModelSpec, find_model


def open_model(
    name: str | Path, backend: str = "auto", detector: str | Path = BUNDLED_DETECTOR
) -> Answerer:
    """An `Answerer`, or the class that the model's task names in its place. No weights are read."""
    if not isinstance(name, str | os.PathLike):
        raise InputError(
            f"a model is named by text or a path, not by a {type(name).__name__}; write a Keras "
            'model to a file first, with model.save("NAME.keras")'
        )
    named = ModelSpec.read(find_model(name)).task.answerer
    return (pkgutil.resolve_name(named) if named else Answerer)(name, backend, detector)
