"""The phrases' vectors, forward and backward. docs/reference/models.md has the equations.

`d_x` is the loss's gradient with respect to x. Split vectors are recomputed, not stored.
"""

import numpy as np

from glt_tf.chart.kernel import inputs
from glt_tf.chart.kernel.blas import backpropagate_projection, project
from glt_tf.chart.kernel.functions import (
    NEGLIGIBLE,
    ONE,
    Gelu,
    Row,
    accumulate,
    activate,
    activate_with_slope,
    compiled,
    drop_out,
    entry_point,
    gumbel,
    inlined,
    moments,
    sigmoid,
    softmax_in_place,
)
from glt_tf.chart.kernel.inputs import NUM_GATES, ChartWeights, Transposed
from glt_tf.chart.kernel.layout import BOTH, LEFT_ONLY, NEITHER, RIGHT_ONLY, SIDES, Layout
from glt_tf.chart.kernel.simd import load, prefetch, size, store, total, zeros_like
from glt_tf.chart.kernel.tables import Forward, Gradients, Text
from glt_tf.chart.regularizers import Regularizers

_MAX_LOGIT = np.float32(30)  # as in layers.composition


@entry_point
def fill_vectors(
    layout: Layout, weights: ChartWeights, text: Text, regularizers: Regularizers, gelu: Gelu
) -> None:
    """Fills `text` width by width. A phrase is projected only for the sides that it stands on."""
    vectors, projected = text.vectors.view(np.float32), text.projected.view(np.float32)
    blocks, half = layout.phrases.blocks, projected.shape[1] // 2
    for block in range(0, len(blocks) - 1, SIDES):
        _compose(layout, weights, text, regularizers, gelu, blocks[block], blocks[block + SIDES])
        for side in range(2):
            rows, columns = _children(blocks, block, side), slice(side * half, (side + 1) * half)
            project(vectors[rows], weights.projection[:, columns], projected[rows, columns])


@entry_point
def backpropagate_vectors(
    forward: Forward,
    gradients: Gradients,
    transposed: Transposed,
    regularizers: Regularizers,
    gelu: Gelu,
) -> None:
    """Takes the phrases' gradients down to the words, and adds to the weights' own."""
    text, d_weights, d_text = forward.text, gradients.weights, gradients.text
    vectors, d_vectors = text.vectors.view(np.float32), d_text.vectors.view(np.float32)
    d_projected = d_text.projected.view(np.float32)
    blocks, half = forward.layout.phrases.blocks, d_projected.shape[1] // 2
    for block in range(len(blocks) - 1 - SIDES, -1, -SIDES):
        for side in range(2):
            rows, columns = _children(blocks, block, side), slice(side * half, (side + 1) * half)
            d_kernel, d_side = d_weights.projection[:, columns], d_projected[rows, columns]
            backpropagate_projection(
                vectors[rows], transposed.projection[columns], d_vectors[rows], d_kernel, d_side
            )
        _d_compose(forward, gradients, regularizers, gelu, blocks[block], blocks[block + SIDES])


@inlined
def _children(blocks: np.ndarray, block: int, side: int) -> slice:
    """One width's phrases that are left children, for `side` 0, or else right children."""
    start, stop = (LEFT_ONLY, RIGHT_ONLY) if side == 0 else (BOTH, NEITHER)
    return slice(blocks[block + start], blocks[block + stop])


@inlined
def _split_inputs(projected: np.ndarray, bias: Row, left: int, right: int, beta: float) -> Row:
    """The two children's mix c, and W_F c + b."""
    mix = beta * load(projected, left, inputs.LEFT)
    mix += (ONE - beta) * load(projected, right, inputs.RIGHT)
    hidden = bias + beta * load(projected, left, inputs.LEFT_HIDDEN)
    hidden += (ONE - beta) * load(projected, right, inputs.RIGHT_HIDDEN)
    return mix, hidden


@inlined
def _prefetch_children(layout: Layout, projected: np.ndarray, split: int) -> None:
    if split < len(layout.phrases.left):
        left, right = layout.phrases.left[split], layout.phrases.right[split]
        prefetch(projected, left, inputs.LEFT)
        prefetch(projected, left, inputs.LEFT_HIDDEN)
        prefetch(projected, right, inputs.RIGHT)
        prefetch(projected, right, inputs.RIGHT_HIDDEN)


@compiled
def _compose(
    layout: Layout,
    weights: ChartWeights,
    text: Text,
    regularizers: Regularizers,
    gelu: Gelu,
    start: int,
    stop: int,
) -> None:
    """Each phrase's vector, split weights and gates."""
    phrases, gates, alpha = layout.phrases, text.gates, text.alpha
    for phrase in range(start, stop):
        count, first = phrases.splits[phrase], phrases.first_split[phrase]
        if count == 0:
            vector = load(weights.words, phrases.token[phrase], 0)
        else:
            norm = min(phrases.width[phrase] - 1, len(weights.span_scale)) - 1
            bias, scorer = load(weights.hidden_bias, 0, 0), load(weights.split_scorer, norm, 0)
            for split in range(first, first + count):
                left, right = phrases.left[split], phrases.right[split]
                _prefetch_children(layout, text.projected, split + 1)
                pull = gates[left * NUM_GATES + inputs.ATTEND_LEFT]
                beta = pull / (pull + gates[right * NUM_GATES + inputs.ATTEND_RIGHT])
                mix, hidden = _split_inputs(text.projected, bias, left, right, beta)
                raw = activate(hidden, gelu) + mix
                mean, precision = moments(raw)
                text.beta[split], text.mean[split], text.precision[split] = beta, mean, precision
                alpha[split] = text.score[split] = total((raw - mean) * scorer) * precision
                store(text.splits, split - first, 0, (raw - mean) * precision)
            if regularizers.split_noise > 0 and count > 1:
                scale = np.float32(regularizers.split_noise)
                for cut in range(count):
                    alpha[first + cut] += scale * gumbel(phrases.key[phrase], cut)
            softmax_in_place(alpha, first, first + count)
            mixed = alpha[first] * load(text.splits, 0, 0)
            for cut in range(1, count):
                mixed += alpha[first + cut] * load(text.splits, cut, 0)
            store(text.mixed, phrase, 0, mixed)
            vector = mixed * load(weights.split_scale, norm, 0) + load(weights.split_shift, norm, 0)
            mean, precision = moments(vector)
            vector = (vector - mean) * precision * load(weights.span_scale, norm, 0)
            vector += load(weights.span_shift, norm, 0)
            if layout.variant.given_spans:
                vector = load(weights.words, phrases.token[phrase] + count, 0)
        vector = drop_out(vector, regularizers.dropout, phrases.key[phrase])
        store(text.vectors, phrase, 0, vector)
        base = phrase * NUM_GATES
        for gate in range(NUM_GATES):
            gates[base + gate] = total(vector * load(weights.gates, gate, 0))
            gates[base + gate] += weights.gate_bias[gate]
        for gate in (base + inputs.ATTEND_LEFT, base + inputs.ATTEND_RIGHT):
            gates[gate] = np.exp(min(max(gates[gate], -_MAX_LOGIT), _MAX_LOGIT))
        gates[base + inputs.KEEP_LEFT] = sigmoid(gates[base + inputs.KEEP_LEFT])
        softmax_in_place(gates, base + inputs.FIRST_MODULE, base + NUM_GATES)


@compiled
def _d_compose(
    forward: Forward,
    gradients: Gradients,
    regularizers: Regularizers,
    gelu: Gelu,
    start: int,
    stop: int,
) -> None:
    layout, weights, text, needs, _ = forward
    d_weights, d_text, _ = gradients
    phrases, projected, d_projected = layout.phrases, text.projected, d_text.projected
    pull = regularizers.right_branching + regularizers.split_prior + regularizers.earlier_splits
    for phrase in range(start, stop):
        chance = ONE if pull > 0 else needs.phrase_chance[phrase]  # Those losses are on every span.
        if chance == 0:
            continue
        vector, d_vector = load(text.vectors, phrase, 0), load(d_text.vectors, phrase, 0)
        for gate in range(NUM_GATES):
            d_gate = d_text.gates[phrase * NUM_GATES + gate]
            d_vector += d_gate * load(weights.gates, gate, 0)
            accumulate(d_weights.gates, gate, 0, d_gate * vector)
            d_weights.gate_bias[gate] += d_gate
        d_vector = drop_out(d_vector, regularizers.dropout, phrases.key[phrase])
        count, first = phrases.width[phrase] - 1, phrases.first_split[phrase]
        if count == 0:
            accumulate(d_weights.words, phrases.token[phrase], 0, d_vector)
            continue
        if layout.variant.given_spans:
            accumulate(d_weights.words, phrases.token[phrase] + count, 0, d_vector)
            d_vector = zeros_like(d_vector)

        # The span's layer norm, then the splits' scale and shift.
        norm = min(count, len(weights.span_scale)) - 1
        mixed, split_scale = load(text.mixed, phrase, 0), load(weights.split_scale, norm, 0)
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
        # The softmax needs the alpha-weighted mean of d_alpha. The stored mix gives h's part.
        d_alpha_mean = total(d_mixed * mixed)
        for split in range(first, first + count):
            d_alpha_mean += text.alpha[split] * d_text.alpha[split]

        bias = load(weights.hidden_bias, 0, 0)
        d_bias = d_scorer = zeros_like(bias)
        for split in range(first, first + count):
            alpha, beta = text.alpha[split], text.beta[split]
            if chance * alpha < NEGLIGIBLE and abs(d_text.score[split]) <= NEGLIGIBLE * pull:
                continue
            left, right = phrases.left[split], phrases.right[split]
            _prefetch_children(layout, projected, split + 1)
            _prefetch_children(layout, d_projected, split)
            mix, hidden = _split_inputs(projected, bias, left, right, beta)
            hidden, slope = activate_with_slope(hidden, gelu)
            unit = (hidden + mix - text.mean[split]) * text.precision[split]
            along = total(d_mixed * unit)
            d_score = alpha * (along + d_text.alpha[split] - d_alpha_mean)
            d_score += d_text.score[split]
            d_scorer += d_score * unit
            along = (alpha * along + d_score * text.score[split]) / size(raw)
            d_mix = text.precision[split] * (alpha * d_mixed + d_score * scorer - along * unit)
            d_hidden = d_mix * slope
            d_bias += d_hidden
            mix_gap = load(projected, left, inputs.LEFT) - load(projected, right, inputs.RIGHT)
            hidden_gap = load(projected, left, inputs.LEFT_HIDDEN)
            hidden_gap -= load(projected, right, inputs.RIGHT_HIDDEN)
            d_attend = total(d_mix * mix_gap + d_hidden * hidden_gap) * beta * (ONE - beta)
            accumulate(d_projected, left, inputs.LEFT, beta * d_mix)
            accumulate(d_projected, left, inputs.LEFT_HIDDEN, beta * d_hidden)
            accumulate(d_projected, right, inputs.RIGHT, (ONE - beta) * d_mix)
            accumulate(d_projected, right, inputs.RIGHT_HIDDEN, (ONE - beta) * d_hidden)
            d_text.gates[left * NUM_GATES + inputs.ATTEND_LEFT] += d_attend
            d_text.gates[right * NUM_GATES + inputs.ATTEND_RIGHT] -= d_attend
        accumulate(d_weights.hidden_bias, 0, 0, d_bias)
        accumulate(d_weights.split_scorer, norm, 0, d_scorer)
