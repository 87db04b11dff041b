"""The GRU decoder of CAN and EncDec."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer

MAX_STEPS = 16
ENDS = 2  # The first two outputs end a text: "." an answer, and "?" a question.


@keras.saving.register_keras_serializable(package="glt_tf")
class Decoder(Layer):
    """Writes an answer or a question, word by word.

    Call arguments:
        summary: What every step sees. [batch, hidden]
        answers: The right words, to read in place of its own. Negative ones pad. [batch, steps]
        banned: Without `answers`, the words that it may not choose. [batch, outputs]

    Returns:
        Logits [batch, steps, outputs]. Without `answers`, `MAX_STEPS` of them.
    """

    def __init__(self, num_outputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_outputs = num_outputs

    def build(self, summary_shape: tuple[Any, int]) -> None:
        hidden = summary_shape[-1]
        self.embedding = word_embedding(self.num_outputs, hidden)
        self.cell = keras.layers.GRUCell(hidden, reset_after=False, name="cell")
        self.cell.build((None, 2 * hidden))
        self.logits = keras.layers.Dense(self.num_outputs, name="logits")
        self.logits.build((None, hidden))

    def call(
        self,
        summary: tf.Tensor,
        answers: tf.Tensor | None = None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        steps = MAX_STEPS if answers is None else tf.shape(answers)[1]

        def write(
            step: tf.Tensor, state: tf.Tensor, word: tf.Tensor, ended: tf.Tensor, written: Any
        ) -> tuple:
            state = self.cell(tf.concat([summary, self.embedding(word)], axis=1), [state])[0]
            logits = self.logits(state)
            if banned is not None:
                logits = tf.where(banned, -1e9, logits)
            if answers is None:
                word = tf.argmax(logits, axis=1, output_type=tf.int32)
                ended |= word < ENDS
            else:
                word = tf.maximum(answers[:, step], 0)
            return step + 1, state, word, ended, written.write(step, logits)

        first = tf.zeros_like(summary[:, 0], tf.int32)  # as if after a full stop
        written = tf.TensorArray(tf.float32, steps, element_shape=[None, self.num_outputs])
        taken, *_, written = tf.while_loop(
            lambda step, _, __, ended, ___: (step < steps) & ~tf.reduce_all(ended),
            write,
            (0, tf.zeros_like(summary), first, first > 0, written),
        )
        logits = tf.transpose(written.gather(tf.range(taken)), [1, 0, 2])
        return tf.pad(logits, [[0, 0], [0, steps - taken], [0, 0]])


def word_embedding(words: int, hidden: int) -> keras.layers.Embedding:
    """With unit variance at the start, as in the paper."""
    initializer = keras.initializers.RandomUniform(-(3**0.5), 3**0.5)
    layer = keras.layers.Embedding(words, hidden, initializer, name="embedding")
    layer.build()
    return layer
