"""The state of a question while it is being said."""

import dataclasses
from collections.abc import Mapping

from glt_tf.tasks.any_scene.generator.columns import Column, Fields
from glt_tf.tasks.any_scene.generator.english import Dice, UnfitError
from glt_tf.tasks.any_scene.generator.links import Link
from glt_tf.tasks.any_scene.generator.wordings import MORE
from glt_tf.tasks.any_scene.generator.worlds import World
from glt_tf.tasks.any_scene.tagged import Order, Piece

Members = frozenset[int]
NOBODY: Members = frozenset()
OPEN, CLOSE = Piece("", "open"), Piece("", "close")  # They stand around a definite phrase.
ALIEN = "<alien>"  # the name of a key or a relation that the world lacks
NUMBER = "#"  # the text of a count that is chosen once its phrase is known


@dataclasses.dataclass(slots=True)
class Draft:
    """What a whole question has.

    Attributes:
        depth: How far its phrases may nest.
        is_astray: Whether its conditions are true of different objects, so that few or none fit.
        wants_alien: Whether it is still to use a key or a relation that the world lacks.
        second: The set that its reading compares with the first.
        rivals: The objects that its two options are said of.
        options: Each option's text, and what it is true of.
        used: The keys and relations that it has taken in hand, each with its phrase's target.
    """

    dice: Dice
    world: World
    depth: int
    is_astray: bool
    wants_alien: bool
    is_past: bool
    second: Members = NOBODY
    rivals: list[int] = dataclasses.field(default_factory=list)
    options: list[tuple[str, Members]] = dataclasses.field(default_factory=list)
    used: list[tuple[Column | Link, int]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class Hand:
    """The key or the relation that a wording is about, and what has been said with it.

    Attributes:
        facts: What the wording's guards may ask for.
        far: The object at the other end of the relation or the comparison.
        way: From 0 to 1. It settles the unit of all its numbers.
        amount: The last of those numbers.
        followed: The relations that its relating word follows, from the phrase's own objects.
        comparing: Its word that compares by a key.
        tally: Its word that counts the related objects.
        others: What has been said to be at the other end.
    """

    facts: frozenset[str]
    fields: Fields = dataclasses.field(default_factory=dict)
    column: Column | None = None
    link: Link | None = None
    order: Order = MORE
    far: int = 0
    way: float = 0
    amount: float | None = None
    followed: list[Link] | None = None
    comparing: Piece | None = None
    tally: Piece | None = None
    others: Members = NOBODY


@dataclasses.dataclass(slots=True)
class Scope:
    """A phrase, whose words narrow down its members.

    Attributes:
        target: The object that it should be true of.
        aim: The one that its present condition should be true of.
        is_sure: Whether it keeps to its target though the question is astray.
        rank: The numbers and the order by which it keeps an extreme, once all else is said.
        places: Which places in that order it keeps, from 0.
        holder: A relation, and objects. It ends as those of them that its members are related to.
        before: Its members before the last bracket, and `last` is that bracket's own.
        rival: The peer that it must choose.
    """

    draft: Draft
    target: int
    aim: int
    members: Members
    depth: int = 0
    is_sure: bool = False
    rank: tuple[Mapping[int, float], Order] | None = None
    places: range = range(1)
    holder: tuple[Link, Members] | None = None
    before: Members = NOBODY
    last: Members = NOBODY
    rival: int | None = None

    def facts(self) -> frozenset[str]:
        facts = self.draft.world.group_of[self.target].facts
        return facts | {"deep"} if self.depth < self.draft.depth else facts

    def is_unused(self, part: Column | Link) -> bool:
        return (part, self.target) not in self.draft.used

    def peers(self) -> list[int]:
        world = self.draft.world
        own = world.group_of[self.target].members
        return list(range(len(world.objects))) if world.family == "photo" else own

    def peer(self) -> int:
        if self.rival is not None:
            return self.rival
        return self.draft.dice.pick([index for index in self.peers() if index != self.target])

    def narrow(self, members: Members) -> None:
        """By a condition, which should seldom be true of all that are left."""
        left = self.members.intersection(self.peers())
        if len(left) > 1 and left <= members and self.draft.dice.chance(0.8):
            raise UnfitError
        self.members &= members

    def result(self) -> Members:
        members = self.members
        if self.rank:
            numbers, order = self.rank
            found = sorted((numbers[i] for i in members if i in numbers), reverse=order == MORE)
            stop = self.places.stop
            is_tied = stop > 1 and len(set(found[: stop + 1])) < len(found[: stop + 1])
            if is_tied or len(found) < max(2, stop, len(self.places) + 1):
                raise UnfitError
            kept = found[self.places.start : stop]
            members = frozenset(i for i in members if numbers.get(i) in kept)
        if self.holder:
            link, holders = self.holder
            return holders & {other for i in members for other in link.edges.get(i, ())}
        return members
