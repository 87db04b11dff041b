"""Answers questions with a trained model. `glt_tf.load` returns the `Answerer` defined here."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from scipy import special

from glt_tf.answering.detected import as_scene, tempered
from glt_tf.answering.prober import LocalProber, answer_from, encode_probe, focus_like
from glt_tf.answering.rows import (
    Row,
    SceneLike,
    as_objects,
    as_replies,
    as_text,
    is_single,
    join_rows,
    one_each,
    pair_up,
    peek,
    with_places,
)
from glt_tf.core import runtime
from glt_tf.core.answer import Answer, withheld
from glt_tf.core.detection import BUNDLED_DETECTOR, Detector, open_detector
from glt_tf.core.errors import InputError
from glt_tf.data.batch import Batch
from glt_tf.data.doubts import warned
from glt_tf.data.objects import Objects, stack
from glt_tf.data.picture_folder import ImageSource
from glt_tf.data.pictures import Picture, read_image, read_picture
from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.data.tokenizer import Encoded, pad_tokens
from glt_tf.explain.page import Explanation
from glt_tf.explain.tree import question_tree
from glt_tf.models import saved
from glt_tf.models.config import check_backend

if TYPE_CHECKING:
    from glt_tf.models.backends import Backend
    from glt_tf.models.glt import GLT

SceneOrPicture = SceneLike | Picture
Feedback = str | Sequence[str] | None

BATCH_SIZE = 512
_TREE_CELLS = 1 << 15  # The most rows x sentences x words^2 in a batch with trees.

_EAGER_TREES = 3  # batches. Tracing takes about as long as these do without it.


class Prepared(NamedTuple):
    text: str
    encoded: Encoded
    scene: Objects
    focus: Sequence[int] | None = None  # see `Chart`


class Answerer:
    """A model for scenes or arithmetic. Its weights, and TensorFlow, are loaded when first needed.

    Args:
        name_or_dir: A run folder, or a bundled model's name.
        backend: What answers when no trees are wanted: "auto", "kernel", "xla" or "graph".
        detector: What finds the objects in pictures: a folder, or the bundled one's name.
    """

    def __init__(
        self,
        name_or_dir: str | Path = "clevr",
        backend: str = "auto",
        detector: str | Path = BUNDLED_DETECTOR,
    ) -> None:
        check_backend(backend)
        self.folder = saved.find_model(name_or_dir)
        self.spec = saved.ModelSpec.read(self.folder)
        if self.spec.reads_stories:
            raise InputError(f"{name_or_dir}: is a model for stories, and needs one")
        self.has_trees = self.explains = self.spec.has_trees
        self.asks_back = getattr(self.spec.config, "asks_back", False)  # unless told otherwise
        self._backend_name, self._detector_name = backend, detector
        self._trees_made = 0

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
        detector = open_detector(self._detector_name, self.spec.object_kind)
        self.spec.check_objects(detector.size(self.spec.object_kind), detector.folder)
        return detector

    @cached_property
    def _explain(self) -> Any:
        import tensorflow as tf

        specs = self.model.input_specs()
        return tf.function(self.model.explain, [*specs, specs[0]], autograph=False)

    @cached_property
    def _prober(self) -> LocalProber:
        if not (self.has_trees and self.spec.object_size):
            raise InputError(f"{self.folder.name}: only a GLT with objects can ask back")
        return LocalProber(self.model, self.spec.vocabulary)

    def objects(self, scene: SceneOrPicture) -> Objects:
        """A scene as the model sees it. Several questions about one picture can share this."""
        if isinstance(scene, Picture):
            kind = self.spec.object_kind
            return as_scene(self.detector.see(scene, kind), kind)
        return as_objects(scene, self.spec.task)

    def check_question(self, text: str) -> None:
        """Raises `InputError` if it is empty or too long."""
        self.spec.vocabulary.encode(text)

    def open_images(self, folder: str | Path) -> ImageSource:
        """A folder of pictures for `answer_rows`."""
        kind = self.spec.object_kind
        return ImageSource(Path(folder), self.objects, kind, self.detector.size(kind))

    def explain(
        self,
        question: str,
        scene: SceneOrPicture = None,
        feedback: Feedback = None,
        *,
        ask_back: bool | None = None,
    ) -> Explanation:
        """The answer with its reasoning, to save as HTML or SVG or to show in a notebook."""
        picture = read_picture(scene) if isinstance(scene, Picture) else None
        objects = self.objects(scene if picture is None else picture)
        answer = self.answer(as_text(question), objects, feedback, ask_back=ask_back)
        return Explanation.of(question, answer, objects, picture)

    @overload
    def answer(  # type: ignore[overload-overlap]  # A str is a Sequence[str] too.
        self,
        question: str,
        scene: SceneOrPicture = None,
        feedback: Feedback = None,
        *,
        trees: bool = True,
        ask_back: bool | None = None,
    ) -> Answer: ...

    @overload
    def answer(
        self,
        question: Sequence[str],
        scene: SceneOrPicture | Sequence[SceneOrPicture] = None,
        feedback: Feedback | Sequence[Feedback] = None,
        *,
        trees: bool = True,
        ask_back: bool | None = None,
    ) -> list[Answer]: ...

    def answer(
        self,
        question: str | Sequence[str],
        scene: SceneOrPicture | Sequence[SceneOrPicture] = None,
        feedback: Any = None,
        *,
        trees: bool = True,
        ask_back: bool | None = None,
    ) -> Answer | list[Answer]:
        """Answers one question, or a list of them.

        One faulty question raises `InputError`. In a list it gets an `Answer` with an `error`.
        A question that is `declined` has no answer.

        Args:
            question: The text, or a list of texts.
            scene: A scene in its JSON form, an `Objects`, or a picture: a file's name, a Pillow
                image or an array. For a list of questions, one for all or a list of as many.
                Arithmetic has none.
            feedback: The reply to the model's `clarification`, or a list of replies to several in
                turn. For a list of questions, as `scene`.
            trees: Whether to find each question's tree. Large batches are much faster without.
            ask_back: Whether the response may be a `clarification` or a `missing` phrase. By
                default it may if the model `asks_back`, or if there is `feedback`.
        """
        if is_single(question):
            rows: list[Prepared | Answer] = [self._prepare(question, scene)]
            replies = [as_replies(feedback)]
        else:
            rows = list(self._prepare_all(pair_up(question, scene, self.objects)))
            replies = one_each(feedback, len(rows), "replies")
        answers = self._run(rows, trees)
        if (self.asks_back or any(replies)) if ask_back is None else ask_back:
            answers = list(map(functools.partial(self._clarify, trees), rows, answers, replies))
        return withheld(answers[0]) if is_single(question) else list(map(withheld, answers))

    def answer_rows(
        self, questions: Iterable[Question], source: ObjectSource | None = None, trees: bool = False
    ) -> Iterator[tuple[Question, Answer]]:
        """Answers a file's rows in order and in flat memory. It never asks back."""
        for chunk, rows in self._chunks(questions, source):
            yield from with_places(chunk, self._run(rows, trees))

    def dialogues(
        self, questions: Iterable[Question], source: ObjectSource | None
    ) -> Iterator[tuple[Question, Answer, Answer]]:
        """Each row, the model's first response, and its response after the row's reply."""
        for chunk, rows in self._chunks(questions, source):
            answers = with_places(chunk, self._run(rows, trees=False))
            for row, (question, guess) in zip(rows, answers, strict=True):
                first = final = self._clarify(False, row, guess, None)
                if first.clarification and question.feedback:
                    final = self._clarify(False, row, guess, question.feedback)
                yield question, first, final

    def responses(
        self,
        questions: Iterable[Question],
        source: ObjectSource | None,
        ask_back: bool | None,
        trees: bool,
    ) -> Iterator[tuple[Question, Answer, Answer]]:
        """As `dialogues`, but by default it asks back only on a benchmark of that."""
        head, everything = peek(questions, 100)
        if any(question.expected for question in head) if ask_back is None else ask_back:
            if trees:
                raise InputError("--interpretability needs --noask_back")
            return self.dialogues(everything, source)
        return ((q, answer, answer) for q, answer in self.answer_rows(everything, source, trees))

    def card(self, question: Question, source: ObjectSource | None, note: str) -> str:
        """A row's explanation, as a part of a page."""
        image = question.image_index, question.image_filename
        scene = source.objects(*image) if source else None
        told = self.explain(question.text, scene, ask_back=False)
        if isinstance(source, ImageSource):
            told = dataclasses.replace(told, picture=read_image(source.folder.find(*image)))
        return dataclasses.replace(told, notes=(note, *told.notes)).card()

    def _chunks(
        self, questions: Iterable[Question], source: ObjectSource | None
    ) -> Iterator[tuple[list[Question], list[Prepared | Answer]]]:
        self.spec.check_objects(*((source.size, source.path) if source else (0, "the scene file")))
        for chunk, rows in join_rows(questions, source, BATCH_SIZE):
            yield chunk, list(self._prepare_all(rows))

    def _clarify(
        self, trees: bool, row: Prepared | Answer, guess: Answer, reply: Feedback
    ) -> Answer:
        if isinstance(row, Answer) or guess.error or guess.declined:
            return guess
        prober = functools.partial(self._prober, row.scene)
        try:
            answer, narrowed = self.spec.task.clarify(guess, row.text, as_replies(reply), prober)
        except InputError as error:
            return Answer(error=str(error))
        answer = warned(answer, guess.warnings)
        if not (trees and narrowed):
            return answer
        encoded, focus = encode_probe(self.spec.vocabulary, narrowed)
        (again,) = self._answer_batch([row._replace(encoded=encoded, focus=focus)], trees)
        return dataclasses.replace(answer, tree=again.tree)

    def _prepare_all(self, rows: Iterable[Row | Answer]) -> Iterator[Prepared | Answer]:
        for row in rows:
            try:
                yield row if isinstance(row, Answer) else self._prepare(*row)
            except InputError as error:
                yield Answer(error=str(error))

    def _prepare(self, text: object, scene: Any) -> Prepared:
        asked, found = as_text(text), self.objects(scene)
        encoded, objects = self.spec.task.encode(self.spec.vocabulary, asked, found)
        self.spec.check_objects(objects.size, "the scene")
        return Prepared(asked, encoded, objects)

    def _run(self, rows: Sequence[Prepared | Answer], trees: bool) -> list[Answer]:
        """Replaces each prepared row by its answer."""
        good, trees = [row for row in rows if not isinstance(row, Answer)], trees and self.has_trees
        runtime.require_unforked()
        task, scope = self.spec.task, self.spec.scope
        doubted = [
            guess if guess.error else task.doubt(guess, row.text, row.scene, scope)
            for row, guess in zip(good, self._guess(good, trees), strict=True)
        ]
        answers = iter(tempered([(x.text, x.scene) for x in good], doubted, self._guess_again))
        return [row if isinstance(row, Answer) else next(answers) for row in rows]

    def _guess(self, rows: Sequence[Prepared], trees: bool) -> list[Answer]:
        return [a for batch in _batches(rows, trees) for a in self._answer_batch(batch, trees)]

    def _guess_again(self, rows: Sequence[Row]) -> list[Answer]:
        """With trees while `backend` is unused, as that takes seconds to load."""
        prepared = list(self._prepare_all(rows))
        good = [row for row in prepared if not isinstance(row, Answer)]
        guesses = iter(self._guess(good, self.has_trees and "backend" not in vars(self)))
        return [row if isinstance(row, Answer) else next(guesses) for row in prepared]

    def _trace(self, *inputs: np.ndarray) -> Any:
        self._trees_made += 1
        return (self.model.explain if self._trees_made <= _EAGER_TREES else self._explain)(*inputs)

    def _answer_batch(self, rows: Sequence[Prepared], trees: bool) -> Iterator[Answer]:
        _, questions, scenes, foci = zip(*rows, strict=True)
        batch = Batch(pad_tokens([question.sentences for question in questions]), *stack(scenes))
        vocabulary = self.spec.vocabulary
        if trees:
            focus = (
                np.full_like(batch.tokens, -1) if None in foci else focus_like(batch.tokens, foci)
            )
            logits, trace = self._trace(*batch, focus)
            splits, modules, denotations = map(np.asarray, trace)
        else:
            logits = self.backend.logits(batch)
        with np.errstate(invalid="ignore"):
            probabilities = special.softmax(np.asarray(logits), axis=1)
        for row, question in enumerate(questions):
            answer = answer_from(vocabulary, question, probabilities[row])
            if trees and not answer.error:
                words = [[vocabulary.words[t] for t in tokens] for tokens in question.sentences]
                sets = denotations[row, ..., : scenes[row].count]
                grounded, names = bool(scenes[row].size), self.model.config.module_names
                tree = question_tree(words, splits[row], modules[row], sets, grounded, names)
                answer = dataclasses.replace(answer, tree=tree)
            yield answer


def _batches(rows: Sequence[Prepared], trees: bool) -> Iterator[Sequence[Prepared]]:
    """Consecutive rows. Trees need every span of every padded sentence, so they get fewer."""
    start = sentences = words = 0
    for index, (_, question, *_) in enumerate(rows):
        own_sentences, own_words = len(question.sentences), max(map(len, question.sentences))
        sentences, words = max(sentences, own_sentences), max(words, own_words)
        too_large = trees and (index - start + 1) * sentences * words**2 > _TREE_CELLS
        if index > start and (too_large or index - start == BATCH_SIZE):
            yield rows[start:index]
            start, sentences, words = index, own_sentences, own_words
    if rows:
        yield rows[start:]
