"""Names a detected object's size, colour, material and shape, from a close-up of it."""

import keras
import numpy as np
import tensorflow as tf

from glt_tf.data.pictures import FLOOR
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.scenes import RADII
from object_detection.clevr import geometry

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


def crop(images: tf.Tensor, boxes: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Close-ups of `boxes` [n, 4] in `images[rows]`. Beyond the picture they are `FLOOR`."""
    extent = boxes[:, 2:] - boxes[:, :2]
    grown = boxes + MARGIN * tf.concat([-extent, extent], axis=1)
    size = (CROP_SIZE, CROP_SIZE)
    return tf.image.crop_and_resize(images, grown, rows, size, extrapolation_value=FLOOR)


def scene_graph(network: keras.Model, canvas: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
    """The one-hot attributes and ground position of the object in each box. [n, 17]"""
    crops = crop(canvas[None], boxes, tf.zeros_like(boxes[:, 0], tf.int32))
    views = [tf.concat([crops, crops[:, :, ::-1]], 0), tf.concat([boxes, boxes], 0)]
    values = [tf.argmax(tf.add_n(tf.split(x, 2)), axis=1) for x in network(views, training=False)]
    position = _ground(boxes, tf.gather(RADII.astype(np.float32), values[0]))
    return tf.concat([*map(tf.one_hot, values, SIZES), position / world.HALF_EXTENT], axis=1)


def _ground(boxes: tf.Tensor, heights: tf.Tensor) -> tf.Tensor:
    """Where the ray through each box's centre, from CLEVR's mean camera, is `heights` [n] high.

    Returns:
        How far right and how far front. [n, 2]
    """
    camera = geometry.CAMERA_POSITION.astype(np.float32)
    pixels = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5) * geometry.FRAME / geometry.FOCAL_LENGTH
    rays = tf.concat([pixels[:, ::-1], tf.ones_like(pixels[:, :1])], axis=1)
    rays @= geometry.camera_axes(camera).T.astype(np.float32)
    points = camera + rays * ((heights - camera[2]) / rays[:, 2])[:, None]
    return points @ np.array([world.DIRECTIONS[name] for name in ("right", "front")], np.float32).T
