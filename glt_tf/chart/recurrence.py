"""GLT's recurrence over one sentence: a `tf.while_loop` over widths that calls the layers."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from glt_tf.chart import costs, noise
from glt_tf.chart.chart import Chart, Root, Scene
from glt_tf.chart.spans import PackedSpans, PaddedSpans, Spans, State, choose, each
from glt_tf.chart.staged_spans import StagedSpans
from glt_tf.core.errors import InputError
from glt_tf.layers import MODULES
from glt_tf.layers.base import Part, accepted_by, call_part, named_by
from glt_tf.layers.composition import left_attention
from glt_tf.layers.dropout import Dropout
from glt_tf.layers.linear import softmax, weighted_sum

DENOTATION = "denotation"
Meaning = dict[str, tf.Tensor]  # the DENOTATION, and any traits. Empty without objects.
MaybeTally = costs.Tally | tuple[()]  # empty if no loss needs one. A loop cannot carry None.


class Trace(NamedTuple):
    """Every span, indexed [batch, width - 1, start]. Spans past a sentence's end hold junk."""

    splits: tf.Tensor  # [..., words], by the left child's width - 1
    modules: tf.Tensor  # [..., modules]
    denotations: tf.Tensor  # [..., objects]


class _Child(NamedTuple):
    """Spans as the left, or as the right, children of others."""

    side: Any  # from the composition's `per_span`
    meaning: Meaning
    tally: MaybeTally


class Recurrence:
    """Builds every span of `tokens` [batch, words], where 0 pads.

    `room` is this sentence's part of the chart's plan, if it has one.
    """

    def __init__(
        self, chart: Chart, tokens: tf.Tensor, keep_trace: bool = False, room: Sequence[int] = ()
    ) -> None:
        self._chart, self._tokens, self._keep_trace = chart, tokens, keep_trace
        self._composition, self._grounding, self._mixture, self._modules = chart.parts
        self._takes_bias = bool(accepted_by(self._composition.call, {"split_bias": None}))
        self._spans: Spans
        if room:
            self._spans = StagedSpans(tokens, room, every_width=not self._takes_bias)
        elif chart.static:
            self._spans = PaddedSpans(tokens, 4 if self._takes_bias else tokens.shape[1])
        else:
            self._spans = PackedSpans(tokens)
        self._modifiers = noise.leading_modifiers(tokens, chart.regularizers.modifiers)
        self._words = self._spans.of_words((tokens, self._modifiers))
        taken = {part.name: _taken_by(part, chart.scene) for part in filter(None, self._modules)}
        self._for_modules = chart.scene._replace(arguments=taken)

    def run(self, previous: Root, has_previous: tf.Tensor) -> tuple[Root, Any]:
        """The root, or `previous` in rows without words; and the `Trace`, or ()."""
        spans = self._spans
        vectors = self._drop_out(tf.gather(self._chart.words, self._tokens), 1)
        meaning = self._ground(vectors, previous.denotations[:, 0], has_previous)
        tally: MaybeTally = ()
        if self._chart.boundaries is not None:
            boundaries = tf.gather(self._chart.boundaries, self._tokens)
            tally = costs.of_words(boundaries, self._modifiers > 0)
        vectors, meaning, tally = spans.of_words((vectors, meaning, tally))
        nothing, no_weights = each(tf.zeros_like, meaning), vectors[..., :0]
        built = self._to_keep(vectors, meaning, nothing, nothing, no_weights, no_weights, tally)
        children = self._as_children(vectors, meaning, tally)
        left, right = each(lambda x: tf.expand_dims(x, 2), children)

        start = State(tf.constant(2), left, right, (spans.keep(None, built, 1), previous.penalty))
        (roots, trace), penalty = spans.run(self._next_width, start).results

        vector, sets, traits, cost = spans.roots(roots)
        penalty += cost[:, 0] if tally else 0
        sets = sets if self._grounding else previous.denotations
        root = choose(self._tokens[:, 0] != 0, Root(vector, sets, traits, penalty), previous)
        if not self._keep_trace:
            return root, ()
        assert isinstance(spans, PackedSpans), "a static chart keeps only its roots"
        return root, spans.spread(trace)

    def _next_width(self, state: State) -> State:
        spans, width, (kept, penalty) = self._spans, state.width, state.results
        left, right, real = spans.children(state)
        (tokens, modifiers), scene = spans.narrow(self._words, self._for_modules, width)

        vectors, alpha = self._compose(left.side, right.side, width, real, tokens)
        vectors = self._drop_out(vectors, width)
        d_left, d_right = each(lambda x: weighted_sum(alpha, x), (left.meaning, right.meaning))
        meaning, weights = self._denote(vectors, d_left, d_right, scene)

        # XLA cannot compile the loop's gradient if the penalty passes through it unchanged.
        regularizers = self._chart.regularizers
        if regularizers.right_branching or real is not None:
            loss = regularizers.right_branching * noise.branching_loss(alpha, modifiers, width)
            penalty += spans.total(loss, width)
        tally: MaybeTally = ()
        if left.tally:
            beta, own = left_attention(left.side, right.side), meaning.get(DENOTATION)
            tally, loss = costs.of_spans(
                left.tally,
                right.tally,
                alpha,
                beta,
                weights,
                real,
                self._mixture,
                regularizers,
                own,
            )
            penalty += spans.total(loss, width)
        built = self._to_keep(vectors, meaning, d_left, d_right, alpha, weights, tally)
        as_left, as_right = self._as_children(vectors, meaning, tally)
        left, right = spans.grow(left, right, as_left, as_right, width)
        return State(width + 1, left, right, (spans.keep(kept, built, width), penalty))

    def _ground(self, words: tf.Tensor, previous: tf.Tensor, has_previous: tf.Tensor) -> Meaning:
        if self._grounding is None:
            return {}
        chart, tokens = self._chart, self._tokens
        offered = {"tokens": tokens, "has_previous": has_previous}
        ground = functools.partial(self._call, self._grounding, [words], chart.scene, offered)
        own = ground(previous=previous)
        if "has_previous" not in named_by(self._grounding.call, offered):
            own = tf.where(has_previous[:, None, None], own, ground(previous=None))
        if chart.focus is not None:
            chosen = tf.one_hot(chart.focus, tf.shape(own)[2], dtype=own.dtype)
            own = tf.where(chart.focus[..., None] >= 0, chosen, own)
        return {DENOTATION: _masked(own, chart.scene)} | chart.word_traits(words, tokens)

    def _compose(
        self, left: Any, right: Any, width: tf.Tensor, real: tf.Tensor | None, tokens: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The spans' vectors [rows, starts, H] and split weights [rows, starts, splits]."""
        chart, bias = self._chart, None
        if scale := chart.regularizers.split_noise:
            shape = tf.shape(tf.nest.flatten(left)[0])[:3]
            bias = scale * noise.gumbel(shape, noise.fork(chart.seed, -width))
        if real is not None:
            bias = tf.where(real, 0.0 if bias is None else bias, -1e9)
        call = self._composition.call
        given = accepted_by(call, {"width": width, "split_bias": bias})
        given |= named_by(
            call, {"tokens": tokens, "table": chart.words} | chart.arguments(self._composition)
        )
        vectors, alpha = self._composition(left, right, training=chart.training, **given)
        if scale and not self._takes_bias:
            alpha = softmax(noise.log_weights(alpha) + bias)
        return vectors, alpha

    def _denote(
        self, vectors: tf.Tensor, left: Meaning, right: Meaning, scene: Scene
    ) -> tuple[Meaning, tf.Tensor]:
        """The spans' meanings, and their module weights [rows, starts, modules]."""
        if self._grounding is None or self._mixture is None:
            return {}, vectors[..., :0]
        traits = _traits(left), _traits(right)
        offered = {f"left_{name}": value for name, value in traits[0].items()}
        offered |= {f"right_{name}": value for name, value in traits[1].items()}
        inputs = [vectors, left[DENOTATION], right[DENOTATION]]
        outputs = [
            self._call(module, inputs, scene, offered) if module else tf.zeros_like(inputs[1])
            for module in self._modules
        ]
        for module, output in zip(self._modules, outputs, strict=True):
            if not output.shape.is_compatible_with(inputs[1].shape):
                raise InputError(f"{type(module).__name__} must return [batch, spans, objects]")
        outputs = [tf.ensure_shape(output, inputs[1].shape) for output in outputs]
        gates = self._gates(vectors, offered)
        own, weights = self._mixture(*inputs, *outputs, training=self._chart.training, **gates)
        meaning = {DENOTATION: _masked(own, scene)}
        return meaning | self._grounding.span_traits(vectors, *traits), weights

    def _gates(self, vectors: tf.Tensor, traits: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """The mixture's `applies`, if any module does not apply everywhere."""
        modules: tuple[Any, ...] = (None,) * (len(MODULES) - 1) + self._modules
        gates = [x and x.applies(**named_by(x.applies, traits)) for x in modules]
        if all(gate is None for gate in gates):
            return {}
        ones = tf.ones_like(vectors[..., :1])
        return {"applies": tf.concat([ones if gate is None else gate for gate in gates], axis=-1)}

    def _call(
        self, part: Part, inputs: list[tf.Tensor], scene: Scene, offered: dict, **usual: Any
    ) -> tf.Tensor:
        offered = offered | self._chart.arguments(part, scene)
        objects = offered.pop("objects")
        given = named_by(part.call, offered) | accepted_by(part.call, usual)
        return call_part(part, *inputs, objects, training=self._chart.training, **given)

    def _as_children(self, vectors: tf.Tensor, meaning: Meaning, tally: MaybeTally) -> list[_Child]:
        per_span = self._composition.per_span
        sides = per_span(vectors, **named_by(per_span, self._chart.arguments(self._composition)))
        return [_Child(side, meaning, tally) for side in sides]

    def _drop_out(self, vectors: tf.Tensor, width: tf.Tensor | int) -> tf.Tensor:
        rate = self._chart.regularizers.dropout
        return Dropout(rate, noise.fork(self._chart.seed, width))(vectors) if rate else vectors

    def _to_keep(
        self,
        vectors: tf.Tensor,
        meaning: Meaning,
        left: Meaning,
        right: Meaning,
        alpha: tf.Tensor,
        weights: tf.Tensor,
        tally: MaybeTally,
    ) -> tuple[tuple, Any]:
        """What a `Root` needs of new spans, and what a `Trace` does."""
        sets = [side[DENOTATION] for side in (meaning, left, right) if side]
        cost = tally.cost if tally else ()
        for_root = vectors, tf.stack(sets, axis=2) if sets else (), _traits(meaning), cost
        if not self._keep_trace:
            return for_root, ()
        modules = len(self._mixture.names) if self._mixture else len(MODULES)
        return for_root, Trace(
            _widened(alpha, tf.shape(self._tokens)[1]),
            _widened(weights, modules),
            sets[0] if sets else _widened(weights, tf.shape(self._chart.scene.present)[1]),
        )


def _taken_by(part: Part, scene: Scene) -> dict[str, Any]:
    offered = scene.arguments[part.name]
    return {"objects": offered["objects"]} | named_by(part.call, offered)


def _traits(meaning: Meaning) -> Meaning:
    return {name: value for name, value in meaning.items() if name != DENOTATION}


def _widened(table: tf.Tensor, size: tf.Tensor | int) -> tf.Tensor:
    padded = tf.pad(tf.cast(table, tf.float32), [[0, 0], [0, 0], [0, size - tf.shape(table)[2]]])
    return tf.ensure_shape(padded, [None, 1, None])


def _masked(denotations: tf.Tensor, scene: Scene) -> tf.Tensor:
    return tf.where(tf.expand_dims(scene.present, 1), denotations, tf.zeros([], denotations.dtype))
