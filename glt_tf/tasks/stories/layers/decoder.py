"""The GRU decoder of CAN and EncDec."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.tasks.stories.layers.basics import dense, gru_cell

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
        self.cell = gru_cell(hidden, 2 * hidden)
        self.logits = dense(self.num_outputs, hidden, "logits")

    def call(
        self,
        summary: tf.Tensor,
        answers: tf.Tensor | None = None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        def step(word: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, ...]:
            state = self.cell(tf.concat([summary, self.embedding(word)], axis=1), [state])[0]
            logits = self.logits(state)
            return logits if banned is None else tf.where(banned, -1e9, logits), state

        return write_words(step, [tf.zeros_like(summary)], answers, self.num_outputs)


def write_words(
    step: Callable[..., tuple[tf.Tensor, ...]],
    states: list[tf.Tensor],
    answers: tf.Tensor | None,
    num_outputs: int | None = None,
) -> tf.Tensor:
    """Repeats `logits, *states = step(last_word, *states)` until every row has ended.

    The words are `answers`, or else the likeliest. The result is [batch, steps, outputs].
    """
    steps = MAX_STEPS if answers is None else tf.shape(answers)[1]

    def write(
        index: tf.Tensor, ended: tf.Tensor, word: tf.Tensor, states: list, written: tf.TensorArray
    ) -> tuple:
        logits, *states = step(word, *states)
        if answers is None:
            word = tf.argmax(logits, axis=1, output_type=tf.int32)
            ended |= word < ENDS
        else:
            word = tf.maximum(answers[:, index], 0)
        return index + 1, ended, word, states, written.write(index, logits)

    first = tf.zeros_like(states[0][:, 0], tf.int32)  # as if after a full stop
    written = tf.TensorArray(tf.float32, steps, element_shape=[None, num_outputs])
    taken, *_, written = tf.while_loop(
        lambda index, ended, *_: (index < steps) & ~tf.reduce_all(ended),
        write,
        (0, first > 0, first, states, written),
    )
    logits = tf.transpose(written.gather(tf.range(taken)), [1, 0, 2])
    return tf.pad(logits, [[0, 0], [0, steps - taken], [0, 0]])


def before_end(written: tf.Tensor, with_end: bool = False) -> tf.Tensor:
    """Which of the outputs [batch, steps] come before their row's first ending."""
    return tf.cumsum(tf.cast(written < ENDS, tf.int32), axis=1, exclusive=with_end) == 0


def word_embedding(words: int, hidden: int) -> keras.layers.Embedding:
    """With unit variance at the start, as in the paper."""
    initializer = keras.initializers.RandomUniform(-(3**0.5), 3**0.5)
    layer = keras.layers.Embedding(words, hidden, initializer, name="embedding")
    layer.build()
    return layer
