"""`expressions` in TensorFlow's core ops."""

import tensorflow as tf

from glt_tf.data.tokenizer import MAX_WORDS
from glt_tf.exporting.text import EMPTY, GraphTokenizer, Tokenized, first_error
from glt_tf.tasks.arithmetic import expressions


class GraphExpressions(GraphTokenizer):
    """Every symbol is a word."""

    def __call__(self, questions: tf.Tensor, max_sentences: int = 1) -> Tokenized:
        text = tf.strings.regex_replace(self._normalize(questions)[0], expressions.IGNORED, "")
        text = tf.strings.regex_replace(text, expressions.TIMES, "*")
        is_long = tf.strings.length(text) > MAX_WORDS
        error = first_error(
            (text == "", EMPTY),
            (~tf.strings.regex_full_match(text, expressions.EXPRESSION), expressions.MALFORMED),
            (is_long, f"over the limit of {expressions.MAX_NUMBERS} numbers"),
        )
        symbols = tf.strings.bytes_split(tf.where(error == "", text, "0"))
        tokens = symbols.with_values(self._ids.lookup(symbols.values)).to_tensor()[:, None]
        nothing = tf.zeros_like(error)
        return Tokenized(tokens, nothing, error, nothing, tf.zeros_like(tokens))
