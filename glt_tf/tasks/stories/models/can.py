"""The context-aware attention network (Li, Min, Ge and Kadav, 2017), and our improvement of it."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.width_norm import standardize
from glt_tf.tasks.stories.config import CANConfig
from glt_tf.tasks.stories.layers.basics import attend, dense
from glt_tf.tasks.stories.layers.context_encoder import ContextEncoder
from glt_tf.tasks.stories.layers.hop import HEADS, Hop
from glt_tf.tasks.stories.layers.query_encoder import QueryEncoder
from glt_tf.tasks.stories.layers.word_roles import WordRoles
from glt_tf.tasks.stories.models.story_model import Reading, StoryModel, pad_words

MATCH_GAIN = 4.0
MATCH_ROLES = 8  # of a sentence's words, each compared with as many of the question's and reply's


@keras.saving.register_keras_serializable(package="glt_tf")
class CAN(StoryModel):
    """See `StoryModel`. With `config.hops`, sentences also learn which of their words the question
    and the reply repeat, and read each other before the sentence attention."""

    def __init__(
        self, config: CANConfig, vocabulary_size: int, num_answers: int, **kwargs: Any
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs)
        hidden = config.hidden_size
        self.query_encoder = QueryEncoder(name="query_encoder")
        self.context_encoder = ContextEncoder(name="context_encoder")
        self.hops = [Hop(name=f"hop_{index}") for index in range(config.hops)]
        layers: list[keras.layers.Layer] = [self.query_encoder, self.context_encoder, *self.hops]
        if config.hops:
            linking = 2 * HEADS * config.hops
            roles = 2 * MATCH_ROLES + linking
            self.word_roles = WordRoles(vocabulary_size, roles, linking, name="word_roles")
            self.hint = dense(hidden, 2 * MATCH_ROLES**2, "hint")
            layers.append(self.word_roles)
        for layer in layers:
            layer.build((None, None, hidden))
        self.built = True

    def read(
        self,
        query: tf.Tensor,
        story: tf.Tensor,
        num_sentences: tf.Tensor,
        dropout: Dropout = NO_DROPOUT,
    ) -> Reading:
        batch, sentences = tf.shape(story)[0], tf.shape(story)[1]
        words = tf.maximum(tf.shape(query)[2], tf.shape(story)[2])
        everything = tf.concat([pad_words(query, 2, words), pad_words(story, sentences, words)], 1)
        # Stories repeat their sentences, so each distinct one is encoded once.
        tokens, index = tf.raw_ops.UniqueV2(x=tf.reshape(everything, [-1, words]), axis=[0])
        tokens, index = tf.ensure_shape(tokens, [None, None]), tf.reshape(index, [batch, -1])
        asked, lines = index[:, :2], index[:, 2:]  # the query's rows of `tokens`, and the story's
        states, spoken = self.word_gru(self.embedding(tokens)), tokens != 0
        question, reply = self.query_encoder(tf.gather(states, asked), tf.gather(spoken, asked))
        wanted, present = question + reply, tf.sequence_mask(num_sentences, sentences)

        if not self.hops:
            hints = tf.zeros([batch, sentences, self.config.hidden_size])
            context, alpha = self.context_encoder(states, spoken, lines, question, hints)
            context = dropout.at(0)(context)
            beta = attend(tf.reduce_sum(context * wanted[:, None], axis=-1), present)
            return Reading(_weighted(beta, context) + question, beta, alpha)

        sizes = [MATCH_ROLES] * 2 + [HEADS] * (2 * len(self.hops))
        offered, sought, *links = tf.split(self.word_roles(states, tokens), sizes, axis=1)
        hints = self._hints(tf.gather(offered, lines), tf.gather(sought, asked))
        context, alpha = self.context_encoder(states, spoken, lines, wanted, hints)
        last = tf.maximum(tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32) - 1, 0)
        own = tf.gather(tf.gather(states, last, batch_dims=1), lines)
        context += hints + own + wanted[:, None]
        links = [tf.transpose(tf.gather(roles, lines), [0, 2, 1, 3]) for roles in links]
        for index, hop in enumerate(self.hops):
            seeks, offers = links[2 * index : 2 * index + 2]
            context = hop(context, seeks, offers, present, dropout=dropout.at(index))
        context = standardize(context)
        scores = tf.reduce_sum(context * wanted[:, None], axis=-1) / self.config.hidden_size**0.5
        beta = attend(scores, present)
        return Reading(_weighted(beta, context) + wanted, beta, alpha)

    def _hints(self, offered: tf.Tensor, sought: tf.Tensor) -> tf.Tensor:
        """From the roles of the story [batch, sentences, roles, code] and of the query."""
        batch, code = tf.shape(offered)[0], offered.shape[-1]
        flat = [tf.reshape(roles, [batch, -1, code]) for roles in (offered, sought)]
        matches = MATCH_GAIN * tf.matmul(*flat, transpose_b=True)
        return self.hint(tf.reshape(matches, [batch, -1, 2 * MATCH_ROLES**2]))


def _weighted(weights: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(weights[..., None] * vectors, axis=1)
