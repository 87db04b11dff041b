"""Makes a scene of what a detector saw, and weighs an answer by the detections behind it."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glt_tf.answering.rows import Row
from glt_tf.core.answer import Answer
from glt_tf.data import objects
from glt_tf.data.detections import BOX_SIZE, FOREIGN, Detections, other_readings
from glt_tf.data.objects import Objects
from glt_tf.tasks.any_scene.detected import SCORE
from glt_tf.tasks.clevr.scenes import describe


def as_objects(vectors: np.ndarray, regions: np.ndarray, kind: str) -> Objects:
    """CLEVR's solids, from vectors of this `kind`."""
    if kind != objects.SCENE_GRAPH:
        features, boxes = np.hsplit(vectors, [-BOX_SIZE])
        return Objects(features, boxes, regions=regions)
    features, ground = np.hsplit(vectors, [-2])
    return Objects(features, ground, describe(features), regions)


def as_scene(seen: Detections, kind: str) -> Objects:
    """A labelled scene if the detector has classes, and else objects of this `kind`."""
    if seen.has_classes:
        from glt_tf.tasks.any_scene.formats import read_scene

        return read_scene(as_record(seen))

    def of(kept: np.ndarray) -> Objects:
        return as_objects(seen.vectors[kept], seen.boxes[kept], kind)

    rivals = tuple((chance, of(kept)) for chance, kept in other_readings(seen.scores, seen.kept))
    warnings = (FOREIGN,) * seen.is_foreign
    return dataclasses.replace(
        of(seen.kept), rivals=rivals, is_grey=seen.is_grey, warnings=warnings
    )


def as_record(seen: Detections) -> dict[str, Any]:
    """The named boxes as a labelled scene in JSON."""
    height, width = seen.size
    listed = []
    for name, box, score in zip(seen.names, seen.boxes, seen.scores.tolist(), strict=True):
        top, left, bottom, right = (box * (seen.size * 2)).tolist()
        extent = [round(x, 1) for x in (left, top, right - left, bottom - top)]
        listed.append({"name": name, "box": extent, SCORE: score})
    about = {"min_score": seen.min_score, "is_foreign": seen.is_foreign, "is_grey": seen.is_grey}
    scene = {"width": width, "height": height, **seen.about.get("glossary", {})}
    return scene | {"detection": about | {"classes": seen.about["classes"]}, "objects": listed}


def tempered(
    rows: Sequence[Row], answers: Sequence[Answer], guess: Callable[[list[Row]], Sequence[Answer]]
) -> list[Answer]:
    """Each confidence times the chance that no detection which would change the answer is wrong.

    It finds those by asking again about each of a scene's `rivals`.
    """
    doubts = [
        (index, chance, (text, rival))
        for index, (text, scene) in enumerate(rows)
        for chance, rival in (scene.rivals if answers[index].confidence else ())
    ]
    results = list(answers)
    others = guess([row for *_, row in doubts]) if doubts else ()
    for (index, chance, _), other in zip(doubts, others, strict=True):
        if other.answer != (answer := results[index]).answer:
            lower = (answer.confidence or 0) * (1 - chance)
            results[index] = dataclasses.replace(answer, confidence=lower)
    return results
