"""The open CAN's decoder, which writes its own words or copies a name."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.tasks.stories.layers.basics import dense, gru_cell
from glt_tf.tasks.stories.layers.decoder import word_embedding, write_words


@keras.saving.register_keras_serializable(package="glt_tf")
class CopyDecoder(Layer):
    """As `Decoder`, with one more output for each entity. None is copied twice.

    Call arguments:
        summary, answers, banned: See `Decoder`.
        x: The mentions. [batch, mentions, hidden]
        entities: From `Resolver`. [batch, mentions, mentions]

    Returns:
        Scores whose softmax is over its words and then the entities. [batch, steps, both]
    """

    def __init__(self, num_outputs: int, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_outputs, self.hidden_size = num_outputs, hidden_size
        self.embedding = word_embedding(num_outputs + 1, hidden_size)  # The last is any copy.
        self.cell = gru_cell(hidden_size, 2 * hidden_size)
        self.words = dense(num_outputs, hidden_size, "words")
        self.pointer = dense(hidden_size + 2, hidden_size, "pointer")
        self.built = True

    def call(
        self,
        summary: tf.Tensor,
        x: tf.Tensor,
        entities: tf.Tensor,
        answers: tf.Tensor | None = None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        def step(word: tf.Tensor, state: tf.Tensor, left: tf.Tensor) -> tuple[tf.Tensor, ...]:
            """`left` is 1 for the entities that are yet to be copied."""
            left *= 1 - tf.one_hot(word - self.num_outputs, tf.shape(x)[1])
            previous = self.embedding(tf.minimum(word, self.num_outputs))
            state = self.cell(tf.concat([summary, previous], axis=1), [state])[0]
            words = self.words(state)
            if banned is not None:
                words = tf.where(banned, -1e9, words)
            logits = tf.concat([words, self._copies(state, x, entities, left)], axis=1)
            return logits, state, tf.ensure_shape(left, [None, None])

        logits = write_words(step, [tf.zeros_like(summary), tf.ones_like(x[..., 0])], answers)
        return tf.ensure_shape(logits, [None] * 3)

    def _copies(
        self, state: tf.Tensor, x: tf.Tensor, entities: tf.Tensor, left: tf.Tensor
    ) -> tf.Tensor:
        """Of the mentions that fit, it may prefer the first or the last. [batch, entities]"""
        query, first, last = tf.split(self.pointer(state), [self.hidden_size, 1, 1], axis=1)
        scores = tf.linalg.matvec(x, query) / self.hidden_size**0.5 * 4 - 2
        is_free = tf.minimum(tf.linalg.matvec(entities, left), 1)
        fits = tf.sigmoid(scores) * is_free
        for strength, reverse in ((first, False), (last, True)):
            nearer = tf.cumsum(fits, axis=1, exclusive=True, reverse=reverse)
            scores -= tf.nn.softplus(4 * strength - 2) * nearer
        scores += tf.math.log(is_free + 1e-20)
        top = tf.stop_gradient(tf.reduce_max(scores, axis=1, keepdims=True))
        shares = tf.linalg.matvec(entities, tf.exp(scores - top), transpose_a=True) * left
        return tf.math.log(shares + 1e-20) + top
