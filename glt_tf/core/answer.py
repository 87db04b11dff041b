"""What a model responds with, locally or from a server."""

import dataclasses
import html
from typing import Any, NamedTuple

from glt_tf.core.tree import Node

DECLINED_ANSWER = "unknown"  # what a file of answers has for a declined question


class SentenceWeight(NamedTuple):
    """CAN's attention on one sentence of a story, and on each word within it."""

    place: int  # in the story, from 0
    weight: float
    words: tuple[tuple[str, float], ...]


class Span(NamedTuple):
    """Where an answer stands in its story, in characters: `story[start:end]` is its text."""

    start: int
    end: int
    place: int  # of its sentence, from 0
    start_in_sentence: int
    end_in_sentence: int


@dataclasses.dataclass(frozen=True)
class Answer:
    """A model's response to one question.

    Attributes:
        answer: None if the question was not answered.
        confidence: The model's probability for the answer.
        tree: GLT's most likely tree, if asked for.
        unknown_words: Words the model never saw, which were left out of the question.
        clarification: A question put back to the user, in place of an answer.
        missing: A phrase that matches no object, in place of an answer.
        error: In a batch, why this row could not be answered.
        corrections: Each misspelt word, with the word that it was read as.
        candidates: The objects that `clarification` offers, in its order.
        exchanges: Each earlier clarification, with the user's reply.
        attention: CAN's, before any reply and after it.
        declined: Why there is no answer. A file's rows keep their best guess beside it.
        warnings: Reasons to doubt the answer.
        hops: For `any_story`'s hops and then its decoder, the sentences that the last response
            rests on there: each one's place in the story, and its share of the whole.
        object_ids: The objects of a labelled scene that the answer is about: those that were named,
            counted or added up. One without an id is given by its place in the scene, from 0.
        span: Where `any_story` found the answer. None for a list, and for a word such as "yes".
    """

    answer: str | None = None
    confidence: float | None = None
    tree: Node | None = None
    unknown_words: tuple[str, ...] = ()
    clarification: str | None = None
    missing: str | None = None
    error: str | None = None
    corrections: tuple[tuple[str, str], ...] = ()
    candidates: tuple[int, ...] = ()
    exchanges: tuple[tuple[str, str], ...] = ()
    attention: tuple[tuple[SentenceWeight, ...], ...] = ()
    declined: str | None = None
    warnings: tuple[str, ...] = ()
    hops: tuple[tuple[tuple[int, float], ...], ...] = ()
    object_ids: tuple[str, ...] = ()
    span: Span | None = None

    @property
    def left_out(self) -> tuple[str, ...]:
        """The unknown words that neither `declined` nor a warning speaks of."""
        said = " ".join((self.declined or "", *self.warnings))
        return tuple(word for word in self.unknown_words if f'"{word}"' not in said)

    def _repr_html_(self) -> str:
        """For a notebook. A model's `explain` shows the scene too."""
        sure = "" if self.confidence is None else f" {self.confidence:.1%}"
        tree = f"<pre>{html.escape(self.tree.draw())}</pre>" if self.tree else ""
        return f"<p><b>{html.escape(self.error or headline(self))}</b>{sure}</p>{tree}"

    def to_dict(self) -> dict[str, Any]:
        """What `ask --json` prints."""
        return vars(self) | {
            "tree": self.tree and self.tree.to_dict(),
            "unknown_words": list(self.unknown_words),
            "warnings": list(self.warnings),
            "object_ids": list(self.object_ids),
            "span": self.span and self.span._asdict(),
            "corrections": dict(self.corrections),
            "candidates": list(self.candidates),
            "exchanges": list(map(list, self.exchanges)),
            "hops": [list(map(list, hop)) for hop in self.hops],
            "attention": [
                [
                    {**sentence._asdict(), "words": list(map(list, sentence.words))}
                    for sentence in turn
                ]
                for turn in self.attention
            ],
        }


def as_written(answer: Answer, guess: bool) -> Answer:
    """As a file of answers has it: "unknown" if it is declined, unless its `guess` is wanted."""
    if not answer.declined or (guess and answer.answer):
        return answer
    return dataclasses.replace(answer, answer=DECLINED_ANSWER, confidence=None)


def headline(answer: Answer) -> str:
    """The answer, or what the model says in its place."""
    if answer.missing:
        return f'Nothing fits "{answer.missing}".'
    return answer.clarification or answer.answer or answer.declined or ""


def without_guess(answer: Answer) -> Answer:
    """Without its guess, if it is declined."""
    return dataclasses.replace(answer, answer=None, confidence=None) if answer.declined else answer
