"""The chart as a `tf.while_loop` over unpadded spans: the fast way to answer without XLA.

The words of all sentences are ranked by how many words remain from them to their sentence's end.
The spans of any width then start at the first few ranks. For the sentences "abc" and "de":

    rank       0    1    2    3    4
    width 1    a    b    d    c    e
    width 2    ab   bc   de
    width 3    abc

The children are kept as in `loop`, which is the chart for training: this one has no regularisers.

Its time goes into passes over memory, so it has two more exact savings. Each span is scaled once by
exp(its attention logit), which makes a split's mix a plain sum; ReLU and the layer norm let the
sum's scale through. And relu(a) + b is max(a + b, b).

Every width has new shapes, and oneDNN compiles its batched product, softmax and product with a bias
for each shape. So those three are written here with ops that it leaves alone.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from glt_tf.chart import inputs
from glt_tf.chart.inputs import ChartWeights
from glt_tf.layers.activations import activate
from glt_tf.layers.module_mixture import mix_modules
from glt_tf.layers.width_norm import EPSILON, standardize

_MAX_ATTENTION = 35.0  # Beyond this logit, far past any trained one, squares would overflow.


class _Side(NamedTuple):
    """Spans as the left, or as the right, children of others."""

    scale: tf.Tensor  # [spans, cuts, 1]
    scaled: tf.Tensor  # [spans, cuts, 2H]: the hidden part plus the mix, then the mix
    denotation: tf.Tensor  # [spans, cuts, objects]


class PackedChart:
    """One sentence for each row.

    Args:
        weights: Arrays, but for the objects of these rows.
        activation: "relu" or "gelu".
        present: 1 for an object and 0 for padding. [rows, objects]
        tokens: At least one in each row, and 0 pads. [rows, words]
    """

    def __init__(
        self, weights: ChartWeights, activation: str, present: tf.Tensor, tokens: tf.Tensor
    ) -> None:
        self._weights, self._activation = weights, activation
        self._hidden = weights.words.shape[-1]
        self._lengths = tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32)
        row, column = tf.unstack(tf.cast(tf.where(tokens != 0), tf.int32), 2, axis=1)
        remaining = tf.gather(self._lengths, row) - column
        order = tf.argsort(remaining, direction="DESCENDING", stable=True)
        rank = tf.math.invert_permutation(order)
        widths = tf.range(1, tf.reduce_max(self._lengths) + 1)[:, None]
        self._counts = tf.math.count_nonzero(remaining >= widths, 1, dtype=tf.int32)  # by width - 1
        self._next = tf.gather(tf.roll(rank, -1, 0), order)  # the following word's rank
        self._first = tf.gather(rank, tf.cumsum(self._lengths, exclusive=True))  # [rows]
        self._row = tf.gather(row, order)
        self._token = tf.gather(tf.boolean_mask(tokens, tokens != 0), order)
        self._present = tf.gather(present, self._row)
        self._objects = [tf.gather(x, self._row) for x in tf.split(weights.objects, 3, axis=-1)]

    def root(self, previous: tf.Tensor, has_previous: tf.Tensor) -> list[tf.Tensor]:
        """The widest spans' vectors [rows, H] and denotations [rows, 3, objects].

        `previous` [rows, objects] is the last sentence's denotation, if `has_previous` [].
        """
        vectors = tf.gather(self._weights.words, self._token)
        own = self._ground(previous, has_previous)
        left, right = self._sides(vectors, self._gates(vectors), own)
        longest, nothing = tf.size(self._counts), tf.zeros_like(own)
        results = [
            tf.TensorArray(tf.float32, longest, infer_shape=False).write(0, x)
            for x in (vectors, tf.stack([own, nothing, nothing], axis=1))
        ]

        def step(
            cuts: tf.Tensor, left: _Side, right: _Side, results: list[tf.TensorArray]
        ) -> tuple:
            """Builds the spans of `cuts` + 1 words. Each side is [spans, cuts, ...]."""
            count = self._counts[cuts]
            following = self._next[:count]
            left = _Side(*(x[:count] for x in left))
            right = _Side(*(tf.gather(x, following) for x in right))
            vectors, from_left, from_right = self._compose(left, right, cuts)
            gates = self._gates(vectors)
            own = self._denote(vectors, gates, from_left, from_right, count)
            built = (vectors, tf.stack([own, from_left, from_right], axis=1))
            results = [array.write(cuts, x) for array, x in zip(results, built, strict=True)]
            as_left, as_right = self._sides(vectors, gates, own)
            return cuts + 1, _joined(left, as_left), _joined(as_right, right), results

        loose = _Side(*(tf.TensorShape([None, None, x.shape[-1]]) for x in left))
        *_, results = tf.while_loop(
            lambda cuts, *_: cuts < longest,
            step,
            (tf.constant(1), left, right, results),
            (tf.TensorShape([]), loose, loose, [tf.TensorShape(None)] * 2),
        )
        roots = tf.gather(tf.cumsum(self._counts, exclusive=True), self._lengths - 1) + self._first
        return [tf.gather(array.concat(), roots) for array in results]

    def _ground(self, previous: tf.Tensor, has_previous: tf.Tensor) -> tf.Tensor:
        weights = self._weights
        queries = tf.gather(weights.word_queries, self._token)
        match = tf.reduce_sum(self._objects[inputs.VECTOR] * queries[:, None], axis=-1)
        own = tf.sigmoid(match + weights.word_bias) * self._present
        gates = tf.gather(weights.word_gates, self._token) * tf.cast(has_previous, tf.float32)
        return own + gates[:, None] * (tf.gather(previous, self._row) - own)

    def _compose(self, left: _Side, right: _Side, cuts: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """The spans' vectors [spans, H], and their children's denotations [spans, objects]."""
        weights, hidden = self._weights, self._hidden

        def for_width(table: tf.Tensor) -> tf.Tensor:
            return (
                tf.gather(table, tf.minimum(cuts, len(table)) - 1) if len(table) > 1 else table[0]
            )

        scale = left.scale + right.scale
        both = tf.reshape(left.scaled + right.scaled, [-1, 2, hidden])
        if self._activation == "relu":
            raw = tf.reduce_max(both, axis=1)
        else:
            whole, mix = tf.unstack(both / tf.reshape(scale, [-1, 1, 1]), axis=1)
            raw, scale = activate(self._activation, whole - mix) + mix, tf.ones_like(scale)
        # The splits are never standardised: their moments go into the scores and the weights.
        scorer = for_width(weights.split_scorer)
        probes = tf.stack([tf.fill([hidden], 1 / hidden), scorer - tf.reduce_mean(scorer)], axis=1)
        probed = tf.reshape(raw @ probes, [-1, cuts, 2])
        mean, score = tf.split(probed, 2, axis=-1)
        raw = tf.reshape(raw, [-1, cuts, hidden])
        variance = tf.reduce_sum(tf.square(raw), -1, keepdims=True) / hidden - tf.square(mean)
        precision = tf.math.rsqrt(tf.maximum(variance, 0.0) + EPSILON * tf.square(scale))
        alpha = _softmax(score * precision)
        share = alpha * precision
        mixed = tf.reduce_sum(share * raw, axis=1) - tf.reduce_sum(share * mean, axis=1)
        unit = standardize(mixed * for_width(weights.split_scale) + for_width(weights.split_shift))
        vectors = unit * for_width(weights.span_scale) + for_width(weights.span_shift)
        return vectors, *(tf.reduce_sum(alpha * side.denotation, axis=1) for side in (left, right))

    def _denote(
        self,
        vectors: tf.Tensor,
        gates: list[tf.Tensor],
        left: tf.Tensor,
        right: tf.Tensor,
        count: tf.Tensor,
    ) -> tf.Tensor:
        weights, objects = self._weights, self._objects
        anchor = tf.reduce_sum(tf.expand_dims(right, 2) * objects[inputs.ANCHOR_IN][:count], axis=1)
        anchor += _affine(vectors, self._block(inputs.AS_ANCHOR), weights.anchor_bias)
        anchor = activate(self._activation, anchor)
        key = _affine(anchor, weights.key_kernel, weights.key_bias)
        offset = _affine(anchor, tf.transpose(weights.offset_kernel), weights.offset_bias)
        each = tf.reshape(tf.stack([left, right], axis=-1), [-1, 2]) @ weights.sides
        each = tf.reshape(each, [count, -1, self._hidden]) + objects[inputs.OBJECT_IN][:count]
        if self._activation == "relu":
            floor = vectors @ -self._block(inputs.AS_OBJECT)
            each = tf.maximum(each, tf.expand_dims(floor, 1))
            offset -= tf.reduce_sum(floor * key, axis=1, keepdims=True)
        else:
            context = tf.expand_dims(vectors @ self._block(inputs.AS_OBJECT), 1)
            each = activate(self._activation, each + context)
        logits = tf.reduce_sum(each * tf.expand_dims(key, 1), axis=-1)
        visual = tf.sigmoid(logits + offset) * self._present[:count]
        keep_left, modules = gates[inputs.KEEP_LEFT :]
        return mix_modules(_softmax(modules), tf.sigmoid(keep_left), left, right, visual)

    def _gates(self, vectors: tf.Tensor) -> list[tf.Tensor]:
        """One column for each gate before `FIRST_MODULE`, then the modules' together."""
        gates = _affine(vectors, tf.transpose(self._weights.gates), self._weights.gate_bias)
        return list(tf.split(gates, [1] * inputs.FIRST_MODULE + [-1], axis=1))

    def _block(self, block: int) -> np.ndarray:
        return np.hsplit(self._weights.projection, inputs.NUM_BLOCKS)[block]

    def _sides(self, vectors: tf.Tensor, gates: list[tf.Tensor], own: tf.Tensor) -> list[_Side]:
        """New spans as left and as right children. Each field is [spans, 1, ...]."""

        def side(mix: int, hidden: int, attention: int) -> _Side:
            # The bias survives the convex mix if both sides carry it.
            kernel = np.hstack([self._block(hidden) + self._block(mix), self._block(mix)])
            bias = np.pad(self._weights.hidden_bias, [(0, 0), (0, self._hidden)])
            scale = tf.exp(tf.clip_by_value(gates[attention], -_MAX_ATTENTION, _MAX_ATTENTION))
            scaled = tf.concat([vectors * scale, scale], axis=1) @ np.vstack([kernel, bias])
            return _Side(*(tf.expand_dims(x, 1) for x in (scale, scaled, own)))

        return [
            side(inputs.LEFT, inputs.LEFT_HIDDEN, inputs.ATTEND_LEFT),
            side(inputs.RIGHT, inputs.RIGHT_HIDDEN, inputs.ATTEND_RIGHT),
        ]


def _joined(first: _Side, second: _Side) -> _Side:
    return _Side(*(tf.concat(pair, axis=1) for pair in zip(first, second, strict=True)))


def _affine(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return x @ kernel - (-bias)


def _softmax(logits: tf.Tensor) -> tf.Tensor:
    """Over axis 1."""
    powers = tf.exp(logits - tf.reduce_max(logits, axis=1, keepdims=True))
    return powers / tf.reduce_sum(powers, axis=1, keepdims=True)
