"""Joins the trained networks into one graph, from a picture to its objects, and freezes it."""

import dataclasses

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from glt_tf.data.pictures import FLOOR
from object_detection.clevr import attributes
from object_detection.clevr.geometry import FRAME
from object_detection.detector import INPUT, Found
from object_detection.networks.faster_rcnn import FasterRcnn
from object_detection.training.settings import OutputSettings

_GRID = 6  # A box is sampled at this many points each way.
_HALVED_FROM = 4096  # Constants with this many numbers are stored in float16.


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
    """The networks, and the size of the Faster R-CNN's input."""

    boxes: FasterRcnn
    attributes: keras.Model
    image_size: tuple[int, int]
    settings: OutputSettings

    def pooled(self, canvas: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
        """The backbone's features in given boxes, to fit the `Whitening` on. [n, pooled]"""
        return _pool(self._propose(tf.cast(canvas, tf.float32))[2], boxes)

    def detect(self, image: tf.Tensor, whitening: Whitening) -> Found:
        """See `detector.Found`. `image` is uint8 [height, width, 3]."""
        canvas, corner, extent = _fit_to_canvas(image)
        boxes, scores, maps = self._propose(canvas)
        settings = self.settings
        kept = tf.image.non_max_suppression(
            boxes, scores, settings.max_objects, settings.max_overlap, settings.min_score
        )
        # An empty batch is an error to some ops, so the networks always get one box.
        count = tf.size(kept)
        slots = tf.pad(kept, [[0, 1]])[: tf.maximum(count, 1)]
        boxes, scores = tf.gather(boxes, slots), tf.gather(scores, slots)
        features = (_pool(maps, boxes) - whitening.mean) @ whitening.components
        top, left, bottom, right = tf.unstack(boxes, 4, axis=1)
        coordinates = tf.stack([left, top, right, bottom, right - left, bottom - top], axis=1)
        found = Found(
            boxes=tf.clip_by_value((boxes - tf.tile(corner, [2])) / tf.tile(extent, [2]), 0, 1),
            scores=scores,
            scene_graph=attributes.scene_graph(self.attributes, canvas, boxes),
            region_features=tf.concat([features, coordinates], axis=1),
        )
        order = tf.argsort((left + right)[:count], stable=True)  # from left to right
        return Found(*(tf.gather(x, order) for x in found))

    def freeze(self, whitening: Whitening) -> GraphDef:
        """A graph of constants and core ops, which runs without tf-models."""

        def named(image: tf.Tensor) -> list[tf.Tensor]:
            found = self.detect(image, whitening)
            return [tf.identity(x, name) for name, x in found._asdict().items()]

        spec = tf.TensorSpec([None, None, 3], tf.uint8, INPUT)
        traced = tf.function(named, [spec], autograph=False).get_concrete_function()
        graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
        for node in graph.node:  # They only ordered the variables' reads.
            node.input[:] = [name for name in node.input if not name.startswith("^")]
        graph = tf.compat.v1.graph_util.extract_sub_graph(graph, list(Found._fields))
        _halve_constants(graph)
        return graph

    def _propose(self, canvas: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
        return self.boxes.propose(tf.image.resize(canvas, self.image_size, antialias=True))


def _fit_to_canvas(image: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The whole picture in the middle of the frame, and its corner and extent there."""
    given = tf.cast(tf.shape(image)[:2], tf.float32)
    size = tf.maximum(tf.round(given * tf.reduce_min(FRAME / given)), 1)
    before = (FRAME - size) // 2
    margins = tf.cast(tf.stack([before, FRAME - size - before], axis=1), tf.int32)
    resized = tf.image.resize(image, tf.cast(size, tf.int32), antialias=True)
    canvas = tf.pad(resized, tf.pad(margins, [[0, 1], [0, 0]]), constant_values=FLOOR)
    canvas = tf.ensure_shape(canvas, [*FRAME.astype(int), 3])
    return canvas, before / FRAME, size / FRAME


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


def _halve_constants(graph: GraphDef) -> None:
    for node in [node for node in graph.node if node.op == "Const"]:
        value = tf.make_ndarray(node.attr["value"].tensor)
        if value.dtype != np.float32 or value.size < _HALVED_FROM or np.abs(value).max() > 1e4:
            continue
        half = graph.node.add(name=f"{node.name}_half", op="Const")
        half.attr["dtype"].type = tf.float16.as_datatype_enum
        half.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value.astype(np.float16)))
        node.op, node.input[:] = "Cast", [half.name]
        node.ClearField("attr")
        node.attr["SrcT"].type = tf.float16.as_datatype_enum
        node.attr["DstT"].type = tf.float32.as_datatype_enum
