"""Multiplies the layers' weights out for the kernel: one product then projects a span."""

import tensorflow as tf

from glt_tf.chart.kernel.inputs import NUM_BLOCKS, NUM_GATES, TEXT_BLOCKS, ChartWeights
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.modules.visual import Visual


def fold(
    words: tf.Tensor,
    boundaries: tf.Tensor,
    objects: tf.Tensor,
    unplaced: tf.Tensor,
    grounding: Grounding,
    composition: Composition,
    mixture: ModuleMixture,
    visual: Visual,
) -> ChartWeights:
    """Folds for the embedded vocabulary [vocabulary, H] and objects [batch, objects, H].

    `unplaced` is what words and the head see of the objects.
    """
    folded, seen = visual.folded_weights(), visual.per_scene(objects)
    key_kernel, key_bias = folded["key_kernel"], folded["key_bias"]
    keep_left = mixture.skip_kernel[:, 0] - mixture.skip_kernel[:, 1]
    gates = [composition.attention, keep_left[None], tf.transpose(mixture.kernel)]
    weights = ChartWeights(
        objects=tf.concat([unplaced, seen["as_objects"], seen["as_anchors"]], axis=-1),
        words=words,
        word_queries=grounding.queries(words),
        word_gates=grounding.gates(words)[:, 0],
        word_bias=grounding.bias,
        projection=tf.concat([composition.folded_weights()["projection"], folded["context"]], 1),
        gates=tf.concat(gates, axis=0),
        gate_bias=tf.concat([tf.zeros(3), mixture.gated_bias()], axis=0),
        **_span_weights(composition),
        sides=folded["sides"],
        anchor_bias=visual.anchor_in.bias[None],
        key_kernel=key_kernel[:, :-1],
        key_bias=key_bias[None, :-1],
        offset_kernel=key_kernel[None, :, -1],
        offset_bias=key_bias[-1:],
        boundaries=boundaries,
    )
    return ChartWeights(*map(tf.convert_to_tensor, weights))


def fold_text(
    words: tf.Tensor, boundaries: tf.Tensor, composition: Composition, batch: tf.Tensor
) -> ChartWeights:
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
        projection=tf.concat([composition.folded_weights()["projection"], unused], axis=1),
        gates=tf.pad(composition.attention, [[0, NUM_GATES - 2], [0, 0]]),
        gate_bias=tf.zeros([NUM_GATES]),
        **_span_weights(composition),
        sides=tf.zeros([2, hidden]),
        anchor_bias=row,
        key_kernel=tf.zeros([hidden, hidden]),
        key_bias=row,
        offset_kernel=row,
        offset_bias=one,
        boundaries=boundaries,
    )
    return ChartWeights(*map(tf.convert_to_tensor, weights))


def _span_weights(composition: Composition) -> dict[str, tf.Tensor]:
    return {
        "hidden_bias": composition.bias[None],
        "split_scorer": composition.split_norm.gamma * composition.split_scorer,
        "split_scale": composition.split_norm.gamma,
        "split_shift": composition.split_norm.beta,
        "span_scale": composition.span_norm.gamma,
        "span_shift": composition.span_norm.beta,
    }
