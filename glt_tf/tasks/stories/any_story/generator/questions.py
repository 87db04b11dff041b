"""Questions about a finished story. The world's record gives their answers."""

import dataclasses
import random
import re
from collections.abc import Callable, Iterator, Sequence

from glt_tf.data.question import DECLINE
from glt_tf.tasks.stories.any_story.generator import moods, wording
from glt_tf.tasks.stories.any_story.generator.facts import drawn_fact
from glt_tf.tasks.stories.any_story.generator.plot import Plot
from glt_tf.tasks.stories.any_story.generator.wording import Wording, inflected
from glt_tf.tasks.stories.any_story.generator.world import (
    PERSON,
    PLACE,
    Clause,
    Entity,
    Event,
    World,
)
from glt_tf.tasks.stories.text import StoryQuestion

NUMBERS = ("none", "one", "two", "three", "four", "five")
WORD_ANSWERS = ("yes", "no", "nothing", "nobody", *NUMBERS)
_DECLINED = 0.55  # the share of unanswerable questions that is kept
_NOW = "[now|now|at the end|at the end of the story|right now]"
_VERBS = {
    "take": "(pick up|pick up|take|get|grab|find|collect|buy|<take>)",
    "drop": "(drop|leave|leave|put down|put|<drop>)",
    "give": "(give|give|give|hand|pass|lend|<give>)",
}
_OPPOSITE = {"take": "drop", "drop": "take"}
# Each question, and the part of the event that it asks for. {0} gives {1} to {2}.
_GIVING = (
    *[("Who *GIVE ({1} to {2}|{2} {1})", "actor")] * 2,
    ("(Who did {2} (get|borrow|receive) {1} from|From whom did {2} get {1})", "actor"),
    ("(Who did {0} GIVE {1} to|Who did {0} GIVE {1} to|To whom did {0} GIVE {1})", "other"),
    ("(Who did {0} GIVE {1} to|Whom did {0} GIVE {1} to)", "other"),
    ("What (did|did|does) {0} GIVE [to] {2}", "thing"),
    ("What (did {0} GIVE to {2}|did {2} (get|receive|borrow) from {0})", "thing"),
    ("(Who (received|receives|was given|got|got) {1})", "other"),
    ("What (did {2} receive|was {2} given)", "thing"),
)
# No generated story tells any of this. {0} is a person, {1} a thing and {2} a place.
_BEYOND = (
    "How (tall|rich|<any_adjective>) (is|was) {0}",
    "How (big|heavy|long|far|old|<any_adjective>) (is|was) ({1}|{2}|the <other>)",
    "What (shape|size|brand|<any_noun>) (is|was) ({1}|{2}|the <other>)",
    "What (is|was) ({0}|{0}|the <other>)'s (surname|favorite <other>|<any_noun>)",
    "What (is|was) the (weight|title|temperature|<any_noun>) [of ({1}|{2}|the <other>)]",
    "(Why|When|What time|How often) did {0} (<any_verb>|<any_verb> the <any_noun>)",
    "How many (people|years|times|<any_noun>s) (are there|(did|does) {0} <any_verb>|were in {2})",
    "(Who|What) (made|built|invented|wrote|signed for|^<any_verb>) ({1}|{2}|the <any_noun>)",
    "(What|Who|Where) (did|does|will) {0} (<any_verb>|marry|prefer) [next|tomorrow|with|for]",
    "(What|Who|Where) (is|was) {0} (~<any_verb>|married to|born)",
    "(Does|Can) {0} (like {1}|enjoy {2}|<any_verb>|have (a <any_noun>|any <others>))",
    "(Is|Was) ({0}|{1}|{2}) (<any_adjective>|expensive|married|a <any_noun>|made of <any_noun>)",
    "What (is|was) ({1} (made of|for|about|called|worth)|(in|inside) {1}|the <other> [like|about])",
    "(What is the capital of Velmora|Who is the <role> of Oskara|How are you|What is <any_noun>)",
    "Who (^<any_verb>|is ~<any_verb>|does {1} belong to)",
    "How (did|does) {0} (<any_verb> the <other>|<act_on> {1}|know)",
    "(Which|Whose) (<any_noun>|<other>|of them) (is|was) (<any_adjective>|older)",
    "Where (is|was) ({0}'s <any_noun>|the <any_noun>|<man>|<woman>)",
)


@dataclasses.dataclass(frozen=True)
class _Asked:
    pattern: str
    about: Sequence[Entity]
    answer: "str | Sequence[Entity | None] | None"  # None if the story does not say
    candidates: Sequence[Entity] = ()  # of whom the first is meant


def prose_questions(seed: object, lists: dict[str, list[str]]) -> Iterator[StoryQuestion]:
    """Without end, and a few about each story. `lists` is for `Wording`."""
    rng = random.Random(f"prose {seed}")
    words = Wording(rng, lists)
    while True:
        size = round(1.1 * 10 ** rng.random()) + (20 if rng.random() < 0.01 else 0)
        world = World(rng, words, size)
        plot = Plot(world)
        plot.introduce_namesakes()
        for _ in range(size):
            plot.advance()
        yield from questions_about(world, plot.teller.story)


def questions_about(
    world: World, story: tuple[str, ...], is_written: bool = False
) -> Iterator[StoryQuestion]:
    """A written story may tell more than its world records."""
    asker = _Asker(world, story, is_written)
    drawn = (asker.draw() for _ in range(3 + min(2 * len(story), 11)))
    for asked in {(x.pattern, *x.about): x for x in drawn if x}.values():
        question = _as_question(asked, story, world)
        if question.answer or world.rng.random() < _DECLINED:
            yield question


def _as_question(asked: _Asked, story: tuple[str, ...], world: World) -> StoryQuestion:
    def name(entity: Entity) -> str:
        is_subject = re.search(r"(did|does|is|was)\)? \{0\}[ )]", asked.pattern)
        is_only = entity.pronoun and world.called(entity.pronoun) == [entity] == [*asked.about[:1]]
        if is_only and is_subject and world.rng.random() < 0.2:
            return entity.pronoun
        chosen = world.rng.choice((entity.name, entity.name, entity.short))
        return f"the {chosen}" if entity.has_article else chosen

    text = world.fill(asked.pattern)
    text = re.sub(r"\{(\d)\}", lambda slot: name(asked.about[int(slot[1])]), text)
    for mark, tense in (("*", wording.PAST), ("~", wording.GERUND), ("^", wording.PAST)):
        text = inflected(text.replace(mark, "*"), tense)
    row = StoryQuestion("generated", wording.tidy(text) + "?", kind="prose", story=story)
    answer = asked.answer
    if answer is None or not all(answer):
        return dataclasses.replace(row, expected=DECLINE)
    if not isinstance(answer, str):
        answer = ",".join(entity.name for entity in answer if entity)
    row = dataclasses.replace(row, answer=answer)
    if not asked.candidates:
        return row
    candidates = tuple(entity.name for entity in asked.candidates)
    opening = "Who" if asked.candidates[0].kind == PERSON else "Which"
    return dataclasses.replace(
        row, clarification=opening, feedback=candidates[0], candidates=candidates
    )


class _Asker:
    """A method gives None if this story does not suit its question."""

    def __init__(self, world: World, story: Sequence[str], is_written: bool) -> None:
        self._world, self._rng, self._text = world, world.rng, " ".join(story)
        self._kinds: dict[Callable[[], _Asked | None], float] = {
            self._where_person: 12,
            self._where_thing: 12,
            self._whether_there: 3.5,
            self._who_has: 6 if is_written else 3.5,
            self._whether_has: 2.5,
            self._carrying: 2.5,
            self._how_many: 1.5,
            self._giving: 5,
            self._handling: 5,
            self._before: 4,
            self._who_there: 1.5,
            self._other_verb: 0 if is_written else 2,
            self._pronoun: 0 if is_written else 5,
            self._beyond: 1 if is_written else 3,
            self._collected: 1,
            self._destination: 5,
            self._whether_did: 1.5,
            self._where_other: 0 if is_written else 0.7,
            self._about_a_clause: 20 * bool(world.clauses),
            self._about_a_mood: 12 * any(clause.mood for clause in world.clauses),
            self._about_a_fact: 0 if is_written else 2 + 5 * len(world.facts),
            self._color: 0 if is_written else 1.5,
            self._namesake: 0 if is_written else 40 * len(world.namesakes),
        }

    def draw(self) -> _Asked | None:
        (kind,) = self._rng.choices(list(self._kinds), list(self._kinds.values()))
        asked = kind()
        is_of_holding = kind in (self._who_has, self._whether_has, self._carrying, self._how_many)
        if asked and self._world.vaguely_held.intersection(asked.about) and is_of_holding:
            return None
        return asked

    def _one(self, entities: Sequence[Entity], absent: Entity) -> Entity:
        known = [entity for entity in entities if entity.is_told]
        return self._rng.choice(known) if known and self._rng.random() > 0.05 else absent

    def _person(self) -> Entity:
        return self._one(self._world.people, self._world.stranger)

    def _thing(self) -> Entity:
        return self._one(self._world.things, self._world.missing)

    def _place(self) -> Entity:
        return self._one(self._world.places, self._world.elsewhere)

    def _where_person(self) -> _Asked | None:
        person = self._person()
        ways = f"Where is {{0}} {_NOW}|Where is {{0}}|Where's {{0}}"
        ways += "|Where (did|does) {0} (end up|go last)"
        return _Asked(f"({ways})", [person], [person.place])

    def _where_thing(self) -> _Asked | None:
        thing = self._thing()
        be = "are" if thing.pronoun == "they" else "is"
        ways = f"Where {be} {{0}} {_NOW}|Where {be} {{0}}|Where {be} {{0}}|Where did {{0}} end up"
        return _Asked(f"({ways})", [thing], [thing.spot or thing.place])

    def _whether_there(self) -> _Asked | None:
        entity = self._person() if self._rng.random() < 0.7 else self._thing()
        earlier = [place for place in entity.trail if place]
        place = self._rng.choice([*earlier[-3:], self._place()]) or self._place()
        if entity.is_unclear:
            return None
        answer = _yes_or_no(entity.place is place) if entity.place else None
        return _Asked(f"Is {{0}} [still] (in|in|at|on) {{1}} {_NOW}", [entity, place], answer)

    def _who_has(self) -> _Asked | None:
        thing = self._thing()
        was_held = any(event.thing is thing for event in self._world.events)
        ways = "Who (has|has|has|has got|is (carrying|holding)|ends up with|ended up with)"
        answer = "nobody" if was_held and not thing.holder else [thing.holder]
        return _Asked(f"{ways} {{0}} {_NOW}", [thing], answer)

    def _whether_has(self) -> _Asked | None:
        person, thing = self._person(), self._thing()
        if person.is_told and thing.is_told and not thing.trail:
            return None
        answer = _yes_or_no(thing.holder is person) if person.is_told and thing.is_told else None
        pattern = "(Does {0} [still] have|Is {0} [still] (carrying|holding)) {1} [now]"
        return _Asked(pattern, [person, thing], answer)

    def _carrying(self) -> _Asked | None:
        person = self._person()
        ways = "What is {0} [still] (carrying|carrying|holding)"
        ways += "|What does {0} [still] have [with (him|her)|left]"
        answer = (self._world.held(person) or "nothing") if person.has_handled else None
        return _Asked(f"({ways}) {_NOW}", [person], answer)

    def _how_many(self) -> _Asked | None:
        person = self._person()
        ways = "(is {0} [still] (carrying|holding)|(does|does|did) {0} [still] (have|carry))"
        if len(self._world.held(person)) >= len(NUMBERS):
            return None
        answer = NUMBERS[len(self._world.held(person))] if person.has_handled else None
        return _Asked(f"How many (things|things|objects|items) {ways} {_NOW}", [person], answer)

    def _events(self, verb: str, **parts: Entity | None) -> list[Event]:
        own = (event for event in self._world.events if event.verb == verb)
        return [x for x in own if all(getattr(x, name) is part for name, part in parts.items())]

    def _giving(self) -> _Asked | None:
        """Of several events that fit, the last counts, as in bAbI."""
        if not (events := self._events("give")):
            return None
        _, giver, thing, receiver, _ = self._rng.choice(events)
        if self._rng.random() < 0.08:
            giver, thing, receiver = self._person(), self._thing(), self._person()
        pattern, wanted = self._rng.choice(_GIVING)
        pattern = pattern.replace("GIVE", _VERBS["give"])
        parts = ("{0}", "actor", giver), ("{1}", "thing", thing), ("{2}", "other", receiver)
        fitting = self._events("give", **{name: x for slot, name, x in parts if slot in pattern})
        answer = [getattr(event, wanted) for event in fitting[-1:]] or None
        return _Asked(pattern, [giver, thing, receiver or giver], answer)

    def _handling(self) -> _Asked | None:
        verb, chance = self._rng.choice(("take", "take", "drop")), self._rng.random()
        if not (events := self._events(verb)):
            return None
        _, actor, thing, place, spot = self._rng.choice(events)
        if self._rng.random() < 0.05:
            if chance < 0.8:
                actor = self._world.stranger
            else:
                thing = self._world.missing
        elif self._rng.random() < 0.12 and not self._events("give", thing=thing):
            other = _VERBS[_OPPOSITE[verb]]
            if not self._events(_OPPOSITE[verb], thing=thing):
                return _Asked(f"(Who *{other}|Where did {{0}} {other}) {{1}}", [actor, thing], None)
        words = _VERBS[verb]
        if chance < 0.3:
            things = list(dict.fromkeys(event.thing for event in self._events(verb, actor=actor)))
            return _Asked(f"What (did|did|does) {{0}} {words}", [actor], things or None)
        fitting = self._events(verb, thing=thing, **{"actor": actor} if chance < 0.8 else {})
        if len(fitting) > 1:
            return None
        if chance < 0.8:
            answer = [spot or place] if fitting else None
            return _Asked(f"Where (did|did|does) {{0}} {words} {{1}}", [actor, thing], answer)
        return _Asked(f"Who *{words} {{0}}", [thing], [actor] if fitting else None)

    def _whether_did(self) -> _Asked | None:
        person, place = self._person(), self._place()
        if self._rng.random() < 0.5 and (events := self._events("give")):
            _, giver, thing, receiver, _ = self._rng.choice(events)
            actor, other = self._rng.sample([giver, receiver or giver], 2)
            answer = _yes_or_no(bool(self._events("give", actor=actor, thing=thing, other=other)))
            pattern = f"Did {{0}} {_VERBS['give']} ({{1}} to {{2}}|{{2}} {{1}})"
            return _Asked(pattern, [actor, thing, other], answer)
        if not person.trail or None in person.trail:
            return None
        ways = "Did {0} [ever] (go to|go to|visit|<move> to) {1}|Has {0} been (to|in) {1}"
        return _Asked(f"({ways})", [person, place], _yes_or_no(place in person.trail))

    def _collected(self) -> _Asked | None:
        person = self._person()
        things = dict.fromkeys(event.thing for event in self._events("take", actor=person))
        if not 0 < len(things) < len(NUMBERS) or list(things) != self._world.held(person):
            return None
        if self._rng.random() < 0.4:
            return _Asked("Who (brought|carried|is bringing) {0}", list(things)[:1], [person])
        ways = "did {0} (pick up|take|collect|bring|buy|find)|has {0} (picked up|collected|got)"
        return _Asked(f"How many (things|items|objects) ({ways})", [person], NUMBERS[len(things)])

    def _destination(self) -> _Asked | None:
        """Of someone's last move, and of what they took along."""
        person, chance = self._person(), self._rng.random()
        held = self._world.held(person)
        if chance < 0.55 or not held:
            ways = "(go|go|go|<move>|<move>) [to|to|off to|in the end|afterwards|next|at the end]"
            ways += "|(<move>|<any_verb>) [off|back] to"
            return _Asked(f"Where (did|did|does) {{0}} ({ways})", [person], [person.place])
        if chance < 0.8:
            ways = "Where (did|did|does) {0} (<carry> {1} to|(carry|bring) {1}|<move> with {1})"
            return _Asked(ways, [person, self._rng.choice(held)], [person.place])
        if person.place and chance < 0.92:
            pattern = "What did {0} (bring|carry|take|<carry>) to {1}"
            return _Asked(pattern, [person, person.place], held)
        ways = "(bring|carry|have|end up with|come away with|take with (him|her))"
        return _Asked(f"What (did|does) {{0}} {ways}", [person], held)

    def _where_other(self) -> _Asked | None:
        """Of what the story names in passing."""
        named = [word for word in wording.WORDS["other"] if f" {word}" in self._text]
        if not named:
            return None
        pattern = f"(Where is|Where is|Who has|Who took) the {self._rng.choice(named)}"
        return _Asked(pattern, [], None)

    def _before(self) -> _Asked | None:
        entity = self._person() if self._rng.random() < 0.85 else self._thing()
        trail, chance = entity.trail, self._rng.random()
        if not trail or None in trail:
            return None
        if chance < 0.1 and entity.kind == PERSON:
            pattern = "Where (was {0} (first|at first|at the start)|did {0} (go first|start))"
            return _Asked(pattern, [entity], trail[:1])
        earliest = 1 if len(trail) > 1 and self._rng.random() < 0.9 else 0
        index = self._rng.randrange(earliest, len(trail))
        if trail.count(trail[index]) > 1 or not (place := trail[index]):
            return None
        if chance < 0.25 and entity.kind == PERSON:
            answer = trail[index + 1 : index + 2] or None
            return _Asked("Where did {0} go after [leaving] {1}", [entity, place], answer)
        ways = "Where was {0} [just] before [going to|(he|she) went to|reaching] {1}"
        return _Asked(ways, [entity, place], trail[index - 1 : index] if index else None)

    def _who_there(self) -> _Asked | None:
        place, people = self._place(), self._world.people
        here = [person for person in people if person.place is place]
        visitors = [person for person in people if place in person.trail]
        if here and len(here) < len(NUMBERS) and self._rng.random() < 0.15:
            return _Asked(f"How many people are (in|at) {{0}} {_NOW}", [place], NUMBERS[len(here)])
        if self._rng.random() < 0.4:
            return _Asked("Who *(go|go|<move>) to {0}", [place], visitors or None)
        answer = here or ("nobody" if visitors else None)
        return _Asked(f"Who is (in|at) {{0}} {_NOW}", [place], answer)

    def _other_verb(self) -> _Asked | None:
        if not (events := [x for x in self._world.events if x.verb not in _VERBS]):
            return None
        verb, actor, thing, *_ = self._rng.choice(events)
        if self._rng.random() < 0.5:
            return _Asked(f"Who *{verb} {{0}}", [thing], [actor])
        return _Asked(f"What (did|does) {{0}} {verb}", [actor], [thing])

    def _pronoun(self) -> _Asked | None:
        person = self._person()
        pronoun = self._rng.choice(("he", "she"))
        is_absent = not self._world.called(pronoun) and not re.search(
            rf"(?i)\b{pronoun}\b", self._text
        )
        if is_absent:
            ways = (
                f"Where is {pronoun} [now]|Where (is {pronoun}|did {pronoun} go)"
                f"|What does {pronoun} have"
            )
            return _Asked(f"({ways})", [], None)
        if not (person.is_told and person.place):
            return None
        others = [x for x in self._world.called(person.pronoun) if x is not person]
        candidates = [person, *others] if others else []
        if person.has_handled and not self._world.vaguely_held and self._rng.random() < 0.3:
            answer = self._world.held(person) or "nothing"
            return _Asked(f"What is {person.pronoun} (carrying|holding)", [], answer, candidates)
        return _Asked(f"Where is {person.pronoun} [now]", [], [person.place], candidates)

    def _namesake(self) -> _Asked | None:
        ((word, alike),) = self._world.namesakes.items()
        told = [entity for entity in self._rng.sample(alike, 2) if entity.is_told]
        if not (told and (place := told[0].spot or told[0].place)):
            return None
        if self._rng.random() < 0.4:
            return _Asked("Where is {0} [now]", told[:1], [place])
        named = f"{'the' * told[0].has_article} {word}"
        pattern = self._rng.choice((f"Where is {named}", f"Where is {named} [now|right now]"))
        return _Asked(pattern, [], [place], told if told[1:] else [])

    def _color(self) -> _Asked | None:
        thing = self._thing()
        first, *rest = thing.name.split()
        if thing.name == thing.short and rest:
            return None
        answer = first if thing.is_told and first in wording.WORDS["color"] else None
        return _Asked(f"What (color|colour) (is|was) the {thing.short}", [], answer)

    def _about_a_fact(self) -> _Asked | None:
        """One that the story tells, or else one like it that it does not."""
        world, rng = self._world, self._rng
        if world.facts and rng.random() < 0.75:
            text, about, answer = rng.choice(rng.choice(list(world.facts.values())))
            if rng.random() < 0.12 and "{0}" in text and (other := self._person()) is not about[0]:
                return _Asked(text, [other, about[1]], None)
            return _Asked(text, about, about[:1] if answer == "{0}" else answer)
        number, _, about, questions = drawn_fact(world, self._person())
        text = rng.choice(questions)[0]
        return None if number in world.facts or "feel" in text else _Asked(text, about, None)

    def _pick(self, clauses: Sequence[Clause]) -> tuple[Clause, str, list[Entity]] | None:
        """One that no other repeats, with its action's slots moved up for {0}, its subject."""
        clause = self._rng.choice(clauses)
        groups = [clause.subject, *clause.others]
        twins = [x for x in self._world.clauses if [x.subject, *x.others] == groups]
        if any(len(group) > 1 for group in groups) or len(twins) > 1:
            return None
        action = re.sub(r"\{(\d)\}", lambda slot: f"{{{int(slot[1]) + 1}}}", clause.action)
        action = re.sub(r"\b(there|as well|back|together)\b", "", action)
        if self._rng.random() < 0.5:  # in plainer words
            verb, _, rest = action[1:].partition(" ")
            if verb in wording.WORDS["move"] and re.fullmatch(r"[\w ]*to \{1\} *", rest):
                action = "*go to {1}"
            elif (
                verb in wording.WORDS["give"]
                and rest.endswith("to {2}")
                and groups[2][0].kind == PERSON
            ):
                action = "*give {1} to {2}"
        return clause, action, [group[0] for group in groups]

    def _about_a_clause(self) -> _Asked | None:
        """Whether, when, why or by whom it was done."""
        real = [clause for clause in self._world.clauses if not clause.mood]
        told = [clause for clause in real if clause.when or clause.why]
        is_told = told and self._rng.random() < 0.5
        if not (real and (picked := self._pick(told if is_told else real))):
            return None
        (clause, action, about), chance = picked, self._rng.random()
        bare = action.replace("*", "")
        if is_told or chance < 0.2:
            if clause.why or (not is_told and chance < 0.08):
                return (
                    None if clause.why == "" else _Asked(f"Why did {{0}} {bare}", about, clause.why)
                )
            is_clock = re.search(r"^(at|around) |:", clause.when or "at ")
            asks = "(When|What time)" if is_clock else "When"
            asks = "(When|What day|Which day)" if (clause.when or "").endswith("day") else asks
            when = clause.when and re.sub(r"^(around|after) ", "", clause.when)
            return None if when == "" else _Asked(f"{asks} did {{0}} {bare}", about, when)
        if chance < 0.3 and clause.others:  # Something else was done to it.
            ways = (
                "(Who *<any_verb> {1}|Who *<any_verb> {1}|What did {0} <any_verb>"
                "|When did {0} <any_verb> {1})"
            )
            return _Asked(ways, about, None)
        if chance < 0.7:
            return self._whether(action, about, "yes")
        rivals = [x for x in real if x.others[:1] == clause.others[:1] and x is not clause]
        if rivals or not clause.others:
            return None
        if chance < 0.8 and (other := self._person()) is not about[0] and other.is_told:
            is_apart = about[1].kind != PLACE and other not in about and not about[1].trail
            return _Asked(f"Did {{0}} {bare}", [other, *about[1:]], "no") if is_apart else None
        return _Asked(f"Who {action}", about, about[:1]) if about[1].kind != PLACE else None

    def _about_a_mood(self) -> _Asked | None:
        """Whether it happened after all, or what was in view."""
        if not (picked := self._pick([clause for clause in self._world.clauses if clause.mood])):
            return None
        clause, action, about = picked
        assert clause.mood is not None
        if not clause.mood.asked or self._rng.random() < 0.6:
            was_there = about[-1] in about[0].trail
            was_handled = any(
                x.actor is about[0] and x.thing is about[1] for x in self._world.events
            )
            if not clause.mood.is_denied or was_there or (was_handled and len(about) == 2):
                return None
            is_done = any(x.thing is about[1] and x.verb != "take" for x in self._world.events)
            return self._whether(action, about, "no", in_passive=not (is_done or about[1].trail))
        asked = self._world.fill(clause.mood.asked).replace("WHO", "{0}")
        if (
            sum(x.subject == clause.subject for x in self._world.clauses if x.mood) > 1
            and not clause.when
        ):
            return None
        if clause.mood.is_ahead and (clause.when or self._rng.random() < 0.2):
            return _Asked("When " + moods.with_action(asked, action), about, clause.when)
        if self._rng.random() < 0.15:
            return _Asked(moods.with_action(asked, action).capitalize(), about, "yes")
        last = f"{{{len(about) - 1}}}"
        if about[-1].kind == PLACE:
            word, action = "Where", re.sub(rf"((to|in) )?{re.escape(last)}", "", action)
        else:
            word, action = "Who" if about[-1].kind == PERSON else "What", action.replace(last, "")
        return _Asked(f"{word} {moods.with_action(asked, action)}", about, about[-1:])

    def _whether(
        self, action: str, about: list[Entity], answer: str, in_passive: bool = True
    ) -> _Asked:
        ways = "Did {0} [really|actually|ever] DO|Did {0} DO|Did {0} DO|Has {0} DONE [yet]"
        if (
            in_passive
            and re.match(r"\*\w+ \{1\}", action)
            and about[1].kind == "thing"
            and self._rng.random() < 0.3
        ):
            ways, action = "(Was {1}|Has {1} been) DONE", action.replace("{1}", "")
        return _Asked(moods.with_action(self._world.fill(ways), action), about, answer)

    def _beyond(self) -> _Asked | None:
        pattern = self._world.fill(self._rng.choice(_BEYOND))
        verbs = (event.verb for event in self._world.events if event.verb not in _VERBS)
        if any(verb[:4] in pattern for verb in verbs):
            return None
        return _Asked(pattern, [self._person(), self._thing(), self._place()], None)


def _yes_or_no(truth: bool) -> str:
    return "yes" if truth else "no"
