"""The losses on generated questions, which teach the reader, the trees and the priors."""

from collections.abc import Mapping

import tensorflow as tf

from glt_tf.chart.recurrence import Trace
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.examples import TAGS
from glt_tf.tasks.photos.layers.leaves import Leaves
from glt_tf.tasks.photos.layers.priors import Priors
from glt_tf.tasks.photos.layers.reader import Read
from glt_tf.tasks.photos.layers.table import Texts

Tensors = Mapping[str, tf.Tensor]


def tags_of(given: Tensors) -> list[tf.Tensor]:
    """In the order of `TAGS`, with the padding word that the model adds. Each is [batch, n]."""
    return tf.unstack(tf.pad(given["tags"], [[0, 0], [0, 1], [0, 0]]), len(TAGS), axis=2)


def reading_loss(read: Read, given: Tensors, is_word: tf.Tensor) -> tf.Tensor:
    """[batch]"""
    roles, *of_leaves, starts, ends = tags_of(given)
    by_word = tf.where(is_word, _choice(read.roles, roles), 0.0)
    for logits, right in zip(read[1:4], of_leaves, strict=True):
        by_word += tf.where(roles > tags.JOINED, _choice(logits, right), 0.0)
    for logits, right in ((read.starts, starts), (read.ends, ends)):
        by_word += tf.where(right > 0, 0.3 * _choice(logits, tf.nn.relu(right - 1)), 0.0)
    is_tagged = given["reading"] < len(tags.READINGS) - len(tags.REASONS)
    total = tf.where(is_tagged, tf.reduce_sum(by_word, axis=1), 0.0) + 2 * _choice(
        read.reading, given["reading"]
    )
    total += tf.where(given["key"] > 0, _choice(read.key, tf.nn.relu(given["key"] - 1)), 0.0)
    counts = tf.reduce_sum(_binary(read.counts, given["counts"]), axis=1) / 2
    return total + tf.where(given["reading"] == tags.READINGS.index("reaches"), counts, 0.0)


def tree_loss(trace: Trace, leaves: Leaves, cuts: tf.Tensor, modules: list[int]) -> tf.Tensor:
    """`modules` are the places of INTERSECTION, RELATE and RELATE_BACK. [batch]"""
    splits, weights = trace.splits[:, 0], trace.modules[:, 0]
    count = tf.shape(cuts)[1]
    is_relation = tf.pad(leaves.roles == tags.RELATION, [[0, 0], [0, count]])
    widths = tf.range(count)[:, None]  # less one
    is_last = tf.gather(is_relation, widths + tf.range(count), axis=1) & (cuts == widths)
    module = tf.where(is_relation[:, None, :count] & (cuts == 1), 1, tf.where(is_last, 2, 0))
    chances = tf.gather(splits, tf.nn.relu(cuts - 1), batch_dims=3)
    chances *= tf.gather(weights, tf.gather(modules, module), batch_dims=3)
    return -tf.reduce_sum(tf.math.log(tf.where(cuts > 0, chances, 1.0) + 1e-9), axis=[1, 2])


def prior_loss(priors: Priors, read: Read, texts: Texts, given: Tensors) -> tf.Tensor:
    """[batch]"""
    names, relating = given["names"], given["relating"]
    things = priors.things(tf.gather(texts.embeddings, names), given["corners"])
    values = tf.transpose(priors.values(things[:, 0], texts))
    has = tf.reduce_max(tf.one_hot(given["values"], texts.size), axis=1)
    total = tf.reduce_sum(tf.where(texts.sorts > 0, _binary(values, has), 0.0), axis=1) / 4

    state = tf.gather(read.states, tf.nn.relu(relating)[:, None], batch_dims=1)
    edges = priors.relations(priors.pairs(things, given["corners"]), state)[:, 0]
    is_pair = (names[:, :, None] > 0) & (names[:, None] > 0) & (relating >= 0)[:, None, None]
    total += tf.reduce_sum(tf.where(is_pair, _binary(edges, given["related"]), 0.0), [1, 2]) / 8

    expected = _choice(priors.answers(read.summary, texts), given["expected"])
    return total + tf.where(given["expected"] > 0, expected / 2, 0.0)


def _choice(logits: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(index, logits)


def _binary(logits: tf.Tensor, truths: tf.Tensor) -> tf.Tensor:
    return tf.nn.softplus(logits) - truths * logits
