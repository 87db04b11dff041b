"""Answers questions about stories. For CAN and EncDec, `glt_tf.load` returns this."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from glt_tf.answering.story_rows import (
    StoryLike,
    StoryRow,
    answer_stories,
    answer_story_rows,
    as_pair,
    as_story,
    doubted,
    story_dialogues,
)
from glt_tf.core import runtime
from glt_tf.core.answer import Answer, SentenceWeight
from glt_tf.core.errors import InputError
from glt_tf.data.batch import Batch
from glt_tf.data.question import Question
from glt_tf.data.tokenizer import pad_tokens
from glt_tf.explain.attention import StoryExplanation
from glt_tf.models import saved
from glt_tf.models.config import OpenCANConfig, StoryConfig
from glt_tf.tasks.stories.text import EncodedStory, encode_story, output_text

if TYPE_CHECKING:
    from glt_tf.tasks.stories.models.story_model import StoryModel

WINDOW = 2048  # rows that are sorted by length together
SENTENCES_PER_BATCH = 4096


class StoryAnswerer:
    """A trained story model. Its weights, and TensorFlow, are loaded when first needed."""

    explains = True

    def __init__(self, name_or_dir: str | Path = "babi", *_: object) -> None:
        """It has no use for `Answerer`'s backend and detector."""
        self.folder = saved.find_model(name_or_dir)
        self.spec = saved.ModelSpec.read(self.folder)
        if not self.spec.reads_stories:
            raise InputError(f"{name_or_dir}: is not a model for stories")
        self._last = cast(StoryConfig, self.spec.config).max_sentences

    @cached_property
    def model(self) -> "StoryModel":
        """The Keras model."""
        return saved.load_model(self.spec, self.folder)

    def answer(
        self,
        question: str | Sequence[str],
        story: StoryLike | Sequence[StoryLike],
        feedback: str | Sequence[str | None] | None = None,
        *,
        ask_back: bool = True,
    ) -> Any:
        """An `Answer`, or a list of them for a list of questions.

        One faulty question raises `InputError`. In a list it gets an `Answer` with an `error`.

        Args:
            question: The text, or a list of texts.
            story: Its text, or a `Path`. For a list of questions, one for all or a list of as many.
            feedback: The user's reply, used if the model asks. For a list, as `story`.
            ask_back: Whether the model may respond with a `clarification` and no answer.
        """
        return answer_stories(self._respond, question, story, feedback, ask_back)

    def explain(
        self, question: str, story: StoryLike, feedback: str | None = None
    ) -> StoryExplanation:
        """The dialogue with the model's attention, to save as HTML or to show in a notebook."""
        return StoryExplanation(question, as_story(story), self.answer(question, story, feedback))

    def answer_rows(
        self, questions: Iterable[Question], source: object = None
    ) -> Iterator[tuple[Question, Answer]]:
        """Answers a file's rows in order, and never asks back. A row's own reply is used."""
        return answer_story_rows(self._respond_briefly, questions, WINDOW)

    def dialogues(
        self, questions: Iterable[Question], source: object = None, ask_back: bool = True
    ) -> Iterator[tuple[Question, Answer, Answer]]:
        """Each row, the model's first response, and its response after the row's reply."""
        return story_dialogues(self._respond_briefly, questions, WINDOW, ask_back)

    def responses(
        self, questions: Iterable[Question], source: object, ask_back: bool | None, trees: bool
    ) -> Iterator[tuple[Question, Answer, Answer]]:
        """As `dialogues`. It asks back unless told not to."""
        return self.dialogues(questions, ask_back=ask_back is not False)

    def card(self, question: Question, source: object, note: str) -> str:
        """A row's explanation, as a part of a page."""
        return self.explain(question.text, "\n".join(question.story), question.feedback).card(note)

    def _respond_briefly(self, rows: Sequence[StoryRow]) -> list[tuple[Answer, Answer]]:
        return self._respond(rows, attention=False)

    @cached_property
    def _function(self) -> Callable[..., dict[str, Any]]:
        model = self.model
        import tensorflow as tf

        def respond(query: tf.Tensor, story: tf.Tensor, sizes: tf.Tensor) -> dict[str, tf.Tensor]:
            return model.respond(query, story, sizes, self.spec.vocabulary.answers)

        return tf.function(respond, model.input_specs(), autograph=False)

    @cached_property
    def _open_responder(self) -> Callable[..., list[tuple[Answer, Answer]]]:
        model = self.model  # This imports TensorFlow quietly.
        from glt_tf.answering.open_stories import OpenResponder

        return OpenResponder(model, self.spec)

    def _respond(
        self, rows: Sequence[StoryRow], attention: bool = True
    ) -> list[tuple[Answer, Answer]]:
        """For each row, what the model says, and what it says if it has to answer."""
        runtime.require_unforked()
        if isinstance(self.spec.config, OpenCANConfig):
            pairs = zip(self._open_responder(rows, attention), rows, strict=True)
            return [doubted(pair, row, self.spec.scope) for pair, row in pairs]
        results, encoded = {}, {}
        for index, row in enumerate(rows):
            try:
                encoded[index] = encode_story(self.spec.vocabulary, *row, self._last)
            except InputError as error:
                results[index] = (Answer(error=str(error)),) * 2
        order = sorted(encoded, key=lambda index: -len(encoded[index].sentences))
        while order:
            size = SENTENCES_PER_BATCH // len(encoded[order[0]].sentences) + 1
            chosen, order = order[:size], order[size:]
            said = self._run([encoded[index] for index in chosen])
            for index, outputs in zip(chosen, said, strict=True):
                pair = self._answers(encoded[index], outputs, attention)
                results[index] = doubted(pair, rows[index], self.spec.scope)
        return [results[index] for index in range(len(rows))]

    def _run(self, rows: Sequence[EncodedStory]) -> Iterator[dict[str, np.ndarray]]:
        batch = Batch(
            pad_tokens([row.query for row in rows]),
            pad_tokens([row.sentences for row in rows]),
            np.array([len(row.sentences) for row in rows], np.int32),
        )
        outputs = {name: np.asarray(value) for name, value in self._function(*batch).items()}
        return ({name: x[row] for name, x in outputs.items()} for row in range(len(rows)))

    def _answers(
        self, row: EncodedStory, outputs: dict[str, np.ndarray], attention: bool
    ) -> tuple[Answer, Answer]:
        vocabulary, base = self.spec.vocabulary, Answer(unknown_words=row.unknown_words)
        if attention and outputs["sentences"].any():  # EncDec has none.
            weights = zip(
                row.places, row.sentences, outputs["sentences"], outputs["words"], strict=False
            )
            turn = tuple(
                SentenceWeight(
                    place,
                    float(weight),
                    tuple(zip((vocabulary.words[t] for t in tokens), alpha.tolist(), strict=False)),
                )
                for place, tokens, weight, alpha in weights
            )
            base = dataclasses.replace(base, attention=(turn,))

        (said, asks), (answer, _) = (
            output_text(vocabulary.answers[index] for index in outputs[name])
            for name in ("text", "answer")
        )
        confidence = float(outputs["answer_confidence"])
        forced = dataclasses.replace(base, answer=answer, confidence=confidence)
        return as_pair(forced, said if asks else None)
