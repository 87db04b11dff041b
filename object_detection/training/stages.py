"""How the Faster R-CNN is trained."""

import itertools

import tensorflow as tf

from object_detection.networks.faster_rcnn import FasterRcnn
from object_detection.training.loop import Stage
from object_detection.training.sampling import Sampler
from object_detection.training.settings import NetworkSettings


def box_stage(network: FasterRcnn, sampler: Sampler, settings: NetworkSettings) -> Stage:
    size = settings.image_size

    def batches(step: int) -> tf.data.Dataset:
        pictures = tf.data.Dataset.from_generator(
            lambda: (sampler.whole(n, size) for n in itertools.count(step * settings.batch_size)),
            output_signature=(tf.TensorSpec([*size, 3], tf.uint8), tf.TensorSpec([None, 4])),
        )
        return pictures.map(network.label).batch(settings.batch_size, drop_remainder=True)

    return Stage(
        "box",
        network.variables,
        network.model.trainable_variables,
        batches,
        lambda pixels, labels: network.loss(tf.cast(pixels, tf.float32), labels),
        settings.steps,
        settings.learning_rate,
    )
