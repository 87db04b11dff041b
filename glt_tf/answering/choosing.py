"""Chooses the model for a question or a file of them, where the user has named none."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.loading import open_model
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.core.iterables import peek
from glt_tf.data.detector import BUNDLED_DETECTOR, PHOTO_DETECTOR
from glt_tf.data.objects import Objects, Photograph
from glt_tf.data.question import Question
from glt_tf.data.request import Story
from glt_tf.data.task import About, Task, find_task

_SAMPLE = 200  # questions that a file's model is chosen by


@dataclasses.dataclass(frozen=True)
class Chooser:
    """The input picks a task, and the task picks one of its bundled models.

    Attributes:
        model: If given, the choice is always this one.
        backend, detector: See `Answerer`.
        opened: The models so far. Choosers with the same backend and detector may share it.
    """

    model: str | None = None
    backend: str = "auto"
    detector: str | Path = BUNDLED_DETECTOR
    opened: dict[str, Answerer] = dataclasses.field(default_factory=dict)

    def open(self, name: str) -> Answerer:
        if name not in self.opened:
            answerer = open_model(name, self.backend, self.detector)
            if not self.model and name != PHOTO_DETECTOR and self.detector == BUNDLED_DETECTOR:
                answerer.photos = lambda: self.open(PHOTO_DETECTOR)
            self.opened.setdefault(name, answerer)
        return self.opened[name]

    def for_file(
        self, path: Path, about: About, with_programs: bool = False
    ) -> tuple[Answerer, Iterator[Question]]:
        """One model for all of a file's rows, and the rows."""
        if self.model:
            answerer = self.open(self.model)
            return answerer, answerer.task.read_questions(path, with_programs)
        task = find_task(lambda task: task.recognises_file(path, self._with_detector(about)))
        head, rows = peek(task.read_questions(path, with_programs), _SAMPLE)
        return self.open(task.model_for_file(head)), rows

    def for_input(self, question: str, about: About, scene: object = None) -> tuple[Task, Answerer]:
        """The task of a `scene`, or of the flags in `about`, and a model that can read that."""
        if self.model:
            return self.open(self.model).task, self.open(self.model)
        if scene is not None:
            task = find_task(lambda task: task.recognises_scene(scene))
            if not (task.recognises_scene(scene) or _reads(task, scene)):
                # It may be CLEVR's but for one new colour.
                task = find_task(lambda task: task.bundled_model and _reads(task, scene))
        else:
            about = self._with_detector(about)
            task = find_task(lambda task: task.recognises_question(question, about))
        return task, self.open(task.model_for_question([question]))

    def for_question(self, task: Task, question: str, about: Objects | Story) -> Answerer:
        """Once the input is read. Replies play no part, so a dialogue stays with one model."""

        def guess(name: str) -> Answer:
            try:
                return self.open(name).answer(question, about, ask_back=False)
            except InputError as error:
                return Answer(error=str(error))

        if self.model:
            return self.open(self.model)
        if isinstance(about, Story):
            return self.open(task.model_for_question([*about, question]))
        if isinstance(about, Photograph) or about.declined:
            return self.open(PHOTO_DETECTOR)
        return self.open(task.choose_model(question, guess))

    def _with_detector(self, about: About) -> About:
        """For pictures, the detector decides the task."""
        has_pictures = not about.keys().isdisjoint(("image", "images"))
        return {**about, "detector": str(self.detector)} if has_pictures else about


def _reads(task: Task, scene: object) -> bool:
    try:
        task.read_scene(scene)
    except InputError:
        return False
    return True
