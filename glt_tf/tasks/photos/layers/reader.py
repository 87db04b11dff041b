"""The reader: it gives each word a role, and the question a reading. See `tags`."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.linear import matmul, project, softmax
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.layers.table import EMBEDDING_SIZE, Texts
from glt_tf.tasks.photos.layers.words import Words

HIDDEN = 96
_OWN_SIZE, _ENDINGS, _HEADS, _BLOCKS, _REACH = 32, 509, 4, 3, 12
_ABSENT = -1e4
_BY_WORD = {"roles": len(tags.ROLES), "parts": 1 + tags.PARTS, "definiteness": 4, "is_negated": 2}
_OF_WHOLE = {"reading": len(tags.READINGS), "key": len(tags.COMPARED)}
_OF_WHOLE |= {"counts": tags.MOST_COUNTED + 1}


class Read(NamedTuple):
    """Logits for each word [batch, n, ...] and for the question, with the states behind them."""

    roles: tf.Tensor
    parts: tf.Tensor
    definiteness: tf.Tensor
    is_negated: tf.Tensor
    starts: tf.Tensor  # the first word of a noun's phrase. [..., n]
    ends: tf.Tensor  # and its last
    reading: tf.Tensor
    key: tf.Tensor  # in which two things are compared
    counts: tf.Tensor  # whether each count would make it true
    states: tf.Tensor  # [batch, n, HIDDEN]
    summary: tf.Tensor  # [batch, HIDDEN]


class Dense(Layer):
    """As Keras's, with the ops that `linear` prefers. It is built at once."""

    def __init__(self, inputs: int, outputs: int, initializer: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel = self.add_weight((inputs, outputs), initializer, name="kernel")
        self.bias = self.add_weight((outputs,), "zeros", name="bias")
        self.built = True

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return project(x, self.kernel, self.bias)


class Block(Layer):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.attend, self.gather = Dense(HIDDEN, 3 * HIDDEN), Dense(HIDDEN, HIDDEN)
        self.widen, self.narrow = Dense(HIDDEN, 2 * HIDDEN), Dense(2 * HIDDEN, HIDDEN)
        self.distance_bias = self.add_weight(
            (2 * _REACH + 1, _HEADS), "zeros", name="distance_bias"
        )
        self.distance_bias.assign(
            -np.abs(np.arange(-_REACH, _REACH + 1))[:, None] * [1, 0.5, 0.1, 0]
        )
        self.built = True

    def call(self, x: tf.Tensor, gaps: tf.Tensor, absent: tf.Tensor) -> tf.Tensor:
        shape = tf.concat([tf.shape(x)[:2], [3, _HEADS, HIDDEN // _HEADS]], axis=0)
        heads = tf.transpose(tf.reshape(self.attend(_normal(x)), shape), [2, 0, 3, 1, 4])
        query, key, value = tf.unstack(heads, 3)
        bias = 3 * tf.transpose(tf.gather(self.distance_bias, gaps), [2, 0, 1]) + absent[:, None]
        heard = matmul(softmax(_attention(query, key) + bias), value)
        heard = tf.reshape(tf.transpose(heard, [0, 2, 1, 3]), tf.shape(x))
        x += self.gather(tf.ensure_shape(heard, x.shape))
        return x + self.narrow(tf.nn.relu(self.widen(_normal(x))))


@keras.saving.register_keras_serializable(package="glt_tf")
class PhotoReader(Layer):
    """A small Transformer. A word that it does not know is read from its vector and its ending.

    Args:
        words: How many it knows.

    Call arguments:
        dropout: Makes words unknown, so that it learns to read such words.
    """

    def __init__(self, words: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words = words
        small = keras.initializers.RandomNormal(stddev=0.2)
        self.own = self.add_weight((words, _OWN_SIZE), small, name="own")
        self.endings = self.add_weight((_ENDINGS, _OWN_SIZE), small, name="endings")
        self.first = Dense(2 * _OWN_SIZE + EMBEDDING_SIZE + 9, HIDDEN)
        self.neighbours = Dense(2 * HIDDEN, HIDDEN)
        self.blocks = [Block() for _ in range(_BLOCKS)]
        self.by_word = Dense(HIDDEN, sum(_BY_WORD.values()))
        self.extent = Dense(HIDDEN, 4 * _OWN_SIZE)
        self.extent_bias = self.add_weight((2 * _REACH + 1, 2), "zeros", name="extent_bias")
        self.pool = Dense(2 * HIDDEN, HIDDEN)
        self.of_whole = Dense(HIDDEN, sum(_OF_WHOLE.values()))
        self.built = True

    def read(self, words: Words, texts: Texts, dropout: Dropout = NO_DROPOUT) -> Read:
        is_word = tf.cast(words.texts != "", tf.float32)[..., None]
        x = self.first(self._embed(words, texts, dropout)) * is_word
        around = tf.pad(x, [[0, 0], [1, 1], [0, 0]])
        x += tf.nn.relu(self.neighbours(tf.concat([around[:, :-2], around[:, 2:]], axis=2)))
        places = tf.range(tf.shape(x)[1])
        gaps = tf.clip_by_value(places - places[:, None], -_REACH, _REACH) + _REACH
        absent = _ABSENT * (1 - tf.linalg.matrix_transpose(is_word))  # [batch, 1, n]
        for block in self.blocks:
            x = block(x, gaps, absent)
        x = _normal(x)

        queries = tf.split(self.extent(x), 4, axis=2)
        extents = [
            _attention(*queries[2 * n : 2 * n + 2])
            + 3 * tf.gather(self.extent_bias[:, n], gaps)
            + absent
            for n in (0, 1)
        ]
        mean = tf.reduce_sum(x * is_word, 1) / tf.maximum(tf.reduce_sum(is_word, 1), 1.0)
        greatest = tf.reduce_max(x - 20 * (1 - is_word), axis=1)
        summary = _normal(tf.nn.gelu(self.pool(tf.concat([mean, greatest], axis=1))))
        by_word = tf.split(self.by_word(x), list(_BY_WORD.values()), axis=2)
        of_whole = tf.split(self.of_whole(summary), list(_OF_WHOLE.values()), axis=1)
        return Read._make([*by_word, *extents, *of_whole, x, summary])

    def _embed(self, words: Words, texts: Texts, dropout: Dropout) -> tf.Tensor:
        rows, is_known = words.rows, words.ids > 0
        if dropout.rate:  # Words without a vector carry the grammar, and are hidden less often.
            chance = tf.random.stateless_uniform(tf.shape(rows), dropout.seed)
            is_known &= chance > dropout.rate * tf.where(rows > 0, 1.0, 0.1)
            some = tf.random.stateless_uniform(
                tf.shape(rows), dropout.at(1).seed, 1, texts.size, tf.int32
            )
            rows = tf.where(is_known | (rows > 0), rows, some)
        known, has_row = (tf.cast(x, tf.float32)[..., None] for x in (is_known, rows > 0))
        last = tf.nn.relu(tf.strings.length(words.texts) - 3)
        ending = tf.strings.substr(words.texts, last, tf.fill(tf.shape(last), 3))
        sorts = [tf.gather(x, rows) > 0 for x in (texts.counts, texts.sorts)]
        parts = [
            known * tf.gather(self.own, words.ids),
            tf.gather(self.endings, tf.strings.to_hash_bucket_fast(ending, _ENDINGS)),
            has_row * (tf.gather(texts.general, rows) + known * tf.gather(texts.own, rows)) / 2,
            known * tf.cast(tf.stack(sorts, axis=2), tf.float32),
            known,
            has_row,
            words.in_phrases,
        ]
        return tf.concat(parts, axis=2)


def _attention(query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    return matmul(query, key, transpose_b=True) / _OWN_SIZE**0.5


def _normal(x: tf.Tensor) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + 1e-6)
