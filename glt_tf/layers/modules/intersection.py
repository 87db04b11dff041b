"""The INTERSECTION module."""

import keras
import tensorflow as tf

from glt_tf.layers.modules.base import DenotationModule


@keras.saving.register_keras_serializable(package="glt_tf")
class Intersection(DenotationModule):
    """Keeps the objects on both sides."""

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, objects: tf.Tensor
    ) -> tf.Tensor:
        return tf.minimum(left, right)
