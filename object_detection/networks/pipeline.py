"""Joins the trained networks into one graph, from a picture to its objects."""

import dataclasses

import keras
import numpy as np
import tensorflow as tf
from official.vision.ops import box_ops

from glt_tf.data.pictures import FLOOR
from object_detection.clevr import attributes
from object_detection.clevr.geometry import FRAME
from object_detection.networks.faster_rcnn import FasterRcnn
from object_detection.networks.looks import Looks, look_of
from object_detection.training.settings import OutputSettings

_GRID = 6  # A box is sampled at this many points each way.
_LEAST_SCORE = 0.03  # of a candidate


@dataclasses.dataclass(frozen=True)
class Whitening:
    """Principal components of the pooled features. They take no labels to find."""

    mean: np.ndarray  # [pooled]
    components: np.ndarray  # [pooled, features]

    @classmethod
    def fit(cls, pooled: np.ndarray, size: int) -> "Whitening":
        """Rows end up with a length near 2, like a scene graph's, and no component dominates."""
        mean, spread = pooled.mean(axis=0), pooled.std(axis=0) + 0.1 * pooled.std() + 1e-6
        _, strengths, axes = np.linalg.svd((pooled - mean) / spread, full_matrices=False)
        components = np.zeros((pooled.shape[1], size), np.float32)
        kept = (axes.T / np.sqrt(strengths + 1e-3 * strengths[0] + 1e-6))[:, :size]
        components[:, : kept.shape[1]] = kept / spread[:, None]
        length = np.sqrt(np.square((pooled - mean) @ components).sum(axis=1).mean())
        return cls(mean, components * 2 / max(length, 1e-6))


@dataclasses.dataclass(frozen=True)
class Pipeline:
    """A detector's networks. Only CLEVR's has `attributes`."""

    boxes: FasterRcnn
    attributes: keras.Model | None
    settings: OutputSettings

    def pooled(self, canvas: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
        """The backbone's features in given boxes, to fit the `Whitening` on. [n, pooled]"""
        return _pool(self._classify(tf.cast(canvas, tf.float32))[2], boxes)

    def look(self, image: tf.Tensor) -> tf.Tensor:
        """What `Looks` is fitted on. [features]"""
        canvas, corner, extent = self._fit_to_canvas(image)
        return look_of(self._classify(canvas)[2], tf.concat([corner, corner + extent], axis=0))

    def outputs(
        self, image: tf.Tensor, whitening: Whitening | None = None, looks: Looks | None = None
    ) -> dict[str, tf.Tensor]:
        """Every candidate, from left to right. Unlikely ones tell how sure an answer can be."""
        canvas, corner, extent = self._fit_to_canvas(image)
        boxes, scores, maps = self._classify(canvas)
        classes, scores = tf.argmax(scores, 1, tf.int32), tf.reduce_max(scores, axis=1)
        settings = self.settings
        apart = boxes + 2 * tf.cast(classes, tf.float32)[:, None]  # No class suppresses another.
        least = min(settings.min_score, _LEAST_SCORE)
        kept = tf.image.non_max_suppression(
            apart, scores, settings.max_objects, settings.max_overlap, least
        )
        # An empty batch is an error to some ops, so the networks always get one box.
        count = tf.size(kept)
        slots = tf.pad(kept, [[0, 1]])[: tf.maximum(count, 1)]
        chosen = tf.gather(boxes, slots)
        if self.attributes is None:
            chosen = (
                _voted(tf.gather(apart, slots), apart, scores) + chosen - tf.gather(apart, slots)
            )
        boxes, scores, classes = chosen, tf.gather(scores, slots), tf.gather(classes, slots)
        top, left, bottom, right = tf.unstack(boxes, 4, axis=1)
        within = (boxes - tf.tile(corner, [2])) / tf.tile(extent, [2])
        found = {"boxes": tf.clip_by_value(within, 0, 1), "scores": scores}
        if self.attributes is None:
            found["classes"] = classes
        else:
            found["scene_graph"] = attributes.scene_graph(self.attributes, canvas, boxes)
        if whitening:
            features = (_pool(maps, boxes) - whitening.mean) @ whitening.components
            coordinates = tf.stack([left, top, right, bottom, right - left, bottom - top], axis=1)
            found["region_features"] = tf.concat([features, coordinates], axis=1)
        order = tf.argsort((left + right)[:count], stable=True)
        found = {name: tf.gather(x, order) for name, x in found.items()}
        if looks:
            look = look_of(maps, tf.concat([corner, corner + extent], axis=0))
            found["strangeness"] = looks.strangeness(look)
        return found

    def _classify(self, canvas: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
        size = self.boxes.layout.image_size
        return self.boxes.classify(tf.image.resize(canvas, size, antialias=True))

    def _fit_to_canvas(self, image: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The whole picture in the middle of the frame, and its corner and extent there."""
        frame = FRAME if self.attributes else np.array(self.boxes.layout.image_size, np.float32)
        given = tf.cast(tf.shape(image)[:2], tf.float32)
        size = tf.maximum(tf.round(given * tf.reduce_min(frame / given)), 1)
        before = (frame - size) // 2
        margins = tf.cast(tf.stack([before, frame - size - before], axis=1), tf.int32)
        resized = tf.image.resize(image, tf.cast(size, tf.int32), antialias=True)
        canvas = tf.pad(resized, tf.pad(margins, [[0, 1], [0, 0]]), constant_values=FLOOR)
        return tf.ensure_shape(canvas, [*frame.astype(int), 3]), before / frame, size / frame


def _voted(chosen: tf.Tensor, boxes: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """Each `chosen` box as the mean of those that it suppressed, by their scores. [chosen, 4]"""
    weights = (
        tf.cast(box_ops.bbox_overlap(chosen[None], boxes[None])[0] > 0.5, scores.dtype) * scores**2
    )
    return (weights @ boxes + 1e-9 * chosen) / (tf.reduce_sum(weights, 1, keepdims=True) + 1e-9)


def _pool(maps: list[tf.Tensor], boxes: tf.Tensor) -> tf.Tensor:
    """Each level's mean over the top, middle and bottom third of each box. [n, pooled]

    Whatever hides an object stands in front of it, and so covers it from below.
    """
    extent = boxes[:, 2:] - boxes[:, :2]
    inner = boxes + tf.concat([extent, -extent], axis=1) / (2 * _GRID)
    rows, parts = tf.zeros_like(boxes[:, 0], tf.int32), []
    for level in maps:
        samples = tf.image.crop_and_resize(level, inner, rows, (_GRID, _GRID))
        bands = tf.reshape(samples, [-1, 3, _GRID**2 // 3, level.shape[-1]])
        parts.append(tf.reshape(tf.reduce_mean(bands, axis=2), [-1, 3 * level.shape[-1]]))
    return tf.concat(parts, axis=1)
