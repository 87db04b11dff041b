"""Reads one scene from JSON: our own form, GQA's, Visual Genome's or CLEVR's."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data import identity
from glt_tf.data.objects import Objects
from glt_tf.data.values import Value, as_value
from glt_tf.tasks.any_scene.detected import SCORE, as_detected
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY, Glossary
from glt_tf.tasks.any_scene.scene import LabelledScene, Relation, Thing

Record = Mapping[str, Any]
MAX_LABEL = 500  # characters
_ID_FIELDS = ("id", "object_id")
_STRUCTURE = {*_ID_FIELDS, "name", "names", "attributes", "relations", "box"}
_STRUCTURE |= {"synsets", "merged_object_ids", SCORE}
_GEOMETRY = {"w": ("x", "y", "w", "h"), "3d_coords": ("3d_coords", "pixel_coords", "rotation")}
_SHARED = ("location", "weather")
# In CLEVR's files: its camera's axes, the extent of its ground, and the least gap that has a side.
_CAMERA = {"right": (0.6563113, 0.7544903), "front": (0.7544903, -0.6563113)}
_EXTENT, _GAP = 3.0, 0.2
_CLEVR = Glossary(synonyms={"yellow": ("gold", "golden"), "gray": ("silver",)})


def read_scene(record: Record, glossary: Glossary = NO_GLOSSARY) -> LabelledScene:
    """The record's own glossary adds to `glossary`. A whole file of one scene is a scene too."""
    glossary = glossary.extended(record)
    if "objects" not in record and isinstance(scenes := record.get("scenes"), list):
        if len(scenes) != 1 or not isinstance(scenes[0], Mapping):
            raise InputError(f'"scenes" holds {len(scenes)} scenes; give one of them')
        return read_scene(scenes[0], glossary)
    listed = record.get("objects")
    if isinstance(listed, Mapping):  # GQA
        listed = [{"id": id_, **_mapping(item, f"object {id_}")} for id_, item in listed.items()]
    if not isinstance(listed, list | tuple):
        raise InputError('no "objects" list')
    if len(listed) > LabelledScene.limit:
        raise InputError(f"{len(listed):,} objects, over the limit of {LabelledScene.limit:,}")
    items = [_mapping(item, f"object {index}") for index, item in enumerate(listed)]
    things = [_thing(item, index, record) for index, item in enumerate(items)]
    relations = [*_relations(record, items, things), *_sides(things)]
    shared = [(key, _text(record[key], key)) for key in _SHARED if record.get(key)]
    size = None
    if record.get("width") and record.get("height"):
        width, height = _numbers([record["width"], record["height"]], 2, "width and height")
        size = (width, height) if min(width, height) > 0 else None
    if any(thing.ground for thing in things):
        glossary = glossary.extended({"synonyms": _CLEVR.synonyms})
    scene = LabelledScene.of(things, relations, glossary, shared, size)
    if isinstance(about := record.get("detection"), Mapping) or any(
        SCORE in item for item in items
    ):
        return as_detected(scene, items, about if isinstance(about, Mapping) else {})
    is_published = isinstance(record["objects"], Mapping) or _is_genome(items)
    return dataclasses.replace(scene, is_photo=is_published and any("w" in x for x in items))


def _is_genome(items: Sequence[Record]) -> bool:
    """Visual Genome has a few objects without a name, and edges to objects that it left out."""
    return any("object_id" in item and "names" in item for item in items)


def as_labelled(found: Objects) -> LabelledScene:
    """A detector's objects have labels that end in their name, as in "large red metal cube"."""
    if isinstance(found, LabelledScene):
        return found
    if not found.size:
        raise InputError("the scene: is missing, and the model needs one")
    if not found.labels and found.count:
        raise InputError("the scene: the model needs labels, and these objects have only numbers")
    things = []
    for index, label in enumerate(found.labels):
        *values, name = label.split()
        box = None
        if found.regions is not None:
            top, left, bottom, right = found.regions[index].tolist()
            box = left, top, right - left, bottom - top
        attributes = (*((None, value) for value in values), ("shape", name))
        things.append(Thing(name, attributes, box=box, ground=tuple(found.boxes[index].tolist())))
    scene = LabelledScene.of(things, list(_sides(things)), _CLEVR, size_of_picture=(1, 1))
    rivals = tuple((chance, as_labelled(rival)) for chance, rival in found.rivals)
    return dataclasses.replace(scene, warnings=found.warnings, rivals=rivals, is_grey=found.is_grey)


def as_id(value: Any) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        raise InputError(f"an id is text or a number, not {value!r}")
    return identity.as_id(value)


def _mapping(item: Any, place: str) -> Record:
    if not isinstance(item, Mapping):
        raise InputError(f"{place} is not a JSON object")
    return item


def _thing(item: Record, index: int, record: Record) -> Thing:
    id_ = next((as_id(item[field]) for field in _ID_FIELDS if item.get(field) is not None), "")
    place = f"object {id_ or index}"
    names = item.get("name") or item.get("names") or ("3d_coords" in item and item.get("shape"))
    listed = names if isinstance(names, list | tuple) else [names] * bool(names)
    names = [text for name in listed if (text := _text(name, f"{place}'s name"))]
    names = names or ["object"] * _is_genome([item])
    if not names:
        raise InputError(f'{place} has no "name"')
    skipped = _STRUCTURE.union(*(own for key, own in _GEOMETRY.items() if key in item))
    own = {key: value for key, value in item.items() if key not in skipped}
    attributes = (*_attributes(item.get("attributes"), place), *_attributes(own, place))
    given = item.get("box") or ([item.get(key) for key in "xywh"] if "w" in item else None)
    box = _numbers(given, 4, f"{place}'s box") if given is not None else None
    if box and min(box[2:]) < 0:
        raise InputError(f"{place}'s box is x, y, width and height, and its size is negative")
    return Thing(names[0], attributes, id_, tuple(names[1:]), box, _ground(item, record, place))


def _attributes(
    given: Any, place: str, key: str | None = None
) -> Iterator[tuple[str | None, Value]]:
    if isinstance(given, Mapping):
        for name, value in given.items():
            if key and isinstance(value, Mapping):
                raise InputError(f'{place}\'s "{key}" is nested too deeply')
            yield from _attributes(value, place, f"{key} {name}" if key else _text(name, place))
    elif isinstance(given, list | tuple):
        for value in given:
            if isinstance(value, list | tuple) or (key and isinstance(value, Mapping)):
                raise InputError(f"{place}'s attributes are nested too deeply")
            yield from _attributes(value, place, key)
    elif (value := as_value(given, f"{place}'s attribute")) is not None or key:
        yield key, value


def _text(value: Any, place: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, str | Real | Decimal):
        raise InputError(f"{place} is {type(value).__name__}, not text or a number")
    if len(text := " ".join(str(value).split())) > MAX_LABEL:
        raise InputError(f"{place} is over the limit of {MAX_LABEL} characters")
    return text


def _numbers(given: Any, count: int, place: str) -> tuple[float, ...]:
    try:
        numbers = () if isinstance(given, str) else tuple(map(float, given))
    except (TypeError, ValueError, OverflowError):
        numbers = ()
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise InputError(f"{place} must be {count} finite numbers")
    return numbers


def _ground(item: Record, record: Record, place: str) -> tuple[float, ...] | None:
    if "3d_coords" not in item:
        return None
    point = _numbers(item["3d_coords"], 3, f"{place}'s 3d_coords")[:2]
    given = _mapping(record.get("directions") or {}, "directions")
    axes = [_numbers(given[n], 3, n)[:2] if n in given else axis for n, axis in _CAMERA.items()]
    return tuple((point[0] * x + point[1] * y) / _EXTENT for x, y in axes)


def _sides(things: Sequence[Thing]) -> Iterator[Relation]:
    """CLEVR's four relations, in scenes of its size. Larger ones go by position alone."""
    placed = [(index, thing.ground) for index, thing in enumerate(things) if thing.ground]
    for first, one in placed if len(placed) <= 32 else ():
        for second, other in placed:
            for axis, (more, less) in enumerate(
                (("right of", "left of"), ("in front of", "behind"))
            ):
                if one[axis] - other[axis] > _GAP / _EXTENT:
                    yield from (Relation(first, more, second), Relation(second, less, first))


def _relations(
    record: Record, items: Sequence[Record], things: Sequence[Thing]
) -> Iterator[Relation]:
    """An end is an id. Failing that, it is a name that one object has, or a place in the list."""
    places: dict[str, int | None] = {str(i): i for i in range(len(things)) if not things[i].id}
    for index, thing in enumerate(things):
        places[thing.name] = None if thing.name in places else index
    ids: dict[str, int] = {}
    for index, (thing, item) in enumerate(zip(things, items, strict=True)):
        if thing.id and ids.setdefault(thing.id, index) != index and "object_id" not in item:
            raise InputError(f'two objects have the id "{thing.id}"')
        places |= dict.fromkeys(map(as_id, _list(item, "merged_object_ids")), index)
    places |= ids
    is_genome = _is_genome(items)

    def find(edge: Record, role: str, place: str) -> int:
        given = edge.get(role, edge.get(f"{role}_id"))
        given = given.get("object_id", given.get("id")) if isinstance(given, Mapping) else given
        if given is None:
            raise InputError(f'{place} has no "{role}"')
        if (index := places.get(as_id(given), -1 if is_genome else None)) is None:
            raise InputError(f'{place}\'s {role} "{given}" is not the id of an object')
        return index

    stored = record.get("relationships")
    edges: list[tuple[int | None, Any]] = [(None, edge) for edge in _list(record, "relations")]
    edges += [(None, edge) for edge in stored] if isinstance(stored, list) else []
    edges += [(i, edge) for i, item in enumerate(items) for edge in _list(item, "relations")]
    for number, (subject, edge) in enumerate(edges):
        place = f"relation {number}"
        if isinstance(edge, list | tuple) and len(edge) == 3:
            edge = dict(zip(("subject", "name", "object"), edge, strict=True))
        name = _mapping(edge, place).get("name", edge.get("predicate"))
        if name is None:
            raise InputError(f'{place} has no "name"')
        subject = find(edge, "subject", place) if subject is None else subject
        target = find(edge, "object", place)
        if min(subject, target) >= 0:
            yield Relation(subject, _text(name, f"{place}'s name"), target)


def _list(holder: Record, field: str) -> Sequence[Any]:
    listed = holder.get(field) or ()
    if isinstance(listed, Mapping):  # Some of GQA's files number an object's relations.
        return list(listed.values())
    if not isinstance(listed, list | tuple):
        raise InputError(f'"{field}" is not a list')
    return listed
