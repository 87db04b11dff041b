"""Which nearby nodes each node reads. It depends on the story alone, so its questions share it."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.tasks.stories.layers.basics import dense, normalized

HEADS, HEAD_SIZE = 6, 16
REACH = 24  # nodes, on either side
_FIRST_OFFSETS = (-1, 1, -2, 2, 0, 0)  # where each head looks at the start of training
_FIRST_SLOPES = (1.5, 1.5, 0.7, 0.7, 0.05, 0.1)


def block_size(nodes: tf.Tensor) -> tf.Tensor:
    """A long story is cut into blocks that read their neighbours, so its cost is linear."""
    return tf.where(nodes > 3 * REACH, REACH, nodes)


class Routes(NamedTuple):
    weights: tf.Tensor  # [batch, blocks, heads, block, window]
    sources: tf.Tensor  # each block's window, as indices of nodes. [blocks, window]

    def follow(self, values: tf.Tensor) -> tf.Tensor:
        """What each node reads of `values`. Both are [batch * nodes, HEADS * HEAD_SIZE]."""
        read = self.weights @ _in_windows(values, self.sources, tf.shape(self.weights)[0])
        return tf.reshape(tf.transpose(read, [0, 1, 3, 2, 4]), [-1, HEADS * HEAD_SIZE])

    def for_rows(self, stories: tf.Tensor) -> "Routes":
        return Routes(tf.gather(self.weights, stories), self.sources)


@keras.saving.register_keras_serializable(package="glt_tf")
class Router(keras.layers.Layer):
    """Attention within `REACH`, by content, by offset and by sentence.

    Call arguments:
        x: The nodes, of which `block_size` divides the number. [stories, nodes, hidden]
        sentences: Each one's sentence, or -1 for padding. [stories, nodes]
    """

    def build(self, x_shape: tuple[int, ...]) -> None:
        self.queries = dense(HEADS * HEAD_SIZE, x_shape[-1], "queries")
        self.keys = dense(HEADS * HEAD_SIZE, x_shape[-1], "keys")
        distances = np.abs(np.arange(-REACH, REACH + 1)[:, None] - _FIRST_OFFSETS)
        self.offset_bias = self.add_weight(distances.shape, "zeros", name="offset_bias")
        self.offset_bias.assign(-np.minimum(distances * _FIRST_SLOPES, 5) / 3)
        self.sentence_bias = self.add_weight((HEADS, 1, 1), "ones", name="sentence_bias")

    def call(self, x: tf.Tensor, sentences: tf.Tensor) -> Routes:
        stories, nodes = tf.shape(x)[0], tf.shape(x)[1]
        block = block_size(nodes)
        margin = tf.where(block < nodes, REACH, 0)
        window = tf.range(-margin, block + margin)
        wanted = tf.range(0, nodes, block)[:, None] + window
        sources = tf.clip_by_value(wanted, 0, nodes - 1)
        offsets = window - tf.range(block)[:, None]  # [block, window]

        flat = normalized(tf.reshape(x, [-1, x.shape[-1]]))
        queries = _in_windows(self.queries(flat), tf.reshape(tf.range(nodes), [-1, block]), stories)
        keys = _in_windows(self.keys(flat), sources, stories)
        by_offset = tf.gather(
            3 * self.offset_bias, tf.clip_by_value(offsets, -REACH, REACH) + REACH
        )
        by_offset += tf.where(tf.abs(offsets) > REACH, -1e9, 0.0)[..., None]
        theirs = tf.where(wanted == sources, tf.gather(sentences, sources, axis=1), -1)
        theirs = theirs[:, :, None, None]  # [stories, blocks, 1, 1, window]
        is_same = tf.reshape(sentences, [stories, -1, 1, block, 1]) == theirs
        scores = tf.matmul(queries / HEAD_SIZE, keys, transpose_b=True)
        scores += tf.transpose(by_offset, [2, 0, 1]) + tf.where(theirs < 0, -1e9, 0.0)
        scores += 3 * self.sentence_bias * tf.cast(is_same, x.dtype)
        weights = tf.nn.softmax(tf.reshape(scores, [-1, tf.size(window)]))
        return Routes(tf.reshape(weights, tf.shape(scores)), sources)


def _in_windows(values: tf.Tensor, sources: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    """From [batch * nodes, HEADS * HEAD_SIZE] to [batch, blocks, HEADS, window, HEAD_SIZE]."""
    firsts = tf.range(batch) * (tf.shape(values)[0] // tf.maximum(batch, 1))
    rows = (firsts[:, None, None, None] + sources[:, None]) * HEADS + tf.range(HEADS)[:, None]
    return tf.gather(tf.reshape(values, [-1, HEAD_SIZE]), rows)
