"""The open CAN from text to text. An export serves it, and the local runner calls it too."""

import tensorflow as tf

from glt_tf.data.tokenizer import ASKS, MAX_WORDS
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.exporting.signatures import Outputs
from glt_tf.tasks.stories.any_story.vocabulary import (
    NOT_TOLD,
    SINGULAR,
    UNKNOWN_ANSWER,
    OpenVocabulary,
)
from glt_tf.tasks.stories.layers.decoder import before_end
from glt_tf.tasks.stories.open_can.mentions import MAX_MENTIONS
from glt_tf.tasks.stories.open_can.model import OpenCAN
from glt_tf.tasks.stories.open_can.reader import Read, Reader
from glt_tf.tasks.stories.served import (
    INPUTS,
    as_text,
    asks,
    checked_texts,
    sentences_in,
    with_error,
)
from glt_tf.tasks.stories.text import MAX_STORY_SENTENCES

PAIRS_PER_PIECE = 1 << 20  # rows times mentions squared


class ServedOpenStories(Served):
    def __init__(self, model: OpenCAN, vocabulary: OpenVocabulary, max_sentences: int) -> None:
        super().__init__(model)
        self._outputs = lambda: vocabulary.answers
        self.reader = Reader(vocabulary, max_sentences)
        self.answer = tf.function(self._in_pieces, INPUTS, autograph=False)

    def _in_pieces(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        mentions = tf.minimum(tf.reduce_max(tf.strings.length(story)) // 6, MAX_MENTIONS)
        rows = pieces.fitting(PAIRS_PER_PIECE, mentions + 16, mentions + 16)
        rows = tf.minimum(rows, pieces.rows_of_text(story, question, feedback))
        return pieces.in_pieces(self._answer, [story, question, feedback], rows)

    def _answer(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        texts, error = checked_texts(story, question, feedback)
        sentences = sentences_in(texts[:, 0])
        rows = tf.concat([texts[:, 1:], sentences[:, :MAX_STORY_SENTENCES]], axis=1)
        sizes = tf.cast(rows.row_lengths(), tf.int32)
        # A spare row, as an empty batch is an error to some ops.
        read = self.reader(tf.concat([rows.values, ["a", "", "a"]], 0), tf.concat([sizes, [3]], 0))
        outputs = {name: x[:-1] for name, x in self.say(read).items() if name != "written"}
        return with_error(outputs, tf.where(error == "", outputs["error"], error))

    def say(self, read: Read) -> Outputs:
        """The signature's outputs, and what the decoder has `written` for "text"."""
        said = self._model().respond(read[:3], self._outputs())
        error = tf.where(read.is_long, f"a sentence is over the limit of {MAX_WORDS} words", "")
        return as_text(said, lambda written: self._text(written, read)) | {
            "unknown_words": tf.zeros_like(error),
            "unread_sentences": read.skipped,
            "error": error,
            "written": said["text"],
        }

    def _text(self, written: tf.Tensor, read: Read) -> tf.Tensor:
        """Lists are written as in bAbI, and a question back ends with its candidates."""
        outputs = self._outputs()
        is_mark = written == outputs.index(SINGULAR)
        names = tf.where(tf.reduce_any(is_mark, 1, keepdims=True), read.singulars, read.texts)
        copies = tf.gather(names, tf.maximum(written - len(outputs), 0), batch_dims=1)
        own = [UNKNOWN_ANSWER if word == NOT_TOLD else word.removeprefix(ASKS) for word in outputs]
        words = tf.gather(own, tf.minimum(written, len(own) - 1))
        items = tf.where(written < len(own), words, copies)
        items = tf.ragged.boolean_mask(items, before_end(written) & ~is_mark)
        text = tf.strings.reduce_join(items, axis=1, separator=",")
        asking = tf.strings.regex_replace(text, ",([^,]*),([^,]*)$", r",\1 or \2")
        asking = tf.strings.regex_replace(asking, ",", ", ")
        asking = tf.strings.regex_replace(asking, ",", ":", replace_global=False)
        return tf.where(asks(written), asking + ASKS, tf.where(text == "", UNKNOWN_ANSWER, text))
