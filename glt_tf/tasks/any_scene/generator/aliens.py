"""Finds keys and relations that a world knows nothing about, for questions to be declined."""

import functools

from glt_tf.tasks.any_scene.generator import english
from glt_tf.tasks.any_scene.generator.columns import Column, invent_column, plain_entry
from glt_tf.tasks.any_scene.generator.drafts import ALIEN, NUMBER
from glt_tf.tasks.any_scene.generator.english import Entry, UnfitError, listed, written
from glt_tf.tasks.any_scene.generator.links import Link, invent_link
from glt_tf.tasks.any_scene.generator.worlds import Group, World
from glt_tf.tasks.any_scene.roles import SILENT, STRANGE
from glt_tf.tasks.any_scene.tagged import Piece

_TYPES = {"flag": ("flag",), "quality": ("flag", "text"), "when": ("date", "time", "year")}
_TYPES |= dict.fromkeys(("text", "category", "same"), ("text",))
_TYPES |= dict.fromkeys(("number", "total"), ("number",))
_TYPES |= dict.fromkeys(("bound", "rank", "compare"), ("number", "date"))
_TYPES |= {"key": ("number", "text", "date")}
KINDS = (*_TYPES, "relation")


@functools.cache
def _entries(kind: str) -> list[Entry]:
    entries = written("keys").values()
    return [x for x in entries if x.get("type", "number") in _TYPES[kind] and "spelt" in x]


def alien_column(world: World, group: Group, kind: str) -> Column:
    """Often a near miss: a key that such objects have in other scenes."""
    dice, units = world.dice, {column.entry.get("unit") for column in world.columns.values()}
    near = [written("keys")[name] for name in group.entry.get("keys", "").split()]
    for _ in range(12):
        entry = dice.pick(near if near and dice.chance(0.65) else _entries(kind))
        entry = plain_entry(dice, dice.chance(0.3)) if dice.chance(0.1) else entry
        is_alike = entry.get("unit") in units - {None, "percent"}
        if is_alike or entry.get("type", "number") not in _TYPES[kind]:
            continue
        if world.stems.isdisjoint(english.stems_of(entry)):
            column = invent_column(dice, entry, group.members, "plain")
            column.key, column.unused = ALIEN, []
            column.marks |= (
                {"sole"} if column.type == "date" and "when" not in group.keys else set()
            )
            if kind in column.kinds and world.stems.isdisjoint(english.stems(column.said)):
                return column
    raise UnfitError


def alien_link(world: World, group: Group) -> Link:
    dice = world.dice
    link = invent_link(dice, dice.pick(list(written("relations").values())), "plain")
    link = dice.pick((link, link.converse))
    fields = {x: tuple(y for y in own if english.stems([y])) for x, own in link.fields.items()}
    link.fields = {x: own for x, own in fields.items() if own}
    words = [word for own in link.fields.values() for word in own]
    if "spatial" in link.marks | link.converse.marks or world.stems & english.stems(words):
        raise UnfitError
    link.name = link.converse.name = ALIEN
    link.targets = sorted(world.everything)
    link.add((index, dice.pick(link.targets)) for index in group.members)
    return link


def estranged(pieces: list[Piece]) -> list[Piece]:
    """The words of the alien key or relation are strange."""
    found = []
    for piece in pieces:
        if piece.text == NUMBER:
            raise UnfitError
        is_alien = piece.key == ALIEN or any(name == ALIEN for name, _ in piece.relations)
        is_small = piece.role == SILENT and piece.text in listed("small")
        strange = Piece(piece.text, STRANGE, is_option=piece.is_option)
        found.append(strange if is_alien and not is_small else piece)
    if all(piece.role != STRANGE for piece in found):  # as in "how much is the kettle"
        found = [Piece(x.text, STRANGE) if x.text in ("how much", "when") else x for x in found]
    if all(piece.role != STRANGE for piece in found):
        raise UnfitError
    return found
