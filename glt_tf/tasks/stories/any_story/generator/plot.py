"""What happens in a story. Each happening changes the world, and tells of it."""

import functools
from collections.abc import Callable

from glt_tf.tasks.stories.any_story.generator.facts import drawn_fact
from glt_tf.tasks.stories.any_story.generator.teller import Group, Teller
from glt_tf.tasks.stories.any_story.generator.wording import PARTICIPLE, inflected
from glt_tf.tasks.stories.any_story.generator.world import (
    PERSON,
    THING,
    Clause,
    Entity,
    Event,
    World,
)

_TO = (
    "[back|over|out|down|up|off|straight|on|across|upstairs|outside|all the way] (to|to|to|to|into)"
)
_AT = "(in|in|in|at|at|on|by)"
_GO = "(<move>|<move>|<move>|<move>|<move>|<any_verb>)"
_OTHER_VERB = "(<act_on>|<act_on>|<any_verb>)"
_MOVES = (
    *[f"(*{_GO}) {_TO} {{0}}"] * 14,
    "(*arrive (at|in)|*reach|*enter|*visit|*get to|*end up (in|at)|*stop (at|by)|*turn up at) {0}",
    "(*arrive (at|in)|*reach|*enter|*set (off|out) for|*leave for|*head for|*make for) {0}",
    "(*make (his|her) way to|*take the (bus|train|lift) to|*pay a visit to|*be sent to) {0}",
    "(*come in|*<move> in|*<move> back|*come out) from the <other> (to|into) {0}",
    f"*(go|<move>) to (<any_verb>|<act_on> a <other>) {_AT} {{0}}",
    f"*go (to <act>|and *<act>|~<act>) {_AT} {{0}}",
    "*<move> (through|past|along|down) the <other> (to|into) {0}",
)
_STAYS = (
    f"*be [now|still|already|back] {_AT} {{0}}",
    f"*be [now|still|already|back] {_AT} {{0}}",
    f"(*stay|*wait|*sit|*stand|*work|*remain|*<act>|*<act>|*be ~<act>) {_AT} {{0}}",
    f"(*<act_on>|*be ~<act_on>) (the <other>|a <other>|some <others>|<others>) {_AT} {{0}}",
    f"*spend the (morning|afternoon|day) {_AT} {{0}}",
)
_TAKE = "(*<take>|*<take>|*<take>|*<take>|*pick up|*pick up|*pick up|*(scoop|gather|dig|take) up)"
_TAKES = (
    *[f"({_TAKE}) {{0}} [there|there|as well]"] * 8,
    "(*pick|*pick|*scoop|*lift|*snatch) {0} up",
    "*(help (himself|herself) to|come away with|get hold of|pull out"
    "|pick out|take along|put on) {0}",
)
_DROPS = (
    *["(*<drop>) {0} [there|there|behind]"] * 4,
    "(*put|*put|*set|*lay|*throw) down {0} [there]",
    "(*put|*put|*set|*lay) {0} (down|down|down|away|aside|back) [there]",
    "*((lock|tie|chain) {0} up|(leave|set) {0} ~<act>|leave {0} for later)",
    "(*let go of|*get rid of|*throw away|*drop off|*put away|*hang up|*take off) {0}",
    "*(<place_it> {0} there|hang {0} up|throw {0} away|drop {0} off|<place_it> {0} on the floor)",
)
_GIVES = (
    *["(*<give>) {0} [back|over|on|along] to {1}"] * 6,
    *["(*give|*give|*hand|*pass|*lend|*<give>) {1} {0} [back]"] * 3,
    "*(get|bring|take|carry) {0} to {1}",
    "*(let {1} have {0}|leave {0} with {1}|present {1} with {0}|hand over {0} to {1})",
)
_RECEIVES = (
    "(*get|*receive|*take|*borrow|*accept|*buy|*steal|*collect|*<take>) {0} [back] from {1}",
    "*(take|snatch|grab) {0} (off|away from) {1}",
    "*be (given|handed|lent) {0} by {1}",
)
_REMARKS = (
    "The <other> *be [very|too|quite|already|still] (<state>|<any_adjective>)",
    "It *be (a <state> (day|morning|night)|[very] <state> [there|outside]|raining|getting late)",
    "There *be (a <other>|no <others>|some <other>) [outside|in the air|on the <other>]",
    "The (<others>|<other>|<any_noun>) *(<act>|<any_verb>) [<adverb>|all day|outside|again]",
    "(Nobody|Everyone|Someone) *(<act>|<act_on> the <other>|<any_verb>)",
    "The <other> *(<act_on>|<any_verb>) (the|a) (<other>|<any_noun>) [<any_adverb>]",
    "[The] <others> were ~(<act>|<any_verb>) [in the distance|nearby|everywhere]",
    "(That|This|Everything|Nothing) *(be|seem) (<state>|a <adjective> <other>|<any_adjective>)",
)
_IDLING = (
    "*<act> [<adverb>|for a while|a little|there]",
    "*(be|feel|look|seem|get) [very|a bit|still] (<mood>|<mood>|<any_adjective>)",
    "*<act_on> (the <other>|a <other>|the <others>|some <others>|the <any_noun>)",
    "*(<act>|<any_verb>) (about|of|with|for|at) (the <other>|<others>|a <any_noun>)",
    "*(take a (nap|break|seat|look|walk|breath|shower)|have a (rest|chat"
    "|cold|idea)|get ready|sit down)",
    "*(do (his|her) <others>|<act> for (two|three) (hours|minutes)|finish (his|her) <other>)",
    "*(have (no <others>|a habit of ~<act>|the <other> to (himself|herself))|run out of <others>)",
    "*(<act_on>|<any_verb>) the <other> (on|with|for|over|under) the (<other>|<spot>)",
    "*(realise|know|think|notice|say) [that] (the <other> was <state>|nobody was ~<act>)",
    "*say (hello|nothing|that the <other> was <state>|it was <state>)",
)


class Plot:
    def __init__(self, world: World) -> None:
        self._world, self._rng, self.teller = world, world.rng, Teller(world)
        self._say, self._person = self.teller.say, world.people[0]
        busy = self._rng.choice((0.5, 1, 1.5))
        self._happenings: dict[Callable[[Entity], bool], float] = {
            self._move: 7,
            self._stay: 1.5,
            self._take: 6 * busy,
            self._drop: 3.5 * busy,
            self._give: 4 * busy,
            self._carry: 5 * busy,
            self._do_two_things: 4,
            self._meet: 1.2,
            self._lie: 1.2,
            self._drift: 1.5,
            self._act: 3,
            self.suppose: self._rng.choice((2, 6, 9)),
            self._state_a_fact: self._rng.choice((1, 4)),
            self._idle: self._rng.choice((0.5, 2, 3)),
        }

    def introduce_namesakes(self) -> None:
        for alike in self._world.namesakes.values():
            for entity in self._rng.sample(alike, 2)[: self._rng.choice((0, 1, 2, 2, 2, 2))]:
                place = self._elsewhere(entity)
                if entity.kind == PERSON:
                    self._say([entity], self._rng.choice((_MOVES[0], _STAYS[0])), [place])
                    self._world.arrive(entity, place)
                else:
                    self._say([entity], f"*be {_AT} {{0}}", [place])
                    self._world.lay(entity, place)

    def advance(self) -> None:
        rng, done = self._rng, False
        while not done:
            if rng.random() < 0.3:
                self._person = rng.choice(self._world.people)
            (happen,) = rng.choices(list(self._happenings), list(self._happenings.values()))
            done = happen(self._person)

    def _elsewhere(self, person: Entity) -> Entity:
        places = [place for place in self._world.places if place is not person.place]
        unvisited = [place for place in places if place not in person.trail]
        return self._rng.choice(unvisited if unvisited and self._rng.random() < 0.7 else places)

    def _here_or_elsewhere(self, person: Entity) -> Entity:
        if person.place and self._rng.random() < 0.4:
            return person.place
        return self._elsewhere(person)

    def _new_things(self) -> list[Entity]:
        return [thing for thing in self._world.things if not thing.is_told]

    def _move(self, person: Entity) -> bool:
        world, rng = self._world, self._rng
        place, chance = self._elsewhere(person), rng.random()
        start = person.place or rng.choice([x for x in world.places if x is not place])
        group = [person]
        if chance < 0.1:
            world.arrive(person, start)
            ways = f"*{_GO} (from|out of) {{1}} (to|into) {{0}}"
            ways += "|*leave {1} (for|and *<move> to) {0}|*<move> to {0} from {1}"
            self._say(group, f"({ways})", [place], [start])
        elif chance < 0.135:
            world.arrive(person, start)
            self._say(group, "*(leave|leave|leave|<move> out of|set (off|out) from) {0}", [start])
            if rng.random() >= 0.8:
                world.leave(person)
                return True
            self._say(group, _MOVES[0], [place])
        elif chance < 0.2 and len(world.people) > 1:
            group.append(rng.choice([other for other in world.people if other is not person]))
            if rng.random() < 0.35:
                ways = "*<move> to {0} with {1}|*<move> with {1} to {0}"
                ways += "|*(take|lead|walk) {1} to {0}"
                self._say([person], f"({ways})", [place], group[1:])
            else:
                self._say(group, rng.choice(_MOVES[:16]) + " [together]", [place])
                if rng.random() < 0.4 and (onward := self._elsewhere(person)) is not place:
                    for each in group:
                        world.arrive(each, place)
                    self._say(group, _MOVES[0], [place := onward])
        else:
            self._say(group, rng.choice(_MOVES), [place])
        for each in group:
            world.arrive(each, place)
        return True

    def _do_two_things(self, person: Entity) -> bool:
        """With "before" or "after", so that the order of the clauses says nothing."""
        world, rng, steps = self._world, self._rng, []
        for is_move in rng.choice(
            ((True, True), (True, True), (False, True), (False, True), (True, False))
        ):
            place, things = self._elsewhere(person), world.held(person) or self._new_things()
            world.arrive(person, place)
            groups: list[Group] = [[place]]
            if is_move or not things or (things[0].trail and not things[0].holder):
                steps.append(("*(go|go|<move>) [back] to {0}", groups))
            elif things[0].holder or rng.random() < 0.6:
                steps.append(("*(put|leave|<place_it>) {0} in {1}", [things[:1], *groups]))
                world.drop(person, things[0])
            else:
                steps.append(("*(fetch|collect|take|pick up) {0} from {1}", [things[:1], *groups]))
                world.take(person, things[0])
        self.teller.say_both(person, *steps)
        return True

    def _stay(self, person: Entity) -> bool:
        place = self._here_or_elsewhere(person)
        self._say([person], self._rng.choice(_STAYS), [place])
        self._world.arrive(person, place)
        return True

    def _take(self, person: Entity) -> bool:
        world, rng, chance, spot = self._world, self._rng, self._rng.random(), None
        free = [thing for thing in world.things if not thing.holder]
        here = [thing for thing in free if not thing.is_told or thing.place is person.place]
        if not here or person.is_unclear:
            return False
        things = rng.sample(here, min(len(here), rng.choice((1, 1, 1, 1, 2, 2, 3))))
        are_new = not any(thing.is_told for thing in things)
        if are_new and len(things) == 2 and chance < 0.25:
            places = rng.sample(world.places, 2)
            pattern = f"({_TAKE}) {{0}} {_AT} {{1}} (and|, and|and then) {{2}} {_AT} {{3}}"
            self._say([person], pattern, things[:1], places[:1], things[1:], places[1:])
            world.arrive(person, places[0])
            world.take(person, things.pop(0))
            world.arrive(person, places[1])
        elif chance < 0.25 and (are_new or person.place):
            place = self._elsewhere(person) if are_new and rng.random() < 0.7 else person.place
            world.arrive(person, place := place or self._elsewhere(person))
            ways = f"{_TAKE} {{0}} {_AT} {{1}}|{_TAKE} {{0}} ({_AT}|{_AT}|from) {{1}}"
            ways += "|*<move> to {1} (for|to (get|fetch)) {0}"
            self._say([person], f"({ways})", things, [place])
        elif chance < 0.37 and are_new and person.place:
            spot = rng.choice(world.spots)
            pattern = f"({_TAKE}|*<any_verb>) {{0}} (from|from|off|out of) {{1}}"
            self._say([person], pattern, things, [spot])
        elif chance < 0.45 and are_new:
            self._say([person], "(*have|*have|*be (carrying|holding)|*carry|*hold) {0}", things)
        elif chance < 0.53 and are_new:
            world.arrive(person, place := self._elsewhere(person))
            pattern = f"({_MOVES[0].replace('{0}', '{1}')}|*be {_AT} {{1}})"
            pattern += " (with|with|with|carrying|holding|, carrying) {0}"
            self._say([person], pattern, things, [place])
        elif chance < 0.55:
            self._say(things[:1], "*be (picked up|taken|found|collected) by {0}", [person])
            things = things[:1]
        else:
            self._say([person], rng.choice(_TAKES), things)
        for thing in things:
            world.take(person, thing, spot)
        return True

    def _drop(self, person: Entity) -> bool:
        world, rng, chance, spot = self._world, self._rng, self._rng.random(), None
        held = world.held(person) or self._new_things()[:1]  # It may not have been told of.
        if not held or person.is_unclear:
            return False
        things = held if rng.random() < 0.12 else [rng.choice(held)]
        if len(held) > 1 and chance < 0.08:
            places = rng.sample(world.places, 2)
            pattern = f"(*<place_it>|*<drop>) {{0}} {_AT} {{1}} (and|, and) {{2}} {_AT} {{3}}"
            self._say([person], pattern, held[:1], places[:1], held[1:2], places[1:])
            world.arrive(person, places[0])
            world.drop(person, held[0])
            world.arrive(person, places[1])
            things = held[1:2]
        elif chance < 0.25:
            world.arrive(person, place := self._here_or_elsewhere(person))
            pattern = f"(*<place_it>|*<drop>) {{0}} [down|behind] {_AT} {{1}}"
            self._say([person], pattern, things, [place])
        elif chance < 0.5 and (person.place or chance < 0.3):
            spot = rng.choice(world.spots)
            pattern = "(*<place_it>) {0} [down] (on|on|on|on|in|under|by|onto|against) {1}"
            self._say([person], pattern, things, [spot])
        elif 0.5 < chance < 0.54:
            pattern = "*(put|slip|tuck|keep) {0} (in|into) (his|her) (pocket|backpack)"
            self._say([person], pattern, things)
            return True
        else:
            self._say([person], rng.choice(_DROPS), things)
        for thing in things:
            world.drop(person, thing, spot)
        return True

    def _give(self, giver: Entity) -> bool:
        world, rng = self._world, self._rng
        near = [
            other
            for other in world.people
            if other is not giver and not other.is_unclear and not giver.is_unclear
            if other.place is giver.place or not (other.place and giver.place)
        ]
        things = world.held(giver) + (self._new_things()[:1] if rng.random() < 0.35 else [])
        if not (near and things):
            return False
        thing, receiver, chance = rng.choice(things), rng.choice(near), rng.random()
        if chance < 0.14:
            self._say([receiver], rng.choice(_RECEIVES), [thing], [giver])
        elif chance < 0.18 and thing.holder and receiver.place and receiver.place is giver.place:
            self._say([receiver], "*(take|take|accept|receive) {0}", [thing])
        elif chance < 0.195:
            self._say([thing], "*be (given|handed|passed) to {0} by {1}", [receiver], [giver])
        else:
            self._say([giver], rng.choice(_GIVES), [thing], [receiver])
        world.give(giver, thing, receiver)
        if rng.random() < 0.5:
            self._person = receiver
        return True

    def _carry(self, person: Entity) -> bool:
        world, rng = self._world, self._rng
        held, new = world.held(person), self._new_things()
        things = held if rng.random() < 0.4 else [rng.choice(held)] if held else new[:1]
        if not things:
            return False
        if not held:
            world.take(person, things[0])
        place = self._elsewhere(person)
        verb = "(*<carry>|*<carry>|*<carry>|*<carry>|*<any_verb>)"
        carry = f"{verb} {{0}} [with HIM|] {_TO} {{1}}"
        along = f"*{_GO} ({_TO} {{1}} with {{0}}|with {{0}} to {{1}})"
        pattern = world.fill(carry if rng.random() < 0.85 else along).replace("HIM", "(him|her)")
        self._say([person], pattern, things, [place])
        for thing in things:
            thing.is_delivered = False
        world.arrive(person, place)
        for thing in things:
            thing.is_delivered = " with " not in pattern
        return True

    def _meet(self, person: Entity) -> bool:
        world, rng = self._world, self._rng
        others = [(x, x.place) for x in world.people if x.place and x.place is not person.place]
        if others and rng.random() < 0.6:
            other, place = rng.choice(others)
            ways = "*(follow|join) {0} [there]|*follow {0} (to|into) {1}"
            ways += f"|*(join|meet) {{0}} {_AT} {{1}}"
            self._say([person], f"({ways})", [other], [place])
            world.arrive(person, place)
            return True
        new = [other for other in world.people if not other.is_told and other is not person]
        if not (new and person.place):
            return False
        if rng.random() < 0.3:
            self._say([person], _STAYS[2], [person.place])
        world.arrive(new[0], person.place)
        if rng.random() < 0.5:
            self._say([person], "*(meet|find|run into|bump into) {0} [there]", new[:1])
        else:
            self._say(new[:1], "*(be [already] there [too]|be ~<act> there|show up|be waiting)")
        return True

    def _lie(self, _: Entity) -> bool:
        if not (new := self._new_things()):
            return False
        thing, place = new[0], self._rng.choice(self._world.places)
        if self._rng.random() < 0.4:
            self.teller.remark(f"There *be {{0}} [lying] {_AT} {{1}}", [thing], [place])
        else:
            self._say([thing], f"*(be|be|lie|be lying|be kept) {_AT} {{0}}", [place])
        self._world.lay(thing, place)
        return True

    def _act(self, person: Entity) -> bool:
        """Any other verb, which a question may repeat."""
        world, rng = self._world, self._rng
        name, verb = world.fill("(<other>|<any_noun>)"), world.fill(_OTHER_VERB)
        if any(event.verb == verb or event.thing.name == name for event in world.events):
            return False
        thing, others = Entity(THING, name, name), [x for x in world.people if x is not person]
        if others and rng.random() < 0.2:  # Someone else was going to.
            self.teller.suppose(rng.choice(others), person, f"*{verb} {{0}}", [thing])
        if rng.random() < 0.12:
            self.teller.remark(
                f"{{0}} was {inflected(f'*{verb}', PARTICIPLE)} by {{1}}", [thing], [person]
            )
            world.clauses.append(Clause([person], f"*{verb} {{0}}", [[thing]]))
        else:
            self._say([person], f"*{verb} {{0}}", [thing])
        world.events.append(Event(verb, person, thing))
        return True

    def _drift(self, _: Entity) -> bool:
        """A thing moves, and the story does not say who moves it."""
        if not (free := [thing for thing in self._world.things if not thing.holder]):
            return False
        thing = self._rng.choice(free)
        place = self._elsewhere(thing)
        if self._rng.random() < 0.25:
            ways = "(will|should|must|has to|is due to|could not) be (moved|sent|taken|returned) to"
            self.teller.remark(
                f"{{0}} ({ways}|(was not|was never) (moved|sent|delivered) to) {{1}}",
                [thing],
                [place],
            )
            return True
        ways = "*be [then|now] (moved|sent|taken|carried|delivered|returned|transported|brought) to"
        ways += "|*be (put|placed|stored|left|found|kept|loaded) in|*(enter|reach|end up in)"
        ways += (
            "|*(go|move|fall|roll|flow|travel|<any_verb>) [back|down|through the <other>] (to|into)"
        )
        self._say([thing], f"({ways}) {{0}}", [place])
        self._world.lay(thing, place)
        return True

    def suppose(self, person: Entity) -> bool:
        """A plan, a wish, an order, a failure or a rumour, which leaves the world as it is."""
        world, rng, chance = self._world, self._rng, self._rng.random()
        other = rng.choice([x for x in world.people if x is not person] or [world.stranger])
        held, place = world.held(person), self._elsewhere(person)
        if other is world.stranger:
            role = world.fill("<role>")
            other = Entity(PERSON, role, role, pronoun="he")
        suppose = functools.partial(self.teller.suppose, person, other)
        if held and chance < 0.55:
            thing = rng.choice(held)
            if chance < 0.22:
                suppose(rng.choice(_GIVES[:9]), [thing], [other])
            elif chance < 0.33:
                suppose("*(take|bring|<carry>) {0} to {1}", [thing], [place])
            elif chance < 0.47:
                suppose(
                    "*(put|leave|<place_it>) {0} in {1}",
                    [thing],
                    [rng.choice([place, *world.spots])],
                )
            else:
                suppose("*(<drop>|put down) {0}", [thing])
        elif chance < 0.65 and rng.random() < 0.7:
            suppose(
                rng.choice(("*go to {0}", "*(<move>) to {0}", "*(visit|go back to|get to) {0}")),
                [place],
            )
        elif chance < 0.8 and (things := [x for x in world.things if x not in held]):
            suppose("*(take|pick up|<take>) {0}", [rng.choice(things)])
        else:
            name = world.fill("(<other>|<any_noun>)")
            suppose(f"*{_OTHER_VERB} {{0}}", [Entity(THING, name, name)])
        return True

    def _state_a_fact(self, person: Entity) -> bool:
        world = self._world
        number, told, about, questions = drawn_fact(world, person)
        if number in world.facts:
            return False
        self.teller.remark(told, *([x] for x in about), in_full=True)
        world.facts[number] = [(text, about, answer) for text, answer in questions]
        return True

    def _idle(self, person: Entity) -> bool:
        """What changes nothing, though some of it sounds as if it might."""
        world, rng, chance = self._world, self._rng, self._rng.random()
        known = [thing for thing in world.things if thing.is_told]
        others = [other for other in world.people if other is not person]
        if chance < 0.33:
            self.teller.remark(rng.choice(_REMARKS))
        elif chance < 0.38:
            subject = rng.choice(known + world.places)
            self.teller.remark("{0} *be [very] (<state>|<any_adjective>)", [subject])
        elif chance < 0.45:
            ways = "*(think|dream|talk|ask) about|*(look|point) (at|to)|*(phone|call|email)"
            self._say([person], f"({ways}) {{0}}", [self._elsewhere(person)])
        elif chance < 0.53 and known:
            ways = "*(<regard>|look at|look for|ask for|think about) {0}"
            self._say([person], f"({ways})", [rng.choice(known)])
        elif chance < 0.62 and others:
            ways = "*(<greet>|(talk|speak|wave|listen) to|(smile|shout|look) at|wait for) {0}"
            self._say([person], ways, [rng.choice(others)])
        elif chance < 0.64 and others and (held := world.held(person)):
            self._say([person], "*show ({0} to {1}|{1} {0})", held[:1], [rng.choice(others)])
        else:
            self._say([person], rng.choice(_IDLING))
        return True


def supposition(world: World, pronoun: str) -> tuple[str, ...]:
    """A sentence that changes nothing, to follow a written story whose people have no pronouns."""
    places, world.places = world.places, [*world.places, *world.spots[:2]]
    for person in world.people:
        person.pronoun = pronoun
    plot = Plot(world)
    plot.suppose(world.rng.choice(world.people))
    for person in world.people:
        person.pronoun = ""
    world.places = places
    return plot.teller.story
