"""Finds whether an answer rests on a value that is missing or cannot be compared.

The model is asked again with guesses in the place of such values: above and below all others, level
with those that the question is about, true and false, and fitting each of its words. If no guess
changes the answer, the answer stands.
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.decoding import Reading, Tag
from glt_tf.tasks.any_scene.language.keys import Key
from glt_tf.tasks.any_scene.sheet import Sheet

DEPENDS = "The answer depends on"  # how each reason begins
_PIVOTS = 2  # known values of a key that guesses are made from


class Trial(NamedTuple):
    sheet: Sheet
    reason: str  # for declining, should it get another answer


def trials(reading: Reading) -> Iterator[Trial]:
    if reading.scene.is_photo:
        return
    used: dict[Key, list[Tag]] = {reading.asked: []} if reading.uses_asked else {}
    definite = {x for tag in reading.tags if tag.phrase for x in range(tag.phrase[0], tag.end)}
    for tag in reading.tags:
        # "The blue thing" takes it that no other is blue.
        label = None if tag.start in definite else tag.label
        for key in (tag.key, tag.other_key, label.key if label else None):
            if key:
                used.setdefault(key, []).append(tag)
    for key, tags in used.items():
        if key.name in roles.KEYS or key not in reading.sheet.keys:
            continue
        place = reading.sheet.keys.index(key)
        if rival := key.column.rival:
            amounts = Key(rival, key.type).amounts
            row = int(np.argmax(~np.isnan(amounts) & (amounts != key.amounts)))
            cause = f'whether "{rival.values[row][0]}" has its day or its month first'
            cause = cause if key.type == "date" else f'how "{rival.values[row][0]}" is written'
            yield Trial(_with(reading.sheet, place, slice(None), amounts=amounts), _because(cause))
        if rows := _unknown(reading, key, tags):
            reason = _because(_described(reading, key, rows))
            yield from (Trial(x, reason) for x in _guesses(reading, place, rows, tags))


def _because(cause: str) -> str:
    return f"{DEPENDS} {cause}."


def _unknown(reading: Reading, key: Key, tags: list[Tag]) -> list[int]:
    """An object that lacks the key is unknown if it is named, or others of its name have the key.

    So is one that is in the answer by a "not".
    """
    column, names = key.column, reading.scene.names.values
    is_flag = tags and all(tag.name == "flag" for tag in tags)
    is_counted = reading.name in roles.SUMS and key is reading.asked
    is_compared = is_counted or any(tag.key or tag.other_key for tag in tags)
    if is_flag:
        is_known = key.truths != 0
    elif is_compared and column.numbers is not None:
        is_known = ~np.isnan(key.amounts)
    else:
        is_known = column.is_given
    if is_known.all():
        return []
    suspects = {*column.missing, *(row for row, own in enumerate(column.values) if own)}
    if is_compared and not (is_flag and key.type not in ("flag", "number")):
        having = {names[row] for row in np.flatnonzero(is_known).tolist()}
        suspects |= {row for row, name in enumerate(names) if name in having}
        labels = (tag.label for tag in reading.tags if tag.name == "name" and tag.label)
        is_linked = any(tag.has_relation and not tag.key for tag in reading.tags)
        suspects |= {x.objects[0] for x in labels if len(x.objects) == 1 and not is_linked}
    if tags and reading.name not in roles.TRUTHS and reading.has("negates"):
        suspects |= set(reading.objects)
    return sorted(row for row in suspects if not is_known[row])


def _guesses(reading: Reading, place: int, rows: list[int], tags: list[Tag]) -> Iterator[Sheet]:
    sheet, key = reading.sheet, reading.sheet.keys[place]
    cells, steps = sheet.arrays["cells"], np.arange(1, len(rows) + 1)
    fresh = cells.max() + steps
    amounts = key.amounts[~np.isnan(key.amounts)]
    bounds = [key.scaled(x.bound.low) for x in tags if x.bound]
    if key.column.numbers is None or not amounts.size:
        yield _with(sheet, place, rows, cells=fresh, truths=1, amounts=np.nan)
    else:
        others = [x.other_key.amounts for x in tags if x.other_key]
        known = np.concatenate([amounts, bounds, *others])
        gap = 1 + np.nanmax(np.abs(known))
        for extreme in (np.nanmax(known) + gap * steps, np.nanmin(known) - gap * steps):
            yield _with(sheet, place, rows, cells=fresh, truths=1, amounts=extreme)
        for level in (*bounds, *([np.mean(bounds)] if bounds[1:] else ())):
            yield _with(sheet, place, rows, cells=fresh, truths=1, amounts=level)
    if any(tag.name == "flag" for tag in tags):
        yield _with(sheet, place, rows, cells=fresh, truths=-1)
    if not tags or any(tag.name in ("same", "different") for tag in tags):
        named = [row for x in reading.tags if x.label for row in x.label.objects[:1]]
        pivots = [row for row in (*named, *reading.objects) if key.column.values[row]]
        for row in pivots[:_PIVOTS]:
            yield _with(sheet, place, rows, cells=cells[place, row], amounts=key.amounts[row])
    for label in (tag.label for tag in tags if tag.label):
        members = sheet.arrays["members"].copy()
        members[sheet.labels.index(label), rows] = 1
        yield dataclasses.replace(sheet, arrays={**sheet.arrays, "members": members})


def _with(sheet: Sheet, place: int, rows: list[int] | slice, **values: object) -> Sheet:
    arrays = dict(sheet.arrays)
    for name, value in values.items():
        arrays[name] = arrays[name].copy()
        arrays[name][place, rows] = value
    return dataclasses.replace(sheet, arrays=arrays)


def changes(reading: Reading, trial: Reading) -> bool:
    """Whether the trial has another answer, or one with a guessed value in it."""
    if trial.text != reading.text:
        return True
    if trial.name not in ("values", "commonest"):
        return False
    cells = trial.sheet.arrays["cells"][trial.outputs["key"]]
    return any(cells[row] and not trial.asked.column.values[row] for row in trial.objects)


def _described(reading: Reading, key: Key, rows: list[int]) -> str:
    named = {row for x in reading.tags if x.label for row in x.label.objects}
    row = min(named.intersection(rows) or rows)
    things, column = reading.scene.things, key.column
    owner = f"the {things[row].name}"
    if sum(other.name == things[row].name for other in things) > 1:
        own_id = things[row].id
        owner = f"{things[row].name} {own_id}" if own_id else f"{owner} that is object {row}"
    if not column.values[row]:
        return f"the {column.name} of {owner}, which the scene does not record"
    known = (own[0] for own, x in zip(column.values, key.amounts, strict=True) if x == x)
    cause = f'which cannot be compared with "{next(known, "")}"'
    return f'the {column.name} of {owner}, "{column.values[row][0]}", {cause}'


def blank(reading: Reading) -> str | None:
    """Why the key that is asked for gives nothing, if the objects have it and it is not known."""
    if reading.text != "unknown" or reading.declines:
        return None
    rows = [row for row in reading.objects if row in reading.asked.column.missing]
    return _because(_described(reading, reading.asked, rows)) if rows else None
