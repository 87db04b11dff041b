"""Runs the open CAN for `StoryAnswerer`, and finds what each answer rests on."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from glt_tf.answering.story_rows import StoryRow, as_pair, unread
from glt_tf.core.answer import Answer, SentenceWeight
from glt_tf.core.errors import InputError
from glt_tf.data.tokenizer import split_question
from glt_tf.tasks.stories.any_story import mentions as columns
from glt_tf.tasks.stories.any_story.mentions import MAX_MENTIONS, QUERY_MENTIONS, QUERY_SENTENCES
from glt_tf.tasks.stories.any_story.served import PAIRS_PER_PIECE, ServedOpenStories
from glt_tf.tasks.stories.models.open_can import OpenCAN

_MOST_ROWS = 256  # in a batch
_EAGER_CALLS = 12  # Tracing takes about as long as these do without it.
_FAINT = 0.02  # A sentence with less of a hop's weight is not listed for it.


class OpenResponder:
    """See `story_rows.Respond`."""

    def __init__(self, model: OpenCAN, spec: Any) -> None:
        served = ServedOpenStories(model, spec.vocabulary, spec.config.max_sentences)

        def run(sentences: tf.Tensor, sizes: tf.Tensor) -> tuple[Any, dict[str, tf.Tensor]]:
            read = served.reader(sentences, sizes)
            return read, served.say(read)

        specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
        self._run = _eager_at_first(run, specs)
        specs = [model.input_specs(), model.answer_spec()]
        self._support = _eager_at_first(model.support, specs)

    def __call__(self, rows: Sequence[StoryRow], attention: bool) -> list[tuple[Answer, Answer]]:
        results: dict[int, tuple[Answer, Answer]] = {}
        for index, row in enumerate(rows):
            try:
                split_question(row.question)  # It refuses an empty one.
            except InputError as error:
                results[index] = (Answer(error=str(error)),) * 2
        mentions = [min(sum(map(len, row.story)) // 8, MAX_MENTIONS) + 16 for row in rows]
        order = sorted(set(range(len(rows))) - results.keys(), key=lambda index: -mentions[index])
        while order:
            size = PAIRS_PER_PIECE // (4 if attention else 1) // mentions[order[0]] ** 2
            size = min(max(size, 1), _MOST_ROWS)
            chosen, order = order[:size], order[size:]
            answers = self._batch([rows[index] for index in chosen], attention)
            results.update(zip(chosen, answers, strict=True))
        return [results[index] for index in range(len(rows))]

    def _batch(self, rows: Sequence[StoryRow], attention: bool) -> Iterator[tuple[Answer, Answer]]:
        texts = [(row.question, row.feedback or "", *row.story) for row in rows]
        sentences = np.array([x.encode(errors="replace") for row in texts for x in row], object)
        read, said = self._run(tf.constant(sentences), tf.constant(list(map(len, texts))))
        support = self._support(list(read[:3]), said["written"]).numpy() if attention else None
        read, said = tf.nest.map_structure(lambda x: x.numpy(), (read, said))
        for row in range(len(rows)):
            if error := said["error"][row].decode():
                yield (Answer(error=error),) * 2
                continue
            answer, confidence = said["answer"][row].decode(), float(said["confidence"][row])
            forced = Answer(answer, confidence, warnings=unread(int(read.skipped[row])))
            if support is not None:
                forced = dataclasses.replace(forced, **_weights(read, row, support[:, row]))
            yield as_pair(forced, said["text"][row].decode() if said["is_question"][row] else None)


def _eager_at_first(function: Callable[..., Any], specs: list) -> Callable[..., Any]:
    traced, calls = tf.function(function, specs, autograph=False), itertools.count()
    return lambda *inputs: (function if next(calls) < _EAGER_CALLS else traced)(*inputs)


def _weights(read: Any, row: int, support: np.ndarray) -> dict[str, Any]:
    """An answer's `attention` and `hops`, from its `support` [hops + 1, mentions]."""
    count, skipped = read.num_mentions[row], int(read.skipped[row])
    mentions, support = read.mentions[row, QUERY_MENTIONS:][:count], support[:, :count]
    lines, words = mentions[:, columns.SENTENCE], mentions[:, columns.WORD]
    table = np.zeros((len(support), *read.tokens.shape[1:]))  # [hops + 1, sentences, words]
    table[:, lines, words] = support / max(support.sum(), 1e-9)
    by_hop, by_word = table.sum(axis=2), table.sum(axis=0)
    shown: dict[int, list[tuple[str, float]]] = {}
    own = read.words[0][:, 0] == row
    for (_, line, word), text in zip(read.words[0][own].tolist(), read.words[1][own], strict=True):
        if line >= QUERY_SENTENCES:
            share = by_word[line, word] / max(by_word[line].sum(), 1e-9)
            shown.setdefault(line, []).append((text.decode(), float(share)))
    first = skipped - QUERY_SENTENCES  # the place in the story of line 0
    turn = tuple(SentenceWeight(first + x, float(by_word[x].sum()), tuple(shown[x])) for x in shown)
    hops = tuple(
        tuple((first + x, float(hop[x])) for x in shown if hop[x] >= _FAINT) for hop in by_hop
    )
    return {"attention": (turn,), "hops": hops}
