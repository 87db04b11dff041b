"""Opens the model that a command names, or else the bundled one that suits its input."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

from glt_tf import cli
from glt_tf.answerer import Answerer
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.question_files import kind_without_objects, read_any
from glt_tf.data.questions import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.models.config import check_backend
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.story_answerer import StoryAnswerer

SCENE_FLAGS = ("scenes", "features", "images", "image")
_SAMPLE = 200  # questions that the choice is made on
_STRANGE_SHARE = 0.1


def open_model(
    name_or_dir: str | Path, backend: str = "auto", detector: str | Path = BUNDLED_DETECTOR
) -> Answerer | StoryAnswerer:
    check_backend(backend)
    if _spec(name_or_dir).reads_stories:
        return StoryAnswerer(name_or_dir)
    return Answerer(name_or_dir, backend, detector)


def open_inputs(
    values: flags.FlagValues, with_programs: bool = False
) -> tuple[Answerer | StoryAnswerer, Iterator[Question], ObjectSource | None]:
    """The model, the questions and their objects, for `predict` and `evaluate`."""
    path, has_scenes = Path(values.questions).expanduser(), cli.given(values, *SCENE_FLAGS)
    if values.model:
        kind = _spec(values.model).object_kind
    else:
        kind = (not has_scenes and kind_without_objects(path)) or objects.SCENE_GRAPH
    questions, name = read_any(path, kind, with_programs), values.model
    if not name:
        head = list(itertools.islice(questions, _SAMPLE))
        questions, name = itertools.chain(head, questions), _suited(kind, head)
    answerer = open_model(name, values.backend, values.detector)
    if isinstance(answerer, Answerer) and answerer.spec.object_size:
        return answerer, questions, cli.open_objects(values, answerer.open_images)
    if has_scenes:
        raise InputError(f"{name}: is not a model for scenes; leave --{has_scenes[0]} out")
    return answerer, questions, None


def model_for_story(story: Sequence[str], question: str | None) -> str:
    """`ibabi`, which can ask back, unless `babi` knows more of the words."""
    texts = [*story, question or ""]
    return min(("ibabi", "babi"), key=lambda name: len(_strange_words(name, texts)))


def _suited(kind: str, questions: Sequence[Question]) -> str:
    tests_asking = any(question.expected for question in questions)
    if kind == objects.NO_OBJECTS:
        return "arithmetic"
    if kind == objects.STORY:
        return "ibabi" if tests_asking else "babi"
    clevr, humans = (_spec(name).vocabulary.ids for name in ("clevr", "clevr_humans"))
    everyday = humans.keys() - clevr.keys()
    strange = sum(not everyday.isdisjoint(_words(question.text)) for question in questions)
    return "clevr_humans" if tests_asking or strange > _STRANGE_SHARE * len(questions) else "clevr"


def _strange_words(name: str, texts: Sequence[str]) -> set[str]:
    return _words(" ".join(texts)) - _spec(name).vocabulary.ids.keys()


def _words(text: str) -> set[str]:
    return set("".join(c if c.isalnum() else " " for c in text.lower()).split())


def _spec(name_or_dir: str | Path) -> ModelSpec:
    return ModelSpec.read(find_model(name_or_dir))
