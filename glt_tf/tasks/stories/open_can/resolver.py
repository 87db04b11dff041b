"""Finds whom or what each mention stands for."""

import keras
import tensorflow as tf

from glt_tf.tasks.stories.layers.basics import dense
from glt_tf.tasks.stories.open_can import mentions as columns

_SIZE = 24


def shortens(short: tf.Tensor, long: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Whether each of `short` is the first word of each of `long`, and whether it is its end.

    Both are mentions. Each result is [batch, short, long].
    """
    whole = short[:, :, None, columns.WHOLE]
    is_whole, is_first, is_last, is_tail = (
        whole == long[:, None, :, column]
        for column in (columns.WHOLE, columns.FIRST, columns.LAST, columns.TAIL)
    )
    return is_first & ~is_whole, (is_last | is_tail) & ~is_whole


def nearest_first(fits: tf.Tensor, stops: tf.Tensor, backwards: bool) -> tf.Tensor:
    """Each candidate on the last axis takes its share of what nearer ones left over."""
    taken = tf.math.log(1 - 0.9999 * fits * stops)
    order = tf.range(tf.shape(fits)[-1])
    nearer = tf.cast(order[:, None] > order if backwards else order[:, None] < order, fits.dtype)
    # On a CPU a product is several times as fast as `tf.cumsum`, up to some hundred candidates.
    sums = tf.reshape(taken, [-1, tf.size(order)]) @ nearer
    return fits * tf.exp(tf.reshape(sums, tf.shape(fits)))


@keras.saving.register_keras_serializable(package="glt_tf")
class Resolver(keras.layers.Layer):
    """A pronoun looks back for the nearest name that fits it, and "the barn" for "the old barn".

    Call arguments:
        x: [batch, mentions, hidden]
        mentions: The story's. [batch, mentions, columns]
        present: False for padding. [batch, mentions]

    Returns:
        Each mention's share in each entity, whose index is its first mention's. [batch, n, n]
    """

    def build(self, x_shape: tuple[int, ...]) -> None:
        self.project = dense(4 * _SIZE + 3, x_shape[-1], "project")

    def call(self, x: tf.Tensor, mentions: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        shape = tf.shape(x)
        parts = tf.reshape(self.project(tf.reshape(x, [-1, x.shape[-1]])), [shape[0], shape[1], -1])
        *vectors, same_line, by_first, by_end = tf.split(parts, [_SIZE] * 4 + [1] * 3, axis=2)
        scores, stops = (
            tf.matmul(vectors[i] / _SIZE**0.5, vectors[i + 1], transpose_b=True) for i in (0, 2)
        )
        is_pronoun = mentions[..., columns.IS_PRONOUN] > 0
        is_name = present & ~is_pronoun
        line, order = mentions[..., columns.SENTENCE], tf.range(shape[1])
        is_first, is_end = shortens(mentions, mentions)
        scores += same_line * tf.cast(line[:, :, None] == line[:, None], x.dtype)
        scores += by_first * tf.cast(is_first, x.dtype) + (by_end + 2) * tf.cast(is_end, x.dtype)
        is_earlier_name = is_name[:, None] & (order < order[:, None])
        may_refer = (is_pronoun[:, :, None] | is_first | is_end) & is_earlier_name
        fits = tf.sigmoid(scores) * tf.cast(may_refer, x.dtype)
        links = nearest_first(fits, tf.sigmoid(stops + 3), backwards=True)
        own = tf.one_hot(mentions[..., columns.ENTITY], shape[1])
        own *= tf.cast(is_name, x.dtype)[..., None]
        alone = tf.nn.relu(1 - tf.reduce_sum(links, axis=2, keepdims=True))
        return tf.minimum(links @ own + alone * own, 1)
