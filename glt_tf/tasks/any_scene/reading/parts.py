"""Finds a scene's list of objects and its list of edges, whatever shape each has."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

from glt_tf.core.errors import InputError
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.edges import as_edge, ends_of, is_edge, listed_edges
from glt_tf.tasks.any_scene.reading.fields import Fields, Json
from glt_tf.tasks.any_scene.reading.layouts import objects_key
from glt_tf.tasks.any_scene.reading.tables import column_rows
from glt_tf.tasks.any_scene.reading.unread import require_all_read

_NOUNS = {"rows": "row", "nodes": "node", "vertices": "node"}


def take_objects(fields: Fields) -> tuple[list[Json] | None, str, list[Json]]:
    """Them, what an object without a name is called, if anything, and the edges among them."""
    if (key := objects_key(fields)) is None:
        return None, "", []
    given, noun = f.as_python(fields.rest.pop(key)), _NOUNS.get(f.plain(key), "")
    if isinstance(given, Mapping) and (rows := column_rows(given)) is not None:
        given = rows
    if isinstance(given, Mapping):
        is_named = any(f.has_any(x, (*f.NAMES, *f.CLASSES)) for x in given.values())
        noun = noun or ("" if is_named or any(str(x).isdecimal() for x in given) else "node")
        return [_as_object(x, f"object {id_}", id_) for id_, x in given.items()], noun, []
    listed, edges = _parted([_as_object(x, f"object {n}") for n, x in enumerate(given)], noun)
    if noun == "node" and all("key" in x and not f.has_any(x, f.IDS) for x in listed):  # Graphology
        listed = [{"id": x["key"], **f.without(x, ["key"])} for x in listed]
    noun = "node" if edges else noun
    return _without_repeated_ids(listed) if noun == "row" else listed, noun, edges


def _parted(listed: list[Json], noun: str) -> tuple[list[Json], list[Json]]:
    """Nodes and edges may share a list. A row with two ends may be a flight, and an object."""
    nodes: list[Json] = []
    edges: list[Json] = []
    for own in listed:
        may_be_edge = noun or "name" not in own
        (edges if may_be_edge and _has_ends(as_edge(own)) else nodes).append(own)
    if edges:
        labels = {x for own in nodes for x in _labels(as_edge(own))}
        ends = (ends_of(as_edge(edge)) for edge in edges)
        is_unlike = nodes and not any(f.has_any(as_edge(edge), f.NAMES) for edge in edges)
        is_unlike = is_unlike and all(f.has_any(as_edge(own), f.NAMES) for own in nodes)
        if is_unlike or any(all(labels.intersection(_labels(end)) for end in own) for own in ends):
            used = {key for own in nodes for key, x in own.items() if x is not None}
            return [f.without(own, own.keys() - used) for own in nodes], edges
    return listed, []


def _has_ends(edge: Json) -> bool:
    return is_edge(edge) and all(end is not None for end in ends_of(edge))


def _labels(given: Any) -> list[str]:
    """What a node goes by, or the end of an edge."""
    fields = Fields(given if isinstance(given, Mapping) else {"id": given})
    return [str(fields.rest[x]).removesuffix(".0") for x in fields.find_all((*f.IDS, *f.NAMES))]


def _as_object(given: object, place: str, id_: object = None) -> Json:
    """Text is a name. An id that is the key of its object comes before any id inside it."""
    if f.is_list(given) and len(given) == 2 and isinstance(given[1], Mapping):
        id_, given = given
    fields = {"name": given} if isinstance(given, str) else f.as_mapping(given, place)
    if id_ is None:
        return fields
    inner = {"uid": fields["id"]} if f.as_id(fields.get("id", id_)) != f.as_id(id_) else {}
    return {**fields, **inner, "id": id_}


def _without_repeated_ids(rows: list[Json]) -> list[Json]:
    """In a table, a column of ids that repeat is an attribute."""
    key = Fields(rows[0]).find(f.IDS) if rows else None
    ids = [f.as_id(row[key]) for row in rows if row.get(key) is not None]
    if len(set(ids)) == len(ids):
        return rows
    return [{**row, key: None, "props": {key: row.get(key)}} for row in rows]


def take_edges(fields: Fields, is_clevr: bool) -> list[Any]:
    if is_clevr and isinstance(fields.get(["relationships"]), Mapping):
        fields.drop(["relationships"])  # They follow from the objects' places.
    edges: list[Any] = []
    while (key := fields.find(f.EDGES)) is not None:
        edges += listed_edges(fields.rest.pop(key), key)
    return edges


def with_named_elsewhere(
    listed: list[Json] | None, noun: str, fields: Fields, edges: Sequence[Any]
) -> tuple[list[Json], str]:
    """Adds what "attributes" and the edges say of objects, as Visual Genome's files have it."""
    stated = f.as_python(fields.get(f.ATTRIBUTES))
    parts = itertools.chain.from_iterable(map(f.members, edges))
    is_plain = listed is not None and not any(
        map(f.is_nested, {type(x): x for x in parts}.values())
    )
    ends = [] if is_plain else [end for edge in edges for end in ends_of(as_edge(edge))]
    more = [own for own in (*f.members(stated), *ends) if _is_whole_object(own)]
    if listed is None and not more:
        names = [end for end in ends if isinstance(end, str) and f.as_number(end) is None]
        if not ends or len(names) < len(ends):
            require_all_read(fields.rest)
            raise InputError('no "objects" list')
        return [{"name": name} for name in dict.fromkeys(names)], "node"
    listed = list(listed or ())
    if not (more or stated):
        return listed, noun
    places: dict[str, int] = {}
    for index, own in enumerate(listed):
        ids = Fields(own).get(f.IDS), *f.members(own.get("merged_object_ids"))
        places |= {f.as_id(id_): index for id_ in ids if id_ is not None}
    if f.is_list(stated) and all(map(_is_whole_object, stated)):
        fields.take(f.ATTRIBUTES)
    elif isinstance(stated, Mapping) and all(f.as_id(id_) in places for id_ in stated):
        more += [{"id": id_, "attributes": x} for id_, x in fields.take(f.ATTRIBUTES).items()]
    for own in more:
        index = places.setdefault(f.as_id(Fields(own).get(f.IDS)), len(listed))
        if index == len(listed):
            listed.append(own)
        elif added := own.get("attributes"):
            had = f.as_list(listed[index].get("attributes"))
            added = [x for x in f.as_list(added) if x not in had]
            listed[index] = {**listed[index], "attributes": had + added}
    return listed, noun


def _is_whole_object(given: object) -> TypeGuard[Json]:
    return f.has_any(given, f.IDS) and f.has_any(given, (*f.NAMES, "synsets"))
