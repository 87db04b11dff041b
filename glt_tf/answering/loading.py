"""Opens a run folder or a bundled model."""

import pkgutil
from pathlib import Path
from typing import Any

from glt_tf.answering.answerer import Answerer
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.models.config import check_backend
from glt_tf.models.saved import ModelSpec, find_model


def open_model(
    name_or_dir: str | Path, backend: str = "auto", detector: str | Path = BUNDLED_DETECTOR
) -> Any:
    """An `Answerer`, or the class that the model's task names."""
    check_backend(backend)
    named = ModelSpec.read(find_model(name_or_dir)).task.answerer
    return (pkgutil.resolve_name(named) if named else Answerer)(name_or_dir, backend, detector)
