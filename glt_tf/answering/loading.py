"""Opens a run folder or a bundled model."""

import pkgutil
from pathlib import Path
from typing import Any

from glt_tf.answering.answerer import Answerer
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.evaluation import evaluate
from glt_tf.models.config import check_backend
from glt_tf.models.saved import ModelSpec, find_model


def open_model(
    name_or_dir: str | Path, backend: str = "auto", detector: str | Path = BUNDLED_DETECTOR
) -> Any:
    """An `Answerer`, or the class that the model's task names."""
    check_backend(backend)
    named = ModelSpec.read(find_model(name_or_dir)).task.answerer
    return (pkgutil.resolve_name(named) if named else Answerer)(name_or_dir, backend, detector)


def evaluate_model(
    answerer: Any, questions: str | Path, scenes: str | Path | None = None, **options: Any
) -> dict[str, Any]:
    """The report of `glt evaluate`, for a model from `load`. `options` go to `evaluate`."""
    task = answerer.spec.task
    source = task.open_source(str(scenes), None) if scenes else None
    rows = task.read_questions(Path(questions).expanduser(), with_programs=True)
    return evaluate(answerer, rows, source, origin=questions, **options)
