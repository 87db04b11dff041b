"""The kernel's backward pass: `forward`'s steps in reverse, derived by hand.

`d_x` is the loss's gradient with respect to x. Split and object vectors are recomputed, not stored.
"""

import numpy as np

from glt_tf.chart.kernel import inputs
from glt_tf.chart.kernel.forward import anchor_input, anchor_side, object_input, split_inputs
from glt_tf.chart.kernel.functions import (
    NEGLIGIBLE,
    ONE,
    ZERO,
    accumulate,
    activate_with_slope,
    compiled,
    drop_out,
    entry_point,
    moments,
)
from glt_tf.chart.kernel.inputs import NUM_GATES, ChartWeights
from glt_tf.chart.kernel.layout import NONE, Layout
from glt_tf.chart.kernel.simd import load, size, store, total, zeros_like
from glt_tf.chart.kernel.tables import FROM_LEFT, FROM_RIGHT, OWN, VISUAL, Chart, ChartGradients
from glt_tf.chart.regularizers import Regularizers


@entry_point
def backpropagate(
    layout: Layout,
    weights: ChartWeights,
    chart: Chart,
    d_weights: ChartWeights,
    d_chart: ChartGradients,
    regularizers: Regularizers,
    gelu: bool,
) -> None:
    """Takes the roots' gradients in `d_chart` down to `d_weights`, which starts at zero.

    `regularizers.right_branching` must already be scaled as the roots' gradients are.
    """
    d_vectors, d_projected = d_chart.vectors.view(np.float32), d_chart.projected.view(np.float32)
    d_anchors, d_keys = d_chart.anchors.view(np.float32), d_chart.keys.view(np.float32)
    for level in range(len(layout.levels) - 2, -1, -1):
        start, stop = layout.levels[level], layout.levels[level + 1]
        if layout.variant.grounded:
            _ground(layout, weights, chart, d_weights, d_chart, start, stop)
            _denote(layout, weights, chart, d_weights, d_chart, gelu, start, stop)
            np.dot(d_keys[start:stop], weights.key_kernel.T, d_anchors[start:stop])
            _find_anchors(layout, weights, chart, d_weights, d_chart, gelu, start, stop)
        np.dot(d_projected[start:stop], weights.projection.T, d_vectors[start:stop])
        _compose(layout, weights, chart, d_weights, d_chart, regularizers, gelu, start, stop)
    np.dot(chart.vectors.view(np.float32).T, d_projected, d_weights.projection)
    if layout.variant.grounded:
        np.dot(chart.anchors.view(np.float32).T, d_keys, d_weights.key_kernel)


@compiled
def _ground(
    layout: Layout,
    weights: ChartWeights,
    chart: Chart,
    d_weights: ChartWeights,
    d_chart: ChartGradients,
    start: int,
    stop: int,
) -> None:
    sets, d_sets = chart.denotations, d_chart.denotations
    for span in range(start, stop):
        if layout.width[span] > 1:
            continue
        question, token, previous = layout.question[span], layout.token[span], layout.previous[span]
        query = load(weights.word_queries, token, 0)
        d_query = zeros_like(query)
        store(d_chart.keys, span, 0, d_query)  # A word has no key.
        for index in range(layout.num_objects[question]):
            own, d_own = sets[span, VISUAL, index], d_sets[span, OWN, index]
            if previous != NONE:
                d_weights.word_gates[token] += d_own * (sets[previous, OWN, index] - own)
                d_sets[previous, OWN, index] += d_own * weights.word_gates[token]
                d_own *= ONE - weights.word_gates[token]
            d_match = d_own * own * (ONE - own)
            d_weights.word_bias[0] += d_match
            row = question * sets.shape[2] + index
            d_query += d_match * load(weights.objects, row, inputs.VECTOR)
            accumulate(d_weights.objects, row, inputs.VECTOR, d_match * query)
        accumulate(d_weights.word_queries, token, 0, d_query)


@compiled
def _denote(
    layout: Layout,
    weights: ChartWeights,
    chart: Chart,
    d_weights: ChartWeights,
    d_chart: ChartGradients,
    gelu: bool,
    start: int,
    stop: int,
) -> None:
    sets, d_sets = chart.denotations, d_chart.denotations
    gates, d_gates = chart.gates, d_chart.gates
    for span in range(start, stop):
        if layout.width[span] == 1:
            continue
        question = layout.question[span]
        skip_gate, module = (
            span * NUM_GATES + inputs.KEEP_LEFT,
            span * NUM_GATES + inputs.FIRST_MODULE,
        )
        keep_left, skip = gates[skip_gate], gates[module]
        intersection, union, relation = gates[module + 1], gates[module + 2], gates[module + 3]
        context = load(chart.projected, span, inputs.AS_OBJECT)
        key = load(chart.keys, span, 0) + load(weights.key_bias, 0, 0)
        d_context = d_key = d_left_side = d_right_side = zeros_like(key)
        d_offset = ZERO
        for index in range(layout.num_objects[question]):
            left, right = sets[span, FROM_LEFT, index], sets[span, FROM_RIGHT, index]
            own, visual = sets[span, OWN, index], sets[span, VISUAL, index]
            d_own = d_sets[span, OWN, index]
            # Through the softmax: a module's logit gains by how far its output exceeds the mix.
            d_gates[module] += d_own * skip * (right + keep_left * (left - right) - own)
            d_gates[module + 1] += d_own * intersection * (min(left, right) - own)
            d_gates[module + 2] += d_own * union * (max(left, right) - own)
            d_gates[module + 3] += d_own * relation * (visual - own)
            d_gates[skip_gate] += d_own * skip * (left - right) * keep_left * (ONE - keep_left)
            left_share = skip * keep_left + intersection * (left <= right) + union * (left >= right)
            right_share = skip + intersection + union - left_share

            d_logit = d_own * relation * visual * (ONE - visual)
            row = question * sets.shape[2] + index
            each, slope = activate_with_slope(
                object_input(weights, context, row, left, right), gelu
            )
            d_each = d_logit * key * slope
            d_offset += d_logit
            d_key += d_logit * each
            d_context += d_each
            d_left_side += left * d_each
            d_right_side += right * d_each
            accumulate(d_weights.objects, row, inputs.OBJECT_IN, d_each)
            d_left = d_own * left_share + total(d_each * load(weights.sides, 0, 0))
            d_right = d_own * right_share + total(d_each * load(weights.sides, 1, 0))
            d_sets[span, FROM_LEFT, index] += d_left
            d_sets[span, FROM_RIGHT, index] += d_right
        store(d_chart.projected, span, inputs.AS_OBJECT, d_context)
        store(d_chart.keys, span, 0, d_key)
        accumulate(d_weights.key_bias, 0, 0, d_key)
        accumulate(d_weights.sides, 0, 0, d_left_side)
        accumulate(d_weights.sides, 1, 0, d_right_side)
        d_weights.offset_bias[0] += d_offset
        accumulate(d_weights.offset_kernel, 0, 0, d_offset * load(chart.anchors, span, 0))
        d_sets[span, VISUAL, 0] = d_offset  # A spare cell carries it to `_find_anchors`.


@compiled
def _find_anchors(
    layout: Layout,
    weights: ChartWeights,
    chart: Chart,
    d_weights: ChartWeights,
    d_chart: ChartGradients,
    gelu: bool,
    start: int,
    stop: int,
) -> None:
    sets, d_sets = chart.denotations, d_chart.denotations
    for span in range(start, stop):
        if layout.width[span] == 1:
            continue
        question = layout.question[span]
        objects, first_object = layout.num_objects[question], question * sets.shape[2]
        side = anchor_side(layout)
        anchor = anchor_input(weights, chart, span, side, first_object, objects)
        d_anchor = load(d_chart.anchors, span, 0)
        d_anchor += d_sets[span, VISUAL, 0] * load(weights.offset_kernel, 0, 0)
        d_anchor *= activate_with_slope(anchor, gelu)[1]
        store(d_chart.projected, span, inputs.AS_ANCHOR, d_anchor)
        accumulate(d_weights.anchor_bias, 0, 0, d_anchor)
        for index in range(objects):
            row, share = first_object + index, sets[span, side, index]
            d_share = total(d_anchor * load(weights.objects, row, inputs.ANCHOR_IN))
            d_sets[span, side, index] += d_share
            accumulate(d_weights.objects, row, inputs.ANCHOR_IN, share * d_anchor)


@compiled
def _compose(
    layout: Layout,
    weights: ChartWeights,
    chart: Chart,
    d_weights: ChartWeights,
    d_chart: ChartGradients,
    regularizers: Regularizers,
    gelu: bool,
    start: int,
    stop: int,
) -> None:
    sets, d_sets = chart.denotations, d_chart.denotations
    projected, d_projected = chart.projected, d_chart.projected
    penalty = np.float32(regularizers.right_branching)
    for span in range(start, stop):
        question = layout.question[span]
        vector, d_vector = load(chart.vectors, span, 0), load(d_chart.vectors, span, 0)
        if span == layout.root[question]:
            d_vector += load(d_chart.roots, question, 0)
        for gate in range(NUM_GATES):
            d_gate = d_chart.gates[span * NUM_GATES + gate]
            d_vector += d_gate * load(weights.gates, gate, 0)
            accumulate(d_weights.gates, gate, 0, d_gate * vector)
            d_weights.gate_bias[gate] += d_gate
        d_vector = drop_out(d_vector, regularizers.dropout, layout.key[span])
        count, first = layout.width[span] - 1, layout.first_split[span]
        if count == 0:
            accumulate(d_weights.words, layout.token[span], 0, d_vector)
            continue
        if layout.variant.given_spans:
            accumulate(d_weights.words, layout.token[span] + count, 0, d_vector)
            d_vector = zeros_like(d_vector)

        # The span's layer norm, then the splits' scale and shift.
        norm = min(count, len(weights.span_scale)) - 1
        mixed, split_scale = load(chart.mixed, span, 0), load(weights.split_scale, norm, 0)
        raw = mixed * split_scale + load(weights.split_shift, norm, 0)
        mean, precision = moments(raw)
        unit = (raw - mean) * precision
        accumulate(d_weights.span_scale, norm, 0, d_vector * unit)
        accumulate(d_weights.span_shift, norm, 0, d_vector)
        d_unit = d_vector * load(weights.span_scale, norm, 0)
        d_raw = precision * (
            d_unit - (total(d_unit) + unit * total(d_unit * unit)) * (ONE / size(raw))
        )
        accumulate(d_weights.split_scale, norm, 0, d_raw * mixed)
        accumulate(d_weights.split_shift, norm, 0, d_raw)

        # Standardised splits have mean zero, so centring these changes no dot product below.
        d_mixed = d_raw * split_scale
        d_mixed -= total(d_mixed) / size(raw)
        scorer = load(weights.split_scorer, norm, 0)
        scorer -= total(scorer) / size(raw)
        # The softmax needs the alpha-weighted mean of d_alpha, which the stored mixes give.
        objects = layout.num_objects[question]
        d_alpha_mean = total(d_mixed * mixed)
        for index in range(objects):
            d_alpha_mean += d_sets[span, FROM_LEFT, index] * sets[span, FROM_LEFT, index]
            d_alpha_mean += d_sets[span, FROM_RIGHT, index] * sets[span, FROM_RIGHT, index]

        bias = load(weights.hidden_bias, 0, 0)
        d_bias = d_scorer = zeros_like(bias)
        wanted = layout.wanted_split[span]
        for split in range(first, first + count):
            alpha, beta = chart.alpha[split], chart.beta[split]
            if alpha < NEGLIGIBLE and split != wanted:  # The penalty pulls that one back up.
                continue
            left, right = layout.left[split], layout.right[split]
            mix, hidden = split_inputs(projected, bias, left, right, beta)
            hidden, slope = activate_with_slope(hidden, gelu)
            unit = (hidden + mix - chart.mean[split]) * chart.precision[split]
            d_alpha = along = total(d_mixed * unit)
            for index in range(objects):
                d_left, d_right = d_sets[span, FROM_LEFT, index], d_sets[span, FROM_RIGHT, index]
                d_alpha += d_left * sets[left, OWN, index] + d_right * sets[right, OWN, index]
                d_sets[left, OWN, index] += alpha * d_left
                d_sets[right, OWN, index] += alpha * d_right
            d_score = alpha * (d_alpha - d_alpha_mean)
            d_score += penalty * (alpha - np.float32(split == wanted))
            d_scorer += d_score * unit
            along = (alpha * along + d_score * chart.score[split]) / size(raw)
            d_mix = chart.precision[split] * (alpha * d_mixed + d_score * scorer - along * unit)
            d_hidden = d_mix * slope
            d_bias += d_hidden
            accumulate(d_projected, left, inputs.LEFT, beta * d_mix)
            accumulate(d_projected, left, inputs.LEFT_HIDDEN, beta * d_hidden)
            accumulate(d_projected, right, inputs.RIGHT, (ONE - beta) * d_mix)
            accumulate(d_projected, right, inputs.RIGHT_HIDDEN, (ONE - beta) * d_hidden)
            mix_gap = load(projected, left, inputs.LEFT) - load(projected, right, inputs.RIGHT)
            hidden_gap = load(projected, left, inputs.LEFT_HIDDEN)
            hidden_gap -= load(projected, right, inputs.RIGHT_HIDDEN)
            d_attend = total(d_mix * mix_gap + d_hidden * hidden_gap) * beta * (ONE - beta)
            d_chart.gates[left * NUM_GATES + inputs.ATTEND_LEFT] += d_attend
            d_chart.gates[right * NUM_GATES + inputs.ATTEND_RIGHT] -= d_attend
        accumulate(d_weights.hidden_bias, 0, 0, d_bias)
        accumulate(d_weights.split_scorer, norm, 0, d_scorer)
