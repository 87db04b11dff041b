"""The function that an exported story model serves. It follows `text`."""

import tensorflow as tf

from glt_tf.data.tokenizer import ASKS, ENDINGS, Vocabulary
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.exporting.signatures import Outputs
from glt_tf.exporting.text import EMPTY, GraphTokenizer, first_error
from glt_tf.tasks.stories import text as story_text
from glt_tf.tasks.stories.layers.decoder import ENDS
from glt_tf.tasks.stories.models.story_model import StoryModel, pad_words

_WORDS_PER_PIECE = 1 << 15


class ServedStories(Served):
    """A model with its tokeniser. It reads the last `max_sentences` of a story."""

    def __init__(self, model: StoryModel, vocabulary: Vocabulary, max_sentences: int) -> None:
        super().__init__(model)
        self._outputs = lambda: vocabulary.answers
        self._max_sentences = max_sentences
        self._tokenizer = GraphTokenizer(vocabulary, correct=False)
        inputs = [tf.TensorSpec([None], tf.string, n) for n in ("story", "question", "feedback")]
        self.answer = tf.function(self._in_pieces, inputs, autograph=False)

    def _in_pieces(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        rows = pieces.rows_of_text(story, question, feedback)
        outputs: Outputs = pieces.in_pieces(self._answer, [story, question, feedback], rows)
        return outputs

    def _answer(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        told = self._tokenizer(joined_lines(story), story_text.MAX_STORY_SENTENCES)
        asked, replied = self._tokenizer(question), self._tokenizer(feedback)
        silent = replied.error == EMPTY
        error = first_error(
            (
                told.error != "",
                "story: " + tf.strings.regex_replace(told.error, "the question", "it"),
            ),
            (asked.error != "", asked.error),
            ((replied.error != "") & ~silent, "feedback: " + replied.error),
        )
        parts = [
            _joined(asked.tokens),
            _joined(replied.tokens * tf.cast(~silent, tf.int32)[:, None, None]),
        ]
        words = tf.maximum(*(tf.shape(part)[2] for part in parts))
        query = tf.concat([pad_words(part, 1, words) for part in parts], axis=1)
        counts = tf.math.count_nonzero(told.tokens[:, :, 0], axis=1, dtype=tf.int32)
        kept = tf.minimum(counts, self._max_sentences)
        rows = (counts - kept)[:, None] + tf.range(tf.reduce_max(kept))
        read = tf.gather(told.tokens, rows, batch_dims=1)
        sentences, longest = tf.shape(read)[1], tf.shape(read)[2]
        size = pieces.fitting(
            _WORDS_PER_PIECE, (sentences + 2) * (longest + sentences // 8) + 2 * words
        )
        text, is_question, answer, confidence = pieces.in_pieces(
            self._say, [query, read, kept], size
        )
        unknown = tf.strings.join([part.unknown_words for part in (told, asked, replied)], " ")
        outputs = {
            "text": text,
            "is_question": is_question,
            "answer": answer,
            "confidence": confidence,
            "unknown_words": tf.strings.regex_replace(tf.strings.strip(unknown), " +", " "),
        }
        outputs = {name: tf.where(error == "", x, tf.zeros_like(x)) for name, x in outputs.items()}
        return {
            name: tf.ensure_shape(x, [None]) for name, x in (outputs | {"error": error}).items()
        }

    def _say(self, query: tf.Tensor, story: tf.Tensor, sizes: tf.Tensor) -> tuple[tf.Tensor, ...]:
        said = self._model().respond(query, story, sizes, self._outputs())
        return *self._text(said["text"]), self._text(said["answer"])[0], said["answer_confidence"]

    def _text(self, indices: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        ends = tf.cast(indices < ENDS, tf.int32)
        words = tf.gather([word.removeprefix(ASKS) for word in self._outputs()], indices)
        text = tf.strings.reduce_join(
            tf.where(tf.cumsum(ends, 1) == 0, words, ""), 1, separator=" "
        )
        text = tf.strings.regex_replace(tf.strings.strip(text), " ,", ",")
        mark = ENDINGS.index(ASKS)
        asks = tf.reduce_any((indices == mark) & (tf.cumsum(ends, 1, exclusive=True) == 0), axis=1)
        return tf.where(asks, text + ASKS, tf.strings.regex_replace(text, ", ", ",")), asks


def joined_lines(story: tf.Tensor) -> tf.Tensor:
    """Without line numbers and questions, and with a semicolon where a line ends a sentence."""
    for pattern in (story_text.LINE_NUMBER, story_text.QUESTION_LINE):
        story = tf.strings.regex_replace(story, pattern, "")
    unwrapped = tf.strings.regex_replace(story, story_text.WRAPPED, r" \1")
    unwrapped = tf.strings.regex_replace(unwrapped, story_text.UNFINISHED, r"\1 ")
    story = tf.where(tf.strings.regex_full_match(story, r"[^.]*"), story, unwrapped)
    return tf.strings.regex_replace(story, r"\n", ";")


def _joined(tokens: tf.Tensor) -> tf.Tensor:
    """All sentences as one. [batch, 1, words]"""
    flat = tf.reshape(tokens, [-1, tf.shape(tokens)[1] * tf.shape(tokens)[2]])
    order = tf.argsort(tf.cast(flat == 0, tf.int32), stable=True)
    longest = tf.maximum(tf.reduce_max(tf.math.count_nonzero(flat, 1, dtype=tf.int32)), 1)
    return tf.gather(flat, order[:, :longest], batch_dims=1)[:, None]
