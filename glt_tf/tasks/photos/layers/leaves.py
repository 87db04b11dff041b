"""From the reader's tags to the chart's leaves, and from their chances to the chart's inputs."""

from typing import NamedTuple

import tensorflow as tf

from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.layers.modules import COPIES, MOST_RELATIONS
from glt_tf.tasks.photos.layers.words import LONGEST_PHRASE, runs


class Leaves(NamedTuple):
    """Each is [batch, leaves]. Padding is SILENT."""

    places: tf.Tensor  # of their first words
    lengths: tf.Tensor  # in words
    texts: tf.Tensor
    roles: tf.Tensor
    parts: tf.Tensor
    definiteness: tf.Tensor
    is_negated: tf.Tensor

    @classmethod
    def of(cls, words: tf.Tensor, roles: tf.Tensor, *others: tf.Tensor) -> "Leaves":
        """From the words and their tags. A question without a leaf gets its first word as ANY."""
        roles = tf.where(words == "", tags.SILENT, roles)
        lacks = tf.reduce_max(roles, axis=1, keepdims=True) <= tags.JOINED
        roles = tf.where(lacks & (tf.range(tf.shape(roles)[1]) == 0), tags.ANY, roles)
        joined = tf.cast(roles == tags.JOINED, tf.int32)
        following = [tf.roll(joined, -n, axis=1) for n in range(1, LONGEST_PHRASE)]
        more = tf.reduce_sum(tf.math.cumprod(following), axis=0)
        texts = tf.gather(tf.stack(runs(words), axis=2), more, batch_dims=2)

        is_leaf = roles > tags.JOINED
        count = tf.reduce_max(tf.math.count_nonzero(is_leaf, axis=1, dtype=tf.int32))
        places = tf.argsort(tf.cast(~is_leaf, tf.int32), stable=True)
        places = places[:, : tf.minimum(count, tags.MAX_LEAVES)]
        by_word = more + 1, texts, roles, *others
        own = (
            tf.gather(tf.where(is_leaf, x, tf.zeros_like(x)), places, batch_dims=1) for x in by_word
        )
        return cls(places, *own)

    def take(self, by_word: tf.Tensor) -> tf.Tensor:
        return tf.gather(by_word, self.places, batch_dims=1)

    @property
    def in_parts(self) -> tf.Tensor:
        """Whether each leaf is in each part and in no other. [batch, leaves, PARTS]"""
        return self.parts[..., None] == tf.range(1, tags.PARTS + 1)

    @property
    def relating(self) -> tf.Tensor:
        """The leaves that are relations, and then any others. [batch, relations]"""
        is_other = tf.cast(self.roles != tags.RELATION, tf.int32)
        count = tf.reduce_max(tf.reduce_sum(1 - is_other, axis=1))
        return tf.argsort(is_other, stable=True)[:, : tf.clip_by_value(count, 1, MOST_RELATIONS)]

    def focused(self, chances: tf.Tensor, focus: tf.Tensor) -> tf.Tensor:
        """A leaf that has a word of `focus` gets that word's box alone."""
        offsets = focus[:, None, :, 0] - self.places[..., None]
        is_own = (offsets >= 0) & (offsets < self.lengths[..., None])
        box = tf.reduce_max(tf.where(is_own, focus[:, None, :, 1], -1), axis=2)
        return tf.where(box[..., None] < 0, chances, tf.one_hot(box, tf.shape(chances)[2]))

    def for_chart(self, chances: tf.Tensor) -> dict[str, tf.Tensor]:
        """From [batch, leaves, boxes]. See `modules`. A leaf that does not count fits every box."""
        is_in = tf.tile(self.in_parts | (self.parts == 0)[..., None], [1, 1, 2])
        counts = (tf.range(COPIES) < tags.PARTS) | (self.definiteness != tags.ASKED)[..., None]
        is_negated = (self.is_negated > 0)[..., None]
        is_relation = (self.roles == tags.RELATION)[..., None]
        chances = tf.where(is_relation, 1.0, tf.where(is_negated, 1 - chances, chances))
        copied = tf.where((is_in & counts)[..., None], chances[:, :, None], 1.0)
        index = tf.cumsum(tf.cast(is_relation[..., 0], tf.int32), axis=1, exclusive=True)
        which = index[..., None] == tf.range(MOST_RELATIONS)
        operators = tf.concat([which, is_negated, is_in & counts, ~is_in, is_in & ~counts], axis=2)
        return {
            "denotations": tf.reshape(copied, [*tf.unstack(tf.shape(self.roles), 2), -1]),
            "operators": tf.cast(operators & is_relation, tf.float32),
        }
