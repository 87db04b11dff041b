"""CAN's context-aware word attention and its GRU across sentences: one recurrent cell."""

import keras
import tensorflow as tf

from glt_tf.tasks.stories.layers.basics import attend, dense, gru_cell


@keras.saving.register_keras_serializable(package="glt_tf")
class ContextEncoder(keras.layers.Layer):
    """Reads a story sentence by sentence. What came before decides which words matter.

    Call arguments:
        states: The word GRU's states for each distinct sentence. [distinct, words, hidden]
        present: False for padding. [distinct, words]
        story: Indices into those. Padding comes last, so it changes nothing. [batch, sentences]
        question: u. [batch, hidden]
        hints: Added to the sentences' vectors. [batch, sentences, hidden]

    Returns:
        The states s [batch, sentences, hidden] and word attention [batch, sentences, words].
    """

    def build(self, states_shape: tuple[int, ...]) -> None:
        hidden = states_shape[-1]
        self.from_context = keras.layers.Dense(hidden, use_bias=False, name="from_context")
        self.from_context.build((None, hidden))
        self.from_word = dense(hidden, hidden, "from_word")
        self.energy = dense(hidden, hidden, "energy", "sigmoid")
        self.cell = gru_cell(hidden, hidden)

    def call(
        self,
        states: tf.Tensor,
        present: tf.Tensor,
        story: tf.Tensor,
        question: tf.Tensor,
        hints: tf.Tensor,
    ) -> tuple[tf.Tensor, ...]:
        hidden, shape = states.shape[-1], [tf.shape(story)[0], tf.shape(states)[1], -1]

        def read(before: tuple[tf.Tensor, tf.Tensor], sentence: list[tf.Tensor]) -> tuple:
            words, projected, spoken, hint = sentence
            mixed = tf.tanh(projected + self.from_context(before[0])[:, None])
            energy = tf.reshape(self.energy(tf.reshape(mixed, [-1, hidden])), shape)
            alpha = attend(tf.reduce_sum(energy * question[:, None], axis=-1), spoken)
            vector = tf.reduce_sum(alpha[..., None] * words, axis=1) + hint
            return self.cell(vector, [before[0]])[0], tf.ensure_shape(alpha, spoken.shape)

        by_time = tf.transpose(story)
        tables = (states, self.from_word(states), present)
        sentences = [*(tf.gather(x, by_time) for x in tables), tf.transpose(hints, [1, 0, 2])]
        start = tf.zeros_like(question), tf.zeros_like(sentences[2][0], states.dtype)
        return tuple(tf.transpose(x, [1, 0, 2]) for x in tf.scan(read, sentences, start))
