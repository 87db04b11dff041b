"""Draws a question about a scene graph, with its tags and with facts about its objects."""

import contextlib
import functools
import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.generator.grammar import Bound, Sentence, expand
from glt_tf.tasks.photos.generator.graphs import Graph
from glt_tf.tasks.photos.generator.lexicon import WRITTEN, written
from glt_tf.tasks.photos.generator.slots import (
    COMPARISONS,
    PREPOSITIONS,
    SLOT_WORDS,
    Slots,
    Stock,
    Unfit,
)

OBJECTS = 10  # that a question brings along
_MOST_WORDS, _MOST_LEAVES = 26, 9


class Generated(NamedTuple):
    """The facts are of up to `OBJECTS` of the graph's objects, and first of those it is about."""

    sentence: Sentence
    reading: str
    key: str
    answer: str  # if it asks for a name or a value
    names: list[str]
    boxes: np.ndarray
    values: list[str]  # the first object's
    relating: int  # the place of one of its relation words, or -1
    related: np.ndarray  # whether that holds, by subject and object


@functools.cache
def _frames() -> dict[str, Any]:
    return tomllib.loads((WRITTEN / "questions.toml").read_text("utf-8"))


def frame_words() -> set[str]:
    """Those of the frames, and those that slots add."""
    frames = [x for own in _frames()["rules"].values() for x in own]
    frames += [x for family in _frames()["families"] for x in family["frames"]]
    tables = (written()[name] for name in ("relations", "converses", "asking"))
    said = [
        *(x for name in ("ancestry", "postures", "verbs") for x in written()[name]),
        *(x for table in tables for own in table.values() for x in own),
    ]
    text = re.sub(r"<[^>]*>|/\w+", " ", " ".join([*frames, *said, SLOT_WORDS]))
    return set(re.findall(r"[a-z0-9']+|,", text))


def generate(graphs: Sequence[Graph], stock: Stock, seed: str) -> Iterator[Generated]:
    """Without end. A family keeps its share, however many of its tries do not fit."""
    rng, families = random.Random(seed), _frames()["families"]
    while True:
        (family,) = rng.choices(families, [family["weight"] for family in families])
        frame = rng.choice(family["frames"])
        for _ in range(20):
            with contextlib.suppress(Unfit):
                yield _question(family, frame, rng.choice(graphs), stock, rng)
                break


def _question(family: dict, frame: str, graph: Graph, stock: Stock, rng: random.Random) -> Any:
    slots = Slots(stock, graph, rng)
    bound = _drawn(family["about"], slots, graph, stock, rng)
    if "answer" in family:
        own = bound[family["answer"]]
        bound["answer"] = own if isinstance(own, str) else graph.names[own]
    sentence = slots.sentence
    expand(f"<opening> {frame} <closing>", bound, sentence, _frames()["rules"], slots.fill, rng)
    words = sentence.words
    if len(words) > _MOST_WORDS or sum(x.role > tags.JOINED for x in words) > _MOST_LEAVES:
        raise Unfit

    relating = rng.choice([at for at, word in enumerate(words) if word.relation] or [-1])
    pairs = _pairs(graph, *words[relating].relation or ("", False))
    everyone = rng.sample(range(len(graph.names)), len(graph.names))
    kept = list(dict.fromkeys([bound["s"], *rng.choice(pairs or [()]), *everyone]))[:OBJECTS]
    related = np.zeros((len(graph.names),) * 2, np.int8)
    related[tuple(np.array(pairs, int).reshape(-1, 2).T)] = 1
    return Generated(
        sentence,
        family["reading"],
        bound.get("key", ""),
        bound.get("answer", ""),
        [graph.names[index] for index in kept],
        graph.boxes[kept],
        graph.values[kept[0]] + facts_of(graph.boxes[kept[0]], rng),
        relating,
        related[np.ix_(kept, kept)],
    )


def _drawn(about: str, slots: Slots, graph: Graph, stock: Stock, rng: random.Random) -> Bound:
    """The variables of a family. See questions.toml."""
    s, o, t = rng.choices(range(len(graph.names)), slots.rarities, k=3)
    bound: Bound = {"s": s, "o": o, "t": t}
    if about in ("edge", "place"):
        edges = [x for x in graph.edges if about == "edge" or x.name.split()[-1] in PREPOSITIONS]
        bound |= dict(zip("sro", slots.edge(edges), strict=True))
    elif about == "subject":
        areas = _measures(graph.boxes.T)["bigger"]
        is_thing = [bool(stock.entries[name].kinds) for name in graph.names]
        bound["s"] = int(np.argmax(areas * is_thing))
    elif about == "value":
        keyed = [(i, x) for i, own in enumerate(graph.values) for x in own if stock.entries[x].key]
        slots.pick(keyed)
        weights = [0.25 if stock.entries[x].key == "color" else 1 for _, x in keyed]
        bound["s"], bound["value"] = rng.choices(keyed, weights)[0]
        bound["key"] = stock.entries[bound["value"]].key
    elif about == "person":
        kinds = enumerate(stock.entries[name].kinds for name in graph.names)
        bound["s"] = slots.pick([index for index, own in kinds if "person" in own])
    elif about == "side":
        bound["value"] = "left" if graph.boxes[s, 1::2].mean() < 0.5 else "right"
    elif about == "pair":
        bound["key"] = slots.pick(tags.COMPARED)
    elif about in ("scene", "condition"):
        bound["key"], values = slots.pick(list(written()[f"{about}s"].items()))
        bound["value"] = slots.pick(values)
    return bound


def _measures(box: np.ndarray) -> dict[str, Any]:
    """From 0 to 1, for each of the `places` in words.toml."""
    top, left, bottom, right = box
    across, down, size = (left + right) / 2, (top + bottom) / 2, ((bottom - top) * (right - left))
    measures = {"right": across, "bottom": down, "bigger": size**0.3, "closer": bottom}
    measures |= {"left": 1 - across, "top": 1 - down, "smaller": 1 - size**0.3}
    centrality = 0.85 - 2 * abs(across - 0.5)
    return measures | {"farther": 1 - bottom, "taller": bottom - top, "middle": centrality}


def facts_of(box: np.ndarray, rng: random.Random) -> list[str]:
    """A side is nearly a half. The others hold by degrees, so that any two boxes compare."""
    sides = "left", "right", "top", "bottom", "middle"
    return [
        name
        for name, measure in _measures(box).items()
        if measure > (rng.gauss(0.52, 0.05) if name in sides else rng.random())
    ]


def _pairs(graph: Graph, name: str, is_converse: bool) -> list[tuple[int, int]]:
    """The subjects and objects of a relation, with those of any that imply it."""
    if name in COMPARISONS:
        measures = _measures(graph.boxes.T)[name]
        return [(a, b) for a, b in np.argwhere(measures[:, None] > measures).tolist()]
    groups = written()["alike"]
    alike = groups.get("with" if name == "'s" else name, [name])
    endings = tuple(f"ing {other}" for other in alike)
    pairs = [(a, b) for a, own, b in graph.edges if own in alike or own.endswith(endings)]
    if name in ("with", "'s"):
        pairs += [(b, a) for a, own, b in graph.edges if own == "of"]
    return [(b, a) for a, b in pairs] if is_converse else pairs
