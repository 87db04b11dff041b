"""CAN's question module and its feedback step."""

import keras
import tensorflow as tf

from glt_tf.tasks.stories.layers.basics import attend, dense


@keras.saving.register_keras_serializable(package="glt_tf")
class QueryEncoder(keras.layers.Layer):
    """Pools the word GRU's states over the question, and over the user's reply.

    Call arguments:
        states: The question's, then the reply's. [batch, 2, words, hidden]
        present: False for padding. [batch, 2, words]

    Returns:
        The question's vector u, and the reply's r, which is 0 without one. Each [batch, hidden].
    """

    def build(self, states_shape: tuple[int, ...]) -> None:
        hidden = states_shape[-1]
        self.scorer = self.add_weight((hidden, 1), name="scorer")
        self.question = dense(hidden, hidden, "question")
        self.reply = dense(hidden, hidden, "reply", "tanh")

    def call(self, states: tf.Tensor, present: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        question, reply = tf.unstack(states, 2, axis=1)
        gamma = attend(tf.reduce_sum(question * self.scorer[:, 0], -1), present[:, 0])
        said = tf.cast(present[:, 1, :, None], states.dtype)
        words = tf.reduce_sum(said, axis=1)
        mean = tf.reduce_sum(reply * said, axis=1) / tf.maximum(words, 1)
        pooled = tf.reduce_sum(gamma[..., None] * question, axis=1)
        return self.question(pooled), self.reply(mean) * tf.sign(words)
