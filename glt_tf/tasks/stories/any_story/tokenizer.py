"""From texts to tokens, in TensorFlow's core ops, so that training and an export agree."""

from typing import NamedTuple

import tensorflow as tf

from glt_tf.data.tokenizer import SPELLINGS, UNKNOWN
from glt_tf.exporting.text import lookup_table
from glt_tf.tasks.stories.any_story import words
from glt_tf.tasks.stories.any_story.vocabulary import ENDING_SIZES, OpenVocabulary, entries
from glt_tf.tasks.stories.text import TITLE

_TOKEN = "|".join(
    (
        rf"{TITLE}\.|\b[ap]\.m\.?",
        r"\p{Sc}?\pN+(?:[:.,/]\pN+)*(?:%|\pL*)",
        r"['\x{2019}](?:s|t|ll|d|re|ve|m)\b",
        r"(?:\pL['\x{2019}]\pL{3})[\pL\pM]*|[\pL\pN\pM\x{200c}\x{200d}]+",  # O'Neil is one word.
        r"[^\s\pZ\x00]",
    )
)
_SHORT_FORMS = {"n't": "not", "wo": "will", "ca": "can", "'ll": "will", "'d": "would"}
_SHORT_FORMS |= {"'re": "are", "'ve": "have", "'m": "am"}
_TAGS = "dhotfpIHxqKR&,PLljWcsabBgzZwvNr"
# A token's shape is the last of these that fits it. Those from `_MARKS` on are punctuation.
_SHAPES = (
    *(r".*", r"\p{Lo}.*", r"\p{Lu}.*", r"\p{Lu}{2,}", r"\p{Lu}", r"\p{Ll}+(ed|ing|ly)"),
    *(r"\pN.*", r"\pN{1,2}", r"\pN+(st|nd|rd|th)", r"\pN+(:\pN+.*|[ap]m)", r"\p{Sc}.+"),
    *(r"[^\pL\pN]", r",", r":", r"[\"'\x{2018}-\x{201d}]", r"[()]", r"[;!]", r"\.", r"\?"),
)
_MARKS, _STOPS = 11, 16


class Tokens(NamedTuple):
    """An entry for each token of all the texts."""

    text: tf.Tensor  # the index of its text
    columns: tf.Tensor  # see `tokens`. [tokens, columns]
    bounds: tf.Tensor  # its first character in its text, and the one after its last. [tokens, 2]


class StoryTokenizer(tf.Module):
    """It looks words up, and leaves all of the reading to the model."""

    def __init__(self, vocabulary: OpenVocabulary) -> None:
        super().__init__()
        forms = list(entries(vocabulary.forms))
        self._unknown = vocabulary.ids[UNKNOWN]
        self._ids = lookup_table(vocabulary.ids, self._unknown)
        self._spellings = lookup_table(_SHORT_FORMS | SPELLINGS, "")
        self._tags = lookup_table({form: _TAGS.index(tag) + 1 for form, tag, _ in forms}, 0)
        self._lemmas = lookup_table({form: lemma for form, _, lemma in forms if lemma}, "")
        self._singulars = lookup_table(dict(entries(vocabulary.plurals)) | {"me": "i"}, "")
        male, female = ([x for (x,) in entries(y)] for y in (vocabulary.male, vocabulary.female))
        self._names = lookup_table(dict.fromkeys(male, 1) | dict.fromkeys(female, 2), 0)
        people = dict.fromkeys(words.MALE.split(), 5) | dict.fromkeys(words.FEMALE.split(), 6)
        people |= {"he": 5, "him": 5, "his": 5, "she": 6, "her": 6}
        self._people = lookup_table(people, 0)
        self._linking = lookup_table(dict.fromkeys(words.LINKING.split(), 1), 0)

    def __call__(self, texts: tf.Tensor) -> Tokens:
        marked = tf.strings.regex_replace(texts, r"\x00", " ")
        marked = tf.strings.regex_replace(marked, _TOKEN, "\x00\\0\x00")
        negation = r"(\pL)n\x00\x00(['\x{2019}]t\x00)"
        marked = tf.strings.regex_replace(marked, negation, "\\1\x00\x00n\\2")
        split = tf.raw_ops.StringSplitV2(input=marked, sep="\x00")  # Gaps and tokens alternate.
        text, place = tf.unstack(tf.cast(split.indices, tf.int32), 2, axis=1)
        sizes = tf.strings.length(split.values, "UTF8_CHAR")
        starts = sum_before(sizes, text)
        kept = tf.where(place % 2 == 1)[:, 0]
        text, bounds = (tf.gather(x, kept) for x in (text, tf.stack([starts, starts + sizes], 1)))
        distinct, which = tf.unique(tf.gather(split.values, kept))
        *looked_up, is_node = (tf.gather(x, which) for x in self._look_up(distinct))
        sentence = sum_before(tf.cast(looked_up[2] >= _STOPS, tf.int32), text)
        return Tokens(text, tf.stack([*looked_up, sentence, is_node], axis=1), bounds)

    def singular(self, typed: tf.Tensor) -> tf.Tensor:
        lower = regular = tf.strings.lower(typed, "utf-8")
        for pattern, ending in words.SINGULARS:
            regular = tf.strings.regex_replace(regular, pattern, ending)
        return _either(
            self._singulars.lookup(lower), tf.strings.regex_replace(regular, r"\x00", "")
        )

    def _look_up(self, typed: tf.Tensor) -> list[tf.Tensor]:
        """Each word's columns, but for `PART`."""
        lower = tf.strings.regex_replace(tf.strings.lower(typed, "utf-8"), r"(\pL)\.", r"\1")
        lower = tf.strings.regex_replace(lower, r"\x{2019}", "'")
        lower = _either(self._spellings.lookup(lower), lower)
        fits = tf.stack([tf.strings.regex_full_match(typed, x) for x in _SHAPES], axis=1)
        shape = tf.reduce_max(tf.cast(fits, tf.int32) * tf.range(len(_SHAPES)), axis=1)
        is_capital, named = fits[:, 2], self._names.lookup(lower)

        is_whole = (self._ids.lookup(lower) != self._unknown) | (named > 0)
        lemma = _either(self._lemmas.lookup(lower), tf.where(is_whole, lower, self.singular(lower)))
        word, stem = self._ids.lookup(lemma), _either(self._singulars.lookup(lower), lemma)

        gender = tf.zeros_like(word)
        for size in ENDING_SIZES:
            ending = self._names.lookup(
                tf.strings.regex_replace(lower, f"^.+(.{{{size}}})$", r"-\1")
            )
            gender = tf.where((ending > 0) & is_capital, ending + 2, gender)
        gender = tf.where((named > 0) & (is_capital | (word == self._unknown)), named, gender)
        gender = tf.maximum(gender, self._people.lookup(lemma))

        is_letter = fits[:, 4]  # as in "ward A"
        is_node = (shape < _MARKS) & ((self._linking.lookup(lower) == 0) | is_letter)
        hashes = [tf.strings.to_hash_bucket_fast(x, 2**31 - 2) + 1 for x in (lower, stem)]
        columns = word, self._tags.lookup(lower), shape, gender, *hashes, is_node
        return [tf.cast(x, tf.int32) for x in columns]


def sum_before(values: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """The sum of the earlier `values` within each one's run of sorted `groups`."""
    before = tf.cumsum(values, exclusive=True)
    return before - tf.gather(tf.math.segment_min(before, groups), groups)


def in_rows(values: tf.Tensor, rows: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """From [entries, size] and each one's row, in order, to [count, most in a row, size]."""
    place = sum_before(tf.ones_like(rows), rows)
    shape = [count, tf.maximum(tf.reduce_max(place), 0) + 1, values.shape[1]]
    return tf.scatter_nd(tf.stack([rows, place], axis=1), values, shape)


def _either(found: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
    return tf.where(found == "", otherwise, found)
