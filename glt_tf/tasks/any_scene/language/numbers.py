"""Finds a question's numbers, with their units, and its dates. The reader says what they do."""

import itertools
import re
from collections.abc import Collection
from fractions import Fraction
from typing import NamedTuple

from text_to_num import text2num

from glt_tf.data import dates, units
from glt_tf.data.quantities import DATE, TIME, read_ways
from glt_tf.data.units import Number
from glt_tf.tasks.any_scene.language.words import CURRENCY_SIGNS, FRACTION, Phrase, cached_if_short

PLAIN, MEASURED, DATED, ORDINAL = range(4)
_FACTORS = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9, "bn": 10**9}
_FACTORS |= {"dozen": 12}
_AFTER_MONEY = {"m": 10**6, "b": 10**9}
_OTHERS = {"once": 1, "twice": 2, "dozen": 12}
_PLACES = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ORDINALS = _PLACES.split()
_MONTH = re.compile(dates.MONTH)
_LONGEST_DATE, _LONGEST_UNIT = 9, 3  # words


class Said(NamedTuple):
    """A number or a date, from the word `start` to before `end`.

    Attributes:
        typed: Its digits or its date, which the key that it is compared with may have to settle.
        span: How many whole numbers it stands for: 10 for "1990s".
    """

    start: int
    end: int
    kind: int
    typed: str
    amount: Number = 0
    unit: str = ""
    span: int = 1


def find_numbers(words: Phrase, known_units: Collection[str]) -> list[Said]:
    """`known_units` are the scene's, among which may be any word, such as "star"."""
    found: list[Said] = []
    start = 0
    while start < len(words):
        if _may_begin(words[start]) and (
            said := _date(words, start) or _number(words, start, known_units)
        ):
            found.append(said)
            start = said.end
        else:
            start += 1
    for index, (one, other) in enumerate(itertools.pairwise(found[:])):
        is_range = words[one.end : other.start] in (("and",), ("to",), ("or",), ())
        if is_range and (one.kind, other.kind) == (PLAIN, MEASURED):  # "between 1 and 2 kg"
            found[index] = one._replace(kind=MEASURED, unit=other.unit)
    return found


@cached_if_short
def _may_begin(word: str) -> bool:
    is_spelt = word in ("a", "an", "minus", *_ORDINALS) or _value(word) is not None
    return is_spelt or word[0].isdigit() or bool(_MONTH.fullmatch(word))


def _at(words: Phrase, index: int) -> str:
    return words[index] if 0 <= index < len(words) else ""


def _date(words: Phrase, start: int) -> Said | None:
    if not (words[start][0].isdigit() or _MONTH.fullmatch(words[start])):
        return None
    for end in range(min(start + _LONGEST_DATE, len(words)), start, -1):
        if words[end - 1] == ",":
            continue
        text = " ".join(words[start:end]).replace(" ,", ",").replace(" .", "")
        moment = next(filter(None, dates.read_moments(text)), None)
        if moment or any(dates.read_moments(f"{text} 2000")):
            unit = TIME if moment and not moment.has_date else DATE
            return Said(start, end, DATED, text, unit=unit)
    return None


def _number(words: Phrase, start: int, known_units: Collection[str]) -> Said | None:
    word = words[start]
    if word in _ORDINALS or re.fullmatch(r"[0-9]{1,9}(st|nd|rd|th)", word):
        place = _ORDINALS.index(word) + 1 if word.isalpha() else int(word[:-2])
        return Said(start, start + 1, ORDINAL, word, place)
    if re.fullmatch("[12][0-9]{2}0s", word):
        span = 100 if word.endswith("00s") and word < "2" else 10
        return Said(start, start + 1, PLAIN, word[:-1], int(word[:-1]), span=span)
    if word in ("a", "an") and _is_unit_of_one(_at(words, start + 1), known_units):  # "an hour"
        found: tuple[Number, int] | None = 1, start + 1
    else:
        found = _amount(words, start)
    if not found:
        return None
    amount, end = found
    typed, unit = " ".join(words[start:end]), _money(_at(words, start - 1))
    if unit and _at(words, end) in _AFTER_MONEY:
        amount, end = amount * _AFTER_MONEY[words[end]], end + 1
    own = _unit(words, end, known_units)
    unit, end = unit or " ".join(own), end + len(own)
    is_rate = _at(words, end) in ("a", "an", "per") and units.is_unit(_at(words, end + 1))
    if unit and is_rate:
        unit, end = f"{unit} per {words[end + 1]}", end + 2
    rest = _amount(words, end) if own else None
    if rest and (smaller := _unit(words, rest[1], ())):  # "1 hour 30 minutes"
        for meaning in units.meanings(" ".join(smaller)):
            if part := units.convert(rest[0], meaning, units.meanings(unit)[0]):
                amount, end = amount + part, rest[1] + len(smaller)
                break
    return Said(start, end, MEASURED if unit else PLAIN, typed, amount, unit)


def _amount(words: Phrase, start: int) -> tuple[Number, int] | None:
    """The number that begins there, and where it ends."""
    word, end = _at(words, start), start + 1
    if word == "minus" and _at(words, end) != "minus":
        found = _amount(words, end)
        return found and (-found[0], found[1])
    if (number := _value(word)) is None:
        return None
    while word.isalpha() and _at(words, end).isalpha() and _value(words[end]) is not None:
        if (longer := _value(" ".join(words[start : end + 1]))) is None:
            break
        number, end = longer, end + 1
    if re.fullmatch(FRACTION, _at(words, end)):  # "1 1/2"
        number, end = number + Fraction(words[end]), end + 1
    is_thousands = _at(words, end) == "k" and number < 1000
    if factor := 1000 if is_thousands else _FACTORS.get(_at(words, end)):
        return number * factor, end + 1
    return number, end


@cached_if_short
def _value(text: str) -> Number | None:
    if re.fullmatch(FRACTION, text):
        return Fraction(text)
    if text[-1:].isdigit():
        quantity = next(filter(None, read_ways(text)), None)
        return quantity.amount if quantity and not quantity.unit else None
    try:
        return _OTHERS.get(text) or (int(text2num(text, "en")) if len(text) > 2 else None)
    except ValueError:
        return None


def _money(word: str) -> str:
    """A sign, or a code such as "EUR"."""
    is_code = len(word) == 3 and units.meanings(word)[0] in units.CURRENCIES
    return word if is_code or (word and word in CURRENCY_SIGNS) else ""


def _is_unit_of_one(word: str, known_units: Collection[str]) -> bool:
    return bool(known_units) and len(word) > 2 and units.is_unit(word)


def _unit(words: Phrase, start: int, known_units: Collection[str]) -> Phrase:
    """The words of the unit that begins there."""
    word, following = _at(words, start), _at(words, start + 1)
    if word in ("", "per") or (word in ("in", "a") and following):
        return (word, following) if (word, following) == ("per", "cent") else ()
    for end in range(min(start + _LONGEST_UNIT, len(words)), start, -1):
        text = " ".join(words[start:end])
        is_known = units.is_unit(text) or units.spelling(text) in known_units
        if is_known and words[end - 1] not in ("per", "."):
            return words[start:end]
    return ()
