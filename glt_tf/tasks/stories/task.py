"""Stories as a `Task`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from glt_tf.core.errors import InputError
from glt_tf.core.files import user_path
from glt_tf.data import objects
from glt_tf.data.question import Question, canonical_answer
from glt_tf.data.question_records import row_records
from glt_tf.data.scope import Scope
from glt_tf.data.task import About, Task
from glt_tf.data.tokenizer import Vocabulary, word_set
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.stories.doubts import doubt_story
from glt_tf.tasks.stories.files import holds_stories, read_stories, read_story_question
from glt_tf.tasks.stories.ibabi import IbabiWriter
from glt_tf.tasks.stories.settings import StorySettings
from glt_tf.tasks.stories.story_data import babi_split, ibabi_split, story_data


class Stories(Task):
    training_sets: ClassVar = {"babi": ("data_dir", "questions"), "ibabi": ()}
    settings = StorySettings
    architectures: ClassVar[tuple[str, ...]] = ("can", "encdec")
    writers: ClassVar = {"ibabi": IbabiWriter}
    inputs = ("story",)
    object_kinds = (objects.STORY,)
    reads = "stories"
    length_unit = "sentences"
    bundled_model = "any_story"
    answerer = "glt_tf.answering.story_answerer:StoryAnswerer"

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

    def can_answer(self, stored: str, scope: Scope) -> bool:
        outputs = set(map(canonical_answer, scope.answers))
        return all(canonical_answer(word) in outputs for word in word_set(stored))

    def served(self, model: Any, spec: Any) -> Any:
        from glt_tf.tasks.stories.served import ServedStories

        return ServedStories(model, spec.vocabulary, spec.config.max_sentences)

    def sample_request(self, spec: Any) -> dict[str, Any]:
        words = " ".join(spec.vocabulary.words[2:8])
        story = f"{words}. {words}."
        return {"story": [story] * 2, "question": [words] * 2, "feedback": ["", words]}
