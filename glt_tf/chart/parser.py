"""A small network that guesses the chart's own tree from the words alone.

It scores each gap between two words. A span is split at its highest gap, and so on downwards.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from glt_tf.layers.linear import matmul, project

_REACH = 4  # words that a gap sees on each side. It also sees the sentence's first.
_WORD, _SUMMARY, _HIDDEN = 16, 16, 48
_NEAR = (2 * _REACH + 1) * _WORD
_SCALE, _SLOPE = 6.0, 2.0  # At first the scores fall along the sentence, so trees branch right.


class Parser(NamedTuple):
    """Its weights are arrays, or in training variables. In `tokens` [batch, words], 0 pads."""

    words: Any  # [vocabulary, size]
    summaries: Any  # summed over the words before a gap, and over those after it
    first_kernel: Any
    first_bias: Any
    second_kernel: Any
    second_bias: Any
    scorer: Any

    @classmethod
    def untrained(cls, vocabulary_size: int, rng: np.random.Generator) -> "Parser":
        def normal(scale: float, *shape: int) -> np.ndarray:
            return scale * rng.standard_normal(shape, np.float32)

        inputs = _NEAR + 2 * _SUMMARY
        return cls(
            normal(1, vocabulary_size, _WORD),
            normal(0.1, vocabulary_size, _SUMMARY),
            normal(inputs**-0.5, inputs, _HIDDEN),
            normal(0, _HIDDEN),
            normal(_HIDDEN**-0.5, _HIDDEN, _HIDDEN),
            normal(0, _HIDDEN),
            normal(0.01, _HIDDEN, 1),
        )

    def parse(self, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The likeliest trees, and their `surprise`.

        A tree is the first and last word of the span that each gap splits. [batch, words - 1, 2]
        """
        scores = self.scores(tokens)
        gaps = tf.range(tf.shape(scores)[1])
        walled = tf.where(tokens[:, 1:] != 0, scores, math.inf)
        # A gap's span reaches to the nearest higher gap on each side. Of equals, the first wins.
        own, other, others = walled[:, None], walled[:, :, None], gaps[:, None]
        before, after = (_count(x) for x in (others < gaps, others > gaps))
        first = tf.reduce_max(_count(other >= own) * (before * (others + 1)), axis=1)
        rest = tf.reduce_max(_count(other > own) * (after * (tf.size(gaps) - others)), axis=1)
        bounds = tf.stack([first, tf.size(gaps) - rest], axis=2)
        return bounds, surprise(scores, bounds, tokens)

    def scores(self, tokens: tf.Tensor) -> tf.Tensor:
        """[batch, words - 1]"""
        gaps = tf.range(tf.shape(tokens)[1] - 1)
        window = gaps[:, None] * ([1] * 2 * _REACH + [0]) + [*range(1, 2 * _REACH + 1), _REACH]
        near = tf.gather(tf.pad(tokens, [[0, 0], [_REACH, _REACH]]), window, axis=1)
        near = tf.reshape(tf.gather(self.words, near), [-1, _NEAR])
        own = tf.gather(self.summaries, tokens) * tf.cast(tokens != 0, tf.float32)[..., None]
        is_before = tf.range(tf.shape(tokens)[1]) <= gaps[:, None]
        sides = tf.reshape(tf.stack([is_before, ~is_before], axis=1), [-1, tf.shape(tokens)[1]])
        far = matmul(tf.cast(sides, tf.float32), own)
        x = tf.concat([near, tf.reshape(far, [-1, 2 * _SUMMARY])], axis=1)
        x = tf.nn.relu(project(x, self.first_kernel, self.first_bias))
        x = tf.nn.relu(project(x, self.second_kernel, self.second_bias))
        scores = tf.reshape(project(x, self.scorer), [tf.shape(tokens)[0], tf.size(gaps)])
        return _SCALE * scores - _SLOPE * tf.cast(gaps, tf.float32)


def surprise(scores: tf.Tensor, bounds: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """Minus the log of each tree's probability, with a softmax over each span's gaps. [batch]"""
    others = tf.range(tf.shape(scores)[1])[:, None]
    first, last = tf.unstack(bounds[:, None], 2, axis=3)
    odds = tf.exp(tf.clip_by_value(scores[:, :, None] - scores[:, None], -60.0, 60.0))
    totals = tf.reduce_sum(tf.cast((others >= first) & (others < last), tf.float32) * odds, axis=1)
    return tf.reduce_sum(tf.math.log(tf.where(tokens[:, 1:] != 0, totals, 1.0)), axis=1)


def _count(truths: tf.Tensor) -> tf.Tensor:
    """Multiplying by this is faster than `tf.where`."""
    return tf.cast(truths, tf.int32)
