"""Splits text into words, and knows English words' forms."""

import functools
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import TypeVar

from glt_tf.core.errors import InputError
from glt_tf.data import dates
from glt_tf.data.tokenizer import SPELLINGS

MAX_CHARACTERS = 2000
_DATE = r"\d{4}-\d\d-\d\d"
_NUMBER = r"(?:(?<![\w.])-)?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\w)\.\d+)"
_WORD = rf"{_DATE}|{_NUMBER}(?:st|nd|rd|th)?|[^\W\d_]+\d*(?:[+#]+(?!\w)|-(?![\w-]))?"  # "A+"
_WITH_COMMA = r"(?<![\d,])(?:\d{1,3}(?:\.\d{3})+,\d+|\d+,\d\d?|\d{1,3}(?:\.\d{3}){2,})(?!,?\d)"
CURRENCY_SIGNS = frozenset("$\u00a3\u00a5\u20a9\u20ac\u20b9")
_IN_QUESTION = re.compile(
    rf"{dates.WORD}|{_WITH_COMMA}|{_WORD}|'s\b|[;,<>=%{''.join(sorted(CURRENCY_SIGNS))}]"
)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"'s got\b", " has"),
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\b(is|are|was|were|do|does|did|has|have|had|could|would)n'?t\b", r"\1 not"),
        (r"\b(what|who|where|how|that|there|which)'?s\b|\b(it|he|she|here)'s\b", r"\1\2 is"),
        (r"\bno\. of\b|# of\b", "number of"),
        (r"'s\b(?= (being|getting|been)\b)", " is"),
        (r"\b(has|have)\b([^;?.]*?) got hold of\b", r"does\2 hold"),
        (r"^how\b(?=( is| are| the)\b.*\bcalled\b)", "what"),
        (r"\bwhat (material )?(makes up|(is|was) used to make)\b", "what is the material of"),
        (r"\b(an?|the) (image|picture|photo|photograph) of (?=an? )", ""),
        (r"(?<!whether) or not(?=[?.\s]*$)", ""),
        (r"!=|\u2260", " not = "),
        (r"\b(hundred|thousand) and\b(?= (?!a |the )\w+(ty|teen)\b)", r"\1"),
        (r"\bsame stuff\b", "same material"),
        (r"\bor (is it|are they|is he|is she)\b", "or"),
        (r"^one (?:of the )?([^;.?]+?) (is|has|does)\b(?=[^;.?]*[;.].)", r"there is a \1 that \2"),
        (r"(^|(?<=[.;?] ))one of the\b", "there is a"),
        (r"\b(made (?:of|from) [^;.?]*\bor) (?:of|from)\b", r"\1"),
        (
            r"^(?:there is an?|find the|look at the|consider the) ([^;.?]+)[;.]([^;.?]*?)"
            r"\b(?:it|they|he|she)\b",
            r"\2 the \1",
        ),
        (r"\b(has|have)\b( (?!we |you |got )[^;?.]*?) got\b", r"does\2 have"),
        (r"\b(has|have|had)\b(?=( not)? been\b| (the|any|a) [^;?.]* been\b)", "is"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'d\b", " would"),
        (r"'m\b", " am"),
        (r"(?<=\ws)'(?=\s+\w)", "'s"),
        (r"(?<=\d) ?([ap])\.m\b\.?", r" \1m"),
        (r"(?<!\S)-([$\u00a3\u20ac])(?=\d)", r"\1-"),
        (r"[?!\u2014]|(?<!\d):|:(?!\d\d)|\.(?!\d)|\s-\s", ";"),
        (r"[,;]\s*(right|correct|true|yes|no|yeah|yes or no|true or false)[;\s]*$", ""),
        (r",\s*(is|are|does|do|has|have) (not )?(it|they|he|she|there|we)( not)?[;\s]*$", ""),
    )
]
_FORMS = {"people": "person", "police": "policeman", "cattle": "cow"}
_SHORT = 48  # characters
_Result = TypeVar("_Result")


def cached_if_short(function: Callable[[str], _Result]) -> Callable[[str], _Result]:
    """A cache that long texts cannot make large."""
    cached = functools.lru_cache(1 << 15)(function)
    return functools.wraps(function)(lambda x: cached(x) if len(x) <= _SHORT else function(x))


def question_words(text: str) -> list[str]:
    """Lower-case words, with "," and ";" for pauses. A capital "A" stays, as it may be a label."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\u2212", "-")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    typed = _IN_QUESTION.findall(re.sub(r"(?<=\w)'S\b", "'s", text))
    is_shouted = text.isupper()
    words = [
        word if word == "A" and index and not is_shouted else _usual(word)
        for index, word in enumerate(typed)
    ]
    if not any(map(str.isalnum, "".join(words))):
        raise InputError("the question is empty")
    return words


@cached_if_short
def label_words(label: str) -> tuple[str, ...]:
    """ "batteryLevel" and "battery_level" are both two words."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", label))
    return tuple(map(_usual, re.findall(rf"{_WORD}|'s\b", spaced.replace("\u2019", "'"))))


def _usual(word: str) -> str:
    """In lower case, and without the accents of Latin letters."""
    word = word.lower()
    if not word.isascii():
        word = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", word))
    return SPELLINGS.get(word, word)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(rf"{_DATE}|{_NUMBER}", text))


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
    stem = re.sub("(ing|ed)$", "", word)
    return stem if stem != word and len(stem) > 2 else None


def inflect(lemma: str, tag: str) -> str:
    """`tag` is the Penn Treebank's, such as "VBN"."""
    import lemminflect

    return str(lemminflect.getInflection(lemma, tag)[0])


@cached_if_short
def is_participle(word: str) -> bool:
    verb = verb_of(word)
    return (
        verb is not None and word != verb and (word.endswith("ed") or word == inflect(verb, "VBN"))
    )
