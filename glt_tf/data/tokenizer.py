"""Splits a question into sentences of words, and words into a model's token ids."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.spelling import Speller

MAX_WORDS = 64  # in one sentence, stop words included
MAX_SENTENCES = 64
MAX_CHARACTERS = 1 << 20
MAX_TEXT_BYTES = 1 << 20  # in an export
# Words that denote nothing. Dropping them takes CLEVR's longest question from 43 words to 25.
STOP_WORDS = ("the", "there", "is", "a", "as", "of", "are", "other", "on", "that")
PADDING, UNKNOWN = "<pad>", "<unknown>"
# A question's words carry this mark in a decoder's outputs, so none is shared with an answer.
ASKS = "?"
FULL_STOP = "."
ENDINGS = (FULL_STOP, ASKS)  # the first two outputs

SPELLINGS = {"grey": "gray", "colour": "color", "colours": "colors"}
_SENTENCE_END = re.compile(r"[;?!]|\.(?!\d)")
_CONTRACTED_IS = re.compile(r"(?<=\w)['\u2019]s\b")
_WORD = re.compile(r"\d+\.\d+|[^\W_]+")
_BEFORE_DIGIT = re.compile(r"\.\d")
# For `bytes.translate`: to lower case, with ";" for each sentence's end and " " between words
_PLAIN = bytes(
    ord(";" if c in ";?!." else c.lower() if c.isalnum() else " ") for c in map(chr, range(256))
)


def sentences_of(text: str) -> list[list[str]]:
    """The lower-case words of each sentence of any text, without punctuation."""
    if text.isascii() and "'" not in text and not _BEFORE_DIGIT.search(text):  # 5 times as fast
        return [*filter(None, map(str.split, text.encode().translate(_PLAIN).decode().split(";")))]
    plain = _CONTRACTED_IS.sub(" is", unicodedata.normalize("NFKC", text).lower())
    return [*filter(None, map(_WORD.findall, _SENTENCE_END.split(plain)))]


def split_question(text: str) -> list[list[str]]:
    """Its `sentences_of`, within the limits and in the usual spellings."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
    sentences = sentences_of(text)
    if not sentences:
        raise InputError("the question is empty")
    if len(sentences) > MAX_SENTENCES:
        raise InputError(f"{len(sentences)} sentences, over the limit of {MAX_SENTENCES}")
    for index, words in enumerate(sentences):
        if len(words) > MAX_WORDS:
            longest = max(map(len, sentences))
            raise InputError(f"a sentence has {longest} words, over the limit of {MAX_WORDS}")
        if not SPELLINGS.keys().isdisjoint(words):
            sentences[index] = [SPELLINGS.get(word, word) for word in words]
    return sentences


def word_set(text: str) -> set[str]:
    """Unlike `split_question`, it takes any text."""
    return set("".join(c if c.isalnum() else " " for c in text.lower()).split())


@dataclasses.dataclass(frozen=True)
class Encoded:
    """A question as the chart sees it."""

    sentences: list[list[int]]
    unknown_words: tuple[str, ...]
    corrections: tuple[tuple[str, str], ...] = ()  # as typed, and as read


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """A model's words and answers. A word's id is its index; 0 pads."""

    # The `GraphTokenizer` that an export runs in place of `encode`, if a subclass changes that.
    graph_tokenizer: ClassVar[str | None] = None

    words: tuple[str, ...]
    answers: tuple[str, ...]
    stop_words: tuple[str, ...] = STOP_WORDS

    @classmethod
    def build(
        cls, words: Iterable[str], answers: Iterable[str], stop_words: Sequence[str] = STOP_WORDS
    ) -> "Vocabulary":
        return cls((PADDING, UNKNOWN), (), tuple(stop_words)).extended(words, answers)

    def extended(self, words: Iterable[str], answers: Iterable[str]) -> Self:
        """With the new words and answers added at the end, so that no id changes."""
        new_words = sorted(set(words) - {*self.words, *self.stop_words})
        all_answers = tuple(dict.fromkeys([*self.answers, *answers]))
        return dataclasses.replace(self, words=(*self.words, *new_words), answers=all_answers)

    @property
    def num_answers(self) -> int:
        """The number of the model's logits."""
        return len(self.answers)

    @cached_property
    def ids(self) -> dict[str, int]:
        """Every known word's id. A stop word's is 0."""
        return {word: index for index, word in enumerate(self.words)} | dict.fromkeys(
            self.stop_words, 0
        )

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.ids)

    def encode(self, text: str) -> Encoded:
        """Corrects near misses, and leaves out stop words and unknown words. It reports both.

        A question with nothing left becomes the one token `UNKNOWN`.
        """
        ids = self.ids
        sentences = split_question(text)
        strange = {w: self.speller.correct(w) for words in sentences for w in words if w not in ids}
        if strange:
            sentences = [[strange.get(word) or word for word in words] for words in sentences]
        kept = [tokens for words in sentences if (tokens := [*filter(None, map(ids.get, words))])]
        return Encoded(
            kept or [[ids[UNKNOWN]]],
            tuple(word for word, meant in strange.items() if not meant),
            tuple((word, meant) for word, meant in strange.items() if meant),
        )


def pad_tokens(questions: Sequence[Sequence[Sequence[int]]]) -> np.ndarray:
    """Token ids as int32 [questions, sentences, words], padded with 0."""
    words = max(len(sentence) for question in questions for sentence in question)
    tokens = np.zeros((len(questions), max(map(len, questions)), words), np.int32)
    for row, question in enumerate(questions):
        for index, sentence in enumerate(question):
            tokens[row, index, : len(sentence)] = sentence
    return tokens
