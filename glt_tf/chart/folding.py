"""Multiplies the layers' weights out so that no matrix product is left per split or per object.

Both savings are exact. W_F distributes over the convex mix of W_L h and W_R h. FF_vis's first layer
distributes over its sum, and its last moves to the other side of the dot product.
"""

import tensorflow as tf

from glt_tf.chart.inputs import NUM_BLOCKS, NUM_GATES, TEXT_BLOCKS, ChartWeights
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.visual import Visual


def fold(
    words: tf.Tensor,
    objects: tf.Tensor,
    grounding: Grounding,
    composition: Composition,
    mixture: ModuleMixture,
    visual: Visual,
    unplaced: tf.Tensor | None = None,
) -> ChartWeights:
    """Folds for the embedded vocabulary [vocabulary, H] and objects [batch, objects, H].

    `unplaced` is what words and the head see of the objects, if it is not all that VISUAL sees.
    """
    matmul = tf.matmul
    object_in, anchor_in = visual.object_in.kernel, visual.anchor_in.kernel
    projection = [
        *_text_blocks(composition),
        matmul(visual.span_kernel, object_in),
        matmul(visual.span_kernel, anchor_in),
    ]
    keep_left = mixture.skip_kernel[:, 0] - mixture.skip_kernel[:, 1]
    gates = [composition.attention, keep_left[None], tf.transpose(mixture.kernel)]
    anchor_out = visual.anchor_out.kernel * visual.scale
    anchor_out_bias = visual.anchor_out.bias[None] * visual.scale
    object_out, object_out_bias = visual.object_out.kernel, visual.object_out.bias[None]
    weights = ChartWeights(
        objects=fold_objects(objects, objects if unplaced is None else unplaced, visual),
        words=words,
        word_queries=grounding.queries(words),
        word_gates=grounding.gates(words)[:, 0],
        word_bias=grounding.bias,
        projection=tf.concat(projection, axis=1),
        gates=tf.concat(gates, axis=0),
        gate_bias=tf.concat([tf.zeros(3), mixture.gated_bias()], axis=0),
        **_span_weights(composition),
        sides=matmul(visual.sides, object_in),
        anchor_bias=visual.anchor_in.bias[None],
        key_kernel=matmul(anchor_out, object_out, transpose_b=True),
        key_bias=matmul(anchor_out_bias, object_out, transpose_b=True),
        offset_kernel=matmul(object_out_bias, anchor_out, transpose_b=True),
        offset_bias=tf.reduce_sum(anchor_out_bias * object_out_bias, axis=1),
    )
    return ChartWeights(*map(tf.convert_to_tensor, weights))


def fold_text(words: tf.Tensor, composition: Composition, batch: tf.Tensor) -> ChartWeights:
    """For a model without objects: whatever concerns them is zero."""
    hidden = words.shape[-1]
    row, one = tf.zeros([1, hidden]), tf.zeros([1])
    unused = tf.zeros([hidden, (NUM_BLOCKS - TEXT_BLOCKS) * hidden])
    weights = ChartWeights(
        objects=tf.zeros([batch, 1, 3 * hidden]),
        words=words,
        word_queries=tf.zeros_like(words),
        word_gates=tf.zeros_like(words[:, 0]),
        word_bias=one,
        projection=tf.concat([*_text_blocks(composition), unused], axis=1),
        gates=tf.pad(composition.attention, [[0, NUM_GATES - 2], [0, 0]]),
        gate_bias=tf.zeros([NUM_GATES]),
        **_span_weights(composition),
        sides=tf.zeros([2, hidden]),
        anchor_bias=row,
        key_kernel=tf.zeros([hidden, hidden]),
        key_bias=row,
        offset_kernel=row,
        offset_bias=one,
    )
    return ChartWeights(*map(tf.convert_to_tensor, weights))


def _text_blocks(composition: Composition) -> list[tf.Tensor]:
    sides = composition.left_kernel, composition.right_kernel
    return [block for side in sides for block in (side, tf.matmul(side, composition.kernel))]


def _span_weights(composition: Composition) -> dict[str, tf.Tensor]:
    return {
        "hidden_bias": composition.bias[None],
        "split_scorer": composition.split_norm.gamma * composition.split_scorer,
        "split_scale": composition.split_norm.gamma,
        "split_shift": composition.split_norm.beta,
        "span_scale": composition.span_norm.gamma,
        "span_shift": composition.span_norm.beta,
    }


def fold_objects(objects: tf.Tensor, unplaced: tf.Tensor, visual: Visual) -> tf.Tensor:
    """`ChartWeights.objects`, the only part that depends on the scenes."""
    as_anchor = tf.tensordot(objects, visual.anchor_in.kernel, 1)
    return tf.concat([unplaced, visual.object_in(objects), as_anchor], axis=-1)
