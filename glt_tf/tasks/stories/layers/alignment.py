"""How the nodes of a story read those of a question."""

import keras
import tensorflow as tf

from glt_tf.tasks.stories.layers.basics import attend, dense, normalized

_SIZE = 32


@keras.saving.register_keras_serializable(package="glt_tf")
class Alignment(keras.layers.Layer):
    """CAN's attention between a question and a story's words. It favours words that are alike.

    Call arguments:
        x: The story's nodes. [batch, nodes, hidden]
        asked: The whole question's vector, and then its nodes. [batch, 1 + asked, hidden]
        likeness: From 0 to 1, and -1 for padding in `asked`. [batch, nodes, 1 + asked]
    """

    def build(self, x_shape: tuple[int, ...]) -> None:
        hidden = x_shape[-1]
        self.queries = dense(_SIZE, hidden, "queries")
        self.keys = dense(_SIZE, hidden, "keys")
        self.values = dense(hidden, hidden, "values")
        self.whole = dense(hidden, hidden, "whole")
        self.likeness_bias = self.add_weight((), "ones", name="likeness_bias")

    def call(self, x: tf.Tensor, asked: tf.Tensor, likeness: tf.Tensor) -> tf.Tensor:
        queries = by_rows(self.queries, normalized(x))
        scores = tf.matmul(queries, by_rows(self.keys, asked) / _SIZE, transpose_b=True)
        weights = attend(scores + 5 * self.likeness_bias * likeness, likeness >= 0)
        return x + weights @ (by_rows(self.values, asked) + self.whole(asked[:, 0])[:, None])


def by_rows(layer: keras.layers.Dense, x: tf.Tensor) -> tf.Tensor:
    """`layer` on [batch, entries, size], as one product of matrices."""
    flat = layer(tf.reshape(x, [-1, x.shape[-1]]))
    return tf.reshape(flat, [tf.shape(x)[0], tf.shape(x)[1], layer.units])
