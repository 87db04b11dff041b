"""A model's words. Its `answers` are all the texts that have a vector, and a word may mean one."""

import dataclasses
import re
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.photos import tags

if TYPE_CHECKING:
    from glt_tf.tasks.photos.generator.lexicon import Entry

NO_TEXT = "<none>"  # the first of the `answers`
MOST_KINDS = 6
LOOKED_FOR = 5  # the count from which a name helps to choose the boxes
# A PLACE is told from a box alone, and a CONDITION, such as the weather, from the look alone.
SORTS = NO_VALUE, QUALITY, PLACE, CONDITION = range(4)
# These part a question's words, here and in TensorFlow. \x01 stands for an apostrophe that stays.
SPACINGS = (
    ("\u2019", "'"),
    ("[\\x00-&(-+\\--/:-@\\[-`{-\\x7f\u00a0\u2000-\u206f]", "  "),
    (",", " , "),
    ("^(.*)$", r" \1 "),
    ("n't ", " n\x01t "),
    ("'([a-z][a-z]?) ", " \x01\\1 "),
    ("'", "  "),
    (" (what|who|where|there|that|he|she|how)s ", r" \1 's "),
    (" (is|are|does|do)nt ", r" \1 n't "),
    ("\x01", "'"),
    ("colour", "color"),
    ("^[ ,]+|[ ,]+$", ""),
)


def split_words(text: str) -> list[str]:
    text = text.lower()
    for pattern, replacement in SPACINGS:
        text = re.sub(pattern, replacement, text)
    return text.split()


def checked_words(question: str) -> list[str]:
    if (size := len(question.encode(errors="replace"))) > tags.MAX_BYTES:
        raise InputError(f"{size:,} bytes, over the limit of {tags.MAX_BYTES:,}")
    words = split_words(unicodedata.normalize("NFKC", question.encode(errors="ignore").decode()))
    if not any(map(str.isalnum, "".join(words))):
        raise InputError("the question is empty")
    if len(words) > tags.MAX_WORDS:
        raise InputError(f"{len(words)} words, over the limit of {tags.MAX_WORDS}")
    return words


@dataclasses.dataclass(frozen=True)
class Facts:
    """What the model holds of its texts beside their vectors. Each number of a text is its row.

    Attributes:
        meanings: The text that each word is read as. [words]
        counts: Above 0 for a name: how common it is. [texts]
        sorts: One of `SORTS`. [texts]
        keys: A value's key. [texts]
        kinds: The other names that fit whatever a name fits. [texts, MOST_KINDS]
    """

    meanings: np.ndarray
    counts: np.ndarray
    sorts: np.ndarray
    keys: np.ndarray
    kinds: np.ndarray

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, entries: Mapping[str, "Entry"], meanings: Mapping[str, str]
    ) -> "Facts":
        """A text without an entry gets zeros."""
        rows = {text: row for row, text in enumerate(vocabulary.answers)}
        counts, sorts, keys = np.zeros((3, len(rows)))
        kinds = np.zeros((len(rows), MOST_KINDS))
        for text, entry in entries.items():
            row, own = rows[text], [rows[kind] for kind in entry.kinds[:MOST_KINDS]]
            counts[row], sorts[row], keys[row] = entry.count, entry.sort, rows.get(entry.key, 0)
            kinds[row, : len(own)] = own
        meant = [rows.get(meanings.get(word, word), 0) for word in vocabulary.words]
        return cls(np.array(meant), counts, sorts, keys, kinds)
