"""Chooses the number, date or time that a condition compares with, and says it."""

import datetime
from typing import NamedTuple

from glt_tf.tasks.any_scene.generator import english
from glt_tf.tasks.any_scene.generator.columns import Column, moment
from glt_tf.tasks.any_scene.generator.english import Dice, UnfitError, listed, split
from glt_tf.tasks.any_scene.tagged import Order


class Amount(NamedTuple):
    """It stands for all from `low` to `high`, as a month does for its days."""

    low: float
    high: float
    text: str
    sign: str = ""  # a currency's, which comes before
    preposition: str = ""


def holds(order: Order, number: float, low: float, high: float) -> bool:
    return bool(order[0 if number > high else 2 if number < low else 1])


def amount(dice: Dice, column: Column, own: float, order: Order, way: float, form: str) -> Amount:
    """One that `own` is in that order to. The same `way`, from 0 to 1, gives the same unit."""
    numbers = list(column.numbers.values())
    is_exact = not (order[0] or order[2])
    numbers = [x for x in numbers if holds(order, own, x, x)] or [own]
    for _ in range(6):
        near = dice.pick(numbers)
        if column.type == "date":
            found = _date(dice, column, int(near), way)
        elif column.type == "time":
            found = _time(dice, int(near if is_exact or dice.chance(0.3) else near // 60 * 60))
        elif column.type == "year" and is_exact and way < 0.2 and form == "on":
            start = near // 10 * 10
            found = Amount(start, start + 9, f"{start}s", "the", "in")
        elif column.type == "year":
            found = Amount(near, near, str(near), "", "in")
        elif form == "nth":
            found = Amount(near, near, english.nth(dice, int(near)))
        else:
            found = _number(dice, column, near, is_exact, way, form == "bare")
        if holds(order, own, found.low, found.high):
            return found
    raise UnfitError


def _number(
    dice: Dice, column: Column, near: float, is_exact: bool, way: float, is_bare: bool
) -> Amount:
    unit, factor, offset = column.unit, 1, 0
    units = unit.get("said", "")
    if "others" in unit and "stated" in column.marks and way < 0.15 and not is_exact:
        units, factor, offset = unit["others"][int(way * 1000) % len(unit["others"])]
    number = near * factor + offset
    if not is_exact and (factor != 1 or dice.chance(0.8)):
        number = float(f"{number:.{dice.pick((1, 2))}g}")
    number = int(number) if number == int(number) else round(number, 4)
    value = round((number - offset) / factor, 9)
    text = f"{number:,}" if dice.chance(0.3) else str(number)
    if isinstance(number, int) and number >= 10_000 and not number % 1000 and dice.chance(0.4):
        text = f"{number // 1000}k" if number < 10**6 else f"{number / 10**6:g} million"
    form = "{}"
    if units and way < (0.8 if "stated" in column.marks else 0.4):
        form = dice.pick(split(units))
    sign, _, after = form.partition("{}")
    if isinstance(number, int) and 0 <= number < 21 and not sign and after[:1] in ("", " "):
        text = english.counted(dice, number, 0.25)
    if number == 1 and len(after) > 4 and after.endswith("s") and "inch" not in after:
        text = text if is_bare else dice.pick((text, "an" if after == " hours" else "a"))
        after = after.replace("degrees", "degree") if "degree" in after else after[:-1]
    return Amount(value, value, text if is_bare else text + after, sign)


def _date(dice: Dice, column: Column, near: int, way: float) -> Amount:
    day = datetime.date.fromordinal(near)
    ends = min(column.numbers.values()), max(column.numbers.values())
    first, last = (datetime.date.fromordinal(int(end)).year for end in ends)
    is_short = first == last and way * 100 % 1 < 0.35  # The year goes without saying.
    if way < 0.35 and first != last:
        low, high = (datetime.date(day.year + x, 1, 1).toordinal() for x in (0, 1))
        return Amount(low, high - 1, str(day.year), "", "in")
    if way < 0.55:
        after = (day.replace(day=28) + datetime.timedelta(4)).replace(day=1).toordinal()
        form = "{B}" if is_short else dice.pick(("{B} {y}", "{B} {y}", "{b} {y}"))
        return Amount(near - day.day + 1, after - 1, moment("date", near, form), "", "in")
    form = dice.pick(listed("said_days" if is_short else "said_dates"))
    return Amount(near, near, moment("date", near, form), "", "on")


def _time(dice: Dice, minutes: int) -> Amount:
    form = dice.pick(listed("said_times" if minutes % 60 else "said_hours"))
    text = "noon" if minutes == 720 and dice.chance(0.6) else moment("time", minutes, form)
    return Amount(minutes, minutes, text, "", "at")
