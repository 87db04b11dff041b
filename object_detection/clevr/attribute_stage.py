"""How the attribute network is trained."""

import itertools

import keras
import tensorflow as tf

from object_detection.clevr import attributes, geometry
from object_detection.training.loop import Stage
from object_detection.training.sampling import Sampler
from object_detection.training.settings import NetworkSettings

CLOSE_UPS, PICTURES = 64, 10  # in one step of the attribute network
ATTRIBUTE_LEARNING_RATE = 2e-3
LABEL_SMOOTHING = 0.02


def attribute_stage(network: keras.Model, sampler: Sampler, settings: NetworkSettings) -> Stage:
    def batches(step: int) -> tf.data.Dataset:
        return tf.data.Dataset.from_generator(
            lambda: (sampler.close_ups(n, PICTURES, CLOSE_UPS) for n in itertools.count(step)),
            output_signature=(
                tf.TensorSpec([PICTURES, geometry.HEIGHT, geometry.WIDTH, 3], tf.uint8),
                tf.TensorSpec([CLOSE_UPS, 4]),
                tf.TensorSpec([CLOSE_UPS], tf.int32),
                tf.TensorSpec([CLOSE_UPS, 4], tf.int32),
            ),
        )

    def loss(images: tf.Tensor, boxes: tf.Tensor, rows: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        crops = tf.image.random_flip_left_right(attributes.crop(images, boxes, rows))
        gain = tf.exp(_noise(0.12, 1, 1, 1) + _noise(0.025, 1, 1, 3))
        crops = tf.minimum(crops * gain + _noise(4, 1, 1, 1), 255)
        # As if the picture had other proportions, and was fitted in at another scale.
        boxes = 0.5 + (boxes - 0.5) * tf.exp(_noise(0.06, 1) - 0.02)
        logits = network([crops, boxes], training=True)
        losses = [
            keras.losses.categorical_crossentropy(
                tf.one_hot(values[:, column], x.shape[1]), x, True, LABEL_SMOOTHING
            )
            for column, x in enumerate(logits)
        ]
        return tf.reduce_mean(tf.add_n(losses))

    return Stage(
        "attribute",
        network.variables,
        network.trainable_variables,
        batches,
        loss,
        settings.attribute_steps,
        ATTRIBUTE_LEARNING_RATE,
    )


def _noise(scale: float, *shape: int) -> tf.Tensor:
    """Different for each close-up."""
    return tf.random.normal([CLOSE_UPS, *shape], stddev=scale)
