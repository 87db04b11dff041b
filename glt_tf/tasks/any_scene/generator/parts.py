"""What the kinds of question share. Each gives a text and its answer, or raises `UnfitError`."""

from collections.abc import Iterable

from glt_tf.tasks.any_scene.generator.phrases import Grammar, Phrase, UnfitError
from glt_tf.tasks.any_scene.generator.worlds import Members, written

Items = tuple[str, ...] | None  # an answer's items: none for "nothing", and None to decline
Made = tuple[str, Items | bool | int]  # a question, with its items, its truth or its count


def any_depth(g: Grammar) -> int:
    return g.pick(0, 0, 1, 1, 1, 1, 2, 2, 3)


def as_items(labels: Iterable[object]) -> Items:
    return tuple(sorted(set(map(str, labels))))


def names_of(g: Grammar, members: Members) -> Items:
    found = as_items(g.world.names[index] for index in members)
    if found and len(found) > 1 and g.chance(0.85):
        raise UnfitError
    return found


def any_key(g: Grammar, target: int, numeric: float = 0.35) -> tuple[str, dict[int, object]]:
    if g.chance(numeric):
        measure = g.measure_of(target)
        return measure.key, {index: written(value) for index, value in measure.values.items()}
    key = g.key_of(target)
    return key, dict(g.world.values[key])


def about_key(g: Grammar, key: str, subject: str) -> str:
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
        adjective = scale.more[0]
        return g.pick(f"how {adjective} is {subject}", f"tell me how {adjective} {subject} is")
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
        verb = g.pick("have", "have", "produce", "give", "hold")
        many = g.pick("how much", "how many")
        return g.pick(
            f"{many} {key} does {subject} {verb}",
            f"{many} {key} {g.pick('is', 'are there')} {g.pick('in', 'on')} {subject}",
        )
    if len(subject.split()) >= 5 or " is " in subject:  # It is too long to own the key.
        forms = [x for x in forms if f"{subject}'s" not in x and not x.endswith(f"{subject} {key}")]
    return g.among(forms)


def filtered(g: Grammar, is_plural: bool) -> Phrase:
    """A noun phrase that may fit nothing."""
    target = g.anyone()
    if g.chance(0.12):
        one, other = g.group(target, is_plural), g.group(g.anyone(), is_plural)
        article = "" if is_plural else "a "
        return Phrase(f"{one.text} or {article}{other.text}", one.members | other.members)
    if g.chance(0.45):
        return g.nominal(target, any_depth(g), is_plural)
    head = g.group(target, is_plural, bare=0.7)
    if g.chance(0.3):
        value = g.plain_value(g.anyone())
        if g.chance(0.15) and (second := g.plain_value(g.anyone())).rest != value.rest:
            head, either = g.noun(target, is_plural), value.members | second.members
            return Phrase(f"{value.rest} or {second.rest} {head.text}", head.members & either)
        return Phrase(f"{value.rest} {head.text}", head.members & value.members)
    said = g.predicate(g.anyone(), any_depth(g) - 1)
    text = said.reduced if said.reduced and g.chance(0.6) else f"that {said.finite(is_plural)}"
    return Phrase(f"{head.text} {text}", head.members & said.members, True)


def any_pair(g: Grammar, among: Iterable[int]) -> tuple[int, int, Phrase, Phrase]:
    if len(indices := sorted(among)) < 2:
        raise UnfitError
    first, second = g.rng.sample(indices, 2)
    one, other = g.definite(first, 0), g.definite(second, g.pick(0, 0, 0, 1))
    if not (one.members and other.members) or one.is_long:
        raise UnfitError
    return first, second, one, other
