"""Runs a served batch of any size through a chart, sentence by sentence and piece by piece."""

import dataclasses
import functools
from typing import NamedTuple

import tensorflow as tf

from glt_tf.chart.chart import Chart, Root, Scene
from glt_tf.chart.one_tree import recurrence_for
from glt_tf.chart.spans import each
from glt_tf.data.batch import WORD_BUCKETS

# A piece is large enough to hide the cost of starting an op, and small enough for the cache.
SPANS_PER_PIECE = 8000
PIECES_AT_ONCE = 2
ROW_BUCKETS = (8, 256)  # under XLA


class _Sentences(NamedTuple):
    """One sentence for each row, with what its chart needs."""

    tokens: tf.Tensor  # [rows, words]
    scene: Scene
    previous: Root


class Roots:
    """The root of each question's last sentence.

    Args:
        chart: For the whole batch. If it is `static`, pieces are padded and compiled with XLA.
    """

    def __init__(self, chart: Chart) -> None:
        self._chart = chart

    def __call__(self, tokens: tf.Tensor) -> Root:
        """`tokens` is [batch, sentences, words], and no row is empty."""

        def read(index: tf.Tensor, roots: Root) -> tuple:
            current = _Sentences(tokens[:, index], self._chart.scene, roots)
            rows, found = self._in_pieces(current, index > 0)
            update = functools.partial(tf.tensor_scatter_nd_update, indices=rows[:, None])
            return index + 1, each(lambda old, new: update(old, updates=new), roots, found)

        sentences = tf.math.count_nonzero(tf.reduce_any(tokens != 0, [0, 2]), dtype=tf.int32)
        start = 0, self._chart.start(tokens)
        return tf.while_loop(lambda index, _: index < sentences, read, start)[1]

    def _in_pieces(self, sentences: _Sentences, has_previous: tf.Tensor) -> tuple[tf.Tensor, Root]:
        """The rows that have this sentence, from long to short, and their roots."""
        lengths = tf.math.count_nonzero(sentences.tokens, axis=1, dtype=tf.int32)
        lengths, rows = tf.math.top_k(lengths, tf.math.count_nonzero(lengths, dtype=tf.int32))
        if self._chart.static:
            piece = tf.range(tf.size(rows)) // ROW_BUCKETS[-1]
        else:
            spans = lengths * 2 if self._chart.parser else lengths * (lengths + 1) // 2
            spans = tf.cumsum(tf.cast(spans, tf.int64))
            size = spans[-1] // (spans[-1] // SPANS_PER_PIECE + 1) + 1  # so that all are alike
            piece = tf.unique(spans // size).idx
        fill = self._padded if self._chart.static else self._fill

        def run(index: tf.Tensor, found: Root) -> tuple:
            own = tf.boolean_mask(rows, piece == index)
            part = each(lambda x: tf.gather(x, own), sentences)
            longest = tf.math.count_nonzero(part.tokens[0], dtype=tf.int32)
            roots = fill(part._replace(tokens=part.tokens[:, :longest]), has_previous[None])
            return index + 1, each(lambda array, x: array.write(index, x), found, roots)

        count = piece[-1] + 1
        found = each(
            lambda x: tf.TensorArray(x.dtype, count, infer_shape=False), sentences.previous
        )
        _, found = tf.while_loop(
            lambda index, _: index < count, run, (0, found), parallel_iterations=PIECES_AT_ONCE
        )
        return rows, each(lambda array: array.concat(), found)

    def _fill(self, piece: _Sentences, has_previous: tf.Tensor) -> Root:
        chart = dataclasses.replace(self._chart, scene=piece.scene)
        return recurrence_for(chart, piece.tokens).run(piece.previous, has_previous)[0]

    def _padded(self, piece: _Sentences, has_previous: tf.Tensor) -> Root:
        """Pads to one of a few shapes, since XLA compiles once for each."""
        rows, longest = tf.unstack(tf.shape(piece.tokens))
        repeated = tf.range(round_up(rows, ROW_BUCKETS)) % rows
        piece = each(lambda x: tf.gather(x, repeated), piece)

        def branch(words: int) -> Root:
            tokens = tf.pad(piece.tokens, [[0, 0], [0, words - longest]])
            padded = piece._replace(tokens=tf.ensure_shape(tokens, [None, words]))
            return tf.function(self._fill, jit_compile=True, autograph=False)(padded, has_previous)

        branches = [functools.partial(branch, words) for words in WORD_BUCKETS]
        return each(lambda x: x[:rows], tf.switch_case(_bucket(longest, WORD_BUCKETS), branches))


def round_up(size: tf.Tensor, sizes: tuple[int, ...]) -> tf.Tensor:
    return tf.gather(sizes, _bucket(size, sizes))


def _bucket(size: tf.Tensor, sizes: tuple[int, ...]) -> tf.Tensor:
    """The index of the first of `sizes` that holds `size`."""
    return tf.math.count_nonzero(tf.constant(sizes) < size, dtype=tf.int32)
