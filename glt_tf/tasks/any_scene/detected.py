"""Scenes whose objects are a detector's guesses, from its own output or from COCO's format."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.detections import FOREIGN, other_readings
from glt_tf.data.identity import as_id
from glt_tf.tasks.any_scene.glossary import forms
from glt_tf.tasks.any_scene.language.words import label_words
from glt_tf.tasks.any_scene.scene import LabelledScene, Relation

SCORE = "detection_score"
_MIN_SCORE = 0.5
_UNNAMED = "Its classes have numbers and no names; give the COCO annotation file as --glossary."


def as_detected(whole: LabelledScene, items: Sequence[Mapping], about: Mapping) -> LabelledScene:
    """The likely objects of `whole`, whose JSON is `items`. `about` is the scene's "detection"."""
    scores = np.array([_share(item.get(SCORE, 1), SCORE) for item in items])
    kept = scores >= _share(about.get("min_score", _MIN_SCORE), "min_score")
    listed = about.get("classes")
    named = [*(listed if isinstance(listed, list) else ()), *(x.name for x in whole.things)]
    classes = tuple(dict.fromkeys(map(str, named)))
    phrases = list(map(label_words, classes))
    phrases += [other for phrase in phrases for other in whole.glossary.synonyms_of(phrase)]
    parts = (part for phrase in phrases for part in (phrase, *zip(phrase)))
    words = frozenset(" ".join(form) for part in parts for form in forms(part))
    # As kinds, they are names even in a picture that has none of them.
    glossary = whole.glossary.extended(
        {"kinds": {" ".join(form): [] for phrase in phrases for form in forms(phrase)}}
    )

    def only(chosen: np.ndarray) -> LabelledScene:
        places = {old: new for new, old in enumerate(np.flatnonzero(chosen).tolist())}
        edges = (edge for edge in whole.relations if {edge.subject, edge.object} <= places.keys())
        relations = [Relation(places[a], name, places[b]) for a, name, b in edges]
        rest = glossary, whole.shared, whole.size_of_picture
        scene = LabelledScene.of([whole.things[index] for index in places], relations, *rest)
        return dataclasses.replace(scene, elsewhere=words, classes=classes)

    return dataclasses.replace(
        only(kept),
        rivals=tuple((chance, only(other)) for chance, other in other_readings(scores, kept)),
        is_grey=bool(about.get("is_grey")),
        warnings=(FOREIGN,) * bool(about.get("is_foreign"))
        + (_UNNAMED,) * bool(about.get("is_unnamed")),
    )


def is_coco(found: Any) -> bool:
    """Whether a file's JSON is a list of results, or a whole data set."""
    rows = found.get("annotations") if isinstance(found, dict) else found
    is_whole = isinstance(found, dict) and "categories" in found
    return isinstance(rows, list) and (is_whole or any("bbox" in x for x in _records(rows[:9])))


def coco_scenes(found: Any, annotations: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A scene for each image. Results alone take their names and sizes from `annotations`."""
    lists = {**annotations, **(found if isinstance(found, dict) else {"annotations": found})}
    names = {as_id(row.get("id")): row.get("name") for row in _records(lists.get("categories"))}
    images = {as_id(row.get("id")): row for row in _records(lists.get("images"))}
    boxes: dict[str, list[dict]] = collections.defaultdict(list, {id_: [] for id_ in images})
    for row in _records(lists["annotations"]):
        boxes[as_id(row.get("image_id"))].append(row)
    for id_, rows in boxes.items():
        named = [names.get(as_id(x.get("category_id"))) or x.get("category_name") for x in rows]
        listed = [
            {
                "name": name or f"class {as_id(row.get('category_id'))}",
                "box": row.get("bbox"),
                SCORE: row.get("score", 1),
            }
            for name, row in zip(named, rows, strict=True)
            if row.get("iscrowd") not in (1, "1") and _has_area(row.get("bbox"))
        ]
        image = images.get(id_, {})
        scene = {"id": id_, "width": image.get("width"), "height": image.get("height")}
        scene |= {"image": image["file_name"]} if image.get("file_name") else {}
        about = {"classes": list(names.values()), "is_unnamed": not all(named)}
        yield scene | {"detection": about, "objects": listed}


def _has_area(box: Any) -> bool:
    """What is no box at all is left for the scene's reader to refuse."""
    sides = box[2:] if isinstance(box, list) else ()
    return not any(isinstance(side, Real | Decimal) and float(side) <= 0 for side in sides)


def _records(rows: Any) -> list[dict]:
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _share(given: Any, name: str) -> float:
    if not (isinstance(given, Real | Decimal) and 0 <= float(given) <= 1):
        raise InputError(f'"{name}" is {given!r}, and must be a number from 0 to 1')
    return float(given)
