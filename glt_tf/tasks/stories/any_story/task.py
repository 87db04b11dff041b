"""Stories in any words as a `Task`."""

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
from glt_tf.tasks.stories.any_story.codec import AnyStoryCodec
from glt_tf.tasks.stories.any_story.tokens import MAX_TOKENS
from glt_tf.tasks.stories.any_story.vocabulary import UNKNOWN_ANSWER, OpenVocabulary
from glt_tf.tasks.stories.config import OpenCANConfig
from glt_tf.tasks.stories.settings import StorySettings
from glt_tf.tasks.stories.task import Stories

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

_TOKEN_WORK, _TOKEN_BYTES = 2e-2, 5


class AnyStory(Stories):
    training_sets: ClassVar = {"any_story": ("data_dir", "questions")}
    architectures = ("span_can", "open_can")
    vocabulary = OpenVocabulary
    writers: ClassVar = {}
    counts_unread = True
    runner = "glt_tf.tasks.stories.any_story.runner:runner_for"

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
        reading = list(filter(None, map(user_path, settings.reading)))
        tasks, size = list(map(int, settings.story_tasks)), settings.validation_size
        return any_story_data(paths, reading, tasks, vocabulary, size, config, seed)

    def codec(self, runner: Runner) -> AnyStoryCodec:
        return AnyStoryCodec(runner, self)

    def can_answer(self, stored: str, scope: Scope) -> bool:
        return True  # Its answers come from the story.

    def served(self, model: "keras.Model", spec: Description) -> "tf.Module":
        from glt_tf.tasks.stories.any_story.served import ServedSpans
        from glt_tf.tasks.stories.open_can.served import ServedOpenStories

        assert isinstance(spec.vocabulary, OpenVocabulary)
        kind = ServedOpenStories if isinstance(model.config, OpenCANConfig) else ServedSpans
        return kind(model, spec.vocabulary, spec.scope.max_sentences)

    def sample_request(self, spec: Description) -> Mapping[str, ArrayLike]:
        story = "Tom went to the barn. Peter took the key."
        return {"story": [story] * 2, "question": ["Where is he?"] * 2, "feedback": ["", "Tom"]}

    def work_of_story(self, size: int) -> float:
        return super().work_of_story(size) + _TOKEN_WORK * min(size / _TOKEN_BYTES, MAX_TOKENS)
