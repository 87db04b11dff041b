"""Grounded Latent Trees: compositional question answering that shows its reasoning.

model = glt_tf.load("clevr")
model.answer("How many cubes are left of the red sphere?", scene).answer
"""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from glt_tf.core import old_paths
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.core.errors import InputError
from glt_tf.data.task import Task, register_task

if TYPE_CHECKING:
    from glt_tf.answering.answerer import Answerer

__all__ = ["InputError", "Task", "load", "register_task"]
__version__ = "0.1.0"

old_paths.install()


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
