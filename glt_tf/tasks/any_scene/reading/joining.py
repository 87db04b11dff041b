"""Joins the parts of one scene that lie in several files or sheets."""

from collections.abc import Sequence
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Record
from glt_tf.data.identity import stem_of
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.edges import is_edge
from glt_tf.tasks.any_scene.reading.fields import Fields
from glt_tf.tasks.any_scene.reading.layouts import objects_key


def as_part(name: str, rows: Any) -> list[dict[str, Any]]:
    """For rows whose file or sheet is named as a part is, such as edges.csv. Else nothing."""
    key, first = f.plain(stem_of(name.removesuffix(".gz"))), f.members(rows)[:1]
    if not (f.is_list(rows) and first):
        return []
    if key in f.EDGES and (is_edge(first[0]) or f.is_list(first[0])):
        return [{"relations": rows}]
    if key == "imagedata" and f.has_any(first[0], ["imageid"]):  # Visual Genome's sizes
        return list(rows)
    return [{"nodes": rows}] if key in ("nodes", "vertices") else []


def joined(sources: Sequence[list[Record]]) -> list[Record]:
    """Adds each record that has no objects to the scene, from another source, that it is about."""
    if len(sources) == 1:
        return sources[0]
    records = [record for source in sources for record in source]
    scenes = [x for x in records if x.problem or objects_key(Fields(x.fields)) is not None]
    whole = set(map(id, scenes))
    by_id = {_id_of(scene): scene for scene in scenes}
    only = scenes[0] if len(scenes) == 1 else None
    for part in (record for record in records if id(record) not in whole):
        own = _id_of(part)
        scene = by_id.get(own) if own else only
        if scene is None and scenes and not own:
            raise InputError(f"{part.place}: has no objects, and does not say which scene it is of")
        if scene is None:
            scenes.append(by_id.setdefault(own, part))
            continue
        for key, value in part.fields.items():
            had = scene.fields.setdefault(key, value)
            if had is not value and f.is_nested(value):
                if not (f.is_list(had) and f.is_list(value)):
                    raise InputError(f'{part.place}: its "{key}" is also in {scene.place}')
                scene.fields[key] = [*had, *value]
    return scenes


def _id_of(record: Record) -> str:
    given = Fields(record.fields).get(("imageid", "sceneid", "id"))
    return "" if given is None else str(given)
