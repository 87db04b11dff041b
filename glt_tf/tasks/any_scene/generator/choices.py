"""Questions that offer their answers."""

from collections.abc import Iterable

from glt_tf.tasks.any_scene.generator.parts import Made, about_key, any_depth, any_pair
from glt_tf.tasks.any_scene.generator.phrases import Grammar, UnfitError, graded, leaders


def _either(g: Grammar, right: str, wrong: Iterable[str], article: str = "") -> str:
    others, absent = sorted(set(wrong) - {right}), g.world.label()
    if g.chance(0.2):
        others.append(absent)
    options = [right, *g.rng.sample(others, min(len(others), g.pick(1, 1, 1, 2)))]
    if len(options) < 2:
        raise UnfitError
    g.rng.shuffle(options)
    *first, last = (article + option for option in options)
    return f"{', '.join(first)} or {last}"


def choice(g: Grammar) -> Made:
    world, target = g.world, g.anyone()
    subject, roll = g.definite(target, any_depth(g) - 1), g.rng.random()
    if not subject.members:
        raise UnfitError
    if roll < 0.5:
        key = g.key_of(target)
        right = world.values[key][target]
        options = _either(g, right, world.values[key].values())
        asking = f"{about_key(g, key, subject.text)}, {options}"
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
        options = _either(g, right, world.names, "the ")
        opening = f"{said.auxiliary} {subject.text} {said.rest}"
        text = g.pick(f"{opening} {options}", f"{opening} {options}", f"what {opening}, {options}")
    if right in subject.text:
        raise UnfitError
    return text, (right,)


def which_of_two(g: Grammar) -> Made:
    world, sign = g.world, g.pick(1, -1)
    measure = g.among(world.measures)
    first, second, one, other = any_pair(g, measure.values)
    winners = leaders(frozenset([first, second]), measure.values, sign)
    amount = g.pick("more", "the higher") if sign > 0 else g.pick("less", "the lower")
    said = f"has {amount} {measure.key}"
    if measure.scale and g.chance(0.7):
        said = f"is {graded(measure, sign, 'JJR')}"
    if measure.key == "weight" and g.chance(0.5):
        said = f"weighs {'more' if sign > 0 else 'less'}"
    if g.chance(0.2):
        predicate = g.predicate(first, 0, True)
        said, winners = predicate.finite(), predicate.members & {first, second}
    names = [world.names[first], world.names[second]]
    end_in_names = one.text.endswith(names[0]) and other.text.endswith(names[1])
    if len(winners) != 1 or other.is_long or not end_in_names:
        raise UnfitError
    if any(x.text.split()[1].endswith(("est", "most", "second", "third")) for x in (one, other)):
        raise UnfitError
    right = world.names[min(winners)]
    if names[0] == names[1]:
        words = [x.text.removeprefix("the ").removesuffix(f" {right}") for x in (one, other)]
        right = words[0] if first in winners else words[1]
        if not set(words) <= {value for own in world.values.values() for value in own.values()}:
            raise UnfitError
    options = g.pick(f"{one.text} or {other.text}", f"{other.text} or {one.text}")
    which = f"which {said}"
    text = g.pick(*[f"{which}, {options}"] * 3, f"{options}: {which}", f"{which} {options}")
    if said.startswith("is ") and g.chance(0.15):
        text = f"is {options} {said[3:]}"
    return text, (right,)


def side_choice(g: Grammar) -> Made:
    world = g.world
    if not world.has_boxes:
        raise UnfitError
    first, second = g.rng.sample(sorted(world.everything), 2)
    one, other = g.definite(first, g.pick(0, 0, 1)), g.definite(second, any_depth(g) - 1)
    if not (one.members and other.members):
        raise UnfitError
    sides = g.pick(("left", "right"), ("right", "left"))
    if g.chance(0.7):
        options = f"to the {sides[0]} or {g.pick('to the ', '')}{sides[1]}"
        side = "left" if world.across[first] < world.across[second] else "right"
        return f"is {one.text} {options} of {other.text}", (side,)
    text = g.pick(
        f"on which side of the picture is {one.text}",
        f"which side is {one.text} on",
        f"is {one.text} on the {sides[0]} or on the {sides[1]}",
        f"in which part of the picture is {one.text}, the {sides[0]} or the {sides[1]}",
    )
    return text, ("left" if world.across[first] < 320 else "right",)
