"""Reads a question's numbers, with their units, and its dates."""

import re
from collections.abc import Sequence

from glt_tf.data import dates, units
from glt_tf.data.quantities import DATE, TIME, read_ways
from glt_tf.data.units import Number
from glt_tf.tasks.any_scene.language import lexicon, tokens
from glt_tf.tasks.any_scene.language.context import Sentence
from glt_tf.tasks.any_scene.language.keys import scales_of
from glt_tf.tasks.any_scene.language.tokens import Token
from glt_tf.tasks.any_scene.language.words import CURRENCY_SIGNS, noun_forms
from glt_tf.tasks.any_scene.scene import Column

_FACTORS = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9, "bn": 10**9}
_FACTORS |= {"dozen": 12}
_LONGEST_DATE, _LONGEST_UNIT = 9, 3  # words


def read_date(said: Sentence, start: int) -> Token | None:
    """One in words, or without its year, is read only in a scene that has dates or times."""
    columns = said.context.dated
    if not (columns or said.words[start][0].isdigit()):
        return None
    for end in range(min(start + (_LONGEST_DATE if columns else 1), len(said.words)), start, -1):
        text = " ".join(said.words[start:end]).replace(" ,", ",")
        is_yearless = columns and not text.endswith(",") and any(dates.read_moments(f"{text} 2000"))
        if (moment := next(filter(None, dates.read_moments(text)), None)) or is_yearless:
            unit = TIME if moment and not moment.has_date else DATE
            own = tuple(column for column in columns if column.unit == unit)
            return Token(tokens.NUMBER, start, end, unit=unit, typed=text, columns=own)
    return None


def read_number(said: Sentence, start: int) -> Token | None:
    word = said.words[start]
    if word in lexicon.ORDINALS or re.fullmatch(r"\d+(st|nd|rd|th)", word):
        place = lexicon.ORDINALS.index(word) if word.isalpha() else int(word[:-2]) - 1
        return Token(tokens.ORDINAL, start, start + 1, number=place)
    if not (found := _amount(said, start)):
        is_sign = word == "%" or _money_at(said, start)
        return Token("", start, start + 1) if is_sign else None
    number, end = found
    token = Token(tokens.NUMBER, start, end, number=number, typed=" ".join(said.words[start:end]))
    token.unit = _money_at(said, start - 1)
    if token.unit and said.at(end) in ("m", "b"):
        token.number, end = number * 10 ** (6 if said.at(end) == "m" else 9), end + 1
    hints = [token.unit] if token.unit else []
    while not said.labels.key((said.at(end),)) and not said.labels.find((said.at(end),)):
        if unit := _unit_at(said, end):
            token.unit = token.unit or " ".join(unit)
        elif not scales_of(said.at(end)):
            break
        hints, end = [*noun_forms(said.at(end)), *hints], end + max(len(unit), 1)
    is_rate = said.at(end) in ("a", "an") and units.is_unit(said.at(end + 1))
    if is_rate or (said.at(end) == "per" and said.at(end + 1).isalpha()):
        token.unit, end = token.unit and f"{token.unit} per {said.at(end + 1)}", end + 2
    token.end = end
    _add_smaller(said, token)
    fitting = [s for h in hints for s in lexicon.SCALES if h in (*s.units, *s.more)]
    columns = said.labels.keys_with([*hints, *(key for scale in fitting for key in scale.keys)])
    alike = _measured_in(said, units.meanings(token.unit)) if token.unit else []
    if not token.unit and dates.read_period(token.typed) and _follows_time_word(said, start):
        alike = _measured_in(said, [DATE])
    token.columns = (*([c for c in columns if c in alike or not c.unit] or alike or columns),)
    token.label = fitting[0].keys[0] if fitting else None
    return token


def _amount(said: Sentence, start: int) -> tuple[Number, int] | None:
    """The number that begins there, and where it ends."""
    word, end = said.at(start), start + 1
    if word == "minus":
        found = _amount(said, end) if said.at(end) != "minus" else None
        return found and (-found[0], found[1])
    quantity = next(filter(None, read_ways(word)), None)
    number = quantity.amount if quantity and not quantity.unit and word[-1].isdigit() else None
    is_counted = said.at(start - 1) in ("than", "least", "exactly", "most")
    if word in lexicon.NUMBERS and (word != "one" or is_counted or _unit_at(said, end)):
        number = lexicon.NUMBERS.index(word)
    is_bound = said.at(start - 1) in ("than", "least", "most", "over", "under")
    if word in ("a", "an") and is_bound and said.context.measured and _unit_at(said, end):
        number = None if said.labels.find((said.at(end),)) else 1  # "over an hour"
    if (number := lexicon.ROUND_NUMBERS.get(word, number)) is None:
        return None
    if word.isalpha() and number >= 20 and said.at(end) in lexicon.NUMBERS[1:10]:
        number, end = number + lexicon.NUMBERS.index(said.at(end)), end + 1
    if factor := 1000 if said.at(end) == "k" and number < 1000 else _FACTORS.get(said.at(end)):
        number, end = number * factor, end + 1
        rest = _amount(said, end) if said.at(end).isalpha() and said.at(end) != "one" else None
        if rest and rest[0] < factor:  # "two hundred fifty"
            return number + rest[0], rest[1]
    return number, end


def _add_smaller(said: Sentence, token: Token) -> None:
    """As in "1 hour 30 minutes"."""
    rest = _amount(said, token.end) if token.unit else None
    if rest and (unit := _unit_at(said, rest[1])):
        for meaning in units.meanings(" ".join(unit)):
            if amount := units.convert(rest[0], meaning, units.meanings(token.unit)[0]):
                token.number, token.end = token.number + amount, rest[1] + len(unit)
                return


def _money_at(said: Sentence, index: int) -> str:
    """A sign, or a code such as "EUR" before a number."""
    word = said.at(index)
    is_code = len(word) == 3 and said.at(index + 1)[:1].isdigit()
    is_money = word in CURRENCY_SIGNS or (is_code and units.meanings(word)[0] in units.CURRENCIES)
    return word if is_money else ""


def _unit_at(said: Sentence, start: int) -> list[str]:
    """The words of the unit that begins there. A scene without quantities has only common ones."""
    word, following = said.at(start), said.at(start + 1)
    if word in ("", "per") or (word in ("in", "a") and following not in ("", ";")):
        return [word, following] if (word, following) == ("per", "cent") else []
    known = {unit for column in said.context.measured for unit in column.units}
    for end in range(min(start + _LONGEST_UNIT, len(said.words)), start, -1):
        text = " ".join(said.words[start:end])
        is_known = units.is_unit(text) or units.spelling(text) in known
        if said.context.measured and is_known and said.at(end - 1) != "per":
            return said.words[start:end]
    is_common = any(form in scale.units for form in noun_forms(word) for scale in lexicon.SCALES)
    return [word] if is_common else []


def _follows_time_word(said: Sentence, start: int) -> bool:
    """Whether a number such as 2031 may be a year. "Over 2000" is none."""
    return said.at(start - 1) in (
        "in",
        "during",
        "before",
        "after",
        "from",
        "to",
        "between",
        "and",
        *lexicon.BEFORE_DATE,
    )


def _measured_in(said: Sentence, wanted: Sequence[str]) -> list[Column]:
    return [
        column
        for column in said.context.measured
        if any(units.convert(1, one, own) is not None for one in wanted for own in column.units)
    ]
