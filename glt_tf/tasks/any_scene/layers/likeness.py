"""How alike a question's words and a scene's labels are, before anything is learned."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from glt_tf.layers.linear import matmul
from glt_tf.tasks.any_scene.language.labels import LABEL_WORDS
from glt_tf.tasks.any_scene.language.words import STEM

PAIR_FEATURES = 15


class Lexicon(NamedTuple):
    """A batch's distinct words. The first is the empty one, which pads.

    Attributes:
        hashes: Of each word, its stem, its first four letters and its last three. [words, 4]
        vectors: Pretrained and of length 1, or zeros. [words, size]
        said: The question's words, as indices into those. [batch, n]
        labels: Each distinct label's words, likewise. [distinct, LABEL_WORDS]
        listed: Each row's labels, as indices into `labels`. [batch, labels]
    """

    hashes: tf.Tensor
    vectors: tf.Tensor
    said: tf.Tensor
    labels: tf.Tensor
    listed: tf.Tensor

    @classmethod
    def of(
        cls, words: tf.Tensor, labels: tf.Tensor, look_up: Callable[[tf.Tensor], tf.Tensor]
    ) -> "Lexicon":
        """From strings [batch, n] and [batch, labels]. `look_up` gives hashes their vectors."""
        distinct, listed = tf.unique(tf.reshape(labels, [-1]))
        split = tf.strings.split(distinct, " ", LABEL_WORDS).to_tensor(
            "", shape=[None, LABEL_WORDS]
        )
        flat = [[""], tf.reshape(words, [-1]), tf.reshape(split, [-1])]
        texts, ids = tf.unique(tf.concat(flat, axis=0))
        said, own = tf.split(ids[1:], [tf.size(words), -1])
        last = tf.nn.relu(tf.strings.length(texts) - 3)
        forms = [
            texts,
            tf.strings.regex_replace(texts, *STEM),
            tf.strings.substr(texts, 0, 4),
            tf.strings.join(["-", tf.strings.substr(texts, last, tf.fill(tf.shape(last), 3))]),
        ]
        hashes = hash_words(tf.stack(forms, axis=1))
        return cls(
            hashes,
            look_up(hashes[:, 0]),
            tf.reshape(said, tf.shape(words)),
            tf.reshape(own, [-1, LABEL_WORDS]),
            tf.reshape(listed, tf.shape(labels)),
        )

    def label_means(self, by_word: tf.Tensor) -> tf.Tensor:
        """From [words, size] to each distinct label's mean. [distinct, size]"""
        real = tf.cast(self.labels > 0, tf.float32)[..., None]
        total = tf.reduce_sum(tf.gather(by_word, self.labels) * real, axis=1)
        return total / tf.maximum(tf.reduce_sum(real, axis=1), 1.0)

    def pairs(self) -> tf.Tensor:
        """What each word has in common with each label. [batch, n, PAIR_FEATURES, labels]"""
        # The words of labels come first, as a reduction over the last, short axis is slow.
        own = tf.gather(tf.transpose(self.labels), self.listed, axis=1)  # [words, batch, labels]
        size = tf.reduce_sum(tf.cast(own > 0, tf.float32), axis=0)[:, None]

        def equal(form: int) -> tf.Tensor:
            """[LABEL_WORDS, batch, n, labels]"""
            _, ids = tf.unique(self.hashes[:, form])
            said = tf.where(self.said > 0, tf.gather(ids, self.said), -1)
            return tf.cast(said[:, :, None] == tf.gather(ids, own)[:, :, None], tf.float32)

        stems = equal(1)
        exact, stem, start = (tf.reduce_max(x, axis=0) for x in (equal(0), stems, equal(2)))
        covered = tf.reduce_sum(tf.reduce_max(stems, 2, keepdims=True), 0) / tf.maximum(size, 1.0)
        said = tf.gather(self.vectors, self.said)
        cosines = [
            matmul(said, tf.gather(self.vectors, x), transpose_b=True) for x in tf.unstack(own)
        ]
        nearest = tf.reduce_max(cosines, axis=0)
        anywhere = tf.add_n([tf.reduce_max(x, 1, keepdims=True) for x in cosines])
        padded = tf.pad(stem, [[0, 0], [1, 1], [0, 0]])
        features = [
            stem * covered,
            nearest,
            stem,
            exact,
            start,
            tf.add_n(cosines) / tf.maximum(size, 1.0),
            nearest - tf.reduce_max(nearest, 2, keepdims=True),
            stems[0],
            padded[:, :-2],
            padded[:, 2:],
            2 * tf.nn.relu(nearest - 0.5),
            exact * tf.floor(covered + 0.01),
        ]
        of_label = covered, anywhere / tf.maximum(size, 1.0), size / LABEL_WORDS
        return tf.stack([*features, *(tf.broadcast_to(x, tf.shape(stem)) for x in of_label)], 2)


def hash_words(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(words, 1 << 62)
