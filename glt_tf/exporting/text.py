"""`data.tokenizer` in TensorFlow's core ops. A test holds the two to the same results."""

import functools
import pkgutil
import sys
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from glt_tf.data import spelling
from glt_tf.data.tokenizer import (
    MAX_SENTENCES,
    MAX_TEXT_BYTES,
    MAX_WORDS,
    SPELLINGS,
    UNKNOWN,
    Vocabulary,
)

EMPTY = "the question is empty"
_NOT_KNOWN, _SENTENCE_END = -1, -2
# Applied in order. RE2 cannot look ahead, so \x01 stands for a full stop before a digit.
_REWRITES = (
    (r"\x01", " "),
    (r"\b's\b", " is"),
    (r"\.(\p{Nd})", "\x01\\1"),
    (r"[;?!.]", " ; "),
    (r"(^|[^\pL\pN])(\p{Nd}+)\x01(\p{Nd}+)", r"\1 \2.\3 "),
    (r"[^\pL\pN\pM;. ]+", " "),
)


class Tokenized(NamedTuple):
    tokens: tf.Tensor  # int32 [batch, sentences, words]; a faulty row is the one token UNKNOWN
    unknown_words: tf.Tensor  # string [batch], separated by spaces
    error: tf.Tensor  # string [batch], empty for a good row
    corrections: tf.Tensor  # string [batch], each TYPED>READ, separated by spaces
    places: tf.Tensor  # like `tokens`: how many of the question's words come before each


class GraphTokenizer(tf.Module):
    """Questions, as strings [batch], to a model's token ids."""

    def __init__(self, vocabulary: Vocabulary, correct: bool = True) -> None:
        super().__init__()
        self._speller = (
            GraphSpeller(vocabulary.speller) if correct and vocabulary.speller.words else None
        )
        self._spellings = lookup_table(SPELLINGS, "")
        ids = dict(vocabulary.ids)
        # Characters are normalised one by one, which leaves accents uncombined.
        ids |= {unicodedata.normalize("NFD", word): id_ for word, id_ in ids.items()}
        self._ids = lookup_table(ids | {";": _SENTENCE_END}, _NOT_KNOWN)
        self._unknown = ids[UNKNOWN]
        plain = {c: _plain(c) for c in map(chr, range(sys.maxunicode)) if c.isprintable()}
        self._characters = lookup_table({c: text for c, text in plain.items() if text != c}, "")

    def __call__(self, questions: tf.Tensor, max_sentences: int = MAX_SENTENCES) -> Tokenized:
        batch = tf.size(questions)
        is_long = tf.strings.length(questions) > MAX_TEXT_BYTES
        text, valid = self._normalize(tf.where(is_long, "", questions))
        for pattern, replacement in _REWRITES:
            text = tf.strings.regex_replace(text, pattern, replacement)
        split = tf.raw_ops.StringSplitV2(input=text + " ;", sep="")
        usual, row = self._spellings.lookup(split.values), tf.cast(split.indices[:, 0], tf.int32)
        words = tf.where(usual == "", split.values, usual)
        ids = self._ids.lookup(words)
        odd = tf.where(ids == _NOT_KNOWN)
        read = typed = tf.gather_nd(words, odd)
        if self._speller:
            read = tf.cond(tf.size(odd) > 0, functools.partial(self._speller, typed), lambda: typed)
        read_ids = self._ids.lookup(read)
        ids = tf.tensor_scatter_nd_update(ids, odd, read_ids)
        ends = ids == _SENTENCE_END
        sentence = tf.cumsum(tf.cast(ends, tf.int32), exclusive=True)  # through the whole batch
        sentence_row = tf.boolean_mask(row, ends)

        spoken = tf.math.segment_sum(tf.cast(~ends, tf.int32), sentence)
        sentences = tf.math.segment_sum(tf.sign(spoken), sentence_row)
        longest = tf.math.segment_max(spoken, sentence_row)
        error = first_error(
            (is_long, f"the text is over the limit of {MAX_TEXT_BYTES:,} bytes"),
            (~valid, "the question is not valid UTF-8"),
            (sentences == 0, EMPTY),
            (sentences > max_sentences, f"over the limit of {max_sentences} sentences"),
            (longest > MAX_WORDS, f"a sentence is over the limit of {MAX_WORDS} words"),
        )
        good = tf.gather(error == "", row)
        kept = tf.where(good & (ids > 0))
        before = tf.cumsum(tf.cast(~ends, tf.int32), exclusive=True)
        before -= tf.gather(tf.math.segment_min(before, row), row)
        tokens, places = (
            _arrange(batch, *(tf.gather_nd(x, kept) for x in (values, row, sentence)))
            for values in (ids, before)
        )
        empty = tf.cast(tf.where(tokens[:, 0, 0] == 0), tf.int32)
        tokens = tf.tensor_scatter_nd_update(
            tokens, tf.pad(empty, [[0, 0], [0, 2]]), tf.fill([tf.shape(empty)[0]], self._unknown)
        )

        def listed(texts: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
            own = tf.where(chosen & tf.gather_nd(good, odd))
            pair = (tf.gather_nd(x, own) for x in (texts, tf.gather_nd(row, odd)))
            return tf.strings.unsorted_segment_join(*pair, batch, " ")

        unknown = listed(typed, read_ids == _NOT_KNOWN)
        return Tokenized(tokens, unknown, error, listed(typed + ">" + read, read != typed), places)

    def _normalize(self, questions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The questions in NFKC and lower case, and whether each is valid UTF-8."""
        rows = tf.where(~tf.strings.regex_full_match(questions, r"[\x00-\x7f]*"))
        text, valid = tf.strings.lower(questions), tf.ones_like(questions, tf.bool)

        def beyond_ascii() -> tuple[tf.Tensor, tf.Tensor]:
            given = tf.gather_nd(questions, rows)
            repaired = tf.strings.unicode_transcode(given, "UTF-8", "UTF-8")
            characters = tf.strings.unicode_split(repaired, "UTF-8")
            changed = self._characters.lookup(characters.values)
            changed = tf.where(changed == "", characters.values, changed)
            plain = tf.strings.reduce_join(characters.with_values(changed), axis=1)
            plain = tf.strings.regex_replace(plain, r"([\pL\pN\pM])'s\b", r"\1 is")
            return (
                tf.tensor_scatter_nd_update(text, rows, plain),
                tf.tensor_scatter_nd_update(valid, rows, repaired == given),
            )

        result: tuple[tf.Tensor, tf.Tensor]
        result = tf.cond(tf.size(rows) > 0, beyond_ascii, lambda: (text, valid))
        return result


class GraphSpeller(tf.Module):
    """`data.spelling.Speller`."""

    def __init__(self, speller: spelling.Speller) -> None:
        super().__init__()
        self._words, self._none = tf.constant([*speller.words, ""]), len(speller.words)
        self._index = lookup_table(speller.index, self._none)
        self._real = lookup_table(dict.fromkeys(["", *speller.spared_words()], 1), 0)

    def __call__(self, typed: tf.Tensor) -> tf.Tensor:
        """These unknown words, each corrected if it can be."""
        allowed = tf.strings.regex_full_match(typed, spelling.CORRECTABLE)
        allowed &= self._real.lookup(typed) == 0
        shorter = [
            tf.strings.regex_replace(typed, f"^(.{{{kept}}}).", r"\1")
            for kept in range(1, spelling.LONGEST)
        ]
        own = self._index.lookup(typed)
        near = tf.reduce_min(self._index.lookup(tf.stack(shorter)), axis=0)
        meant = tf.gather(self._words, tf.where(own < self._none, own, near))
        return tf.where(allowed & (meant != ""), meant, typed)


def graph_tokenizer(vocabulary: Vocabulary) -> GraphTokenizer:
    named = vocabulary.graph_tokenizer
    return (pkgutil.resolve_name(named) if named else GraphTokenizer)(vocabulary)


def first_error(*checks: tuple[tf.Tensor, tf.Tensor | str]) -> tf.Tensor:
    """For each row, the message of the first check that is true, or else ""."""
    error = tf.constant("")
    for failed, message in reversed(checks):
        error = tf.where(failed, message, error)
    return error


def _arrange(batch: tf.Tensor, ids: tf.Tensor, row: tf.Tensor, sentence: tf.Tensor) -> tf.Tensor:
    """Puts a run of tokens into [batch, sentences, words], leaving no sentence empty."""
    place = tf.range(tf.size(ids))
    sentence = tf.unique(sentence).idx
    word = place - tf.gather(tf.math.segment_min(place, sentence), sentence)
    sentence -= tf.gather(tf.math.segment_min(sentence, row), row)
    sizes = [tf.maximum(tf.reduce_max(index), 0) + 1 for index in (sentence, word)]
    return tf.scatter_nd(tf.stack([row, sentence, word], axis=1), ids, [batch, *sizes])


def _plain(character: str) -> str:
    return unicodedata.normalize("NFKC", character).lower().replace("\u2019", "'")


def lookup_table(entries: Mapping[str, int | str], default: int | str) -> tf.lookup.StaticHashTable:
    pairs = tf.lookup.KeyValueTensorInitializer(list(entries), list(entries.values()))
    return tf.lookup.StaticHashTable(pairs, default)
