"""Stories as a `Task`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from glt_tf.core.errors import InputError
from glt_tf.core.files import user_path
from glt_tf.data import objects
from glt_tf.data.question import Question, canonical_answer
from glt_tf.data.question_records import row_records
from glt_tf.data.runner import Runner, Tensors
from glt_tf.data.scope import Scope
from glt_tf.data.task import About, Description, Task, Work
from glt_tf.data.tokenizer import MAX_WORDS, Vocabulary, word_set
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.stories.codec import StoryCodec
from glt_tf.tasks.stories.doubts import doubt_story
from glt_tf.tasks.stories.files import holds_stories, read_stories, read_story_question
from glt_tf.tasks.stories.ibabi import IbabiWriter
from glt_tf.tasks.stories.settings import StorySettings
from glt_tf.tasks.stories.story_data import babi_split, ibabi_split, story_data

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

_READ_BYTES = 130 * MAX_WORDS * 2  # about as much of a story as CAN reads
_READ_WORK, _BYTE_WORK = 1.2e-3, 3e-4


class Stories(Task):
    training_sets: ClassVar = {"babi": ("data_dir", "questions"), "ibabi": ()}
    settings = StorySettings
    architectures: ClassVar[tuple[str, ...]] = ("can", "encdec")
    writers: ClassVar = {"ibabi": IbabiWriter}
    inputs = ("story",)
    object_kinds = (objects.STORY,)
    reads = "stories"
    length_unit = "sentences"
    counts_unread = False  # whether its export has the output "unread_sentences"
    bundled_model = "any_story"
    runner = "glt_tf.tasks.stories.runner:StoryRunner"

    doubt = staticmethod(doubt_story)

    def training_data(
        self, settings: StorySettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        tasks = list(map(int, settings.story_tasks))
        paths = list(filter(None, map(user_path, (settings.data_dir, settings.questions))))
        if settings.task == "ibabi":
            split = ibabi_split(tasks, settings.ibabi_problems, settings.ratio, seed)
        elif paths:
            split = babi_split(paths, tasks, settings.generated_stories, seed)
        else:
            raise InputError("bAbI is not generated: give its archive or folder as --data_dir")
        return story_data(split, vocabulary, settings.validation_size, config.max_sentences)

    def read_questions(self, path: Path, with_programs: bool = False) -> Iterator[Question]:
        return read_stories(path)

    def read_rows(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[Question]:
        return map(read_story_question, row_records(rows))

    def recognises_file(self, path: Path, about: About) -> bool:
        return not about and holds_stories(path)

    def recognises_question(self, text: str, about: About) -> bool:
        return "story" in about

    def codec(self, runner: Runner) -> StoryCodec:
        return StoryCodec(runner, self)

    def can_answer(self, stored: str, scope: Scope) -> bool:
        outputs = set(map(canonical_answer, scope.answers))
        return all(canonical_answer(word) in outputs for word in word_set(stored))

    def served(self, model: "keras.Model", spec: Description) -> "tf.Module":
        from glt_tf.tasks.stories.served import ServedStories

        return ServedStories(model, spec.vocabulary, spec.scope.max_sentences)

    def sample_request(self, spec: Description) -> Mapping[str, ArrayLike]:
        words = " ".join(spec.vocabulary.words[2:8])
        story = f"{words}. {words}."
        return {"story": [story] * 2, "question": [words] * 2, "feedback": ["", words]}

    def work_of_rows(self, inputs: Tensors, outputs: Collection[str]) -> tuple[Work, Work]:
        if "story" not in inputs or ("unread_sentences" in outputs) != self.counts_unread:
            return 0.0, 0.0
        sizes = (map(len, inputs[name]) for name in inputs.keys() & {"story", "feedback"})
        return np.sum([list(map(self.work_of_story, each)) for each in sizes], axis=0), 0.0

    def work_of_question(self, text: str, entries: int, story: str | None) -> float:
        return self.work_of_story(len(story or ""))

    def work_of_story(self, size: int) -> float:
        return _READ_WORK * min(size, _READ_BYTES) + _BYTE_WORK * size
