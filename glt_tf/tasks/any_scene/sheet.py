"""A question and its scene as the model's inputs. docs/reference/signatures.md describes each."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.fields import Arrays, Field
from glt_tf.data.runner import column
from glt_tf.tasks.any_scene.language.bounds import Bound, bound
from glt_tf.tasks.any_scene.language.keys import Key
from glt_tf.tasks.any_scene.language.labels import LABEL_TYPES, LABEL_WORDS, Label, Labels
from glt_tf.tasks.any_scene.language.numbers import Said, find_numbers
from glt_tf.tasks.any_scene.language.words import Phrase, label_words, stem
from glt_tf.tasks.any_scene.scene import LabelledScene

MAX_EDGES = 40_000
MAX_NUMBERS = 8
SIZE_IN_0_1 = 115  # the `object_size` by which a model of that release is known
SETTINGS = GRAPH, PHOTOGRAPH, REPLY = range(3)
_NOT_OFFERED = 0.5  # the weight of an object that a reply may mention, and cannot mean
_LARGEST = 10_000  # count or place


INPUTS = {
    "words": Field("string", ("words",)),
    "setting": Field("int32"),
    "objects": Field("float32", ("objects",)),
    "labels": Field("string", ("labels",)),
    "label_types": Field("int32", ("labels",)),
    "label_keys": Field("int32", ("labels",)),
    "members": Field("float32", ("labels", "objects")),
    "keys": Field("string", ("keys",)),
    "key_types": Field("int32", ("keys",)),
    "cells": Field("int32", ("keys", "objects")),
    "amounts": Field("float64", ("keys", "objects")),
    "truths": Field("int32", ("keys", "objects")),
    "relations": Field("string", ("relations",)),
    "edges": Field("int32", ("edges", 3)),
    "word_numbers": Field("int32", ("words",)),
    "numbers": Field("int32", ("numbers", 2)),
    "bounds": Field("float64", ("numbers", "keys", 3)),
}


@dataclasses.dataclass(frozen=True)
class Sheet:
    """One question's `arrays`, with what their indices stand for."""

    words: Phrase
    pointers: Mapping[str, int]
    corrections: tuple[tuple[str, str], ...]
    labels: Sequence[Label]
    keys: Sequence[Key]
    relations: Sequence[str]
    numbers: Sequence[Said]
    bounds: Sequence[Mapping[int, Bound]]  # each number's, by the key's place
    arrays: Arrays


def cost(words: Any, objects: Any, edges: Any) -> tuple[Any, Any]:
    """The width and height of a row's cells. Its tables of labels and keys count as some spans."""
    return objects + edges // 4 + 16, words**2 // 2 + 64


def write_sheet(
    typed: Phrase,
    scene: LabelledScene,
    offered: Sequence[int] = (),
    pointers: Mapping[str, int] | None = None,
) -> Sheet:
    """A reply chooses among the `offered` objects. Each of `pointers` is a word for one object."""
    own, pointers, count = Labels.of(scene), pointers or {}, scene.count
    typed = own.shortened(typed)
    words = tuple([word if word in pointers else own.corrected(word) for word in typed])
    labels = [Label((x,), "id", [i], None, scene.things[i].name) for x, i in pointers.items()]
    labels += own.labels_for(words)
    key_texts, relation_texts = own.keys_for(words), own.relations_for(words)
    keys, relations = tuple(key_texts), tuple(relation_texts)
    numbers = find_numbers(words, own.units)[:MAX_NUMBERS]
    bounds = [_bounds(said, words, keys) for said in numbers]

    members = np.array([label.members(count) for label in labels], np.float16)
    places: dict[Key | None, int] = {key: place for place, key in enumerate(keys, 1)}
    word_numbers = np.zeros(len(words), np.int32)
    scaled = np.full((len(numbers), len(keys), 3), (np.nan, np.nan, -1))
    for index, said in enumerate(numbers):
        word_numbers[said.start : said.end] = index + 1
        for place, (low, high, fit, *_) in bounds[index].items():
            scaled[index, place] = keys[place].scaled(low), keys[place].scaled(high), fit
    arrays = {
        "words": column(words),
        "setting": np.array(REPLY if offered else PHOTOGRAPH if scene.is_photo else GRAPH),
        "objects": _weights(words, scene, offered),
        "labels": column([" ".join(label.words[:LABEL_WORDS]) for label in labels]),
        "label_types": np.array([LABEL_TYPES.index(label.type) for label in labels], np.int8),
        "label_keys": np.array([places.get(label.key, 0) for label in labels], np.int8),
        "members": members.reshape(len(labels), count),
        "keys": column(key_texts.values()),
        **own.table(keys),
        "relations": column(relation_texts.values()),
        "edges": own.edges(relations),
        "word_numbers": word_numbers,
        "numbers": np.array(
            [(x.kind, int(max(-_LARGEST, min(x.amount, _LARGEST)))) for x in numbers], np.int32
        ).reshape(-1, 2),
        "bounds": scaled,
    }
    if len(arrays["edges"]) > MAX_EDGES:
        raise InputError(f"its relations have {len(arrays['edges']):,} edges, over {MAX_EDGES:,}")
    corrections = tuple({x: None for x in zip(typed, words, strict=True) if x[0] != x[1]})
    return Sheet(words, pointers, corrections, labels, keys, relations, numbers, bounds, arrays)


def _bounds(said: Said, words: Phrase, keys: Sequence[Key]) -> dict[int, Bound]:
    sign = said.unit if len(said.unit) == 1 and words[said.start - 1] == said.unit else ""
    text = sign + " ".join(words[said.start : said.end])
    measured = ((place, key.column) for place, key in enumerate(keys) if key.column.quantities)
    return {place: bound(said, text, column) for place, column in measured}


def _weights(words: Phrase, scene: LabelledScene, offered: Sequence[int]) -> np.ndarray:
    """In a photograph, a large object that the question does not name is the likelier answer."""
    weights = np.ones(scene.count, np.float32)
    if offered:
        weights[np.setdiff1d(np.arange(scene.count), offered)] = _NOT_OFFERED
    elif scene.is_photo:
        said = set(map(stem, words))
        width, height = scene.size_of_picture or (math.inf, math.inf)
        for index, thing in enumerate(scene.things):
            share = thing.box[2] * thing.box[3] / (width * height) if thing.box else 0
            is_said = said.issuperset(map(stem, label_words(thing.name)))
            weights[index] = math.exp(2 * min(1, max(0, share)) ** 0.5 - 2 * is_said)
    return weights
