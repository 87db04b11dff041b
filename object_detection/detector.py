"""A trained detector: `detector.json` describes it and `detector.pb` is its frozen graph.

It needs TensorFlow alone, and loads in a fraction of the time that tf-models takes to build it.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glt_tf.core import runtime
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.core.errors import InputError
from glt_tf.core.files import atomic_path, write_json
from glt_tf.data import objects
from glt_tf.data.objects import Objects
from glt_tf.data.pictures import Picture, read_picture
from glt_tf.models.saved import BUNDLED, FORMAT_VERSION, read_versioned
from glt_tf.tasks.clevr.scenes import SceneFile, describe

DESCRIPTION_FILE, GRAPH_FILE = "detector.json", "detector.pb"
INPUT = "image"
BOX_SIZE = 6  # left, top, right, bottom, width and height, as fractions of CLEVR's frame


class Found(NamedTuple):
    """One picture's objects from left to right, as arrays or tensors."""

    boxes: Any  # [objects, 4]: top, left, bottom and right, as fractions of the picture
    scores: Any  # [objects]
    scene_graph: Any  # [objects, 17]: predicted attributes and ground position
    region_features: Any  # [objects, features + BOX_SIZE]

    def objects(self, kind: str) -> Objects:
        """For a model of `kind`: `objects.SCENE_GRAPH` or `objects.REGION_FEATURES`."""
        if kind != objects.SCENE_GRAPH:
            features, boxes = np.hsplit(self.region_features, [-BOX_SIZE])
            return Objects(features, boxes, regions=self.boxes)
        features, ground = np.hsplit(self.scene_graph, [-2])
        return Objects(features, ground, describe(features), self.boxes)


class Detector:
    """See `glt_tf.core.detection.Detector`. TensorFlow is loaded when first needed.

    Args:
        name_or_dir: A folder from `object_detection.train`, or the bundled one's name.
    """

    def __init__(self, name_or_dir: str | Path = BUNDLED_DETECTOR) -> None:
        self.folder = Path(name_or_dir).expanduser()
        if not (self.folder / DESCRIPTION_FILE).is_file():
            if str(name_or_dir) != BUNDLED_DETECTOR:
                raise InputError(f"{name_or_dir}: not a finished detector: no {DESCRIPTION_FILE}")
            self.folder = BUNDLED / BUNDLED_DETECTOR
        stored = read_versioned(self.folder / DESCRIPTION_FILE)
        try:
            self.max_objects, self.feature_size = (
                int(stored[name]) for name in ("max_objects", "feature_size")
            )
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{self.folder / DESCRIPTION_FILE}: damaged") from None

    def size(self, kind: str) -> int:
        return SceneFile.size if kind == objects.SCENE_GRAPH else self.feature_size + BOX_SIZE

    def detect(self, picture: Picture) -> Found:
        """Each picture runs alone, so none affects another."""
        runtime.require_unforked()
        pixels = read_picture(picture)
        return Found(*(x.numpy() for x in self.function(pixels)))

    @cached_property
    def function(self) -> Callable[[Any], Found]:
        """From uint8 [height, width, 3] to tensors. It can be called inside another graph."""
        runtime.start_tensorflow()
        import tensorflow as tf
        from google.protobuf.message import DecodeError

        path = self.folder / GRAPH_FILE

        def run(image: tf.Tensor) -> Found:
            outputs = [f"{name}:0" for name in Found._fields]
            return Found(*tf.graph_util.import_graph_def(graph, {f"{INPUT}:0": image}, outputs))

        try:
            graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
            function = tf.function(run, [tf.TensorSpec([None, None, 3], tf.uint8)], autograph=False)
            operations = function.get_concrete_function().graph.get_operations()
        except (DecodeError, ValueError, tf.errors.OpError):
            raise InputError(f"{path}: damaged") from None
        # Loading runs no code from the folder: the graph may only compute.
        if graph.library.function or any(op.op_def.is_stateful for op in operations):
            raise InputError(f"{path}: holds operations that a detector does not use")
        with runtime.hide_native_logs():  # TensorFlow's optimiser remarks on a graph's first run.
            function(tf.zeros([1, 1, 3], tf.uint8))
        return function


def save_detector(folder: Path, graph: bytes, max_objects: int, feature_size: int) -> None:
    with atomic_path(folder / GRAPH_FILE) as partial:
        partial.write_bytes(graph)
    sizes = {"max_objects": max_objects, "feature_size": feature_size}
    write_json(folder / DESCRIPTION_FILE, {"format_version": FORMAT_VERSION, **sizes})
