"""The chart as a `tf.while_loop` over span widths, for GPUs, XLA and export.

Two tables hold the children of the spans being built: `left[b, i, k]` and `right[b, i, k]` are the
two sides of the span that starts at word i, cut after k + 1 words. For width 3 of "abcd":

    left  = [[a, ab],      right = [[bc, c],
             [b, bc]]               [cd, d]]

The next width appends the new spans to `left`, and prepends them to `right` shifted by one start,
so the loop needs no gather. With dynamic shapes the tables are exactly this size. XLA needs static
shapes, so there a few loops run in sequence, each on tables padded for its own range of widths.
"""

import dataclasses
import itertools
from typing import NamedTuple

import tensorflow as tf

from glt_tf.chart import inputs
from glt_tf.chart.inputs import ChartWeights, Regularizers, Variant
from glt_tf.layers import MODULES
from glt_tf.layers.activations import activate
from glt_tf.layers.linear import project
from glt_tf.layers.module_mixture import mix_modules
from glt_tf.layers.width_norm import for_width, standardize

STATIC_LOOPS = 3


class Root(NamedTuple):
    """A sentence's widest span."""

    vector: tf.Tensor  # [batch, H]
    denotations: tf.Tensor  # [batch, 3, objects]: its own, its left child's, its right child's
    penalty: tf.Tensor  # [batch]: the unweighted right-branching loss, of the sentences so far


class Trace(NamedTuple):
    """Every span of a sentence, indexed [batch, width - 1, start]. Spans past its end hold junk."""

    splits: tf.Tensor  # [batch, words, words, words], by the left child's width - 1
    modules: tf.Tensor  # [batch, words, words, 4]
    denotations: tf.Tensor  # [batch, words, words, objects]


class _Side(NamedTuple):
    """Spans as the left, or as the right, children of others."""

    mix: tf.Tensor  # [..., H]
    hidden: tf.Tensor  # [..., H]
    attention: tf.Tensor  # [..., 1]
    denotation: tf.Tensor  # [..., objects]


class _State(NamedTuple):
    width: tf.Tensor  # of the spans to build next
    left: _Side  # each [batch, starts, splits, ...]
    right: _Side
    root: Root
    trace: tuple[tf.TensorArray, ...]  # empty unless asked for


@dataclasses.dataclass(frozen=True)
class LoopChart:
    """Fills charts for one batch of scenes.

    Attributes:
        weights: In the compute dtype.
        present: 1 for an object and 0 for padding. [batch, 1, objects]
        activation: "relu" or "gelu".
        static: Whether to keep every shape static, as XLA needs.
        regularizers: For training.
        seed: The noise's seed. [2]
        variant: Any departure from the equations. `given_spans` cannot be `static`.
        focus: For each token, the one object that it denotes, or -1 to leave it to the model.
    """

    weights: ChartWeights
    present: tf.Tensor
    activation: str
    static: bool = False
    regularizers: Regularizers = Regularizers()
    seed: tf.Tensor = (0, 0)
    variant: Variant = Variant()
    focus: tf.Tensor | None = None

    def question(self, tokens: tf.Tensor) -> Root:
        """The last sentence's root. `tokens` is [batch, sentences, words], and 0 pads."""
        return self._read(tokens, keep_trace=False)[0]

    def trace(self, tokens: tf.Tensor) -> tuple[Root, Trace]:
        """As `question`, with every span too. The trace has a sentence axis after the batch's."""
        root, arrays = self._read(tokens, keep_trace=True)
        return root, Trace(*(tf.transpose(array.stack(), [1, 0, 2, 3, 4]) for array in arrays))

    def sentence(self, tokens: tf.Tensor, previous: tf.Tensor, has_previous: tf.Tensor) -> Root:
        """One sentence [batch, words], after one that denoted `previous` [batch, objects]."""
        root = self._no_root()._replace(denotations=tf.stack([previous] * 3, axis=1))
        return self._sentence(tokens, root, has_previous, keep_trace=False)[0]

    def _no_root(self) -> Root:
        objects = self._objects(inputs.VECTOR)
        shaped_like = (
            objects[:, 0],
            tf.tile(self.present, [1, 3, 1]),
            tf.cast(objects[:, 0, 0], tf.float32),
        )
        return Root(*map(tf.zeros_like, shaped_like))

    def _read(self, tokens: tf.Tensor, keep_trace: bool) -> tuple[Root, list[tf.TensorArray]]:
        sentences, root = tf.shape(tokens)[1], self._no_root()
        arrays = [tf.TensorArray(root.vector.dtype, sentences) for _ in Trace._fields if keep_trace]

        def read(index: tf.Tensor, root: Root, arrays: list[tf.TensorArray]) -> tuple:
            has_previous = tf.reduce_any(tokens[:, :index] != 0, axis=[1, 2])
            focus = None if self.focus is None else self.focus[:, index]
            chart = dataclasses.replace(self, seed=_fork(self.seed, index), focus=focus)
            root, trace = chart._sentence(tokens[:, index], root, has_previous, keep_trace)
            return index + 1, root, [a.write(index, t) for a, t in zip(arrays, trace, strict=True)]

        if self.static:
            for index in range(tokens.shape[1]):
                _, root, arrays = read(index, root, arrays)
            return root, arrays
        return tf.while_loop(lambda index, *_: index < sentences, read, (0, root, arrays))[1:]

    def _sentence(
        self, tokens: tf.Tensor, previous: Root, has_previous: tf.Tensor, keep_trace: bool
    ) -> tuple[Root, list[tf.Tensor]]:
        """Returns the root, or `previous` in the rows where `tokens` [batch, words] is empty."""
        lengths = tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32)
        size = tokens.shape[1] if self.static else tf.shape(tokens)[1]
        vectors = self._drop_out(tf.gather(self.weights.words, tokens), 1)
        denotation = self._ground(tokens, previous.denotations[:, 0], has_previous)
        blocks, gates = self._project(vectors)
        nothing = tf.zeros_like(denotation)
        left, right = _sides(blocks, gates, denotation)
        root = _keep_roots(lengths == 1, vectors, [denotation, nothing, nothing], previous)
        trace: tuple[tf.TensorArray, ...] = ()
        if keep_trace:
            trace = tuple(tf.TensorArray(vectors.dtype, size) for _ in Trace._fields)
            no_module = tf.zeros_like(gates[..., -len(MODULES) :])
            trace = _record(trace, 1, size, no_module[..., :1], no_module, denotation)
        state = _State(
            tf.constant(2),
            _Side(*(x[:, :-1, None] for x in left)),
            _Side(*(x[:, 1:, None] for x in right)),
            root,
            trace,
        )

        def step(state: _State) -> tuple[_State]:
            return (self._next_width(state, tokens, lengths, size),)

        if self.static:
            edges = sorted({2 + (size - 1) * i // STATIC_LOOPS for i in range(STATIC_LOOPS + 1)})
            for first, end in itertools.pairwise(edges):
                # The last split column is spare: it hands the next loop its first width.
                state = _resize(state, starts=size - first + 1, splits=end - 1)
                (state,) = tf.while_loop(
                    lambda state, end=end: state.width < end,
                    step,
                    (state,),
                    maximum_iterations=end - first,
                )
        else:
            last = size if keep_trace else tf.reduce_max(lengths)
            starts = tf.maximum(last - 1, 0)
            left, right = (_Side(*(x[:, :starts] for x in s)) for s in (state.left, state.right))
            state = state._replace(left=left, right=right)
            (state,) = tf.while_loop(
                lambda state: state.width <= last,
                step,
                (state,),
                shape_invariants=(tf.nest.map_structure(_loosen, state),),
            )
        return state.root, [tf.transpose(array.stack(), [1, 0, 2, 3]) for array in state.trace]

    def _ground(self, tokens: tf.Tensor, previous: tf.Tensor, has_previous: tf.Tensor) -> tf.Tensor:
        queries = tf.gather(self.weights.word_queries, tokens)
        match = tf.matmul(queries, self._objects(inputs.VECTOR), transpose_b=True)
        own = tf.sigmoid(match + self.weights.word_bias) * self.present
        gates = (
            tf.gather(self.weights.word_gates, tokens) * tf.cast(has_previous, own.dtype)[:, None]
        )
        own += gates[..., None] * (previous[:, None] - own)
        if self.focus is None:
            return own
        chosen = tf.one_hot(self.focus, tf.shape(own)[2], dtype=own.dtype) * self.present
        return tf.where(self.focus[..., None] >= 0, chosen, own)

    def _wanted(self, values: tf.Tensor, tokens: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        """Of `values` [batch, starts, splits], those of the splits that the penalty asks for."""
        if not self.regularizers.modifiers:
            return values[..., 0]
        joins = tf.reduce_any(tokens[..., None] == tf.constant(self.regularizers.modifiers), axis=2)
        ahead = tf.range(tf.shape(tokens)[1]) - tf.range(tf.shape(values)[1])[:, None]
        run = tf.reduce_min(tf.where(joins[:, None] | (ahead < 0), width, ahead), axis=2)
        chosen = tf.range(tf.shape(values)[2]) == tf.where(run < width - 1, run, 0)[..., None]
        return tf.reduce_sum(tf.where(chosen, values, 0.0), axis=2)

    def _next_width(
        self, state: _State, tokens: tf.Tensor, lengths: tf.Tensor, size: tf.Tensor | int
    ) -> _State:
        vectors, alpha, scores = self._compose(state.left, state.right, state.width)
        if self.variant.given_spans:
            words = self.weights.words
            rows = tokens[:, : tf.shape(vectors)[1]] + state.width - 1
            vectors = tf.gather(words, tf.minimum(rows, tf.shape(words)[0] - 1))
        vectors = self._drop_out(vectors, state.width)
        from_left, from_right = (
            tf.reduce_sum(alpha[..., None] * side.denotation, axis=2)
            for side in (state.left, state.right)
        )
        blocks, gates = self._project(vectors)
        logits = tf.cast(gates[..., inputs.FIRST_MODULE :], tf.float32)
        modules = tf.cast(tf.nn.softmax(logits), gates.dtype)
        keep_left = tf.sigmoid(gates[..., inputs.KEEP_LEFT, None])
        visual = self._visual(blocks, from_left, from_right)
        denotation = mix_modules(modules, keep_left, from_left, from_right, visual)

        denotations = [denotation, from_left, from_right]
        root = _keep_roots(lengths == state.width, vectors, denotations, state.root)
        # XLA cannot compile the loop's gradient if the penalty passes through it unchanged.
        if self.regularizers.right_branching or self.static:
            within = tf.range(tf.shape(scores)[1]) + state.width <= lengths[:, None]
            wanted = self._wanted(tf.nn.log_softmax(scores), tokens, state.width)
            losses = tf.where(within, -wanted, 0.0)
            root = root._replace(penalty=root.penalty + tf.reduce_sum(losses, axis=1))
        trace = _record(state.trace, state.width, size, alpha, modules, denotation)
        as_left, as_right = _sides(blocks, gates, denotation)
        left = [self._append(*pair, state.width) for pair in zip(state.left, as_left, strict=True)]
        right = [self._prepend(*pair) for pair in zip(state.right, as_right, strict=True)]
        return _State(state.width + 1, _Side(*left), _Side(*right), root, trace)

    def _compose(self, left: _Side, right: _Side, width: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """The spans' vectors, split weights and split scores. [batch, starts, ...]"""
        weights = self.weights
        beta = tf.sigmoid(left.attention - right.attention)
        mix = right.mix + beta * (left.mix - right.mix)
        hidden = right.hidden + beta * (left.hidden - right.hidden)
        splits = standardize(activate(self.activation, hidden) + mix)
        scores = tf.reduce_sum(splits * for_width(weights.split_scorer, width), axis=-1)
        scores = self._jitter(tf.cast(scores, tf.float32), width)
        if self.static:
            scores = tf.where(tf.range(scores.shape[-1]) < width - 1, scores, -1e9)
        alpha = tf.cast(tf.nn.softmax(scores), splits.dtype)
        mixed = tf.reduce_sum(alpha[..., None] * splits, axis=2)
        mixed = mixed * for_width(weights.split_scale, width) + for_width(
            weights.split_shift, width
        )
        vectors = standardize(mixed) * for_width(weights.span_scale, width)
        return vectors + for_width(weights.span_shift, width), alpha, scores

    def _project(self, vectors: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor]:
        weights = self.weights
        blocks = tf.split(project(vectors, weights.projection), inputs.NUM_BLOCKS, axis=-1)
        # The bias survives the convex mix if both sides carry it.
        blocks[inputs.LEFT_HIDDEN] += weights.hidden_bias
        blocks[inputs.RIGHT_HIDDEN] += weights.hidden_bias
        return blocks, tf.matmul(vectors, weights.gates, transpose_b=True) + weights.gate_bias

    def _visual(self, blocks: list[tf.Tensor], left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        weights = self.weights
        side = left if self.variant.left_anchor else right
        anchor = blocks[inputs.AS_ANCHOR] + side @ self._objects(inputs.ANCHOR_IN)
        anchor = activate(self.activation, anchor + weights.anchor_bias)
        key = project(anchor, weights.key_kernel) + weights.key_bias
        offset = tf.reduce_sum(anchor * weights.offset_kernel, -1, True) + weights.offset_bias
        each = blocks[inputs.AS_OBJECT][:, :, None] + self._objects(inputs.OBJECT_IN)[:, None]
        each += project(tf.stack([left, right], -1), weights.sides)  # [batch, starts, objects, H]
        logits = tf.reduce_sum(activate(self.activation, each) * key[:, :, None], axis=-1)
        return tf.sigmoid(logits + offset) * self.present

    def _objects(self, block: int) -> tf.Tensor:
        hidden = self.weights.words.shape[-1]
        return self.weights.objects[..., block * hidden : (block + 1) * hidden]

    def _drop_out(self, vectors: tf.Tensor, width: tf.Tensor | int) -> tf.Tensor:
        if not self.regularizers.dropout:
            return vectors
        uniform = tf.random.stateless_uniform(tf.shape(vectors), _fork(self.seed, width))
        return (
            vectors
            * tf.cast(uniform >= self.regularizers.dropout, vectors.dtype)
            / (1 - self.regularizers.dropout)
        )

    def _jitter(self, scores: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        """Adds Gumbel noise."""
        if not self.regularizers.split_noise:
            return scores
        uniform = tf.random.stateless_uniform(tf.shape(scores), _fork(self.seed, -width), 1e-7)
        return scores - self.regularizers.split_noise * tf.math.log(-tf.math.log(uniform))

    def _append(self, table: tf.Tensor, spans: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
        if self.static:
            place = tf.range(table.shape[2])[:, None] == width - 1
            return tf.where(place, spans[:, :, None], table)
        return tf.concat([table, spans[:, :, None]], axis=2)[:, :-1]

    def _prepend(self, table: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
        grown = tf.concat([spans[:, :, None], table], axis=2)[:, 1:]
        if self.static:
            return tf.pad(grown[:, :, :-1], [[0, 0], [0, 1], [0, 0], [0, 0]])
        return grown


def _sides(blocks: list[tf.Tensor], gates: tf.Tensor, denotation: tf.Tensor) -> tuple[_Side, _Side]:
    left, right = gates[..., inputs.ATTEND_LEFT, None], gates[..., inputs.ATTEND_RIGHT, None]
    return (
        _Side(blocks[inputs.LEFT], blocks[inputs.LEFT_HIDDEN], left, denotation),
        _Side(blocks[inputs.RIGHT], blocks[inputs.RIGHT_HIDDEN], right, denotation),
    )


def _keep_roots(
    finished: tf.Tensor,
    vectors: tf.Tensor,
    denotations: list[tf.Tensor],
    others: Root,
) -> Root:
    """The first span in the rows that are `finished`, and `others` elsewhere."""
    first = tf.stack([denotation[:, 0] for denotation in denotations], axis=1)
    return Root(
        tf.where(finished[:, None], vectors[:, 0], others.vector),
        tf.where(finished[:, None, None], first, others.denotations),
        others.penalty,
    )


def _record(
    trace: tuple[tf.TensorArray, ...],
    width: tf.Tensor | int,
    size: tf.Tensor | int,
    alpha: tf.Tensor,
    modules: tf.Tensor,
    denotation: tf.Tensor,
) -> tuple[tf.TensorArray, ...]:
    if not trace:
        return ()
    alpha = tf.pad(alpha, [[0, 0], [0, 0], [0, size - tf.shape(alpha)[2]]])
    more_starts = [[0, 0], [0, size - tf.shape(alpha)[1]], [0, 0]]
    return tuple(
        array.write(width - 1, tf.pad(values, more_starts))
        for array, values in zip(trace, (alpha, modules, denotation), strict=True)
    )


def _resize(state: _State, starts: int, splits: int) -> _State:
    def fit(table: tf.Tensor) -> tf.Tensor:
        return tf.pad(table[:, :starts], [[0, 0], [0, 0], [0, splits - table.shape[2]], [0, 0]])

    return state._replace(left=_Side(*map(fit, state.left)), right=_Side(*map(fit, state.right)))


def _loosen(value: tf.Tensor | tf.TensorArray) -> tf.TensorShape | None:
    """The loop invariant: a child table's starts and splits vary."""
    if isinstance(value, tf.TensorArray):
        return tf.TensorShape(None)
    if value.shape.rank == 4:
        return tf.TensorShape([value.shape[0], None, None, value.shape[3]])
    return value.shape


def _fork(seed: tf.Tensor, salt: tf.Tensor | int) -> tf.Tensor:
    """A different seed for each salt within 128 of zero."""
    return tf.stack([seed[0], seed[1] * 257 + salt])
