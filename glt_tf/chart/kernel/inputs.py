"""What the kernel takes: the layers' weights, multiplied out ahead of time.

Gradients come back in the same form.
"""

from typing import Any, NamedTuple

Array = Any  # a tensor in `folding`, and a NumPy array in the kernel

# The blocks of `ChartWeights.projection`, which is applied once to each span's vector h.
LEFT = 0  # W_L h
LEFT_HIDDEN = 1  # W_F W_L h
RIGHT = 2  # W_R h
RIGHT_HIDDEN = 3  # W_F W_R h
TEXT_BLOCKS = 4  # all that a chart without objects needs
NUM_BLOCKS = 6  # with h's share of FF_vis's first layer, and of FF_R's

# The rows of `ChartWeights.gates`, each of which gives one number per span.
ATTEND_LEFT = 0
ATTEND_RIGHT = 1
KEEP_LEFT = 2  # SKIP's logit
FIRST_MODULE = 3  # the four module logits
VISUAL_GATE = 6
NUM_GATES = 7

# The blocks of `ChartWeights.objects`, after the object's vector itself.
VECTOR = 0
OBJECT_IN = 1  # through FF_vis's first layer, bias included
ANCHOR_IN = 2  # through FF_R's first layer


class ChartWeights(NamedTuple):
    """H is the hidden size."""

    objects: Array  # [batch, objects, 3H]
    words: Array  # [vocabulary, H]
    word_queries: Array  # [vocabulary, H]
    word_gates: Array  # [vocabulary]
    word_bias: Array  # [1]
    projection: Array  # [H, NUM_BLOCKS * H]
    gates: Array  # [NUM_GATES, H]
    gate_bias: Array  # [NUM_GATES]
    hidden_bias: Array  # [1, H]
    split_scorer: Array  # [widths, H], applied to the standardised split
    split_scale: Array  # [widths, H]
    split_shift: Array  # [widths, H]
    span_scale: Array  # [widths, H]
    span_shift: Array  # [widths, H]
    sides: Array  # [2, H], s_L and s_R through FF_vis's first layer
    anchor_bias: Array  # [1, H]
    key_kernel: Array  # [H, H], from FF_R's hidden layer to a key for FF_vis's hidden layer
    key_bias: Array  # [1, H]
    offset_kernel: Array  # [1, H], from FF_R's hidden layer to a logit that all objects share
    offset_bias: Array  # [1]
    boundaries: Array  # [vocabulary], the split prior's chances


class Transposed(NamedTuple):
    """Transposed copies of the chart's and the head's matrices, by which BLAS multiplies faster."""

    projection: Array
    key_kernel: Array
    hidden_kernel: Array
    logits_kernel: Array


class HeadWeights(NamedTuple):
    """The answer head's two layers."""

    hidden_kernel: Array
    hidden_bias: Array
    logits_kernel: Array
    logits_bias: Array


class Variant(NamedTuple):
    """How a chart departs from GLT's equations. The default is not at all.

    Attributes:
        grounded: Without objects, only the vectors matter.
        left_anchor: Whether VISUAL relates objects to the left child's, not the right child's.
        given_spans: Whether the vector of the span of w words that starts with token t is row
            t + w - 1 of `ChartWeights.words`. Splits are weighted as ever.
    """

    grounded: bool = True
    left_anchor: bool = False
    given_spans: bool = False
