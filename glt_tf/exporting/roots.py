"""Runs a served batch of any size through a chart, sentence by sentence and piece by piece."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from glt_tf.chart.inputs import ChartWeights
from glt_tf.chart.loop import LoopChart
from glt_tf.chart.packed import PackedChart
from glt_tf.data.batch import OBJECT_BUCKETS, WORD_BUCKETS

# A piece is large enough to hide the cost of starting an op, and small enough for the cache.
SPANS_PER_PIECE = 8000
PIECES_AT_ONCE = 4
ROW_BUCKETS = (8, 256)  # under XLA


class _Sentences(NamedTuple):
    """One sentence for each row, with what its chart needs."""

    objects: tf.Tensor  # [rows, objects, 3H]
    present: tf.Tensor  # [rows, objects]
    tokens: tf.Tensor  # [rows, words]
    previous: tf.Tensor  # [rows, objects]: the denotation of the sentence before


class Roots(tf.Module):
    """The root of each question's last sentence.

    Args:
        weights: Those that all scenes share.
        activation: "relu" or "gelu".
        jit_compile: Whether to use the static chart under XLA, in place of the packed one.
    """

    def __init__(self, weights: ChartWeights, activation: str, jit_compile: bool) -> None:
        super().__init__()
        self._with_objects: Callable[..., ChartWeights] = weights._replace
        self._hidden = weights.words.shape[-1]
        self._activation, self._jit_compile = activation, jit_compile
        self._compiled = tf.function(self._static, jit_compile=True, autograph=False)

    def __call__(
        self, tokens: tf.Tensor, objects: tf.Tensor, present: tf.Tensor
    ) -> list[tf.Tensor]:
        """Vectors [batch, H] and denotations [batch, 3, objects].

        Args:
            tokens: No row is empty. [batch, sentences, words]
            objects: As `ChartWeights.objects`. [batch, objects, 3H]
            present: 1 for an object and 0 for padding. [batch, objects]
        """
        batch, slots = tf.shape(present)[0], tf.shape(present)[1]

        def read(index: tf.Tensor, roots: list[tf.Tensor]) -> tuple:
            current = _Sentences(objects, present, tokens[:, index], roots[1][:, 0])
            rows, found = self._in_pieces(current, index > 0)
            update = functools.partial(tf.tensor_scatter_nd_update, indices=rows[:, None])
            return index + 1, [update(old, updates=x) for old, x in zip(roots, found, strict=True)]

        roots = [tf.zeros([batch, self._hidden]), tf.zeros([batch, 3, slots])]
        sentences = tf.shape(tokens)[1] * tf.sign(batch)
        roots = tf.while_loop(lambda index, _: index < sentences, read, (0, roots))[1]
        return roots

    def _in_pieces(self, sentences: _Sentences, has_previous: tf.Tensor) -> tuple:
        """The rows that have this sentence, from long to short, and their roots."""
        lengths = tf.math.count_nonzero(sentences.tokens, axis=1, dtype=tf.int32)
        lengths, rows = tf.math.top_k(lengths, tf.math.count_nonzero(lengths, dtype=tf.int32))
        if self._jit_compile:
            piece = tf.range(tf.size(rows)) // ROW_BUCKETS[-1]
        else:
            spans = tf.cumsum(tf.cast(lengths * (lengths + 1) // 2, tf.int64))
            size = spans[-1] // (spans[-1] // SPANS_PER_PIECE + 1) + 1  # so that all are alike
            piece = tf.unique(spans // size).idx
        fill = self._padded if self._jit_compile else self._packed

        def run(index: tf.Tensor, found: list[tf.TensorArray]) -> tuple:
            own = tf.boolean_mask(rows, piece == index)
            roots = fill(_Sentences(*(tf.gather(x, own) for x in sentences)), has_previous)
            return index + 1, [a.write(index, x) for a, x in zip(found, roots, strict=True)]

        count = piece[-1] + 1
        found = [tf.TensorArray(tf.float32, count, infer_shape=False) for _ in range(2)]
        _, found = tf.while_loop(
            lambda index, _: index < count, run, (0, found), parallel_iterations=PIECES_AT_ONCE
        )
        return rows, [array.concat() for array in found]

    def _packed(self, piece: _Sentences, has_previous: tf.Tensor) -> list[tf.Tensor]:
        weights = self._with_objects(objects=piece.objects)
        chart = PackedChart(weights, self._activation, piece.present, piece.tokens)
        return chart.root(piece.previous, has_previous)

    def _padded(self, piece: _Sentences, has_previous: tf.Tensor) -> list[tf.Tensor]:
        """Pads to one of a few shapes, since XLA compiles once for each."""
        objects, present, tokens, previous = piece
        rows, slots = tf.shape(present)[0], tf.shape(present)[1]
        all_rows = tf.gather(ROW_BUCKETS, _bucket(ROW_BUCKETS, rows))
        all_slots = tf.gather(OBJECT_BUCKETS, _bucket(OBJECT_BUCKETS, slots))
        growth = [[0, all_rows - rows], [0, all_slots - slots]]
        objects = tf.ensure_shape(
            tf.pad(objects, [*growth, [0, 0]]), [None, None, 3 * self._hidden]
        )
        present, previous = tf.pad(present, growth), tf.pad(previous, growth)
        longest = tf.math.count_nonzero(tokens[0], dtype=tf.int32)

        def branch(words: int) -> list[tf.Tensor]:
            padded = tf.pad(tokens[:, :longest], [growth[0], [0, words - longest]])
            padded = tf.ensure_shape(padded, [None, words])
            return list(
                self._compiled(_Sentences(objects, present, padded, previous), has_previous)
            )

        branches = [functools.partial(branch, words) for words in WORD_BUCKETS]
        vectors, denotations = tf.switch_case(_bucket(WORD_BUCKETS, longest), branches)
        return [vectors[:rows], denotations[:rows, :, :slots]]

    def _static(self, piece: _Sentences, has_previous: tf.Tensor) -> tuple[tf.Tensor, ...]:
        weights = self._with_objects(objects=piece.objects)
        chart = LoopChart(weights, piece.present[:, None], self._activation, static=True)
        return chart.sentence(piece.tokens, piece.previous, has_previous[None])[:2]


def _bucket(sizes: tuple[int, ...], size: tf.Tensor) -> tf.Tensor:
    """The index of the first of `sizes` that holds `size`."""
    return tf.math.count_nonzero(tf.constant(sizes) < size, dtype=tf.int32)
