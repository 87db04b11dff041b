"""Grounded Latent Trees: compositional question answering that shows its reasoning.

model = glt_tf.load("clevr")
model.answer("How many cubes are left of the red sphere?", scene).answer
"""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from glt_tf.core import runtime
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.core.errors import InputError
from glt_tf.data.task import Task, register_task
from glt_tf.layers import (
    MODULES,
    register_composition,
    register_grounding,
    register_head,
    register_module,
)
from glt_tf.models.config import GLTConfig
from glt_tf.training.settings import DataSettings, TrainSettings

if TYPE_CHECKING:
    from glt_tf.answering.answerer import Answerer

__all__ = ["MODULES", "DataSettings", "GLTConfig", "InputError", "Task", "TrainSettings", "load"]
__all__ += ["register_composition", "register_grounding", "register_head", "register_module"]
__all__ += ["register_task"]
__version__ = "0.1.0"
# These need TensorFlow, so each is imported when it is first used.
_ON_DEMAND = {
    "AnswerHead": "layers.answer_head:AnswerHead",
    "Composition": "layers.composition:Composition",
    "DenotationModule": "layers.modules.base:DenotationModule",
    "Grounding": "layers.grounding:Grounding",
    "Part": "layers.base:Part",
    "build_model": "training.with_keras:build_model",
    "evaluate_model": "answering.loading:evaluate_model",
    "export_model": "exporting.writer:export",
    "load_data": "training.run:load_data",
    "save_model": "training.with_keras:save_model",
    "train_model": "training.run:train",
    "training_set": "training.with_keras:training_set",
    "validation_set": "training.with_keras:validation_set",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    runtime.import_tensorflow()
    return pkgutil.resolve_name(f"glt_tf.{_ON_DEMAND[name]}")


def load(
    name_or_dir: str | Path = "clevr",
    backend: str = "auto",
    detector: str | Path = BUNDLED_DETECTOR,
) -> "Answerer":
    """Loads a run folder or a bundled model. See `Answerer` for the arguments.

    A model for stories comes as a `StoryAnswerer`, whose `answer` takes a story for the scene.
    """
    from glt_tf.answering.loading import open_model

    answerer = open_model(name_or_dir, backend, detector)
    _ = answerer.model  # Damaged weights should fail here, not at the first question.
    return cast("Answerer", answerer)
