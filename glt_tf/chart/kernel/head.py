"""The answer head and its loss, forward and backward, as in `layers.AnswerHead`.

`d_x` is the loss's gradient with respect to x.
"""

import numpy as np

from glt_tf.chart.kernel.blas import backpropagate_projection, project
from glt_tf.chart.kernel.functions import (
    GELU_CUBIC,
    GELU_SCALE,
    ONE,
    accumulate,
    entry_point,
    inlined,
    sigmoid,
    softmax_in_place,
)
from glt_tf.chart.kernel.inputs import VECTOR, HeadWeights, Transposed
from glt_tf.chart.kernel.simd import load, store, total, zeros_like
from glt_tf.chart.kernel.tables import FROM_LEFT, FROM_RIGHT, OWN, Forward, Gradients, Head


@entry_point
def fill_head(forward: Forward, head_weights: HeadWeights, head: Head, gelu: bool) -> None:
    """Fills `head`, which starts at zero. Without `gelu`, the activation is tanh."""
    layout, weights, text, _, sets = forward
    held, rows = sets.denotations, head.rows.view(np.float32)
    hidden_size = rows.shape[1] // 3
    counts = 2 * hidden_size
    for question, root in enumerate(layout.root):
        vector, inputs = load(text.vectors, layout.spans.phrase[root], 0), head.inputs[question]
        pooled = difference = zeros_like(vector)
        for index in range(layout.num_objects[question]):
            each = load(weights.objects, question * sets.slots + index, VECTOR)
            pooled += held[root, OWN, index] * each
            difference += (held[root, FROM_LEFT, index] - held[root, FROM_RIGHT, index]) * each
            for kind in (OWN, FROM_LEFT, FROM_RIGHT):
                inputs[counts + kind] += held[root, kind, index]
        for block, row in enumerate((vector, pooled, difference)):
            store(head.rows, question, block, row)
        inputs[counts + 3] = abs(inputs[counts + FROM_LEFT] - inputs[counts + FROM_RIGHT])
        for column in range(counts):
            inputs[column] = rows[question, column]
        for column in range(counts, counts + hidden_size):
            inputs[column + 4] = abs(rows[question, column])

    # A head has rows only for as many of the inputs as it uses.
    used = len(head_weights.hidden_kernel)
    project(head.inputs[:, :used], head_weights.hidden_kernel, head.hidden)
    for question, unit in np.ndindex(head.hidden.shape):
        x = head.hidden[question, unit] + head_weights.hidden_bias[unit]
        head.hidden[question, unit], head.slope[question, unit] = _activate_with_slope(x, gelu)
    project(head.hidden, head_weights.logits_kernel, head.logits)
    for question, answer in np.ndindex(head.logits.shape):
        head.logits[question, answer] += head_weights.logits_bias[answer]


@entry_point
def backpropagate_loss(
    head: Head,
    answers: np.ndarray,
    scale: float,
    transposed: Transposed,
    d_weights: HeadWeights,
    d_head: Head,
) -> None:
    """Takes `scale` times the summed cross-entropy to `d_head.inputs`. `d_head` starts at zero."""
    d_logits, d_hidden = d_head.logits, d_head.hidden
    for question, answer in np.ndindex(d_logits.shape):
        d_logits[question, answer] = head.logits[question, answer]
    for question, answer in enumerate(answers):
        softmax_in_place(d_logits[question], 0, d_logits.shape[1])
        d_logits[question, answer] -= ONE
    for question, answer in np.ndindex(d_logits.shape):
        d_logits[question, answer] *= scale
        d_weights.logits_bias[answer] += d_logits[question, answer]
    backpropagate_projection(
        head.hidden, transposed.logits_kernel, d_hidden, d_weights.logits_kernel, d_logits
    )
    for question, unit in np.ndindex(d_hidden.shape):
        d_hidden[question, unit] *= head.slope[question, unit]
        d_weights.hidden_bias[unit] += d_hidden[question, unit]
    used = len(d_weights.hidden_kernel)
    inputs, d_inputs = head.inputs[:, :used], d_head.inputs[:, :used]
    backpropagate_projection(
        inputs, transposed.hidden_kernel, d_inputs, d_weights.hidden_kernel, d_hidden
    )


@entry_point
def backpropagate_head(forward: Forward, gradients: Gradients, head: Head, d_head: Head) -> None:
    """Takes `d_head.inputs` to the roots and the objects."""
    layout, weights, _, _, sets = forward
    d_weights, d_text, d_sets = gradients
    held, d_held = sets.denotations, d_sets.denotations
    rows, d_rows = head.rows.view(np.float32), d_head.rows.view(np.float32)
    hidden_size = rows.shape[1] // 3
    counts = 2 * hidden_size
    for question, root in enumerate(layout.root):
        inputs, d_inputs = head.inputs[question], d_head.inputs[question]
        for column in range(counts):
            d_rows[question, column] = d_inputs[column]
        for column in range(counts, counts + hidden_size):
            d_rows[question, column] = d_inputs[column + 4] * np.sign(rows[question, column])
        accumulate(d_text.vectors, layout.spans.phrase[root], 0, load(d_head.rows, question, 0))
        d_pooled, d_difference = load(d_head.rows, question, 1), load(d_head.rows, question, 2)
        gap = inputs[counts + FROM_LEFT] - inputs[counts + FROM_RIGHT]
        d_gap = d_inputs[counts + 3] * np.sign(gap)
        for index in range(layout.num_objects[question]):
            row = question * sets.slots + index
            each = load(weights.objects, row, VECTOR)
            d_excess = d_gap + total(d_difference * each)
            d_held[root, OWN, index] = d_inputs[counts + OWN] + total(d_pooled * each)
            d_held[root, FROM_LEFT, index] = d_inputs[counts + FROM_LEFT] + d_excess
            d_held[root, FROM_RIGHT, index] = d_inputs[counts + FROM_RIGHT] - d_excess
            excess = held[root, FROM_LEFT, index] - held[root, FROM_RIGHT, index]
            d_each = held[root, OWN, index] * d_pooled + excess * d_difference
            accumulate(d_weights.objects, row, VECTOR, d_each)


@inlined
def _activate_with_slope(x: np.float32, gelu: bool) -> tuple[float, float]:
    if not gelu:
        y = np.tanh(x)
        return y, ONE - y * y
    gate = sigmoid(np.float32(GELU_SCALE * x * (1 + GELU_CUBIC * x * x)))
    inner_slope = np.float32(GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x))
    return x * gate, gate + x * gate * (ONE - gate) * inner_slope
