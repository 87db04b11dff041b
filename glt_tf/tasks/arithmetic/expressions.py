"""Arithmetic expressions as a model's input: single digits joined by + and *."""

import dataclasses
import re
import unicodedata

from glt_tf.core.errors import InputError
from glt_tf.data.tokenizer import MAX_WORDS, PADDING, UNKNOWN, Encoded, Vocabulary

SYMBOLS = (*"0123456789", "+", "*")
MAX_VALUE = 100
MAX_NUMBERS = MAX_WORDS // 2
# Both patterns are also used in the exported graph, so they keep to RE2's syntax.
TIMES = "[x\u00d7\u00b7\u22c5]"
IGNORED = r"^\s*what\s+is|[=?][=?\s]*$|\s"
EXPRESSION = r"[0-9]([+*][0-9])*"
MALFORMED = "not an expression of single digits, + and *, such as 2 + 3 * 4"


def split_expression(text: str) -> list[str]:
    """The symbols of "2+3*4", "2 + 3 x 4 =" or "What is 2 + 3 * 4?"."""
    plain = re.sub(TIMES, "*", re.sub(IGNORED, "", unicodedata.normalize("NFKC", text).lower()))
    if not plain:
        raise InputError("the question is empty")
    if not re.fullmatch(EXPRESSION, plain):
        raise InputError(MALFORMED)
    if len(plain) > MAX_WORDS:
        raise InputError(f"{len(plain) // 2 + 1} numbers, over the limit of {MAX_NUMBERS}")
    return list(plain)


def is_expression(text: str) -> bool:
    """Whether the text is meant as arithmetic, be it well formed or not."""
    return re.fullmatch(r"(what is)?[\Wx]*\d[\d\Wx]*", text.strip().lower()) is not None


@dataclasses.dataclass(frozen=True)
class ExpressionVocabulary(Vocabulary):
    graph_tokenizer = "glt_tf.tasks.arithmetic.served:GraphExpressions"

    words: tuple[str, ...] = (PADDING, UNKNOWN, *SYMBOLS)
    answers: tuple[str, ...] = tuple(map(str, range(MAX_VALUE + 1)))
    stop_words: tuple[str, ...] = ()

    def encode(self, text: str) -> Encoded:
        return Encoded([[self.ids[symbol] for symbol in split_expression(text)]], ())
