"""CAN that answers with any span of a story. It reads a story once for all of its questions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy import optimize, special

from glt_tf.data.batch import NO_TOKEN, Examples
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.models.base import BaseModel
from glt_tf.tasks.stories.any_story import tokens as columns
from glt_tf.tasks.stories.config import SpanCANConfig
from glt_tf.tasks.stories.layers.alignment import Alignment, by_rows
from glt_tf.tasks.stories.layers.basics import attend, dense, normalized
from glt_tf.tasks.stories.layers.chains import Chains
from glt_tf.tasks.stories.layers.decoder import before_end
from glt_tf.tasks.stories.layers.node_hop import NodeHop
from glt_tf.tasks.stories.layers.routes import Router, Routes, block_size
from glt_tf.tasks.stories.layers.span_decoder import SpanDecoder, first_spans
from glt_tf.tasks.stories.layers.token_encoder import TokenEncoder
from glt_tf.tasks.stories.models.story_model import write_response

_POOLS = 2  # of each kind: attention over a question's words, over nodes, and sums of nodes
_MATCHES = 7  # ways in which two nodes may be alike
_COST_OF_ERROR = 2  # in calibration, as a wrong answer that is sure does the most harm


class Nodes(NamedTuple):
    x: tf.Tensor  # [texts, nodes, hidden]
    tokens: tf.Tensor  # [texts, nodes, columns]


class Context(NamedTuple):
    """What a question is answered from: all that depends on its story alone."""

    nodes: Nodes
    vectors: tf.Tensor  # the nodes' pretrained ones
    routes: Routes
    chains: Chains
    spans: tf.Tensor  # see `first_spans`


class Reading(NamedTuple):
    summary: tf.Tensor  # [batch, hidden]
    x: tf.Tensor  # the story's nodes. [batch, nodes, hidden]
    spans: tf.Tensor


@keras.saving.register_keras_serializable(package="glt_tf")
class SpanCAN(BaseModel):
    """Answers a question about a story, asks one back, or says that the story does not tell.

    Call arguments:
        inputs: See `any_story.tokens`.
            query: The question, and then any reply. [batch, tokens, columns]
            stories: Each distinct one. [stories, tokens, columns]
            which: Each row's story. [batch]
        answers, dropout: See `BaseModel`.

    Returns:
        See `SpanDecoder`.
    """

    def __init__(
        self, config: SpanCANConfig, vocabulary_size: int, num_answers: int, **kwargs: Any
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs)
        hidden = config.hidden_size
        self.encoder = TokenEncoder(vocabulary_size, hidden, name="encoder")
        self.routers = [Router(name=f"router_{index}") for index in range(2)]
        self.story_hop = NodeHop(name="story_hop")
        self.word_attention = dense(_POOLS, hidden, "word_attention")
        self.question = dense(hidden, _POOLS * hidden, "question")
        self.found = dense(2 * hidden, 2 * hidden + _MATCHES + 1, "found", "relu")
        self.sought = dense(hidden, 2 * hidden, "sought")
        self.hint = dense(hidden, hidden, "hint")
        self.matched = dense(hidden, _MATCHES, "matched")
        self.alignments = [Alignment(name=f"alignment_{index}") for index in range(config.hops)]
        self.hops = [NodeHop(name=f"hop_{index}") for index in range(config.hops)]
        layers: list[Any] = [*self.routers, self.story_hop, *self.alignments, *self.hops]
        for layer in layers:
            layer.build((None, hidden))
        self.attention = dense(2 * _POOLS, hidden, "attention")
        self.expand = dense(2 * hidden, (2 * _POOLS + 3) * hidden, "expand", "relu")
        self.summarize = dense(hidden, 2 * hidden, "summarize")
        self.decoder = SpanDecoder(num_answers, hidden, name="decoder")
        # The slope and the offset from the log-odds of an answer to those of its confidence
        self.calibration = self.add_weight((2,), "zeros", trainable=False, name="calibration")
        self.calibration.assign([1, 0])
        self.built = True

    def input_specs(self) -> list[tf.TensorSpec]:
        tokens = tf.TensorSpec([None, None, columns.COLUMNS], tf.int32)
        return [tokens, tokens, tf.TensorSpec([None], tf.int32)]

    def answer_spec(self) -> tf.TensorSpec:
        return tf.TensorSpec([None, None], tf.int32)

    def take_vectors(self, words: Sequence[str], vectors: Mapping[str, np.ndarray]) -> None:
        """Keeps the main components of pretrained `vectors`. A word without one has zeros."""
        rows = [index for index, word in enumerate(words) if word in vectors and word[0] != "<"]
        given = np.array([vectors[words[index]] for index in rows])
        axes, sizes, _ = np.linalg.svd(given - given.mean(axis=0), full_matrices=False)
        main = (axes * sizes**0.5)[:, : columns.VECTOR_SIZE]
        table = np.zeros(self.encoder.vectors.shape, np.float16)
        table[rows, : main.shape[1]] = main / (np.linalg.norm(main, axis=1, keepdims=True) + 1e-9)
        self.encoder.vectors.assign(table)

    def calibrate(self, examples: Examples) -> None:
        """Fits confidence to how often the model is right on these, by Platt's scaling."""
        odds, is_right = [], []
        for start in range(0, len(examples), 128):
            batch, answers = examples.batch(slice(start, start + 128))
            logits = self(tuple(batch)).numpy()
            written, chances = logits.argmax(axis=2), special.softmax(logits, axis=2).max(axis=2)
            odds += list(_log_odds(np.where(before_end(written, True), chances, 1).prod(1)).numpy())
            is_same = written[:, : answers.shape[1]] == answers
            is_right += list((is_same | (answers == NO_TOKEN)).all(axis=1))
        features = np.stack([odds, np.ones(len(odds))], axis=1)
        signs, costs = np.where(is_right, 1, -1), np.where(is_right, 1, _COST_OF_ERROR)

        def loss(line: np.ndarray) -> float:
            errors = -special.log_expit(signs * (features @ line))
            return costs @ errors + np.square(line - [1, 0]).sum()

        self.calibration.assign(optimize.minimize(loss, [1.0, 0.0]).x)

    def call(
        self,
        inputs: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        answers: tf.Tensor | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> tf.Tensor:
        query, stories, which = inputs
        context = self.read_stories(stories, which, dropout.at(0))
        return self.decoder(*self.read(query, context, dropout.at(1)), answers=answers)

    def respond(
        self, inputs: Sequence[tf.Tensor], outputs: Sequence[str], trace: bool = False
    ) -> dict[str, tf.Tensor]:
        """As `StoryModel.respond`. Indices beyond `outputs` are spans.

        "span" [batch] is where the answer's first copy is likeliest to be from. With `trace`,
        "support" [hops + 1, batch, nodes] is how much the text rests on each node, in each hop and
        then in the decoder: the gradient of its scores, by gates on what the nodes tell.
        """
        query, stories, which = inputs
        context = self.read_stories(stories, which)
        gates = tf.ones([len(self.hops) + 1, tf.size(which), tf.shape(context.spans)[1], 1])
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(gates)
            reading = self.read(query, context, gates=gates if trace else None)
        has_reply = tf.reduce_any(query[..., columns.PART] > 0, axis=1)
        said = write_response(self.decoder, reading, has_reply, outputs)
        slope, offset = tf.unstack(self.calibration)
        said["answer_confidence"] = tf.sigmoid(
            slope * _log_odds(said["answer_confidence"]) + offset
        )
        copies = said["answer"] - len(outputs)
        first = tf.gather(copies, tf.argmax(copies >= 0, axis=1), batch_dims=1)
        said["span"] = self.decoder.locate(*reading, first)
        if trace:
            live = tf.cast(before_end(said["text"]), tf.float32)
            steps = tf.maximum(tf.cast(tf.reduce_max(tf.reduce_sum(live, axis=1)), tf.int32), 1)
            with tape:
                logits = self.decoder(*reading, answers=said["text"][:, :steps])
                chosen = tf.gather(logits, said["text"][:, :steps], batch_dims=2)
                score = tf.reduce_sum(chosen * live[:, :steps])
            said["support"] = tf.abs(tape.gradient(score, gates))[..., 0]
        return said

    def read_stories(
        self, stories: tf.Tensor, which: tf.Tensor, dropout: Dropout = NO_DROPOUT
    ) -> Context:
        """Reads each of `stories` once, and gives each row its own."""
        x, tokens = _nodes(self._encode(stories, dropout), stories)
        stems = tokens[..., columns.STEM]
        sentences = tf.where(stems > 0, tokens[..., columns.PART], -1)
        chains = Chains.of(stems)
        flat = self.story_hop(_flat(x), self.routers[0](x, sentences), chains)
        x = _shaped(normalized(flat), x)
        vectors = self.encoder.pretrained(tokens[..., columns.WORD])
        return Context(
            Nodes(tf.gather(x, which), tf.gather(tokens, which)),
            tf.gather(vectors, which),
            self.routers[1](x, sentences).for_rows(which),
            chains.for_rows(which),
            tf.gather(first_spans(tokens[..., columns.FORM], sentences), which),
        )

    def read(
        self,
        query: tf.Tensor,
        context: Context,
        dropout: Dropout = NO_DROPOUT,
        gates: tf.Tensor | None = None,
    ) -> Reading:
        """The part that each question pays for."""
        states = self._encode(query, dropout)
        scores = tf.linalg.matrix_transpose(by_rows(self.word_attention, states))
        pooled = attend(scores, query[:, None, :, columns.WORD] > 0) @ states
        question = self.question(tf.reshape(pooled, [-1, _POOLS * self.config.hidden_size]))
        x, asked, likeness = self._match(context, _nodes(states, query))
        is_asked = tf.cast(likeness[:, :1] >= 0, x.dtype)  # [batch, 1, asked]
        overall = (is_asked @ asked)[:, 0] / 4
        asked = tf.concat([question[:, None], asked], axis=1)
        likeness = tf.pad(likeness, [[0, 0], [0, 0], [1, 0]], constant_values=0.5)
        for index, (align, hop) in enumerate(zip(self.alignments, self.hops, strict=True)):
            gate = None if gates is None else _flat(gates[index])
            flat = hop(_flat(align(x, asked, likeness)), context.routes, context.chains, gate)
            x = _shaped(flat, x)
        x = normalized(x) if gates is None else normalized(x) * gates[-1]

        present = context.nodes.tokens[:, None, :, columns.WORD] > 0
        picking, counting = tf.split(tf.linalg.matrix_transpose(by_rows(self.attention, x)), 2, 1)
        counted = tf.sigmoid(2 * counting - 5) * tf.cast(present, x.dtype)
        pooled = tf.concat([attend(2 * picking, present), counted], axis=1) @ x
        pooled = tf.reshape(pooled, [-1, 2 * _POOLS * self.config.hidden_size])
        # Sharp attention misses what it has yet to learn of, and a maximum reaches many nodes.
        peaks = tf.reduce_max(x - 10 * tf.cast(~present, x.dtype)[:, 0, :, None], axis=1)
        summary = self.summarize(self.expand(tf.concat([pooled, peaks, question, overall], axis=1)))
        return Reading(summary, x, context.spans)

    def _encode(self, texts: tf.Tensor, dropout: Dropout) -> tf.Tensor:
        """[texts, tokens, hidden]"""
        places = tf.where(texts[..., columns.WORD] > 0)
        states = self.encoder(tf.gather_nd(texts, places), places[:, 0], dropout=dropout)
        shape = tf.concat([tf.shape(texts, tf.int64)[:2], [self.config.hidden_size]], axis=0)
        return tf.ensure_shape(tf.scatter_nd(places, states, shape), [None, None, states.shape[1]])

    def _match(self, context: Context, asked: Nodes) -> tuple[tf.Tensor, ...]:
        """Tells the nodes of the story and of the question which of each other's they are like.

        Returns both, and their likeness as `Alignment` takes it.
        """
        x, tokens = context.nodes
        is_asked = asked.tokens[:, None, :, columns.WORD] > 0
        same, exact = (
            tf.cast((tokens[..., key, None] == asked.tokens[:, None, :, key]) & is_asked, x.dtype)
            for key in (columns.STEM, columns.FORM)
        )  # [batch, nodes, asked]
        vectors = self.encoder.pretrained(asked.tokens[..., columns.WORD])
        alike = tf.maximum(tf.matmul(context.vectors, vectors, transpose_b=True), same)
        around = tf.pad(same, [[0, 0], [1, 1], [1, 1]])
        in_reply = tf.cast(asked.tokens[..., columns.PART], x.dtype)
        is_rare = same / tf.maximum(tf.reduce_sum(same, axis=1, keepdims=True), 1)
        pairs = same * around[:, :-2, :-2], same * around[:, 2:, 2:]
        ours, theirs = (_gender(each) for each in (tokens, asked.tokens))
        agrees = tf.nn.relu(ours[..., None] * theirs[:, None])
        matches = tf.stop_gradient(tf.stack([same, exact, alike, is_rare, agrees, *pairs], axis=1))
        in_story, in_query = (tf.linalg.matrix_transpose(tf.reduce_max(matches, x)) for x in (3, 2))

        its_own = tf.matmul(is_rare, x, transpose_a=True)  # the mean of each one's mentions
        known = tf.concat([asked.x, its_own, 3 * in_query, 3 * in_reply[..., None]], axis=2)
        sought = normalized(asked.x + by_rows(self.sought, by_rows(self.found, known)))
        x += same @ by_rows(self.hint, sought) + by_rows(self.matched, 2 * in_story)
        return x, sought, tf.where(is_asked, alike, -1.0)


def _nodes(states: tf.Tensor, texts: tf.Tensor) -> Nodes:
    """The nodes among the tokens, padded to whole blocks."""
    is_node = texts[..., columns.IS_NODE]
    places = tf.cast(tf.where(is_node > 0), tf.int32)
    slots = tf.stack([places[:, 0], tf.gather_nd(tf.cumsum(is_node, 1, True), places)], axis=1)
    most = tf.maximum(tf.reduce_max(tf.reduce_sum(is_node, axis=1)), 1)
    shape = [tf.shape(texts)[0], most + -most % block_size(most)]
    return Nodes(
        *(
            tf.scatter_nd(slots, tf.gather_nd(x, places), [*shape, x.shape[-1]])
            for x in (states, texts)
        )
    )


def _gender(tokens: tf.Tensor) -> tf.Tensor:
    """1 for male, -1 for female, and 0 where a word shows neither."""
    gender = tokens[..., columns.GENDER]
    return tf.cast(tf.sign(gender) * (gender % 2 * 2 - 1), tf.float32)


def _flat(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, x.shape[-1]])


def _shaped(flat: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    return tf.reshape(flat, [tf.shape(like)[0], tf.shape(like)[1], like.shape[-1]])


def _log_odds(chances: Any) -> tf.Tensor:
    chances = tf.clip_by_value(chances, 1e-6, 1 - 1e-6)
    return tf.math.log(chances / (1 - chances))
