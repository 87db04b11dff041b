"""Puts clauses into sentences, and chooses between a name and a pronoun."""

import re
from collections.abc import Sequence

from glt_tf.tasks.stories.any_story.generator import wording
from glt_tf.tasks.stories.any_story.generator.wording import inflected
from glt_tf.tasks.stories.any_story.generator.world import PERSON, PLACE, THING, Entity, World

Group = Sequence[Entity]
_OBJECTS = {"he": "him", "she": "her", "it": "it", "they": "them"}
_OWN = {f"({x})": x.split("|") for x in ("him|her", "his|her", "himself|herself")}
_SLOT = re.compile(r"\{(\d)\}")
_OPENING = (
    "(Then|Then|Then|Later|Later ,|After that|After that ,|Afterwards ,|Next ,|Finally ,|Eventually"
    "|Soon|Meanwhile ,|Now|After <time> ,|At <time>|Around <time> ,"
    "|That (morning|evening|afternoon) ,"
    "|In the (morning|evening)|On (Monday|Friday)|A little later"
    "|<adverb> ,|Feeling <mood> ,|<mood> ,"
    "|After a while|One day|When the <other> *<act> ,|Before <time> ,|During the <other> ,|So|But"
    "|On the way|In the end|Once again|First|Tonight|Today|At last|An hour later ,|<any_adverb> ,)"
)
_CLOSING = (
    "(<adverb>|<any_adverb>|again|too|as well|anyway|instead|alone|at <time>|after <time>"
    "|before <time>|that (morning|evening)|for a while|in a hurry|with a (smile|sigh)|this morning"
    "|without a word|in the rain|, ~<act>|, ~<act> <adverb>"
    "|, looking [very] <mood>|, feeling <mood>"
    "|because of the <other>|to <act>|to <act_on> the (<other>|<others>)|for (some|the) <other>"
    "|, ~<act_on> the <others>|as usual|every day|to <any_verb>|for a <any_noun>|right away"
    "|for the <role>|for (later|fun|safekeeping|everyone)|as a <any_noun>|without ~<any_verb>"
    "|to get (some|a) <any_noun>|to look at the <other>|, hoping for a <any_noun>|by mistake)"
)
_REASON = (
    "([,] (because|as|since|though) HE *(be <mood>|<act_on> the <other>|need a <any_noun>|have no"
    " <others>)|, (saying|thinking|hoping) [that] (HE was <mood>|the <other> was <state>)"
    "|, which was <state>|, wondering why the <other> was <state>|with the <other> ~<act>)"
)
_SAME_SUBJECT = (
    "(and|and|and|and|and then|, then|, and|, and then|then|,|and <adverb>|and later|but)"
)
_NEW_SUBJECT = "(and|, and|, and|, and then|while|, while|, but|, so|, then)"


class Teller:
    """A pronoun is used only where the nearest name that fits it is the one meant."""

    def __init__(self, world: World) -> None:
        self._rng, self._fill = world.rng, world.fill
        self._sentences: list[str] = []
        self._clauses = 0  # in the last sentence
        self._is_unfinished = False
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
        spaced = (" ".join(text.split()) for text in self._sentences)
        tidy = (text.replace(", ,", ",").replace(" ,", ",").rstrip(",") for text in spaced)
        return tuple(f"{text[0].upper()}{text[1:]}." for text in tidy)

    def say(self, subject: Group, predicate: str, *others: Group) -> None:
        """Adds a clause. {0} in `predicate` is the first of `others`."""
        rng, tense = self._rng, self._tense
        joins = 0 < self._clauses < 4 and rng.random() < 0.62 / self._clauses**0.7
        is_same = list(subject) == list(self._subject)
        is_dependent = False
        if self._is_unfinished:  # as after "When she reached the barn"
            start = f"(,|,|) {self._name(subject, is_subject=True)}"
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
            start = f"{opening} {self._name(subject, is_subject=True)}"
            if rng.random() < 0.12:
                present = wording.PERFECT, wording.ONGOING
                tense = wording.PAST_PERFECT if tense == wording.PAST else rng.choice(present)
            self._sentences.append("")
            self._clauses = 0
        self._subject, self._is_unfinished = subject, is_dependent
        for pattern, own in _OWN.items():
            predicate = predicate.replace(pattern, own[subject[0].pronoun == "she"])
        if rng.random() < self._ornate / 5:
            start += " <adverb>"
        body = _SLOT.sub(lambda slot: self._name(others[int(slot[1])]), self._fill(predicate))
        self._last_named = []
        ends_with_name = others and predicate.endswith(f"{{{len(others) - 1}}}")
        if ends_with_name and rng.random() < 0.5 and body.split()[-1].istitle():
            self._last_named = list(others[-1])
        is_plural = len(subject) > 1 or subject[0].pronoun == "they"
        closing = _CLOSING if rng.random() < self._ornate and not self._last_named else ""
        if closing and subject[0].kind == PERSON and not is_plural and rng.random() < 0.25:
            closing = _REASON.replace("HE", subject[0].pronoun)
        body = inflected(self._fill(f"{body} {closing}"), tense, is_plural)
        self._add(f"{inflected(self._fill(start), self._tense)} {body}")

    def remark(self, pattern: str, *others: Group) -> None:
        """A whole sentence that changes nothing."""
        body = _SLOT.sub(lambda slot: self._name(others[int(slot[1])]), self._fill(pattern))
        self._sentences.append("")
        self._add(inflected(self._fill(body), self._tense))
        self._clauses, self._is_unfinished = 0, False
        self._subject, self._last_named = (), []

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
