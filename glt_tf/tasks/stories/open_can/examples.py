"""Questions about stories as the open CAN's examples."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from glt_tf.core import runtime
from glt_tf.data.batch import NO_TOKEN, Batch, Examples, no_objects
from glt_tf.data.question import DECLINE
from glt_tf.data.tokenizer import ASKS, FULL_STOP, UNKNOWN
from glt_tf.tasks.stories.any_story.answers import is_spoken, items_of, opening_of
from glt_tf.tasks.stories.any_story.examples import stacked
from glt_tf.tasks.stories.any_story.vocabulary import NOT_TOLD, SINGULAR, OpenVocabulary
from glt_tf.tasks.stories.open_can import mentions as columns
from glt_tf.tasks.stories.open_can.mentions import KINDS, NAME, QUERY_MENTIONS, TAGS, TAUGHT
from glt_tf.tasks.stories.text import MAX_OUTPUT_WORDS, StoryQuestion

_log = logging.getLogger(__name__)
_CHUNK = 512  # rows that are read together
_RECAST = 0.4  # the share of bAbI's stories whose names become other kinds of name
# Without their nouns bAbI's sentences are mostly alike, and so are encoded once. A story keeps
# them with a chance that falls beyond this many sentences.
_SHORT = 8


class Row(NamedTuple):
    tokens: np.ndarray  # [sentences, words]
    mentions: np.ndarray  # [mentions, columns]
    outputs: list[int]


@dataclasses.dataclass(frozen=True)
class StoryExamples(Examples):
    """`scenes` are indices into `rows`, and sizes count mentions by twos, about as sentences."""

    rows: Sequence[Row] = ()

    def batch(self, rows: np.ndarray | slice) -> tuple[Batch, np.ndarray]:
        chosen, answers = [self.rows[index] for index in self.scenes[rows]], self.answers[rows]
        counts = np.array([len(row.mentions) - QUERY_MENTIONS for row in chosen], np.int32)
        tokens = stacked([row.tokens for row in chosen])
        mentions = stacked([row.mentions for row in chosen])
        return Batch(tokens, mentions, counts), answers[:, (answers != NO_TOKEN).any(axis=0)]


class ExampleMaker:
    """An ambiguous question is two examples: before the reply, and after."""

    def __init__(self, vocabulary: OpenVocabulary, max_sentences: int) -> None:
        self._vocabulary, self._max_sentences = vocabulary, max_sentences
        self._outputs = {word: index for index, word in enumerate(vocabulary.answers)}
        self._has_warned = False
        self._no_noun = vocabulary.ids[UNKNOWN] * TAGS

    @functools.cached_property
    def _read(self) -> Callable[..., Any]:
        runtime.start_tensorflow()
        import tensorflow as tf

        from glt_tf.tasks.stories.open_can.reader import Reader

        reader = Reader(self._vocabulary, self._max_sentences)
        specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
        return tf.function(lambda *inputs: reader(*inputs)[:5], specs, autograph=False)

    def __call__(self, questions: Sequence[StoryQuestion], seed: Sequence[int]) -> StoryExamples:
        """In order of size. One whose answer the model could not write is left out."""
        turns = [(q, True) for q in questions if q.clarification] + [(q, False) for q in questions]
        turns.sort(key=lambda turn: len(turn[0].story))
        rng, starts = np.random.default_rng(seed), range(0, len(turns), _CHUNK)
        rows = [row for start in starts for row in self._rows(turns[start : start + _CHUNK], rng)]
        rows.sort(key=lambda row: len(row.mentions))
        answers = np.full((len(rows), MAX_OUTPUT_WORDS + 1), NO_TOKEN, np.int32)
        for answer, row in zip(answers, rows, strict=True):
            answer[: len(row.outputs)] = row.outputs
        sizes = np.array([(len(row.mentions) - QUERY_MENTIONS + 1) // 2 for row in rows])
        indices = np.arange(len(rows))
        return StoryExamples(indices, indices, answers, no_objects, sizes, rows=rows)

    def _rows(
        self, turns: Sequence[tuple[StoryQuestion, bool]], rng: np.random.Generator
    ) -> Iterator[Row]:
        texts = [(q.text, "" if asks else q.feedback or "", *q.story) for q, asks in turns]
        sentences = [sentence.encode(errors="replace") for row in texts for sentence in row]
        read = self._read(np.array(sentences, object), np.array(list(map(len, texts)), np.int32))
        for (question, asks), tokens, mentions, count, typed, singulars in zip(
            turns, *(x.numpy() for x in read), strict=True
        ):
            mentions = mentions[: QUERY_MENTIONS + max(count, 1)].copy()
            names = _names(mentions[QUERY_MENTIONS:], typed[:count], singulars[:count])
            outputs = self._asking(question, names) if asks else self._answer(question, names)
            if outputs and len(outputs) <= MAX_OUTPUT_WORDS + 1:
                tokens = tokens[: len(question.story) + 2, : tokens.any(axis=0).sum()].copy()
                row = Row(tokens, mentions, outputs)
                if question.kind != "prose":
                    self._vary(row, question, rng)
                yield row
            elif not (asks or self._has_warned or question.place == "generated"):
                self._has_warned = True
                _log.warning(
                    "%s: left out, as is any answer that is only part of a name in its story",
                    question.place,
                )

    def _asking(self, question: StoryQuestion, names: dict[str, int]) -> list[int] | None:
        opening = self._outputs[ASKS + opening_of(question)]
        named = [names.get(name.lower()) for name in question.candidates]
        copies = sorted(len(self._outputs) + index for index in named if index is not None)
        return [opening, *copies, self._outputs[ASKS]] if 0 < len(copies) == len(named) else None

    def _answer(self, question: StoryQuestion, names: dict[str, int]) -> list[int] | None:
        ids, end = self._outputs, self._outputs[FULL_STOP]
        if question.expected == DECLINE:
            return [ids[NOT_TOLD], end]
        words, copies = [], []
        for item in items_of(question):
            lower, one = item.lower(), SINGULAR + item.lower()
            if is_spoken(question, lower) or not (lower in names or one in names):
                if item not in ids:
                    return None
                words.append(ids[item])
            else:
                # bAbI's task 15 tells of "wolves", and wants "wolf".
                if lower not in names or question.kind == "qa15":
                    words.append(ids[SINGULAR])
                copies.append(len(ids) + names.get(lower, names.get(one, 0)))
        return [*words, *sorted(copies), end]

    def _vary(self, row: Row, question: StoryQuestion, rng: np.random.Generator) -> None:
        """Keeps the model from resting on the few names that a file has."""
        if rng.random() < _RECAST:
            self._recast(row, question, rng)
        if rng.random() > 0.7 * min(1, _SHORT / len(question.story)):
            is_name = row.tokens % TAGS >= KINDS[0]
            row.tokens[is_name] = self._no_noun + row.tokens[is_name] % TAGS

    def _recast(self, row: Row, question: StoryQuestion, rng: np.random.Generator) -> None:
        """As if each name were another word: capitalised, plural, or of either gender."""
        tokens, mentions, _ = row
        real = mentions[(mentions[:, columns.WHOLE] > 0) & (mentions[:, columns.IS_PRONOUN] == 0)]
        places = real[:, columns.SENTENCE], real[:, columns.WORD]
        wholes, which = np.unique(real[:, columns.WHOLE], return_inverse=True)
        kinds = rng.choice(KINDS, len(wholes), p=(0.15, 0.15, 0.25, 0.3, 0.1, 0.05))[which]
        others = rng.integers(TAUGHT, len(self._vocabulary.words), len(wholes))[which] * TAGS
        old = tokens[places]
        is_name = old % TAGS >= KINDS[0]
        if question.kind == "iqa1":  # It rests on gender, so people stay as they are.
            is_name, kinds = old % TAGS > NAME, np.maximum(kinds, NAME + 1)
        if question.kind == "qa16":  # Its colours may be any word.
            is_color = ~is_name & (real[:, columns.SENTENCE] >= columns.QUERY_SENTENCES)
            old = np.where(is_color, others + old % TAGS, old)
            is_name |= is_color & (rng.random(len(wholes)) < 0.5)[which]
        new = np.where(kinds > NAME, others, self._no_noun) + kinds
        tokens[places] = np.where(is_name, new, old)


def _names(mentions: np.ndarray, typed: np.ndarray, singulars: np.ndarray) -> dict[str, int]:
    """Each entity by its first mention's text, and by `SINGULAR` and its singular."""
    names = {}
    for index, (text, singular) in enumerate(zip(typed, singulars, strict=True)):
        if mentions[index, columns.ENTITY] == index and not mentions[index, columns.IS_PRONOUN]:
            names[text.decode().lower()] = names[SINGULAR + singular.decode()] = index
    return names
