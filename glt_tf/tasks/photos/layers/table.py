"""The texts that the model knows: each one's vector from the text towers, and its kinds."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.data.detections import TEXT_SIZES
from glt_tf.layers.base import Layer
from glt_tf.layers.linear import project
from glt_tf.tasks.photos.vocabulary import MOST_KINDS, Facts

EMBEDDING_SIZE = 64


class Texts(NamedTuple):
    """A row for each text. Row 0 is for none. `vocabulary.Facts` describes the last four."""

    owl: tf.Tensor  # the stored rows' vectors, of length 1. [rows, size]
    siglip: tf.Tensor
    added: tf.Tensor  # both vectors of the rows after those
    general: tf.Tensor  # what any text's embedding takes from its vector. [rows, EMBEDDING_SIZE]
    own: tf.Tensor  # and what is learned for it alone
    counts: tf.Tensor
    sorts: tf.Tensor
    keys: tf.Tensor
    kinds: tf.Tensor

    @property
    def embeddings(self) -> tf.Tensor:
        return self.general + self.own

    @property
    def size(self) -> tf.Tensor:
        return tf.shape(self.general)[0]

    def against(self, tower: int, vectors: tf.Tensor) -> tf.Tensor:
        """Each row's vector from the first or the second tower, times [n, size]. [rows, n]"""
        own = self[tower], tf.split(self.added, TEXT_SIZES, axis=1)[tower]
        return tf.concat([tf.matmul(x, vectors, transpose_b=True) for x in own], axis=0)

    def padded(self, by_row: Any) -> tf.Tensor:
        """With zeros for the rows that have been added."""
        by_row = tf.convert_to_tensor(by_row)
        more = [[0, self.size - tf.shape(by_row)[0]], *[[0, 0]] * (by_row.shape.rank - 1)]
        return tf.ensure_shape(tf.pad(by_row, more), [None, *by_row.shape[1:]])


@keras.saving.register_keras_serializable(package="glt_tf")
class Table(Layer):
    """Holds the towers' vectors, so that known words need no tower.

    Args:
        words: How many words and phrases the model knows.
        rows: How many texts have a vector. Each word means one of them, or none.
    """

    def __init__(self, words: int, rows: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words, self.rows = words, rows

    def build(self, input_shape: Any = None) -> None:
        def fixed(name: str, dtype: str, *shape: int) -> keras.Variable:
            return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)

        self.filled = fixed("filled", "int32", 2)  # words and rows
        self.meanings = fixed("meanings", "int32", self.words)
        self.vectors = fixed("vectors", "int8", self.rows, sum(TEXT_SIZES))
        self.middle = fixed("middle", "float32", TEXT_SIZES[1])
        self.counts = fixed("counts", "float32", self.rows)
        self.sorts, self.keys = (fixed(name, "int32", self.rows) for name in ("sorts", "keys"))
        self.kinds = fixed("kinds", "int32", self.rows, MOST_KINDS)
        self.kernel = self.add_weight((TEXT_SIZES[1], EMBEDDING_SIZE), name="kernel")
        small = keras.initializers.RandomNormal(stddev=0.05)
        self.own = self.add_weight((self.rows, EMBEDDING_SIZE), small, name="own")

    def fill(self, facts: Facts, vectors: np.ndarray) -> None:
        """Sets what comes after the `filled` words and rows. `vectors` are those rows'."""
        words, rows = self.filled.numpy()
        halves = np.split(vectors, TEXT_SIZES[:1], axis=1)
        if not rows:
            self.middle.assign(halves[1].mean(axis=0))
        scaled = np.hstack([127 * x / np.abs(x).max(1, keepdims=True) for x in halves]).round()
        new = {name: x[words if name == "meanings" else rows :] for name, x in vars(facts).items()}
        for name, ending in (new | {"vectors": scaled}).items():
            old = getattr(self, name).numpy()
            getattr(self, name).assign(np.concatenate([old[: len(old) - len(ending)], ending]))
        self.filled.assign([self.words, self.rows])

    def texts(self) -> Texts:
        vectors = tf.cast(self.vectors, tf.float32)
        owl, siglip = (tf.math.l2_normalize(x, 1) for x in tf.split(vectors, TEXT_SIZES, 1))
        facts = self.own, self.counts, self.sorts, self.keys, self.kinds
        return Texts(
            owl, siglip, vectors[:0], self._general(siglip), *map(tf.convert_to_tensor, facts)
        )

    def extended(self, texts: Texts, vectors: tf.Tensor) -> Texts:
        """With a row for each of these."""
        longer = texts._replace(
            added=tf.concat([texts.added, vectors], axis=0),
            general=tf.concat([texts.general, self._general(vectors[:, TEXT_SIZES[0] :])], axis=0),
        )
        return Texts._make([*longer[:4], *map(longer.padded, texts[4:])])

    def _general(self, siglip: tf.Tensor) -> tf.Tensor:
        centred = tf.math.l2_normalize(siglip - self.middle, axis=1)
        return 8 * project(centred, self.kernel)
