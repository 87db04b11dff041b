"""Reads a column's values as exact numbers, amounts of a unit, dates or times."""

import dataclasses
import datetime
import itertools
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from glt_tf.data import dates, units
from glt_tf.data.units import Number
from glt_tf.data.values import MAX_LENGTH, Value

DATE, TIME = "a date", "a time of day"  # the units of those, which count microseconds
# The two ways to write: 1,200.5 with the month first, and 1.200,5 with the day first.
POINT, COMMA = range(2)

_AMOUNT = re.compile(
    r"(?P<sign>[-+]?)(?:(?P<money>[A-Z]{0,2}[$\u00a3\u00a5\u20a9\u20ac\u20b9]|[A-Z]{3}) ?)?"
    r"(?P<minus>-?)(?P<digits>[0-9,.]*[0-9](?:[ '\u2019][0-9]{3}(?:[,.][0-9]+)?)*)"
    r"(?:[eE](?P<exponent>[-+]?[0-9]{1,2}))?"
    r"(?P<scale>(?:[kKM]|bn| thousand| million| billion)(?![\w/]))?"
    r" ?(?P<unit>\D*|\D+[23])"
)
_IN_TWO_UNITS = re.compile(r"([0-9]+) ?([A-Za-z]+) ?([0-9]+(?:\.[0-9]+)?) ?([A-Za-z]+)")
_FEET = re.compile(r"([0-9])['\u2019](?:[ -]?([0-9]{1,2}(?:\.[0-9]+)?)(?:\"|''|\u201d)?)?")
_DIGITS = re.compile(r"([1-9]\d{0,2}((,\d\d)*,\d{3}|(,\d{3})+)|\d*)(\.\d+)?")
_SWAPPED = str.maketrans(",.", ".,")
_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}


class Quantity(NamedTuple):
    amount: Number
    unit: str = ""
    span: int = 0  # of a date or a time. See `dates.Moment`.
    zone: int | None = None

    @classmethod
    def of(cls, moment: dates.Moment | None) -> "Quantity | None":
        return moment and cls(moment.start, DATE if moment.has_date else TIME, *moment[1:3])


Ways = tuple[Quantity | None, Quantity | None]  # what a value is, by `POINT` and by `COMMA`


def read_ways(value: Value) -> Ways:
    """ "1,200" and "03/04/2031" are one thing in each way, and "1,5" is nothing in the first."""
    found = None
    if isinstance(value, str):
        if len(value) > MAX_LENGTH or not any(map(str.isdigit, value)):
            return None, None
        one, other = map(Quantity.of, dates.read_moments(value))
        return (one, other) if one or other else _amounts(value)
    if isinstance(value, int):
        found = None if isinstance(value, bool) else Quantity(value)
    elif isinstance(value, datetime.date | datetime.time):
        found = Quantity.of(dates.Moment.of(value))
    elif isinstance(value, datetime.timedelta):
        found = Quantity(Fraction(value // dates.MICROSECOND, 10**6), units.DURATION)
    elif isinstance(value, float | Decimal):
        exact = Decimal(str(value))
        if exact.is_finite() and abs(exact.adjusted()) < MAX_LENGTH:
            found = Quantity(Fraction(exact))
    return found, found


def _amounts(text: str) -> Ways:
    text = re.sub(r"^\((.*)\)$", r"-\1", text.replace("\u2212", "-"))  # as accountants write a debt
    if feet := _FEET.fullmatch(text):
        text = f"{feet[1]} ft {feet[2] or 0} in"
    if parts := _IN_TWO_UNITS.fullmatch(text):
        return (total := _added(*parts.groups())), total
    if not (found := _AMOUNT.fullmatch(text)):
        return None, None
    money = units.meanings(found["money"])[0] if found["money"] else ""
    if money and money not in units.CURRENCIES:
        return None, None
    scale, rest = (found["scale"] or "").strip(), found["unit"]
    if money and rest in ("m", "B"):  # Without money, these are metres and bytes.
        scale, rest = rest, ""
    elif scale == "K" and not money and re.match(r"\d{4}", found["digits"]):
        scale, rest = "", "K"  # a lamp's 2700K
    unit = f"{money} {units.meanings(rest)[0]}".strip()
    factor = Fraction(10) ** (int(found["exponent"] or 0) + _SCALES.get(scale.lower(), 0))
    factor *= -1 if "-" in (found["sign"], found["minus"]) else 1
    digits = re.sub("[ '\u2019]", "", found["digits"])

    def read(digits: str) -> Quantity | None:
        is_valid = _DIGITS.fullmatch(digits)
        return Quantity(Fraction(digits.replace(",", "")) * factor, unit) if is_valid else None

    return read(digits), read(digits.translate(_SWAPPED))


def _added(whole: str, large: str, rest: str, small: str) -> Quantity | None:
    """ "1 lb 2 oz" and "1h 30m" are in their first unit."""
    for unit, other in itertools.product(units.meanings(large), units.meanings(small)):
        if unit != other and (part := units.convert(Fraction(rest), other, unit)) is not None:
            return Quantity(int(whole) + part, unit)
    return None


@dataclasses.dataclass(frozen=True)
class Quantities:
    """A column whose values have an order.

    Attributes:
        items: Each row's, or None where its value is missing or is no quantity.
        way: `POINT` or `COMMA`, if the column settles which way it is written.
        rival: The other reading, if the column leaves one open.
    """

    items: Sequence[Quantity | None]
    way: int | None = None
    rival: "Quantities | None" = None

    @cached_property
    def units(self) -> list[str]:
        return list(dict.fromkeys(item.unit for item in self.items if item))

    def amounts(self, unit: str) -> list[Number | None]:
        """None where a row cannot be put in that unit. Times are in UTC."""
        if self.units == [unit] and unit not in (DATE, TIME):
            return [item and item.amount for item in self.items]
        zones = {item.zone for item in self.items if item} - {None}
        usual = (zones.pop() or 0) if len(zones) == 1 else 0  # for a row that has none

        def amount(item: Quantity) -> Number | None:
            shift = 0 if not item.span else usual if item.zone is None else item.zone
            return units.convert(item.amount - shift, item.unit, unit)

        return [item and amount(item) for item in self.items]


def read_quantities(key: str, values: Sequence[Value]) -> Quantities | None:
    """None unless most of the known values are quantities.

    A value that can be read in two ways is read as the others are. A bare number has the unit
    that the key names, or else the only unit of the column.
    """
    if all(type(value) is int for value in values if value is not None):  # the commonest, quickly
        unit = units.unit_in_key(key)
        items = [Quantity(x, unit) if isinstance(x, int) else None for x in values]
        return Quantities(items) if any(items) else None
    ways = list(map(read_ways, values))
    if 2 * sum(map(any, ways)) <= sum(value is not None for value in values):
        return None
    if any(re.fullmatch(r"(2[5-9]|[3-9]\d):\d\d", str(value)) for value in values):
        return None  # Beside 59:30, 23:10 is no time of day, and may be minutes or hours.
    ways = _with_periods(values, ways)
    shown = {own.index(None) ^ 1 for own in ways if own.count(None) == 1}
    way = min(shown) if len(shown) == 1 else None
    first = Quantities(_reading(key, ways, way or POINT), way)
    if first.units[1:] and not _are_measures(first.units):
        return None
    if way is None and (shown or _is_open(ways)):
        other = Quantities(_reading(key, ways, COMMA))
        return dataclasses.replace(first, rival=other if other.items != first.items else None)
    return first


def read_loosely(values: Sequence[Value]) -> Quantities | None:
    """For values that are no plain quantities: "4th, Western", "59:30", or "June 9" of any year.

    None unless most of the known values are of one of those kinds.
    """
    texts = [value if isinstance(value, str) else str(value or "") for value in values]
    for read in (_as_duration, _as_day, _as_leading):
        items = list(map(read, texts))
        if sum(map(bool, items)) > 0.6 * sum(map(bool, texts)):
            return Quantities(items)
    return None


def _as_duration(text: str) -> Quantity | None:
    if not re.fullmatch(r"[0-9]{1,3}(:[0-5][0-9]){1,2}(\.[0-9]{1,3})?", text):
        return None
    parts = reversed(text.split(":"))
    return Quantity(sum(Fraction(x) * 60**n for n, x in enumerate(parts)), units.DURATION)


def _as_day(text: str) -> Quantity | None:
    is_worded = len(text) < 16 and not (text[:1].isdigit() and text[-1:].isdigit())
    return Quantity.of(dates.read_moments(f"{text} 2000")[0]) if is_worded else None


def _as_leading(text: str) -> Quantity | None:
    found = re.match(r"[0-9]{1,3}(,[0-9]{3})+(?![0-9])|[0-9]{1,15}(\.[0-9]+)?(?![0-9:/.])", text)
    return Quantity(Fraction(found[0].replace(",", ""))) if found else None


def _with_periods(values: Sequence[Value], ways: list[Ways]) -> list[Ways]:
    """Among dates, 2031 is a year. Among dates or among its like, "06.2031" is a month."""
    result = list(ways)
    has_dates = any(item and item.unit == DATE for own in ways for item in own)
    for row, (value, (item, _)) in enumerate(zip(values, ways, strict=True)):
        if item and item.unit != DATE:
            may_be = has_dates or (isinstance(value, str) and "." in value)
            if not (period := Quantity.of(dates.read_period(str(value)) if may_be else None)):
                return ways
            result[row] = period, period
    return result


def _reading(key: str, ways: Sequence[Ways], way: int) -> list[Quantity | None]:
    items = [own[way] or own[1 - way] for own in ways]
    written = {item.unit for item in items if item} - {"", DATE, TIME}
    unit = units.unit_in_key(key) or (written.pop() if len(written) == 1 else "")
    return [x._replace(unit=unit) if unit and x and not x.unit else x for x in items]


def _are_measures(found: Sequence[str]) -> bool:
    """Not so for addresses, such as "4 Oak Road", or for seats, such as "12A" and "14C"."""
    if "ampere" in found or "byte" in found:
        return all(units.convert(1, unit, found[0]) is not None for unit in found)
    known = [x for x in found if x in ("", DATE, TIME) or units.is_unit(x.split()[0])]
    return 2 * len(known) > len(found)


def _is_open(ways: Sequence[Ways]) -> bool:
    """Whether to doubt `POINT` where no value shows the way: for dates, and 1.200 beside 950."""
    pairs = [(one, other) for one, other in ways if one and other]
    sizes = [(max(a.amount, -a.amount), max(b.amount, -b.amount)) for a, b in pairs]
    has_hundreds = any(one == other and 100 <= one < 1000 for one, other in sizes)
    has_date = any(one != other and one.unit == DATE for one, other in pairs)
    return has_date or (has_hundreds and any(one < other for one, other in sizes))
