"""Photographs' scene graphs in GQA's format, as the generator draws on them."""

import collections
import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.reading import parse_json
from glt_tf.tasks.photos.generator.lexicon import Lexicon, plain


class Edge(NamedTuple):
    subject: int
    name: str
    object: int


@dataclasses.dataclass(frozen=True)
class Graph:
    """`boxes` holds each object's top, left, bottom and right, as fractions of the picture."""

    names: list[str]
    values: list[list[str]]
    boxes: np.ndarray
    edges: list[Edge]


def read_graphs(folder: Path) -> tuple[list[Graph], Lexicon]:
    """From train_sceneGraphs.json and any glossary.json. Objects with rare names are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    path = next(iter(sorted(folder.glob("train_sceneGraphs.json*"))), None)
    if not path:
        raise InputError(f"{folder}: has no train_sceneGraphs.json")
    glossary = parse_json(folder / "glossary.json") if (folder / "glossary.json").is_file() else {}
    try:
        records = list(parse_json(path).values())
        things = [thing for record in records for thing in record["objects"].values()]
        relations = collections.Counter(x["name"] for thing in things for x in thing["relations"])
        lexicon = Lexicon.of(
            (plain(thing["name"]) for thing in things),
            (plain(value) for thing in things for value in thing["attributes"]),
            {name.split()[0] for name in relations if name.split()[0].endswith("ing")},
            glossary,
        )
        graphs = [_graph(record, lexicon) for record in records]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not scene graphs in GQA's format: {error!r}") from None
    if not (graphs := [graph for graph in graphs if graph.edges]):
        raise InputError(f"{path}: no scene has a relation between objects with common names")
    return graphs, lexicon


def _graph(record: dict, lexicon: Lexicon) -> Graph:
    known = lexicon.entries
    things = {key: x for key, x in record["objects"].items() if plain(x["name"]) in known}
    places = {key: place for place, key in enumerate(things)}
    corners = [(x["y"], x["x"], x["y"] + x["h"], x["x"] + x["w"]) for x in things.values()]
    boxes = np.reshape(corners, (-1, 4)) / ([record["height"], record["width"]] * 2)
    return Graph(
        [plain(x["name"]) for x in things.values()],
        [[v for v in map(plain, x["attributes"]) if v in known] for x in things.values()],
        boxes.clip(0, 1).astype(np.float32),
        [
            Edge(places[key], edge["name"], places[edge["object"]])
            for key, thing in things.items()
            for edge in thing["relations"]
            if edge["object"] in places
        ],
    )
