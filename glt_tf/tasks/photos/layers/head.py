"""Reads an answer off the root's boxes, in each of the `tags.READINGS`."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.layers.linear import softmax
from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.layers.grounding import Looks, Scorer
from glt_tf.tasks.photos.layers.leaves import Leaves
from glt_tf.tasks.photos.layers.modules import any_of
from glt_tf.tasks.photos.layers.priors import overlaps
from glt_tf.tasks.photos.layers.reader import HIDDEN, Dense, Read
from glt_tf.tasks.photos.layers.table import Texts

_SHUT = -1e4


class Question(NamedTuple):
    """All that the head takes of a batch of questions, beside the root."""

    read: Read
    leaves: Leaves
    rows: tf.Tensor  # the leaves'
    expected: tf.Tensor  # the prior's logits for the answer. [batch, texts]
    meanings: tf.Tensor  # the row that each text is read as, such as its singular. [texts]
    compared: list[int]  # the rows of `tags.COMPARED`


class Answers(NamedTuple):
    """The chances of each reading's answers."""

    truths: tf.Tensor  # of yes. [batch, TRUTHS]
    choice: tf.Tensor  # [batch, PARTS]
    count: tf.Tensor  # [batch, 1 + MOST_COUNTED]
    name: tf.Tensor  # [batch, texts]
    value: tf.Tensor
    common: tf.Tensor
    counted: tf.Tensor  # that each box is one of those counted. [batch, boxes]
    pointed: tuple[tf.Tensor, tf.Tensor]  # each box's share in the likeliest name, and in a value


@keras.saving.register_keras_serializable(package="glt_tf")
class PhotoHead(Layer):
    """Works out every reading, whichever the reader has chosen.

    Args:
        rows: Of the table.
    """

    def __init__(self, rows: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rows = rows
        self.holds = Scorer([1, 0, 0, 0, 0, 0, 0, 0, 0])
        self.option = Scorer([1, 0, 0.2, 0, 0, 0])
        self.counts = Scorer([1.5, 1, -4, 0, 0, 0, 0, -2, 0])
        self.salience = Scorer([1, 0, 0.2, 0, -0.5, 0])
        self.alike = Scorer([0.7, 0, 0, 0, 1])
        self.leaning = Dense(HIDDEN, 1, "zeros")
        self.naming = self.add_weight((3,), "zeros", name="naming")
        self.mixing = self.add_weight((3, 4), "zeros", name="mixing")
        self.answer_bias = self.add_weight((rows,), "zeros", name="answer_bias")
        self.built = True

    def drift(self) -> tf.Tensor:
        """See `BoxGrounding.drift`."""
        sizes = [(15, self.answer_bias), (150, self.leaning.kernel)]
        return tf.add_n([cost * tf.reduce_sum(tf.square(x)) for cost, x in sizes])

    def answers(self, root: tf.Tensor, question: Question, looks: Looks, texts: Texts) -> Answers:
        """`root` is [batch, COPIES, boxes]."""
        found, granted = tf.split(root, 2, axis=1)
        is_used = tf.reduce_any(question.leaves.in_parts, axis=1) | (tf.range(tags.PARTS) == 0)
        true, options = self._by_part(found, granted, question, is_used)
        some = 1 - tf.reduce_prod(tf.where(is_used, 1 - true, 1.0), axis=1)

        facts = [x[:, None] for x in looks.box_facts()]
        sets = found / any_of(granted)[..., None]
        together = tf.reduce_max(tf.where(is_used[..., None], sets, 0.0), axis=1, keepdims=True)
        counted = self._counted(tf.concat([together, sets[:, :2]], axis=1), looks, facts)
        count = count_of(counted[:, 0])
        first, second = tf.unstack(tf.reduce_sum(counted[:, 1:], axis=2), 2, axis=1)

        weights = softmax(self.salience.score(_log(found[:, :2]), *facts))  # [batch, 2, boxes]
        name, named = self._name(weights[:, :1], question, looks, texts)
        values = _spread(weights, tf.exp(looks.value_in_key), looks)
        is_key = tf.cast(texts.keys[:, None] == question.compared, tf.float32)
        agreement = _log((values[:, 0] * values[:, 1]) @ is_key)  # [batch, COMPARED]
        key = softmax(question.read.key)
        alike = self.alike.score(tf.reduce_sum(agreement * key, 1), *tf.unstack(key, axis=1))
        common = softmax(agreement + self.mixing[2, :3] + [1.0, 0, -1])

        truths = {
            "any": some,
            "both": tf.reduce_prod(tf.where(is_used, true, 1.0), axis=1),
            "none": 1 - some,
            "more": tf.sigmoid(2 * (first - second - 0.5)),
            "reaches": tf.reduce_sum(count * tf.sigmoid(question.read.counts), axis=1),
            "alike": tf.sigmoid(alike),
            "unlike": tf.sigmoid(-alike),
        }
        return Answers(
            tf.stack([truths[reading] for reading in tags.TRUTHS], axis=1),
            softmax(tf.where(is_used, options, _SHUT)),
            count,
            name,
            self._among(texts.sorts > 0, values[:, 0], self.mixing[1], question, texts),
            common @ tf.one_hot(question.compared, texts.size),
            counted[:, 0],
            (named, weights[:, 0]),
        )

    def _by_part(
        self, found: tf.Tensor, granted: tf.Tensor, question: Question, is_used: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The chance that each part is true, and its logit as an option. [batch, PARTS]"""
        leaves, exists, given = question.leaves, any_of(found), any_of(granted)
        holds = _logit(exists / given)
        is_asked = (leaves.definiteness == tags.ASKED)[..., None]
        is_asked &= leaves.in_parts | (leaves.parts == 0)[..., None]
        names, values, relations = (
            tf.math.count_nonzero(is_asked & (leaves.roles == role)[..., None], axis=1)
            for role in (tags.NAME, tags.VALUE, tags.RELATION)
        )
        # Where only values are asked, the mean over the subject's boxes is their chance.
        mean = _logit(tf.reduce_sum(found, 2) / (tf.reduce_sum(granted, 2) + 1e-9))
        mean *= tf.cast(names + relations == 0, tf.float32)
        others = tf.math.count_nonzero(is_used, axis=1, keepdims=True) - 1
        related = holds * tf.cast(relations > 0, tf.float32)
        true = self.holds.score(holds, mean, _log(given), names, values, relations, others, related)

        likely = tf.gather(tf.nn.log_softmax(question.expected), question.rows, batch_dims=1)
        likely = tf.where(leaves.in_parts, tf.maximum(likely[..., None], -12), -12.0)
        likely = tf.reduce_max(likely, axis=1) / 2 + 3
        options = self.option.score(holds, mean, likely, _log(exists), tf.range(tags.PARTS))
        return tf.sigmoid(true + self.leaning(question.read.summary)), options

    def _name(
        self, weights: tf.Tensor, question: Question, looks: Looks, texts: Texts
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each name's chance [batch, texts], and each box's share in the likeliest."""
        own, kind, strength = tf.unstack(self.naming + tf.constant([0.7, 0.3, 0.3]))
        naming = own * looks.naming + kind * looks.kind + strength * looks.strength
        names = _spread(weights, tf.exp(tf.minimum(naming, 20.0)), looks)[:, 0]
        # A singular and its plural share what is seen, and the question chooses between them.
        shared = tf.math.unsorted_segment_sum(tf.transpose(names), question.meanings, texts.size)
        shared = tf.transpose(tf.gather(shared, question.meanings))
        names += tf.sigmoid(self.mixing[2, 3]) * (shared - names)
        chances = self._among(texts.counts > 0, names, self.mixing[0], question, texts)
        named = looks.of_rows(naming, tf.argmax(chances, axis=1, output_type=tf.int32)[:, None])
        return chances, softmax(named + _log(weights, 1e-12))[:, 0]

    def _among(
        self, mask: tf.Tensor, seen: tf.Tensor, mixing: tf.Tensor, question: Question, texts: Texts
    ) -> tf.Tensor:
        """Weighs what is `seen` by what the question expects. Its own words are seldom meant."""
        is_said = tf.reduce_max(tf.one_hot(question.rows, texts.size), axis=1)
        features = [
            _log(seen, 1e-12),
            tf.nn.log_softmax(question.expected),
            tf.gather(is_said, question.meanings, axis=1),
            tf.math.log(texts.counts + 2),
        ]
        weights = tf.unstack(mixing + tf.constant([1, 0.7, -3, 0]))
        logits = sum(weight * x for weight, x in zip(weights, features, strict=True))
        return softmax(tf.where(mask, logits + texts.padded(self.answer_bias), _SHUT))

    def _counted(self, sets: tf.Tensor, looks: Looks, facts: list[tf.Tensor]) -> tf.Tensor:
        """A box counts for less if a likelier one lies on it. [batch, sets, boxes]"""
        inside = overlaps(looks.boxes)[1][..., 0]
        shared = looks.own(tf.maximum(inside, tf.linalg.matrix_transpose(inside)))[:, None, :, 1:]
        is_likelier = sets[:, :, None, 1:] > sets[..., None]
        covered = tf.reduce_max(tf.where(is_likelier, shared, 0.0), axis=3)
        best = tf.reduce_max(sets, axis=2, keepdims=True)
        logits = self.counts.score(
            _logit(sets), _log(sets / (best + 1e-9)), covered**2, _logit(best), *facts
        )
        return tf.sigmoid(logits)


def _spread(weights: tf.Tensor, table: tf.Tensor, looks: Looks) -> tf.Tensor:
    """Sums [texts, pictures, boxes] by weights [batch, n, boxes] on each question's picture."""
    texts, pictures, boxes = tf.unstack(tf.shape(table), 3)
    own = tf.one_hot(looks.picture, pictures)[:, None, :, None] * weights[:, :, None]
    flat = tf.reshape(own, [-1, pictures * boxes]), tf.reshape(table, [texts, -1])
    return tf.reshape(tf.matmul(*flat, transpose_b=True), [-1, tf.shape(weights)[1], texts])


def count_of(chances: tf.Tensor) -> tf.Tensor:
    """The chance that just so many of these independent events happen. [batch, 1 + MOST_COUNTED]"""
    size = 64  # More than there are boxes. It is read off the sum's Fourier transform.
    turns = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)
    each = tf.complex(chances, 0.0)[..., None]
    spectrum = tf.exp(tf.reduce_sum(tf.math.log(1 + 0.9999 * each * (turns - 1)), axis=1))
    counts = tf.nn.relu(tf.math.real(tf.signal.ifft(spectrum)))
    return tf.ensure_shape(counts[:, : tags.MOST_COUNTED + 1], [None, tags.MOST_COUNTED + 1])


def _log(chance: tf.Tensor, least: float = 1e-6) -> tf.Tensor:
    return tf.math.log(chance + least)


def _logit(chance: tf.Tensor) -> tf.Tensor:
    return _log(chance, 1e-4) - _log(tf.nn.relu(1 - chance), 3e-3)
