"""The recurrence along the one tree that a parser proposes, for answering alone.

Each gap between two words is the one split of one span. The tables have a row for each word of the
flattened tokens, and then one for each span, from narrow to wide.
"""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from glt_tf.chart.chart import Chart, Root
from glt_tf.chart.recurrence import DENOTATION, Meaning, Recurrence
from glt_tf.chart.spans import choose, each
from glt_tf.layers.base import is_replaced


def recurrence_for(
    chart: Chart, tokens: tf.Tensor, keep_trace: bool = False, room: Sequence[int] = ()
) -> Recurrence:
    return OneTree(chart, tokens) if chart.parser else Recurrence(chart, tokens, keep_trace, room)


class OneTree(Recurrence):
    """Its root's `penalty` gains the parser's surprise."""

    def run(self, previous: Root, has_previous: tf.Tensor) -> tuple[Root, Any]:
        chart, tokens = self._chart, self._tokens
        assert chart.parser
        bounds, surprise = chart.parser.parse(tokens)
        widths, starts, children, roots = _link(tokens, bounds)
        levels, _, counts = tf.unique_with_counts(widths)
        edges, places = tf.cumsum(tf.pad(counts, [[1, 0]])), tf.size(tokens)
        flat_tokens, rows = tf.reshape(tokens, [-1, 1]), starts // tf.shape(tokens)[1]

        def as_table(words: tf.Tensor) -> tf.Tensor:
            flat = tf.reshape(words, [places, 1, tf.shape(words)[2]])
            table = tf.pad(flat, [[0, tf.size(widths) + 1], [0, 0], [0, 0]])
            return tf.ensure_shape(table, [None, 1, words.shape[2]])

        def step(level: tf.Tensor, tables: Any) -> tuple:
            spans = tf.range(edges[level], edges[level + 1])
            pairs = tf.unstack(tf.gather(children, spans, axis=1), 2)
            (left, d_left), (right, d_right) = (_take(tables, own) for own in pairs)
            first_words = tf.gather(flat_tokens, tf.gather(starts, spans))
            sides = self._as_side(left, 0), self._as_side(right, 1)
            vectors, _ = self._compose(*sides, levels[level], None, first_words)
            scene = _take(self._for_modules, tf.gather(rows, spans))
            meaning, _ = self._denote(vectors, d_left, d_right, scene)
            return level + 1, _put(tables, spans + places, (vectors, meaning))

        words = tf.gather(chart.words, tokens)
        meaning = self._ground(words, previous.denotations[:, 0], has_previous)
        start = 0, each(as_table, (words, meaning))
        _, tables = tf.while_loop(lambda level, _: level < tf.size(levels), step, start)

        vector, traits = each(lambda x: x[:, 0], _take(tables, roots[0]))
        sets = previous.denotations
        if traits.pop(DENOTATION, None) is not None:
            sets = tf.gather(tables[1][DENOTATION], tf.transpose(roots))[:, :, 0]
        root = Root(vector, sets, traits, previous.penalty + surprise)
        return choose(tokens[:, 0] != 0, root, previous), ()

    def _as_side(self, vectors: tf.Tensor, side: int) -> Any:
        """What the composition takes for one split. Its own `per_span` saves work only for many."""
        if is_replaced(self._composition, "per_span"):
            vectors = self._as_children(vectors, {}, ())[side].side
        return each(lambda x: tf.expand_dims(x, 2), vectors)


def _link(tokens: tf.Tensor, bounds: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The spans' widths, first words and children [2, spans], and the roots with theirs [3, batch].

    A word's children are the tables' last row, which stays empty.
    """
    size, places = tf.shape(tokens)[1], tf.size(tokens)
    found = tf.cast(tf.where(tokens[:, 1:] != 0), tf.int32)
    row, gap = tf.unstack(found, axis=1)
    first, last = tf.unstack(tf.gather_nd(bounds, found), 2, axis=1)
    narrowness, order = tf.math.top_k(first - last, tf.size(gap))
    gap, first, last = tf.unstack(tf.gather(row * size + [gap, first, last], order, axis=1), 3)
    words, spans = tf.range(places), tf.range(tf.size(gap)) + places
    # A gap's children are the widest spans that end, and that start, beside it.
    ending, starting = (
        tf.maximum(tf.math.unsorted_segment_max(spans, x, places), words) for x in (last, first)
    )
    children = tf.stack([tf.gather(ending, gap), tf.gather(starting, gap + 1)])
    roots = starting[::size]
    of_any = tf.pad(children, [[0, 0], [places, 0]], constant_values=places + tf.size(gap))
    return (
        1 - narrowness,
        first,
        children,
        tf.concat([[roots], tf.gather(of_any, roots, axis=1)], 0),
    )


def _take(tables: Any, rows: tf.Tensor) -> Any:
    return each(lambda x: tf.gather(x, rows), tables)


def _put(tables: Any, rows: tf.Tensor, values: tuple[tf.Tensor, Meaning]) -> Any:
    """In place, as a scatter would copy the table. No row is read before it is written."""
    return each(lambda x, new: tf.raw_ops.InplaceUpdate(x=x, i=rows, v=new), tables, values)
