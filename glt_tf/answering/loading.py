"""Opens a bundled model, a run folder or a .keras file."""

import functools
import os
import pkgutil
from pathlib import Path

from glt_tf.answering.answerer import Answerer
from glt_tf.core.errors import InputError
from glt_tf.data.detector import BUNDLED_DETECTOR, PHOTO_DETECTOR, is_for_photos
from glt_tf.models.saved import ModelSpec, find_model

_FOR_PICTURES = ("any_scene", "clevr", "clevr_humans")  # The detector for photographs has its own.


def open_model(
    name: str | Path, backend: str = "auto", detector: str | Path = BUNDLED_DETECTOR
) -> Answerer:
    """An `Answerer`, or the class that the model's task names in its place. No weights are read."""
    if not isinstance(name, str | os.PathLike):
        raise InputError(
            f"a model is named by text or a path, not by a {type(name).__name__}; write a Keras "
            'model to a file first, with model.save("NAME.keras")'
        )
    if is_for_photos(detector) and name in _FOR_PICTURES:
        name = PHOTO_DETECTOR
    named = ModelSpec.read(find_model(name)).task.answerer
    answerer: Answerer = (pkgutil.resolve_name(named) if named else Answerer)(
        name, backend, detector
    )
    if name == "any_scene" and detector == BUNDLED_DETECTOR:
        answerer.photos = functools.cache(lambda: open_model(PHOTO_DETECTOR))
    return answerer
