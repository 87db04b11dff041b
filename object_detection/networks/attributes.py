"""Names a detected object's size, colour, material and shape, from a close-up of it."""

import keras
import tensorflow as tf

from glt_tf.tasks.clevr import world

CROP_SIZE = 56
MARGIN = 0.1  # around the box, as a share of its size
SIZES = [len(values) for values in world.ATTRIBUTES.values()]


def build_network() -> keras.Model:
    """From crops [n, CROP_SIZE, CROP_SIZE, 3] and boxes [n, 4] to the four attributes' logits.

    A crop has lost its scale, so the box is what tells small from large.
    """
    crops, boxes = keras.Input((CROP_SIZE, CROP_SIZE, 3)), keras.Input((4,))
    x = keras.layers.Rescaling(1 / 64, -2)(crops)
    for filters, stride in ((32, 2), (32, 1), (64, 2), (64, 1), (96, 2), (96, 1), (128, 2)):
        x = keras.layers.Conv2D(filters, 3, stride, "same", use_bias=False)(x)
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.95)(x))
    extent = keras.ops.log(keras.ops.maximum(boxes[:, 2:] - boxes[:, :2], 0.01))
    place = keras.layers.BatchNormalization(momentum=0.95)(keras.ops.hstack([boxes, extent]))
    x = keras.layers.Dense(128, "relu")(keras.layers.Flatten()(x))
    x = keras.ops.hstack([x, keras.layers.Dense(32, "relu")(place)])
    return keras.Model([crops, boxes], [keras.layers.Dense(size)(x) for size in SIZES])


def crop(images: tf.Tensor, boxes: tf.Tensor, rows: tf.Tensor, floor: float) -> tf.Tensor:
    """Close-ups of `boxes` [n, 4] in `images[rows]`. Beyond the picture they are `floor`."""
    extent = boxes[:, 2:] - boxes[:, :2]
    grown = boxes + MARGIN * tf.concat([-extent, extent], axis=1)
    size = (CROP_SIZE, CROP_SIZE)
    return tf.image.crop_and_resize(images, grown, rows, size, extrapolation_value=floor)
