"""Runs the span CAN in this process, and finds what each answer rests on."""

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glt_tf.answering.local import LocalRunner, traced_after
from glt_tf.core.answer import SentenceWeight
from glt_tf.data.runner import DEFAULT_SIGNATURE, TRACE_SIGNATURE, Tensors, column
from glt_tf.models.saved import ModelSpec
from glt_tf.tasks.stories.config import OpenCANConfig
from glt_tf.tasks.stories.open_can.runner import OpenStoryRunner
from glt_tf.tasks.stories.text import as_one_text, sentence_starts

_EAGER_CALLS = 12
_FAINT = 0.02  # A sentence with less of a hop's weight is not listed for it.


def runner_for(spec: ModelSpec, path: Path, backend: str, detector: str | Path) -> LocalRunner:
    kind = OpenStoryRunner if isinstance(spec.config, OpenCANConfig) else SpanRunner
    return kind(spec, path, backend, detector)


class SpanRunner(LocalRunner):
    """Each `story` is a tuple of sentences. A trace adds each row's `attention` and `hops`."""

    batch_size = 256
    signatures = DEFAULT_SIGNATURE, TRACE_SIGNATURE

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        import tensorflow as tf

        numbers = {story: number for number, story in enumerate(dict.fromkeys(inputs["story"]))}
        which = tf.constant([numbers[story] for story in inputs["story"]])
        stories, *asked = (
            tf.constant([text.encode(errors="replace") for text in texts])
            for texts in (map(as_one_text, numbers), inputs["question"], inputs["feedback"])
        )
        said = self._say[signature](stories, which, *asked)
        outputs = {name: value.numpy() for name, value in said.items()}
        for name in ("text", "answer", "unknown_words", "error"):
            outputs[name] = column(map(bytes.decode, outputs[name]))
        if signature == TRACE_SIGNATURE:
            words = {story: _Words(story) for story in numbers}
            rows = zip(
                inputs["story"],
                outputs.pop("starts"),
                outputs.pop("support").swapaxes(0, 1),
                strict=True,
            )
            found = [words[story].weights(starts, support) for story, starts, support in rows]
            outputs["attention"], outputs["hops"] = map(column, zip(*found, strict=True))
        return outputs

    @functools.cached_property
    def _say(self) -> dict[str, Callable[..., Any]]:
        import tensorflow as tf

        from glt_tf.tasks.stories.any_story.served import ServedSpans

        served = ServedSpans(self.model, self.vocabulary, self.scope.max_sentences)  # type: ignore[arg-type]
        specs = [tf.TensorSpec([None], x) for x in (tf.string, tf.int32, tf.string, tf.string)]
        return {
            name: traced_after(
                _EAGER_CALLS, functools.partial(served.say, trace=name == TRACE_SIGNATURE), specs
            )
            for name in self.signatures
        }


class _Words:
    """A story's words, as they stand between spaces."""

    def __init__(self, story: Sequence[str]) -> None:
        found = [list(re.finditer(r"\S+", sentence)) for sentence in story]
        self._texts = [[word[0] for word in own] for own in found]
        pairs = zip(sentence_starts(story), found, strict=True)
        self._starts = np.array([first + word.start() for first, own in pairs for word in own])
        self._sizes = np.array(list(map(len, found)))
        self._firsts = np.cumsum(self._sizes) - self._sizes

    def weights(self, starts: np.ndarray, support: np.ndarray) -> tuple[tuple, tuple]:
        """An answer's `attention` and `hops`, from its `support` [hops + 1, nodes and padding]."""
        count = np.count_nonzero(starts[1:]) + 1
        words = np.searchsorted(self._starts, starts[:count], "right") - 1
        # The decoder's gates are on whole states, which would drown the facts that hops fetch.
        halves = (part / max(2 * part.sum(), 1e-9) for part in np.split(support[:, :count], [-1]))
        shares = np.concatenate(list(halves))
        table = np.array([np.bincount(words, own, len(self._starts)) for own in shares])
        by_hop = np.add.reduceat(table, self._firsts, axis=1)
        by_sentence = by_hop.sum(axis=0)
        within = (
            table.sum(axis=0) / np.repeat(np.maximum(by_sentence, 1e-9), self._sizes)
        ).tolist()
        first_read = np.searchsorted(self._firsts, words[0], "right") - 1
        sentences = zip(by_sentence.tolist(), self._texts, self._firsts.tolist(), strict=True)
        turn = tuple(
            SentenceWeight(
                place, weight, tuple(zip(texts, within[at : at + len(texts)], strict=True))
            )
            for place, (weight, texts, at) in enumerate(sentences)
            if place >= first_read
        )
        hops = tuple(
            tuple((int(x), float(hop[x])) for x in np.flatnonzero(hop >= _FAINT)) for hop in by_hop
        )
        return (turn,), hops
