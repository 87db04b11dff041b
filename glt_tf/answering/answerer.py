"""Answers questions with a model. `glt_tf.load` returns one, and `serving.Client` is one."""

import dataclasses
import itertools
import os
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard, overload

import numpy as np

from glt_tf.answering.codec import SceneCodec
from glt_tf.answering.lists import Feedback, is_single, one_request, several_requests
from glt_tf.answering.local import LocalRunner
from glt_tf.answering.responding import Job, as_answer
from glt_tf.core.answer import Answer, without_guess
from glt_tf.core.errors import InputError
from glt_tf.core.iterables import cut
from glt_tf.data import objects
from glt_tf.data.codec import Codec
from glt_tf.data.detections import FOREIGN, Detections
from glt_tf.data.detector import BUNDLED_DETECTOR, PHOTO_DETECTOR, Detector, NoWeightsError
from glt_tf.data.objects import Objects, Photograph
from glt_tf.data.picture_folder import ImageSource
from glt_tf.data.question import Question
from glt_tf.data.request import InSource, Request, Story
from glt_tf.data.runner import TRACE_SIGNATURE, Runner
from glt_tf.data.scope import Scope
from glt_tf.data.sources import ObjectSource
from glt_tf.data.task import TASKS, Task, task_for, task_of_kind
from glt_tf.explain.attention import StoryExplanation
from glt_tf.explain.page import Explanation, explanation_of
from glt_tf.models import saved
from glt_tf.models.config import check_backend

if TYPE_CHECKING:
    import keras

    from glt_tf.data.pictures import Known, Picture

_HINTS = {
    objects.SCENE_GRAPH: f' For photographs, use the model "{PHOTO_DETECTOR}".',
    objects.PHOTOGRAPH: " It is blank, or too small.",
}
_REMEMBERED = 8  # pictures, so that further questions about one cost no detection


class Answerer:
    """A model that answers questions about scenes, pictures, stories or nothing.

    Args:
        model: A bundled model's name, a run folder, a .keras file, or a `Runner`. The weights, and
            TensorFlow, are loaded when first needed.
        backend: What answers when no trees are wanted: "auto", "kernel", "xla" or "graph".
            Only "auto" may answer along one tree.
        detector: What finds the objects in pictures: a folder, or a bundled detector's name.

    Example:
        model = glt_tf.load("any_scene")
        model.answer("What color is the mug?", {"objects": [{"name": "mug", "color": "red"}]})
    """

    _window = 1024  # See `Job`.
    _pool: Executor | None = None
    photos: "Callable[[], Answerer] | None" = None  # takes the pictures that are foreign to it

    def __init__(
        self,
        model: str | Path | Runner = "clevr",
        backend: str = "auto",
        detector: str | Path = BUNDLED_DETECTOR,
    ) -> None:
        check_backend(backend)
        if isinstance(model, str | os.PathLike):
            model = _open(model, backend, detector)
        self.runner: Runner = model
        self._recent: dict[bytes, Objects] = {}  # by each picture's digest, the latest last

    @property
    def scope(self) -> Scope:
        """What the model was trained on."""
        return self.runner.scope

    @cached_property
    def task(self) -> Task:
        return task_for(self.scope)

    @cached_property
    def codec(self) -> Codec:
        return self.task.codec(self.runner) or SceneCodec(self.runner, self.task)

    @property
    def has_trees(self) -> bool:
        """Whether answers can come with their reasoning: a tree, or the weights on a story."""
        return TRACE_SIGNATURE in self.runner.signatures

    @property
    def model(self) -> "keras.Model":
        """The Keras model, which has `save` and `export`."""
        return self._local.model

    @property
    def spec(self) -> saved.ModelSpec:
        """The model's configuration and vocabulary."""
        return self._local.spec

    @property
    def detector(self) -> Detector:
        return self._local.detector

    @overload
    def answer(  # type: ignore[overload-overlap]  # A str is an iterable of str too.
        self,
        question: str,
        scene: object = None,
        feedback: Feedback = None,
        *,
        trees: bool = True,
        ask_back: bool | None = None,
    ) -> Answer: ...

    @overload
    def answer(
        self,
        question: Iterable[str],
        scene: object = None,
        feedback: Feedback | Sequence[Feedback] = None,
        *,
        trees: bool = True,
        ask_back: bool | None = None,
    ) -> list[Answer]: ...

    def answer(
        self,
        question: str | Iterable[str],
        scene: object = None,
        feedback: Feedback | Sequence[Feedback] = None,
        *,
        trees: bool = True,
        ask_back: bool | None = None,
    ) -> Answer | list[Answer]:
        """Answers one question, or a list of them.

        Args:
            question: The text, a list of texts, or a DataFrame with a column "question".
            scene: What it is about. A scene is its JSON form, a DataFrame, a NetworkX graph or an
                `Objects`. A picture is a file's name, a Pillow image or a uint8 array. A story is
                its text or a `Path`. Arithmetic has none. For a list of questions, give one for
                all or a list of as many.
            feedback: The reply to the model's `clarification`, or a list of replies to several in
                turn. For a list of questions, as `scene`.
            trees: Whether to find the reasoning, where the model can show it. Large batches are
                much faster without.
            ask_back: Whether the response may be a `clarification` or a `missing` phrase. By
                default it may if the model was trained to ask, or if there is `feedback`.

        Returns:
            An `Answer`, or a list of them. A question that is `declined` has no answer.

        Raises:
            InputError: For one faulty question. In a list it gets an `Answer` with an `error`.

        Example:
            model = glt_tf.load("clevr_humans")
            picture = "examples/images/scene_0.png"
            model.answer("What color is the cube?", picture).clarification
            model.answer("What color is the cube?", picture, "the small one").answer
        """
        if not is_single(question):
            requests = several_requests(question, scene, feedback, self.task)
            return self._answer_all(requests, trees, ask_back)
        (outcome,) = self._job(trees, ask_back).outcomes([one_request(question, scene, feedback)])
        if isinstance(outcome, Exception):
            raise outcome
        if outcome.error:
            raise InputError(outcome.error)
        return without_guess(outcome)

    def explain(
        self,
        question: str,
        scene: object = None,
        feedback: Feedback = None,
        *,
        ask_back: bool | None = None,
    ) -> Explanation | StoryExplanation:
        """Answers one question, with the arguments of `answer`, and draws the reasoning.

        Returns:
            What a notebook shows inline. Its `save` writes a page, or for a scene an .svg figure.

        Example:
            model.explain("Is there a cube?", "examples/images/scene_0.png").save("why.html")
        """
        if not is_single(question):
            raise InputError(f"a question must be text, not {type(question).__name__}")
        picture = None
        if self._is_picture(scene):
            from glt_tf.data.pictures import read_picture

            scene = picture = read_picture(scene)
        about = self.objects(scene)
        answer = self.answer(question, about, feedback, ask_back=ask_back)
        return explanation_of(question, answer, about, picture)

    def objects(self, scene: object) -> Objects | Story:
        """Reads a scene, a picture or a story once, for several questions to share.

        Args:
            scene: As for `answer`.

        Returns:
            What `answer` takes in its place.

        Example:
            scene = model.objects("examples/images/scene_0.png")
            [scene.label(index) for index in range(scene.count)]
        """
        if isinstance(scene, InSource):
            scene = scene.source.objects(scene.image_index, scene.image_filename)
        elif not isinstance(scene, Objects) and self._is_picture(scene):
            from glt_tf.data.pictures import Known

            try:
                scene = self._detect(Known.of(scene))
            except NoWeightsError as error:
                scene = dataclasses.replace(objects.NOTHING, declined=str(error))
        if isinstance(scene, Objects) and scene.declined:
            return scene
        return self._codec_for(scene).read(scene)

    def respond(
        self, requests: Iterable[Request], *, trees: bool = False, ask_back: bool | None = None
    ) -> Iterator[Answer]:
        """Answers any number of requests, in order and in flat memory.

        Args:
            requests: Each is a question with its scene and replies. The scene is read as its
                request comes, so give one that many share as what `objects` returns.
            trees: As for `answer`.
            ask_back: As for `answer`.

        Returns:
            One answer for each request. A faulty one has an `error`, and a declined one keeps the
            model's best guess beside the reason.

        Example:
            requests = (glt_tf.Request(line, scene) for line in open("questions.txt"))
            for answer in model.respond(requests):
                print(answer.answer)
        """
        job = dataclasses.replace(self._job(trees, ask_back), is_stream=True)
        return map(as_answer, job.outcomes(requests))

    def request_for(self, row: Question, source: ObjectSource | None) -> Request:
        """A file's row as a request. `source` has its scene, unless it holds its own."""
        about = self.codec.about(row)
        if about is None and source:
            about = InSource(source, row.image_index, row.image_filename)
        return Request(row.text, about, (row.feedback,) if row.feedback else (), row.problem)

    def answer_rows(
        self, rows: Iterable[Question], source: ObjectSource | None = None, trees: bool = False
    ) -> Iterator[tuple[Question, Answer]]:
        """`respond` for a file's rows, whose errors name their places. It never asks back."""
        if source:
            self.task.check_objects(self.scope, source.size, source.path)
        rows, ahead = itertools.tee(rows)
        requests = (self.request_for(row, source) for row in ahead)
        for answer, row in zip(self._respond(requests, trees=trees, ask_back=False), rows):  # noqa: B905
            yield row, _with_place(row, answer)

    def dialogues(
        self, rows: Iterable[Question], source: ObjectSource | None = None
    ) -> Iterator[tuple[Question, Answer, Answer]]:
        """Each of a file's rows, the model's first response, and that after the row's reply."""
        if source:
            self.task.check_objects(self.scope, source.size, source.path)
        for chunk in cut(rows, self._window):
            requests = [self.request_for(row, source) for row in chunk]
            unreplied = (dataclasses.replace(request, replies=()) for request in requests)
            firsts = list(self._respond(unreplied, trees=False, ask_back=True))
            again = [i for i, x in enumerate(firsts) if x.clarification and requests[i].replies]
            answers = self._respond(
                [requests[index] for index in again], trees=False, ask_back=True
            )
            finals = dict(zip(again, answers, strict=True))
            for index, (row, first) in enumerate(zip(chunk, firsts, strict=True)):
                yield row, first, _with_place(row, finals.get(index, first))

    def open_images(self, folder: str | Path) -> ImageSource:
        """A folder of pictures, as the `source` of a file's rows. Each is detected once."""
        self._require_detector()
        kind, size = self.scope.object_kind, self.scope.object_size
        return ImageSource(Path(folder), self.objects, kind, size)  # type: ignore[arg-type]

    def _answer_all(
        self, requests: list[Request], trees: bool, ask_back: bool | None
    ) -> list[Answer]:
        return list(map(without_guess, self._respond(requests, trees, ask_back)))

    def _respond(
        self, requests: Iterable[Request], trees: bool, ask_back: bool | None
    ) -> Iterator[Answer]:
        """As `respond`, where no scene changes meanwhile, so that each is read only once."""
        return map(as_answer, self._job(trees, ask_back).outcomes(requests))

    def _job(self, trees: bool, ask_back: bool | None) -> Job:
        trees = trees and self.has_trees
        return Job(self._codec_for, self.objects, trees, ask_back, self._window, self._pool)

    def _is_picture(self, scene: object) -> TypeGuard["Picture"]:
        is_image = hasattr(type(scene), "getexif")  # Pillow's, which need not be imported
        is_picture = is_image or isinstance(scene, str | os.PathLike | np.ndarray)
        return is_picture and self.codec.takes_pictures

    def _require_detector(self) -> None:
        _ = self.detector

    def _codec_for(self, about: object) -> Codec:
        return self.photos().codec if self.photos and isinstance(about, Photograph) else self.codec

    def _detect(self, known: "Known") -> Objects:
        found = self._recent.pop(known.digest, None) or self._objects_in(known)
        self._recent[known.digest] = found
        for digest in list(self._recent)[:-_REMEMBERED]:
            self._recent.pop(digest, None)
        return found

    def _objects_in(self, known: "Known") -> Objects:
        seen = self._see(known.picture)
        if seen.is_foreign and self.photos:
            return self.photos()._detect(known)
        kind = objects.LABELLED if seen.has_classes else self._seen_kind
        if seen.is_foreign:
            return dataclasses.replace(objects.NOTHING, declined=FOREIGN + _HINTS.get(kind, ""))
        return TASKS[task_of_kind(kind)]().read_detections(seen)

    @property
    def _seen_kind(self) -> str:
        kind = self.scope.object_kind
        return objects.SCENE_GRAPH if kind == objects.LABELLED else kind

    def _see(self, picture: "Picture") -> Detections:
        return self.detector.see(picture, self._seen_kind)

    @property
    def _local(self) -> LocalRunner:
        if not isinstance(self.runner, LocalRunner):
            raise AttributeError("a served model has no weights in this process")
        return self.runner


def _open(name: str | Path, backend: str, detector: str | Path) -> Runner:
    path = saved.find_model(name)
    spec = saved.ModelSpec.read(path)
    kind = pkgutil.resolve_name(spec.task.runner) if spec.task.runner else LocalRunner
    return kind(spec, path, backend, detector)


def _with_place(row: Question, answer: Answer) -> Answer:
    if not answer.error:
        return answer
    return dataclasses.replace(answer, error=f"{row.place}: {answer.error}")
