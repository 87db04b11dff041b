"""The recurrence for answering alone, which does only the work that the answer needs.

Vectors never depend on the objects, so they come first, once for each distinct run of words. They
give each span its chance of being in the tree. Only the likely spans then get a denotation.

A place is a word's index in the flattened tokens. A span's index is (width - 1) * places + place.
"""

from typing import Any, NamedTuple

import tensorflow as tf

from glt_tf.chart.chart import Chart, Root
from glt_tf.chart.recurrence import DENOTATION, Recurrence
from glt_tf.chart.spans import each
from glt_tf.layers.linear import weighted_sum


class _Phrases(NamedTuple):
    """The distinct runs of words. The tables have room for as many as there are spans."""

    count: tf.Tensor
    of_spans: tf.Tensor  # each span's phrase. [spans]
    vectors: tf.Tensor  # [room, H]
    alpha: tf.Tensor  # [room, words]
    sides: Any  # what the composition needs of them as left, and as right, children


class PrunedRecurrence(Recurrence):
    """For the built-in parts. A span with a chance of `least` or less counts as denoting nothing.

    No row of `tokens` [batch, words] is empty.
    """

    def __init__(self, chart: Chart, tokens: tf.Tensor, least: float) -> None:
        super().__init__(chart, tokens)
        self._least = least
        self._lengths = tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32)
        self._size, self._places = tf.shape(tokens)[1], tf.size(tokens)
        self._remaining = tf.reshape(self._lengths[:, None] - tf.range(self._size), [-1])
        self._firsts = tf.range(tf.size(self._lengths)) * self._size
        self._roots = (self._lengths - 1) * self._places + self._firsts

    def run(self, previous: Root, has_previous: tf.Tensor) -> tuple[Root, Any]:
        phrases = self._compose_all()
        own = tf.gather(phrases.of_spans, self._roots)
        vector = tf.ensure_shape(tf.gather(phrases.vectors, own), previous.vector.shape)
        if self._grounding is None:
            return previous._replace(vector=vector), ()
        words = tf.gather(self._chart.words, self._tokens)
        first = self._ground(words, previous.denotations[:, 0], has_previous)[DENOTATION]
        table = self._denote_all(phrases, self._chances(phrases), first)
        cuts = tf.range(self._size)
        left, right = self._children(self._firsts, self._lengths[:, None], cuts)
        alpha = tf.gather(phrases.alpha, own)  # It is 0 where `cuts` is past the sentence's end.
        sides = (weighted_sum(alpha, tf.gather(table, x)) for x in (left, tf.maximum(right, 0)))
        sets = tf.stack([tf.gather(table, self._roots), *sides], axis=1)
        sets = tf.ensure_shape(sets, previous.denotations.shape)
        return previous._replace(vector=vector, denotations=sets), ()

    def _children(self, places: tf.Tensor, width: tf.Tensor, cuts: tf.Tensor) -> tuple:
        """The left and the right child of each span at each cut. [spans, cuts]"""
        left = places[:, None] + cuts * self._places
        return left, places[:, None] + ((width - 2 - cuts) * self._places + cuts + 1)

    def _compose_all(self) -> _Phrases:
        tokens = tf.reshape(self._tokens, [-1])
        room = tf.reduce_sum(self._lengths * (self._lengths + 1) // 2) + 1

        def add(phrases: _Phrases, spans: tf.Tensor, own: tf.Tensor, *tables: Any) -> _Phrases:
            count = phrases.count + tf.shape(tables[0])[0]
            rows = tf.range(phrases.count, count)
            stored = each(lambda old, new: _write(old, rows, new), phrases[2:], tables)
            return _Phrases(count, _write(phrases.of_spans, spans, phrases.count + own), *stored)

        def step(width: tf.Tensor, phrases: _Phrases) -> tuple:
            places = tf.cast(tf.where(self._remaining >= width)[:, 0], tf.int32)
            shorter = tf.gather(phrases.of_spans, places + (width - 2) * self._places)
            last = tf.cast(tf.gather(tokens, places + (width - 1)), tf.int64)
            distinct, own = tf.unique(tf.cast(shorter, tf.int64) * (1 << 31) + last)
            chosen = tf.math.unsorted_segment_min(places, own, tf.size(distinct))
            children = self._children(chosen, width, tf.range(width - 1))
            left, right = (
                each(lambda x, rows=tf.gather(phrases.of_spans, spans): tf.gather(x, rows), side)  # noqa: B008
                for spans, side in zip(children, phrases.sides, strict=True)
            )
            vectors, alpha = self._composition(left, right, width=width)
            alpha = tf.pad(alpha, [[0, 0], [0, self._size - width + 1]])
            spans = places + (width - 1) * self._places
            return width + 1, add(phrases, spans, own, vectors, alpha, self._sides(vectors))

        distinct, own = tf.unique(tokens)
        vectors = tf.gather(self._chart.words, distinct)
        tables = vectors, tf.zeros([tf.size(distinct), self._size]), self._sides(vectors)
        empty = each(lambda x: _unfilled(room, x), tables)
        start = _Phrases(tf.constant(0), tf.zeros([self._size * self._places], tf.int32), *empty)
        start = add(start, tf.range(self._places), own, *tables)
        return tf.while_loop(lambda width, _: width <= self._size, step, (2, start))[1]

    def _sides(self, vectors: tf.Tensor) -> tuple:
        return tuple(child.side for child in self._as_children(vectors, {}, ()))

    def _likely(self, phrases: _Phrases, chances: tf.Tensor, width: tf.Tensor) -> tuple:
        """The likely spans of a width: their places, indices, phrases and split weights."""
        start = (width - 1) * self._places
        is_likely = ~(chances[start : start + self._places] <= self._least)  # NaN must show.
        places = tf.cast(tf.where(is_likely)[:, 0], tf.int32)
        own = tf.gather(phrases.of_spans, start + places)
        return places, start + places, own, tf.gather(phrases.alpha, own)[:, : width - 1]

    def _chances(self, phrases: _Phrases) -> tf.Tensor:
        """Each span's probability of being in the tree. [spans]"""

        def step(width: tf.Tensor, chances: tf.Tensor) -> tuple:
            places, spans, _, alpha = self._likely(phrases, chances, width)
            shares = alpha * tf.gather(chances, spans)[:, None]
            children = tf.stack(self._children(places, width, tf.range(width - 1)))[..., None]
            return width - 1, tf.tensor_scatter_nd_add(chances, children, tf.stack([shares] * 2))

        ones = tf.ones_like(self._roots, tf.float32)
        start = tf.scatter_nd(self._roots[:, None], ones, [self._size * self._places])
        return tf.while_loop(lambda width, _: width >= 2, step, (self._size, start))[1]

    def _denote_all(self, phrases: _Phrases, chances: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        """From the words' denotations [batch, words, objects] to all spans'. [spans, objects]"""

        def step(width: tf.Tensor, table: tf.Tensor) -> tuple:
            places, spans, own, alpha = self._likely(phrases, chances, width)
            left, right = (
                {DENOTATION: weighted_sum(alpha, tf.gather(table, children))[:, None]}
                for children in self._children(places, width, tf.range(width - 1))
            )
            scene = each(lambda x: tf.gather(x, places // self._size), self._for_modules)
            meaning, _ = self._denote(tf.gather(phrases.vectors, own)[:, None], left, right, scene)
            return width + 1, _write(table, spans, meaning[DENOTATION][:, 0])

        table = tf.reshape(words, [self._places, -1])
        table = tf.pad(table, [[0, (self._size - 1) * self._places], [0, 0]])
        return tf.while_loop(lambda width, _: width <= self._size, step, (2, table))[1]


def _unfilled(rows: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    table = tf.raw_ops.Empty(shape=[rows, tf.shape(like)[1]], dtype=like.dtype)
    return tf.ensure_shape(table, [None, like.shape[1]])


def _write(table: tf.Tensor, rows: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """In place, as a scatter would copy the table. No row is read before it is written."""
    return tf.raw_ops.InplaceUpdate(x=table, i=rows, v=values)
