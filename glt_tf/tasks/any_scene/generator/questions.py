"""Invents scenes, each with tagged questions from written/questions.toml."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from glt_tf.tasks.any_scene.generator import aliens, families, habits
from glt_tf.tasks.any_scene.generator.answers import answer
from glt_tf.tasks.any_scene.generator.columns import Column
from glt_tf.tasks.any_scene.generator.drafts import Draft, Hand, Scope
from glt_tf.tasks.any_scene.generator.english import Dice, Entry, UnfitError, written
from glt_tf.tasks.any_scene.generator.saying import about, say
from glt_tf.tasks.any_scene.generator.wordings import Wording, parse, rule
from glt_tf.tasks.any_scene.generator.worlds import World
from glt_tf.tasks.any_scene.roles import SILENT, TRUTHS
from glt_tf.tasks.any_scene.tagged import Piece, Tagged

PER_SCENE = 24
MAX_LEAVES, MAX_WORDS = 22, 36
_TRIES = 6
_ALIEN, _ASTRAY = 0.1, 0.35  # how often a question is meant to be so
_DEPTHS = {"solids": (1, 2, 2, 3), "table": (1,)}
_FLIPPED: dict[tuple[str, ...], tuple[str, ...]] = {("yes",): ("no",), ("no",): ("yes",)}


def invent(seed: str) -> Iterator[tuple[dict[str, Any], list[Tagged]]]:
    """Endless, and the same for the same seed."""
    dice = Dice(seed)
    while True:
        world = families.invent_world(dice)
        kinds, weights = _kinds(world.family)
        drawn = dice.choices(kinds, cum_weights=weights, k=4 * PER_SCENE)
        found = filter(None, (_question(world, kind) for kind in drawn))
        questions = list(itertools.islice(found, PER_SCENE))
        yield world.record(), questions


@functools.cache
def _kinds(family: str) -> tuple[list[str], list[float]]:
    at, entries = list(families.SHARES).index(family), written("questions")
    return list(entries), list(itertools.accumulate(x["weights"][at] for x in entries.values()))


@functools.cache
def frames(kind: str) -> Wording:
    return parse("|".join(written("questions")[kind]["frames"]))


def _question(world: World, kind: str) -> Tagged | None:
    """Settles first what sort of answer it is to have, so that the sorts stay in balance."""
    dice, entry = world.dice, written("questions")[kind]
    needs = {*entry.get("needs", "").split(), *entry.get("about", "").split()}
    targets = [index for index, group in enumerate(world.group_of) if needs <= group.facts]
    is_astray = dice.chance(0.5 if entry["reading"] in (*TRUTHS, "choice") else _ASTRAY)
    is_plain = entry["reading"] == "decline" or "offers" in entry or not world.is_real
    is_alien = not is_plain and dice.chance(_ALIEN)
    for _ in range(_TRIES if targets else 0):
        depth = dice.pick(_DEPTHS.get(world.family, (1, 1, 2)))
        is_past = not is_plain and dice.chance(0.45 if world.entity else 0.03)
        draft = Draft(dice, world, depth, is_astray, is_alien, is_past)
        try:
            return _attempt(draft, kind, entry, dice.pick(targets))
        except UnfitError:
            continue
    return None


def _attempt(draft: Draft, kind: str, entry: Entry, target: int) -> Tagged:
    dice, world, is_alien = draft.dice, draft.world, draft.wants_alien
    scope, offered = Scope(draft, target, target, world.everything), []
    if "offers" in entry:
        alike = sorted(world.named[world.objects[target]["name"]] - {target}) or [scope.peer()]
        offered = sorted([target, *dice.some(alike, dice.pick(entry["offers"]) - 1)])
        scope.members, draft.is_astray = frozenset(offered), False
    if "about" in entry:
        pieces, hand = about(scope, entry["about"], frames(kind))
    else:
        pieces = say(scope, frames(kind), hand := Hand(scope.facts()))
    if draft.wants_alien:
        raise UnfitError

    reading, asked = entry["reading"], entry.get("asked", "")
    column = hand.column if asked == "key" else world.entity if asked in ("which", "what") else None
    asked = column.key if column else asked and f"<{asked}>"
    found: tuple[str, ...] = ()
    if is_alien:
        pieces, reading, asked, kind = aliens.estranged(pieces), "decline", "", "alien"
    elif reading != "decline":
        found = _balanced_answer(scope, entry, column, pieces)
        if reading == "values" and world.family == "photo" and not offered and "lists" not in entry:
            reading = "one"

    if not offered and dice.chance(0.11):
        is_before = dice.chance(0.6)
        chatter = say(scope, rule("opening" if is_before else "closing"), Hand(scope.facts()))
        pieces = chatter + pieces if is_before else pieces + chatter
    words, definite = habits.without_brackets(habits.as_typed(draft, pieces))
    tagged = Tagged(words, reading, found, asked, definite, tuple(offered), kind)
    leaves = sum(piece.role != SILENT for piece in words)
    if leaves > MAX_LEAVES or (leaves > 11 and world.family != "solids" and dice.chance(0.7)):
        raise UnfitError
    if len(text := tagged.text) > 70 and len(re.findall(r"[^\W_]+|\S", text)) > MAX_WORDS:
        raise UnfitError
    return tagged


def _balanced_answer(
    scope: Scope, entry: Entry, column: Column | None, pieces: list[Piece]
) -> tuple[str, ...]:
    """It is no if and only if the question is astray, and only then may it be empty."""
    reading, members, is_astray = entry["reading"], scope.result(), scope.draft.is_astray
    is_loose = scope.holder or column or "loose" in entry or not scope.draft.world.is_real
    if not (is_loose or members <= set(scope.peers())):  # Rooms are "not switched on" too.
        raise UnfitError
    if len(members) > entry.get("at_most", 99) or ("offers" in entry and len(members) != 1):
        raise UnfitError
    found = answer(reading, scope, members, column, pieces)
    is_empty = found in ((), ("no",)) or (reading == "count" and not members)
    if is_empty != is_astray and (is_empty or reading in TRUTHS):
        raise UnfitError
    return _FLIPPED[found] if "flips" in entry else found
