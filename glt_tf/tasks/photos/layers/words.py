"""From a question's text to its words, and from words and phrases to rows of the table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.layers.table import Table, Texts
from glt_tf.tasks.photos.vocabulary import SPACINGS

Describe = Callable[[tf.Tensor], tf.Tensor]  # the text towers: from strings [n] to [n, size]
LONGEST_PHRASE = 4  # words


class Words(NamedTuple):
    """Each is [batch, n]."""

    texts: tf.Tensor  # "" pads
    ids: tf.Tensor  # among the model's words, or 0
    rows: tf.Tensor  # in the table
    in_phrases: tf.Tensor  # whether it is at each place of a known phrase of 2 and of 3. [..., 5]

    @property
    def is_new(self) -> tf.Tensor:
        return (self.ids == 0) & (self.texts != "")

    @property
    def is_foreign(self) -> tf.Tensor:
        """Whether a question has too many new words. [batch]"""
        return tf.math.count_nonzero(self.is_new, axis=1) > tags.MAX_NEW_WORDS


class Dictionary:
    """Looks strings up among `known`, whose first is one that no text has."""

    def __init__(self, known: Sequence[str]) -> None:
        hashes = _hashed(tf.constant(known))
        self._places = tf.argsort(hashes)
        self._hashes = tf.gather(hashes, self._places)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        hashes = _hashed(tf.reshape(texts, [-1]))
        at = tf.minimum(tf.searchsorted(self._hashes, hashes), tf.size(self._hashes) - 1)
        ids = tf.where(tf.gather(self._hashes, at) == hashes, tf.gather(self._places, at), 0)
        return tf.ensure_shape(tf.reshape(ids, tf.shape(texts)), texts.shape)


def split(questions: tf.Tensor) -> tf.Tensor:
    """As `vocabulary.split_words`, with at most one word more than a question may have."""
    text = tf.strings.lower(tf.strings.substr(questions, 0, tags.MAX_BYTES + 1))
    for pattern, replacement in SPACINGS:
        text = tf.strings.regex_replace(text, pattern, replacement)
    words = tf.strings.split(text)[:, : tags.MAX_WORDS + 1].to_tensor("")
    return tf.ensure_shape(tf.pad(words, [[0, 0], [0, 1]]), [None, None])


def runs(words: tf.Tensor) -> list[tf.Tensor]:
    """The phrases of 1 to `LONGEST_PHRASE` words that begin at each word."""
    padded, count = tf.pad(words, [[0, 0], [0, LONGEST_PHRASE]]), tf.shape(words)[1]
    shifted = [padded[:, n : n + count] for n in range(LONGEST_PHRASE)]
    return [tf.strings.join(shifted[: n + 1], " ") for n in range(LONGEST_PHRASE)]


def look_up(words: tf.Tensor, dictionary: Dictionary, table: Table) -> Words:
    ids, pairs, triples = map(dictionary, runs(words)[:3])
    marks = [
        tf.roll(x > 0, n, axis=1) for x, size in ((pairs, 2), (triples, 3)) for n in range(size)
    ]
    return Words(words, ids, tf.gather(table.meanings, ids), tf.cast(tf.stack(marks, 2), "float32"))


def described(
    table: Table, texts: Texts, strings: tf.Tensor, is_new: tf.Tensor, describe: Describe
) -> tuple[Texts, tf.Tensor]:
    """The table with a row for each string that `is_new`, and those rows, or 0 for the others."""
    distinct, places = tf.unique(tf.concat([[""], tf.where(is_new, strings, "")[is_new]], 0))
    rows = tf.scatter_nd(tf.where(is_new), texts.size - 1 + places[1:], tf.shape(is_new, tf.int64))
    vectors = tf.ensure_shape(describe(distinct[1:]), [None, texts.added.shape[1]])
    return table.extended(texts, vectors), tf.ensure_shape(rows, strings.shape)


def _hashed(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(texts, 1 << 62)
