"""The losses on a chart's trees, which `Regularizers` describes."""

from typing import NamedTuple

import tensorflow as tf

from glt_tf.chart import noise
from glt_tf.chart.regularizers import INTERSECTION_ODDS, Regularizers
from glt_tf.layers.linear import softmax, weighted_sum
from glt_tf.layers.module_mixture import ModuleMixture


class Tally(NamedTuple):
    """What a span carries up the chart for those losses. Each is [..., 1]."""

    boundary: tf.Tensor  # the split prior's chance for its last word
    cost: tf.Tensor  # the expected cost of its tree
    modifier: tf.Tensor  # 1 if its last word is one


def of_words(boundaries: tf.Tensor, is_modifier: tf.Tensor | bool = False) -> Tally:
    nothing = tf.zeros_like(boundaries)
    modifier = tf.where(is_modifier, 1.0, nothing)
    return Tally(boundaries[..., None], nothing[..., None], modifier[..., None])


def of_spans(
    left: Tally,
    right: Tally,
    alpha: tf.Tensor,
    beta: tf.Tensor | None,
    modules: tf.Tensor,
    real: tf.Tensor | None,
    mixture: ModuleMixture | None,
    regularizers: Regularizers,
    denotations: tf.Tensor | None = None,
) -> tuple[Tally, tf.Tensor]:
    """New spans' tallies, and the loss [rows, starts] that counts even outside the tree.

    Args:
        left, right: The children's. [rows, starts, splits, 1]
        alpha: The split weights. [rows, starts, splits]
        beta: The attention to each left child, if the composition has one. As `alpha`.
        modules: The module weights. [rows, starts, modules]
        real: Which splits are not padding, unless all.
        mixture: The layer that gave those weights, if the model has objects.
        regularizers: The losses' weights.
        denotations: The new spans', if the model has objects. [rows, starts, objects]
    """
    chosen = tf.stop_gradient(tf.cast(alpha, tf.float32))
    cost = weighted_sum(chosen, left.cost + right.cost)
    if regularizers.module_prior and mixture:
        odds = [INTERSECTION_ODDS if name == "INTERSECTION" else 1.0 for name in mixture.names]
        shares = tf.constant(odds) * [float(name in mixture.modules) for name in mixture.names]
        shares /= tf.reduce_sum(shares)
        cost += regularizers.module_prior * _cross_entropy(shares, modules)[..., None]
    if regularizers.earlier_splits:
        earlier = _one_word_earlier(chosen, tf.squeeze(left.modifier, 3))
        cost += regularizers.earlier_splits * _cross_entropy(earlier, alpha)[..., None]
    if regularizers.attention_prior and beta is not None:
        cost += regularizers.attention_prior * _cross_entropy(chosen, beta)[..., None]
    if regularizers.crisp_sets and denotations is not None:
        own = tf.cast(denotations, tf.float32)
        cost += regularizers.crisp_sets * tf.reduce_sum(own * (1 - own), axis=2, keepdims=True)
    prior = _prior(tf.squeeze(left.boundary, 3), real)
    cost += regularizers.split_prior * _cross_entropy(chosen, prior)[..., None]
    loss = regularizers.split_prior * _cross_entropy(tf.stop_gradient(prior), alpha)
    # All of `right` end alike.
    boundary, modifier = (weighted_sum(chosen, x) for x in (right.boundary, right.modifier))
    return Tally(boundary, cost, modifier), loss


def _one_word_earlier(alpha: tf.Tensor, after_modifier: tf.Tensor) -> tf.Tensor:
    """`alpha` [rows, starts, splits] with each weight moved to the split before, where it may."""
    moved = alpha[..., 1:] * (1 - after_modifier[..., :-1])
    others = [[0, 0], [0, 0]]
    return alpha + tf.pad(moved, [*others, [0, 1]]) - tf.pad(moved, [*others, [1, 0]])


def _prior(chances: tf.Tensor, real: tf.Tensor | None) -> tf.Tensor:
    """The probability that each split is the first to be taken, given that one is."""
    if real is not None:
        chances = tf.where(real, chances, 0.5)
    logits = tf.math.log(chances) + tf.cumsum(tf.math.log1p(-chances), axis=2, exclusive=True)
    return softmax(logits if real is None else tf.where(real, logits, -1e9))


def _cross_entropy(target: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(target * noise.log_weights(weights), axis=-1)
