"""COCO's annotations and results, as a scene for each picture."""

import collections
from collections.abc import Mapping
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.identity import as_id, stem_of
from glt_tf.tasks.any_scene.language.words import noun_forms
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.fields import Json
from glt_tf.tasks.any_scene.reading.unread import require_all_read

_LISTS = ("images", "categories", "annotations")
_BOOKKEEPING = {"id", "image_id", "file_name", "category_id", "bbox", "area", "ignore"}
_BOOKKEEPING |= {"segmentation", "score", "category_name"}
_EITHER_JOIN = (
    'The results\' "image_id" was taken as an id, though it also fits the names of other pictures.'
)


def is_coco(found: object) -> bool:
    """Whether it is a whole data set, or a list of results."""
    if isinstance(found, Mapping):
        rows = found.get("annotations")
        return f.is_list(rows) and ("categories" in found or "images" in found or is_coco(rows))
    first = found[:9] if f.is_list(found) else ()
    return any(isinstance(x, Mapping) and {"category_id", "bbox"} <= x.keys() for x in first)


def coco_scenes(found: object, annotations: Json) -> list[dict[str, Any]]:
    """Results alone take their pictures and their classes' names from `annotations`."""
    own = found if isinstance(found, Mapping) else {"annotations": found}
    require_all_read(f.without(own, _LISTS))
    lists = {**annotations, **own}
    categories = {as_id(row.get("id")): row for row in _rows(lists, "categories")}
    images = {as_id(row.get("id")): row for row in _rows(lists, "images")}
    rows = _rows(lists, "annotations")
    ids, warnings = _pictures(rows, images, is_whole="images" in own)
    listed: dict[str, list[Json]] = collections.defaultdict(list, {id_: [] for id_ in images})
    for id_, row in zip(ids, rows, strict=True):
        parts = f.members(row["segments_info"]) if "segments_info" in row else [row]  # panoptic
        listed[id_] += [_object(f.as_mapping(x, "a segment"), categories) for x in parts]
        if id_ not in images and row.get("file_name"):
            images[id_] = {"file_name": row["file_name"]}
    about = {"classes": [row.get("name") for row in categories.values()], "warnings": warnings}
    shared = {"kinds": _kinds(categories), "detection": about}
    scenes = []
    for id_, objects in listed.items():
        image = images.get(id_, {})
        scene = {"id": id_, "width": image.get("width"), "height": image.get("height")}
        scenes.append(scene | shared | {"image": image.get("file_name"), "objects": objects})
    return scenes


def _rows(lists: Json, key: str) -> list[Json]:
    rows = enumerate(f.members(lists.get(key)), 1)
    return [f.as_mapping(row, f'row {number} of "{key}"') for number, row in rows]


def _pictures(rows: list[Json], images: Json, is_whole: bool) -> tuple[list[str], list[str]]:
    """Each row's picture's id, and any warning. Ultralytics gives a file's stem as `image_id`."""
    given = [as_id(row.get("image_id", "")) for row in rows]
    if is_whole or not images:
        return [id_ or _stem(x.get("file_name")) for id_, x in zip(given, rows, strict=True)], []
    by_stem = collections.defaultdict(list)
    for id_, image in images.items():
        by_stem[_stem(image.get("file_name"))].append(id_)
    unnamed = {id_ for id_, row in zip(given, rows, strict=True) if not row.get("file_name")}
    fit_stems = all(_stem(id_) in by_stem for id_ in unnamed)
    are_stems = fit_stems and not unnamed <= images.keys()
    ids = []
    for id_, row in zip(given, rows, strict=True):
        name = row.get("file_name") or (id_ if are_stems or id_ not in images else None)
        fitting = by_stem.get(_stem(name), []) if name else [id_]
        if len(fitting) > 1:
            fitting = [x for x in fitting if name == images[x].get("file_name")] or fitting
        if len(fitting) > 1 or (not fitting and id_ in images):
            raise InputError(f"the annotations have {len(fitting) or 'no'} pictures named {name}")
        ids.append(fitting[0] if fitting else id_)
    differs = fit_stems and not are_stems and any(by_stem[_stem(x)] != [x] for x in unnamed)
    return ids, [_EITHER_JOIN] if differs else []


def _stem(name: Any) -> str:
    stem = stem_of(name) if isinstance(name, str) else ""
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem


def _object(row: Json, categories: Json) -> Json:
    number = as_id(row.get("category_id"))
    name = categories.get(number, {}).get("name") or row.get("category_name")
    if row.get("category_id") is None and not (name or f.has_any(row, (*f.NAMES, "label"))):
        raise InputError('an annotation has no "category_id"')
    if number in categories and not name:
        raise InputError(f'category {number} has no "name"')
    if categories and not name:
        raise InputError(
            f'category {number} is not among the "categories", so every name may be shifted; '
            "number the results' classes as the annotations do"
        )
    rest = f.without(row, _BOOKKEEPING)
    named = {"name": name} if name else {"category_id": row.get("category_id")}
    return rest | named | {"xywh": row.get("bbox"), "detection_score": row.get("score", 1)}


def _kinds(categories: Json) -> dict[str, list[str]]:
    kinds = collections.defaultdict(list)
    for row in categories.values():
        kind, name = row.get("supercategory"), row.get("name")
        if isinstance(kind, str) and isinstance(name, str) and kind not in ("", "none", name):
            kinds[kind].append(name)
    # Roboflow gives every class its project's name, as "cars" for a car and a truck.
    return {
        kind: names
        for kind, names in kinds.items()
        if {*noun_forms(kind.lower())}.isdisjoint(map(str.lower, names))
    }
