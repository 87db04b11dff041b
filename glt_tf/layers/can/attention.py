"""A softmax that leaves padding out."""

import tensorflow as tf


def attend(scores: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Weights over the last axis. A row with nothing present gets even ones."""
    return tf.nn.softmax(tf.where(present, scores, -1e9))
