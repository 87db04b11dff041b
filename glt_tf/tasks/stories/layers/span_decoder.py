"""The span CAN's decoder, which writes its own words or copies spans of the story."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer
from glt_tf.tasks.stories.any_story.tokens import MAX_SPAN
from glt_tf.tasks.stories.layers.alignment import by_rows
from glt_tf.tasks.stories.layers.basics import attend, dense, gru_cell
from glt_tf.tasks.stories.layers.decoder import word_embedding, write_words

_MOST_NEARER = 4.0  # or the faint fits of a long story would add up to outweigh any score


def first_spans(forms: tf.Tensor, sentences: tf.Tensor) -> tf.Tensor:
    """For each span, the index of the first that has the same words, or -1 if it is no span.

    `forms` are the nodes' hashes, where 0 pads. Both are [batch, nodes], and the result is
    [batch, nodes, MAX_SPAN].
    """
    words = _following(tf.cast(forms, tf.int64))
    is_span = (words != 0) & (_following(sentences) == sentences[..., None])
    factors = tf.constant([pow(48271, n + 9, 2**28 - 57) for n in range(MAX_SPAN)], tf.int64)
    batch, nodes = tf.shape(forms)[0], tf.shape(forms)[1]
    keys = tf.cumsum(words * factors, axis=2) + tf.cast(tf.range(batch), tf.int64)[:, None, None]
    distinct, which = tf.unique(tf.reshape(tf.where(is_span, keys, -1), [-1]))
    index = tf.range(tf.size(which)) % (nodes * MAX_SPAN)
    firsts = tf.gather(tf.math.unsorted_segment_min(index, which, tf.size(distinct)), which)
    return tf.where(is_span, tf.reshape(firsts, [batch, nodes, MAX_SPAN]), -1)


@keras.saving.register_keras_serializable(package="glt_tf")
class SpanDecoder(Layer):
    """As `Decoder`, with one more output for each span. None is copied twice.

    Spans with the same words pool their chances in the first of them, so training needs only an
    answer's text.

    Call arguments:
        summary, answers, banned: See `Decoder`.
        x: The nodes. [batch, nodes, hidden]
        spans: From `first_spans`.

    Returns:
        Scores whose softmax is over its words and then the spans. [batch, steps, both]
    """

    def __init__(self, num_outputs: int, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_outputs, self.hidden_size = num_outputs, hidden_size
        self.embedding = word_embedding(num_outputs + 1, hidden_size)  # The last is any copy.
        self.cell = gru_cell(hidden_size, 2 * hidden_size)
        self.words = dense(num_outputs, 2 * hidden_size, "words")
        self.glance = dense(hidden_size, hidden_size, "glance")
        self.pointer = dense(hidden_size + 2, hidden_size, "pointer")
        self.extent = dense(MAX_SPAN + 2, hidden_size, "extent")
        self.built = True

    def call(
        self,
        summary: tf.Tensor,
        x: tf.Tensor,
        spans: tf.Tensor,
        answers: tf.Tensor | None = None,
        banned: tf.Tensor | None = None,
    ) -> tf.Tensor:
        lengths, batch = self._lengths(x, spans), tf.shape(x)[0]
        count = tf.shape(x)[1] * MAX_SPAN
        pools = tf.where(spans < 0, -1, spans + count * tf.range(batch)[:, None, None])

        def step(word: tf.Tensor, state: tf.Tensor, left: tf.Tensor) -> tuple[tf.Tensor, ...]:
            """`left` is how much of each node's chance is on spans that are yet to be copied."""
            is_copied = spans == (word - self.num_outputs)[:, None, None]
            left *= 1 - tf.stop_gradient(tf.reduce_sum(tf.where(is_copied, lengths, 0.0), axis=2))
            state = self._advance(summary, word, state)
            seen = attend(
                tf.linalg.matvec(x, self.glance(state)) / self.hidden_size, spans[..., 0] >= 0
            )
            words = self.words(tf.concat([state, tf.linalg.matvec(x, seen, True)], axis=1))
            if banned is not None:
                words = tf.where(banned, -1e9, words)
            starts = self._starts(state, x, left)
            top = tf.stop_gradient(tf.reduce_max(starts, axis=1, keepdims=True))
            shares = tf.exp(starts - top)[..., None] * lengths
            pooled = tf.math.unsorted_segment_sum(shares, pools, batch * count)
            copies = tf.math.log(tf.reshape(pooled, [batch, count]) + 1e-20) + top
            return tf.concat([words, copies], axis=1), state, tf.ensure_shape(left, [None, None])

        start = [tf.zeros_like(summary), tf.cast(spans[..., 0] >= 0, x.dtype)]
        return tf.ensure_shape(write_words(step, start, answers), [None] * 3)

    def locate(
        self, summary: tf.Tensor, x: tf.Tensor, spans: tf.Tensor, copied: tf.Tensor
    ) -> tf.Tensor:
        """Of the spans with the words of the one `copied` [batch], the likeliest."""
        state = self._advance(summary, tf.zeros_like(copied), tf.zeros_like(summary))
        scores = self._starts(state, x, tf.cast(spans[..., 0] >= 0, x.dtype))[..., None]
        scores += tf.math.log(self._lengths(x, spans) + 1e-20)
        scores = tf.where(spans == copied[:, None, None], scores, -1e9)
        flat = tf.reshape(scores, [-1, tf.shape(x)[1] * MAX_SPAN])
        return tf.argmax(flat, axis=1, output_type=tf.int32)

    def _advance(self, summary: tf.Tensor, word: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        previous = self.embedding(tf.minimum(word, self.num_outputs))
        return self.cell(tf.concat([summary, previous], axis=1), [state])[0]

    def _starts(self, state: tf.Tensor, x: tf.Tensor, left: tf.Tensor) -> tf.Tensor:
        """Of the nodes that fit, it may prefer the first or the last. [batch, nodes]"""
        query, first, last = tf.split(self.pointer(state), [self.hidden_size, 1, 1], axis=1)
        scores = tf.linalg.matvec(x, query) / self.hidden_size**0.5 * 4 - 2
        fits = tf.sigmoid(scores) * left
        for strength, reverse in ((first, False), (last, True)):
            nearer = tf.cumsum(fits, axis=1, exclusive=True, reverse=reverse)
            scores -= tf.nn.softplus(4 * strength - 4) * tf.minimum(nearer, _MOST_NEARER)
        return tf.where(left > 0, scores + tf.math.log(tf.maximum(left, 1e-20)), -1e4)

    def _lengths(self, x: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
        """The chance of each length, for a span that begins at each node."""
        scores = 2 * by_rows(self.extent, x)
        ends, goes_on = _following(scores[..., 0]), _following(scores[..., 1])
        return attend(scores[..., 2:] + ends + tf.cumsum(goes_on - 1, axis=2), spans >= 0)


def _following(values: tf.Tensor) -> tf.Tensor:
    """From [batch, nodes] to each node's value and those after it. [batch, nodes, MAX_SPAN]"""
    padded, nodes = tf.pad(values, [[0, 0], [0, MAX_SPAN]]), tf.shape(values)[1]
    return tf.stack([padded[:, n : n + nodes] for n in range(MAX_SPAN)], axis=2)
