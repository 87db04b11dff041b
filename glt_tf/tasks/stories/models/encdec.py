"""CAN's plain baseline: one GRU over the story and the question, and a GRU decoder."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.tasks.stories.config import EncDecConfig
from glt_tf.tasks.stories.models.story_model import Reading, StoryModel


@keras.saving.register_keras_serializable(package="glt_tf")
class EncDec(StoryModel):
    """See `StoryModel`."""

    def __init__(
        self, config: EncDecConfig, vocabulary_size: int, num_answers: int, **kwargs: Any
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs)
        self._query_parts = 1 + config.read_feedback
        self.built = True

    def read(
        self,
        query: tf.Tensor,
        story: tf.Tensor,
        num_sentences: tf.Tensor,
        dropout: Dropout = NO_DROPOUT,
    ) -> Reading:
        batch = tf.shape(story)[0]
        parts = story, query[:, : self._query_parts]
        joined = tf.concat([tf.reshape(part, [batch, -1]) for part in parts], axis=1)
        lengths = tf.math.count_nonzero(joined, axis=1, dtype=tf.int32)
        order = tf.argsort(tf.cast(joined == 0, tf.int32), stable=True)
        tokens = tf.gather(joined, order[:, : tf.reduce_max(lengths)], batch_dims=1)
        states = self.word_gru(self.embedding(tokens))
        summary = dropout.at(0)(tf.gather(states, lengths - 1, batch_dims=1))
        nothing = tf.zeros_like(story, tf.float32)
        return Reading(summary, nothing[..., 0], nothing)
