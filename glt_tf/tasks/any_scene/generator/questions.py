"""The kinds of question. Each function gives a text and its answer, or raises `UnfitError`."""

import collections
import random
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from glt_tf.tasks.any_scene.generator import outside
from glt_tf.tasks.any_scene.generator.phrases import (
    AMOUNTS,
    Grammar,
    Phrase,
    Predicate,
    UnfitError,
    graded,
    leaders,
    tallies,
)
from glt_tf.tasks.any_scene.generator.worlds import Link, Members, World, written
from glt_tf.tasks.any_scene.language.labels import LOOSE
from glt_tf.tasks.any_scene.language.reader import Context
from glt_tf.tasks.any_scene.language.relations import HAS, WHERE, Wording
from glt_tf.tasks.any_scene.language.words import inflect
from glt_tf.tasks.any_scene.scene import LabelledScene

Items = tuple[str, ...] | None  # an answer's items: none for "nothing", and None to decline
Made = tuple[str, Items | bool]
Family = Callable[[Grammar], Made]
_FAMILIES: dict[Family, float] = {}


class Asked(NamedTuple):
    text: str
    answer: Items
    kind: str


def family(weight: float) -> Callable[[Family], Family]:
    return lambda function: _FAMILIES.setdefault(function, weight) and function  # type: ignore[return-value]


def ask_about(
    rng: random.Random, world: World, scene: LabelledScene, count: int
) -> Iterator[Asked]:
    """Up to `count` questions. Yes and no are equally likely."""
    grammar = Grammar(rng, world, _link(scene, HAS), _link(scene, WHERE))
    for chosen in rng.choices(list(_FAMILIES), list(_FAMILIES.values()), k=count):
        wanted = rng.random() < 0.5
        for _ in range(6):
            try:
                text, answer = chosen(grammar)
                text = outside.with_chatter(grammar, text)
            except UnfitError:
                continue
            if isinstance(answer, bool):
                if answer != wanted:
                    continue
                answer = ("yes",) if answer else ("no",)
            elif answer and answer[0] in text and " or " not in text and rng.random() < 0.85:
                continue  # It gives its answer away.
            if answer not in ((), ("0",)) or rng.random() < 0.3:
                yield Asked(" ".join(text.split()), answer, chosen.__name__.strip("_"))
                break


def _link(scene: LabelledScene, wording: Wording) -> Link:
    edges = Context.of(scene).relations.edges(wording)
    return Link(None, "", False, frozenset(pair for pair, fit in edges.items() if fit > LOOSE))


def _depth(g: Grammar) -> int:
    return g.pick(0, 0, 1, 1, 1, 1, 2, 2, 3)


def _items(labels: Iterable[object]) -> Items:
    return tuple(sorted(set(map(str, labels))))


def _names(g: Grammar, members: Members) -> Items:
    found = _items(g.world.names[index] for index in members)
    if found and len(found) > 1 and g.chance(0.85):
        raise UnfitError
    return found


def _values(g: Grammar, target: int, numeric: float = 0.35) -> tuple[str, dict[int, object]]:
    if g.chance(numeric):
        measure = g.measure_of(target)
        return measure.key, {index: written(value) for index, value in measure.values.items()}
    key = g.key_of(target)
    return key, dict(g.world.values[key])


def _about_key(g: Grammar, key: str, subject: str) -> str:
    stranded = g.pick("in", "on", "at", "of", "made of" if key == "material" else "in")
    forms = [
        f"what {key} is {subject}",
        f"what {key} is {subject}",
        f"what is the {key} of {subject}",
        f"what is the {key} of {subject}",
        f"what is {subject}'s {key}",
        f"what {key} does {subject} have",
        f"what {key} is {subject} {stranded}",
        f"{g.pick('tell me', 'give me', '')} the {key} {g.pick('of', 'for', 'on')} {subject}",
        f"{g.pick('tell me', 'look up', '')} {subject}{g.pick(chr(39) + 's', '')} {key}",
        f"{g.pick('tell me', 'do you know')} what {key} {subject} {g.pick('is', 'has')}",
        g.pick(f"{subject} {g.pick('is', 'has')} what {key}", f"{subject}: what {key} is it"),
        g.pick(f"tell me what the {key} of {subject} is", f"{subject}, what is its {key}"),
        g.pick(
            f"who {key} {subject}",
            f"what {key} is in {subject}",
            f"what does {subject} have for {key}",
        ),
        g.pick(f"what is {subject} {key}", f"tell me what {subject} is {key}", f"{key} {subject}"),
        f"what {key} does {subject} {g.pick('work', 'use', 'run at', 'belong to', 'speak')}",
    ]
    scale = next((m.scale for m in g.world.measures if m.key == key and m.scale), None)
    if scale and g.chance(0.3):
        return g.pick(
            f"how {scale.more[0]} is {subject}", f"tell me how {scale.more[0]} {subject} is"
        )
    if key == "weight" and g.chance(0.5):
        asked = g.pick("how much", "how much", "what")
        return g.pick(
            f"{asked} does {subject} weigh",
            f"{asked} does {subject} weigh",
            f"tell me {asked} {subject} weighs",
            f"{subject} weighs {asked}",
        )
    if key == "material" and g.chance(0.4):
        return f"what is {subject} made of"
    if key not in g.world.values and g.chance(0.3):
        verb = g.pick("have", "have", "produce", "give", "hold", "get")
        many = g.pick("how much", "how many")
        return g.pick(
            f"{many} {key} does {subject} {verb}",
            f"{many} {key} {g.pick('is', 'are there')} {g.pick('in', 'on')} {subject}",
        )
    is_short = len(subject.split()) < 5 and " is " not in subject
    return g.among(
        [
            x
            for x in forms
            if is_short or (f"{subject}'s" not in x and not x.endswith(f"{subject} {key}"))
        ]
    )


@family(17)
def _attribute(g: Grammar) -> Made:
    key, values = _values(g, target := g.anyone())
    if g.chance(0.04):
        target = g.anyone()  # It may not have the key.
    subject = g.definite(target, _depth(g))
    answer = _items([values[target]]) if target in values else None
    text = _about_key(g, key, subject.text)
    if subject.text.startswith("the ") and g.chance(0.04):
        text = f"there is a {subject.text[4:]}; {g.pick(f'what is its {key}', f'what {key} is it')}"
    elif g.chance(0.02):
        noun, said = g.noun(target, True), g.predicate(target, 0)
        text = f"one of the {noun.text} {said.finite()}; what is its {key}"
        found = noun.members & said.members
        return text, _items(values[i] for i in found if i in values) or (None if found else ())
    return text, answer if subject.members else ()


@family(8)
def _subject(g: Grammar) -> Made:
    target = g.anyone()
    said = g.predicate(target, _depth(g) - 1)
    noun = g.group(target, bare=0.85)
    if g.chance(0.5):
        asked = g.pick("what", "what", "who", "tell me what")
        return f"{asked} {said.finite()}", _names(g, said.members)
    text = g.pick(
        f"which {noun.text} {said.finite()}",
        f"what kind of {noun.text} {said.finite()}",
        f"which of the {noun.text}s {said.finite()}",
        f"tell me which {noun.text} {said.finite()}",
    )
    return text, _names(g, noun.members & said.members)


@family(4)
def _name(g: Grammar) -> Made:
    thing = g.definite(g.anyone(), g.pick(0, 1, 1, 2))
    text = g.pick(
        "what is {}",
        "what is {}",
        "name {}",
        "what is {} called",
        "what is the name of {}",
        "who is {}",
        "what kind is {}",
    )
    if not thing.is_long and g.chance(0.3):
        text = f"what {thing.text[4:]} is {g.pick('it', 'this', 'there', 'that')}"
    return text.format(thing.text), _names(g, thing.members)


@family(10)
def _object(g: Grammar) -> Made:
    link = g.among([*g.links(), *[g.has] * g.chance(0.15)])
    start, target = g.among(sorted(link.pairs))
    if is_passive := bool(link.verb and not link.preposition and g.chance(0.25)):
        start, target = target, start
    subject = g.definite(g.anyone() if g.chance(0.05) else start, _depth(g) - 1)
    found = (link.subjects if is_passive else link.objects)(subject.members)
    said = g.verb_phrase(link, "")
    if link is g.has:
        said = said._replace(auxiliary="does", rest="have")
    if is_passive:
        said = said._replace(auxiliary="is", rest=f"being {inflect(link.verb, 'VBN')} by")
    asked = g.pick("what", "what", "who")
    if g.chance(0.4):
        noun = g.group(target, bare=0.9)
        asked, found = f"{g.pick('which', 'what kind of')} {noun.text}", found & noun.members
    is_counted = g.chance(0.2)
    if is_counted:
        noun = g.group(target, True)
        found = (link.subjects if is_passive else link.objects)(subject.members) & noun.members
        asked = f"how many {noun.text}"
    text = f"{asked} {said.auxiliary} {subject.text} {said.rest}"
    if g.chance(0.3):
        text = g.pick(
            f"{subject.text} {said.finite()} {asked}",
            f"tell me {asked} {subject.text} {said.finite()}",
        )
    return text, (str(len(found)),) if is_counted else _names(g, found)


@family(1.2)
def _where(g: Grammar) -> Made:
    subject = g.definite(g.among(sorted(g.places.pairs))[0], _depth(g) - 1)
    text = g.pick("where is {}", "where is {}", "tell me where {} is", "where is {} located")
    return text.format(subject.text), _names(g, g.places.objects(subject.members))


def _near_miss(g: Grammar, target: int) -> int:
    """The target, or another that a careless reading could take for it."""
    names = g.world.names
    twins = [index for index, name in enumerate(names) if name == names[target]]
    return g.pick(target, g.among(twins), g.anyone())


def _filtered(g: Grammar, is_plural: bool) -> Phrase:
    """A noun phrase that may fit nothing."""
    target = g.anyone()
    if g.chance(0.12):
        one, other = g.group(target, is_plural), g.group(g.anyone(), is_plural)
        article = "" if is_plural else "a "
        return Phrase(f"{one.text} or {article}{other.text}", one.members | other.members)
    if g.chance(0.45):
        return g.nominal(target, _depth(g), is_plural)
    head = g.group(target, is_plural, bare=0.7)
    if g.chance(0.3):
        value = g.plain_value(g.anyone())
        if g.chance(0.15) and (second := g.plain_value(g.anyone())).rest != value.rest:
            head = g.noun(target, is_plural)
            value = value._replace(
                rest=f"{value.rest} or {second.rest}", members=value.members | second.members
            )
        return Phrase(f"{value.rest} {head.text}", head.members & value.members)
    said = g.predicate(g.anyone(), _depth(g) - 1)
    text = said.reduced if said.reduced and g.chance(0.6) else f"that {said.finite(is_plural)}"
    return Phrase(f"{head.text} {text}", head.members & said.members, True)


@family(10)
def _exists(g: Grammar) -> Made:
    if g.chance(0.25):
        target = g.anyone()
        said, noun = g.predicate(_near_miss(g, target), _depth(g) - 1), g.noun(target)
        subject = g.pick(f"any {noun.text}", f"any of the {noun.text}s", f"a {noun.text}")
        if g.chance(0.35):
            subject, noun = g.pick("anyone", "anything"), Phrase("", g.world.everything)
        return f"{said.auxiliary} {subject} {said.rest}", bool(noun.members & said.members)
    thing = _filtered(g, is_plural := g.chance(0.5))
    article = "any" if is_plural else "a"
    if g.chance(0.07) and " or " not in thing.text:
        return (
            f"{g.pick('is there', 'is it true that there are', 'do you see')} no {thing.text}",
            not thing.members,
        )
    text = g.pick(
        *["is there {} {}"] * 5,
        "do we have {} {}",
        "{} {}",
        "tell me if there is {} {}",
        "check for {} {}",
        "is {} {} present",
    )
    return text.format(article, thing.text), bool(thing.members)


@family(13)
def _verify(g: Grammar) -> Made:
    target = g.anyone()
    subject, other = g.definite(target, _depth(g) - 1), _near_miss(g, target)
    if g.chance(0.1) and not subject.is_long:
        key = g.key_of(other)
        value = g.value(key, other)
        text = g.pick(
            f"is the {key} of {subject.text} {value.text}",
            f"is {subject.text}'s {key} {value.text}",
            f"the {key} of {subject.text} is {value.text}, right",
        )
        return text, bool(subject.members & value.members)
    if g.chance(0.06) and not subject.is_long:
        key, values = _values(g, target)
        second = g.definite(other := g.among(sorted(set(values) - {target})), 0)
        own = g.pick(f"the {key} of {subject.text}", f"{subject.text}'s {key}")
        words, truth = "the same as", values[target] == values[other]
        if key not in g.world.values:
            words, truth = "higher than", values[target] > values[other]  # type: ignore[operator]
        rest = g.pick(
            second.text, f"the {key} of {second.text}", f"that of {second.text}", f"{second.text}'s"
        )
        return f"is {own} {words} {rest}", bool(truth and subject.members and second.members)
    said = g.plain_value(other) if g.chance(0.2) else g.predicate(other, _depth(g) - 1)
    if (" or " in said.rest and "either" not in said.rest) or (
        subject.is_long and said.rest.startswith("not ") and g.chance(0.5)
    ):
        raise UnfitError
    if subject.is_long and said.reduced and " the " in f" {said.rest}" and g.chance(0.7):
        raise UnfitError  # Which noun would it belong to?
    text = f"{said.auxiliary} {subject.text} {said.rest}"
    if g.chance(0.22):
        opening = g.pick("", "", "check whether ", "is it true that ", "do you know if ")
        text = f"{opening}{subject.text} {said.finite()}{'' if opening else ', right'}"
    elif g.chance(0.04):
        text = f"{subject.text}: {said.auxiliary} it {said.rest}"
    return text, bool(subject.members & said.members)


def _kinds(g: Grammar) -> Predicate:
    """ "either cups or red plates", or one of them, or neither."""
    one, other = g.nominal(g.anyone(), g.pick(0, 0, 1), True), g.group(g.anyone(), True)
    either, everything = one.members | other.members, g.world.everything
    text, members = g.pick(
        *[(f"{g.pick('either ', '')}{one.text} or {other.text}", either)] * 2,
        (f"{g.pick('either ', '')}{other.text} or {one.text}", either),
        (f"neither {other.text} nor {one.text}", everything - either),
        (f"not {other.text}", everything - other.members),
    )
    return Predicate("is", text, members)


@family(14)
def _count(g: Grammar) -> Made:
    target = g.anyone()
    if g.chance(0.45):
        head, said = (
            g.group(target, True, 0.75),
            g.predicate(g.pick(target, target, g.anyone()), _depth(g) - 1),
        )
        if g.chance(0.12):
            head = g.nominal(target, 1, True)
        elif g.chance(0.2):
            said = _kinds(g)
        text = f"how many {g.pick('', '', 'of the ')}{head.text} {said.finite(True)}"
        if said.reduced and g.chance(0.15):
            text = f"how many {head.text} {g.pick('are there', 'do we have')} {said.reduced}"
        if g.chance(0.06):
            text = f"of the {head.text}, how many {said.finite(True)}"
        elif said.reduced and g.chance(0.08):
            text = f"{said.reduced}, how many {head.text} are there"
        return text, (str(len(head.members & said.members)),)
    things = _filtered(g, True)
    if g.chance(0.25):  # Asking back probes with these.
        things = g.definite(target, _depth(g))
        return f"count {things.text}", (str(len(things.members)),)
    if g.chance(0.06):
        one, other = g.group(target, True), g.group(g.anyone(), True)
        things = Phrase(f"{one.text} and {other.text}", one.members | other.members)
    elif g.chance(0.04):
        one, other = g.group(target, True, 0.9), g.definite(target, 0)
        things = Phrase(f"{one.text} other than {other.text}", one.members - other.members)
    text = g.pick(
        *["how many {} are there"] * 3,
        *["count the {}"] * 3,
        "how many {}",
        "count all the {}",
        "number of {}",
        "give me the number of {}",
        "what is the number of {}",
        "tell me how many {} there are",
        "{}: how many",
        "count how many {} there are",
    )
    return text.format(things.text), (str(len(things.members)),)


def _either(g: Grammar, right: str, wrong: Iterable[str], article: str = "") -> str:
    others = sorted(set(wrong) - {right}) + [g.world.label()] * g.chance(0.2)
    options = [right, *g.rng.sample(others, min(len(others), g.pick(1, 1, 1, 2)))]
    if len(options) < 2:
        raise UnfitError
    g.rng.shuffle(options)
    *first, last = (article + option for option in options)
    return f"{', '.join(first)} or {last}"


@family(6)
def _choice(g: Grammar) -> Made:
    world, target = g.world, g.anyone()
    subject, roll = g.definite(target, _depth(g) - 1), g.rng.random()
    if not subject.members:
        raise UnfitError
    if roll < 0.5:
        key = g.key_of(target)
        right = world.values[key][target]
        options = _either(g, right, world.values[key].values())
        asking = f"{_about_key(g, key, subject.text)}, {options}"
        text = g.pick(
            *[f"is {subject.text} {options}"] * 3,
            asking,
            asking,
            f"is the {key} of {subject.text} {options}",
            f"{subject.text}: {g.pick('is it ', '')}{options}",
        )
    elif roll < 0.7:
        right = world.names[target]
        options = _either(g, right, world.names, "a ")
        text = g.pick(f"is {subject.text} {options}", f"what is {subject.text}, {options}")
    else:
        link = g.among([link for link in world.links if len(link.objects(subject.members)) == 1])
        right, said = world.names[min(link.objects(subject.members))], g.verb_phrase(link, "")
        options, opening = (
            _either(g, right, world.names, "the "),
            f"{said.auxiliary} {subject.text} {said.rest}",
        )
        text = g.pick(f"{opening} {options}", f"{opening} {options}", f"what {opening}, {options}")
    if right in subject.text:
        raise UnfitError
    return text, (right,)


def _pair(g: Grammar, among: Iterable[int]) -> tuple[int, int, Phrase, Phrase]:
    if len(indices := sorted(among)) < 2:
        raise UnfitError
    first, second = g.rng.sample(indices, 2)
    one, other = g.definite(first, 0), g.definite(second, g.pick(0, 0, 0, 1))
    if not (one.members and other.members) or one.is_long:
        raise UnfitError
    return first, second, one, other


@family(4.5)
def _which_of_two(g: Grammar) -> Made:
    world, sign = g.world, g.pick(1, -1)
    measure = g.among(world.measures)
    first, second, one, other = _pair(g, measure.values)
    winners = leaders(frozenset([first, second]), measure.values, sign)
    amount = g.pick("more", "the higher") if sign > 0 else g.pick("less", "the lower")
    said = f"has {amount} {measure.key}"
    if measure.scale and g.chance(0.7):
        said = f"is {graded(measure, sign, 'JJR')}"
    if measure.key == "weight" and g.chance(0.3):
        said = f"weighs {'more' if sign > 0 else 'less'}"
    if g.chance(0.2):
        predicate = g.predicate(first, 0, True)
        said, winners = predicate.finite(), predicate.members & {first, second}
    names = [world.names[first], world.names[second]]
    if (
        len(winners) != 1
        or other.is_long
        or not (one.text.endswith(names[0]) and other.text.endswith(names[1]))
    ):
        raise UnfitError
    if any(x.text.split()[1].endswith(("est", "most", "second", "third")) for x in (one, other)):
        raise UnfitError
    right = world.names[min(winners)]
    if names[0] == names[1]:
        words = [
            phrase.text.removeprefix("the ").removesuffix(f" {right}") for phrase in (one, other)
        ]
        right = words[min(winners) == second]
        if any(
            word not in (v for vs in world.values.values() for v in vs.values()) for word in words
        ):
            raise UnfitError
    options = g.pick(f"{one.text} or {other.text}", f"{other.text} or {one.text}")
    text = g.pick(
        *[f"which {said}, {options}"] * 3, f"{options}: which {said}", f"which {said} {options}"
    )
    if said.startswith("is ") and g.chance(0.15):
        text = f"is {options} {said[3:]}"
    return text, (right,)


@family(2.5)
def _side_choice(g: Grammar) -> Made:
    world = g.world
    if not world.has_boxes:
        raise UnfitError
    first, second = g.rng.sample(sorted(world.everything), 2)
    one, other = g.definite(first, g.pick(0, 0, 1)), g.definite(second, _depth(g) - 1)
    if not (one.members and other.members):
        raise UnfitError
    sides = g.pick(("left", "right"), ("right", "left"))
    if g.chance(0.7):
        text = (
            f"is {one.text} to the {sides[0]} or {g.pick('to the ', '')}{sides[1]} of {other.text}"
        )
        return text, ("left" if world.across[first] < world.across[second] else "right",)
    text = g.pick(
        f"on which side of the picture is {one.text}",
        f"which side is {one.text} on",
        f"is {one.text} on the {sides[0]} or on the {sides[1]}",
        f"in which part of the picture is {one.text}, the {sides[0]} or the {sides[1]}",
    )
    return text, ("left" if world.across[first] < 320 else "right",)


@family(4)
def _superlative(g: Grammar) -> Made:
    values, sign, adjective, keyed = g.extreme(target := g.anyone())
    among = g.nominal(target, g.pick(0, 0, 1))
    said = (
        f"is the {adjective}"
        if adjective and (not keyed or g.chance(0.6))
        else f"{g.pick('has', 'has', 'gives')} the {keyed}"
    )
    if keyed and keyed.endswith("weight") and g.chance(0.4):
        said = f"weighs the {'most' if sign > 0 else 'least'}"
    found = leaders(among.members, values, sign)
    if g.chance(0.45):
        key, own = _values(g, target)
        best = g.superlative(target, g.pick(0, 1))
        if len(best.members) != 1 or min(best.members) not in own:
            raise UnfitError
        if keyed and g.chance(0.3) and found:
            text = f"what is the {keyed} {g.pick('of any', 'among the', 'of a')} {among.text}"
            return text, (str(written(values[min(found)])),)
        return _about_key(g, key, best.text), _items(own[index] for index in best.members)
    if g.chance(0.15):
        return f"{g.pick('what', 'who')} {said}", _names(
            g, leaders(g.world.everything, values, sign)
        )
    if adjective and not among.is_long and g.chance(0.25):
        subject = g.definite(target, 0)
        return f"is {subject.text} the {adjective} {among.text}", bool(subject.members & found)
    text = g.pick(
        f"which {among.text} {said}",
        f"which {among.text} {said}",
        f"of all the {among.text}, which {said}",
    )
    return text, _names(g, found)


@family(1.5)
def _most_related(g: Grammar) -> Made:
    link = g.among([g.has, g.has, *[x for x in g.world.links if x.verb and not x.preposition]])
    holder, held = g.among(sorted(link.pairs))
    among, things, sign = g.group(holder, bare=0.9), g.group(held, True, 0.9), g.pick(1, 1, 1, -1)
    found = leaders(among.members, tallies(link, things.members, among.members), sign)
    if len(found) != 1 or len(among.members) < 2:
        raise UnfitError
    amount = f"the {'most' if sign > 0 else 'fewest'} {things.text}"
    verb = "has" if link is g.has else g.pick(inflect(link.verb, "VBZ"), f"is {link.label}")
    if g.chance(0.4):
        return f"which {among.text} {verb} {amount}", _names(g, found)
    key, values = _values(g, min(found))
    clause = g.pick(f"that {verb}", "with" if link is g.has else link.label)
    return _about_key(g, key, f"the {among.text} {clause} {amount}"), _items([values[min(found)]])


@family(4)
def _compare_counts(g: Grammar) -> Made:
    one, other = (g.nominal(g.anyone(), g.pick(0, 0, 1), True) for _ in range(2))
    a, b = len(one.members), len(other.members)
    if one.text == other.text:
        raise UnfitError
    if g.chance(0.15):
        first, second = (g.world.names[g.anyone()] for _ in range(2))
        a, b = map(g.world.names.count, (first, second))
        if a == b:
            raise UnfitError
        text = g.pick("are there more {}s or {}s", "which are there more of, {}s or {}s")
        return text.format(first, second), (first if a > b else second,)
    if g.chance(0.06):
        noun, values = g.noun(target := g.anyone(), True), g.world.values[g.key_of(target)]
        counts = collections.Counter(values[index] for index in noun.members if index in values)
        first, second = g.among(sorted(counts)), g.among(sorted(values.values()))
        if counts[first] == counts[second]:
            raise UnfitError
        options = g.pick(f"{first} or {second}", f"{second} or {first}")
        return f"are there more {options} {noun.text}", (
            max(first, second, key=counts.__getitem__),
        )
    if g.chance(0.25):
        return _compare_related(g)
    text, truth = g.pick(
        *[("are there more {} than {}", a > b), ("are there fewer {} than {}", a < b)] * 2,
        ("are there more {} than there are {}", a > b),
        ("do the {} outnumber the {}", a > b),
        ("are there as many {} as {}", a == b),
        ("is the number of {} greater than the number of {}", a > b),
        ("is the number of {} less than the number of {}", a < b),
        ("is the number of {} the same as the number of {}", a == b),
        ("are there the same number of {} and {}", a == b),
        ("is there an equal number of {} and {}", a == b),
    )
    return text.format(one.text, other.text), truth


def _compare_related(g: Grammar) -> Made:
    link = g.among([g.has, *g.world.links])
    holder, held = g.among(sorted(link.pairs))
    is_held = link.verb is None and link is not g.has
    things = g.group(holder if is_held else held, True, 0.9)
    _, _, one, other = _pair(
        g, {held if is_held else holder, g.among(sorted(link.pairs))[is_held], g.anyone()}
    )
    a, b = (
        len((link.subjects if is_held else link.objects)(x.members) & things.members)
        for x in (one, other)
    )
    more, truth = g.pick(("more", a > b), ("fewer", a < b))
    if is_held:
        places = f"{link.label} {one.text} than {link.label} {other.text}"
        return f"are there {more} {things.text} {places}", truth
    said = g.verb_phrase(link, "") if link.verb else Predicate("does", "have", frozenset())
    return f"{said.auxiliary} {one.text} {said.rest} {more} {things.text} than {other.text}", truth


@family(2)
def _enough(g: Grammar) -> Made:
    things, (words, test) = g.nominal(g.anyone(), g.pick(0, 0, 1), True), g.among(AMOUNTS)
    count = max(1, len(things.members) + g.pick(-2, -1, 0, 0, 1, 2))
    text = f"are there {words} {count} {things.text}"
    if not things.is_long and g.chance(0.3):
        said = g.predicate(g.among(things.members), 0, True)
        things = things._replace(members=things.members & said.members)
        count = max(1, len(things.members) + g.pick(-1, 0, 1))
        text = f"{said.auxiliary} {words} {count} {things.text} {said.rest}"
    return text, test(len(things.members), count)


@family(3.5)
def _every(g: Grammar) -> Made:
    target = g.anyone()
    said = g.plain_value(target) if g.chance(0.4) else g.predicate(target, 0, True)
    if g.chance(0.45):
        _, _, one, other = _pair(
            g, {target, g.among(said.members) if g.chance(0.5) else g.anyone()}
        )
        subject = g.pick("{} and {} both", "both {} and {}", "{} and {}").format(
            one.text, other.text
        )
        members = one.members | other.members
    else:
        things = g.nominal(target, g.pick(0, 0, 0, 1), True)
        subject, members = (
            g.pick("all the {}", "all the {}", "every {}", "the {} all", "both {}").format(
                things.text
            ),
            things.members,
        )
        if g.chance(0.12):
            other = g.definite(g.anyone(), 0)
            subject, members = f"all {things.text} except {other.text}", members - other.members
    if len(members) < 2 or " or " in said.rest:
        raise UnfitError
    text = g.pick(
        *[f"{said.auxiliary} {subject} {said.rest}"] * 4, f"{subject} {said.finite(True)}, right"
    )
    return text, members <= said.members


@family(2)
def _both_exist(g: Grammar) -> Made:
    one, other = (g.group(g.anyone()) if g.chance(0.6) else _filtered(g, False) for _ in range(2))
    if one.is_long or " or " in one.text + other.text:
        raise UnfitError
    text = f"is there {g.pick('both ', 'both ', '')}a {one.text} and a {other.text}"
    return text, bool(one.members and other.members)


@family(3)
def _alike(g: Grammar) -> Made:
    key, values = _values(g, target := g.anyone(), 0.05)
    if g.chance(0.35):
        things = g.group(target, True)
        subject, members = (
            g.pick("all the {}", "the {}", "the {} all", "the two {}", "both {}").format(
                things.text
            ),
            things.members,
        )
        if (
            len(members) < 2
            or not members <= set(values)
            or ("two" in subject and len(members) > 2)
        ):
            raise UnfitError
    else:
        _, _, one, other = _pair(g, values)
        subject, members = (
            f"{g.pick('', '', 'both ')}{one.text} and {other.text}",
            one.members | other.members,
        )
    is_same = len({values[index] for index in members}) == 1
    if g.chance(0.25):
        return g.pick(
            f"do {subject} have different {key}s",
            f"are {subject} different {key}s",
            f"do {subject} differ in {key}",
        ), not is_same
    verb = g.pick("have", "have", "work", "use")
    return g.pick(
        f"are {subject} {g.pick('', 'of ', 'on ')}the same {key}",
        f"do {subject} {verb} the same {key}",
    ), is_same


@family(4)
def _list(g: Grammar) -> Made:
    key, values = _values(g, target := g.anyone(), 0.15)
    things = g.nominal(target, g.pick(0, 1, 1), True)
    if g.chance(0.3):
        text = g.pick(
            "list the {}", "list all the {}", "name all {}", "what are the {}", "what {} are there"
        )
        return text.format(things.text), _items(g.world.names[index] for index in things.members)
    text = g.pick(
        "list the {0}s of the {1}",
        "list all the different {0}s of the {1}",
        "what {0}s are the {1}",
        "what {0}s do the {1} {2}",
        "what are the {0}s of all the {1}",
        "name all the {0}s the {1} {2}",
        "what {0}s are the {1}? list them all",
        "list every {0} among the {1}",
        "give me the {1}' {0}s",
        "which different {0}s of {1} are there",
        "list the {1} {0}s",
        "what are the different {0}s the {1} have",
    ).format(key, things.text, g.pick("have", "have", "come in"))
    found = _items(values[index] for index in things.members if index in values)
    return text, found or (None if things.members else ())


@family(2.5)
def _variety(g: Grammar) -> Made:
    key = g.key_of(target := g.anyone())
    values, things = g.world.values[key], g.group(target, True, 0.9)
    if g.chance(0.2):
        key, values = "kind", dict(enumerate(g.world.names))
    if is_whole := g.chance(0.35):
        things = Phrase("", g.world.everything)
    counts = collections.Counter(values[index] for index in things.members if index in values)
    if g.chance(0.6):
        endings = (
            ["are there", ""]
            if is_whole
            else [
                f"of {things.text} are there",
                f"do the {things.text} have",
                f"are the {things.text}",
            ]
        )
        return f"how many {g.pick('different ', 'different ', '')}{key}s {g.among(endings)}", (
            str(len(counts)),
        )
    sign = g.pick(1, 1, -1)
    ranked = sorted(counts, key=lambda value: -sign * counts[value])
    if len(ranked) < 2 or counts[ranked[0]] == counts[ranked[1]]:
        raise UnfitError
    words, among = (
        "most common" if sign > 0 else "least common",
        "" if is_whole else f"among the {things.text}",
    )
    text = g.pick(f"what is the {words} {key} {among}", f"which {key} is the {words} {among}")
    return text, (ranked[0],)


@family(5.5)
def _unanswerable(g: Grammar) -> Made:
    return outside.unanswerable(g), None
