"""Runs the open CAN in this process, and finds what each answer rests on."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from glt_tf.answering.local import LocalRunner, traced_after
from glt_tf.core.answer import SentenceWeight
from glt_tf.data.runner import DEFAULT_SIGNATURE, TRACE_SIGNATURE, Tensors, column
from glt_tf.tasks.stories.open_can import mentions as columns
from glt_tf.tasks.stories.open_can.mentions import QUERY_MENTIONS, QUERY_SENTENCES

if TYPE_CHECKING:
    from glt_tf.tasks.stories.open_can.reader import Read

_EAGER_CALLS = 12
_PAIRS = 1 << 18  # of mentions, in all the rows that run together
_FAINT = 0.02  # A sentence with less of a hop's weight is not listed for it.


class OpenStoryRunner(LocalRunner):
    """Each `story` is a tuple of sentences. A trace adds each row's `attention` and `hops`."""

    batch_size = 256
    signatures = DEFAULT_SIGNATURE, TRACE_SIGNATURE

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        """A few rows at a time, as it compares all pairs of a story's mentions."""
        longest = max(sum(map(len, story)) for story in inputs["story"])
        size = max(_PAIRS // (min(longest // 8, columns.MAX_MENTIONS) + 16) ** 2, 1)
        parts = [
            self._run(signature, {name: x[start : start + size] for name, x in inputs.items()})
            for start in range(0, len(inputs["story"]), size)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _run(self, signature: str, inputs: Tensors) -> Tensors:
        import tensorflow as tf

        rows = zip(inputs["question"], inputs["feedback"], inputs["story"], strict=True)
        texts = [(question, reply, *story) for question, reply, story in rows]
        sentences = column(text.encode(errors="replace") for row in texts for text in row)
        read, said = self._respond(tf.constant(sentences), tf.constant(list(map(len, texts))))
        written = said.pop("written")
        outputs = {name: value.numpy() for name, value in said.items()}
        for name in ("text", "answer", "unknown_words", "error"):
            outputs[name] = column(map(bytes.decode, outputs[name]))
        if signature == TRACE_SIGNATURE:
            support = self._support(list(read[:3]), written).numpy()
            read = tf.nest.map_structure(lambda x: x.numpy(), read)
            found = [_weights(read, row, support[:, row]) for row in range(len(texts))]
            outputs["attention"], outputs["hops"] = map(column, zip(*found, strict=True))
        return outputs

    @cached_property
    def _respond(self) -> Callable[..., Any]:
        import tensorflow as tf

        from glt_tf.tasks.stories.open_can.served import ServedOpenStories

        served = ServedOpenStories(self.model, self.vocabulary, self.scope.max_sentences)  # type: ignore[arg-type]

        def respond(sentences: tf.Tensor, sizes: tf.Tensor) -> tuple["Read", dict[str, tf.Tensor]]:
            read = served.reader(sentences, sizes)
            return read, served.say(read)

        specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
        return traced_after(_EAGER_CALLS, respond, specs)

    @cached_property
    def _support(self) -> Callable[..., Any]:
        specs = [self.model.input_specs(), self.model.answer_spec()]
        return traced_after(_EAGER_CALLS, self.model.support, specs)


def _weights(read: "Read", row: int, support: np.ndarray) -> tuple[tuple, tuple]:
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
    return (turn,), hops
