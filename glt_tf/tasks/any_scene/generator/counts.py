"""Questions that turn on a count."""

import collections

from glt_tf.tasks.any_scene.generator.parts import Made, any_depth, any_pair, filtered
from glt_tf.tasks.any_scene.generator.phrases import AMOUNTS, Grammar, Phrase, Predicate, UnfitError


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


def counting(g: Grammar) -> Made:
    target = g.anyone()
    if g.chance(0.45):
        head = g.group(target, True, 0.75)
        said = g.predicate(g.pick(target, target, g.anyone()), any_depth(g) - 1)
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
        return text, len(head.members & said.members)
    things = filtered(g, True)
    if g.chance(0.25):  # Asking back probes with these.
        things = g.definite(target, any_depth(g))
        return f"count {things.text}", len(things.members)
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
    return text.format(things.text), len(things.members)


def compare_counts(g: Grammar) -> Made:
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
        commoner = first if counts[first] > counts[second] else second
        return f"are there more {options} {noun.text}", (commoner,)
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
    is_held = not link.verb and link is not g.has
    compared, counted = (held, holder) if is_held else (holder, held)
    things = g.group(counted, True, 0.9)
    rival = g.among(sorted(link.pairs))[1 if is_held else 0]
    _, _, one, other = any_pair(g, {compared, rival, g.anyone()})
    related = link.subjects if is_held else link.objects
    a, b = (len(related(x.members) & things.members) for x in (one, other))
    more, truth = g.pick(("more", a > b), ("fewer", a < b))
    if is_held:
        places = f"{link.label} {one.text} than {link.label} {other.text}"
        return f"are there {more} {things.text} {places}", truth
    said = g.verb_phrase(link, "") if link.verb else Predicate("does", "have", frozenset())
    return f"{said.auxiliary} {one.text} {said.rest} {more} {things.text} than {other.text}", truth


def enough(g: Grammar) -> Made:
    things, (words, test) = g.nominal(g.anyone(), g.pick(0, 0, 1), True), g.among(AMOUNTS)
    count = max(1, len(things.members) + g.pick(-2, -1, 0, 0, 1, 2))
    text = f"are there {words} {count} {things.text}"
    if not things.is_long and g.chance(0.3):
        said = g.predicate(g.among(things.members), 0, True)
        things = things._replace(members=things.members & said.members)
        count = max(1, len(things.members) + g.pick(-1, 0, 1))
        text = f"{said.auxiliary} {words} {count} {things.text} {said.rest}"
    return text, test(len(things.members), count)


def variety(g: Grammar) -> Made:
    key = g.key_of(target := g.anyone())
    values, things = g.world.values[key], g.group(target, True, 0.9)
    if g.chance(0.2):
        key, values = "kind", dict(enumerate(g.world.names))
    if is_whole := g.chance(0.35):
        things = Phrase("", g.world.everything)
    counts = collections.Counter(values[index] for index in things.members if index in values)
    if g.chance(0.6):
        endings = ["of {} are there", "do the {} have", "are the {}"]
        different = g.pick("different ", "different ", "")
        ending = g.among(["are there", ""] if is_whole else endings).format(things.text)
        return f"how many {different}{key}s {ending}", len(counts)
    sign = g.pick(1, 1, -1)
    ranked = sorted(counts, key=lambda value: -sign * counts[value])
    if len(ranked) < 2 or counts[ranked[0]] == counts[ranked[1]]:
        raise UnfitError
    words = "most common" if sign > 0 else "least common"
    among = "" if is_whole else f"among the {things.text}"
    text = g.pick(f"what is the {words} {key} {among}", f"which {key} is the {words} {among}")
    return text, (ranked[0],)
