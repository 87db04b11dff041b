"""Noun phrases and predicates in many wordings, each with the objects that it is true of."""

import itertools
import operator
import random
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeVar

from glt_tf.tasks.any_scene.generator.worlds import Link, Measure, Members, World, written
from glt_tf.tasks.any_scene.language.words import inflect

Item = TypeVar("Item")
Test = Callable[[float, float], bool]
_NOBODY: Members = frozenset()
_ABSENT = 0.02  # how often a word is one that the scene does not have
AMOUNTS: list[tuple[str, Test]] = [
    *[(words, operator.gt) for words in ("more than", "more than", "over")],
    *[(words, operator.lt) for words in ("less than", "fewer than", "under")],
    ("at least", operator.ge),
    ("at most", operator.le),
    ("exactly", operator.eq),
]


class UnfitError(Exception):
    """The scene has nothing to ask this about."""


class Phrase(NamedTuple):
    text: str
    members: Members
    is_long: bool = False  # whether anything follows its noun


class Predicate(NamedTuple):
    """ "is" and "red", or "does" and "carry a box"."""

    auxiliary: str
    rest: str
    members: Members
    reduced: str | None = None  # how it may follow a noun without "that"

    def finite(self, is_plural: bool = False) -> str:
        if self.auxiliary == "is":
            return f"{'are' if is_plural else 'is'} {self.rest}"
        verb, _, more = self.rest.partition(" ")
        if verb == "not":
            return f"{'do' if is_plural else 'does'} {self.rest}"
        return f"{verb if is_plural else inflect(verb, 'VBZ')} {more}"


class Grammar:
    """Most methods take the object that the phrase should, usually, be true of."""

    def __init__(self, rng: random.Random, world: World, has: Link, places: Link) -> None:
        self.rng, self.world, self.has, self.places = rng, world, has, places

    def pick(self, *items: Item) -> Item:
        return self.rng.choice(items)

    def among(self, items: Collection[Item]) -> Item:
        if not items:
            raise UnfitError
        return self.rng.choice(sorted(items) if isinstance(items, frozenset) else list(items))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def anyone(self) -> int:
        return self.rng.randrange(len(self.world.names))

    def key_of(self, target: int) -> str:
        return self.among([key for key, values in self.world.values.items() if target in values])

    def measure_of(self, target: int) -> Measure:
        return self.among([m for m in self.world.measures if target in m.values])

    def value(self, key: str, target: int) -> Phrase:
        if self.chance(_ABSENT):
            return Phrase(self.world.label() + self.pick("", "", "ed"), _NOBODY)
        values = self.world.values[key]
        return Phrase(values[target], frozenset(i for i in values if values[i] == values[target]))

    def noun(self, target: int, is_plural: bool = False) -> Phrase:
        world, name = self.world, self.world.names[target]
        kinds = [kind for kind, names in world.kinds.items() if name in names]
        roll, ending = self.rng.random(), "s" if is_plural else ""
        if roll < _ABSENT:
            return Phrase(self.pick("", "", "", f"{name} ") + world.label() + ending, _NOBODY)
        if roll < 0.14:
            return Phrase(self.pick("thing", "object") + ending, world.everything)
        kind = self.among(kinds) if kinds and roll < 0.35 else name
        names = world.kinds.get(kind, [name])
        return Phrase(kind + ending, frozenset(i for i, n in enumerate(world.names) if n in names))

    def group(self, target: int, is_plural: bool = False, bare: float = 0.55) -> Phrase:
        """A noun with any adjectives."""
        text, members, _ = self.noun(target, is_plural)
        keys = [key for key, values in self.world.values.items() if target in values]
        count = 0 if self.chance(bare) else self.pick(1, 1, 1, 1, 1, 2, 2, 3)
        for key in self.rng.sample(keys, min(count, len(keys))):
            value = self.value(key, target)
            if self.chance(0.04):
                value = Phrase(f"non {value.text}", self.world.everything - value.members)
            elif self.chance(0.04) and key not in ("color", "material"):
                value = value._replace(text=f"{value.text} {key}")
            text, members = f"{value.text} {text}", members & value.members
        return Phrase(text, members)

    def nominal(self, target: int, depth: int, is_plural: bool = False) -> Phrase:
        """A noun group, and while `depth` lasts perhaps what follows it."""
        if depth <= 0 or self.chance(0.45):
            return self.group(target, is_plural)
        head = self.group(target, is_plural, bare=0.8)
        if self.chance(0.28):
            clause = self.gapped(target, depth - 1)
        else:
            said = self.predicate(target, depth - 1)
            text = said.reduced if said.reduced and self.chance(0.6) else None
            text = text or f"{self.pick('that', 'which', 'who')} {said.finite(is_plural)}"
            clause = Phrase(text, said.members)
        return Phrase(f"{head.text} {clause.text}", head.members & clause.members, True)

    def definite(self, target: int, depth: int) -> Phrase:
        """With its article. It fits the target alone, or now and then nothing."""
        for _ in range(8):
            roll = self.rng.random()
            try:
                if roll < 0.09:
                    phrase = self.superlative(target, depth)
                elif roll < 0.11 and depth > 0:
                    phrase = self.possessed(target)
                elif roll < 0.15:
                    value = self.value(self.key_of(target), target)
                    phrase = value._replace(text=f"the {value.text}")
                else:
                    phrase = self.nominal(target, depth)
                    phrase = phrase._replace(text=f"the {phrase.text}")
            except UnfitError:
                continue
            if phrase.members == {target} or (not phrase.members and self.chance(0.25)):
                return phrase
        raise UnfitError

    def argument(self, target: int, depth: int) -> Phrase:
        """What a relation leads to."""
        roll = self.rng.random()
        if roll < 0.08:
            return Phrase(self.pick("anything", "something"), self.world.everything)
        if roll < 0.12:
            one, other = self.group(target), self.group(self.anyone())
            return Phrase(f"a {one.text} or a {other.text}", one.members | other.members, True)
        if roll < 0.45:
            phrase = self.nominal(target, depth, is_plural := self.chance(0.3))
            return phrase._replace(text=f"{'' if is_plural else 'a '}{phrase.text}")
        return self.definite(target, depth)

    def possessed(self, target: int) -> Phrase:
        owner = self.definite(self.among(self.has.subjects(frozenset([target]))), 0)
        own = self.group(target, bare=0.9)
        text = self.pick(f"{owner.text}'s {own.text}", f"the {own.text} of {owner.text}")
        return Phrase(text, own.members & self.has.objects(owner.members), True)

    def extreme(self, target: int) -> tuple[Mapping[int, float], int, str | None, str | None]:
        """An order, its sign, and how to name its end: by an adjective, or by a key."""
        world, sign = self.world, self.pick(1, -1)
        if world.has_boxes and self.chance(0.6):
            end = "rightmost" if sign > 0 else "leftmost"
            return dict(enumerate(world.across)), sign, end, None
        measure = self.measure_of(target)
        ends = ("highest", "most", "greatest") if sign > 0 else ("lowest", "least", "smallest")
        adjective = graded(measure, sign, "JJS") if measure.scale else None
        if not adjective and self.chance(0.15):  # "most humid", of the key "humidity"
            adjective = f"{'most' if sign > 0 else 'least'} {measure.key}"
        return measure.values, sign, adjective, f"{self.pick(*ends)} {measure.key}"

    def superlative(self, target: int, depth: int) -> Phrase:
        values, sign, adjective, keyed = self.extreme(target)
        is_before = adjective and (not keyed or self.chance(0.65))
        among = self.nominal(target, depth if is_before else 0)
        place = self.pick(0, 0, 0, 0, 1, 1, 2) if is_before else 0
        ordinal = ("", "second ", "third ")[place]
        if not is_before:
            text = self.pick(f"with the {keyed}", f"that has the {keyed}")
            text = f"the {among.text} {text}"
        elif not keyed and not among.is_long and (place or self.chance(0.6)):
            end = f"{'from the' if place else 'furthest'} {'right' if sign > 0 else 'left'}"
            text = f"the {ordinal}{among.text} {end}"
        elif not (place or among.is_long) and self.chance(0.15):
            link = self.pick("that is the ", "that is " if keyed else "")
            text = f"the {among.text} {link}{adjective}"
        else:
            text = f"the {ordinal}{adjective} {among.text}"
        members = leaders(among.members, values, sign, place)
        return Phrase(text, members, among.is_long or not is_before)

    def gapped(self, target: int, depth: int) -> Phrase:
        """ "that the forklift is carrying" """
        if self.chance(0.1):
            link, noun = self.among(self.world.links), self.noun(self.anyone())
            text = f"{self.pick('that ', '')}no {noun.text} {self.verb_phrase(link, '').finite()}"
            return Phrase(text, self.world.everything - link.objects(noun.members))
        link = self.among([x for x in self.links() if x.subjects(frozenset([target]))])
        subject = self.definite(self.among(link.subjects(frozenset([target]))), depth - 1)
        said, members = self.verb_phrase(link, ""), link.objects(subject.members)
        if not link.verb and link.preposition in ("on", "in") and self.chance(0.25):
            return Phrase(f"{link.preposition} which {subject.text} is", members)
        return Phrase(f"{self.pick('that ', 'that ', '')}{subject.text} {said.finite()}", members)

    def links(self) -> list[Link]:
        world = self.world
        if not (world.has_boxes and self.chance(0.5)):
            return world.links
        label, places, test = self.pick(
            ("to the left of", world.across, operator.lt),
            ("right of", world.across, operator.gt),
            ("above", world.down, operator.lt),
        )
        pairs = itertools.product(world.everything, repeat=2)
        ordered = frozenset((a, b) for a, b in pairs if test(places[a], places[b]))
        return [Link("", label, False, ordered)]

    def verb_phrase(self, link: Link, rest: str, members: Members = _NOBODY) -> Predicate:
        if link.verb and not link.is_passive and self.chance(0.4):
            return Predicate("does", f"{link.verb} {link.preposition} {rest}", members)
        text = f"{link.label if link.verb else self.world.say(link.preposition)} {rest}"
        if link.preposition in ("on", "in") and not link.verb and self.chance(0.15):
            verb = self.pick("sit", "stand", "lie")
            if self.chance(0.5):
                return Predicate("does", f"{verb} {text}", members)
            text = f"{inflect(verb, 'VBG')} {text}"
        return Predicate("is", text, members, text)

    def predicate(self, target: int, depth: int, is_simple: bool = False) -> Predicate:
        makers = [self._valued, self._related, self._measured, self._compared, self._alike]
        makers += [self._having, self._placed, self._negated, self._joined]
        weights = [22, 40, 9, 4, 5, 5, 3, 0 if is_simple else 11, 0 if is_simple else 10]
        for _ in range(5):
            try:
                return self.rng.choices(makers, weights)[0](target, depth)
            except UnfitError:
                continue
        raise UnfitError

    def _valued(self, target: int, depth: int) -> Predicate:
        if self.chance(0.1):
            text, members, _ = self.group(target)
            return Predicate("is", f"a {text}", members)
        key = self.key_of(target)
        text, members, _ = self.value(key, target)
        roll = self.rng.random()
        if roll < 0.66:
            if key == "material" and self.chance(0.5):
                return Predicate("is", f"made of {text}", members, f"made of {text}")
            return Predicate("is", text, members)
        if roll < 0.78:
            forms = "on the {0} {1}", "in {0} {1}", "in {1} {0}", "of {1} {0}"
            place = self.among(forms).format(text, key)
            return Predicate("is", place, members, place)
        if roll < 0.81:
            reduced = f"{self.pick('in', 'of', 'with')} {text}"
            return Predicate("is", f"{text} in {key}", members, reduced)
        held = self.pick("a {0} {1}", "the {1} {0}", "a {1} of {0}", "{0} {1}").format(text, key)
        reduced = self.pick(f"with {held}", f"whose {key} is {text}")
        return Predicate("does", f"have {held}", members, reduced)

    def _related(self, target: int, depth: int) -> Predicate:
        alone, links = frozenset([target]), self.links()
        if self.chance(0.22):
            link = self.among([x for x in links if x.is_transitive and x.subjects(alone)])
            agent = self.argument(self.among(link.subjects(alone)), depth)
            text = f"{self.pick('', 'being ')}{inflect(link.verb, 'VBN')} by {agent.text}"
            return Predicate("is", text, link.objects(agent.members), text)
        link = self.among([link for link in links if link.objects(alone)])
        other = self.argument(self.among(link.objects(alone)), depth)
        if self.chance(_ABSENT):
            link = Link(self.pick("kick", "admire", "mend"), "", False, frozenset())
        return self.verb_phrase(link, other.text, link.subjects(other.members))

    def _having(self, target: int, depth: int) -> Predicate:
        held = self.among(self.has.objects(frozenset([target])))
        if self.chance(0.3):
            things, (words, test) = self.group(held, True, 0.85), self.among(AMOUNTS)
            counts = tallies(self.has, things.members, self.world.everything)
            count = max(1, counts[target] + self.pick(-1, 0, 0, 1))
            text = f"{words} {count} {things.text}"
            members = frozenset(i for i, own in counts.items() if test(own, count))
            return Predicate("does", f"have {text}", members, f"with {text}")
        other = self.argument(held, depth)
        members = self.has.subjects(other.members)
        return Predicate("does", f"have {other.text}", members, f"with {other.text}")

    def _placed(self, target: int, depth: int) -> Predicate:
        world = self.world
        if not world.has_boxes:
            raise UnfitError
        is_left = world.across[target] < 320
        text = f"on the {'left' if is_left else 'right'}{self.pick('', ' side of the picture')}"
        members = frozenset(i for i, x in enumerate(world.across) if (x < 320) == is_left)
        return Predicate("is", text, members, text)

    def _measured(self, target: int, depth: int) -> Predicate:
        measure, (words, test) = self.measure_of(target), self.among(AMOUNTS)
        values, key, scale = measure.values, measure.key, measure.scale
        own = number = values[target]
        if test is not operator.eq:
            number = values[self.among(sorted(values))] + self.pick(0, 0, 1, -1)
        amount = f"{words} {written(number)}"
        if self.chance(0.8):
            amount = amount.removeprefix("exactly ")
        members = frozenset(index for index, value in values.items() if test(value, number))
        if self.chance(0.07):
            low, high = sorted([number, own + self.pick(-2, 2)])
            amount = f"between {written(low)} and {written(high)}"
            members = frozenset(index for index, value in values.items() if low <= value <= high)
        elif scale and test in (operator.gt, operator.lt) and self.chance(0.45):
            sign = 1 if test is operator.gt else -1
            text = f"{graded(measure, sign, 'JJR')} than {written(number)}"
            return Predicate("is", text, members, text)
        if key == "weight" and self.chance(0.6):
            amount += self.pick("", " kg")
            return Predicate("does", f"weigh {amount}", members, f"weighing {amount}")
        if key == "age" and self.chance(0.6):
            text = self.pick(f"{amount} years old", f"aged {amount}")
            return Predicate("is", text, members, text)
        if self.chance(0.15):
            text = self.pick(f"{self.pick('on', 'at', 'in')} {key} {amount}", f"{amount} in {key}")
            return Predicate("is", text, members, text)
        held = self.pick(f"a {key} of {amount}", f"a {key} {amount}", f"{amount} {key}")
        verb = self.pick("have", "have", "have", "produce")
        reduced = self.pick(f"with {held}", f"with {held}", f"whose {key} is {amount}")
        return Predicate("does", f"{verb} {held}", members, reduced)

    def _compared(self, target: int, depth: int) -> Predicate:
        measure = self.measure_of(target)
        index = self.among(sorted(set(measure.values) - {target}))
        other, sign = self.definite(index, depth), self.pick(1, -1)
        values, key, more = measure.values, measure.key, "more" if sign > 0 else "less"
        beyond = frozenset(i for i, v in values.items() if sign * (v - values[index]) > 0)
        members = beyond if other.members else _NOBODY
        if key == "weight" and self.chance(0.3):
            return Predicate("does", f"weigh {more} than {other.text}", members)
        if measure.scale and self.chance(0.7):
            text = f"{graded(measure, sign, 'JJR')} than {other.text}"
            return Predicate("is", text, members, text)
        held = f"{self.pick(more, 'a higher' if sign > 0 else 'a lower')} {key} than {other.text}"
        return Predicate("does", f"have {held}", members, f"with {held}")

    def _alike(self, target: int, depth: int) -> Predicate:
        key = self.key_of(target)
        values, is_same = self.world.values[key], self.chance(0.75)

        def fitting(one: int) -> list[int]:
            return [i for i, v in values.items() if i != one and (v == values[one]) == is_same]

        other = self.definite(index := self.among(fitting(target)), depth)
        members = frozenset(fitting(index)) if other.members else _NOBODY
        same = f"the same {key} as {other.text}"
        text = same if is_same else f"a different {key} {self.pick('than', 'from')} {other.text}"
        if self.chance(0.45):
            return Predicate("does", f"have {text}", members, f"with {text}")
        if not is_same and self.chance(0.3):
            text = f"different in {key} than {other.text}"
        rest, reduced = self.pick("", "", "of ") + text, self.pick("", "of ") + text
        return Predicate("is", rest, members, reduced)

    def _negated(self, target: int, depth: int) -> Predicate:
        said = self.predicate(self.anyone(), depth, is_simple=True)
        members = self.world.everything - said.members
        reduced = said.reduced and not said.reduced.startswith("whose") and f"not {said.reduced}"
        if reduced and reduced.startswith("not with a "):
            reduced = self.pick("without a ", "with no ") + reduced.removeprefix("not with a ")
        if said.rest.startswith("have a ") and self.chance(0.4):
            return Predicate("does", f"have no {said.rest[7:]}", members, reduced or None)
        is_bare = said.rest.endswith((" anything", " something")) and len(said.rest.split()) < 4
        if is_bare and self.chance(0.3):
            return Predicate(said.auxiliary, f"{said.rest.rpartition(' ')[0]} nothing", members)
        return Predicate(said.auxiliary, f"not {said.rest}", members, reduced or None)

    def _joined(self, target: int, depth: int) -> Predicate:
        kind = self.pick("and", "and", "and", "or", "or", "neither", "but")
        valued = self.pick(0.8, 0.8, 0.1)
        first, second = (
            self.plain_value(index) if self.chance(valued) else self.predicate(index, 0, True)
            for index in (target, target if kind == "and" else self.anyone())
        )
        if first.rest == second.rest or " or " in first.rest + second.rest:
            raise UnfitError
        if kind == "but":
            kind, others = "and", self.world.everything - second.members
            second = Predicate(second.auxiliary, f"not {second.rest}", others)
        later, opening = second.rest, ""
        if first.auxiliary != second.auxiliary or (kind != "neither" and self.chance(0.15)):
            if kind == "neither":
                raise UnfitError
            later = second.finite()
        elif kind == "neither" or self.chance(0.35):
            opening = {"and": "both ", "or": "either ", "neither": "neither "}[kind]
        if first.auxiliary == "does":
            opening, kind = "", kind.replace("neither", "or")
        both, either = first.members & second.members, first.members | second.members
        members = {"and": both, "or": either, "neither": self.world.everything - either}[kind]
        text = f"{opening}{first.rest} {kind.replace('neither', 'nor')} {later}"
        reduced = None
        if kind == "and" and first.reduced and second.reduced:
            reduced = f"{first.reduced} and {second.reduced}"
        return Predicate(first.auxiliary, text, members, reduced)

    def plain_value(self, target: int) -> Predicate:
        text, members, _ = self.value(self.key_of(target), target)
        return Predicate("is", text, members)


def leaders(among: Members, values: Mapping[int, float], sign: int, place: int = 0) -> Members:
    """Those that exactly `place` others are ahead of."""
    scores = {index: sign * values[index] for index in among if index in values}
    return frozenset(i for i, s in scores.items() if sum(x > s for x in scores.values()) == place)


def tallies(link: Link, objects: Members, subjects: Members) -> dict[int, int]:
    """How many of `objects` each subject is linked to."""
    return {index: len(link.objects(frozenset([index])) & objects) for index in subjects}


def graded(measure: Measure, sign: int, tag: str) -> str:
    """ "heavier", or with the tag JJS "heaviest"."""
    assert measure.scale
    adjective = (measure.scale.more if sign > 0 else measure.scale.less)[0]
    if len(adjective) > 7:
        return f"{'more' if tag == 'JJR' else 'most'} {adjective}"
    return inflect(adjective, tag)
