"""What scene graphs teach without pictures: which values, relations and answers are likely."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.layers.linear import matmul, project
from glt_tf.tasks.photos.layers.reader import HIDDEN, Dense
from glt_tf.tasks.photos.layers.table import EMBEDDING_SIZE, Texts

_PAIR_SIZE, _BOX_FEATURES, PAIR_FEATURES = 48, 10, 16


@keras.saving.register_keras_serializable(package="glt_tf")
class Priors(Layer):
    """Each method gives logits. An object is its name's embedding and its box.

    Args:
        rows: Of the table.
    """

    def __init__(self, rows: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rows, size = rows, EMBEDDING_SIZE
        self.thing = Dense(size + _BOX_FEATURES, 2 * size)
        self.for_values, self.for_pairs = Dense(2 * size, size), Dense(2 * size, 4 * _PAIR_SIZE)
        self.geometry, self.pair = Dense(PAIR_FEATURES, _PAIR_SIZE), Dense(_PAIR_SIZE, _PAIR_SIZE)
        self.relation = Dense(HIDDEN, 2 * _PAIR_SIZE + 1)
        self.expected = [Dense(HIDDEN, 2 * HIDDEN), Dense(2 * HIDDEN, size)]
        self.row_bias = self.add_weight((rows, 2), "zeros", name="row_bias")
        self.built = True

    def things(self, names: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
        """From [scenes, objects, ...] to what the next two methods take."""
        return tf.nn.relu(self.thing(tf.concat([names, box_features(boxes)], axis=2)))

    def values(self, things: tf.Tensor, texts: Texts) -> tf.Tensor:
        """That a graph gives each of [things, size] each value. [rows, things]"""
        fits = tf.matmul(texts.embeddings, self.for_values(things), transpose_b=True) / 4
        return fits + 3 * texts.padded(self.row_bias)[:, :1] - 6

    def pairs(self, things: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
        """[scenes, subject, object, size]"""
        subject, target, *factors = tf.split(self.for_pairs(things), 4, axis=2)
        hidden = self.geometry(pair_features(boxes)) + subject[:, :, None] + target[:, None]
        hidden = tf.nn.relu(self.pair(tf.nn.relu(hidden)))
        return tf.concat([hidden, factors[0][:, :, None] * factors[1][:, None]], axis=3)

    def relations(self, pairs: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
        """That a graph has an edge for each word [scenes, words, size]. [..., subject, object]"""
        query, bias = tf.split(self.relation(states), [2 * _PAIR_SIZE, 1], axis=2)
        scenes, count = tf.shape(pairs)[0], tf.shape(pairs)[1]
        flat = tf.reshape(pairs, [scenes, count * count, 2 * _PAIR_SIZE])
        logits = matmul(query, flat, transpose_b=True) / 4 + bias - 3
        return tf.reshape(logits, [scenes, tf.shape(states)[1], count, count])

    def answers(self, summary: tf.Tensor, texts: Texts) -> tf.Tensor:
        """From the question alone. [batch, rows]"""
        query = self.expected[1](tf.nn.relu(self.expected[0](summary)))
        return (
            project(query, tf.transpose(texts.embeddings)) / 2 + texts.padded(self.row_bias)[:, 1]
        )


def box_features(boxes: tf.Tensor) -> tf.Tensor:
    """From top, left, bottom and right, as fractions of the picture."""
    low, high = tf.split(boxes, 2, axis=-1)
    sizes = high - low + 0.01
    return tf.concat([4 * boxes - 2, 3 * (low + high - 1), 2 * sizes, tf.math.log(sizes) + 1.5], -1)


def overlaps(boxes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The share of each subject's height and width, and of its area, that each object has too."""
    low, high = tf.split(boxes, 2, axis=2)
    shared = tf.minimum(high[:, :, None], high[:, None]) - tf.maximum(low[:, :, None], low[:, None])
    shares = tf.nn.relu(shared) / (high - low + 1e-3)[:, :, None]
    return shares, tf.reduce_prod(shares, axis=3, keepdims=True)


def pair_features(boxes: tf.Tensor) -> tf.Tensor:
    """[scenes, subject, object, PAIR_FEATURES]"""
    low, high = tf.split(boxes, 2, axis=2)
    centres, sizes = (low + high) / 2, high - low + 0.01
    gaps = centres[:, :, None] - centres[:, None]
    own = tf.concat(overlaps(boxes), axis=3)
    features = [
        3 * gaps,
        tf.tanh(2 * gaps / (sizes[:, :, None] + sizes[:, None])) * 2,
        tf.math.log(sizes[:, :, None] / sizes[:, None]) / 2,
        2 * own,
        2 * tf.transpose(own, [0, 2, 1, 3]),
        tf.tanh(8 * (low[:, :, None] - low[:, None])),
        tf.tanh(8 * (high[:, :, None] - high[:, None])),
    ]
    return tf.concat(features, axis=3)
