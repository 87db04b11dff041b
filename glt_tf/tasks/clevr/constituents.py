"""The paper's interpretability scores (section 4.5)."""

import statistics
from collections.abc import Iterator, Sequence

from glt_tf.core.answer import Answer
from glt_tf.core.tree import QUESTION, Node
from glt_tf.data.question import Question
from glt_tf.tasks.clevr import phrases
from glt_tf.tasks.clevr.scenes import Scene, SceneFile

_VALUE_OF = phrases.ADJECTIVES | phrases.NOUNS | phrases.PLURALS


class ConstituentScorer:
    """Adjectives and their noun, as in "shiny tiny sphere", should be a node of the tree.

    Recall is the mean over the questions that have such a phrase. F1 is the mean over the phrases
    found, between the node's objects and those that the phrase fits, and needs `scenes`.
    """

    def __init__(self, scenes: SceneFile | None) -> None:
        self._scenes = scenes
        self._recalls: list[float] = []
        self._f1s: list[float] = []

    def add(self, question: Question, answer: Answer) -> None:
        if answer.tree is None:
            return
        found = []
        for sentence in answer.tree.children if answer.tree.module == QUESTION else [answer.tree]:
            nodes = dict(_spans(sentence, 0))
            found += [nodes.get(span) for span in phrases.noun_groups(sentence.text.split())]
        if found:
            self._recalls.append(statistics.fmean(node is not None for node in found))
        if self._scenes is None:
            return
        for node in filter(None, found):
            scene = self._scenes.scene(question.image_index, question.image_filename)
            true = _fitting(node.text.split(), scene)
            sizes = len(true) + len(node.objects)
            self._f1s.append(2 * len(true.intersection(node.objects)) / sizes if sizes else 1.0)

    def report(self) -> dict[str, float | None]:
        scores = {"constituent_recall": self._recalls, "denotation_f1": self._f1s}
        return {name: statistics.fmean(each) if each else None for name, each in scores.items()}


def _spans(node: Node, start: int) -> Iterator[tuple[range, Node]]:
    yield range(start, start + len(node.text.split())), node
    for child in node.children:
        yield from _spans(child, start)
        start += len(child.text.split())


def _fitting(words: Sequence[str], scene: Scene) -> set[int]:
    values = {_VALUE_OF[word] for word in words} - {"thing"}
    return {i for i, label in enumerate(scene.objects().labels) if values <= set(label.split())}
