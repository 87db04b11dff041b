"""The kernel's forward pass. docs/model.md has the equations."""

import numpy as np

from glt_tf.chart.kernel import inputs
from glt_tf.chart.kernel.functions import (
    NEGLIGIBLE,
    ONE,
    ZERO,
    Row,
    activate,
    compiled,
    drop_out,
    entry_point,
    gumbel,
    inlined,
    moments,
    sigmoid,
    softmax_in_place,
)
from glt_tf.chart.kernel.inputs import NUM_GATES, ChartWeights
from glt_tf.chart.kernel.layout import NONE, Layout
from glt_tf.chart.kernel.simd import load, store, total, zeros_like
from glt_tf.chart.kernel.tables import FROM_LEFT, FROM_RIGHT, OWN, VISUAL, Chart
from glt_tf.chart.regularizers import Regularizers


@entry_point
def fill_chart(
    layout: Layout, weights: ChartWeights, chart: Chart, regularizers: Regularizers, gelu: bool
) -> None:
    """Fills `chart` level by level, with two matrix products a level."""
    projection, key_kernel = weights.projection, weights.key_kernel
    vectors, projected = chart.vectors.view(np.float32), chart.projected.view(np.float32)
    anchors, keys = chart.anchors.view(np.float32), chart.keys.view(np.float32)
    for level in range(len(layout.levels) - 1):
        start, stop = layout.levels[level], layout.levels[level + 1]
        _compose(layout, weights, chart, regularizers, gelu, start, stop)
        np.dot(vectors[start:stop], projection, projected[start:stop])
        if not layout.variant.grounded:
            continue
        _find_anchors(layout, weights, chart, gelu, start, stop)
        np.dot(anchors[start:stop], key_kernel, keys[start:stop])
        _denote(layout, weights, chart, gelu, start, stop)


@inlined
def split_inputs(projected: np.ndarray, bias: Row, left: int, right: int, beta: float) -> Row:
    """The two children's mix c, and W_F c + b."""
    mix = beta * load(projected, left, inputs.LEFT)
    mix += (ONE - beta) * load(projected, right, inputs.RIGHT)
    hidden = bias + beta * load(projected, left, inputs.LEFT_HIDDEN)
    hidden += (ONE - beta) * load(projected, right, inputs.RIGHT_HIDDEN)
    return mix, hidden


@compiled
def _compose(
    layout: Layout,
    weights: ChartWeights,
    chart: Chart,
    regularizers: Regularizers,
    gelu: bool,
    start: int,
    stop: int,
) -> None:
    """Each span's vector, split weights and gates."""
    gates, alpha = chart.gates, chart.alpha
    for span in range(start, stop):
        count, first = layout.width[span] - 1, layout.first_split[span]
        if count == 0:
            vector = load(weights.words, layout.token[span], 0)
        else:
            norm = min(count, len(weights.span_scale)) - 1
            for split in range(first, first + count):
                chart.beta[split] = sigmoid(
                    gates[layout.left[split] * NUM_GATES + inputs.ATTEND_LEFT]
                    - gates[layout.right[split] * NUM_GATES + inputs.ATTEND_RIGHT]
                )
            bias, scorer = load(weights.hidden_bias, 0, 0), load(weights.split_scorer, norm, 0)
            for split in range(first, first + count):
                mix, hidden = split_inputs(
                    chart.projected,
                    bias,
                    layout.left[split],
                    layout.right[split],
                    chart.beta[split],
                )
                raw = activate(hidden, gelu) + mix
                mean, precision = moments(raw)
                chart.mean[split], chart.precision[split] = mean, precision
                alpha[split] = chart.score[split] = total((raw - mean) * scorer) * precision
                store(chart.splits, split - first, 0, (raw - mean) * precision)
            if regularizers.split_noise > 0 and count > 1:
                for cut in range(count):
                    alpha[first + cut] += regularizers.split_noise * gumbel(layout.key[span], cut)
            softmax_in_place(alpha, first, first + count)
            mixed = alpha[first] * load(chart.splits, 0, 0)
            for cut in range(1, count):
                mixed += alpha[first + cut] * load(chart.splits, cut, 0)
            store(chart.mixed, span, 0, mixed)
            vector = mixed * load(weights.split_scale, norm, 0) + load(weights.split_shift, norm, 0)
            mean, precision = moments(vector)
            vector = (vector - mean) * precision * load(weights.span_scale, norm, 0)
            vector += load(weights.span_shift, norm, 0)
            if layout.variant.given_spans:
                vector = load(weights.words, layout.token[span] + count, 0)
        vector = drop_out(vector, regularizers.dropout, layout.key[span])
        store(chart.vectors, span, 0, vector)
        base = span * NUM_GATES
        for gate in range(NUM_GATES):
            gates[base + gate] = total(vector * load(weights.gates, gate, 0))
            gates[base + gate] += weights.gate_bias[gate]
        gates[base + inputs.KEEP_LEFT] = sigmoid(gates[base + inputs.KEEP_LEFT])
        softmax_in_place(gates, base + inputs.FIRST_MODULE, base + NUM_GATES)


@inlined
def anchor_side(layout: Layout) -> int:
    return FROM_LEFT if layout.variant.left_anchor else FROM_RIGHT


@inlined
def anchor_input(
    weights: ChartWeights, chart: Chart, span: int, side: int, first_object: int, objects: int
) -> Row:
    """FF_R's first layer, before the activation."""
    anchor = load(chart.projected, span, inputs.AS_ANCHOR) + load(weights.anchor_bias, 0, 0)
    for index in range(objects):
        row = load(weights.objects, first_object + index, inputs.ANCHOR_IN)
        anchor += chart.denotations[span, side, index] * row
    return anchor


@compiled
def _find_anchors(
    layout: Layout, weights: ChartWeights, chart: Chart, gelu: bool, start: int, stop: int
) -> None:
    """Each span's expected child denotations, and FF_R's hidden layer."""
    sets = chart.denotations
    slots = sets.shape[2]
    for span in range(start, stop):
        question, first = layout.question[span], layout.first_split[span]
        objects = layout.num_objects[question]
        for index in range(slots):
            sets[span, OWN, index] = sets[span, FROM_LEFT, index] = ZERO
            sets[span, FROM_RIGHT, index] = ZERO
        if layout.width[span] == 1:
            store(chart.anchors, span, 0, zeros_like(load(chart.vectors, span, 0)))
            continue
        for split in range(first, first + layout.width[span] - 1):
            alpha, left, right = chart.alpha[split], layout.left[split], layout.right[split]
            if alpha < NEGLIGIBLE:
                continue
            for index in range(objects):
                sets[span, FROM_LEFT, index] += alpha * sets[left, OWN, index]
                sets[span, FROM_RIGHT, index] += alpha * sets[right, OWN, index]
        anchor = anchor_input(weights, chart, span, anchor_side(layout), question * slots, objects)
        store(chart.anchors, span, 0, activate(anchor, gelu))


@inlined
def object_input(weights: ChartWeights, context: Row, row: int, left: float, right: float) -> Row:
    """FF_vis's first layer for one object, before the activation."""
    each = context + load(weights.objects, row, inputs.OBJECT_IN)
    return each + left * load(weights.sides, 0, 0) + right * load(weights.sides, 1, 0)


@compiled
def _denote(
    layout: Layout, weights: ChartWeights, chart: Chart, gelu: bool, start: int, stop: int
) -> None:
    """Each span's denotation: grounding for a word, else the mix of the four modules."""
    sets, gates = chart.denotations, chart.gates
    for span in range(start, stop):
        question = layout.question[span]
        objects, first_object = layout.num_objects[question], question * sets.shape[2]
        if layout.width[span] == 1:
            token, previous = layout.token[span], layout.previous[span]
            query = load(weights.word_queries, token, 0)
            for index in range(objects):
                match = total(query * load(weights.objects, first_object + index, inputs.VECTOR))
                own = sets[span, VISUAL, index] = sigmoid(match + weights.word_bias[0])
                if previous != NONE:
                    own += weights.word_gates[token] * (sets[previous, OWN, index] - own)
                sets[span, OWN, index] = own
            continue
        context = load(chart.projected, span, inputs.AS_OBJECT)
        key = load(chart.keys, span, 0) + load(weights.key_bias, 0, 0)
        offset = total(load(chart.anchors, span, 0) * load(weights.offset_kernel, 0, 0))
        offset += weights.offset_bias[0]
        for index in range(objects):
            left, right = sets[span, FROM_LEFT, index], sets[span, FROM_RIGHT, index]
            each = object_input(weights, context, first_object + index, left, right)
            sets[span, VISUAL, index] = total(activate(each, gelu) * key) + offset
        keep_left = gates[span * NUM_GATES + inputs.KEEP_LEFT]
        module = span * NUM_GATES + inputs.FIRST_MODULE
        for index in range(objects):
            left, right = sets[span, FROM_LEFT, index], sets[span, FROM_RIGHT, index]
            visual = sets[span, VISUAL, index] = sigmoid(sets[span, VISUAL, index])
            sets[span, OWN, index] = (
                gates[module] * (right + keep_left * (left - right))
                + gates[module + 1] * min(left, right)
                + gates[module + 2] * max(left, right)
                + gates[module + 3] * visual
            )
