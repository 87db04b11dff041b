"""Finds the scenes in whatever a user gives: a document, a table or a graph."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.tasks.any_scene.glossary import PARTS
from glt_tf.tasks.any_scene.language.words import label_words
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.boxes import LISTED, take_box
from glt_tf.tasks.any_scene.reading.coco import coco_scenes, is_coco
from glt_tf.tasks.any_scene.reading.edges import as_edge, ends_of, is_edge, is_relation
from glt_tf.tasks.any_scene.reading.fields import Fields, Json
from glt_tf.tasks.any_scene.reading.tables import column_rows, frame_rows, json_rows
from glt_tf.tasks.any_scene.reading.unread import OBJECT_KEYS, require_all_read

INHERITED = ("photograph", "id2label")  # what a file may say once for all its scenes
_SCENE_KEYS = ("sceneid", "imageid")
_PICTURE_KEYS = ("image", "filename", "imagefilename", "imagename", "imagepath", "frame")
_NOT_COLUMNS = {*f.EDGES, *f.ABOUT_FILE, "size", "imagesize"}
_SAMPLE = 20  # items that show what a list holds
_DEEPEST = 3


def find_scenes(given: Any, annotations: Json | None = None) -> tuple[list[Any], Json]:
    """Each scene as JSON, which may be faulty, and the glossary that they share.

    Args:
        given: A JSON document, a data frame or a NetworkX graph.
        annotations: COCO's, for results that have only the numbers of classes and pictures.
    """
    if hasattr(given, "is_directed"):
        return [_from_networkx(given)], {}
    if (rows := frame_rows(given)) is not None:
        return scenes_of_rows(rows, annotations), {}
    if not f.is_nested(given):
        raise InputError(
            "a scene must be a dict, a list, a data frame, a graph or an Objects, "
            f"not {type(given).__name__}"
        )
    scenes = coco_scenes(given, annotations or {}) if is_coco(given) else _scenes_in(given)
    if not isinstance(given, Mapping) or (len(scenes) == 1 and scenes[0] is given):
        return scenes, {}
    shared = {key: given[key] for key in INHERITED if key in given}
    scenes = [shared | dict(x) if shared and isinstance(x, Mapping) else x for x in scenes]
    return scenes, {part: given[part] for part in PARTS if isinstance(given.get(part), Mapping)}


def scenes_of_rows(rows: Sequence[Any], annotations: Json | None = None) -> list[Any]:
    """One scene, unless the rows say which scene or picture each is of."""
    if is_coco(rows):
        return coco_scenes(rows, annotations or {})
    if rows and all(map(_is_triple, rows)):
        return [{"relations": rows}]
    first = Fields(rows[0] if rows and isinstance(rows[0], Mapping) else {})
    has_box = bool(take_box(Fields(first.rest), "object 0"))
    names = (*_SCENE_KEYS, *_PICTURE_KEYS) if has_box else _SCENE_KEYS
    keys = [key for name in names if (key := first.find([name])) is not None]
    if not keys:
        return [{"rows": rows}]
    groups = collections.defaultdict(list)
    for number, row in enumerate(rows, 1):
        if f.as_mapping(row, f"row {number}").get(keys[0]) is None:
            raise InputError(f'row {number} has no "{keys[0]}"')
        groups[f.as_id(row[keys[0]])].append(row)
    if not has_box and len(groups) == len(rows) > 1:  # a table of pictures
        return [{"rows": rows}]
    return [
        {"id": id_, **{key: own[0].get(key) for key in keys}}
        | {"rows": [f.without(row, keys) for row in own]}
        for id_, own in groups.items()
    ]


def objects_key(fields: Fields) -> Any:
    """The key under which a scene has its objects, or None."""
    for name in (*f.OBJECTS, *f.LOOSE_OBJECTS):
        listed = f.as_python(fields.get([name]))
        if f.is_nested(listed) and (name in f.OBJECTS or not _holds_scenes(listed)):
            return fields.find([name])
    return None


def is_scene(given: object) -> bool:
    """As against an object, which may have "relations", "attributes" and "items" too."""
    if not isinstance(given, Mapping):
        return False
    fields = Fields(given)
    if f.is_nested(fields.get(f.OBJECTS)):
        return True
    if fields.has((*f.NAMES, *f.CLASSES)):  # A detector's "names" are those of its classes.
        return f.is_nested(fields.get(f.CLASS_NAMES)) and _boxes(given) is not None
    listed = f.members(fields.get((*f.LOOSE_OBJECTS, *f.ATTRIBUTES)))[:_SAMPLE]
    has_objects = any(f.has_any(x, (*f.IDS, *f.NAMES, *LISTED)) for x in listed)
    return has_objects or f.is_nested(fields.get(f.EDGES)) or _boxes(given) is not None


def _boxes(scene: Json) -> Sequence[Any] | None:
    fields = Fields(scene)
    boxes = f.as_python(fields.get(["boxes", "bboxes", "predboxes", "xyxy"]))
    is_one = fields.has(["xyxy"]) and not all(map(f.is_nested, f.members(boxes)))
    return boxes if f.is_list(boxes) and not is_one else None


def _holds_scenes(given: object) -> bool:
    return any(map(is_scene, f.members(given)[:_SAMPLE]))


def _holds_objects(given: object) -> bool:
    return f.is_list(given) and any(f.has_any(x, OBJECT_KEYS) for x in given[:_SAMPLE])


def _scenes_in(given: Any, depth: int = 0) -> list[Any]:
    if f.is_list(given):
        if any(map(_holds_objects, given[:_SAMPLE])) and not all(map(_is_triple, given)):
            return [{"rows": own} for own in given]  # a detector's results for a batch
        return list(map(_with_rows, given)) if _holds_scenes(given) else scenes_of_rows(given)
    fields = Fields(given)
    if f.is_nested(listed := fields.take(["scenes"])):
        require_all_read(fields.rest)
        return _by_id(listed, depth) if isinstance(listed, Mapping) else list(listed)
    if objects_key(fields) is None and f.is_nested(elements := given.get("elements")):  # Cytoscape
        own = elements if is_scene(elements) else {"nodes": elements}
        return [f.without(given, ("elements", "data", "style", "layout", "renderer")) | dict(own)]
    if objects_key(fields) is not None or fields.has(["objects", *f.EDGES]):
        return [given]
    if is_scene(given):
        return [_with_rows(given)]
    if (rows := json_rows(given)) is not None:
        return scenes_of_rows(rows)
    if given and all(f.has_any(x, (*f.NAMES, "label")) and not is_scene(x) for x in given.values()):
        return [{"objects": given}]
    return _by_id(given, depth)


def _by_id(given: Json, depth: int) -> list[Any]:
    """Scenes by their ids, as GQA has them, or under a key of any name."""
    scenes, rest = [], {}
    # A detector's results by picture, as against an object with its parts.
    has_lists = any(map(_holds_objects, given.values())) and not f.has_any(given, OBJECT_KEYS)
    for key, value in given.items():
        if is_scene(value):
            scenes.append({"id": key} | dict(_with_rows(value)))
        elif _holds_scenes(value) and depth < _DEEPEST:
            scenes += _scenes_in(value, depth + 1)
        elif f.plain(key) in f.ABOUT_FILE:
            continue
        elif has_lists and (_holds_objects(value) or (f.is_list(value) and not value)):
            scenes += [{"id": key} | scene for scene in scenes_of_rows(value)]
        else:
            rest[key] = value
    if not scenes:
        return []
    if len(scenes) == 1 and isinstance(scenes[0], Mapping):
        return [rest | dict(scenes[0])]
    faulty = {key: value for key, value in rest.items() if isinstance(value, Mapping)}
    require_all_read(f.without(rest, faulty))
    return scenes + [{"id": key} | dict(value) for key, value in faulty.items()]


def _with_rows(scene: Any) -> Any:
    """A detector's lists of boxes, labels and scores, as its objects."""
    boxes = _boxes(scene) if isinstance(scene, Mapping) else None
    if boxes is None or f.has_any(scene, f.OBJECTS):
        return scene
    if any(map(f.is_list, f.members(boxes[0] if boxes else None))):
        raise InputError("its boxes are a batch; give one picture's boxes, labels and scores")
    if isinstance(scene.get("data"), Mapping):  # where supervision has the classes' names
        scene = f.without(scene, ["data"]) | dict(scene["data"])
    lists = {key: f.as_python(x) for key, x in scene.items() if f.plain(key) not in _NOT_COLUMNS}
    lists = {key: x for key, x in lists.items() if f.is_list(x) and len(x) == len(boxes)}
    if "labels" in lists and len({*map(str, lists.get("categories", ()))}) == len(boxes):
        lists.pop("categories", None)  # They are the classes, which happen to be as many.
    if any(f.has_any(box, OBJECT_KEYS) for box in boxes):  # Each is a whole object.
        return {key: x for key, x in scene.items() if lists.get(key) is not boxes} | {"rows": boxes}
    return f.without(scene, lists) | {"rows": column_rows(lists)}


def _is_triple(row: object) -> bool:
    """The rows of a table of flights, or of Ann's "source" and "target", are objects."""
    if f.is_list(row):
        return len(row) == 3 and isinstance(row[1], str)
    edge = as_edge(row)
    if not is_edge(edge) or f.has_any(edge, f.PREDICATES):
        return is_edge(edge)
    is_usual = f.has_any(edge, ["subject", "source"]) and f.has_any(edge, ["object", "target"])
    name = str(Fields(edge).get(f.NAMES) or "")
    is_proper = name.istitle() and not is_relation(label_words(name))
    are_alike = len({f.as_number(end) is None for end in ends_of(edge)}) == 1
    return is_usual and are_alike and not (is_proper and f.has_any(edge, ["source"]))


def _from_networkx(graph: Any) -> Json:
    def name(node: Any) -> Any:
        return node if isinstance(node, str | int) else str(node)

    nodes = [{**data, "id": name(node)} for node, data in graph.nodes(data=True)]
    listed = graph.edges(data=True, keys=True) if graph.is_multigraph() else graph.edges(data=True)
    edges = [
        {"key": key[0] if key else None, **data, "subject": name(a), "object": name(b)}
        for a, b, *key, data in listed
    ]
    return {"graph": graph.graph, "directed": graph.is_directed(), "nodes": nodes, "edges": edges}
