"""Gives each question to the bundled model that its task finds best for it."""

import copy
import functools
from pathlib import Path

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.loading import open_model
from glt_tf.core.answer import Answer
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.core.errors import InputError
from glt_tf.data.objects import Objects
from glt_tf.data.task import Task


class Chooser:
    """What `ask` does when no model is named. `open` loads each model once, when it is needed."""

    def __init__(self, task: Task, detector: str | Path = BUNDLED_DETECTOR) -> None:
        self._task, self.detector = task, detector
        self.open = functools.cache(lambda name: open_model(name, detector=detector))

    def of(self, task: Task) -> "Chooser":
        """For another task, with the same loaded models."""
        other = copy.copy(self)
        other._task = task
        return other

    def answerer_for(self, question: str, scene: Objects) -> Answerer:
        """Replies play no part, so a dialogue stays with one model."""

        def guess(name: str) -> Answer:
            try:
                return self.open(name).answer(question, scene, ask_back=False)
            except InputError as error:
                return Answer(error=str(error))

        return self.open(self._task.choose_model(question, guess))
