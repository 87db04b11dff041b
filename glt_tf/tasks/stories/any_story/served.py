"""The open CAN from text to text. An export serves it, and the local runner calls it too."""

import tensorflow as tf

from glt_tf.data.tokenizer import ASKS, MAX_TEXT_BYTES, MAX_WORDS
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.exporting.signatures import Outputs
from glt_tf.exporting.text import EMPTY, first_error
from glt_tf.tasks.stories.any_story.mentions import MAX_MENTIONS
from glt_tf.tasks.stories.any_story.phrases import TITLE_STOP
from glt_tf.tasks.stories.any_story.reader import Read, Reader
from glt_tf.tasks.stories.any_story.vocabulary import (
    NOT_TOLD,
    SINGULAR,
    UNKNOWN_ANSWER,
    OpenVocabulary,
)
from glt_tf.tasks.stories.layers.decoder import before_end
from glt_tf.tasks.stories.models.open_can import OpenCAN
from glt_tf.tasks.stories.served import INPUTS, as_text, asks, joined_lines, with_error
from glt_tf.tasks.stories.text import MAX_STORY_SENTENCES, TITLE

PAIRS_PER_PIECE = 1 << 20  # rows times mentions squared
_SPOKEN = r"(?s).*[\pL\pN].*"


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
        texts = tf.stack([story, question, feedback], axis=1)
        is_long = tf.reduce_any(tf.strings.length(texts) > MAX_TEXT_BYTES, axis=1)
        texts = tf.where(is_long[:, None], "", texts)
        is_valid = tf.reduce_all(tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") == texts, 1)
        texts = tf.where(is_valid[:, None], texts, "")
        sentences = _sentences(texts[:, 0])
        counts = tf.cast(sentences.row_lengths(), tf.int32)
        rows = tf.concat([texts[:, 1:], sentences[:, :MAX_STORY_SENTENCES]], axis=1)
        sizes = tf.cast(rows.row_lengths(), tf.int32)
        # A spare row, as an empty batch is an error to some ops.
        read = self.reader(tf.concat([rows.values, ["a", "", "a"]], 0), tf.concat([sizes, [3]], 0))
        outputs = {name: x[:-1] for name, x in self.say(read).items() if name != "written"}
        has_too_many = counts > MAX_STORY_SENTENCES
        error = first_error(
            (is_long, f"the text is over the limit of {MAX_TEXT_BYTES:,} bytes"),
            (~is_valid, "the text is not valid UTF-8"),
            (counts == 0, "story: it is empty"),
            (has_too_many, f"story: over the limit of {MAX_STORY_SENTENCES} sentences"),
            (~tf.strings.regex_full_match(texts[:, 1], _SPOKEN), EMPTY),
            (outputs["error"] != "", outputs["error"]),
        )
        return with_error(outputs, error)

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


def _sentences(story: tf.Tensor) -> tf.RaggedTensor:
    """As `text.split_story`. [batch, sentences]"""
    story = tf.strings.regex_replace(joined_lines(story), rf"{TITLE}\.", rf"\1{TITLE_STOP}")
    parts = tf.strings.split(tf.strings.regex_replace(story, r"[?!]|\.(\D|$)", r";\1"), ";")
    return tf.ragged.boolean_mask(parts, tf.strings.regex_full_match(parts, _SPOKEN))
