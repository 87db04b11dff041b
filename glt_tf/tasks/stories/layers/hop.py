"""One hop of the improved CAN: each sentence reads the nearest ones that bear on it."""

import keras
import tensorflow as tf

from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.width_norm import standardize
from glt_tf.tasks.stories.layers.basics import dense

HEADS = 4  # The first half look back, and the others ahead.
HEAD_SIZE = 16
MATCH_WEIGHT, THRESHOLD = 8.0, 4.0


@keras.saving.register_keras_serializable(package="glt_tf")
class Hop(keras.layers.Layer):
    """Attention that goes through the sentences in order and stops at the first that fits.

    Each candidate takes its share, a sigmoid, of the attention that nearer ones left over. So "the
    last time that Mary moved" needs no positions, and is found in a story of any length.

    Call arguments:
        x: [batch, sentences, hidden]
        seeks, offers: From `WordRoles`. Each [batch, HEADS, sentences, code].
        present: False for padding. [batch, sentences]
        dropout: On both branches.
    """

    def build(self, x_shape: tuple[int, ...]) -> None:
        hidden, inner = x_shape[-1], HEADS * HEAD_SIZE
        self.project = dense(3 * inner, hidden, "project")
        self.merge = dense(hidden, inner, "merge")
        self.expand = dense(2 * hidden, hidden, "expand", "relu")
        self.contract = dense(hidden, 2 * hidden, "contract")

    def call(
        self,
        x: tf.Tensor,
        seeks: tf.Tensor,
        offers: tf.Tensor,
        present: tf.Tensor,
        dropout: Dropout = NO_DROPOUT,
    ) -> tf.Tensor:
        shape, flat = tf.shape(x), tf.reshape(x, [-1, x.shape[-1]])
        heads = tf.reshape(self.project(standardize(flat)), [*tf.unstack(shape[:2]), 3, HEADS, -1])
        queries, keys, values = tf.unstack(tf.transpose(heads, [2, 0, 3, 1, 4]), 3)
        queries = tf.concat([queries / HEAD_SIZE, seeks * MATCH_WEIGHT], axis=-1)
        scores = tf.matmul(queries, tf.concat([keys, offers], -1), transpose_b=True) - THRESHOLD
        order = tf.range(shape[1])
        earlier = order[None] < order[:, None]
        # nearer[h, k, j]: whether head h comes to sentence k before sentence j
        nearer = tf.stack([earlier] * (HEADS // 2) + [tf.transpose(earlier)] * (HEADS // 2))
        fits = tf.sigmoid(scores) * tf.cast(nearer & present[:, None, None], x.dtype)
        left_over = tf.exp(tf.math.log(1 - 0.9999 * fits) @ tf.cast(nearer, x.dtype)[None])
        read = tf.transpose((fits * left_over) @ values, [0, 2, 1, 3])
        flat += dropout.at(0)(self.merge(tf.reshape(read, [-1, HEADS * HEAD_SIZE])))
        flat += dropout.at(1)(self.contract(self.expand(standardize(flat))))
        return tf.ensure_shape(tf.reshape(flat, shape), x.shape)
