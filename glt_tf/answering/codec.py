"""The default codec: a question's words, and objects that are vectors."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.core.tree import Node
from glt_tf.data.codec import Codec, Row
from glt_tf.data.doubts import warned
from glt_tf.data.objects import NOTHING, Objects, stack
from glt_tf.data.probes import Probe, Probed, focus_table, probe_text
from glt_tf.data.request import Request
from glt_tf.data.runner import PROBE_SIGNATURE, Runner, Tensors, column
from glt_tf.data.task import TASKS, Task
from glt_tf.data.tokenizer import Encoded, Vocabulary, pad_tokens
from glt_tf.explain.tree import question_tree

_TREE_COST = 32  # cells for each span of a padded sentence
_ALL_KNOWN = Encoded([], ())


@dataclasses.dataclass(frozen=True)
class SceneRow(Row):
    scene: Objects
    encoded: Encoded | None = None  # None where an export's graph reads the text
    probe: Probe = ()  # the words, where some are made to denote one object


class SceneCodec(Codec[SceneRow]):
    """It calls the task's `read_scene`, `encode`, `doubt` and `clarify`."""

    takes_pictures = True
    traces_rivals = True  # The backend takes seconds to load.

    def __init__(self, runner: Runner, task: Task) -> None:
        super().__init__(runner)
        self._task, self._vocabulary = task, runner.vocabulary
        self._knows_task = runner.scope.task in TASKS  # A client may lack a served model's plugin.
        self._own_reading = None  # An export's graph knows nothing of a task's own `encode`.
        has_own = type(task).encode is not Task.encode and not task.vocabulary.graph_tokenizer
        if has_own and not self._vocabulary and runner.scope.words:
            scope = runner.scope
            self._own_reading = task.vocabulary(scope.words, scope.answers, scope.stop_words)

    def read(self, about: object) -> Objects:
        if about is None or isinstance(about, Objects):
            return NOTHING if about is None else about
        if not isinstance(about, Mapping):
            raise InputError(f"a scene must be a dict or an Objects, not {type(about).__name__}")
        return self._task.read_scene(about)

    def check_question(self, text: str) -> None:
        if self._vocabulary:
            self._vocabulary.encode(text)

    def prepare(self, request: Request) -> SceneRow:
        encoded, scene = None, self.read(request.about)
        if vocabulary := self._vocabulary or self._own_reading:
            encoded, scene = self._task.encode(vocabulary, request.question, scene)
        self._task.check_objects(self.runner.scope, scene.size, "the scene")
        return SceneRow(request, scene, encoded)

    def size(self, row: SceneRow, trees: bool) -> tuple[int, ...]:
        if not (trees or row.probe):
            return (row.scene.count * row.scene.size,)
        sentences = row.encoded.sentences if row.encoded else [row.probe]
        words = max(map(len, sentences))
        if trees:
            return len(sentences), _TREE_COST * words**2
        return words**2, (words + row.scene.count) // 2

    def order(self, row: SceneRow, trees: bool) -> tuple[int, ...]:
        return ";" in row.request.question, len(row.request.question)

    def encode(self, rows: Sequence[SceneRow]) -> Tensors:
        objects, counts = stack([row.scene for row in rows])
        inputs = {"objects": objects, "num_objects": counts}
        if self._vocabulary:
            tokens = pad_tokens([row.encoded.sentences for row in rows if row.encoded])
            return inputs | {"tokens": tokens, "focus": _focus(self._vocabulary, rows, tokens)}
        if rows[0].probe:
            inputs["focus"] = focus_table([row.probe for row in rows])
        question = {"question": column(map(self._text, rows))}
        return question | inputs if self.runner.scope.object_size else question

    def decode(self, rows: Sequence[SceneRow], outputs: Tensors) -> list[Answer]:
        answers = []
        said = (outputs[name].tolist() for name in ("answer", "confidence", "error"))
        for index, (row, answer, confidence, error) in enumerate(zip(rows, *said, strict=True)):
            if error:
                answers.append(Answer(error=error))
                continue
            read = row.encoded or words_read(outputs, index)
            tree = self._tree(row, outputs, index) if "splits" in outputs else None
            answers.append(
                Answer(answer, confidence, tree, read.unknown_words, corrections=read.corrections)
            )
        return answers

    def doubt(self, row: SceneRow, guess: Answer) -> Answer:
        if not self._knows_task:
            return guess
        return self._task.doubt(guess, row.request.question, row.scene, self.runner.scope)

    def ask_back(self, row: SceneRow, guess: Answer, trees: bool) -> Answer:
        if guess.declined:
            return guess
        if row.scene.size and PROBE_SIGNATURE not in self.runner.signatures:
            raise InputError("of the models with objects, only a GLT can ask back")
        request, prober = row.request, functools.partial(self._probe, row.scene)
        answer, narrowed = self._task.clarify(guess, request.question, request.replies, prober)
        answer = warned(answer, guess.warnings)
        if not (trees and narrowed):
            return answer
        (again,) = self.guess([self._probing(row.scene, narrowed)], trees)
        return dataclasses.replace(answer, tree=again.tree)

    def _text(self, row: SceneRow) -> str:
        """For an export: the question, or the words that the task's `encode` made of it."""
        if not row.encoded:
            return row.request.question
        words = self.runner.scope.words
        return "; ".join(" ".join(words[t] for t in tokens) for tokens in row.encoded.sentences)

    def _probing(self, scene: Objects, probe: Probe) -> SceneRow:
        text = probe_text(probe)
        encoded = self._vocabulary.encode(text) if self._vocabulary else None
        return SceneRow(Request(text, scene), scene, encoded, probe)

    def _probe(self, scene: Objects, probes: Sequence[Probe]) -> list[Probed]:
        def run(rows: list[SceneRow]) -> list[Probed]:
            if not scene.size:
                return [Probed(answer, np.zeros(0)) for answer in self.guess(rows, trees=False)]
            outputs = self.runner.run(PROBE_SIGNATURE, self.encode(rows))
            denotations = outputs["denotation"][:, : scene.count]
            return list(map(Probed, self.decode(rows, outputs), denotations))

        return self.in_batches(run, [self._probing(scene, probe) for probe in probes], False)

    def _tree(self, row: SceneRow, outputs: Tensors, index: int) -> Node:
        assert row.encoded and self._vocabulary
        words = [[self._vocabulary.words[t] for t in tokens] for tokens in row.encoded.sentences]
        splits, weights = outputs["splits"][index], outputs["module_weights"][index]
        sets = outputs["denotations"][index, ..., : row.scene.count]
        names = outputs["modules"][index]
        return question_tree(words, splits, weights, sets, bool(row.scene.size), names)


def words_read(outputs: Tensors, index: int) -> Encoded:
    """What a model says of one row's words. Some exports have no `corrections`."""
    unknown = outputs["unknown_words"][index]
    corrections = outputs["corrections"][index] if "corrections" in outputs else ""
    if not (unknown or corrections):
        return _ALL_KNOWN
    pairs = dict(pair.split(">") for pair in corrections.split())
    return Encoded([], tuple(dict.fromkeys(unknown.split())), tuple(pairs.items()))


def _focus(vocabulary: Vocabulary, rows: Sequence[SceneRow], tokens: np.ndarray) -> np.ndarray:
    """The one object that each token denotes, or -1. [rows, sentences, words]"""
    table = np.full(tokens.shape, -1, np.int32)
    for own, row, is_token in zip(table, rows, tokens != 0, strict=True):
        if row.probe and row.encoded:
            spelt = dict(row.encoded.corrections)
            kept = [word for word in row.probe if vocabulary.ids.get(spelt.get(word[0], word[0]))]
            own[is_token] = [-1 if word.focus is None else word.focus for word in kept] or -1
    return table
