"""CLEVR's solids, from what a detector saw."""

import dataclasses

import numpy as np

from glt_tf.data.detections import BOX_SIZE, Detections, other_readings
from glt_tf.data.objects import SCENE_GRAPH_SIZE, Objects
from glt_tf.tasks.clevr.scenes import describe


def read_detections(seen: Detections) -> Objects:
    """From a scene graph's vectors, or from region features that end in a box."""

    def only(kept: np.ndarray) -> Objects:
        vectors, regions = seen.vectors[kept], seen.boxes[kept]
        if vectors.shape[1] != SCENE_GRAPH_SIZE:
            features, boxes = np.hsplit(vectors, [-BOX_SIZE])
            return Objects(features, boxes, regions=regions)
        features, ground = np.hsplit(vectors, [-2])
        return Objects(features, ground, describe(features), regions)

    rivals = tuple((chance, only(kept)) for chance, kept in other_readings(seen.scores, seen.kept))
    return dataclasses.replace(only(seen.kept), rivals=rivals, is_grey=seen.is_grey)
