"""Questions about stories as the span CAN's examples."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glt_tf.core import runtime
from glt_tf.data.batch import NO_TOKEN, Batch, Examples, no_objects
from glt_tf.data.question import DECLINE
from glt_tf.data.tokenizer import ASKS, FULL_STOP
from glt_tf.tasks.stories.any_story import tokens as columns
from glt_tf.tasks.stories.any_story.answers import is_spoken, items_of, opening_of
from glt_tf.tasks.stories.any_story.tokens import MAX_SPAN
from glt_tf.tasks.stories.any_story.vocabulary import NOT_TOLD, SINGULAR, OpenVocabulary
from glt_tf.tasks.stories.text import MAX_OUTPUT_WORDS, StoryQuestion, as_one_text

_NODES_IN_A_SENTENCE = 4  # about
_log = logging.getLogger(__name__)


class Row(NamedTuple):
    query: np.ndarray  # [tokens, columns]
    story: int  # an index into `SpanExamples.texts`
    outputs: list[int]


@dataclasses.dataclass(frozen=True)
class SpanExamples(Examples):
    """`scenes` are indices into `rows`, and sizes count nodes, in about a sentence's worth."""

    rows: Sequence[Row] = ()
    texts: Sequence[np.ndarray] = ()

    def batch(self, rows: np.ndarray | slice) -> tuple[Batch, np.ndarray]:
        chosen, answers = [self.rows[index] for index in self.scenes[rows]], self.answers[rows]
        distinct, which = np.unique([row.story for row in chosen], return_inverse=True)
        stories = stacked([self.texts[index] for index in distinct])
        batch = Batch(stacked([row.query for row in chosen]), stories, which.astype(np.int32))
        return batch, answers[:, (answers != NO_TOKEN).any(axis=0)]


class SpanExampleMaker:
    """An ambiguous question is two examples: before the reply, and after."""

    def __init__(self, vocabulary: OpenVocabulary, max_sentences: int) -> None:
        self._vocabulary, self._max_sentences = vocabulary, max_sentences
        self._outputs = {word: index for index, word in enumerate(vocabulary.answers)}
        self._has_warned = False

    @functools.cached_property
    def _tokenize(self) -> Callable[..., Any]:
        runtime.start_tensorflow()
        import tensorflow as tf

        from glt_tf.tasks.stories.any_story.tokenizer import StoryTokenizer

        specs = [tf.TensorSpec([None], tf.string)]
        return tf.function(StoryTokenizer(self._vocabulary).__call__, specs, autograph=False)

    def __call__(self, questions: Sequence[StoryQuestion], seed: object = None) -> SpanExamples:
        """In order of size. One whose answer the model could not write is left out."""
        stories = {q.story: "" for q in questions}
        stories = {story: as_one_text(story[-self._max_sentences :]) for story in stories}
        phrases = ((q.text, q.feedback or "", *q.candidates, *items_of(q)) for q in questions)
        every = dict.fromkeys([*stories.values(), *(text for own in phrases for text in own)])
        index = {text: number for number, text in enumerate(every)}
        found = self._tokenize(np.array([text.encode(errors="replace") for text in every], object))
        ends = np.cumsum(np.bincount(found.text, minlength=len(every)))
        texts = [x[-columns.MAX_TOKENS :] for x in np.split(found.columns.numpy(), ends[:-1])]

        @functools.cache
        def nodes(text: str) -> np.ndarray:
            return texts[index[text]][texts[index[text]][:, columns.IS_NODE] > 0]

        rows = []
        for q in questions:
            story = stories[q.story]
            find = functools.partial(self._find, nodes, story)
            turns = [(q.feedback or "", self._answer(q, find))]
            turns += [("", self._asking(q, find))] if q.clarification else []
            for reply, outputs in turns:
                if outputs and len(outputs) <= MAX_OUTPUT_WORDS + 1:
                    query = np.concatenate(
                        [texts[index[q.text]], texts[index[reply]] if reply else texts[0][:0]]
                    )
                    query[:, columns.PART] = np.arange(len(query)) >= len(texts[index[q.text]])
                    rows.append((len(nodes(story)), Row(query, index[story], outputs)))
                elif not (self._has_warned or q.place == "generated"):
                    self._has_warned = True
                    _log.warning(
                        "%s: left out, as is any answer that the model cannot write", q.place
                    )
        rows.sort(key=lambda row: (row[0], row[1].story))
        answers = np.full((len(rows), MAX_OUTPUT_WORDS + 1), NO_TOKEN, np.int32)
        for answer, (_, row) in zip(answers, rows, strict=True):
            answer[: len(row.outputs)] = row.outputs
        sizes, numbers = np.array([size for size, _ in rows]), np.arange(len(rows))
        groups = np.array([row.story for _, row in rows])
        kept = [row for _, row in rows]
        sizes = -(-sizes // _NODES_IN_A_SENTENCE)
        return SpanExamples(numbers, numbers, answers, no_objects, sizes, groups, kept, texts)

    def _find(
        self, nodes: Callable[[str], np.ndarray], story: str, phrase: str, key: int = columns.FORM
    ) -> int | None:
        """The output for the first span with a phrase's words. A long one is cut."""
        told, wanted = nodes(story), nodes(phrase)[:MAX_SPAN, key]
        for start in np.flatnonzero(told[:, key] == wanted[0]) if len(wanted) else ():
            span = told[start : start + len(wanted)]
            if (
                span[:, key].tolist() == wanted.tolist()
                and span[0, columns.PART] == span[-1, columns.PART]
            ):
                return len(self._outputs) + int(start) * MAX_SPAN + len(wanted) - 1
        return None

    def _asking(self, question: StoryQuestion, find: Callable[..., int | None]) -> list[int] | None:
        copies = sorted(filter(None, map(find, question.candidates)))
        if not 0 < len(copies) == len(question.candidates):
            return None
        return [self._outputs[ASKS + opening_of(question)], *copies, self._outputs[ASKS]]

    def _answer(self, question: StoryQuestion, find: Callable[..., int | None]) -> list[int] | None:
        ids, words, copies = self._outputs, [], []
        if question.expected == DECLINE:
            return [ids[NOT_TOLD], ids[FULL_STOP]]
        for item in items_of(question):
            # bAbI's task 15 tells of "wolves", and wants "wolf".
            is_singular = question.kind == "qa15"
            copy = (
                None
                if is_spoken(question, item)
                else find(item, columns.STEM if is_singular else columns.FORM)
            )
            if copy:
                words += [ids[SINGULAR]] * is_singular
                copies.append(copy)
            elif item in ids:
                words.append(ids[item])
            else:
                return None
        return [*words, *sorted(copies), ids[FULL_STOP]] if words or copies else None


def stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Padded with zeros."""
    every = np.zeros((len(arrays), *np.max([x.shape for x in arrays], axis=0)), np.int32)
    for row, array in zip(every, arrays, strict=True):
        row[: len(array), : array.shape[1]] = array
    return every
