"""Span vectors from a bidirectional LSTM: the ablation that takes composition away."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.composition import Composition
from glt_tf.layers.width_norm import EPSILON


@keras.saving.register_keras_serializable(package="glt_tf")
class SpanLSTM(keras.layers.Layer):
    """Reads the words of every span, and no others, in both directions.

    Call arguments:
        vectors: [sentences, words, hidden]
        present: False for padding, which comes last. [sentences, words]

    Returns:
        A table [spans, hidden], and the row [sentences, words] of each word. The wider spans that
        start at a word follow its row. A single word keeps its vector.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.norm = keras.layers.LayerNormalization(epsilon=EPSILON, name="norm")

    def build(self, vectors_shape: tuple[int, ...]) -> None:
        hidden = vectors_shape[-1]
        self.cells = [keras.layers.LSTMCell(hidden // 2, name=n) for n in ("ahead", "back")]
        for layer in (*self.cells, self.norm):
            layer.build((None, hidden))

    def call(self, vectors: tf.Tensor, present: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        place = tf.cast(tf.where(present), tf.int32)
        words = tf.gather_nd(vectors, place)
        lengths = tf.math.count_nonzero(present, axis=1, dtype=tf.int32)
        remaining = tf.gather(lengths, place[:, 0]) - place[:, 1]
        rows = tf.cumsum(remaining, exclusive=True)
        size = tf.stack([tf.reduce_sum(remaining), vectors.shape[-1] // 2])
        halves = []
        for cell, reach, direction in zip(
            self.cells, (remaining, place[:, 1] + 1), (1, -1), strict=True
        ):
            states, origin, steps = _read_from_every_word(cell, words, reach, direction)
            start = tf.minimum(origin, origin + direction * steps)
            halves.append(tf.scatter_nd((tf.gather(rows, start) + steps)[:, None], states, size))
        table = self.norm(tf.ensure_shape(tf.concat(halves, axis=1), [None, vectors.shape[-1]]))
        table = tf.tensor_scatter_nd_update(table, rows[:, None], words)
        return table, tf.scatter_nd(place, rows, tf.shape(present))


@keras.saving.register_keras_serializable(package="glt_tf")
class GivenSpans(Composition):
    """Weights the splits as `Composition` does, but takes the vectors from a `SpanLSTM`.

    Call arguments:
        table: The `SpanLSTM`'s. [spans, hidden]
        tokens: The row of each span's first word. [...]
    """

    def call(  # type: ignore[override]
        self,
        left: tf.Tensor,
        right: tf.Tensor,
        table: tf.Tensor,
        tokens: tf.Tensor,
        width: tf.Tensor | int = 2,
        split_bias: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        _, alpha = super().call(left, right, width, split_bias)
        return tf.gather(table, tokens + width - 1), alpha


def _read_from_every_word(
    cell: keras.layers.LSTMCell, words: tf.Tensor, reach: tf.Tensor, direction: int
) -> list[tf.Tensor]:
    """Runs `cell` over `reach` [words] words from each. Returns every state [spans, units], with
    the word that its run began at and the steps taken since."""
    reach, origins = tf.math.top_k(reach, tf.size(reach))
    longest = tf.maximum(tf.reduce_max(reach), 0)

    def step(steps: tf.Tensor, state: list[tf.Tensor], found: list[tf.TensorArray]) -> tuple:
        count = tf.math.count_nonzero(reach > steps, dtype=tf.int32)
        inputs = tf.gather(words, origins[:count] + direction * steps)
        output, state = cell(inputs, [part[:count] for part in state])
        new = (output, origins[:count], tf.fill([count], steps))
        return steps + 1, list(state), [a.write(steps, x) for a, x in zip(found, new, strict=True)]

    zeros = tf.zeros([tf.size(reach), cell.units])
    kinds = (tf.float32, [None, cell.units]), (tf.int32, [None]), (tf.int32, [None])
    arrays = [
        tf.TensorArray(dtype, longest, infer_shape=False, element_shape=shape)
        for dtype, shape in kinds
    ]
    loose = [tf.TensorShape([None, cell.units])] * 2
    found = tf.while_loop(
        lambda steps, *_: steps < longest,
        step,
        (0, [zeros, zeros], arrays),
        (tf.TensorShape([]), loose, [tf.TensorShape(None)] * 3),
    )[2]
    return [array.concat() for array in found]
