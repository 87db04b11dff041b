"""Puts clauses into sentences, and chooses between a name and a pronoun."""

import re
from collections.abc import Sequence

from glt_tf.tasks.stories.any_story.generator import moods, wording
from glt_tf.tasks.stories.any_story.generator.wording import inflected
from glt_tf.tasks.stories.any_story.generator.world import (
    PERSON,
    PLACE,
    THING,
    Clause,
    Entity,
    World,
)

Group = Sequence[Entity]
_OBJECTS = {"he": "him", "she": "her", "it": "it", "they": "them"}
_OWN = {f"({x})": x.split("|") for x in ("him|her", "his|her", "himself|herself")}
_SLOT = re.compile(r"\{(\d)\}")
_OPENING = (
    "(Then|Then|Then|Later|Later ,|After that|After that ,|Afterwards ,|Next ,|Finally ,|Eventually"
    "|Soon|Meanwhile ,|Now|A little later|Instead ,|Luckily|Update :|FYI ,|Anyway ,|As planned ,"
    "|<adverb> ,|Feeling <mood> ,|<mood> ,"
    "|After a while|One day|So|But"
    "|On the way|In the end|Once again|At last|<any_adverb> ,)"
)
_CLOSING = (
    "(<adverb>|<any_adverb>|again|too|as well|anyway|instead|alone"
    "|for a while|in a hurry|with a (smile|sigh)"
    "|without a word|in the rain|, ~<act>|, ~<act> <adverb>"
    "|, looking [very] <mood>|, feeling <mood>"
    "|for (some|the) <other>"
    "|, ~<act_on> the <others>|as usual|for a <any_noun>|right away"
    "|for the <role>|for (later|fun|safekeeping|everyone)|as a <any_noun>|without ~<any_verb>"
    "|, hoping for a <any_noun>|by mistake)"
)
_CAUSES = (
    ("[,] (because|because|as|since)", "HE *(be <mood>|need a <any_noun>|have no <others>)"),
    ("[,] (because|because|as|since)", "the <any_noun> *(be (<state>|<any_adjective>)|<any_verb>)"),
    ("because of the", "[<adjective>] (<other>|<any_noun>)"),
    ("(to|to|in order to)", "(<act>|(<act_on>|<any_verb>) the (<other>|<others>|<any_noun>))"),
)
_SIMPLE = re.compile(r"\*(?!be |have )[^*~]*")  # an action with one verb, which comes first
_LEANS = re.compile(r"\b(it|them|both|him|her|there|back)\b")
_REMARK = (
    "([,] though HE *be <mood>|, (saying|thinking|hoping) [that] (HE"
    " was <mood>|the <other> was <state>)"
    "|, which was <state>|, wondering why the <other> was <state>|with the <other> ~<act>)"
)
_SAME_SUBJECT = (
    "(and|and|and|and|and then|, then|, and|, and then|then|,|and <adverb>|and later|but)"
)
_NEW_SUBJECT = "(and|, and|, and|, and then|while|, while|, but|, so|, then)"


class Teller:
    """A pronoun is used only where the nearest name that fits it is the one meant."""

    def __init__(self, world: World) -> None:
        self._rng, self._fill, self._told = world.rng, world.fill, world.clauses
        self._lone: tuple[str, str] | None = None  # the name and action of a one-clause sentence
        self._is_timed = False  # whether the last sentence has a time
        self._sentences: list[str] = []
        self._clauses = 0  # in the last sentence
        self._unfinished = ""  # what joins the next clause to a sentence that needs one
        self._last_named: list[Entity] = []  # whom "who" would mean
        self._recent: list[Entity] = []  # the latest first
        self._subject: Group = ()
        self._pair: Group = ()  # whom or what "they" would mean
        self._place: Entity | None = None  # what "there" would mean
        self._tense = self._rng.choices((wording.PAST, wording.PRESENT), (5, 1))[0]
        self._terse = self._rng.choice((0.0, 0.6, 0.9, 0.9))  # the liking for pronouns
        self._ornate = self._rng.choice((0.05, 0.25, 0.4))

    @property
    def story(self) -> tuple[str, ...]:
        tidy = (wording.tidy(text).replace('" ', '"', 1) for text in self._sentences)
        return tuple(f"{text[0].upper()}{text[1:]}." for text in tidy)

    def say(self, subject: Group, predicate: str, *others: Group) -> None:
        """Adds a clause. {0} in `predicate` is the first of `others`."""
        rng, tense = self._rng, self._tense
        joins = 0 < self._clauses < 4 and rng.random() < 0.62 / self._clauses**0.7
        is_same = list(subject) == list(self._subject)
        is_dependent, name = False, ""
        clause = Clause(subject, self._fill(self._with_own(predicate, subject)), others)
        is_simple = bool(_SIMPLE.fullmatch(clause.action)) and subject[0].kind == PERSON
        if is_simple:
            self._told.append(clause)
        is_simple &= len(subject) == 1
        if is_simple and is_same and self._lone and rng.random() < 0.22:
            self._join_in_any_order(clause, *self._lone)
            return
        if self._unfinished:  # as after "When she reached the barn"
            start = f"{self._unfinished} {self._name(subject, is_subject=True)}"
        elif joins and is_same and subject[0].kind == PERSON and rng.random() < 0.85:
            start = _SAME_SUBJECT
            if rng.random() < 0.05:
                start, tense = "[,] before", wording.GERUND
            self._mentioned(subject)
        elif joins and rng.random() < 0.6:
            is_there = self._place is not None and self._place is subject[0].place
            is_there &= self._recent[:1] == [self._place]
            link = ", where" if is_there and rng.random() < 0.6 else _NEW_SUBJECT
            if subject[0].kind == PERSON and self._last_named == list(subject) and not is_same:
                start = ", who"
            else:
                start = f"{link} {self._name(subject, is_subject=True)}"
        else:
            opening = _OPENING if self._sentences and rng.random() < 0.2 + self._ornate / 2 else ""
            is_dependent = not opening and predicate.startswith("(*") and rng.random() < 0.08
            opening = "(When|After|Once|As soon as)" if is_dependent else opening
            self._is_timed = is_dependent
            if not is_dependent and rng.random() < 0.1:
                clause.when = self._fill("<past>")
                opening = f"{clause.when} [,]"
                if rng.random() < 0.25:  # as in a log
                    clause.when = self._fill("(0|1)(7|8|9):(00|15|20|45)")
                    opening = f"{clause.when} [-]"
            name = self._name(subject, is_subject=True)
            start = f"{opening} {name}"
            if rng.random() < 0.12:
                present = wording.PERFECT, wording.ONGOING
                tense = wording.PAST_PERFECT if tense == wording.PAST else rng.choice(present)
            self._sentences.append("")
            self._clauses = 0
        self._subject, self._unfinished = subject, "(,|,|)" * is_dependent
        if rng.random() < self._ornate / 5:
            start += " <adverb>"
        body = self._action(clause)
        is_lone = name and is_simple and not (is_dependent or clause.when or _LEANS.search(body))
        self._lone = (self._fill(name), body) if is_lone else None
        if is_simple and name and rng.random() < 0.17:
            body = moods.with_action(self._fill(rng.choice(moods.REAL)), body)
            body, self._lone = body.replace("HE", subject[0].pronoun), None
        self._last_named = []
        ends_with_name = others and predicate.endswith(f"{{{len(others) - 1}}}")
        if ends_with_name and rng.random() < 0.5 and body.split()[-1].istitle():
            self._last_named = list(others[-1])
        is_plural = len(subject) > 1 or subject[0].pronoun == "they"
        closing = _CLOSING if rng.random() < self._ornate and not self._last_named else ""
        if closing and subject[0].kind == PERSON and not is_plural and rng.random() < 0.25:
            closing = _REMARK.replace("HE", subject[0].pronoun)
        if closing:
            clause.why = ""
        elif is_simple and not self._last_named:
            closing = self._circumstance(clause)
        if self._is_timed and clause.when is None:
            clause.when = ""
        self._is_timed |= bool(clause.when)
        if closing:
            self._lone = None
        body = inflected(self._fill(f"{body} {closing}"), tense, is_plural)
        self._add(f"{inflected(self._fill(start), self._tense)} {body}")

    def suppose(self, person: Entity, other: Entity, predicate: str, *others: Group) -> None:
        """A sentence about an action that does not happen. It may bring in the `other` person."""
        mood = self._rng.choice(moods.UNREAL)
        pattern = self._fill(self._with_own(mood.told, [person]))
        clause = Clause(
            [person], self._fill(self._with_own(predicate, [person])), others, mood, why=""
        )
        self._told.append(clause)
        if "OTHER" in pattern:
            pattern = pattern.replace("OTHER", self._in_full(other, is_subject=True))
        is_first = "WHO" not in pattern
        name = self._name([person], True) if is_first else self._in_full(person, is_subject=True)
        self._subject = [person]
        action, opening = self._action(clause), "[But|Now|Later|Also ,|Sadly|Meanwhile ,]"
        if mood.is_ahead and self._rng.random() < 0.5:
            clause.when = self._fill("<when>")
            if self._rng.random() < 0.25:
                opening = clause.when
            else:
                action += f" {clause.when}"
        pattern = moods.with_action(f"{opening} WHO {pattern}" if is_first else pattern, action)
        pattern = pattern.replace("HIM", _OBJECTS[person.pronoun])
        pattern = pattern.replace("HE", person.pronoun).replace("WHO", name).replace("^", "*")
        joins = is_first and opening != clause.when and 0 < self._clauses < 3
        if self._unfinished or not (joins and self._rng.random() < 0.2):
            self._sentences.append("")
        else:
            pattern = "(, but|, and|, though) " + pattern.removeprefix(opening)
        self._add(inflected(self._fill(pattern), wording.PAST))
        self._clauses, self._unfinished, self._lone, self._last_named = 0, "", None, []
        self._place = None
        if not is_first:
            self._subject, self._recent = (), []
        elif self._rng.random() < 0.3 and " but " not in pattern:  # "..., but she stayed at home"
            self._clauses, self._unfinished = 1, "(, but|, but|but|, but instead|, but first)"

    def say_both(
        self, person: Entity, first: tuple[str, list[Group]], second: tuple[str, list[Group]]
    ) -> None:
        """A sentence with two actions and their slots, which it may tell in either order."""
        clauses = [Clause([person], self._fill(text), others) for text, others in (first, second)]
        name = self._fill(self._name([person], is_subject=True))
        self._subject, self._recent, self._pair, self._unfinished = [person], [], (), ""
        self._told += clauses
        self._sentences.append("")
        self._join_in_any_order(clauses[1], name, self._action(clauses[0]))

    def _join_in_any_order(self, clause: Clause, name: str, first: str) -> None:
        """Tells the last sentence again, with this later action in a "before" or "after" clause."""
        (person,), self._recent, self._pair = clause.subject, [], ()
        text = moods.with_action(self._fill(self._rng.choice(moods.ORDERS)), first, "1")
        text = moods.with_action(text, self._action(clause), "2")
        self._sentences[-1] = text.replace("HE", person.pronoun).replace("WHO", name)
        clause.when = self._told[-2].when = ""
        self._recent, self._clauses, self._lone, self._last_named = [person], 0, None, []
        self._place = None

    def _circumstance(self, clause: Clause) -> str:
        """Perhaps its time or its reason, which `clause` then records."""
        chance = self._rng.random()
        if chance < 0.12 and not clause.when:
            clause.when = self._fill("<past>")
            return clause.when
        if chance > 0.92:
            link, cause = self._rng.choice(_CAUSES)
            cause = self._fill(cause).replace("HE", clause.subject[0].pronoun)
            clause.why = inflected(cause, wording.PAST)
            return f"{link} {clause.why}"
        return ""

    def _action(self, clause: Clause) -> str:
        return self._fill(_SLOT.sub(lambda x: self._name(clause.others[int(x[1])]), clause.action))

    def _with_own(self, pattern: str, subject: Group) -> str:
        for choice, own in _OWN.items():
            pattern = pattern.replace(choice, own[subject[0].pronoun == "she"])
        return pattern

    def remark(self, pattern: str, *others: Group, in_full: bool = False) -> None:
        """A whole sentence that changes nothing. `in_full` rules out pronouns."""
        if in_full:
            self._recent = []
        body = _SLOT.sub(lambda slot: self._name(others[int(slot[1])]), self._fill(pattern))
        self._sentences.append("")
        self._add(inflected(self._fill(body), self._tense))
        self._clauses, self._unfinished = 0, ""
        self._subject, self._last_named, self._lone = (), [], None

    def _add(self, text: str) -> None:
        text = inflected(text.replace("~", "*"), wording.GERUND)
        self._sentences[-1] += f" {text}"
        self._clauses += 1

    def _name(self, group: Group, is_subject: bool = False) -> str:
        if len(group) > 1:
            is_known = set(group) == set(self._pair) and self._rng.random() < self._terse
            if is_known:
                return "(they|they|they both)" if is_subject else "(them|them|them|both|them all)"
            names = [self._in_full(entity, is_subject) for entity in group]
            self._pair = group
            return f"{' , '.join(names[:-1])} and {names[-1]}"
        (entity,) = group
        if self._is_nearest(entity, is_subject) and self._rng.random() < self._terse:
            self._mentioned(group)
            return entity.pronoun if is_subject else _OBJECTS[entity.pronoun]
        return self._in_full(entity, is_subject)

    def _is_nearest(self, entity: Entity, is_subject: bool) -> bool:
        if entity.kind == PLACE or (not is_subject and entity in self._subject):
            return False
        for other in self._recent:
            if other is entity:
                return not (entity in self._pair and entity.kind == THING)
            is_excluded = not is_subject and other in self._subject
            # A name of unknown gender does not take the pronoun from the clause's subject.
            is_unclear = other.kind == PERSON == entity.kind and not other.shows_gender
            is_unclear &= not (is_subject and list(self._subject) == [entity])
            is_rival = other.kind != PLACE and (other.pronoun == entity.pronoun or is_unclear)
            if is_rival and not is_excluded:
                return False
        return False

    def _in_full(self, entity: Entity, is_subject: bool) -> str:
        is_new, entity.is_told = not entity.is_told, True
        name = entity.name if is_new or self._rng.random() < 0.4 else entity.short
        owner = self._subject[0].pronoun if self._subject and not is_subject else ""
        own = {"he": "his", "she": "her"}.get(owner, "the")
        self._mentioned([entity])
        if entity.kind == PERSON and not entity.has_article:
            if is_new and self._rng.random() < 0.15:
                kin = "<his_kin>" if entity.pronoun == "he" else "<her_kin>"
                kin = f"(<role>|{kin})" if entity.shows_gender else "<role>"
                return f"({own} {kin} {name}|{own} {kin} , {name} ,|a {kin} (named|called) {name})"
            return name
        if not entity.has_article:
            return name
        some = "some" if entity.pronoun == "they" else "a"
        if entity.kind == PLACE:
            return f"(the|the|the|the|the|the|the|{own}|{some if is_new else 'the'}) {name}"
        return f"({some}|{some}|the|{own}) {name}" if is_new else f"(the|the|the|the|{own}) {name}"

    def _mentioned(self, group: Group) -> None:
        self._recent = [*group, *(other for other in self._recent if other not in group)]
        if group[0].kind == PLACE:
            self._place = group[0]
        elif len(group) == 1 and (group[0].pronoun == "they" or group[0] in self._pair):
            self._pair = ()
