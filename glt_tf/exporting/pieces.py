"""Keeps a signature's memory bounded on any server, by running its rows a few at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from glt_tf.chart.spans import each

MAX_ROWS = 512  # in a piece
TEXT_BYTES = 1 << 19  # in a piece that is tokenised
CHART_CELLS = 1 << 20  # in a piece of a chart: rows x words^2 x (words + objects)


def in_pieces(run: Callable[..., Any], inputs: Sequence[tf.Tensor], rows: tf.Tensor) -> Any:
    """`run(*inputs)`, on at most `rows` rows at once. Its results have a fixed size a row."""
    inputs = list(inputs)
    specs = [tf.TensorSpec([None, *x.shape[1:]], x.dtype) for x in inputs]
    function = tf.function(run, specs, autograph=False).get_concrete_function()
    rows = tf.cast(tf.clip_by_value(tf.cast(rows, tf.int64), 1, MAX_ROWS), tf.int32)
    count = tf.maximum((tf.shape(inputs[0])[0] + rows - 1) // rows, 1)

    def step(index: tf.Tensor, arrays: Any) -> tuple:
        results = function(*(x[index * rows : (index + 1) * rows] for x in inputs))
        with tf.control_dependencies(tf.nest.flatten(results)):  # The next piece must wait.
            return index + 1, each(lambda array, x: array.write(index, x), arrays, results)

    like = function.structured_outputs
    arrays = each(lambda x: tf.TensorArray(x.dtype, count, infer_shape=False), like)
    _, arrays = tf.while_loop(lambda index, _: index < count, step, (0, arrays))
    return each(
        lambda array, x: tf.ensure_shape(array.concat(), [None, *x.shape[1:]]), arrays, like
    )


def fitting(budget: int, *sizes: tf.Tensor | int) -> tf.Tensor:
    """How many rows fit the budget, if each takes the product of `sizes`."""
    product = tf.reduce_prod([tf.cast(tf.maximum(size, 1), tf.int64) for size in sizes])
    return budget // product


def rows_of_text(*texts: tf.Tensor) -> tf.Tensor:
    """How many rows may be tokenised at once."""
    return fitting(TEXT_BYTES, tf.reduce_max(tf.add_n([tf.strings.length(x) for x in texts])))


def rows_of_chart(tokens: tf.Tensor, objects: tf.Tensor | int, sentences: Any = 1) -> tf.Tensor:
    """How many rows' whole charts may be held at once. `tokens` is [batch, sentences, words]."""
    words = tf.shape(tokens)[2]
    return fitting(CHART_CELLS, sentences, words + 2, words + 2, words + objects)
