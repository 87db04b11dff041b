"""The function that an exported story model serves. It follows `text`."""

from collections.abc import Callable

import tensorflow as tf

from glt_tf.data.tokenizer import ASKS, ENDINGS, MAX_TEXT_BYTES, Vocabulary
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.exporting.signatures import Outputs
from glt_tf.exporting.text import EMPTY, GraphTokenizer, first_error
from glt_tf.tasks.stories import text as story_text
from glt_tf.tasks.stories.layers.decoder import before_end
from glt_tf.tasks.stories.models.story_model import StoryModel, pad_words

_WORDS_PER_PIECE = 1 << 15
_SPOKEN = r"(?s).*[\pL\pN].*"
INPUTS = [tf.TensorSpec([None], tf.string, name) for name in ("story", "question", "feedback")]


class ServedStories(Served):
    """A model with its tokeniser. It reads the last `max_sentences` of a story."""

    def __init__(self, model: StoryModel, vocabulary: Vocabulary, max_sentences: int) -> None:
        super().__init__(model)
        self._outputs = lambda: vocabulary.answers
        self._max_sentences = max_sentences
        self._tokenizer = GraphTokenizer(vocabulary, correct=False)
        self.answer = tf.function(self._in_pieces, INPUTS, autograph=False)

    def _in_pieces(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        rows = pieces.rows_of_text(story, question, feedback)
        return pieces.in_pieces(self._answer, [story, question, feedback], rows)

    def _answer(self, story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor) -> Outputs:
        lines = self._tokenizer(joined_lines(story), story_text.MAX_STORY_SENTENCES)
        asked, replied = self._tokenizer(question), self._tokenizer(feedback)
        silent = replied.error == EMPTY
        story_error = tf.strings.regex_replace(lines.error, "the question", "it")
        error = first_error(
            (lines.error != "", "story: " + story_error),
            (asked.error != "", asked.error),
            ((replied.error != "") & ~silent, "feedback: " + replied.error),
        )
        reply = replied.tokens * tf.cast(~silent, tf.int32)[:, None, None]
        parts = _joined(asked.tokens), _joined(reply)
        words = tf.maximum(*(tf.shape(part)[2] for part in parts))
        query = tf.concat([pad_words(part, 1, words) for part in parts], axis=1)
        counts = tf.math.count_nonzero(lines.tokens[:, :, 0], axis=1, dtype=tf.int32)
        kept = tf.minimum(counts, self._max_sentences)
        rows = (counts - kept)[:, None] + tf.range(tf.reduce_max(kept))
        read = tf.gather(lines.tokens, rows, batch_dims=1)
        sentences, longest = tf.shape(read)[1], tf.shape(read)[2]
        cost = (sentences + 2) * (longest + sentences // 8) + 2 * words
        size = pieces.fitting(_WORDS_PER_PIECE, cost)
        outputs = pieces.in_pieces(self._say, [query, read, kept], size)
        unknown = tf.strings.join([part.unknown_words for part in (lines, asked, replied)], " ")
        outputs["unknown_words"] = tf.strings.regex_replace(tf.strings.strip(unknown), " +", " ")
        return with_error(outputs, error)

    def _say(self, query: tf.Tensor, story: tf.Tensor, sizes: tf.Tensor) -> Outputs:
        return as_text(self._model().respond(query, story, sizes, self._outputs()), self._text)

    def _text(self, written: tf.Tensor) -> tf.Tensor:
        words = tf.gather([word.removeprefix(ASKS) for word in self._outputs()], written)
        text = tf.strings.reduce_join(tf.where(before_end(written), words, ""), 1, separator=" ")
        text = tf.strings.regex_replace(tf.strings.strip(text), " ,", ",")
        return tf.where(asks(written), text + ASKS, tf.strings.regex_replace(text, ", ", ","))


def as_text(said: Outputs, text_of: Callable[[tf.Tensor], tf.Tensor]) -> Outputs:
    """The signature's outputs, from those of a model's `respond`."""
    return {
        "text": text_of(said["text"]),
        "is_question": asks(said["text"]),
        "answer": text_of(said["answer"]),
        "confidence": said["answer_confidence"],
    }


def asks(written: tf.Tensor) -> tf.Tensor:
    """Whether what a decoder wrote [batch, steps] ends as a question."""
    return tf.reduce_any((written == ENDINGS.index(ASKS)) & before_end(written, True), axis=1)


def checked_texts(
    story: tf.Tensor, question: tf.Tensor, feedback: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The three [batch, 3], blank in a row that cannot be read, and each row's error."""
    texts = tf.stack([story, question, feedback], axis=1)
    is_long = tf.reduce_any(tf.strings.length(texts) > MAX_TEXT_BYTES, axis=1)
    texts = tf.where(is_long[:, None], "", texts)
    is_valid = tf.reduce_all(tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8") == texts, 1)
    texts = tf.where(is_valid[:, None], texts, "")
    counts = sentences_in(texts[:, 0]).row_lengths()
    most = story_text.MAX_STORY_SENTENCES
    return texts, first_error(
        (is_long, f"the text is over the limit of {MAX_TEXT_BYTES:,} bytes"),
        (~is_valid, "the text is not valid UTF-8"),
        (counts == 0, "story: it is empty"),
        (counts > most, f"story: over the limit of {most} sentences"),
        (~tf.strings.regex_full_match(texts[:, 1], _SPOKEN), EMPTY),
    )


def sentences_in(story: tf.Tensor) -> tf.RaggedTensor:
    """As `text.split_story`. [batch, sentences]"""
    title = rf"{story_text.TITLE}\."
    story = tf.strings.regex_replace(joined_lines(story), title, rf"\1{story_text.TITLE_STOP}")
    parts = tf.strings.split(tf.strings.regex_replace(story, r"[?!]|\.(\D|$)", r";\1"), ";")
    return tf.ragged.boolean_mask(parts, tf.strings.regex_full_match(parts, _SPOKEN))


def with_error(outputs: Outputs, error: tf.Tensor) -> Outputs:
    """A row that has an error is otherwise blank."""
    blanked = {name: tf.where(error == "", x, tf.zeros_like(x)) for name, x in outputs.items()}
    return {name: tf.ensure_shape(x, [None]) for name, x in (blanked | {"error": error}).items()}


def joined_lines(story: tf.Tensor) -> tf.Tensor:
    """Without line numbers and questions, and with a semicolon where a line ends a sentence."""
    story = tf.strings.regex_replace(story, story_text.LINE_NUMBER, r"\1")
    story = tf.strings.regex_replace(story, story_text.QUESTION_LINE, "")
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
