"""Stories with an open vocabulary as a `Task`."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import ArrayLike

from glt_tf.core.answer import Answer
from glt_tf.core.files import user_path
from glt_tf.data.runner import Runner
from glt_tf.data.scope import Scope
from glt_tf.data.task import Description
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.stories.any_story.codec import OpenStoryCodec
from glt_tf.tasks.stories.any_story.mentions import MAX_MENTIONS
from glt_tf.tasks.stories.any_story.vocabulary import UNKNOWN_ANSWER, OpenVocabulary
from glt_tf.tasks.stories.settings import StorySettings
from glt_tf.tasks.stories.task import Stories

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

_PAIR_WORK = 8e-4


class AnyStory(Stories):
    training_sets: ClassVar = {"any_story": ("data_dir", "questions")}
    architectures = ("open_can",)
    vocabulary = OpenVocabulary
    writers: ClassVar = {}
    counts_unread = True
    runner = "glt_tf.tasks.stories.any_story.runner:OpenStoryRunner"

    @staticmethod
    def doubt(answer: Answer, text: str, about: Sequence[str], scope: Scope) -> Answer:
        """The model declines by itself."""
        if answer.answer != UNKNOWN_ANSWER:
            return answer
        return dataclasses.replace(answer, declined="The story does not say.")

    def training_data(
        self, settings: StorySettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        from glt_tf.tasks.stories.any_story.training_data import any_story_data

        paths = list(filter(None, map(user_path, (settings.data_dir, settings.questions))))
        tasks, sizes = (
            list(map(int, settings.story_tasks)),
            (settings.validation_size, config.max_sentences),
        )
        return any_story_data(paths, tasks, vocabulary, *sizes, seed)

    def codec(self, runner: Runner) -> OpenStoryCodec:
        return OpenStoryCodec(runner, self)

    def can_answer(self, stored: str, scope: Scope) -> bool:
        return True  # Its answers come from the story.

    def served(self, model: "keras.Model", spec: Description) -> "tf.Module":
        from glt_tf.tasks.stories.any_story.served import ServedOpenStories

        assert isinstance(spec.vocabulary, OpenVocabulary)
        return ServedOpenStories(model, spec.vocabulary, spec.scope.max_sentences)

    def sample_request(self, spec: Description) -> Mapping[str, ArrayLike]:
        story = "Tom went to the barn. Peter took the key."
        return {"story": [story] * 2, "question": ["Where is he?"] * 2, "feedback": ["", "Tom"]}

    def work_of_story(self, size: int) -> float:
        """It compares all pairs of mentions, of which a story has one in some 12 bytes."""
        return super().work_of_story(size) + _PAIR_WORK * min(size / 12, MAX_MENTIONS) ** 2
