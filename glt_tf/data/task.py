"""What a task supplies, and the list of tasks. No other code knows one task from another."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.core.registry import Registry
from glt_tf.data.codec import Codec
from glt_tf.data.detections import Detections
from glt_tf.data.doubts import NO_TOPIC, Topic, doubt_words, warned, words_as_read
from glt_tf.data.objects import NO_OBJECTS, Objects
from glt_tf.data.probes import Probe, Prober
from glt_tf.data.question import Question, canonical_answer
from glt_tf.data.question_reader import read_question, read_questions
from glt_tf.data.question_records import row_records
from glt_tf.data.runner import Runner, Tensors
from glt_tf.data.scope import Scope
from glt_tf.data.sources import ObjectSource
from glt_tf.data.tokenizer import Encoded, Vocabulary
from glt_tf.data.training_data import TrainingData

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

DEFAULT_TASK = "clevr"
Work = np.ndarray | float
About = Mapping[str, str]  # those of a command's flags that say what its questions are about


class Writer(Protocol):
    """One of `generate`'s tasks: a frozen dataclass, whose fields become flags."""

    def write(self, folder: Path, split: str | None, count: int, seed: int) -> list[Path]:
        """Returns the files that it made."""


class Description(Protocol):
    """A stored model's `ModelSpec`, as far as an export needs it."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def scope(self) -> Scope: ...


class Task:
    """A kind of question. A subclass overrides what it needs, and must not import TensorFlow early.

    Attributes:
        training_sets: The names that `train --task` takes, each with the file flags that it reads.
        settings: A subclass of `DataSettings` with more fields, which become `train`'s flags.
        architectures: Those that suit it.
        vocabulary: The class that turns its text into tokens.
        writers: The names that `generate --task` takes.
        inputs: The flags that can give what its questions are about.
        object_kinds: A `model.json` that names no task belongs to the first that lists its kind.
        reads: What a model without objects reads, for messages.
        length_unit: What the curriculum counts.
        bundled_model: What answers when no model is named.
        runner: "module:class", if `LocalRunner` cannot run its model on its codec's tensors.
        answerer: "module:class", for `load` to make in place of `Answerer`.
    """

    training_sets: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    settings: ClassVar[type | None] = None
    architectures: ClassVar[tuple[str, ...]] = ("glt", "transformer")
    vocabulary: ClassVar[type[Vocabulary]] = Vocabulary
    writers: ClassVar[Mapping[str, type[Writer]]] = {}
    inputs: ClassVar[tuple[str, ...]] = ()
    object_kinds: ClassVar[tuple[str, ...]] = ()
    reads = "text"
    length_unit = "words"
    bundled_model = ""
    runner: ClassVar[str | None] = None
    answerer: ClassVar[str | None] = None

    @property
    def reads_stories(self) -> bool:
        return "story" in self.inputs

    def check_settings(self, settings: Any) -> None:
        """Raises `InputError` for a bad value among its own `DataSettings`."""

    def training_data(
        self, settings: Any, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        """From `DataSettings` and a model's config. `vocabulary` is extended as needed."""
        raise NotImplementedError

    def is_outdated(self, spec: Description) -> bool:
        """Whether a run was begun on training data that is no longer made, and takes today's."""
        return False

    def read_questions(self, path: Path, with_programs: bool = False) -> Iterator[Question]:
        """Every row of a file or a folder. `with_programs` asks for what only scoring needs."""
        return read_questions(path)

    def question_files(self, path: Path) -> list[Path]:
        """Files that `read_questions` opens by its own means, so that no output replaces one."""
        return [path]

    def read_rows(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[Question]:
        """As `read_questions`, from dicts that have the fields of a file's records."""
        return map(read_question, row_records(rows))

    def read_scene(self, record: Any) -> Objects:
        """From a dict. A task with its own codec may be given whatever a user passed."""
        raise InputError(f"the scene: the model reads {self.reads}, and takes no objects")

    def is_one_scene(self, given: object) -> bool:
        """Whether a list is one scene, and not a scene for each of several questions."""
        return False

    def read_detections(self, seen: Detections) -> Objects:
        """The scene that a detector saw, if its objects are of this task's kind."""
        raise NotImplementedError

    def check_objects(self, scope: Scope, size: int, origin: object) -> None:
        """Refuses objects of this `size` unless the model takes them. 0 stands for no scene."""
        if size and not scope.object_size:
            raise InputError(f"{origin}: the model reads {self.reads}, and takes no objects")
        if scope.object_size and not size:
            raise InputError(f"{origin}: is missing, and the model needs one")
        if size != scope.object_size:
            raise InputError(
                f"{origin}: objects have {size} numbers each, but the model was trained on "
                f"{scope.object_kind.replace('_', ' ')} objects with {scope.object_size}"
            )

    def write_scene(self, scene: Objects) -> dict[str, Any] | None:
        """The reverse of `read_scene`, if it knows these objects."""
        return None

    def open_source(self, scenes: str | None, features: str | None) -> ObjectSource:
        """From whichever of --scenes and --features is given."""
        if "scenes" in self.inputs:
            raise InputError(f"{scenes or features}: the task needs an `open_source` to read files")
        raise InputError(
            f"{scenes or features}: the model reads {self.reads}, and takes no objects"
        )

    def glossing(self, glossary: str) -> Callable[[Objects], Objects]:
        """What adds a glossary file's words to a scene that was found in a picture."""
        raise InputError("--glossary is for a model such as any_scene")

    def recognises_file(self, path: Path, about: About) -> bool:
        """Whether a question file is its own, when no model is named."""
        return False

    def recognises_question(self, text: str, about: About) -> bool:
        return False

    def recognises_scene(self, record: Any) -> bool:
        return False

    def model_for_file(self, first_rows: Sequence[Question]) -> str:
        return self.bundled_model

    def model_for_question(self, texts: Sequence[str]) -> str:
        """`texts` are the question and anything that the model reads with it."""
        return self.bundled_model

    def choose_model(self, text: str, guess: Callable[[str], Answer]) -> str:
        """As `model_for_question`, but it may `guess` what each bundled model would answer."""
        return self.model_for_question([text])

    def codec(self, runner: Runner) -> Codec | None:
        """Its way to tensors and back. The default calls `encode`, `doubt` and `clarify`."""
        return None

    def encode(self, vocabulary: Vocabulary, text: str, scene: Objects) -> tuple[Encoded, Objects]:
        """A model's input. Each of the two may depend on the other."""
        return vocabulary.encode(text), scene

    def doubt(self, answer: Answer, text: str, about: Any, scope: Scope) -> Answer:
        """`answer` with any `declined` and `warnings`. `about` is its `Objects`, or its story."""
        words, warnings = words_as_read(text, answer), []
        if len(words) > scope.ranges.longest:
            length = sum(x not in scope.stop_words and x not in answer.unknown_words for x in words)
            warnings = scope.warnings_on_length(length, "words that count")
        if about.size:
            warnings += (*about.warnings_on(text), *scope.warnings_on_scene(about))
            if reason := scope.beyond(about, answer.answer):
                answer = dataclasses.replace(answer, declined=reason)
        return warned(doubt_words(answer, words, self.topic(scope)), warnings)

    def topic(self, scope: Scope) -> Topic:
        """What people say about its world, beyond the words that a model knows."""
        return NO_TOPIC

    def can_answer(self, stored: str, scope: Scope) -> bool:
        """Whether a model could ever give this answer."""
        return canonical_answer(stored) in map(canonical_answer, scope.answers)

    def clarify(
        self, first: Answer, question: str, feedback: Sequence[str], prober: Prober
    ) -> tuple[Answer, Probe | None]:
        """The response when the model may ask back, and any narrowed question behind it.

        Args:
            first: The model's answer to the question as it stands.
            question: Its text.
            feedback: The user's replies so far.
            prober: Runs other questions about the same scene. `probes.plain` makes one of a text.
        """
        return first, None

    def draw(self, scene: Objects) -> Any:
        """An `explain.scene_view.SceneView`, if it knows what these objects look like."""

    def scorer(self, source: ObjectSource | None) -> Any:
        """An `evaluation.scoring.Scorer`, if accuracy by type is not enough."""

    def tree_scorer(self, source: ObjectSource | None) -> Any:
        """For --interpretability: an object with `add(question, answer)` and `report()`."""

    def served(self, model: "keras.Model", spec: Description) -> "tf.Module | None":
        """A `tf.Module` with the function `answer`, to export in place of `ServedGLT`."""
        return None

    def sample_request(self, spec: Description) -> Mapping[str, ArrayLike]:
        """Two rows for the default signature, with which a server warms up."""
        words = " ".join(spec.vocabulary.words[2:8])
        question: dict[str, ArrayLike] = {"question": [f"{words}?", f"{words}; {words}\u2026"]}
        scenes = {
            "objects": np.zeros((2, 3, spec.scope.object_size), np.float32),
            "num_objects": np.array([3, 2], np.int32),
        }
        return question | scenes if spec.scope.object_size else question

    def work_of_rows(self, inputs: Tensors, outputs: Collection[str]) -> tuple[Work, Work]:
        """For a server's queue, if the tensors are its own: milliseconds of one core at H = 64.

        Returns each row's own work, and the work that it shares with the others in its batch.
        """
        return 0.0, 0.0

    def work_of_question(self, text: str, entries: int, story: str | None) -> float:
        """Likewise for one `:ask`, about a story or about so many objects and relations."""
        return 0.0


TASKS: Registry[type[Task]] = Registry(
    "task",
    {
        "clevr": "glt_tf.tasks.clevr.task:Clevr",
        "any_scene": "glt_tf.tasks.any_scene.task:AnyScene",
        "photos": "glt_tf.tasks.photos.task:Photos",
        "arithmetic": "glt_tf.tasks.arithmetic.task:Arithmetic",
        "stories": "glt_tf.tasks.stories.task:Stories",
        "any_story": "glt_tf.tasks.stories.any_story.task:AnyStory",
    },
)
register_task = TASKS.register


def all_tasks() -> list[Task]:
    return [kind() for kind in TASKS.values()]


def find_task(fits: Callable[[Task], object]) -> Task:
    """The task that `fits`, or else the default one. Later tasks are asked first."""
    return next(filter(fits, reversed(all_tasks())), None) or TASKS[DEFAULT_TASK]()


def task_for(scope: Scope) -> Task:
    """A client may lack the plugin of a served model. It then goes by the kind of objects."""
    if scope.task in TASKS:
        return TASKS[scope.task]()
    return Task() if scope.object_kind == NO_OBJECTS else TASKS[task_of_kind(scope.object_kind)]()


def task_of_kind(object_kind: str) -> str:
    return next((name for name in TASKS if object_kind in TASKS[name].object_kinds), DEFAULT_TASK)


def training_sets() -> dict[str, str]:
    """Each name that `train --task` takes, with its task's."""
    return {each: name for name in TASKS for each in TASKS[name].training_sets}
