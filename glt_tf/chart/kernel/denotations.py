"""The spans' denotations, forward and backward. docs/reference/models.md has the equations.

`d_x` is the loss's gradient with respect to x. Object vectors are recomputed, not stored.
"""

import numpy as np

from glt_tf.chart.kernel import inputs
from glt_tf.chart.kernel.blas import backpropagate_projection, project
from glt_tf.chart.kernel.functions import (
    NEGLIGIBLE,
    ONE,
    ZERO,
    Gelu,
    Row,
    accumulate,
    activate,
    activate_with_slope,
    compiled,
    entry_point,
    inlined,
    sigmoid,
)
from glt_tf.chart.kernel.inputs import NUM_GATES, TEXT_BLOCKS, ChartWeights, Transposed
from glt_tf.chart.kernel.layout import NONE, Layout
from glt_tf.chart.kernel.simd import greater, load, maximum, minimum, store, total, zeros_like
from glt_tf.chart.kernel.tables import (
    FOR_ANCHOR,
    FOR_OBJECTS,
    FROM_LEFT,
    FROM_RIGHT,
    KINDS,
    LANES,
    OWN,
    VISUAL,
    Forward,
    Gradients,
    Needs,
    Sets,
)


@entry_point
def fill_denotations(forward: Forward, gelu: Gelu) -> None:
    """Fills `sets` level by level, for the spans that are needed."""
    layout, weights, text, needs, sets = forward
    for phrase in range(len(needs.context_row)):
        if needs.context_row[phrase] != NONE:
            store(sets.vectors, needs.context_row[phrase], 0, load(text.vectors, phrase, 0))
    vectors, contexts = sets.vectors.view(np.float32), sets.contexts.view(np.float32)
    project(vectors, weights.projection[:, TEXT_BLOCKS * vectors.shape[1] :], contexts)
    anchors, keys = sets.anchors.view(np.float32), sets.keys.view(np.float32)
    for level in range(len(layout.spans.levels) - 1):
        start, stop = layout.spans.levels[level], layout.spans.levels[level + 1]
        rows = slice(needs.visual_levels[level], needs.visual_levels[level + 1])
        _find_anchors(forward, gelu, start, stop)
        project(anchors[rows], weights.key_kernel, keys[rows])
        _denote(forward, gelu, start, stop)


@entry_point
def backpropagate_denotations(
    forward: Forward, gradients: Gradients, transposed: Transposed, gelu: Gelu
) -> None:
    """Takes the roots' gradients down to the words."""
    layout, weights, _, needs, sets = forward
    d_weights, d_text, d_sets = gradients
    anchors = sets.anchors.view(np.float32)
    d_anchors, d_keys = d_sets.anchors.view(np.float32), d_sets.keys.view(np.float32)
    for level in range(len(layout.spans.levels) - 2, -1, -1):
        start, stop = layout.spans.levels[level], layout.spans.levels[level + 1]
        rows = slice(needs.visual_levels[level], needs.visual_levels[level + 1])
        _d_denote(forward, gradients, gelu, start, stop)
        backpropagate_projection(
            anchors[rows],
            transposed.key_kernel,
            d_anchors[rows],
            d_weights.key_kernel,
            d_keys[rows],
        )
        _d_anchors(forward, gradients, gelu, start, stop)

    vectors, d_contexts = sets.vectors.view(np.float32), d_sets.contexts.view(np.float32)
    columns = slice(TEXT_BLOCKS * vectors.shape[1], weights.projection.shape[1])
    d_vectors, d_kernel = d_sets.vectors.view(np.float32), d_weights.projection[:, columns]
    backpropagate_projection(
        vectors, transposed.projection[columns], d_vectors, d_kernel, d_contexts
    )
    for phrase in range(len(needs.context_row)):
        if needs.context_row[phrase] != NONE:
            d_vector = load(d_sets.vectors, needs.context_row[phrase], 0)
            accumulate(d_text.vectors, phrase, 0, d_vector)


@inlined
def _runs(layout: Layout, span: int) -> int:
    """How many runs hold the objects of a span's scene. Denotations are zero on padding."""
    return (layout.num_objects[layout.spans.question[span]] + LANES - 1) // LANES


@inlined
def _anchor_side(layout: Layout) -> int:
    return FROM_LEFT if layout.variant.left_anchor else FROM_RIGHT


@inlined
def _anchor_input(
    layout: Layout, weights: ChartWeights, needs: Needs, sets: Sets, span: int
) -> Row:
    """FF_R's first layer, before the activation."""
    question, side = layout.spans.question[span], _anchor_side(layout)
    anchor = load(sets.contexts, needs.context_row[layout.spans.phrase[span]], FOR_ANCHOR)
    anchor += load(weights.anchor_bias, 0, 0)
    for index in range(layout.num_objects[question]):
        row = load(weights.objects, question * sets.slots + index, inputs.ANCHOR_IN)
        anchor += sets.denotations[span, side, index] * row
    return anchor


@inlined
def _object_input(weights: ChartWeights, context: Row, row: int, left: float, right: float) -> Row:
    """FF_vis's first layer for one object, before the activation."""
    each = context + load(weights.objects, row, inputs.OBJECT_IN)
    return each + left * load(weights.sides, 0, 0) + right * load(weights.sides, 1, 0)


@compiled
def _find_anchors(forward: Forward, gelu: Gelu, start: int, stop: int) -> None:
    """Each span's expected child denotations, and FF_R's hidden layer."""
    layout, weights, text, needs, sets = forward
    spans, phrases, runs = layout.spans, layout.phrases, sets.runs
    for span in range(start, stop):
        if needs.chance[span] == 0:
            continue
        phrase, first = spans.phrase[span], spans.first_split[span]
        for run in range(runs.shape[1]):
            left = right = nothing = zeros_like(load(runs, 0, 0))
            for cut in range(phrases.splits[phrase]):
                alpha = text.alpha[phrases.first_split[phrase] + cut]
                if needs.chance[span] * alpha < NEGLIGIBLE:
                    continue
                left += alpha * load(runs, KINDS * spans.left[first + cut] + OWN, run)
                right += alpha * load(runs, KINDS * spans.right[first + cut] + OWN, run)
            store(runs, KINDS * span + OWN, run, nothing)
            store(runs, KINDS * span + FROM_LEFT, run, left)
            store(runs, KINDS * span + FROM_RIGHT, run, right)
            store(runs, KINDS * span + VISUAL, run, nothing)
        if needs.visual_row[span] != NONE:
            anchor = _anchor_input(layout, weights, needs, sets, span)
            store(sets.anchors, needs.visual_row[span], 0, activate(anchor, gelu))


@compiled
def _denote(forward: Forward, gelu: Gelu, start: int, stop: int) -> None:
    """Each span's denotation: grounding for a word, else the mix of the four modules."""
    layout, weights, text, needs, sets = forward
    spans, held, gates = layout.spans, sets.denotations, text.gates
    for span in range(start, stop):
        if needs.chance[span] == 0:
            continue
        question, phrase, visual = spans.question[span], spans.phrase[span], needs.visual_row[span]
        objects, first_object = layout.num_objects[question], question * sets.slots
        if layout.phrases.width[phrase] == 1:
            token, previous = layout.phrases.token[phrase], spans.previous[span]
            query = load(weights.word_queries, token, 0)
            for index in range(objects):
                match = total(query * load(weights.objects, first_object + index, inputs.VECTOR))
                own = held[span, VISUAL, index] = sigmoid(match + weights.word_bias[0])
                if previous != NONE:
                    own += weights.word_gates[token] * (held[previous, OWN, index] - own)
                held[span, OWN, index] = own
            continue
        if visual != NONE:
            context = load(sets.contexts, needs.context_row[phrase], FOR_OBJECTS)
            key = load(sets.keys, visual, 0) + load(weights.key_bias, 0, 0)
            offset = total(load(sets.anchors, visual, 0) * load(weights.offset_kernel, 0, 0))
            offset += weights.offset_bias[0]
            for index in range(objects):
                left, right = held[span, FROM_LEFT, index], held[span, FROM_RIGHT, index]
                each = _object_input(weights, context, first_object + index, left, right)
                held[span, VISUAL, index] = total(activate(each, gelu) * key) + offset
            for index in range(objects):
                held[span, VISUAL, index] = sigmoid(held[span, VISUAL, index])
        keep_left = gates[phrase * NUM_GATES + inputs.KEEP_LEFT]
        module = phrase * NUM_GATES + inputs.FIRST_MODULE
        for run in range(_runs(layout, span)):
            lefts = load(sets.runs, KINDS * span + FROM_LEFT, run)
            rights = load(sets.runs, KINDS * span + FROM_RIGHT, run)
            mix = (
                gates[module] * (rights + keep_left * (lefts - rights))
                + gates[module + 1] * minimum(lefts, rights)
                + gates[module + 2] * maximum(lefts, rights)
                + gates[module + 3] * load(sets.runs, KINDS * span + VISUAL, run)
            )
            store(sets.runs, KINDS * span + OWN, run, mix)


@inlined
def _d_ground(forward: Forward, gradients: Gradients, span: int) -> None:
    layout, weights, _, _, sets = forward
    d_weights, held, d_held = gradients.weights, sets.denotations, gradients.sets.denotations
    question, previous = layout.spans.question[span], layout.spans.previous[span]
    token = layout.phrases.token[layout.spans.phrase[span]]
    query = load(weights.word_queries, token, 0)
    d_query = zeros_like(query)
    for index in range(layout.num_objects[question]):
        own, d_own = held[span, VISUAL, index], d_held[span, OWN, index]
        if previous != NONE:
            d_weights.word_gates[token] += d_own * (held[previous, OWN, index] - own)
            d_held[previous, OWN, index] += d_own * weights.word_gates[token]
            d_own *= ONE - weights.word_gates[token]
        d_match = d_own * own * (ONE - own)
        d_weights.word_bias[0] += d_match
        row = question * sets.slots + index
        d_query += d_match * load(weights.objects, row, inputs.VECTOR)
        accumulate(d_weights.objects, row, inputs.VECTOR, d_match * query)
    accumulate(d_weights.word_queries, token, 0, d_query)


@inlined
def _d_mixture(forward: Forward, gradients: Gradients, span: int, base: int, run: int) -> None:
    """Leaves the gradient of VISUAL's logits in VISUAL's row of `d_runs`."""
    gates, d_gates = forward.text.gates, gradients.text.gates
    runs, d_runs = forward.sets.runs, gradients.sets.runs
    keep_left, module = gates[base + inputs.KEEP_LEFT], base + inputs.FIRST_MODULE
    skip, intersection = gates[module], gates[module + 1]
    union, relation = gates[module + 2], gates[module + 3]
    row = KINDS * span
    left, right = load(runs, row + FROM_LEFT, run), load(runs, row + FROM_RIGHT, run)
    own, visual = load(runs, row + OWN, run), load(runs, row + VISUAL, run)
    d_own = load(d_runs, row + OWN, run)
    # Through the softmax: a module's logit gains by how far its output exceeds the mix.
    d_gates[module] += skip * total(d_own * (right + keep_left * (left - right) - own))
    d_gates[module + 1] += intersection * total(d_own * (minimum(left, right) - own))
    d_gates[module + 2] += union * total(d_own * (maximum(left, right) - own))
    d_gates[module + 3] += relation * total(d_own * (visual - own))
    d_keep_left = skip * total(d_own * (left - right))
    d_gates[base + inputs.KEEP_LEFT] += d_keep_left * keep_left * (ONE - keep_left)
    left_share = skip * keep_left + intersection * (ONE - greater(left, right))
    left_share += union * (ONE - greater(right, left))
    accumulate(d_runs, row + FROM_LEFT, run, d_own * left_share)
    accumulate(d_runs, row + FROM_RIGHT, run, d_own * (skip + intersection + union - left_share))
    store(d_runs, row + VISUAL, run, d_own * relation * visual * (ONE - visual))


@compiled
def _d_denote(forward: Forward, gradients: Gradients, gelu: Gelu, start: int, stop: int) -> None:
    layout, weights, _, needs, sets = forward
    d_weights, _, d_sets = gradients
    spans, held, d_held = layout.spans, sets.denotations, d_sets.denotations
    for span in range(start, stop):
        if needs.chance[span] == 0:
            continue
        question, phrase, visual = spans.question[span], spans.phrase[span], needs.visual_row[span]
        if layout.phrases.width[phrase] == 1:
            _d_ground(forward, gradients, span)
            continue
        objects, base = layout.num_objects[question], phrase * NUM_GATES
        for run in range(_runs(layout, span)):
            _d_mixture(forward, gradients, span, base, run)
        if visual == NONE:
            continue
        context = load(sets.contexts, needs.context_row[phrase], FOR_OBJECTS)
        key = load(sets.keys, visual, 0) + load(weights.key_bias, 0, 0)
        d_context = d_key = d_left_side = d_right_side = zeros_like(key)
        d_offset = ZERO
        for index in range(objects):
            left, right = held[span, FROM_LEFT, index], held[span, FROM_RIGHT, index]
            d_logit, row = d_held[span, VISUAL, index], question * sets.slots + index
            each, slope = activate_with_slope(
                _object_input(weights, context, row, left, right), gelu
            )
            d_each = d_logit * key * slope
            d_offset += d_logit
            d_key += d_logit * each
            d_context += d_each
            d_left_side += left * d_each
            d_right_side += right * d_each
            d_held[span, FROM_LEFT, index] += total(d_each * load(weights.sides, 0, 0))
            d_held[span, FROM_RIGHT, index] += total(d_each * load(weights.sides, 1, 0))
            accumulate(d_weights.objects, row, inputs.OBJECT_IN, d_each)
        accumulate(d_sets.contexts, needs.context_row[phrase], FOR_OBJECTS, d_context)
        store(d_sets.keys, visual, 0, d_key)
        store(d_sets.anchors, visual, 0, d_offset * load(weights.offset_kernel, 0, 0))
        accumulate(d_weights.key_bias, 0, 0, d_key)
        accumulate(d_weights.sides, 0, 0, d_left_side)
        accumulate(d_weights.sides, 1, 0, d_right_side)
        d_weights.offset_bias[0] += d_offset
        accumulate(d_weights.offset_kernel, 0, 0, d_offset * load(sets.anchors, visual, 0))


@compiled
def _d_anchors(forward: Forward, gradients: Gradients, gelu: Gelu, start: int, stop: int) -> None:
    layout, weights, text, needs, sets = forward
    d_weights, d_text, d_sets = gradients
    spans, phrases = layout.spans, layout.phrases
    held, d_held, side = sets.denotations, d_sets.denotations, _anchor_side(layout)
    for span in range(start, stop):
        if needs.chance[span] == 0:
            continue
        question, phrase, visual = spans.question[span], spans.phrase[span], needs.visual_row[span]
        objects, first = layout.num_objects[question], spans.first_split[span]
        if visual != NONE:
            anchor = _anchor_input(layout, weights, needs, sets, span)
            d_anchor = load(d_sets.anchors, visual, 0) * activate_with_slope(anchor, gelu)[1]
            accumulate(d_sets.contexts, needs.context_row[phrase], FOR_ANCHOR, d_anchor)
            accumulate(d_weights.anchor_bias, 0, 0, d_anchor)
            for index in range(objects):
                row, share = question * sets.slots + index, held[span, side, index]
                d_share = total(d_anchor * load(weights.objects, row, inputs.ANCHOR_IN))
                d_held[span, side, index] += d_share
                accumulate(d_weights.objects, row, inputs.ANCHOR_IN, share * d_anchor)
        for run in range(_runs(layout, span)):
            d_left = load(d_sets.runs, KINDS * span + FROM_LEFT, run)
            d_right = load(d_sets.runs, KINDS * span + FROM_RIGHT, run)
            for cut in range(phrases.splits[phrase]):
                split = phrases.first_split[phrase] + cut
                alpha = text.alpha[split]
                if needs.chance[span] * alpha < NEGLIGIBLE:
                    continue
                left = KINDS * spans.left[first + cut] + OWN
                right = KINDS * spans.right[first + cut] + OWN
                d_text.alpha[split] += total(
                    d_left * load(sets.runs, left, run) + d_right * load(sets.runs, right, run)
                )
                accumulate(d_sets.runs, left, run, alpha * d_left)
                accumulate(d_sets.runs, right, run, alpha * d_right)
