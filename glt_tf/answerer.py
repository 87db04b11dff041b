"""Answers questions with a trained model. `glt_tf.load` returns the `Answerer` defined here."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from scipy import special

from glt_tf.answer import Answer
from glt_tf.data.batch import Batch
from glt_tf.data.objects import Objects, stack
from glt_tf.data.questions import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.data.tokenizer import Encoded, pad_tokens
from glt_tf.errors import InputError
from glt_tf.explain.page import Explanation
from glt_tf.explain.tree import question_tree
from glt_tf.models import saved
from glt_tf.models.config import check_backend
from glt_tf.rows import (
    Row,
    SceneLike,
    as_objects,
    as_text,
    is_single,
    join_rows,
    pair_up,
    with_places,
)
from object_detection.detector import Detector
from object_detection.images import Picture, read_picture
from object_detection.source import ImageSource

if TYPE_CHECKING:
    from glt_tf.models.backends import Backend
    from glt_tf.models.glt import GLT

SceneOrPicture = SceneLike | Picture

BATCH_SIZE = 512
_TREE_CELLS = 1 << 15  # The most rows x sentences x words^2 in a batch with trees.


_Prepared = tuple[Encoded, Objects]


class Answerer:
    """A trained model. Its weights, and TensorFlow, are loaded when first needed.

    Args:
        name_or_dir: A run folder, or a bundled model's name.
        backend: What answers when no trees are wanted: "auto", "kernel", "xla" or "graph".
        detector: What finds the objects in pictures: a folder, or the bundled one's name.
    """

    def __init__(
        self,
        name_or_dir: str | Path = "clevr",
        backend: str = "auto",
        detector: str | Path = "detector",
    ) -> None:
        check_backend(backend)
        self.folder = saved.find_model(name_or_dir)
        self.spec = saved.ModelSpec.read(self.folder)
        self._backend_name, self._detector_name = backend, detector

    @cached_property
    def model(self) -> "GLT":
        """The Keras model."""
        return saved.load_model(self.spec, self.folder)

    @cached_property
    def backend(self) -> "Backend":
        model = self.model
        from glt_tf.models.backends import make_backend

        return make_backend(model, self._backend_name)

    @cached_property
    def detector(self) -> Detector:
        detector = Detector(self._detector_name)
        self.spec.check_objects(detector.size(self.spec.object_kind), detector.folder)
        return detector

    def objects(self, scene: SceneOrPicture) -> Objects:
        """A scene as the model sees it. Several questions about one picture can share this."""
        if isinstance(scene, Picture):
            return self.detector.detect(scene).objects(self.spec.object_kind)
        return as_objects(scene)

    def open_images(self, folder: str | Path) -> ImageSource:
        """A folder of pictures for `answer_rows`."""
        kind = self.spec.object_kind
        return ImageSource(Path(folder), self.objects, kind, self.detector.size(kind))

    def explain(self, question: str, scene: SceneOrPicture) -> Explanation:
        """The answer with its reasoning, to save as HTML or SVG or to show in a notebook."""
        picture = read_picture(scene) if isinstance(scene, Picture) else None
        objects = self.objects(scene if picture is None else picture)
        return Explanation.of(question, self.answer(as_text(question), objects), objects, picture)

    @overload
    def answer(  # type: ignore[overload-overlap]  # A str is a Sequence[str] too.
        self, question: str, scene: SceneOrPicture, *, trees: bool = True
    ) -> Answer: ...

    @overload
    def answer(
        self,
        question: Sequence[str],
        scene: SceneOrPicture | Sequence[SceneOrPicture],
        *,
        trees: bool = True,
    ) -> list[Answer]: ...

    def answer(
        self,
        question: str | Sequence[str],
        scene: SceneOrPicture | Sequence[SceneOrPicture],
        *,
        trees: bool = True,
    ) -> Answer | list[Answer]:
        """Answers one question, or a list of them.

        One faulty question raises `InputError`. In a list it gets an `Answer` with an `error`.

        Args:
            question: The text, or a list of texts.
            scene: A scene in CLEVR's JSON form, an `Objects`, or a picture: a file's name, a Pillow
                image or an array. For a list of questions, one for all or a list of as many.
            trees: Whether to find each question's tree. Large batches are much faster without.
        """
        if is_single(question):
            return self._run([self._prepare(question, scene)], trees)[0]
        return self._run(list(self._prepare_all(pair_up(question, scene, self.objects))), trees)

    def answer_rows(
        self, questions: Iterable[Question], source: ObjectSource
    ) -> Iterator[tuple[Question, Answer]]:
        """Answers a file's rows in order and in flat memory, without trees."""
        self.spec.check_objects(source.size, source.path)
        for chunk, rows in join_rows(questions, source, BATCH_SIZE):
            answers = self._run(list(self._prepare_all(rows)), trees=False)
            yield from with_places(chunk, answers)

    def _prepare_all(self, rows: Iterable[Row | Answer]) -> Iterator[_Prepared | Answer]:
        for row in rows:
            try:
                yield row if isinstance(row, Answer) else self._prepare(*row)
            except InputError as error:
                yield Answer(error=str(error))

    def _prepare(self, text: object, scene: Any) -> _Prepared:
        encoded, objects = self.spec.vocabulary.encode(as_text(text)), self.objects(scene)
        self.spec.check_objects(objects.size, "the scene")
        return encoded, objects

    def _run(self, rows: Sequence[_Prepared | Answer], trees: bool) -> list[Answer]:
        """Replaces each prepared row by its answer."""
        good = [row for row in rows if not isinstance(row, Answer)]
        answers = (a for batch in _batches(good, trees) for a in self._answer_batch(batch, trees))
        return [row if isinstance(row, Answer) else next(answers) for row in rows]

    def _answer_batch(self, rows: Sequence[_Prepared], trees: bool) -> Iterator[Answer]:
        questions, scenes = zip(*rows, strict=True)
        batch = Batch(pad_tokens([question.sentences for question in questions]), *stack(scenes))
        vocabulary = self.spec.vocabulary
        if trees:  # Run eagerly: tracing would take longer than a few questions do.
            logits, trace = self.model.explain(*batch)
            splits, modules, denotations = map(np.asarray, trace)
        else:
            logits = self.backend.logits(batch)
        with np.errstate(invalid="ignore"):
            probabilities = special.softmax(np.asarray(logits), axis=1)
        for row, best in enumerate(probabilities.argmax(axis=1).tolist()):
            confidence, tree = float(probabilities[row, best]), None
            if np.isnan(confidence):
                yield Answer(error="the model's output is NaN; are the object features in range?")
                continue
            if trees:
                words = [
                    [vocabulary.words[t] for t in tokens] for tokens in questions[row].sentences
                ]
                sets = denotations[row, ..., : scenes[row].count]
                tree = question_tree(words, splits[row], modules[row], sets)
            yield Answer(vocabulary.answers[best], confidence, tree, questions[row].unknown_words)


def _batches(rows: Sequence[_Prepared], trees: bool) -> Iterator[Sequence[_Prepared]]:
    """Consecutive rows. Trees need every span of every padded sentence, so they get fewer."""
    start = sentences = words = 0
    for index, (question, _) in enumerate(rows):
        own_sentences, own_words = len(question.sentences), max(map(len, question.sentences))
        sentences, words = max(sentences, own_sentences), max(words, own_words)
        too_large = trees and (index - start + 1) * sentences * words**2 > _TREE_CELLS
        if index > start and (too_large or index - start == BATCH_SIZE):
            yield rows[start:index]
            start, sentences, words = index, own_sentences, own_words
    if rows:
        yield rows[start:]
