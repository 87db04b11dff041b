"""Splits questions and labels into words, and knows English words' forms."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import TypeVar

from glt_tf.core.errors import InputError
from glt_tf.data import dates
from glt_tf.data.tokenizer import SPELLINGS

Phrase = tuple[str, ...]

MAX_CHARACTERS, MAX_WORDS = 2000, 64
CURRENCY_SIGNS = "$\u00a3\u00a5\u20a9\u20ac\u20b9"
# What two forms of a word have in common. The reader's graph runs this too.
STEM = (r"^(\pL{3,}?)(ies|ied|es|ed|ing|est|er|s|e|y)$", r"\1")
_STEM = re.compile(STEM[0].replace(r"\pL", r"[^\W\d_]"))
_NUMBER = r"(?:(?<![\w.])-)?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\w)\.\d+)"
_WITH_COMMA = r"(?<![\d,])(?:\d{1,3}(?:\.\d{3})+,\d+|\d+,\d\d?|\d{1,3}(?:\.\d{3}){2,})(?!,?\d)"
_LETTERS = r"[^\W\d_]+\d*(?:[+#]+(?!\w)|-(?![\w-]))?"  # "A+"
FRACTION = r"(?<![\d/])[1-9]/[1-9]\d?(?![\d/])"
_NUMBER = f"(?:{FRACTION}|{_NUMBER})"
_WORD = rf"{dates.WORD}|{_WITH_COMMA}|{_NUMBER}(?:st|nd|rd|th|(?<=0)s\b)?|n't\b|'[a-z]{{1,2}}\b"
_IN_LABEL = re.compile(rf"{_WORD}|{_LETTERS}|[%#]")
_IN_QUESTION = re.compile(rf"{_WORD}|{_LETTERS}|[%#;:,.?<>={CURRENCY_SIGNS}]")
_SPACINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("\u2019", "'"),
        ("\u2212", "-"),
        (r"(?<=[a-z]{2})(?=[A-Z][a-z])", " "),  # "batteryLevel"
        (r"(?i)(?<=\w)n't\b", " n't"),
        (r"(?<=\w)'S\b", "'s"),
        (r"(?<!\w)'", " "),
        (r"(?i)(?<=\d) ?([ap])\.m\b\.?", r" \1m"),
        (rf"(?<!\S)-([{CURRENCY_SIGNS}])(?=\d)", r"\1-"),
        ("!=|\u2260", " not = "),
        ("\u2264", "<="),
        ("\u2265", ">="),
    )
]
_FORMS = {"people": "person", "police": "policeman", "cattle": "cow"}
_SHORT, _CACHED = 48, 1 << 15  # characters, and texts
_Result = TypeVar("_Result")


class _Cache(dict[str, _Result]):
    def __init__(self, function: Callable[[str], _Result]) -> None:
        self._function = function

    def __missing__(self, text: str) -> _Result:
        result = self._function(text)
        if len(self) >= _CACHED:
            self.clear()
        if len(text) <= _SHORT:
            self[text] = result
        return result


def cached_if_short(function: Callable[[str], _Result]) -> Callable[[str], _Result]:
    """A cache that long texts cannot make large. A hit runs no Python."""
    return _Cache(function).__getitem__


def question_words(text: str) -> Phrase:
    """In lower case, with signs and punctuation as words, but none at the end."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
    words = split_words(text.rstrip(" \t\r\n?.!;"))
    if not any(map(str.isalnum, "".join(words))):
        raise InputError("the question is empty")
    if len(words) > MAX_WORDS:
        raise InputError(f"{len(words)} words, over the limit of {MAX_WORDS}")
    return words


@cached_if_short
def split_words(text: str) -> Phrase:
    if " " in text and text.isascii() and not re.search("[0-9]", text):  # No rule spans a space.
        return tuple(itertools.chain.from_iterable(map(split_words, text.split(" "))))
    return tuple(map(_usual, _IN_QUESTION.findall(_spaced(text))))


@cached_if_short
def label_words(label: str) -> Phrase:
    """ "batteryLevel" and "battery_level" are both two words."""
    return tuple(map(_usual, _IN_LABEL.findall(_spaced(label))))


def _spaced(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _SPACINGS:
        text = pattern.sub(replacement, text)
    return text


def _usual(word: str) -> str:
    """In lower case, and without the accents of Latin letters."""
    word = word.lower()
    if not word.isascii():
        word = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", word))
    return SPELLINGS.get(word, word)


@cached_if_short
def stem(word: str) -> str:
    return _STEM.sub(STEM[1], word)


@cached_if_short
def lemmas(word: str) -> Mapping[str, tuple[str, ...]]:
    """By part of speech, such as "NOUN". Empty for a word that is not in the dictionary."""
    import lemminflect  # Its tables take a moment to load.

    found: Mapping[str, tuple[str, ...]] = lemminflect.getAllLemmas(word)
    return found


@cached_if_short
def noun_forms(word: str) -> tuple[str, ...]:
    """The word, then what it may be the plural of."""
    known = lemmas(word).get("NOUN", ())
    if not known and word.endswith("s") and len(word) > 3:
        known = (word[:-1], word.removesuffix("es"), re.sub("ies$", "y", word))
    elif not known:
        known = (re.sub("men$", "man", word),)
    return tuple(dict.fromkeys([word, *known, _FORMS.get(word, word)]))


@cached_if_short
def verb_of(word: str) -> str | None:
    """The verb that the word is a form of. One outside the dictionary needs its ending."""
    if found := lemmas(word):
        return found.get("VERB", (None,))[0]
    root = re.sub("(ing|ed)$", "", word)
    return root if root != word and len(root) > 2 else None
