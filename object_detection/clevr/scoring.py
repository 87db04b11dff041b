"""Scores a detector's boxes, attributes and relations against scene graphs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import optimize

from glt_tf.data.detections import Detections
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.scenes import attribute_values
from object_detection.clevr.labels import Labelled

MIN_OVERLAP = 0.5  # intersection over union, for a box to count as found


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of boxes [n, 4] and [m, 4]. [n, m]"""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    shared = (high - low).clip(0).prod(axis=-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=-1) for boxes in (first, second)]
    return np.asarray(shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1e-12))


def score(pairs: Iterable[tuple[Labelled, Detections]]) -> dict[str, Any]:
    """Boxes are matched one to one. Attributes and relations are scored on the matches."""
    images = true = detected = matched = relations = related = 0
    right, overlap = np.zeros(len(world.ATTRIBUTES)), 0.0
    for item, seen in pairs:
        table = overlaps(item.boxes, seen.boxes[seen.kept])
        rows, columns = optimize.linear_sum_assignment(table * (table >= MIN_OVERLAP), True)
        close = table[rows, columns] >= MIN_OVERLAP
        rows, columns = rows[close], columns[close]
        images, true, detected = images + 1, true + table.shape[0], detected + table.shape[1]
        matched, overlap = matched + len(rows), overlap + float(table[rows, columns].sum())
        features, ground = np.hsplit(seen.vectors[seen.kept][columns], [-2])
        right += (attribute_values(features) == item.scene.values[rows]).sum(axis=0)
        first, second = np.triu_indices(len(rows), 1)
        sides = [x[first] > x[second] for x in (ground, item.scene.ground[rows])]
        relations, related = relations + sides[0].size, related + int((sides[0] == sides[1]).sum())
    return {
        "images": images,
        "objects": true,
        "f1": 2 * matched / max(true + detected, 1),
        "precision": matched / max(detected, 1),
        "recall": matched / max(true, 1),
        "mean_overlap": overlap / max(matched, 1),
        "attributes": dict(zip(world.ATTRIBUTES, (right / max(matched, 1)).tolist(), strict=True)),
        "relations": related / max(relations, 1),
    }


def format_scores(scores: dict[str, Any]) -> str:
    attributes = ", ".join(f"{name} {value:.2%}" for name, value in scores["attributes"].items())
    return (
        f"{scores['objects']:,} objects in {scores['images']:,} images\n"
        f"Boxes: F1 {scores['f1']:.4f}, precision {scores['precision']:.2%}, "
        f"recall {scores['recall']:.2%}, mean overlap {scores['mean_overlap']:.2f}\n"
        f"Attributes: {attributes}\nRelations: {scores['relations']:.2%}"
    )
