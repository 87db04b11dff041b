"""COCO's average precision, from pycocotools."""

import collections
import contextlib
import io
from collections.abc import Iterable
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.detections import Detections
from object_detection.annotations.annotated import Annotated, class_key

_COCO_DETECTIONS = 100  # of a class in a picture, unless a picture has more boxes than that


def score(pairs: Iterable[tuple[Annotated, Detections]]) -> dict[str, Any]:
    """Means are over the classes that have a box. "map" is over overlaps from 0.5 to 0.95.

    A difficult box counts neither way, as in Pascal VOC.
    """
    try:
        from pycocotools.cocoeval import COCOeval
    except ImportError:
        raise InputError('scoring boxes needs pycocotools: pip install ".[detector]"') from None
    truths: list[dict[str, Any]] = []
    found: list[dict[str, Any]] = []
    images = most = 0
    for images, (item, seen) in enumerate(pairs, 1):
        most = max(most, len(item.boxes))
        for index, (name, box) in enumerate(zip(item.names, item.boxes, strict=True)):
            truths.append(_row(images, name, box, item.size, iscrowd=0))
            if index in item.difficult:  # COCO ignores a box whose area is out of its range.
                truths[-1]["area"] = -1
        truths += [_row(images, name, box, item.size, iscrowd=1) for name, box in item.crowds]
        for name, box, chance in zip(seen.names, seen.boxes, seen.scores, strict=True):
            found.append(_row(images, name, box, item.size, score=float(chance)))
    counted = [row["category_id"] for row in truths if not row["iscrowd"] and row["area"] >= 0]
    names = sorted({class_key(name): name for name in counted}.values())
    counts = collections.Counter(map(class_key, counted))
    if not names:
        return {"images": images, "objects": 0, "map": 0.0, "map_50": 0.0, "by_class": {}}
    with contextlib.redirect_stdout(io.StringIO()):
        run = COCOeval(_indexed(truths, names, images), _indexed(found, names, images), "bbox")
        run.params.maxDets = [max(_COCO_DETECTIONS, most)]
        run.evaluate()
        run.accumulate()
    precision = run.eval["precision"][..., 0, 0]  # [overlaps, recalls, classes]
    by_class = {
        name: {"objects": counts[class_key(name)], **_means(precision[..., index])}
        for index, name in enumerate(names)
    }
    return {"images": images, "objects": len(counted), **_means(precision), "by_class": by_class}


def format_scores(scores: dict[str, Any]) -> str:
    lines = [f"{scores['objects']:,} objects in {scores['images']:,} images"]
    lines.append(f"{'Class':<26}{'Objects':>10}{'AP at 0.5':>12}{'AP 0.5-0.95':>14}")
    for name, row in [*scores["by_class"].items(), ("Mean (mAP)", scores)]:
        lines.append(f"{name:<26}{row['objects']:>10,}{row['map_50']:>12.3f}{row['map']:>14.3f}")
    return "\n".join(lines)


def _means(precision: np.ndarray) -> dict[str, float]:
    return {"map_50": float(precision[0].mean()), "map": float(precision.mean())}


def _row(image: int, name: str, box: np.ndarray, size: tuple[int, int], **more: float) -> dict:
    top, left, bottom, right = (box * (size * 2)).tolist()
    bbox = [left, top, right - left, bottom - top]
    return {"image_id": image, "category_id": name, "bbox": bbox, "area": bbox[2] * bbox[3], **more}


def _indexed(rows: list[dict[str, Any]], names: list[str], images: int) -> Any:
    from pycocotools.coco import COCO

    ids = {class_key(name): index for index, name in enumerate(names)}
    index = COCO()
    index.dataset = {
        "images": [{"id": number} for number in range(1, images + 1)],
        "categories": [{"id": number} for number in ids.values()],
        "annotations": [
            row | {"id": number, "category_id": ids[class_key(row["category_id"])]}
            for number, row in enumerate(rows, 1)
            if class_key(row["category_id"]) in ids
        ],
    }
    index.createIndex()
    return index
