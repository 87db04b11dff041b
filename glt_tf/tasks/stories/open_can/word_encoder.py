"""The open CAN's reading of words: pretrained vectors, and each word's neighbours."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.tasks.stories.layers.basics import dense, normalized
from glt_tf.tasks.stories.open_can.mentions import KINDS, STEADY, TAGS, TAUGHT, VECTOR_SIZE

_REACHES = (1, 2, 4, 1)


@keras.saving.register_keras_serializable(package="glt_tf")
class WordEncoder(Layer):
    """Dilated convolutions within each sentence. Sentences lie end to end, so none is padded.

    Call arguments:
        tokens: See `mentions`. [words]
        sentences: Which sentence each is in. [words]
        dropout: Hides whole words' vectors, so that an unseen verb is read from its sentence.

    Returns:
        [words, hidden]
    """

    def __init__(self, vocabulary_size: int, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.hidden_size = vocabulary_size, hidden_size
        hidden, normal = hidden_size, keras.initializers.RandomNormal
        self.vectors = self.add_weight(
            (vocabulary_size, VECTOR_SIZE), "zeros", trainable=False, name="vectors"
        )
        self.taught = self.add_weight((TAUGHT, hidden), normal(stddev=0.6), name="taught")
        self.tags = self.add_weight((TAGS, hidden), normal(stddev=0.4), name="tags")
        self.project = dense(hidden, VECTOR_SIZE, "project")
        self.project_noun = dense(hidden, VECTOR_SIZE, "project_noun")
        self.gather = [
            dense(hidden, 3 * hidden, f"gather_{i}", "relu") for i in range(len(_REACHES))
        ]
        self.merge = [dense(hidden, hidden, f"merge_{i}") for i in range(len(_REACHES))]
        self.built = True

    def call(
        self, tokens: tf.Tensor, sentences: tf.Tensor, dropout: Dropout = NO_DROPOUT
    ) -> tf.Tensor:
        words, is_name = tokens // TAGS, tokens % TAGS >= KINDS[0]
        kept = [dropout.at(i)(tf.ones_like(words, tf.float32)) > 0 for i in range(3)]
        is_taught = ~is_name & (words < TAUGHT)
        vectors = tf.gather(self.vectors, words)
        x = self.project(_only(vectors, is_taught | (~is_name & kept[0])))
        x += self.project_noun(_only(vectors, is_name & kept[0] & kept[1]))
        taught = tf.gather(tf.convert_to_tensor(self.taught), words % TAUGHT)
        x += _only(taught, is_taught & ((words < STEADY) | (kept[1] & kept[2])))
        x += tf.one_hot(tokens % TAGS, TAGS) @ self.tags
        for reach, gather, merge in zip(_REACHES, self.gather, self.merge, strict=True):
            own = normalized(x)
            around = tf.pad(sentences, [[reach, reach]], constant_values=-1)
            sides = [
                tf.roll(own, shift, axis=0) * tf.cast(beside == sentences, x.dtype)[:, None]
                for shift, beside in ((reach, around[: -2 * reach]), (-reach, around[2 * reach :]))
            ]
            x += merge(gather(tf.concat([own, *sides], axis=1)))
        return normalized(x)


def _only(rows: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
    return rows * tf.cast(chosen, rows.dtype)[:, None]
