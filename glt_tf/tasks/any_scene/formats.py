"""Reads one labelled scene: a graph, a table or a detector's output."""

import dataclasses
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from glt_tf.core.errors import InputError
from glt_tf.data.objects import Objects
from glt_tf.tasks.any_scene.detected import as_detected
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY, Glossary
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.edges import Edges, listed_edges
from glt_tf.tasks.any_scene.reading.fields import Fields, Json
from glt_tf.tasks.any_scene.reading.layouts import find_scenes
from glt_tf.tasks.any_scene.reading.parts import take_edges, take_objects, with_named_elsewhere
from glt_tf.tasks.any_scene.reading.tables import without_summaries
from glt_tf.tasks.any_scene.reading.things import MIN_SCORE, read_items
from glt_tf.tasks.any_scene.reading.unit_fields import with_units
from glt_tf.tasks.any_scene.reading.unread import require_all_read
from glt_tf.tasks.any_scene.scene import LabelledScene, Relation, Thing

_GRAPHS = ("directed", "undirected", "mixed")  # Graphology's types
_SHARED = ("location", "weather")
# In CLEVR's files: its camera's axes, the extent of its ground, and the least gap that has a side.
_CAMERA = {"right": (0.6563113, 0.7544903), "front": (0.7544903, -0.6563113)}
_EXTENT, _GAP = 3.0, 0.2
_SIDES = (("right of", "left of"), ("in front of", "behind"))  # along those axes
_CLEVR = Glossary(synonyms={"yellow": ("gold", "golden"), "gray": ("silver",)})


def read_scene(given: object, glossary: Glossary = NO_GLOSSARY) -> LabelledScene:
    """From anything that `layouts.find_scenes` takes, if that holds one scene."""
    scenes, shared = find_scenes(given)
    if len(scenes) > 1:
        raise InputError(f"it holds {len(scenes):,} scenes; give one of them")
    return read_graph(scenes[0] if scenes else given, glossary.extended(shared))


def read_graph(record: object, glossary: Glossary = NO_GLOSSARY) -> LabelledScene:
    """From one scene's JSON. Its own glossary adds to `glossary`."""
    record = f.as_mapping(record, "the scene")
    if isinstance(graph := record.get("graph"), Mapping):  # where NetworkX has the graph's own
        record = {**graph, **record}
    options = record.get("options")
    if isinstance(options, Mapping) and str(options.get("type")) in _GRAPHS:
        own = f.without(record, ("options", "attributes"))
        record = own | {"directed": options["type"] != "undirected"}
    glossary, fields = glossary.extended(record), Fields(record)
    about = f.as_mapping(fields.take(["detection"]) or {}, '"detection"')
    min_score = f.as_share(about.get("min_score", MIN_SCORE), '"min_score"')
    size = _size(fields)
    listed, noun, given_edges = take_objects(fields)
    given_edges += take_edges(fields, is_clevr=any("3d_coords" in x for x in listed or ()))
    listed, noun = with_named_elsewhere(listed, noun, fields, given_edges)
    warnings = []
    if noun == "row" and len(listed) <= 2 * LabelledScene.limit:
        listed, left = without_summaries(listed)
        warnings = [f'The row "{x:.40}" is a total or a note, and was left out.' for x in left]
    if len(listed) > LabelledScene.limit:
        raise InputError(f"{len(listed):,} objects, over the limit of {LabelledScene.limit:,}")
    classes = _class_names(fields.get(f.CLASS_NAMES))
    items = read_items(listed, noun, classes, size)
    if classes and all(item.box for item in items):
        fields.take(f.CLASS_NAMES)
    labels = {label for item in items for label in (*item.ids, *item.names)}
    require_all_read(fields.rest, labels, len(items))

    edges = Edges(items, min_score, is_directed=record.get("directed"))
    for edge in given_edges:
        edges.add(edge)
    for index, item in enumerate(items):
        for edge in (x for own in item.edges for x in listed_edges(own, "relations", is_own=True)):
            edges.add(edge, index)
    edges.add_pointers()

    things = [item.thing(_ground(item.point, record) if item.point else None) for item in items]
    things = with_units(things)
    if any(thing.ground for thing in things):
        glossary = glossary.extended({"synonyms": _CLEVR.synonyms})
    shared = [(key, text) for key in _SHARED if (text := f.as_label(record.get(key) or "", key))]
    scene = LabelledScene.of(things, [*edges.relations, *_sides(things)], glossary, shared, size)
    has_synsets = any("synsets" in own for own in listed)  # Visual Genome's mark
    if not isinstance(is_photo := record.get("photograph", has_synsets), bool):
        raise InputError(f'"photograph" is {is_photo!r:.60}, and must be true or false')
    is_detected = any(x.score is not None or x.is_crowd or x.is_unnamed for x in items)
    if is_detected or "detection" in record:
        scene = as_detected(scene, items, {"classes": list(classes.values()), **about}, min_score)
    return scene.changed(is_photo=is_photo).doubted([*warnings, *edges.warnings])


def is_labelled(given: object) -> bool:
    """Whether what `read_scene` takes is other than a scene of CLEVR's."""
    try:
        scene = next(iter(find_scenes(given)[0]), None)
    except InputError:
        return True
    if not (isinstance(scene, Mapping) and f.is_list(listed := scene.get("objects"))):
        return True
    keys = [key for part in (scene, *listed) if isinstance(part, Mapping) for key in part]
    return bool(listed) and not is_clevr(keys)


def is_clevr(keys: Collection[str]) -> bool:
    """Whether a scene with these keys, at any depth, has CLEVR's solids and nothing more."""
    found = set(map(f.plain, keys))
    if not found.isdisjoint({*f.EDGES, *f.SCORES} - {"relationships"}):
        return False
    is_named = not found.isdisjoint((*f.NAMES, "label"))
    is_solid = found >= {"shape", "material"}
    if "3dcoords" in found:
        return is_solid or not is_named
    return is_solid and "objects" in found and not is_named


def _size(fields: Fields) -> tuple[float, float] | None:
    given = [f.as_python(fields.get([side, f"image{side}"])) for side in ("width", "height")]
    if not all(given):
        return None
    width, height = f.as_numbers(given, 2, "width and height")
    return (width, height) if min(width, height) > 0 else None


def _class_names(given: object) -> Json:
    pairs = given.items() if isinstance(given, Mapping) else enumerate(f.members(given))
    return {f.as_id(number): name for number, name in pairs if not f.is_nested(name)}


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


def _ground(point: tuple[float, ...], record: Json) -> tuple[float, ...]:
    given = f.as_mapping(record.get("directions") or {}, "directions")
    axes = [f.as_numbers(given[n], 3, n)[:2] if n in given else x for n, x in _CAMERA.items()]
    return tuple((point[0] * x + point[1] * y) / _EXTENT for x, y in axes)


def _sides(things: Sequence[Thing]) -> Iterator[Relation]:
    """CLEVR's four relations, in scenes of its size. Larger ones go by position alone."""
    placed = [(index, thing.ground) for index, thing in enumerate(things) if thing.ground]
    if len(placed) > 32:
        return
    for (first, one), (second, other) in itertools.product(placed, repeat=2):
        for axis, (more, less) in enumerate(_SIDES):
            if one[axis] - other[axis] > _GAP / _EXTENT:
                yield from (Relation(first, more, second), Relation(second, less, first))
