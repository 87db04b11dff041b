"""Products and the softmax, written with the ops that are fast in the chart on a CPU.

Every width of a packed chart has new shapes. oneDNN compiles its batched product, its softmax and
its product with a bias once for each shape, so these functions use ops that it leaves alone.
"""

import tensorflow as tf


def project(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None = None) -> tf.Tensor:
    """[..., n] times [n, m] or [n], plus any bias, in the precision of `x`.

    Not `x @ kernel`: with oneDNN, TensorFlow 2.20 returns wrong values or crashes when it
    broadcasts a matrix over a rank-4 tensor shaped like [6, 1, 5, n].
    """
    x, kernel = tf.convert_to_tensor(x), tf.convert_to_tensor(kernel)
    flat = x if x.shape.rank == 2 else tf.reshape(x, [-1, kernel.shape[0]])
    flat @= tf.cast(tf.expand_dims(kernel, 1) if kernel.shape.rank == 1 else kernel, x.dtype)
    if bias is not None:
        flat -= -tf.cast(bias, x.dtype)
    if x.shape.rank == kernel.shape.rank == 2:
        return flat
    known = [*x.shape[:-1], *kernel.shape[1:]]
    if known.count(None) <= 1:
        return tf.reshape(flat, [-1 if size is None else size for size in known])
    result = tf.reshape(flat, tf.concat([tf.shape(x)[:-1], kernel.shape[1:]], axis=0))
    result.set_shape(known)
    return result


def matmul(a: tf.Tensor, b: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
    """[..., k, n] times [..., n, m]."""
    return tf.raw_ops.BatchMatMulV3(x=a, y=b, Tout=a.dtype, adj_y=transpose_b)


def weighted_sum(weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """Sums `values` [..., k, n] by `weights` [..., k]."""
    return tf.squeeze(matmul(tf.expand_dims(tf.cast(weights, values.dtype), -2), values), -2)


def softmax(logits: tf.Tensor) -> tf.Tensor:
    """Over the last axis, in float32."""
    logits = tf.cast(logits, tf.float32)
    powers = tf.exp(logits - tf.stop_gradient(tf.reduce_max(logits, -1, keepdims=True)))
    return powers / tf.reduce_sum(powers, -1, keepdims=True)
