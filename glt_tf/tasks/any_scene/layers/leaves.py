"""From what the reader makes of each word to the chart's leaves: their objects and operators."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from glt_tf.layers.linear import matmul, project, softmax
from glt_tf.tasks.any_scene import roles, sheet
from glt_tf.tasks.any_scene.layers import sets
from glt_tf.tasks.any_scene.layers.reader import Read

Tensors = Mapping[str, tf.Tensor]

MAX_LEAVES = 40
_RELATING, _RANKING = 6, 3  # the most such words in one question
_FAINT = 0.05  # An edge with less weight is left out.


def _columns(*sizes: int) -> list[slice]:
    return list(itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(sizes)])))


# An operator is what a phrase does to a set of objects. Its parts:
(
    NEGATES,  # whether it is a word such as "not"
    RELATION,  # which of the question's relating words it has: "on", "heavier"
    WAYS,  # whether any of those follows edges, and whether any goes by an order
    RANKING,  # which of its superlatives
    TALLIES,  # whether it goes by how many objects each is related to
    AMOUNT,  # whether it keeps a greater, an equal and a smaller tally
    NUMBER,  # the tally to compare with
    LEADS,  # whether it keeps the greatest or the least tally instead
    ONLY,  # whether it keeps what is related to nothing else
    PLACE,  # 1 for "second", 2 for "third"
    UP_TO,  # whether the places before that are kept too
) = _columns(1, _RELATING, 2, _RANKING, 1, 3, 1, 1, 1, 1, 1)


class Words(NamedTuple):
    """The fields of `Read` that the chart and the head use, as probabilities."""

    roles: tf.Tensor
    labels: tf.Tensor
    keys: tf.Tensor
    other_keys: tf.Tensor
    relations: tf.Tensor
    orders: tf.Tensor
    is_option: tf.Tensor
    reading: tf.Tensor
    asked: tf.Tensor

    @classmethod
    def of(cls, read: Read) -> "Words":
        each_by_itself = ("relations", "orders", "is_option")
        squash = (tf.sigmoid if name in each_by_itself else softmax for name in cls._fields)
        return cls(*(f(getattr(read, name)) for f, name in zip(squash, cls._fields, strict=True)))

    def share(self, *names: str) -> tf.Tensor:
        """Of the roles that have one of these names, or denote or do it. [batch, n, 1]"""
        marks = [
            not {name, role.denotes, *role.does}.isdisjoint(names)
            for name, role in roles.ROLES.items()
        ]
        return project(self.roles, np.array(marks, np.float32)[:, None])

    def both(self, one: str, other: str, is_wanted: bool = True) -> tf.Tensor:
        """Of the roles that do `one`, and do or do not do `other`."""
        does = {name: role.does for name, role in roles.ROLES.items()}
        marks = [one in own and (other in own) == is_wanted for own in does.values()]
        return project(self.roles, np.array(marks, np.float32)[:, None])


def numbers_of(inputs: Tensors) -> tf.Tensor:
    """Each word's number, or 1 without one. [batch, n, 1]"""
    numbers = tf.pad(inputs["numbers"][..., 1:], [[0, 0], [1, 0], [0, 0]], constant_values=1)
    return tf.cast(tf.gather(numbers, inputs["word_numbers"], batch_dims=1), tf.float32)


def offered(inputs: Tensors) -> tf.Tensor:
    """The objects that may be in the answer. [batch, 1, objects]"""
    is_reply = inputs["setting"][:, None] == sheet.REPLY
    return tf.cast(~is_reply | (inputs["objects"] >= 1), tf.float32)[:, None]


def with_shared_objects(words: Words) -> Words:
    """In "on or under the table", the last word follows both relations, and the others go."""
    is_leaf = words.share(roles.SILENT, roles.JOINED) < 0.5
    places = tf.cumsum(tf.cast(is_leaf, tf.int32), axis=1)
    are_leaves = is_leaf & tf.linalg.matrix_transpose(is_leaf)
    gaps = tf.where(are_leaves, tf.linalg.matrix_transpose(places) - places, 0)  # [batch, n, n]
    following, second = (tf.cast(gaps == gap, tf.float32) for gap in (1, 2))
    relates = tf.round(words.both("relates", "orders", is_wanted=False))
    is_first = relates * matmul(following, tf.round(words.share("or"))) * matmul(second, relates)
    is_first *= tf.round(1 - words.reading[:, roles.READINGS.index("choice"), None, None])
    handed = matmul(tf.linalg.matrix_transpose(second), is_first * words.relations)
    goes = is_first + matmul(tf.linalg.matrix_transpose(following), is_first)
    return words._replace(
        roles=tf.where(goes > 0, tf.one_hot(0, len(roles.ROLES)), words.roles),
        relations=tf.maximum(words.relations, handed),
    )


def denotations(words: Words, inputs: Tensors, training: bool) -> tf.Tensor:
    """How well each word fits each object. [batch, n, objects]"""
    matches = matmul(words.labels[..., 1:], inputs["members"])
    keys, orders, amounts = words.keys[..., 1:], words.orders, inputs["amounts"]
    followed = words.relations * sets.firm(words.share(roles.VIA))
    rarer: dict[str, tuple] = {
        roles.VIA: (_reached, matches, followed, inputs["edges"]),
        roles.BOUND: (_bounded, keys, orders, amounts, inputs["bounds"], inputs["word_numbers"]),
        roles.FLAG: (_flagged, keys, orders, inputs["truths"]),
        roles.PAIR: (_paired, keys, orders, amounts, words.other_keys[..., 1:]),
    }
    fits, zeros = 1 - words.share(*roles.DENOTING), tf.zeros_like(matches)
    fits += words.share(roles.LABEL) * matches
    for name, (find, *given) in rarer.items():
        share = words.share(name)
        fits += share * sets.only_where(share > sets.NEGLIGIBLE, find, given, zeros, training)
    return tf.clip_by_value(fits, 0.0, 1.0)


def _reached(matches: tf.Tensor, relations: tf.Tensor, edges: tf.Tensor) -> tf.Tensor:
    return tf.minimum(sets.neighbours(matches, *_edges(relations, edges)), 1.0)


def _bounded(
    keys: tf.Tensor, orders: tf.Tensor, amounts: tf.Tensor, bounds: tf.Tensor, numbers: tf.Tensor
) -> tf.Tensor:
    low, high = (bounds[..., n, None] for n in (0, 1))
    sides = _sides(amounts[:, None], low, high, 3)  # [batch, numbers, keys, 3, objects]
    number = tf.one_hot(numbers - 1, tf.shape(sides)[1])[..., None, None]
    weights = number * (keys[..., None] * orders[:, :, None])[:, :, None]
    batch, count, objects = tf.shape(weights)[0], tf.shape(weights)[1], tf.shape(sides)[4]
    return matmul(tf.reshape(weights, [batch, count, -1]), tf.reshape(sides, [batch, -1, objects]))


def _flagged(keys: tf.Tensor, orders: tf.Tensor, truths: tf.Tensor) -> tf.Tensor:
    true, false = (matmul(keys, tf.cast(x, tf.float32)) for x in (truths > 0, truths < 0))
    return orders[..., :1] * true + orders[..., 2:] * false


def _paired(keys: tf.Tensor, orders: tf.Tensor, amounts: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    own, other = (tf.gather(amounts, tf.argmax(x, axis=2), batch_dims=1) for x in (keys, others))
    return tf.reduce_sum(orders[..., None] * _sides(own, other, other, 2), axis=2)


def _sides(amounts: tf.Tensor, low: tf.Tensor, high: tf.Tensor, axis: int) -> tf.Tensor:
    """Above, within and below. NaN is none of them."""
    sides = [amounts > high, (amounts >= low) & (amounts <= high), amounts < low]
    return tf.cast(tf.stack(sides, axis), tf.float32)


def _edges(relations: tf.Tensor, edges: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The edges that any of some words follows, as `sets.neighbours` takes them.

    Each word has weights of its own. `relations` has each kind forwards, and then backwards.
    """
    count = tf.shape(relations)[2]
    kinds, subjects, targets = tf.unstack(edges, axis=-1)
    kinds = tf.concat([kinds, kinds + tf.sign(kinds) * (count // 2)], axis=1)
    is_followed = tf.cast(tf.reduce_max(relations, axis=1) > _FAINT, tf.int32)
    is_kept = tf.gather(tf.pad(is_followed, [[0, 0], [1, 0]]), kinds, batch_dims=1) > 0
    ends = tf.concat([subjects, targets], axis=1), tf.concat([targets, subjects], axis=1)
    found = tf.where(is_kept)
    kept = tf.gather_nd(tf.stack([kinds, *ends], axis=2), found)
    batch = tf.shape(edges, tf.int64)[0]
    kept = tf.RaggedTensor.from_value_rowids(kept, found[:, 0], batch, validate=False).to_tensor()
    weights = matmul(relations, tf.one_hot(kept[..., 0] - 1, count), transpose_b=True)
    return weights, tf.reshape(kept[..., 1:], [batch, 1, 2 * tf.shape(kept, tf.int64)[1]])


def operators(
    words: Words, inputs: Tensors, noise: tf.Tensor | float, training: bool
) -> tuple[tf.Tensor, dict]:
    """Each word's operator [batch, n, size], and what the modules need to apply it.

    A word compares by its likeliest key, after `noise` [batch, n, 1 + keys] on the logits.
    """
    key = tf.argmax(tf.math.log(words.keys + 1e-9) + noise, axis=2, output_type=tf.int32)
    chance = tf.gather(words.keys, key, batch_dims=2)[..., None]
    # The factor is 1, and lets a key that led to the right answer become likelier.
    strength = tf.cast(key > 0, tf.float32)[..., None] * chance / tf.stop_gradient(chance + 1e-9)
    orders = tf.concat([words.orders * (1 - words.share("between")), words.share("between")], -1)
    orders *= strength * sets.firm(words.share("orders"))

    marks, tables = [], {}
    for name, most in (("relates", _RELATING), ("ranks", _RANKING)):
        share = words.share(name)[..., 0]
        count = tf.reduce_max(tf.math.count_nonzero(share > 2 * _FAINT, 1, dtype=tf.int32))
        count = tf.clip_by_value(count, 1, most)
        places = tf.math.top_k(share, count).indices
        chosen = tf.one_hot(places, tf.shape(share)[1])  # [batch, count, n]
        mark = tf.transpose(chosen, [0, 2, 1]) * share[..., None]
        marks.append(tf.pad(mark, [[0, 0], [0, 0], [0, most - count]]))
        keys = tf.nn.relu(tf.gather(key, places, batch_dims=1) - 1)
        amounts, cells = (tf.gather(inputs[x], keys, batch_dims=1) for x in ("amounts", "cells"))
        own, given = matmul(chosen, orders), (amounts, cells, inputs["objects"])
        ranks = sets.only_where(own > 0, sets.ranks, given, tf.zeros_like(cells), training)
        if name == "ranks":
            tables[name] = {"orders": own, "ranks": ranks * tf.cast(offered(inputs), tf.int32)}
        else:
            followed = matmul(chosen, words.relations * sets.firm(share)[..., None])
            weights, ends = _edges(followed, inputs["edges"])
            tables[name] = {"orders": own, "ranks": ranks, "weights": weights, "ends": ends}
            ways = [tf.reduce_max(x, axis=2) > sets.NEGLIGIBLE for x in (weights, own)]
            marks.append(matmul(mark, tf.cast(tf.stack(ways, axis=2), tf.float32)))

    number = numbers_of(inputs)
    tallies = [
        words.share("tallies"),
        words.both("counts", "tallies") * words.orders + words.share("zero") * [0, 1, 0],
        tf.round(words.both("number", "tallies")) * tf.nn.relu(number),
        words.both("leads", "tallies"),
        words.share("solely"),
    ]
    places = [tf.round(words.share("place")) * tf.nn.relu(number - 1), words.share("up to")]
    parts = [
        words.share("negates"),
        *marks,
        _handed_to(words.share("relates"), tf.concat(tallies, axis=-1), ahead=100),
        _handed_to(words.share("ranks"), tf.concat(places, axis=-1), ahead=0.9),
    ]
    operator = tf.ensure_shape(tf.concat(parts, axis=-1), [None, None, UP_TO.stop])
    return tf.stop_gradient(operator), tables


def _handed_to(takers: tf.Tensor, values: tf.Tensor, ahead: float) -> tf.Tensor:
    """Moves each word's `values` to the nearest of `takers`, as "at least two" goes with "has".

    A step forwards counts as `ahead` steps backwards.
    """
    places = tf.cast(tf.range(tf.shape(takers)[1]), tf.float32)
    gaps = places[:, None] - places  # [taker, giver]
    distances = tf.maximum(ahead * gaps, -gaps) + tf.where(takers > 0.5, 0.0, 1e5)
    is_nearest = distances == tf.reduce_min(distances, axis=1, keepdims=True)
    return matmul(tf.cast(is_nearest, tf.float32) * tf.round(takers), values)


def leaf_places(is_leaf: tf.Tensor, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
    """From [batch, n] to the words that are leaves, and which of those are real [batch, leaves].

    After a last leaf such as "cheapest" comes -1, which stands for its unspoken noun.
    """
    counts = tf.math.count_nonzero(is_leaf, axis=1, dtype=tf.int32)
    counts = tf.clip_by_value(counts, 1, MAX_LEAVES)
    places = tf.argsort(tf.cast(~is_leaf, tf.int32), stable=True)[:, : tf.reduce_max(counts)]
    last = tf.gather(places, counts - 1, batch_dims=1)
    lacks_noun = tf.gather(words.share("ranks")[..., 0], last, batch_dims=1) > 0.5
    is_real = tf.sequence_mask(counts + tf.cast(lacks_noun, tf.int32))
    places = tf.pad(tf.where(tf.sequence_mask(counts), places + 1, 0), [[0, 0], [0, 1]]) - 1
    return places[:, : tf.shape(is_real)[1]], is_real
