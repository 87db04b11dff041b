"""What release 0.1 offered, and this one has no use for. `core.moves` leads here."""

import abc
import dataclasses
from collections.abc import Sequence
from typing import Any

from glt_tf.data import task
from glt_tf.data.question import Question

SCENE_FLAGS = task.TASKS["clevr"].inputs
TASKS = {name: files for each in task.all_tasks() for name, files in each.training_sets.items()}


def model_for_story(story: Sequence[str], question: str | None) -> str:
    return task.TASKS["stories"]().model_for_question([*story, question or ""])


@dataclasses.dataclass(frozen=True, unsafe_hash=True, eq=False)
class AnyQuestion(metaclass=abc.ABCMeta):
    """A row with the fields of every task. Any `Question` counts as one, and may equal one."""

    place: str
    text: str = ""
    image_index: int = 0
    image_filename: str | None = None
    answer: str | None = None
    alternative_answer: str | None = None
    program: tuple[Any, ...] = ()
    kind: str | None = None
    template: str | None = None
    problem: str | None = None
    story: tuple[str, ...] = ()
    clarification: str | None = None
    feedback: str | None = None
    expected: str | None = None

    def __eq__(self, other: object) -> bool:
        same = (getattr(other, name) == value for name, value in vars(self).items())
        return isinstance(other, AnyQuestion) and all(same)


AnyQuestion.register(Question)
