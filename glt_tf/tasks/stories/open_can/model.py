"""CAN for an open vocabulary. It goes by which mentions are the same, whatever they say."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.data.batch import Batch
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.models.base import BaseModel
from glt_tf.tasks.stories.config import OpenCANConfig
from glt_tf.tasks.stories.layers.basics import attend, dense, normalized
from glt_tf.tasks.stories.layers.decoder import before_end
from glt_tf.tasks.stories.models.story_model import write_response
from glt_tf.tasks.stories.open_can import mentions as columns
from glt_tf.tasks.stories.open_can.copy_decoder import CopyDecoder
from glt_tf.tasks.stories.open_can.mention_hop import MentionHop, Routes
from glt_tf.tasks.stories.open_can.mentions import QUERY_MENTIONS, QUERY_SENTENCES, VECTOR_SIZE
from glt_tf.tasks.stories.open_can.resolver import Resolver, shortens
from glt_tf.tasks.stories.open_can.word_encoder import WordEncoder

_PAIRS = 1 << 19  # of mentions, in all the rows that run together
_POOLS = 2  # of each kind: attention over a question's words, over mentions, and sums of mentions


class Reading(NamedTuple):
    summary: tf.Tensor  # [batch, hidden]
    x: tf.Tensor  # the story's mentions. [batch, mentions, hidden]
    entities: tf.Tensor  # see `Resolver`


@keras.saving.register_keras_serializable(package="glt_tf")
class OpenCAN(BaseModel):
    """Answers a question about a story, asks one back, or says that the story does not tell.

    Call arguments:
        inputs: See `mentions`.
            tokens: The question, the reply and the story. [batch, sentences, words]
            mentions: Those of the first two, and then the story's. [batch, mentions, columns]
            num_mentions: The story's. [batch]
        answers, dropout: See `BaseModel`.

    Returns:
        See `CopyDecoder`.
    """

    def __init__(
        self, config: OpenCANConfig, vocabulary_size: int, num_answers: int, **kwargs: Any
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs)
        hidden = config.hidden_size
        self.word_encoder = WordEncoder(vocabulary_size, hidden, name="word_encoder")
        self.word_attention = dense(_POOLS, hidden, "word_attention")
        self.question = dense(hidden, QUERY_SENTENCES * _POOLS * hidden, "question")
        self.resolver = Resolver(name="resolver")
        self.hint = dense(hidden, 3 * hidden, "hint")
        self.hops = [MentionHop(name=f"hop_{index}") for index in range(config.hops)]
        layers: list[keras.layers.Layer] = [self.resolver, *self.hops]
        for layer in layers:
            layer.build((None, None, hidden))
        self.attention = dense(2 * _POOLS, hidden, "attention")
        self.expand = dense(2 * hidden, (2 * _POOLS + 2) * hidden, "expand", "relu")
        self.summarize = dense(hidden, 2 * hidden, "summarize")
        self.decoder = CopyDecoder(num_answers, hidden, name="decoder")
        self.built = True

    def input_specs(self) -> list[tf.TensorSpec]:
        shapes = [None] * 3, [None, None, columns.COLUMNS], [None]
        return [tf.TensorSpec(shape, tf.int32) for shape in shapes]

    def answer_spec(self) -> tf.TensorSpec:
        return tf.TensorSpec([None, None], tf.int32)

    def rows_at_once(self, batch: Batch) -> int:
        """Memory grows with the square of a story's mentions, so long ones run a few at a time."""
        return max(1, _PAIRS // batch.objects.shape[1] ** 2)

    def take_vectors(self, words: Sequence[str], vectors: Mapping[str, np.ndarray]) -> None:
        """Keeps the main components of pretrained `vectors`. A word without one has zeros."""
        rows = [index for index, word in enumerate(words) if word in vectors]
        given = np.array([vectors[words[index]] for index in rows])
        axes = np.linalg.svd(given - given.mean(axis=0), full_matrices=False)[0][:, :VECTOR_SIZE]
        table = np.zeros(self.word_encoder.vectors.shape, np.float32)
        table[rows, : axes.shape[1]] = axes * len(rows) ** 0.5 / 2
        self.word_encoder.vectors.assign(table)

    def call(
        self,
        inputs: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        answers: tf.Tensor | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> tf.Tensor:
        return self.decoder(*self.read(*inputs, dropout), answers=answers)

    def respond(self, inputs: Sequence[tf.Tensor], outputs: Sequence[str]) -> dict[str, tf.Tensor]:
        """As `StoryModel.respond`. Indices beyond `outputs` are entities."""
        has_reply = inputs[0][:, QUERY_SENTENCES - 1, 0] != 0
        return write_response(self.decoder, self.read(*inputs), has_reply, outputs)

    def support(self, inputs: Sequence[tf.Tensor], written: tf.Tensor) -> tf.Tensor:
        """How much what was `written` rests on each mention, in each hop and then in the decoder.

        It is the gradient of its scores, by the gates on what mentions tell. [hops + 1, batch, n]
        """
        ones = tf.ones_like(inputs[1][:, QUERY_MENTIONS:, 0], tf.float32)
        gates = tf.stack([ones] * (len(self.hops) + 1))
        live = before_end(written)
        steps = tf.maximum(tf.reduce_max(tf.math.count_nonzero(live, axis=1, dtype=tf.int32)), 1)
        written, live = written[:, :steps], tf.cast(live[:, :steps], tf.float32)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(gates)
            reading = self.read(inputs[0], inputs[1], inputs[2], gates=gates)
            logits = self.decoder(*reading, answers=written)
            score = tf.reduce_sum(tf.gather(logits, written, batch_dims=2) * live)
        return tf.abs(tape.gradient(score, gates))

    def read(
        self,
        tokens: tf.Tensor,
        mentions: tf.Tensor,
        num_mentions: tf.Tensor,
        dropout: Dropout = NO_DROPOUT,
        gates: tf.Tensor | None = None,
    ) -> Reading:
        hidden, batch = self.config.hidden_size, tf.shape(tokens)[0]
        states, grid = self._words(tokens, dropout)
        places = tf.gather_nd(grid, mentions[..., : columns.WORD + 1], batch_dims=1)
        asked, in_story = mentions[:, :QUERY_MENTIONS], mentions[:, QUERY_MENTIONS:]
        sought, x = (tf.gather(states, p) for p in tf.split(places, [QUERY_MENTIONS, -1], axis=1))
        present = tf.sequence_mask(num_mentions, tf.shape(in_story)[1])
        question = self._question(states, grid[:, :QUERY_SENTENCES])

        entities = self.resolver(x, in_story, present)
        matches = self._matches(asked, in_story, entities)  # [batch, 3 * mentions, asked]
        hints = self.hint(tf.reshape(matches @ sought, [-1, 3 * hidden]))
        x += tf.reshape(hints, tf.shape(x)) + question[:, None]
        routes = Routes.of(entities, in_story[..., columns.SENTENCE], present)
        for index, hop in enumerate(self.hops):
            x = hop(x, routes, gates=None if gates is None else gates[index])
        x = normalized(x) if gates is None else normalized(x) * gates[-1, ..., None]

        scores = tf.reshape(self.attention(tf.reshape(x, [-1, hidden])), [batch, -1, 2 * _POOLS])
        picking, counting = tf.split(tf.linalg.matrix_transpose(scores), 2, axis=1)
        counted = tf.sigmoid(2 * counting - 4) * tf.cast(present[:, None], x.dtype)
        weights = tf.concat([attend(2 * picking, present[:, None]), counted], axis=1)
        pooled = tf.reshape(weights @ x, [batch, 2 * _POOLS * hidden])
        is_absent = (asked[..., columns.WHOLE] > 0) & (tf.reduce_max(matches, axis=1) < 0.1)
        absent = tf.linalg.matvec(sought, tf.cast(is_absent, x.dtype), transpose_a=True)
        summary = self.summarize(self.expand(tf.concat([pooled, question, absent], axis=1)))
        return Reading(summary, x, entities)

    def _words(self, tokens: tf.Tensor, dropout: Dropout) -> tuple[tf.Tensor, tf.Tensor]:
        """The states of the words of each distinct sentence, and each token's row. Row 0 pads."""
        lines = tf.reshape(tokens, [-1, tf.shape(tokens)[2]])
        distinct, index = tf.raw_ops.UniqueV2(x=lines, axis=[0])
        spoken = tf.ensure_shape(distinct, [None, None]) != 0
        places = tf.where(spoken)
        states = self.word_encoder(tf.gather_nd(distinct, places), places[:, 0], dropout=dropout)
        counts = tf.cast(spoken, tf.int32)
        rows = tf.reshape(tf.cumsum(tf.reshape(counts, [-1])), tf.shape(counts)) * counts
        grid = tf.reshape(tf.gather(rows, index), tf.shape(tokens))
        return tf.pad(states, [[1, 0], [0, 0]]), grid

    def _question(self, states: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """u and r in one, from the rows of the question and the reply. [batch, hidden]"""
        scores = tf.linalg.matrix_transpose(tf.gather(self.word_attention(states), rows))
        pooled = attend(scores, rows[:, :, None] > 0) @ tf.gather(states, rows)
        return self.question(tf.reshape(pooled, [-1, self.question.kernel.shape[0]]))

    def _matches(self, asked: tf.Tensor, in_story: tf.Tensor, entities: tf.Tensor) -> tf.Tensor:
        """Whether each mention is one of the question's, is one in part, or is in the reply."""
        is_name = (asked[..., columns.WHOLE] > 0) & (asked[..., columns.IS_PRONOUN] == 0)
        is_same = in_story[:, :, None, columns.WHOLE] == asked[:, None, :, columns.WHOLE]
        is_part = shortens(in_story, asked)[1]
        is_part |= tf.linalg.matrix_transpose(tf.logical_or(*shortens(asked, in_story)))
        same, part = (
            entities @ tf.cast(x & is_name[:, None], tf.float32) for x in (is_same, is_part)
        )
        in_reply = tf.cast(asked[:, None, :, columns.SENTENCE], tf.float32)
        kinds = [same * (1 - in_reply), part * (1 - in_reply), (same + part) * in_reply]
        return tf.reshape(tf.stack(kinds, axis=2), [tf.shape(in_story)[0], -1, QUERY_MENTIONS])
