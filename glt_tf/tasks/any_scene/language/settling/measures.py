"""Puts a key's values, and the numbers that they are compared with, in one unit."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data import dates, units
from glt_tf.data.quantities import COMMA, DATE, POINT, TIME, Quantities, Quantity, read_ways
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.scene import Column

Bound = tuple[Token, Token]  # a comparison, and its number
# A key without a unit is taken to be in one of these, if the question is.
_PLAIN = (*units.CURRENCIES, "year", "degree", "dB")
_USUAL = ("kg", "m")  # Likewise, if the number is of the values' size.
_DATED = re.compile(r"(?i)date|time|created|updated|born|due\b|expir")
_SCALED = re.compile(r"(?i)\W000s?\b|\b(thousands|millions|billions)\b")


def settle_units(tokens: Tokens) -> None:
    """A number that cannot be compared with its key gets an `obstacle`."""
    bounds: dict[Column, list[Bound]] = {x.columns[0]: [] for x in tokens if x.columns}
    for index, token in enumerate(tokens):
        if token.word == t.NUMBER:
            comparison = tokens.at(index - 1 - (tokens.at(index - 1).word == "than"))
            if comparison.columns and comparison.columns[0].quantities:
                bounds[comparison.columns[0]].append((comparison, token))
            elif token.unit and not comparison.lacking:
                token.obstacle = f'The scene has nothing to compare "{token.text}" with.'
    for column, own in bounds.items():
        if column.quantities:
            try:
                _settle(tokens, column, column.quantities, own)
            except InputError as error:
                own[0][1].obstacle = str(error)


def _settle(tokens: Tokens, column: Column, values: Quantities, bounds: Sequence[Bound]) -> None:
    # The first number of "between 1 and 2 kg" has the second's unit.
    shared = next((number.unit for _, number in bounds if number.unit), "")
    asked = [_quantity(number, number.unit or shared, column, values) for _, number in bounds]
    unit = asked[0].unit if asked else _commonest_unit(values, tokens.named())
    plain = bounded = column if unit == column.unit else column.in_unit(unit)
    if unit in (DATE, TIME) and asked and asked[0].zone is None:
        bounded = column.in_unit(unit, is_local=True)
    for (comparison, number), quantity in zip(bounds, asked, strict=True):
        amount = units.convert(quantity.amount - (quantity.zone or 0), quantity.unit, unit)
        if amount is None:
            raise InputError(f'"{number.text}" cannot be compared with "{bounds[0][1].text}".')
        number.number = amount
        if quantity.span:
            bounded = _within(bounded, number, quantity.span, comparison.order)
    is_bound = {comparison for comparison, _ in bounds}
    for token in tokens:
        if token.columns and token.columns[0] is column:
            token.columns = (bounded if token in is_bound or token.word in t.KEYS else plain,)


def _within(column: Column, number: Token, span: int, order: lexicon.Order | None) -> Column:
    """ "After June" is after its end, and all of June is "in June".

    A value that is longer than the question's date and holds it is neither before it nor after.
    """
    start = number.number
    if order in (lexicon.GREATER, (0, 1, 1)):
        number.number = start + span - 1

    def placed(column: Column) -> Column:
        assert column.quantities and column.numbers is not None
        numbers = column.numbers.copy()
        for row, item in enumerate(column.quantities.items):
            if item and item.span > span and numbers[row] <= start < numbers[row] + item.span:
                numbers[row] = np.nan
            elif order == lexicon.EQUAL and start <= numbers[row] < start + span:
                numbers[row] = start
        return dataclasses.replace(
            column, numbers=numbers, rival=column.rival and placed(column.rival)
        )

    return placed(column)


def _commonest_unit(values: Quantities, named: Collection[int]) -> str:
    """Of the objects that the question names, so that two prices in euros compare among dollars."""
    items = [x for row, x in enumerate(values.items) if x and row in named] or values.items
    return collections.Counter(item.unit for item in items if item).most_common(1)[0][0]


def _quantity(number: Token, unit: str, column: Column, values: Quantities) -> Quantity:
    """The number in one of the column's units."""
    if unit in (DATE, TIME) or (not unit and DATE in values.units):
        return _moment(number, column, values)
    amount, (one, other) = number.number, read_ways(number.typed)
    if values.way == COMMA and one and other and one != other:
        if "," in number.typed:
            raise InputError(f'"{number.typed}" is unclear, as {column.name} has decimal commas.')
        amount = other.amount
    _require_same_scale(number, unit, column, values)
    if not unit:
        if values.units[1:] or values.units[0] in (TIME, units.DURATION):
            raise InputError(f'"{number.text}" needs a unit: {_described(column, values)}.')
        return Quantity(amount, values.units[0])
    meanings = units.meanings(unit)
    if values.units == [""]:
        _assume(number, meanings, column, values)
        return Quantity(amount)
    for meaning, own in itertools.product(meanings, values.units):
        if _is_same(meaning, own):
            if len(meaning) > len(own):
                number.doubt = f'Took {column.name} to be in "{unit}".'
            return Quantity(amount, own)
    for meaning, own in itertools.product(meanings, values.units):
        if (converted := units.convert(amount, meaning, own)) is not None:
            return Quantity(converted, own)
    raise _incomparable(number, column, values)


def _require_same_scale(number: Token, unit: str, column: Column, values: Quantities) -> None:
    """A key may hold dates as numbers, such as 20310601, or count in thousands."""
    is_year = _DATED.search(column.name) and dates.read_period(number.typed)
    if is_year and all(x.amount > 10**7 for x in values.items if x):
        raise InputError(f"{column.name} holds numbers, not dates. Write them as 2031-06-01.")
    is_scaled = _SCALED.search(column.name)
    if is_scaled and (unit or all(number.number > x.amount for x in values.items if x)):
        raise InputError(f'"{number.text}" is unclear, as {column.name} is scaled.')


def _is_same(one: str, other: str) -> bool:
    """A rate such as "$18 per hour" may leave out its second part on either side."""
    return one == other or other in one.split()[:1] or one in other.split()[:1]


def _assume(number: Token, meanings: Sequence[str], column: Column, values: Quantities) -> None:
    """Takes a key of bare numbers to be in the question's unit, where another is unlikely."""
    sizes = [abs(Fraction(item.amount)) for item in values.items if item]
    low, high, unit = min(sizes), max(sizes), meanings[0].partition(" ")[0]
    asked = abs(Fraction(number.number))
    is_near = low <= 3 * asked and asked <= 3 * high
    if unit == "%":
        is_likely = high > 1  # Otherwise they may be fractions.
    elif unit in _USUAL or not units.is_unit(unit):
        is_likely = is_near
    else:
        is_likely = unit in _PLAIN or (is_near and high <= 10 * low)
    if not is_likely:
        raise InputError(
            f"The scene does not say in which unit {column.name} is, "
            f'so it cannot be compared with "{number.text}".'
        )
    number.doubt = f'Took {column.name} to be in "{number.unit or unit}".'


def _moment(number: Token, column: Column, values: Quantities) -> Quantity:
    ways = dates.read_moments(number.typed)
    if not any(ways) and number.unit == DATE and DATE in values.units:
        years = {dates.year_of(int(x.amount)) for x in values.items if x and x.unit == DATE}
        if len(years) > 1:
            raise InputError(f'"{number.text}" needs a year, as {column.name} has several.')
        ways = dates.read_moments(f"{number.typed} {years.pop()}")
    if all(ways) and ways[POINT] != ways[COMMA] and values.way is None:
        raise InputError(f'"{number.text}" may have its day or its month first.')
    moment = ways[values.way or POINT] or ways[POINT] or ways[COMMA]
    found = Quantity.of(moment or dates.read_period(number.typed))
    if not found or found.unit not in values.units:
        raise _incomparable(number, column, values)
    if found.zone is not None and all(x.zone is None for x in values.items if x):
        raise InputError(f"The scene does not record the time zone of {column.name}.")
    return found


def _incomparable(number: Token, column: Column, values: Quantities) -> InputError:
    sign = number.unit if number.unit in units.CURRENCIES and number.unit not in number.text else ""
    return InputError(f'"{sign}{number.text}" cannot be compared: {_described(column, values)}.')


def _described(column: Column, values: Quantities) -> str:
    names = " or ".join(unit or "no unit" for unit in values.units[:4])
    return f'the key "{column.name}" is {"" if names.startswith("a ") else "in "}{names}'
