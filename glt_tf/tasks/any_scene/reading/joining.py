"""Joins the parts of one scene that lie in several files or sheets."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.formats.format import Record
from glt_tf.data.formats.records import record_files
from glt_tf.data.identity import stem_of
from glt_tf.tasks.any_scene.reading import fields as f
from glt_tf.tasks.any_scene.reading.edges import is_edge
from glt_tf.tasks.any_scene.reading.fields import Fields
from glt_tf.tasks.any_scene.reading.layouts import objects_key

# A name such as "got-nodes.csv": what comes before, whether it is of nodes, and what comes after.
_PART = re.compile(
    r"(?i)(.*[\W_]|)(?:(nodes|vertices)|edges|relations|relationships|links)([\W_].*|)"
)


def with_other_part(file: Path) -> list[Path]:
    """nodes.csv stands for the edges.csv beside it too, and edges.csv for its nodes.csv."""
    if not (own := _part(file.name)):
        return [file]
    beside = [(x, found) for x in record_files(file.parent) if (found := _part(x.name))]
    alike = [(x, found[2]) for x, found in beside if found.group(1, 3) == own.group(1, 3)]
    return [file, *(x for x, nodes in alike if bool(nodes) != bool(own[2]))]


def _part(name: str) -> re.Match[str] | None:
    return _PART.fullmatch(stem_of(name.removesuffix(".gz")))


def as_part(name: str, rows: Any) -> list[dict[str, Any]]:
    """For rows whose file or sheet is named as a part is, such as edges.csv. Else nothing."""
    key, first = f.plain(stem_of(name.removesuffix(".gz"))), f.members(rows)[:1]
    if not (f.is_list(rows) and first):
        return []
    part = _part(name)
    if (key in f.EDGES or (part and not part[2])) and (is_edge(first[0]) or f.is_list(first[0])):
        return [{"relations": rows}]
    if key == "imagedata" and f.has_any(first[0], ["imageid"]):  # Visual Genome's sizes
        return list(rows)
    is_nodes = key in ("nodes", "vertices") or (part and part[2] and f.has_any(first[0], f.IDS))
    return [{"nodes": rows}] if is_nodes else []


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
