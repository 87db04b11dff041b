"""Asking back about CLEVR's objects, which only the model can describe."""

import dataclasses
from collections.abc import Sequence

from glt_tf.answering.dialogue import Dialogue
from glt_tf.core.answer import Answer
from glt_tf.data.probes import Probe, Prober, Word
from glt_tf.data.tokenizer import split_question
from glt_tf.tasks.clevr.dialogue import options, replies
from glt_tf.tasks.clevr.dialogue.probes import ProbedScene
from glt_tf.tasks.clevr.phrases import definite_phrases


def clarify(
    first: Answer, question: str, feedback: Sequence[str], prober: Prober
) -> tuple[Answer, Probe | None]:
    """As `Dialogue.clarify`. `prober` is the model and the scene."""
    corrected = dict(first.corrections)
    words = [corrected.get(word, word) for own in split_question(question) for word in (*own, ";")]
    return _ClevrDialogue(words, ProbedScene(prober)).clarify(first, feedback)


class _ClevrDialogue(Dialogue):
    def __init__(self, words: Sequence[str], view: ProbedScene) -> None:
        super().__init__(words, definite_phrases(words))
        self._view = view

    def members(self, phrases: Sequence[Probe]) -> list[list[int]]:
        return self._view.members(phrases)

    def answers(self, questions: Sequence[Probe]) -> list[Answer]:
        return [probed.answer for probed in self._view.run(questions)]

    def pointing_at(self, index: int) -> Word:
        return self._view.pointing_at(index)

    def describe(self, objects: Sequence[int]) -> dict[int, str]:
        return options.describe(self._view, objects, " ".join(self.words))

    def hear(self, first: Answer, reply: str, offered: Sequence[int]) -> tuple[Answer, list[int]]:
        words = [word for sentence in split_question(reply) for word in sentence]
        if doubtful := tuple(Word(word) for word in words if not replies.is_cue(word)):
            (heard,) = self.answers([doubtful])
            first = dataclasses.replace(
                first,
                unknown_words=tuple(dict.fromkeys(first.unknown_words + heard.unknown_words)),
                corrections=tuple(dict.fromkeys(first.corrections + heard.corrections)),
            )
            words = [dict(heard.corrections).get(word, word) for word in words]
        return first, replies.fitting(self._view, words, offered)
