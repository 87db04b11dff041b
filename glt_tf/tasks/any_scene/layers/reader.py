"""The reader: it gives each word a role, and ties it to the scene's labels, keys and relations."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.layers.dropout import NO_DROPOUT, Dropout
from glt_tf.layers.linear import matmul, project, softmax
from glt_tf.tasks.any_scene import roles, sheet
from glt_tf.tasks.any_scene.language.keys import KEY_TYPES
from glt_tf.tasks.any_scene.language.labels import LABEL_TYPES
from glt_tf.tasks.any_scene.layers.likeness import PAIR_FEATURES, Lexicon, hash_words
from glt_tf.tasks.any_scene.migration import Borrower

Tensors = Mapping[str, tf.Tensor]

KNOWN_WORDS, VECTOR_SIZE = 32_000, 96
_BUCKETS, _OWN_SIZE = 8191, 48  # of the vectors that are learned for any word, by its hash
_HIDDEN, _HEADS, _LINK_SIZE = 128, 4, 64
_BLOCKS = 3  # The last one comes after the links, and sees them.
_REACH = 10  # words, beyond which attention does not tell distances apart
_TYPES = len(LABEL_TYPES) + len(KEY_TYPES) + 1
_LINKS = 5  # a label, a key, another key, and a relation in each direction
_NUMBER_FEATURES, _FIT_FEATURES, _STRENGTHS = 7, 3, 4
_ABSENT = -1e4


class Read(NamedTuple):
    """Logits for each word [batch, n, ...], and for the whole question. Link 0 is to nothing."""

    roles: tf.Tensor  # [..., roles]
    labels: tf.Tensor  # [..., 1 + labels]
    keys: tf.Tensor  # [..., 1 + keys]
    other_keys: tf.Tensor  # [..., 1 + keys]
    relations: tf.Tensor  # each by itself, forwards and then backwards. [..., 2 * relations]
    orders: tf.Tensor  # greater, equal and less, each by itself. [..., 3]
    is_option: tf.Tensor
    is_definite: tf.Tensor  # whether it is the noun of a phrase that should fit one object
    starts: tf.Tensor  # that phrase's first word. [..., n]
    ends: tf.Tensor  # and its last
    reading: tf.Tensor  # [batch, readings]
    asked: tf.Tensor  # [batch, keys]
    likeness: tf.Tensor  # how plainly it spells a label, a key or a relation. [..., 3]


@keras.saving.register_keras_serializable(package="glt_tf")
class Reader(Borrower):
    """A small Transformer over pretrained word vectors, and over what words and labels share.

    Call arguments:
        inputs: The tensors of `sheet.INPUTS`.
        dropout: Hides whole words' vectors, so that it learns to read a word from its sentence.
    """

    stored_at = "layers/reader"

    def build(self, input_shape: Any = None) -> None:
        fixed = {"initializer": "zeros", "trainable": False}
        self.hashes = self.add_weight((KNOWN_WORDS,), dtype="int64", name="hashes", **fixed)
        shape = KNOWN_WORDS, VECTOR_SIZE
        self.vectors = self.add_weight(shape, dtype="int8", name="vectors", **fixed)
        small = keras.initializers.RandomNormal(stddev=0.05)
        self.own_vectors = self.add_weight((_BUCKETS, _OWN_SIZE), small, name="own_vectors")
        self.first = self.add_weight((len(sheet.SETTINGS), _HIDDEN), "glorot_normal", name="first")
        self.types = self.add_weight((_TYPES, _HIDDEN), "glorot_normal", name="types")
        shape = 2 * _REACH + 1, _BLOCKS * _HEADS + 3
        self.distance_bias = self.add_weight(shape, "zeros", name="distance_bias")
        nearness = -np.abs(np.arange(-_REACH, _REACH + 1))[:, None]
        self.distance_bias.assign(nearness * np.resize([1, 0.5, 0.1, 0], shape[1]))
        facts = _NUMBER_FEATURES + 3 * _STRENGTHS + 2 * _LINK_SIZE
        sizes = {
            "label": (VECTOR_SIZE + 2 * _OWN_SIZE, _HIDDEN),
            "label_link": (_HIDDEN, _LINK_SIZE),
            "word": (VECTOR_SIZE + 2 * _OWN_SIZE + facts, _HIDDEN),
            "neighbours": (2 * _HIDDEN, _HIDDEN),
            "queries": (_HIDDEN, _LINKS * _LINK_SIZE),
            "criteria": (_HIDDEN, _LINKS * PAIR_FEATURES + _FIT_FEATURES + 3),
            "source": (_HIDDEN, _LINK_SIZE),
            "linked": (2 * _LINK_SIZE + 6, _HIDDEN),
            "verdicts": (_HIDDEN, len(roles.ROLES) + 6),
            "extent": (_HIDDEN, 2 * _LINK_SIZE),
            "reading": (2 * _HIDDEN, len(roles.READINGS)),
        }
        for block in range(_BLOCKS):
            sizes[f"attend_{block}"] = _HIDDEN, 3 * _HIDDEN
            sizes[f"gather_{block}"] = _HIDDEN, _HIDDEN
            sizes[f"widen_{block}"] = _HIDDEN, 2 * _HIDDEN
            sizes[f"narrow_{block}"] = 2 * _HIDDEN, _HIDDEN
        self._dense = {
            name: (
                self.add_weight(size, name=f"{name}_kernel"),
                self.add_weight(size[1:], "zeros", name=f"{name}_bias"),
            )
            for name, size in sizes.items()
        }
        bias = self._dense["criteria"][1]  # It starts out trusting what is spelt alike.
        trusted = np.tile(np.arange(PAIR_FEATURES) < 3, _LINKS)
        bias.assign(2.0 * np.pad(trusted, [0, bias.shape[0] - len(trusted)]))

    def take_vectors(self, vectors: Mapping[str, np.ndarray]) -> None:
        """Keeps the main components of pretrained `vectors`, for the first words."""
        words = list(vectors)[:KNOWN_WORDS]
        given = np.array([vectors[word] for word in words])
        given -= given.mean(axis=0)
        reduced = given @ np.linalg.eigh(given.T @ given)[1][:, ::-1][:, :VECTOR_SIZE]
        reduced *= 127 / np.abs(reduced).max(axis=1, keepdims=True)
        hashes, table = np.zeros(KNOWN_WORDS, np.int64), np.zeros(self.vectors.shape, np.int8)
        hashes[: len(words)] = hash_words(words)
        table[: len(words), : reduced.shape[1]] = reduced.round()
        self.hashes.assign(np.sort(hashes))
        self.vectors.assign(table[np.argsort(hashes)])

    def call(self, inputs: Tensors, dropout: Dropout = NO_DROPOUT) -> Read:
        groups = [inputs[name] for name in ("labels", "keys", "relations")]
        sizes = [tf.shape(group)[1] for group in groups]
        lexicon = Lexicon.of(inputs["words"], tf.concat(groups, axis=1), self._look_up)
        words, labels = self._embed(lexicon, inputs, dropout)
        pairs = lexicon.pairs()
        pairs = tf.concat([tf.reduce_max(pairs, 1, keepdims=True), pairs], axis=1)
        parts = tf.split(pairs, sizes, axis=3), tf.split(labels, sizes, axis=1)
        absent = (_hiding(texts == "")[:, None] for texts in groups)
        by_group = list(map(_Group, *parts, absent))
        is_word = tf.pad(inputs["words"] != "", [[0, 0], [1, 0]], constant_values=True)
        distances = self._distances(is_word)

        strengths = [tf.reduce_max(x.pairs[:, :, :_STRENGTHS], axis=3) for x in by_group]
        facts = [_first_too(words), _first_too(_number_features(inputs)), *strengths]
        for group in by_group[:2]:
            near = 4 * (group.pairs[:, :, 0] + group.pairs[:, :, 1])
            weights = softmax(near + group.absent) * tf.reduce_max(near, 2, keepdims=True) / 8
            facts.append(matmul(weights, group.vectors))
        x = self._apply("word", tf.concat(facts, axis=-1))
        x += tf.gather(self.first, inputs["setting"])[:, None] * _by_place(x)
        x *= tf.cast(is_word, tf.float32)[..., None]
        around = tf.pad(x, [[0, 0], [1, 1], [0, 0]])
        x += tf.nn.relu(self._apply("neighbours", tf.concat([around[:, :-2], around[:, 2:]], -1)))
        for block in range(_BLOCKS - 1):
            x = self._block(block, x, distances)

        links = self._link(_normal(x), by_group, inputs, distances[-3])
        x += self._apply("linked", _summary(links, by_group))
        x = _normal(self._block(_BLOCKS - 1, x, distances))
        verdicts = tf.split(self._apply("verdicts", x), [len(roles.ROLES), 3, 1, 1, 1], axis=-1)
        role, order, is_option, is_definite, asks = verdicts
        hidden = _hiding(~is_word)[..., None]
        asked = tf.reduce_sum(softmax((asks + hidden)[..., 0])[..., None] * softmax(links[1]), 1)
        queries = tf.split(self._apply("extent", x), 4, axis=-1)
        starts, ends = (
            (_attention(*queries[2 * n : 2 * n + 2]) + distances[n - 2])[:, 1:, 1:] for n in (0, 1)
        )
        whole = tf.concat([x[:, 0], tf.reduce_max(x + hidden, axis=1)], axis=-1)
        by_word = role, *links, order, is_option[..., 0], is_definite[..., 0]
        reading, asked = self._apply("reading", whole), tf.math.log(asked[:, 1:] + 1e-12)
        likeness = tf.stack([own[:, 1:, 0] for own in strengths], axis=-1)
        return Read(*[*(own[:, 1:] for own in by_word), starts, ends, reading, asked, likeness])

    def _apply(self, name: str, x: tf.Tensor) -> tf.Tensor:
        return project(x, *self._dense[name])

    def _look_up(self, hashes: tf.Tensor) -> tf.Tensor:
        known = tf.convert_to_tensor(self.hashes)
        rows = tf.minimum(tf.searchsorted(known, hashes), KNOWN_WORDS - 1)
        vectors = tf.cast(tf.gather(self.vectors, rows), tf.float32)
        return tf.math.l2_normalize(vectors * _as_float(tf.gather(known, rows) == hashes), axis=1)

    def _embed(self, lexicon: Lexicon, inputs: Tensors, dropout: Dropout) -> Sequence[tf.Tensor]:
        """The words' vectors [batch, n, size], and the labels' [batch, labels, link size]."""
        whole, stem, _, ending = tf.unstack(lexicon.hashes, axis=1)
        rows = tf.stack([whole, whole // _BUCKETS, stem, ending]) % _BUCKETS
        *own, endings = tf.unstack(tf.gather(self.own_vectors, rows))
        own, vectors = 3 * tf.add_n(own), 6 * lexicon.vectors

        last = tf.math.count_nonzero(lexicon.labels, axis=1, dtype=tf.int32) - 1
        last = tf.gather(lexicon.labels, tf.nn.relu(last), batch_dims=1)
        learned = tf.concat([lexicon.label_means(own), tf.gather(own, last)], axis=-1)
        labels = tf.concat([lexicon.label_means(vectors), _hide(learned, dropout.at(0))], axis=-1)
        relations = tf.fill(tf.shape(inputs["relations"]), _TYPES - 1)
        types = [inputs["label_types"], inputs["key_types"] + len(LABEL_TYPES), relations]
        typed = lexicon.listed * _TYPES + tf.concat(types, axis=1)
        distinct, listed = tf.unique(tf.reshape(typed, [-1]))
        labels = tf.gather(self._apply("label", labels), distinct // _TYPES)
        labels = tf.nn.relu(labels + tf.gather(self.types, distinct % _TYPES))
        labels = tf.gather(self._apply("label_link", labels), tf.reshape(listed, tf.shape(typed)))

        parts = (tf.gather(table, lexicon.said) for table in (vectors, own, 3 * endings))
        rates = [Dropout(dropout.rate * x, dropout.seed) for x in (0.25, 1, 0.5)]
        words = [
            _hide(x, rate.at(n + 1)) for n, (x, rate) in enumerate(zip(parts, rates, strict=True))
        ]
        return tf.concat(words, axis=-1), labels

    def _distances(self, is_word: tf.Tensor) -> list[tf.Tensor]:
        """Each attention head's bias [batch, n, n], which also hides padding."""
        places = tf.range(tf.shape(is_word)[1])
        gaps = tf.clip_by_value(places - places[:, None], -_REACH, _REACH)
        bias = tf.gather(tf.transpose(self.distance_bias), gaps + _REACH, axis=1)
        # The first place stands for the whole question, and is near every word.
        bias *= tf.cast(tf.minimum(places[:, None], 1), tf.float32)
        hidden = _hiding(~is_word)[:, None]
        *blocks, rest = tf.split(bias, [*[_HEADS] * _BLOCKS, 3])
        return [*(x + hidden[:, None] for x in blocks), *(x + hidden for x in tf.unstack(rest))]

    def _block(self, index: int, x: tf.Tensor, distances: Sequence[tf.Tensor]) -> tf.Tensor:
        batch, count, _ = tf.unstack(tf.shape(x))
        x = tf.reshape(x, [-1, _HIDDEN])
        heads = self._apply(f"attend_{index}", _normal(x))
        heads = tf.reshape(heads, [batch, count, 3, _HEADS, _HIDDEN // _HEADS])
        query, key, value = tf.unstack(tf.transpose(heads, [2, 0, 3, 1, 4]))
        heard = matmul(softmax(_attention(query, key) + distances[index]), value)
        heard = tf.reshape(tf.transpose(heard, [0, 2, 1, 3]), [-1, _HIDDEN])
        x += self._apply(f"gather_{index}", heard)
        wide = tf.nn.relu(self._apply(f"widen_{index}", _normal(x)))
        return tf.reshape(x + self._apply(f"narrow_{index}", wide), [batch, count, _HIDDEN])

    def _link(
        self, x: tf.Tensor, groups: Sequence["_Group"], inputs: Tensors, distances: tf.Tensor
    ) -> list[tf.Tensor]:
        """A word's scores add to those of a word that it points at: "2 kg" at "weighs"."""
        labels, keys, relations = groups
        queries = tf.split(self._apply("queries", x) / _LINK_SIZE**0.5, _LINKS, axis=-1)
        sizes = [*[PAIR_FEATURES] * _LINKS, _FIT_FEATURES, 1, 1, 1]
        *criteria, fit, no_label, no_key, no_other = tf.split(self._apply("criteria", x), sizes, -1)

        def scores(group: _Group, *links: int) -> list[tf.Tensor]:
            spelt = matmul(tf.stack([criteria[n] for n in links], axis=2), group.pairs)
            return [
                own + matmul(queries[n], group.vectors, transpose_b=True)
                for n, own in zip(links, tf.unstack(spelt, axis=2), strict=True)
            ]

        source = softmax(_attention(*tf.split(self._apply("source", x), 2, axis=-1)) + distances)
        (label,), (key, other) = scores(labels, 0), scores(keys, 1, 2)
        forward, backward = scores(relations, 3, 4)
        pointed = matmul(source, other)
        key += pointed + tf.reduce_sum(_first_too(_fits(inputs)) * fit[:, :, None], axis=-1)
        of_key = tf.one_hot(inputs["label_keys"] - 1, tf.shape(key)[2])
        label += matmul(tf.nn.softplus(pointed - no_other), of_key, transpose_b=True)
        other += matmul(source, key)
        return [
            tf.concat([no_label, label + labels.absent], axis=-1),
            tf.concat([no_key, key + keys.absent], axis=-1),
            tf.concat([no_other, other + keys.absent], axis=-1),
            tf.concat([forward + relations.absent, backward + relations.absent], axis=-1),
        ]


class _Group(NamedTuple):
    """Labels, keys or relations."""

    pairs: tf.Tensor  # [batch, n, features, group]
    vectors: tf.Tensor  # [batch, group, size]
    absent: tf.Tensor  # a logit that hides padding. [batch, 1, group]


def _summary(links: Sequence[tf.Tensor], groups: Sequence[_Group]) -> tf.Tensor:
    """What each word has been tied to, and how firmly."""
    label, key, _, relation = links
    parts = [tf.sigmoid(tf.reduce_max(x, 2, keepdims=True)) for x in tf.split(relation, 2, 2)]
    for logits, group in zip((label, key), groups, strict=False):
        none, chances = tf.split(softmax(logits), [1, -1], axis=-1)
        nearest = tf.reduce_sum(chances * group.pairs[:, :, 1], 2, keepdims=True)
        parts += [none, nearest, matmul(chances, group.vectors)]
    return tf.ensure_shape(tf.concat(parts, axis=-1), [None, None, 2 * _LINK_SIZE + 6])


def _number_features(inputs: Tensors) -> tf.Tensor:
    """The kind of number that a word is in, whether it begins it, and its size. [batch, n, 7]"""
    index = inputs["word_numbers"]
    numbers = tf.gather(inputs["numbers"], tf.nn.relu(index - 1), batch_dims=1)
    kind, amount = tf.unstack(numbers, axis=-1)
    begins = index != tf.pad(index, [[0, 0], [1, 0]])[:, :-1]
    more = [begins, tf.abs(amount - 5) < 6, tf.abs(amount - 1900) < 200]
    features = [tf.one_hot(kind, 4), *map(_as_float, more)]
    return tf.concat(features, axis=-1) * _as_float(index > 0)


def _fits(inputs: Tensors) -> tf.Tensor:
    """Whether a word's number has a key's unit, lies among its values, and is one of them."""
    low, high, fit = (x[..., None] for x in tf.unstack(inputs["bounds"], axis=-1))
    amounts, is_there = inputs["amounts"][:, None], inputs["objects"][:, None, None] > 0
    above, below = (amounts >= low) & is_there, (amounts <= high) & is_there
    is_among = tf.reduce_any(above, axis=3) & tf.reduce_any(below, axis=3)
    facts = [tf.cast(fit, tf.float32), *map(_as_float, (is_among, tf.reduce_any(above & below, 3)))]
    by_number = tf.pad(tf.concat(facts, axis=-1), [[0, 0], [1, 0], [0, 0], [0, 0]])
    return tf.gather(by_number, inputs["word_numbers"], batch_dims=1)  # [batch, n, keys, 3]


def _hiding(is_absent: tf.Tensor) -> tf.Tensor:
    return _ABSENT * tf.cast(is_absent, tf.float32)


def _as_float(truths: tf.Tensor) -> tf.Tensor:
    return tf.cast(truths, tf.float32)[..., None]


def _first_too(by_word: tf.Tensor) -> tf.Tensor:
    """With zeros for the place before the words, which stands for the whole question."""
    return tf.pad(by_word, [[0, 0], [1, 0], *[[0, 0]] * (by_word.shape.rank - 2)])


def _by_place(x: tf.Tensor) -> tf.Tensor:
    """The setting's vector marks that first place strongly, and the words faintly."""
    return tf.where(tf.range(tf.shape(x)[1]) == 0, 8.0, 1.0)[:, None]


def _hide(vectors: tf.Tensor, dropout: Dropout) -> tf.Tensor:
    return vectors * dropout(tf.ones_like(vectors[..., :1])) * (1 - dropout.rate)


def _attention(query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    return matmul(query / query.shape[-1] ** 0.5, key, transpose_b=True)


def _normal(x: tf.Tensor) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.reduce_mean(x * x, axis=-1, keepdims=True) + 1e-6)
