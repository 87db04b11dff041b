"""The span CAN from text to text. An export serves it, and the local runner calls it too."""

from collections.abc import Callable

import tensorflow as tf

from glt_tf.data.tokenizer import ASKS
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.exporting.signatures import Outputs
from glt_tf.exporting.text import first_error
from glt_tf.tasks.stories.any_story import tokens as columns
from glt_tf.tasks.stories.any_story.tokenizer import StoryTokenizer, Tokens, in_rows, sum_before
from glt_tf.tasks.stories.any_story.tokens import MAX_QUERY_TOKENS, MAX_SPAN, MAX_TOKENS
from glt_tf.tasks.stories.any_story.vocabulary import (
    NOT_TOLD,
    SINGULAR,
    UNKNOWN_ANSWER,
    OpenVocabulary,
)
from glt_tf.tasks.stories.layers.decoder import before_end
from glt_tf.tasks.stories.models.span_can import SpanCAN
from glt_tf.tasks.stories.served import (
    INPUTS,
    as_text,
    asks,
    checked_texts,
    joined_lines,
    with_error,
)

_BYTES_PER_PIECE = 1 << 17  # rows times the bytes of the longest story


class ServedSpans(Served):
    """It reads the last `max_sentences` of a story, or fewer if they have over `MAX_TOKENS`."""

    def __init__(self, model: SpanCAN, vocabulary: OpenVocabulary, max_sentences: int) -> None:
        super().__init__(model)
        self._outputs = lambda: vocabulary.answers
        self._max_sentences, self._tokenizer = max_sentences, StoryTokenizer(vocabulary)
        self.answer = tf.function(self._in_pieces, INPUTS, autograph=False)

    def _in_pieces(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        rows = pieces.fitting(_BYTES_PER_PIECE, tf.reduce_max(tf.strings.length(story)))
        rows = tf.minimum(rows, pieces.rows_of_text(story, question, feedback))
        return pieces.in_pieces(self._answer, [story, question, feedback], rows)

    def _answer(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        texts, error = checked_texts(story, question, feedback)
        # A spare row, as an empty batch is an error to some ops.
        story, question, feedback = tf.unstack(tf.concat([texts, [["x", "x", ""]]], 0), 3, axis=1)
        stories, which = tf.unique(story)
        said = self.say(joined_lines(stories), which, question, feedback)
        outputs = {name: x[:-1] for name, x in said.items()}
        return with_error(outputs, tf.where(error == "", outputs["error"], error))

    def say(
        self,
        stories: tf.Tensor,
        which: tf.Tensor,
        question: tf.Tensor,
        reply: tf.Tensor,
        trace: bool = False,
    ) -> Outputs:
        """The signature's outputs, where `which` is each row's index into the distinct `stories`.

        With `trace` it adds the model's "support", and each node's first character as "starts".
        """
        count, batch = tf.size(stories), tf.size(which)
        asked = tf.reshape(tf.stack([question, reply], axis=1), [-1])
        found = self._tokenizer(tf.concat([stories, asked], axis=0))
        told, unread = self._last_sentences(_chosen(found, found.text < count), count)
        query, is_long = _query(_chosen(found, found.text >= count), count, batch)
        inputs = query, in_rows(told.columns, told.text, count), which
        said = self._model().respond(inputs, self._outputs(), trace)

        nodes = _chosen(told, told.columns[:, columns.IS_NODE] > 0)
        bounds = tf.gather(in_rows(nodes.bounds, nodes.text, count), which)  # [batch, nodes, 2]

        def bounds_of(spans: tf.Tensor) -> list[tf.Tensor]:
            first = spans // MAX_SPAN
            ends = (
                tf.minimum(x, tf.shape(bounds)[1] - 1) for x in (first, first + spans % MAX_SPAN)
            )
            return [tf.gather(bounds[..., side], x, batch_dims=1) for side, x in enumerate(ends)]

        def quoted(spans: tf.Tensor) -> tf.Tensor:
            start, end = bounds_of(tf.maximum(spans, 0))
            rows = tf.where(spans >= 0)
            parts = (tf.gather_nd(x, rows) for x in (start, end - start))
            texts = tf.strings.substr(
                tf.gather(stories, tf.gather(which, rows[:, 0])), *parts, "UTF8_CHAR"
            )
            return tf.scatter_nd(rows, texts, tf.shape(spans, tf.int64))

        is_copy = (said["answer"] >= len(self._outputs())) & before_end(said["answer"])
        has_span = tf.math.count_nonzero(is_copy, axis=1) == 1
        start, end = (tf.where(has_span, x, 0) for x in bounds_of(said["span"]))
        # A lone copy is quoted from where the model found it.
        first = tf.reduce_max(tf.where(is_copy, said["answer"], -1), axis=1, keepdims=True)
        found_at = tf.where(has_span, said["span"] + len(self._outputs()), first[:, 0])[:, None]
        for name in ("text", "answer"):
            said[name] = tf.where(said[name] == first, found_at, said[name])
        error = first_error(
            (is_long, f"the question or the reply has over {MAX_QUERY_TOKENS} words")
        )
        outputs = as_text(said, lambda written: self._text(written, quoted)) | {
            "span_start": start,
            "span_end": end,
            "unknown_words": tf.zeros_like(error),
            "unread_sentences": tf.gather(unread, which),
            "error": error,
        }
        return (
            outputs | {"support": said["support"], "starts": bounds[..., 0]} if trace else outputs
        )

    def _last_sentences(self, told: Tokens, count: tf.Tensor) -> tuple[Tokens, tf.Tensor]:
        """The tokens that are read, and how many sentences of each story are not."""
        story, is_node = told.text, told.columns[:, columns.IS_NODE] > 0
        keys = tf.cast(story, tf.int64) * 2**32 + tf.cast(told.columns[:, columns.PART], tf.int64)
        sentence = tf.unique(keys).idx
        is_spoken = tf.gather(tf.math.segment_max(tf.cast(is_node, tf.int32), sentence), sentence)
        is_last = tf.cast(sentence != tf.concat([sentence[1:], [-1]], axis=0), tf.int32) * is_spoken

        def to_end(values: tf.Tensor) -> tf.Tensor:
            totals = tf.math.unsorted_segment_sum(values, story, count)
            return tf.gather(totals, story) - sum_before(values, story)

        is_read = (to_end(tf.ones_like(story)) <= MAX_TOKENS) & (
            to_end(is_last) <= self._max_sentences
        )
        is_cut = tf.gather(tf.math.segment_max(tf.cast(~is_read, tf.int32), sentence), sentence)
        return _chosen(told, is_read), tf.math.unsorted_segment_sum(is_last * is_cut, story, count)

    def _text(self, written: tf.Tensor, quoted: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
        """Lists are written as in bAbI, and a question back ends with its candidates."""
        outputs, is_live = self._outputs(), before_end(written)
        is_mark = (written == outputs.index(SINGULAR)) & is_live
        copies = quoted(tf.where(is_live, written - len(outputs), -1))
        copies = tf.where(tf.reduce_any(is_mark, 1, True), self._tokenizer.singular(copies), copies)
        own = [UNKNOWN_ANSWER if word == NOT_TOLD else word.removeprefix(ASKS) for word in outputs]
        items = tf.where(
            written < len(own), tf.gather(own, tf.minimum(written, len(own) - 1)), copies
        )
        is_item, is_question = is_live & ~is_mark, asks(written)
        place = tf.cumsum(tf.cast(is_item, tf.int32), axis=1)
        links = tf.where(place == 2, ": ", tf.where(place == place[:, -1:], " or ", ", "))
        links = tf.where(place == 1, "", tf.where(is_question[:, None], links, ","))
        text = tf.strings.reduce_join(tf.where(is_item, links + items, ""), axis=1)
        return tf.where(is_question, text + ASKS, tf.where(text == "", UNKNOWN_ANSWER, text))


def _chosen(tokens: Tokens, is_chosen: tf.Tensor) -> Tokens:
    kept = tf.where(is_chosen)[:, 0]
    return Tokens(*(tf.gather(x, kept) for x in tokens))


def _query(asked: Tokens, first: tf.Tensor, batch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """From texts that are by turns a question and its reply. Also gives the rows that were cut."""
    text = asked.text - first
    is_over = sum_before(tf.ones_like(text), text) >= MAX_QUERY_TOKENS
    is_part = tf.range(columns.COLUMNS) == columns.PART
    kept = _chosen(
        Tokens(text, tf.where(is_part, text[:, None] % 2, asked.columns), text), ~is_over
    )
    is_long = tf.math.unsorted_segment_sum(tf.cast(is_over, tf.int32), text // 2, batch) > 0
    return in_rows(kept.columns, kept.text // 2, batch), is_long
