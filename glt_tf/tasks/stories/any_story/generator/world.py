"""Who and what a story has, where they are, and what has happened to them."""

import dataclasses
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from glt_tf.tasks.stories.any_story.generator.moods import Mood
from glt_tf.tasks.stories.any_story.generator.wording import Wording

PERSON, PLACE, THING = "person", "place", "thing"
_WITHOUT_ARTICLE = (
    "<bare>|<bare>|<bare>|(bay|room|<numbered>) (<digit>|<digit>|<letter>)|<numbered> <digit>"
    "|(<anyone>|Port <surname>|<surname> (Street|Road|Hall)|Florence)"
)


@dataclasses.dataclass(eq=False)
class Entity:
    kind: str
    name: str  # as it is first mentioned, and as an answer gives it
    short: str  # as it may be called afterwards
    has_article: bool = True
    pronoun: str = "it"  # as a subject
    shows_gender: bool = False
    is_told: bool = False
    place: "Entity | None" = None  # None if the story does not say
    is_unclear: bool = False  # whether readers could differ on its place
    trail: list["Entity | None"] = dataclasses.field(default_factory=list)
    holder: "Entity | None" = None
    spot: "Entity | None" = None  # the furniture that a thing lies on
    has_handled: bool = False
    is_delivered: bool = False  # whether it was brought here, and so stays if its holder goes on

    def move(self, place: "Entity | None", is_unclear: bool = False) -> None:
        self.place, self.is_unclear = place, is_unclear
        if self.trail[-1:] != [place]:
            self.trail.append(place)


class Event(NamedTuple):
    verb: str  # take, drop, give, or another verb
    actor: Entity
    thing: Entity
    other: Entity | None = None  # who is given it, or where it happens
    spot: Entity | None = None


@dataclasses.dataclass
class Clause:
    """Something that the story says a person did, or has in view."""

    subject: Sequence[Entity]
    action: str  # with a star before each verb, and {0} for the first of `others`
    others: Sequence[Sequence[Entity]]
    mood: Mood | None = None  # None if it happened
    # None if the story does not say, and "" if readers could differ
    when: str | None = None
    why: str | None = None


class World:
    """The last entity of each kind stays out of the story, for questions that it cannot answer."""

    def __init__(self, rng: random.Random, wording: Wording, size: int) -> None:
        self.rng, self.fill = rng, wording.fill
        self.events: list[Event] = []
        self.clauses: list[Clause] = []
        self.facts: dict[int, list[tuple[str, list[Entity], str]]] = {}  # See `drawn_fact`.
        self.vaguely_held: set[Entity] = set()  # Readers could differ on who has these, or what.
        self._used: set[str] = set()
        people = rng.choice((1, 1, 2, 2, 2, 3, 3, 4)) + (size > 12)
        *self.people, self.stranger = self._several(self._person, people + 1)
        *self.places, self.elsewhere = self._several(self._place, rng.randint(3, 5) + 1)
        *self.things, self.missing = self._several(self._thing, rng.choice((1, 2, 2, 3, 3, 4)) + 1)
        self.spots = self._several(lambda: self._named(PLACE, "<spot>"), 3)
        self.namesakes: dict[str, list[Entity]] = {}  # by the word that could mean any of them
        if rng.random() < 0.4:
            self._share_a_name()

    def held(self, person: Entity) -> list[Entity]:
        taken = [event.thing for event in reversed(self.events) if event.thing.holder is person]
        return list(dict.fromkeys(taken))[::-1]

    def called(self, pronoun: str) -> list[Entity]:
        """Whom it may mean. A name that does not show its gender fits either pronoun."""
        known = (person for person in self.people if person.is_told)
        return [person for person in known if person.pronoun == pronoun or not person.shows_gender]

    def arrive(self, person: Entity, place: Entity | None) -> None:
        self._leave_delivered(person, place)
        for entity in (person, *self.held(person)):
            entity.move(place)

    def leave(self, person: Entity) -> None:
        """For a place that is not told."""
        self._leave_delivered(person, None)
        for entity in (person, *self.held(person)):
            entity.move(None, is_unclear=True)

    def lay(self, thing: Entity, place: Entity) -> None:
        thing.holder = thing.spot = None
        thing.move(place)

    def take(self, person: Entity, thing: Entity, spot: Entity | None = None) -> None:
        if not person.place and thing.place and not thing.is_unclear:
            self.arrive(person, thing.place)
        self.events.append(Event("take", person, thing, person.place, spot))
        self._hand(thing, person)

    def drop(self, person: Entity, thing: Entity, spot: Entity | None = None) -> None:
        self.events.append(Event("drop", person, thing, person.place, spot))
        self._hand(thing, person)
        thing.holder, thing.spot = None, spot

    def give(self, giver: Entity, thing: Entity, receiver: Entity) -> None:
        """One whose place is not told is with the other."""
        if not (giver.place and receiver.place) and (place := giver.place or receiver.place):
            self.arrive(giver, place)
            self.arrive(receiver, place)
        self.events.append(Event("give", giver, thing, receiver))
        giver.has_handled = True
        self._hand(thing, receiver)

    def _leave_delivered(self, person: Entity, place: Entity | None) -> None:
        for thing in self.held(person):
            if thing.is_delivered and place is not person.place:
                thing.holder, thing.is_delivered = None, False
                self.vaguely_held |= {thing, person}

    def _hand(self, thing: Entity, person: Entity) -> None:
        thing.is_delivered = False
        thing.holder, thing.spot, person.has_handled = person, None, True
        thing.move(person.place, person.is_unclear)

    def _share_a_name(self) -> None:
        if self.rng.random() < 0.7 and len(self.people) > 1:
            alike, pronoun = self.people[:2], self.people[0].pronoun
            word = self.fill("<man>" if pronoun == "he" else "<woman>")
            forms = (
                "X <surname>",
                "X <surname>",
                "X from <any_noun>",
                "X <letter>",
                "X the <role>",
                "X in <any_noun>",
                "(Big|Little|Old) X",
            )
            pattern = self.rng.choice(forms)
        else:
            alike, pronoun = self.things[:2], "it"
            word, pattern = self.fill("<thing>"), "(<color>|<adjective>) X"
        names = {self.fill(pattern.replace("X", word)): None for _ in alike}
        if len(names) == 2 and word not in self._used:
            self.namesakes[word] = alike
            for entity, name in zip(alike, names, strict=True):
                entity.name = entity.short = name
                entity.pronoun, entity.shows_gender = pronoun, True
                entity.has_article = entity.kind == THING

    def _several(self, make: Callable[[], Entity], count: int) -> list[Entity]:
        made: list[Entity] = []
        while len(made) < count:
            if (entity := make()).short not in self._used and entity.name not in self._used:
                self._used |= {entity.short, entity.name}
                made.append(entity)
        return made

    def _person(self) -> Entity:
        pronoun, chance = self.rng.choice(("he", "she")), self.rng.random()
        first, kin = ("<man>", "<his_kin>") if pronoun == "he" else ("<woman>", "<her_kin>")
        if chance < 0.22:
            name = self.fill("<role>" if chance < 0.15 else kin)
            return Entity(PERSON, name, name, True, pronoun, shows_gender=chance >= 0.15)
        if chance > 0.88:
            titles = "Dad|Grandpa|Uncle <man>|Mr. <surname>|Mr <surname>"
            if pronoun == "she":
                titles = "Mum|Mom|Grandma|Aunt <woman>|Mrs. <surname>|Ms <surname>"
            name = self.fill(titles)
            return Entity(PERSON, name, name, False, pronoun, shows_gender=True)
        short = name = self.fill("<anyone>" if chance < 0.4 else first)
        if self.rng.random() < 0.1:
            name = self.fill(f"({short} <surname>|{short} <surname>|Captain {short})")
        return Entity(PERSON, name, short, False, pronoun, chance >= 0.4 and "Captain" not in name)

    def _place(self) -> Entity:
        if self.rng.random() < 0.3:
            name = self.fill(_WITHOUT_ARTICLE)
            return Entity(PLACE, name, name, has_article=False)
        return self._named(PLACE, "<place>" if self.rng.random() < 0.9 else "<any_noun>")

    def _thing(self) -> Entity:
        if self.rng.random() < 0.1:
            name = self.fill("(coins|pencils|gloves|tools)")
            return Entity(THING, name, name, pronoun="they")
        if self.rng.random() < 0.06:
            short = self.fill("(bag|jar|bottle|packet)")
            return Entity(THING, self.fill(f"{short} of (onions|tea|beans)"), short)
        return self._named(THING, "<thing>" if self.rng.random() < 0.9 else "<any_noun>")

    def _named(self, kind: str, pattern: str) -> Entity:
        short = self.fill(pattern)
        kinds = "(<adjective>|<adjective>|<color>|<color>|<any_noun>|<any_adjective>)"
        name = self.fill(f"{kinds} {short}") if self.rng.random() < 0.3 else short
        return Entity(kind, name, short)
