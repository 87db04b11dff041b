"""The chance that an answer is right, fitted on questions that the model was not trained on."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from glt_tf.layers.linear import project
from glt_tf.layers.logistic import fitted
from glt_tf.tasks.any_scene import roles, sheet
from glt_tf.tasks.any_scene.layers.head import Outcome
from glt_tf.tasks.any_scene.layers.leaves import Words
from glt_tf.tasks.any_scene.layers.reader import Read
from glt_tf.tasks.any_scene.migration import Borrower

SIGNS = 22 + len(roles.READINGS)


@keras.saving.register_keras_serializable(package="glt_tf")
class Confidence(Borrower):
    """A logistic regression on `signs`. Until it is fitted, it gives the chart's own chance."""

    stored_at = "confidence"

    def build(self, input_shape: Any = None) -> None:
        self.kernel = self.add_weight((SIGNS,), "zeros", trainable=False, name="kernel")
        self.kernel.assign(np.eye(SIGNS)[0])

    def call(self, signs: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(project(signs, self.kernel))

    def fit(self, signs: np.ndarray, is_right: np.ndarray) -> None:
        self.kernel.assign(fitted(self.kernel.numpy(), signs, is_right))


def word_doubts(words: Words, is_word: tf.Tensor) -> tf.Tensor:
    """How unsure the reader is of each word's role, links and order. [batch, n, 5]"""

    def unsure(chances: tf.Tensor) -> tf.Tensor:
        return 1 - tf.reduce_max(chances, axis=2, keepdims=True)

    def undecided(chances: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.minimum(chances, 1 - chances), axis=2, keepdims=True)

    # Roles that do nothing but shape the tree are much alike.
    is_plain = [not (role.denotes or role.does) for role in roles.ROLES.values()]
    plain = project(words.roles, np.array(is_plain, np.float32)[:, None])
    keyed = words.share(roles.BOUND, roles.FLAG, roles.PAIR, "orders")
    doubts = [
        tf.minimum(unsure(words.roles), 1 - plain),
        unsure(words.labels) * words.share(roles.LABEL, roles.VIA),
        unsure(words.keys) * keyed,
        undecided(words.relations) * words.share("relates", roles.VIA),
        undecided(words.orders) * (keyed + words.share("counts")),
    ]
    return tf.concat(doubts, axis=-1) * tf.cast(is_word, tf.float32)[..., None]


def signs(
    chance: tf.Tensor,
    outputs: Mapping[str, tf.Tensor],
    outcome: Outcome,
    read: Read,
    words: Words,
    inputs: Mapping[str, tf.Tensor],
) -> tf.Tensor:
    """What tells right answers from wrong ones. [batch, signs]"""
    is_word = inputs["words"] != ""
    real = tf.cast(is_word, tf.float32)[..., None]

    def total(by_word: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(by_word * real, axis=1)

    def logarithm(doubt: tf.Tensor) -> tf.Tensor:
        return tf.math.log(tf.nn.relu(doubt) + 1e-3) / 3

    silent, strange = words.share(roles.SILENT), words.share(roles.STRANGE)
    unmatched = words.share(roles.LABEL) * words.labels[..., :1]
    label_likeness, key_likeness = read.likeness[..., :1], read.likeness[..., 1:2]
    is_none = (outcome.verdict[:, 3] > 0) | (outcome.number == 0)
    is_many = tf.math.count_nonzero(outputs["chosen"], axis=1) > 1
    is_many &= tf.reduce_max(outcome.items, axis=[1, 2]) > 0
    facts = [is_none, is_many, outcome.verdict[:, 1] > 0, inputs["setting"] == sheet.PHOTOGRAPH]
    chance = tf.clip_by_value(chance, 1e-3, 1 - 1e-3)[:, None]
    parts = [
        tf.math.log(chance / (1 - chance)),
        tf.ones_like(chance),
        logarithm(tf.reduce_sum(word_doubts(words, is_word), axis=1)),
        logarithm(total(1 - tf.reduce_max(words.roles, 2, keepdims=True))),
        logarithm(1 - tf.reduce_max(words.reading, 1, keepdims=True)),
        logarithm(words.reading[:, -1:]),
        logarithm(total(strange)),
        tf.minimum(total(unmatched), 2.0),
        tf.minimum(total(silent * label_likeness), 2.0),  # a label that was passed over
        tf.minimum(total(silent * key_likeness), 2.0),
        tf.minimum(total(words.share(roles.LABEL) * (1 - label_likeness) - unmatched), 2.0),
        tf.math.log(1 + total(silent)),
        tf.math.log(1 + total(words.share(*roles.DENOTING, "relates", "ranks", "negates"))),
        tf.gather(words.asked, outputs["key"], batch_dims=1)[:, None],
        tf.cast(tf.stack(facts, axis=1), tf.float32),
        tf.one_hot(outputs["reading"], len(roles.READINGS)),
    ]
    return tf.ensure_shape(tf.concat(parts, axis=1), [None, SIGNS])
