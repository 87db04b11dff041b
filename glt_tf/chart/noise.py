"""What `Regularizers` do to a chart's tensors."""

import tensorflow as tf

_TINY = 1e-35  # keeps the log of a split's weight finite


def fork(seed: tf.Tensor, salt: tf.Tensor | int) -> tf.Tensor:
    """A different seed for each salt within 128 of zero."""
    return tf.stack([seed[0], seed[1] * 257 + salt])


def gumbel(shape: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    return -tf.math.log(-tf.math.log(tf.random.stateless_uniform(shape, seed, 1e-7)))


def log_weights(alpha: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.cast(alpha, tf.float32) + _TINY)


def leading_modifiers(tokens: tf.Tensor, modifiers: tuple[int, ...]) -> tf.Tensor:
    """How many of `modifiers` follow each other from each word on. [batch, words]"""
    if not modifiers:
        return tf.zeros_like(tokens)
    joins, size = tf.reduce_any(tokens[..., None] == tf.constant(modifiers), 2), tf.shape(tokens)[1]
    ahead = tf.range(size) - tf.range(size)[:, None]
    return tf.reduce_min(tf.where(joins[:, None] | (ahead < 0), size, ahead), axis=2)


def branching_loss(alpha: tf.Tensor, modifiers: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """-log `alpha` [..., splits] of the split after the first word that is no modifier. [...]"""
    wanted = tf.where(modifiers < width - 1, modifiers, 0)
    chosen = tf.range(tf.shape(alpha)[-1]) == wanted[..., None]
    return -tf.reduce_sum(tf.where(chosen, log_weights(alpha), 0.0), axis=-1)
