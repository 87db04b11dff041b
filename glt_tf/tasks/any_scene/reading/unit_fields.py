"""Joins amounts to the unit or currency that stands in a field of its own."""

import re
from collections.abc import Sequence

from glt_tf.core.errors import InputError
from glt_tf.data import units
from glt_tf.data.quantities import read_ways
from glt_tf.data.values import Value
from glt_tf.tasks.any_scene.language.words import label_words
from glt_tf.tasks.any_scene.reading.fields import plain
from glt_tf.tasks.any_scene.scene import Thing

_UNIT_KEY = re.compile(r"(.*?)(units?|uom|unitofmeasure|currency|currencycode|ccy)")
_PRICES = {"price", "cost", "fee", "tax", "rent", "salary", "wage", "pay", "revenue", "budget"}
_SUMS = {"amount", "total", "value", "balance"}  # which are money beside a currency


def with_units(things: list[Thing]) -> list[Thing]:
    """ "weight_unit" is the unit of "weight", and "unit" that of the only key that it can be of."""
    keys = list(dict.fromkeys(key for thing in things for key, _ in thing.attributes if key))
    for key in keys:
        if not (found := _UNIT_KEY.fullmatch(plain(key))):
            continue
        given = {x for t in things for k, x in t.attributes if k == key and isinstance(x, str)}
        has_currency = any(units.meanings(x)[0] in units.CURRENCIES for x in given)
        is_money = has_currency or "currency" in found[2]
        # A "unit" may be a flat or a ward.
        if not (is_money or (any(map(units.is_unit, given)) and not given >= {"A", "B"})):
            continue
        bare = {k for t in things for k, x in t.attributes if _is_bare(x)}
        own = [x for x in keys if x in bare and plain(x).startswith(found[1])]
        exact = [x for x in own if plain(x) == found[1]]
        measured = (exact or own) if found[1] else _measured(own, key, keys, is_money)
        if measured is not None:
            things = [_joined(thing, measured, key, bool(found[1])) for thing in things]
        elif len(given) > 1:
            raise InputError(f'"{key}" may be of several keys; name it as in "weight_{key}"')
    return things


def _measured(bare: list[str], key: str, keys: list[str], is_money: bool) -> list[str] | None:
    """Of the keys of bare numbers, those that `key` is the unit of. None if that is unclear."""
    words = _PRICES | _SUMS if is_money else _PRICES
    priced = [x for x in bare if words.intersection(label_words(x))]
    if is_money and priced:
        return priced
    bare = [x for x in bare if x not in priced and not units.unit_in_key(x)]
    before = keys[: keys.index(key)][-2:]
    if len(bare) > 1:
        return before[-1:] if before and [x for x in before if x in bare] == before[-1:] else None
    return bare


def _is_bare(value: Value) -> bool:
    return any(x and not x.unit for x in read_ways(value))


def _joined(thing: Thing, keys: Sequence[str], unit_key: str, is_prefixed: bool) -> Thing:
    unit = next((x for key, x in thing.attributes if key == unit_key and x), None)
    pairs = []
    for key, value in thing.attributes:
        if key in keys and unit and _is_bare(value):
            value = units.with_unit(value, str(unit))
        if key != unit_key or not (is_prefixed and keys):
            pairs.append((key, value))
    return thing._replace(attributes=tuple(pairs))
