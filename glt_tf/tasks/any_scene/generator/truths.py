"""Questions whose answer is yes or no."""

from glt_tf.tasks.any_scene.generator.parts import Made, any_depth, any_key, any_pair, filtered
from glt_tf.tasks.any_scene.generator.phrases import Grammar, Phrase, UnfitError


def _near_miss(g: Grammar, target: int) -> int:
    """The target, or another that a careless reading could take for it."""
    names = g.world.names
    twins = [index for index, name in enumerate(names) if name == names[target]]
    return g.pick(target, g.among(twins), g.anyone())


def exists(g: Grammar) -> Made:
    if g.chance(0.25):
        target = g.anyone()
        said, noun = g.predicate(_near_miss(g, target), any_depth(g) - 1), g.noun(target)
        subject = g.pick(f"any {noun.text}", f"any of the {noun.text}s", f"a {noun.text}")
        if g.chance(0.35):
            subject, noun = g.pick("anyone", "anything"), Phrase("", g.world.everything)
        return f"{said.auxiliary} {subject} {said.rest}", bool(noun.members & said.members)
    thing = filtered(g, is_plural := g.chance(0.5))
    article = "any" if is_plural else "a"
    if g.chance(0.07) and " or " not in thing.text:
        opening = g.pick("is there", "is it true that there are", "do you see")
        return f"{opening} no {thing.text}", not thing.members
    text = g.pick(
        *["is there {} {}"] * 5,
        "do we have {} {}",
        "{} {}",
        "tell me if there is {} {}",
        "check for {} {}",
        "is {} {} present",
    )
    return text.format(article, thing.text), bool(thing.members)


def verify(g: Grammar) -> Made:
    target = g.anyone()
    subject, other = g.definite(target, any_depth(g) - 1), _near_miss(g, target)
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
        key, values = any_key(g, target)
        second = g.definite(other := g.among(sorted(set(values) - {target})), 0)
        own = g.pick(f"the {key} of {subject.text}", f"{subject.text}'s {key}")
        words, truth = "the same as", values[target] == values[other]
        if key not in g.world.values:
            words, truth = "higher than", values[target] > values[other]  # type: ignore[operator]
        rest = g.pick(
            second.text, f"the {key} of {second.text}", f"that of {second.text}", f"{second.text}'s"
        )
        return f"is {own} {words} {rest}", bool(truth and subject.members and second.members)
    said = g.plain_value(other) if g.chance(0.2) else g.predicate(other, any_depth(g) - 1)
    if " or " in said.rest and "either" not in said.rest:
        raise UnfitError
    if subject.is_long and said.rest.startswith("not ") and g.chance(0.5):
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


def every(g: Grammar) -> Made:
    target = g.anyone()
    said = g.plain_value(target) if g.chance(0.4) else g.predicate(target, 0, True)
    if g.chance(0.45):
        second = g.among(said.members) if g.chance(0.5) else g.anyone()
        _, _, one, other = any_pair(g, {target, second})
        form = g.pick("{} and {} both", "both {} and {}", "{} and {}")
        subject, members = form.format(one.text, other.text), one.members | other.members
    else:
        things = g.nominal(target, g.pick(0, 0, 0, 1), True)
        form = g.pick("all the {}", "all the {}", "every {}", "the {} all", "both {}")
        subject, members = form.format(things.text), things.members
        if g.chance(0.12):
            other = g.definite(g.anyone(), 0)
            subject, members = f"all {things.text} except {other.text}", members - other.members
    if len(members) < 2 or " or " in said.rest:
        raise UnfitError
    plain = f"{said.auxiliary} {subject} {said.rest}"
    return g.pick(*[plain] * 4, f"{subject} {said.finite(True)}, right"), members <= said.members


def both_exist(g: Grammar) -> Made:
    one, other = (g.group(g.anyone()) if g.chance(0.6) else filtered(g, False) for _ in range(2))
    if one.is_long or " or " in one.text + other.text:
        raise UnfitError
    text = f"is there {g.pick('both ', 'both ', '')}a {one.text} and a {other.text}"
    return text, bool(one.members and other.members)


def alike(g: Grammar) -> Made:
    key, values = any_key(g, target := g.anyone(), 0.05)
    if g.chance(0.35):
        things = g.group(target, True)
        form = g.pick("all the {}", "the {}", "the {} all", "the two {}", "both {}")
        subject, members = form.format(things.text), things.members
        is_miscounted = "two" in subject and len(members) > 2
        if len(members) < 2 or is_miscounted or not members <= set(values):
            raise UnfitError
    else:
        _, _, one, other = any_pair(g, values)
        subject = f"{g.pick('', '', 'both ')}{one.text} and {other.text}"
        members = one.members | other.members
    is_same = len({values[index] for index in members}) == 1
    if g.chance(0.25):
        form = g.pick("do {} have different {}s", "are {} different {}s", "do {} differ in {}")
        return form.format(subject, key), not is_same
    verb, link = g.pick("have", "have", "work", "use"), g.pick("", "of ", "on ")
    opening = g.pick(f"are {subject} {link}", f"do {subject} {verb} ")
    return f"{opening}the same {key}", is_same
