"""The chart for a batch of questions: a `Recurrence` for each of their sentences in turn."""

import dataclasses
from typing import Any

import tensorflow as tf

from glt_tf.chart import noise
from glt_tf.chart.chart import Chart, Root
from glt_tf.chart.one_tree import recurrence_for
from glt_tf.chart.recurrence import Trace
from glt_tf.chart.spans import each


def last_root(chart: Chart, tokens: tf.Tensor) -> Root:
    """The last sentence's root. `tokens` is [batch, sentences, words], and 0 pads."""
    return _read(chart, tokens, ())[0]


def root_and_trace(chart: Chart, tokens: tf.Tensor) -> tuple[Root, Trace]:
    """As `last_root`, with every span too. The trace has a sentence axis after the batch's."""
    empty = (tf.TensorArray(tf.float32, tf.shape(tokens)[1]) for _ in Trace._fields)
    root, arrays = _read(chart, tokens, Trace(*empty))
    return root, each(lambda array: tf.transpose(array.stack(), [1, 0, 2, 3, 4]), arrays)


def _read(chart: Chart, tokens: tf.Tensor, arrays: Any) -> tuple[Root, Any]:
    def read(index: tf.Tensor, root: Root, arrays: Any) -> tuple:
        has_previous = tf.reduce_any(tokens[:, :index] != 0, axis=[1, 2])
        focus = None if chart.focus is None else chart.focus[:, index]
        own = dataclasses.replace(chart, seed=noise.fork(chart.seed, index), focus=focus)
        room = chart.plan.spans[index] if chart.plan else ()
        recurrence = recurrence_for(own, tokens[:, index], bool(arrays), room)
        root, trace = recurrence.run(root, has_previous)
        return index + 1, root, each(lambda array, x: array.write(index, x), arrays, trace)

    state = 0, chart.start(tokens), arrays
    if not chart.static:
        return tf.while_loop(lambda index, *_: index < tf.shape(tokens)[1], read, state)[1:]
    for _ in range(tokens.shape[1]):
        state = read(*state)
    return state[1:]
