"""Answers questions about labelled scenes."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from glt_tf.answering.answerer import Answerer, Feedback, Prepared, SceneOrPicture
from glt_tf.answering.detected import as_scene
from glt_tf.answering.rows import Row, as_objects, as_replies, as_text, is_single
from glt_tf.core.answer import Answer
from glt_tf.core.detection import Detector, open_detector
from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.doubts import warned
from glt_tf.data.picture_folder import ImageSource
from glt_tf.data.pictures import Picture
from glt_tf.data.tokenizer import Encoded, pad_tokens
from glt_tf.explain.tree import best_tree
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.dialogue import clarify
from glt_tf.tasks.any_scene.encoding import Sheet, stack
from glt_tf.tasks.any_scene.formats import as_labelled
from glt_tf.tasks.any_scene.language.linker import Linked, link
from glt_tf.tasks.any_scene.language.words import question_words
from glt_tf.tasks.any_scene.responding import MAX_CELLS, Result, respond
from glt_tf.tasks.any_scene.scene import LabelledScene

_PART = 64  # sheets in one pass
_EAGER_PROBES = 4  # Tracing takes about as long as these do without it.


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Question(Encoded):
    linked: Linked


class LabelledAnswerer(Answerer):
    """An `Answerer` whose scenes have their own labels. It always runs on the graph backend."""

    _probes_made = 0

    @cached_property
    def detector(self) -> Detector:
        return open_detector(self._detector_name, objects.LABELLED)

    def objects(self, scene: SceneOrPicture) -> LabelledScene:
        if isinstance(scene, Picture):
            return as_labelled(as_scene(self.detector.see(scene), objects.SCENE_GRAPH))
        return as_labelled(as_objects(scene, self.spec.task))

    def check_question(self, text: str) -> None:
        question_words(text)

    def open_images(self, folder: str | Path) -> ImageSource:
        return ImageSource(Path(folder), self.objects, objects.LABELLED, sheet.SIZE)

    def answer(self, question: Any, *args: Any, **options: Any) -> Any:
        """As `Answerer.answer`. Some faults show only when the question meets its scene."""
        found = super().answer(question, *args, **options)
        if is_single(question) and found.error:
            raise InputError(found.error)
        return found

    def _prepare(self, text: object, scene: Any) -> Prepared:
        words, found = question_words(as_text(text)), self.objects(scene)
        return Prepared(as_text(text), _Question([[0]], (), linked=link(words, found)), found)

    def _answer_batch(self, rows: Sequence[Any], trees: bool) -> Iterator[Answer]:
        asked = [(row.encoded.linked, row.scene) for row in rows]
        run = self._trees if trees else self._roots
        return (each.answer for each in respond(run, asked, MAX_CELLS // 8 if trees else MAX_CELLS))

    def _guess_again(self, rows: Sequence[Row]) -> list[Answer]:
        return self._guess([self._prepare(*row) for row in rows], trees=False)

    def _clarify(self, trees: bool, row: Any, guess: Answer, reply: Feedback) -> Answer:
        if isinstance(row, Answer) or guess.error:
            return guess
        try:
            answer, narrowed = clarify(guess, row.text, row.scene, as_replies(reply), self._roots)
        except InputError as error:
            return Answer(error=str(error))
        answer = warned(answer, row.scene.warnings_on(row.text))
        if not (trees and narrowed):
            return answer
        (again,) = respond(self._trees, [(narrowed, row.scene)])
        return dataclasses.replace(answer, tree=again.answer.tree)

    @cached_property
    def _probe(self) -> Any:
        run = functools.partial(self.model.probe, focus=None)  # This imports TensorFlow quietly.
        import tensorflow as tf

        return tf.function(run, self.model.input_specs(), autograph=False)

    def _inputs(self, sheets: Sequence[Sheet]) -> tuple[np.ndarray, ...]:
        tokens = pad_tokens([[own.token_ids(self.spec.vocabulary)] for own in sheets])
        return tokens, *stack([own.array for own in sheets])

    def _roots(self, sheets: Sequence[Sheet]) -> list[Result]:
        self._probes_made += -(-len(sheets) // _PART)
        eager = functools.partial(self.model.probe, focus=None)
        probe = eager if self._probes_made <= _EAGER_PROBES else self._probe
        # Every span is as wide as its batch's tallest sheet, so like sheets go together.
        order = sorted(range(len(sheets)), key=lambda index: len(sheets[index].array))
        results: dict[int, Result] = {}
        for start in range(0, len(order), _PART):
            part = order[start : start + _PART]
            logits, denotations = map(np.asarray, probe(*self._inputs([sheets[i] for i in part])))
            found = map(Result, special.softmax(logits, axis=1), denotations)
            results.update(zip(part, found, strict=True))
        return [results[index] for index in range(len(sheets))]

    def _trees(self, sheets: Sequence[Sheet]) -> list[Result]:
        inputs = self._inputs(sheets)
        logits, trace = self._trace(*inputs, np.full_like(inputs[0], -1))
        splits, modules, denotations = (np.asarray(table)[:, 0] for table in trace)
        results, names = [], self.model.config.module_names
        for row, (own, probabilities) in enumerate(
            zip(sheets, special.softmax(logits, 1), strict=True)
        ):
            words = [token.text for token in own.linked.tokens]
            sets = denotations[row, ..., : own.objects]
            tree = best_tree(words, splits[row], modules[row], sets, names)
            results.append(Result(probabilities, np.array(tree.denotation), tree))
        return results
