"""Puts a question's number in a key's unit, or says why the two cannot be compared."""

import itertools
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.data import dates, units
from glt_tf.data.quantities import COMMA, DATE, POINT, TIME, Quantities, Quantity, read_ways
from glt_tf.data.units import Number
from glt_tf.tasks.any_scene.language.numbers import DATED, Said
from glt_tf.tasks.any_scene.scene import Column

# A key without a unit is taken to be in one of these, if the question is.
_PLAIN = (*units.CURRENCIES, "year", "degree", "dB")
_USUAL = ("kg", "m")  # Likewise, if the number is of the values' size.
_DATED = re.compile(r"(?i)date|time|created|updated|born|due\b|expir")
_SCALED = re.compile(r"(?i)\W000s?\b|\b(thousands|millions|billions)\b")


class Bound(NamedTuple):
    """The values that equal a number: all of June equals "June 2031".

    Attributes:
        fit: 1 if the number has a unit that suits the key's, 0 without one, and -1 otherwise.
        obstacle: Why an answer must not rest on this comparison.
        doubt: A warning, where a unit was guessed.
    """

    low: Number
    high: Number
    fit: int = 0
    obstacle: str | None = None
    doubt: str | None = None


def bound(said: Said, text: str, column: Column) -> Bound:
    """In the unit of the column's `numbers`. `text` is the number as it was typed."""
    values = column.quantities
    if values is None:
        obstacle = f"The scene does not record {column.lacking}."
        return Bound(said.amount, said.amount + said.span - 1, -1, obstacle)
    try:
        if said.kind == DATED or (not said.unit and DATE in values.units):
            return _stretch(said, text, column, values)
        amount, unit, doubt = _quantity(said, text, column, values)
    except InputError as error:
        return Bound(said.amount, said.amount, _likeness(said, column), str(error))
    if (converted := units.convert(amount, unit, column.unit)) is None:
        return Bound(amount, amount, -1, str(_incomparable(text, column, values)))
    return Bound(converted, converted + said.span - 1, int(bool(said.unit and unit)), None, doubt)


def _likeness(said: Said, column: Column) -> int:
    """The `fit` of a number that has an obstacle, by which the reader can still find its key."""
    if column.unit in (DATE, TIME):
        return 1 if said.unit == column.unit else -1
    return -1 if said.unit and column.unit else 0


def _quantity(
    said: Said, text: str, column: Column, values: Quantities
) -> tuple[Number, str, str | None]:
    """The number in one of the column's units, with any doubt."""
    amount, (one, other) = said.amount, read_ways(said.typed)
    if values.way == COMMA and one and other and one != other:
        if "," in said.typed:
            raise InputError(f'"{said.typed}" is unclear, as {column.name} has decimal commas.')
        amount = other.amount
    _require_same_scale(said, text, column, values)
    if not said.unit:
        if values.units[1:] or values.units[0] in (TIME, units.DURATION):
            raise InputError(f'"{text}" needs a unit: {_described(column, values)}.')
        return amount, values.units[0], None
    meanings, taken = units.meanings(said.unit), f'Took {column.name} to be in "{said.unit}".'
    if values.units == [""]:
        if not _is_likely(amount, meanings, values):
            raise InputError(
                f"The scene does not say in which unit {column.name} is, "
                f'so it cannot be compared with "{text}".'
            )
        return amount, "", taken
    for meaning, own in itertools.product(meanings, values.units):
        # A rate such as "$18 per hour" may leave out its second part on either side.
        if meaning == own or own in meaning.split()[:1] or meaning in own.split()[:1]:
            return amount, own, taken if len(meaning) > len(own) else None
    for meaning, own in itertools.product(meanings, values.units):
        if (converted := units.convert(amount, meaning, own)) is not None:
            return converted, own, None
    raise _incomparable(text, column, values)


def _require_same_scale(said: Said, text: str, column: Column, values: Quantities) -> None:
    """A key may hold dates as numbers, such as 20310601, or count in thousands."""
    is_year = _DATED.search(column.name) and dates.read_period(said.typed)
    if is_year and all(x.amount > 10**7 for x in values.items if x):
        raise InputError(f"{column.name} holds numbers, not dates. Write them as 2031-06-01.")
    is_scaled = _SCALED.search(column.name)
    if is_scaled and (said.unit or all(said.amount > x.amount for x in values.items if x)):
        raise InputError(f'"{text}" is unclear, as {column.name} is scaled.')


def _is_likely(amount: Number, meanings: Sequence[str], values: Quantities) -> bool:
    """Whether a key of bare numbers is in the question's unit, as another is unlikely."""
    sizes = [abs(Fraction(item.amount)) for item in values.items if item]
    low, high, unit = min(sizes), max(sizes), meanings[0].partition(" ")[0]
    asked = abs(Fraction(amount))
    is_near = low <= 3 * asked and asked <= 3 * high
    if unit == "%":
        return high > 1  # Otherwise they may be fractions.
    if unit in _USUAL or not units.is_unit(unit):
        return is_near
    return unit in _PLAIN or (is_near and high <= 10 * low)


def _stretch(said: Said, text: str, column: Column, values: Quantities) -> Bound:
    """A date or a time. Without a zone, it is on the values' own clock."""
    found = _moment(said, text, column, values)
    items = [item for item in values.items if item and item.unit == found.unit]
    low, span = found.amount, found.span
    if said.span > 1:
        last = dates.read_period(str(said.amount + said.span - 1))
        span = last.start + last.span - int(low) if last else span
    if long := next((x for x in items if x.span > span and 0 <= low - x.amount < x.span), None):
        value = column.values[values.items.index(long)][0]
        raise InputError(f'The {column.name} "{value}" is not exact enough for "{text}".')
    zones = [item.zone for item in items if item.zone is not None]
    if found.zone is not None and not zones:
        raise InputError(f"The scene does not record the time zone of {column.name}.")
    zone = found.zone if found.zone is not None else zones[0] if zones else 0
    shifts = [(x.amount, x.amount - x.zone + zone) for x in items if x.zone is not None]
    edges = () if found.zone is not None else (low, low + span)
    if any((own < edge) != (shifted < edge) for own, shifted in shifts for edge in edges):
        raise InputError(f'"{text}" needs a time zone, as {column.name} has several.')
    return Bound(low - zone, low - zone + span - 1, 1)


def _moment(said: Said, text: str, column: Column, values: Quantities) -> Quantity:
    ways = dates.read_moments(said.typed)
    if not any(ways) and said.unit == DATE and DATE in values.units:
        years = {dates.year_of(int(x.amount)) for x in values.items if x and x.unit == DATE}
        if len(years) > 1:
            raise InputError(f'"{text}" needs a year, as {column.name} has several.')
        ways = dates.read_moments(f"{said.typed} {years.pop()}")
    if all(ways) and ways[POINT] != ways[COMMA] and values.way is None:
        raise InputError(f'"{text}" may have its day or its month first.')
    moment = ways[values.way or POINT] or ways[POINT] or ways[COMMA]
    found = Quantity.of(moment or dates.read_period(said.typed))
    if not found or found.unit != column.unit:
        raise _incomparable(text, column, values)
    return found


def _incomparable(text: str, column: Column, values: Quantities) -> InputError:
    return InputError(f'"{text}" cannot be compared: {_described(column, values)}.')


def _described(column: Column, values: Quantities) -> str:
    names = " or ".join(unit or "no unit" for unit in values.units[:4])
    return f'the key "{column.name}" is {"" if names.startswith("a ") else "in "}{names}'
