"""What CAN and EncDec share: their inputs, and a decoder over a summary of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from glt_tf.data.tokenizer import ASKS
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.models.base import BaseModel
from glt_tf.tasks.stories.config import StoryConfig
from glt_tf.tasks.stories.layers.decoder import Decoder, before_end, word_embedding


class Reading(NamedTuple):
    summary: tf.Tensor  # [batch, hidden]
    sentence_attention: tf.Tensor  # [batch, sentences]; EncDec's is zero
    word_attention: tf.Tensor  # [batch, sentences, words]; likewise


class StoryModel(BaseModel):
    """Answers a question about a story, or asks one back.

    Call arguments:
        inputs: A tuple of word ids, in which 0 pads.
            query: The question, then any reply. [batch, 1 or 2, words]
            story: [batch, sentences, words]
            num_sentences: [batch]
        answers, dropout: See `BaseModel`.

    Returns:
        Logits. [batch, steps, outputs]
    """

    def __init__(
        self, config: StoryConfig, vocabulary_size: int, num_answers: int, **kwargs: Any
    ) -> None:
        super().__init__(config, vocabulary_size, num_answers, **kwargs)
        hidden = config.hidden_size
        self.embedding = word_embedding(vocabulary_size, hidden)
        self.word_gru = keras.layers.GRU(
            hidden, reset_after=False, return_sequences=True, name="word_gru"
        )
        self.word_gru.build((None, None, hidden))
        self.decoder = Decoder(num_answers, name="decoder")
        self.decoder.build((None, hidden))

    def input_specs(self) -> list[tf.TensorSpec]:
        words = tf.TensorSpec([None, None, None], tf.int32)
        return [words, words, tf.TensorSpec([None], tf.int32)]

    def answer_spec(self) -> tf.TensorSpec:
        return tf.TensorSpec([None, None], tf.int32)

    def call(
        self,
        inputs: tuple[tf.Tensor, tf.Tensor, tf.Tensor],
        answers: tf.Tensor | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> tf.Tensor:
        return self.decoder(self.read(*inputs, dropout).summary, answers=answers)

    def respond(
        self, query: tf.Tensor, story: tf.Tensor, num_sentences: tf.Tensor, outputs: Sequence[str]
    ) -> dict[str, tf.Tensor]:
        """What the model writes, as indices [batch, steps] into `outputs`, with its attention.

        "text" may be a question, unless there was a reply. "answer" never is.
        """
        reading = self.read(query, story, num_sentences)
        has_reply = tf.reduce_any(query[:, 1:] != 0, axis=[1, 2])
        attention = {"sentences": reading.sentence_attention, "words": reading.word_attention}
        return attention | write_response(self.decoder, [reading.summary], has_reply, outputs)

    def read(
        self,
        query: tf.Tensor,
        story: tf.Tensor,
        num_sentences: tf.Tensor,
        dropout: Dropout = NO_DROPOUT,
    ) -> Reading:
        raise NotImplementedError


def write_response(
    decoder: keras.layers.Layer,
    inputs: Sequence[tf.Tensor],
    has_reply: tf.Tensor,
    outputs: Sequence[str],
) -> dict[str, tf.Tensor]:
    """Decodes "text", which may ask unless a row `has_reply` [batch], and "answer"."""
    asking = tf.constant([[word.startswith(ASKS) for word in outputs]])
    result = {}
    for name, banned in (("text", asking & has_reply[:, None]), ("answer", asking)):
        logits = decoder(*inputs, banned=banned)
        result[name] = tf.argmax(logits, axis=2, output_type=tf.int32)
    chances = tf.exp(tf.reduce_max(tf.nn.log_softmax(logits), axis=2))
    chances = tf.where(before_end(result["answer"], with_end=True), chances, 1.0)
    return result | {"answer_confidence": tf.reduce_prod(chances, axis=1)}


def pad_words(tokens: tf.Tensor, sentences: tf.Tensor | int, words: tf.Tensor) -> tf.Tensor:
    """To [batch, sentences, words]."""
    shape = tf.shape(tokens)
    return tf.pad(tokens, [[0, 0], [0, sentences - shape[1]], [0, words - shape[2]]])
