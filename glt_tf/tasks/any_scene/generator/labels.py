"""The slots that name things or give a value. Each narrows its phrase, and returns its words."""

import re
from collections.abc import Callable

from glt_tf.tasks.any_scene.generator import columns, english
from glt_tf.tasks.any_scene.generator.amounts import amount, holds
from glt_tf.tasks.any_scene.generator.drafts import NOBODY, Hand, Members, Scope
from glt_tf.tasks.any_scene.generator.english import Dice, UnfitError, inflected, listed
from glt_tf.tasks.any_scene.generator.links import Link
from glt_tf.tasks.any_scene.generator.wordings import LESS, MORE, Slot
from glt_tf.tasks.any_scene.tagged import Piece


def pieces_of(text: str, piece: Piece) -> list[Piece]:
    """What comes before a "^" is silent."""
    before, _, text = text.rpartition("^")
    piece = Piece(text, *piece[1:])
    return [Piece(before.strip()), piece] if before else [piece]


def stored(links: list[Link]) -> tuple[tuple[str, bool], ...]:
    return tuple(dict.fromkeys((link.name, link.is_backwards) for link in links if link.name))


def _wording(dice: Dice, said: list[str], is_adjective: bool = False) -> str:
    """A synonym that ends in "-" is only an adjective."""
    if len(said) == 1:
        return said[0].strip('"')
    if is_adjective and said[-1][-1] == "-" and dice.chance(0.8):
        return said[-1][:-1]
    return said[0] if dice.chance(0.55) else dice.pick([x for x in said if x[-1] != "-"])


def _label(text: str, role: str, members: Members, label: str, key: str = "") -> list[Piece]:
    return pieces_of(text, Piece("", role, tuple(sorted(members)), label, key))


def _is_missing(scope: Scope) -> bool:
    """Whether to say a label that the scene lacks."""
    return scope.draft.dice.chance(0.12 if scope.draft.is_astray and not scope.is_sure else 0.003)


def _absent(scope: Scope, options: list[str]) -> str:
    world, text = scope.draft.world, scope.draft.dice.pick(options)
    is_misnomer = any(x in listed("misnomers") and x.endswith(f" {text}") for x in world.named)
    is_used = not world.label_words.isdisjoint(re.findall(r"[a-z0-9]+", text.lower()))
    if text in world.named or (is_used and not is_misnomer):
        raise UnfitError
    scope.members = NOBODY
    return text


def _run(scope: Scope, text: str, texts: dict[int, str]) -> tuple[str, Members]:
    """Some words of a longer label, and all whose label has them."""
    dice, words = scope.draft.dice, _unpunctuated(text).split()
    size = dice.randint(1, len(words) - 1)
    run = words[-size:] if dice.chance(0.55) else words[:size]
    part = " ".join(run).lower()
    is_weak = len(part) < 3 or not {run[0].lower(), run[-1].lower()}.isdisjoint(listed("weak"))
    if is_weak or any(part == x.lower().replace("_", " ") for x in scope.draft.world.said):
        return text, frozenset(i for i, x in texts.items() if x == text)
    found = (i for i, x in texts.items() if f" {part} " in f" {_unpunctuated(x).lower()} ")
    return part, frozenset(found)


def _unpunctuated(text: str) -> str:
    return re.sub(r'[,()"]', "", text)


def generic(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    dice, group = scope.draft.dice, scope.draft.world.group_of[scope.target]
    others = listed("people" if "person" in group.facts and "body" not in group.facts else "things")
    text = dice.pick(group.generic if group.generic and dice.chance(0.85) else others)
    return [Piece(inflected(text, "pl") if slot.ending else text, "thing")]


def noun(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """With the form "own" it is never generic, and with "kind" it is a glossary's kind."""
    dice, world = scope.draft.dice, scope.draft.world
    group, roll = world.group_of[scope.target], dice.random()
    share = 0.4 if world.family in ("solids", "shapes") else 0.25
    if not slot.form and roll < (share if group.generic else 0.04):
        return generic(scope, hand, slot)
    nominal = [x for x in group.columns if "noun" in x.marks and scope.target in x.texts]
    if nominal and roll > 0.75 and not slot.form and scope.is_unused(nominal[0]):
        column, label = nominal[0], nominal[0].texts[scope.target][0]
        scope.members &= (members := column.having(label))
        pieces = _label(_wording(dice, column.said[label]), "value", members, label, column.key)
    elif world.entity:
        pieces = [Piece(dice.pick(world.entity.fields["Noun"]), "key", key=world.entity.key)]
    elif "headed" in group.facts and not slot.form and 0.3 < roll < 0.5:
        label = world.titles.get(scope.target, "")  # "which milk", "all the doors"
        text = label.rpartition(" ")[2].lower()
        if " " not in label or any(text in x.lower() for x in world.named):
            raise UnfitError
        members = frozenset(i for i, x in world.titles.items() if text in x.lower().split())
        scope.members &= members
        pieces = _label(text, "name", members, label)
    elif not slot.form and _is_missing(scope):
        near = [x.split()[-1] for x in world.named if x in listed("misnomers")]
        others = [*group.unused * 3, *near * 3, dice.pick(listed("absent"))]
        pieces = [Piece(_absent(scope, others), "name")]
    else:
        label = world.objects[scope.target]["name"]
        kinds = [kind for kind, names in world.kinds.items() if label in names]
        is_proper = label == world.titles.get(scope.target)
        if slot.form == "kind" or is_proper or (kinds and dice.chance(0.4)):
            label = dice.pick(kinds)
        text, members = _wording(dice, world.said[label]), world.named[label]
        if " " in text and text == label and not is_proper and dice.chance(0.15):
            last = text.split()[-1]  # "sensor" for "motion sensor"
            if last not in world.named and label not in (*listed("misnomers"), *world.kinds):
                names = [re.split("[ _]", own["name"]) for own in world.objects]
                text, members = last, frozenset(i for i, x in enumerate(names) if last in x)
        scope.members &= members
        pieces = _label(text, "name", members, label)
    if slot.ending:
        pieces[-1] = Piece(inflected(pieces[-1].text, "pl"), *pieces[-1][1:])
    return pieces


def title(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    dice, world = scope.draft.dice, scope.draft.world
    if (label := world.titles.get(scope.target)) is None:
        raise UnfitError
    group = world.group_of[scope.target]
    role, key = ("value", world.entity.key) if world.entity else ("name", "")
    if dice.chance(0.04 if scope.draft.is_astray else 0.003):
        others = columns.labels(dice, group.entry["titles"], 1, 0)[0][:1]
        return [Piece(_absent(scope, others), role, key=key)]
    text = _wording(dice, world.said[label])
    members = frozenset(i for i, own in world.titles.items() if own == label)
    if " " in label and "whole" not in group.facts and dice.chance(0.7 if "(" in label else 0.25):
        text, members = _run(scope, label, world.titles)
        if not members <= set(group.members):
            raise UnfitError
    scope.members &= members
    return _label(text, role, members, label, key)


def identifier(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """With the form "number" it is only the digits."""
    label = scope.draft.world.objects[scope.target]["id"]
    scope.members &= {scope.target}
    text = re.sub("[-_]", " ", label) if scope.draft.dice.chance(0.25) else label
    if slot.form == "number" and not (text := re.split("[-_]", label)[-1]).isdigit():
        text = label
    return [Piece(text, "name", (scope.target,), label)]


def value(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    dice, column = scope.draft.dice, hand.column
    assert column
    if column.unused and _is_missing(scope):
        return [Piece(_absent(scope, column.unused), "value", key=column.key)]
    label = dice.pick([x for x in column.texts.get(scope.aim, ()) if x in column.said])
    said, members = column.said[label], column.having(label)
    text = _wording(dice, said, slot.form == "adj")
    share = 0.85 if "parts" in column.marks else 0.15 * label.istitle()
    if column.type == "side":
        text = said[0] if slot.form == "adj" else dice.pick(said[1:])
    elif " " in label and "many" not in column.marks and dice.chance(share):
        text, members = _run(scope, label, {i: texts[0] for i, texts in column.texts.items()})
    scope.narrow(members)
    text = inflected(text, "pl") if slot.ending else text
    return _label(text, "value", members, label, column.key)


def state(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    dice, column = scope.draft.dice, hand.column
    assert column
    truth = column.truths.get(scope.aim, True) or "No" not in column.fields
    words = column.fields.get("Yes" if truth else "No", ())
    words = tuple(x for x in words if " " not in x) if slot.form == "adj" else words
    scope.narrow(frozenset(i for i, own in column.truths.items() if own == truth))
    piece = Piece("", "flag", key=column.key, order=MORE if truth else LESS)
    return pieces_of(dice.pick(words), piece)


def bound(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """Its forms are "bare" for no unit, "nth", and "on" for a date's preposition."""
    column, order = hand.column, slot.tag.order or hand.order
    if not column or scope.aim not in column.numbers:
        raise UnfitError
    found = amount(scope.draft.dice, column, column.numbers[scope.aim], order, hand.way, slot.form)
    low, high = found.low, found.high
    if hand.amount == low:
        raise UnfitError
    hand.amount = low
    scope.narrow(frozenset(i for i, x in column.numbers.items() if holds(order, x, low, high)))
    before = (found.preposition * (slot.form == "on"), found.sign)
    piece = Piece(found.text, "bound", key=column.key, order=order)
    return [*(Piece(text) for text in before if text), piece]


def unit(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """Says nothing, and has the numbers after it said with their unit."""
    hand.way *= 0.4
    return []


def unequal(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """Says nothing, and has the next peer be one that the target is in the order in hand to."""
    numbers = hand.column.numbers if hand.column else {}
    own = numbers.get(scope.target, 0)
    fit = [i for i in scope.peers() if i in numbers and holds(hand.order, own, *[numbers[i]] * 2)]
    scope.rival = scope.draft.dice.pick(fit)
    return []


def _far_label(scope: Scope, hand: Hand, is_class: bool) -> tuple[str, str, Members]:
    """The text, the label and the objects of what is at the relation's other end."""
    world = scope.draft.world
    label = world.objects[hand.far]["name"]
    if is_class:
        label = next((kind for kind, names in world.kinds.items() if label in names), label)
    elif hand.far in world.titles:
        label = world.titles[hand.far]
        return _wording(scope.draft.dice, world.said[label]), label, frozenset([hand.far])
    elif len(world.named[label]) > 1:
        raise UnfitError
    return _wording(scope.draft.dice, world.said[label]), label, world.named[label]


def related(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """As "kitchen" is in "kitchen lights"."""
    assert hand.link
    text, label, members = _far_label(scope, hand, False)
    if scope.target in members or not hand.link.name or (hand.link, hand.far) in scope.draft.used:
        raise UnfitError
    scope.draft.used.append((hand.link, hand.far))
    scope.narrow(frozenset(i for i, ends in hand.link.edges.items() if members.intersection(ends)))
    return [Piece(text, "via", tuple(sorted(members)), label, relations=stored([hand.link]))]


def holder(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """As "room" is in "which room is the coldest"."""
    assert hand.link
    text, label, members = _far_label(scope, hand, True)
    if not all(map(scope.is_unused, scope.draft.world.group_of[hand.far].columns)):
        raise UnfitError
    scope.holder = hand.link, members
    relations = stored([hand.link.converse])
    return [Piece(text, "holder", tuple(sorted(members)), label, relations=relations)]


def inherited(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """As "floor" is in "what floor is the plug on", if the plug's room has the floor."""
    world = scope.draft.world
    own = world.group_of[scope.target].columns
    far = [x for x in world.group_of[hand.far].columns if "inherited" in x.marks and x not in own]
    hand.column = scope.draft.dice.pick(far)
    nouns = hand.column.fields["Noun"]
    if any(x in column.fields.get("Noun", ()) for column in own for x in nouns):
        raise UnfitError
    return [holder(scope, hand, slot)[0]._replace(text=scope.draft.dice.pick(nouns))]


def ordinal(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    place = scope.draft.dice.pick((2, 2, 2, 3, 3, 4))
    scope.places = range(place - 1, place)
    return [Piece(english.nth(scope.draft.dice, place), "ordinal")]


def top(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    scope.places = range(scope.draft.dice.pick((2, 3, 3, 4, 5)))
    return [Piece(english.counted(scope.draft.dice, len(scope.places), 0.5), "top")]


def word(scope: Scope, hand: Hand, slot: Slot) -> list[Piece]:
    """A silent word from the list of words.toml that its form names, and not of the scene's."""
    text = english.filled(scope.draft.dice, f"${slot.form}").partition("/")[0]
    if not scope.draft.world.stems.isdisjoint(english.stems([text])):
        raise UnfitError
    return [Piece(text)]


SLOTS: dict[str, Callable[[Scope, Hand, Slot], list[Piece]]] = {
    **{x.__name__: x for x in (generic, noun, title, state, related, holder, top, word, unit)},
    **{"id": identifier, "v": value, "n": bound, "nth": ordinal, "unequal": unequal},
    "inherited": inherited,
}
