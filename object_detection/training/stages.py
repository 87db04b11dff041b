"""How the Faster R-CNN is trained."""

import functools
import itertools
from collections.abc import Callable

import tensorflow as tf

from object_detection.networks.faster_rcnn import FasterRcnn
from object_detection.training.loop import Stage
from object_detection.training.sampling import OwnSampler, Sampler
from object_detection.training.settings import NetworkSettings


def box_stage(
    network: FasterRcnn, sampler: Sampler | OwnSampler, settings: NetworkSettings
) -> Stage:
    size = network.layout.image_size
    signature = [tf.TensorSpec([*size, 3], tf.uint8), tf.TensorSpec([None, 4])]
    draw: Callable[[int], tuple]
    if isinstance(sampler, OwnSampler):
        draw = sampler.whole
        signature.append(tf.TensorSpec([None], tf.int32))
    else:
        draw = functools.partial(sampler.whole, size=size)

    def batches(step: int) -> tf.data.Dataset:
        pictures = tf.data.Dataset.from_generator(
            lambda: map(draw, itertools.count(step * settings.batch_size)),
            output_signature=tuple(signature),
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
