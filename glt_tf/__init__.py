"""Grounded Latent Trees: compositional question answering that shows its reasoning.

model = glt_tf.load("clevr")
model.answer("How many cubes are left of the red sphere?", scene).answer
"""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.loading import open_model
from glt_tf.core import runtime
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.detector import BUNDLED_DETECTOR
from glt_tf.data.request import Request
from glt_tf.data.task import Task, register_task
from glt_tf.evaluation.in_python import evaluate_model
from glt_tf.exporting.settings import ExportSettings
from glt_tf.layers import (
    MODULES,
    register_composition,
    register_grounding,
    register_head,
    register_module,
)
from glt_tf.models.config import GLTConfig
from glt_tf.models.saved import register_keras_objects
from glt_tf.training.settings import DataSettings, TrainSettings

if TYPE_CHECKING:
    from glt_tf.exporting.writer import export as export_model
    from glt_tf.layers.answer_head import AnswerHead
    from glt_tf.layers.base import Part
    from glt_tf.layers.composition import Composition
    from glt_tf.layers.grounding import Grounding
    from glt_tf.layers.modules.base import DenotationModule
    from glt_tf.training.run import load_data
    from glt_tf.training.run import train as train_model
    from glt_tf.training.with_keras import build_model, save_model, training_set, validation_set

__version__ = "0.2.0"
__all__ = [
    "MODULES", "Answer", "AnswerHead", "Answerer", "Composition", "DataSettings",
    "DenotationModule", "ExportSettings", "GLTConfig", "Grounding", "InputError", "Part", "Request",
    "Task", "TrainSettings", "build_model", "evaluate_model", "export_model", "load", "load_data",
    "register_composition", "register_grounding", "register_head", "register_keras_objects",
    "register_module", "register_task", "save_model", "train_model", "training_set",
    "validation_set",
]  # fmt: skip
# These need TensorFlow, so each is imported when it is first used.
_ON_DEMAND = {
    "AnswerHead": "layers.answer_head:AnswerHead",
    "Composition": "layers.composition:Composition",
    "DenotationModule": "layers.modules.base:DenotationModule",
    "Grounding": "layers.grounding:Grounding",
    "Part": "layers.base:Part",
    "build_model": "training.with_keras:build_model",
    "export_model": "exporting.writer:export",
    "load_data": "training.run:load_data",
    "save_model": "training.with_keras:save_model",
    "train_model": "training.run:train",
    "training_set": "training.with_keras:training_set",
    "validation_set": "training.with_keras:validation_set",
}


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    runtime.import_tensorflow()
    return pkgutil.resolve_name(f"glt_tf.{_ON_DEMAND[name]}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def load(
    name_or_dir: str | Path = "clevr",
    backend: str = "auto",
    detector: str | Path = BUNDLED_DETECTOR,
) -> Answerer:
    """Loads a model to ask questions of.

    Args:
        name_or_dir: A bundled model's name, such as "any_scene" or "any_story", a run folder, or a
            .keras file that `load(...).model.save` wrote.
        backend: What answers when no trees are wanted: "auto", "kernel", "xla" or "graph".
        detector: What finds the objects in pictures: a folder, or a bundled detector's name.

    Returns:
        An `Answerer`.

    Raises:
        InputError: If there is no such model, or it is damaged.

    Example:
        model = glt_tf.load("any_story")
        model.answer("Where is Mary?", "Mary went to the garden.").answer
    """
    answerer = open_model(name_or_dir, backend, detector)
    _ = answerer.model  # Damaged weights should fail here, not at the first question.
    return answerer
