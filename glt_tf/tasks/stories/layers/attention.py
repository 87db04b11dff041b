"""A softmax that leaves padding out."""

import tensorflow as tf


def attend(scores: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Weights over the last axis. A row with nothing present gets even ones."""
    # TensorFlow's optimiser prints a complaint about any `softmax` whose rank it cannot infer.
    return tf.exp(tf.nn.log_softmax(tf.where(present, scores, -1e9)))
