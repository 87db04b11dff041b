"""What decides the training data for stories."""

import dataclasses

from glt_tf.core.errors import InputError
from glt_tf.models.config import Config
from glt_tf.training.settings import DataSettings, check_range


@dataclasses.dataclass(frozen=True)
class StorySettings(DataSettings):
    """bAbI's files, a user's, or generated stories.

    Attributes:
        story_tasks: The bAbI or ibAbI tasks to train on together, as in 1,4. By default all.
        reading: For any_story, files of people's questions about prose, a few of which go into
            each batch beside questions that are made from their texts.
        generated_stories: How many generated questions bAbI's task 3 gets beside its own.
        ibabi_problems: How many training problems each ibAbI task has.
        ratio: The share of them that is ambiguous.
    """

    task: str = "ibabi"
    story_tasks: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()
    generated_stories: int = 0
    ibabi_problems: int = 10_000
    ratio: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(str(number).isdecimal() for number in self.story_tasks):
            raise InputError("story_tasks are numbers, as in 1,4,7")
        check_range(self, "generated_stories", 0)
        check_range(self, "ibabi_problems", 1)
        check_range(self, "ratio", 0, 1)

    def without_effect(self, config: Config) -> dict[str, str]:
        owners = {"generated_stories": "babi", "ibabi_problems": "ibabi", "ratio": "ibabi"}
        owners["reading"] = "any_story"
        return super().without_effect(config) | {
            name: f"it is for --task={task}" for name, task in owners.items() if task != self.task
        }
