"""The SKIP module."""

import keras
import tensorflow as tf

from glt_tf.layers.linear import project
from glt_tf.layers.modules.base import DenotationModule


@keras.saving.register_keras_serializable(package="glt_tf")
class Skip(DenotationModule):
    """Keeps one side's objects. `ModuleMixture` stores the `kernel` [hidden, 2] that chooses it."""

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, kernel: tf.Tensor
    ) -> tf.Tensor:
        keep_left = tf.sigmoid(project(span, kernel[:, :1] - kernel[:, 1:]))  # a softmax over two
        return right + keep_left * (left - right)
