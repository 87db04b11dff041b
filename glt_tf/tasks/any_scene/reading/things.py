"""Reads a scene's objects: their names, ids, boxes, scores and attributes."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.values import MAX_LENGTH, Value, as_value
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.boxes import Box, require_sure, take_box
from glt_tf.tasks.any_scene.reading.fields import Fields, Json
from glt_tf.tasks.any_scene.scene import Thing

MIN_SCORE = 0.5
_OUTLINES = {"segmentation", "segments", "mask", "keypoints", "numkeypoints", "detectionid"}
_RENDERING = {"3dcoords", "pixelcoords", "rotation"}  # CLEVR's
_LIKE_SCORE = re.compile(r"(score|conf|confidence|prob|probability|logit)s?$")
_TITLES = (*f.NAMES, "label")
_OUTER_NAMES = tuple(x for x in (*f.NAMES, *f.CLASSES) if x != "type")  # A "type" may be "node".
_STRUCTURE = {*f.IDS, *f.NAMES, *f.ATTRIBUTES, *f.RELATIONS, "box", "bbox", f.SCORES[0]}


@dataclasses.dataclass
class Item:
    """One object, as far as it can be read without the others.

    Attributes:
        place: What a message calls it.
        fields: What is left of it, which becomes its attributes.
        ids: All by which an edge may name it.
        names: Its name, then its further names.
        stated: What it gives as its "attributes".
        edges: What it gives as its "relations".
        point: CLEVR's "3d_coords".
        is_unnamed: Whether its class has only a number.
        is_genome: Whether it is one of Visual Genome's, whose files have known flaws.
    """

    place: str
    fields: Fields
    id: str = ""
    ids: list[str] = dataclasses.field(default_factory=list)
    names: list[str] = dataclasses.field(default_factory=list)
    stated: list[Any] = dataclasses.field(default_factory=list)
    edges: list[Any] = dataclasses.field(default_factory=list)
    box: Box | None = None
    point: tuple[float, ...] | None = None
    score: float | None = None
    is_crowd: bool = False
    is_unnamed: bool = False
    is_genome: bool = False

    def remove(self, key: object) -> None:
        """Makes a key no attribute. What the user gave is not changed."""
        self.fields.rest.pop(key, None)
        self.stated = [f.without(x, [key]) if isinstance(x, Mapping) else x for x in self.stated]

    def thing(self, ground: tuple[float, ...] | None) -> Thing:
        parts = *self.stated, self.fields.rest
        attributes = [pair for part in parts for pair in _attributes(part, self.place)]
        box = self.box.sized() if self.box else None
        return Thing(self.names[0], tuple(attributes), self.id, tuple(self.names[1:]), box, ground)


def read_items(
    listed: Sequence[Json], noun: str, classes: Json, size: tuple[float, float] | None
) -> list[Item]:
    """`noun` is "row" or "node" if the objects are called so, and `classes` names class numbers."""
    items = [_item(given, index, classes) for index, given in enumerate(listed)]
    boxed = [(item, item.box) for item in items if item.box]
    for (item, _), box in zip(boxed, require_sure([box for _, box in boxed], size), strict=True):
        item.box = box
    if noun == "row" and items and not any(item.names for item in items):
        _name_by_first_column(items)
    is_taken = any(item.fields.has([noun]) for item in items)  # by an attribute
    for item in items:
        if not item.names and noun == "node" and f.as_number(item.id) is None and item.id:
            item.names = [item.id]
        if noun and not (item.names and (is_taken or item.box)):
            item.names.append(noun)
        if not item.names:
            raise InputError(f'{item.place} has no "name"')
    _require_no_scores(items)
    return items


def _opened(given: Json) -> Fields:
    """Graph libraries keep a node's name with its attributes, in one field."""
    fields = Fields(given)
    if not fields.has(_OUTER_NAMES):
        for name in (*f.ATTRIBUTES, "data"):
            if f.has_any(fields.get([name]), (*f.NAMES, *f.IDS, "label")):
                return Fields(dict(fields.take([name])) | fields.rest)
    return fields


def _item(given: Json, index: int, classes: Json) -> Item:
    fields = _opened(given)
    is_genome = "synsets" in given or ("object_id" in given and "names" in given)
    ids = [f.as_id(fields.rest[key]) for key in fields.find_all(f.IDS)]
    item = Item(f"object {ids[0] if ids else index}", fields, is_genome=is_genome)
    item.id = ids[0] if ids else ""
    fields.take(f.IDS)
    item.ids = [*ids, *map(f.as_id, f.members(fields.take(["mergedobjectids"])))]
    fields.drop({"id", "objectid", "synsets"})
    item.box = take_box(fields, item.place)
    if (point := fields.get(["3dcoords"])) is not None:
        item.point = f.as_numbers(point, 3, f"{item.place}'s 3d_coords")
        fields.drop(_RENDERING)
    _take_names(item, classes)
    if key := fields.find(f.SCORES if item.box else f.SCORES[:1]):
        item.score = f.as_share(fields.rest.pop(key), f'{item.place}\'s "{key}"')
    if item.box or item.score is not None:
        item.is_crowd = bool(f.as_number(fields.take(["iscrowd"])))
        fields.drop(_OUTLINES)
    for key in fields.find_all(f.ATTRIBUTES):
        if f.is_nested(f.as_python(fields.rest[key])) or f.plain(key) == "attributes":
            item.stated.append(f.as_python(fields.rest.pop(key)))
    for key in fields.find_all(f.EDGES):
        listed = fields.rest[key]
        is_sure = f.plain(key) in f.RELATIONS and f.is_nested(listed)  # "links" may be addresses.
        if is_sure or any(map(f.is_nested, f.members(listed))):
            item.edges.append(fields.rest.pop(key))
    fields.rest = {
        key: value
        for key, value in fields.rest.items()
        if value is not None or f.plain(key) not in _STRUCTURE
    }
    return item


def _take_names(item: Item, classes: Json) -> None:
    """A field such as "type" may name an object. Without a box, it stays an attribute too."""
    fields, place = item.fields, f"{item.place}'s name"
    while not item.names and (given := fields.take(f.NAMES)) is not None:
        item.names = _labels(given, place)
    fields.drop({"names"})
    for name in f.CLASSES:
        if item.names:
            break
        given = fields.get([name])
        if f.as_number(given) is None and not isinstance(given, Mapping):
            item.names = _labels(given, place)
        if item.names and item.box:
            fields.drop({name})
    keys = fields.find_all(f.CLASS_NUMBERS) if item.box else []
    numbered = [f.plain(key) for key in keys if f.as_number(fields.rest[key]) is not None]
    if numbered and not item.names:
        number = f.as_id(fields.get(numbered))
        if classes and number not in classes:
            raise InputError(f"{item.place} is of class {number}, which has no name")
        item.names = [f.as_label(classes.get(number), place) or f"class {number}"]
        item.is_unnamed = not classes
    fields.drop(numbered)
    if not item.names and item.point:
        item.names = _labels(fields.get(["shape"]), place)
    if not item.names and item.is_genome:  # It has a few objects without a name.
        item.names = ["object"]


def _name_by_first_column(items: Sequence[Item]) -> None:
    """The first column of words names a table's rows if it tells them apart, as "City" may."""
    for key in items[0].fields.rest:
        cells = [item.fields.rest.get(key) for item in items]
        words = [cell for cell in cells if isinstance(cell, str) and cell[:1].isalpha()]
        if len(set(words)) == len(items):
            for item, word in zip(items, words, strict=True):
                item.names = _labels(word, f"{item.place}'s name")
        if words:
            return


def _labels(given: object, place: str) -> list[str]:
    return [label for each in f.as_list(given) if (label := f.as_label(each, place))]


def _require_no_scores(items: Sequence[Item]) -> None:
    """A low "score" may be a poor pupil's, and beside a box a "blur_score" may be anything."""
    unscored = [item for item in items if item.score is None]
    found = {key for x in items for key in x.fields.find_all(f.SCORES)}
    found |= {k for x in unscored if x.box for k in x.fields.rest if _LIKE_SCORE.search(f.plain(k))}
    for key in sorted(found, key=str):
        numbers = [x for item in items if (x := f.as_number(item.fields.rest.get(key)))]
        if numbers and 0 < min(numbers) < MIN_SCORE and max(numbers) <= 1:
            raise InputError(
                f'"{key}" may say how sure a detector is; call it "detection_score" if so, '
                'and else give it another name or put it under "attributes"'
            )


def _attributes(given: Any, place: str, key: str = "") -> Iterator[tuple[str | None, Value]]:
    given = f.as_python(given)
    if key and f.is_mapping(given):
        given = _unscored(given)
    if f.is_mapping(given):
        if key and f.has_any(given, _TITLES) and {*map(f.plain, given)} - {*_TITLES, *f.IDS}:
            raise InputError(
                f'{place}\'s "{key}" looks like another object; list it under "objects" and give '
                "a relation to it, or give only its name"
            )
        for name, value in given.items():
            if key and f.is_mapping(value):
                raise InputError(f'{place}\'s "{key}" is nested too deeply')
            is_own = key and f.plain(name) in ("value", "amount")  # as beside a "unit"
            if len(label := key if is_own else " ".join(f"{key} {name}".split())) > MAX_LENGTH:
                raise InputError(f"{place} has a key over the limit of {MAX_LENGTH} characters")
            yield from _attributes(value, place, label)
    elif f.is_list(given):
        for value in given:
            if f.is_list(value) or (key and isinstance(value, Mapping)):
                raise InputError(f'{place}\'s "{key or "attributes"}" is nested too deeply')
            yield from _attributes(_as_keyed(value), place, key)
    elif (value := as_value(given, f"{place}'s {key or 'attribute'}")) is not None or key:
        yield key or None, value


def _as_keyed(given: Any) -> Any:
    """In a list, {"name": "color", "value": "red"} is one attribute."""
    if not isinstance(given, Mapping):
        return given
    fields = Fields(given)
    if not (fields.has(("name", "key")) and fields.has(("value", "val"))):
        return _unscored(given)
    key, value = str(fields.take(("name", "key"))), fields.take(("value", "val"))
    return {key: {"value": value, **fields.rest} if fields.rest else value}


def _unscored(given: Json) -> Any:
    """{"name": "blue", "score": 0.9} is "blue", and with a low score it is None."""
    fields = Fields(given)
    score, value = f.as_number(fields.take(f.SCORES)), fields.take(("value", *_TITLES))
    if score is None or value is None or not 0 <= score <= 1:
        return given
    if score < MIN_SCORE:
        return None
    return given if fields.rest else value
