"""The text towers' tokenisers, for text in lower case that has single spaces and no punctuation.

They run in an export, where only TensorFlow's core ops can, so no library will do.
"""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

_NEVER = 1 << 30  # the rank of a pair that does not merge
_IMPOSSIBLE = -1e9


class _Index:
    """Finds the places of distinct int64 `keys`, or -1."""

    def __init__(self, keys: Sequence[int] | np.ndarray) -> None:
        self._places = np.argsort(keys).astype(np.int32)
        self._keys = np.asarray(keys, np.int64)[self._places]

    def find(self, keys: tf.Tensor) -> tf.Tensor:
        at = tf.minimum(tf.searchsorted(self._keys, keys), len(self._keys) - 1)
        return tf.where(tf.gather(self._keys, at) == keys, tf.gather(self._places, at), -1)


class BytePairs:
    """CLIP's, from a folder's vocab.json and merges.txt.

    Its vocabulary begins with the 256 bytes, printable ones first, and then has each of those
    again as the end of a word.
    """

    def __init__(self, folder: Path) -> None:
        ids = json.loads((folder / "vocab.json").read_text("utf-8"))
        pairs = [line.split() for line in (folder / "merges.txt").read_text("utf-8").split("\n")]
        pairs = [pair for pair in pairs[1:] if pair]
        self._pairs = _Index([ids[left] * _NEVER + ids[right] for left, right in pairs])
        self._merged = np.array([ids[left + right] for left, right in pairs], np.int64)
        printable = itertools.chain(range(33, 127), range(161, 173), range(174, 256))
        self._of_byte = np.argsort(list(dict.fromkeys([*printable, *range(256)])))

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        text = tf.strings.regex_replace(text, r"\pN", r" \0 ")  # Each digit is a word.
        codes = tf.cast(tf.io.decode_raw(text + " ", tf.uint8), tf.int32)
        is_space = codes == ord(" ")
        ids = tf.gather(self._of_byte, codes[:-1]) + 256 * tf.cast(is_space[1:], tf.int64)
        ids = tf.boolean_mask(ids, ~is_space[:-1])

        def ranks_of(ids: tf.Tensor) -> tf.Tensor:
            ranks = self._pairs.find(ids[:-1] * _NEVER + ids[1:])
            return tf.where(ranks < 0, _NEVER, ranks)

        def merge(ids: tf.Tensor, ranks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            at = tf.argmin(ranks, output_type=tf.int32)
            ids = tf.concat([ids[:at], [tf.gather(self._merged, ranks[at])], ids[at + 2 :]], 0)
            return ids, ranks_of(ids)

        ids, _ = tf.while_loop(
            lambda _, ranks: tf.reduce_min(ranks) < _NEVER,
            merge,
            (ids, ranks_of(ids)),
            (tf.TensorShape([None]),) * 2,
        )
        return tf.cast(ids, tf.int32)


class Unigram:
    """SentencePiece's, from a folder's tokenizer.json. A character without a piece is unknown."""

    def __init__(self, folder: Path) -> None:
        model = json.loads((folder / "tokenizer.json").read_text("utf-8"))["model"]
        pieces, scores = zip(*model["vocab"], strict=True)
        self._pieces = _Index(_hashed(tf.constant(pieces)).numpy())
        self._scores, self._unknown = np.array(scores, np.float32), int(model["unk_id"])
        self._longest = max(map(len, pieces))

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        text = tf.strings.regex_replace(" " + text, " ", "\u2581")
        count = tf.strings.length(text, "UTF8_CHAR")
        starts, lengths = tf.meshgrid(
            tf.range(count), tf.range(1, self._longest + 1), indexing="ij"
        )
        parts = tf.strings.substr(tf.fill(tf.shape(starts), text), starts, lengths, "UTF8_CHAR")
        ids = tf.reshape(self._pieces.find(_hashed(tf.reshape(parts, [-1]))), tf.shape(starts))
        scores = tf.where(ids < 0, _IMPOSSIBLE, tf.gather(self._scores, tf.nn.relu(ids)))
        is_unknown = (ids < 0) & (lengths == 1)
        scores = tf.where(is_unknown, self._scores.min() - 10, scores)
        ids = tf.where(is_unknown, self._unknown, ids)

        def step(after: tuple, own: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            """The best scores of the text from each next character on, and this piece's length."""
            totals = own + after[0]
            best = tf.concat([[tf.reduce_max(totals)], after[0][:-1]], axis=0)
            return best, tf.argmax(totals, output_type=tf.int32) + 1

        at_end = tf.one_hot(0, self._longest, 0.0, _IMPOSSIBLE), tf.constant(0)
        _, chosen = tf.scan(step, scores, at_end, reverse=True)
        left = tf.scan(lambda left, own: tf.where(left > 1, left - 1, own), chosen, tf.constant(1))
        begins = tf.concat([[True], left[:-1] == 1], axis=0)
        return tf.boolean_mask(tf.gather(ids, chosen - 1, batch_dims=1), begins)


def _hashed(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(texts, 1 << 62)
