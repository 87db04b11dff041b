"""Multiplies vectors of any rank by a weight matrix."""

import tensorflow as tf


def project(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """[..., n] times [n, m].

    Not `x @ kernel`: with oneDNN, TensorFlow 2.20 returns wrong values or crashes when it
    broadcasts a matrix over a rank-4 tensor shaped like [6, 1, 5, n].
    """
    return tf.tensordot(x, kernel, axes=1)
