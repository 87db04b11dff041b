"""Answers questions with a trained model. `glt_tf.load` returns the `Answerer` defined here."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from scipy import special

from glt_tf.data.batch import Batch
from glt_tf.data.objects import Objects, stack
from glt_tf.data.questions import Question
from glt_tf.data.scenes import Scene
from glt_tf.data.sources import ObjectSource
from glt_tf.data.tokenizer import Encoded, pad_tokens
from glt_tf.errors import InputError
from glt_tf.explain.tree import Node, question_tree
from glt_tf.models import saved
from glt_tf.models.config import check_backend

if TYPE_CHECKING:
    from glt_tf.models.backends import Backend
    from glt_tf.models.glt import GLT

SceneLike = Objects | Mapping[str, Any]

BATCH_SIZE = 512
_TREE_CELLS = 1 << 15  # The most rows x sentences x words^2 in a batch with trees.


@dataclasses.dataclass(frozen=True)
class Answer:
    """A model's response to one question.

    Attributes:
        answer: None if the question was not answered.
        confidence: The model's probability for the answer.
        tree: The most likely tree, if asked for.
        unknown_words: Words the model never saw, which were left out of the question.
        clarification: A question put back to the user. GLT models always answer, so it is None.
        missing: A phrase that matches no object. Likewise None.
        error: In a batch, why this row could not be answered.
    """

    answer: str | None = None
    confidence: float | None = None
    tree: Node | None = None
    unknown_words: tuple[str, ...] = ()
    clarification: str | None = None
    missing: str | None = None
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `ask --json` prints."""
        tree = self.tree and self.tree.to_dict()
        return {**vars(self), "tree": tree, "unknown_words": list(self.unknown_words)}


_Prepared = tuple[Encoded, Objects]


class Answerer:
    """A trained model. Its weights, and TensorFlow, are loaded when first needed.

    Args:
        name_or_dir: A run folder, or a bundled model's name.
        backend: What answers when no trees are wanted: "auto", "kernel", "xla" or "graph".
    """

    def __init__(self, name_or_dir: str | Path = "clevr", backend: str = "auto") -> None:
        check_backend(backend)
        self.folder = saved.find_model(name_or_dir)
        self.spec = saved.ModelSpec.read(self.folder)
        self._backend_name = backend

    @cached_property
    def model(self) -> "GLT":
        """The Keras model."""
        return saved.load_model(self.spec, self.folder)

    @cached_property
    def backend(self) -> "Backend":
        model = self.model
        from glt_tf.models.backends import make_backend

        return make_backend(model, self._backend_name)

    @overload
    def answer(  # type: ignore[overload-overlap]  # A str is a Sequence[str] too.
        self, question: str, scene: SceneLike, *, trees: bool = True
    ) -> Answer: ...

    @overload
    def answer(
        self, question: Sequence[str], scene: SceneLike | Sequence[SceneLike], *, trees: bool = True
    ) -> list[Answer]: ...

    def answer(
        self,
        question: str | Sequence[str],
        scene: SceneLike | Sequence[SceneLike],
        *,
        trees: bool = True,
    ) -> Answer | list[Answer]:
        """Answers one question, or a list of them.

        One faulty question raises `InputError`. In a list it gets an `Answer` with an `error`.

        Args:
            question: The text, or a list of texts.
            scene: A scene in CLEVR's JSON form or an `Objects`. For a list of questions, either
                one for all or a list of the same length.
            trees: Whether to find each question's tree. Large batches are much faster without.
        """
        if isinstance(question, str | bytes) or not isinstance(question, Iterable):
            return self._run([self._prepare(question, scene)], trees)[0]
        question = list(question)
        scenes = list(scene) if isinstance(scene, list | tuple) else [scene] * len(question)
        if len(scenes) != len(question):
            raise InputError(f"{len(question)} questions, but {len(scenes)} scenes")
        rows: list[_Prepared | Answer] = []
        for text, each in zip(question, scenes, strict=True):
            try:
                rows.append(self._prepare(text, each))
            except InputError as error:
                rows.append(Answer(error=str(error)))
        return self._run(rows, trees)

    def answer_rows(
        self, questions: Iterable[Question], source: ObjectSource
    ) -> Iterator[tuple[Question, Answer]]:
        """Answers a file's rows in order and in flat memory, without trees."""
        self.spec.check_objects(source.size, source.path)
        remaining = iter(questions)
        while chunk := list(itertools.islice(remaining, BATCH_SIZE)):
            scenes: dict[tuple[int, str | None], Objects] = {}
            rows: list[_Prepared | Answer] = []
            for question in chunk:
                try:
                    if question.problem:
                        raise InputError(question.problem)
                    image = question.image_index, question.image_filename
                    if image not in scenes:
                        scenes[image] = source.objects(*image)
                    rows.append(self._prepare(question.text, scenes[image]))
                except InputError as error:
                    rows.append(Answer(error=f"{question.place}: {error}"))
            yield from zip(chunk, self._run(rows, trees=False), strict=True)

    def _prepare(self, text: object, scene: object) -> _Prepared:
        if not isinstance(text, str):
            raise InputError(f"a question must be text, not {type(text).__name__}")
        if isinstance(scene, Mapping):
            scene = Scene.from_record(scene).objects()
        if not isinstance(scene, Objects):
            raise InputError(f"a scene must be a dict or an Objects, not {type(scene).__name__}")
        self.spec.check_objects(scene.size, "the scene")
        return self.spec.vocabulary.encode(text), scene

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
