"""Questions whose answer is a label, or a list of them."""

from glt_tf.tasks.any_scene.generator.parts import (
    Made,
    about_key,
    any_depth,
    any_key,
    as_items,
    names_of,
)
from glt_tf.tasks.any_scene.generator.phrases import Grammar, UnfitError, leaders, tallies
from glt_tf.tasks.any_scene.generator.worlds import written
from glt_tf.tasks.any_scene.language.words import inflect


def attribute(g: Grammar) -> Made:
    key, values = any_key(g, target := g.anyone())
    if g.chance(0.04):
        target = g.anyone()  # It may not have the key.
    subject = g.definite(target, any_depth(g))
    answer = as_items([values[target]]) if target in values else None
    text = about_key(g, key, subject.text)
    if subject.text.startswith("the ") and g.chance(0.04):
        text = f"there is a {subject.text[4:]}; {g.pick(f'what is its {key}', f'what {key} is it')}"
    elif g.chance(0.02):
        noun, said = g.noun(target, True), g.predicate(target, 0)
        text = f"one of the {noun.text} {said.finite()}; what is its {key}"
        found = noun.members & said.members
        return text, as_items(values[i] for i in found if i in values) or (None if found else ())
    return text, answer if subject.members else ()


def relation_subject(g: Grammar) -> Made:
    target = g.anyone()
    said = g.predicate(target, any_depth(g) - 1)
    noun = g.group(target, bare=0.85)
    if said.reduced and g.chance(0.08):
        return f"what do we have {said.reduced}", names_of(g, said.members)
    if g.chance(0.5):
        asked = g.pick("what", "what", "who", "tell me what")
        return f"{asked} {said.finite()}", names_of(g, said.members)
    text = g.pick(
        f"which {noun.text} {said.finite()}",
        f"what kind of {noun.text} {said.finite()}",
        f"which of the {noun.text}s {said.finite()}",
        f"tell me which {noun.text} {said.finite()}",
    )
    return text, names_of(g, noun.members & said.members)


def naming(g: Grammar) -> Made:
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
    return text.format(thing.text), names_of(g, thing.members)


def relation_object(g: Grammar) -> Made:
    links = g.links()
    link = g.among([*links, g.has] if g.chance(0.15) else links)
    start, target = g.among(sorted(link.pairs))
    if is_passive := link.is_transitive and g.chance(0.25):
        start, target = target, start
    subject = g.definite(g.anyone() if g.chance(0.05) else start, any_depth(g) - 1)
    found = related = (link.subjects if is_passive else link.objects)(subject.members)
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
        asked, found = f"how many {noun.text}", related & noun.members
    text = f"{asked} {said.auxiliary} {subject.text} {said.rest}"
    if g.chance(0.3):
        clause = f"{subject.text} {said.finite()}"
        text = g.pick(f"{clause} {asked}", f"tell me {asked} {clause}")
    return text, len(found) if is_counted else names_of(g, found)


def where(g: Grammar) -> Made:
    subject = g.definite(g.among(sorted(g.places.pairs))[0], any_depth(g) - 1)
    text = g.pick("where is {}", "where is {}", "tell me where {} is", "where is {} located")
    return text.format(subject.text), names_of(g, g.places.objects(subject.members))


def superlative(g: Grammar) -> Made:
    values, sign, adjective, keyed = g.extreme(target := g.anyone())
    among = g.nominal(target, g.pick(0, 0, 1))
    if adjective and (not keyed or g.chance(0.6)):
        said = f"is the {adjective}"
    else:
        said = f"{g.pick('has', 'has', 'gives')} the {keyed}"
    if keyed and keyed.endswith("weight") and g.chance(0.4):
        said = f"weighs the {'most' if sign > 0 else 'least'}"
    found = leaders(among.members, values, sign)
    if g.chance(0.45):
        key, own = any_key(g, target)
        best = g.superlative(target, g.pick(0, 1))
        if len(best.members) != 1 or min(best.members) not in own:
            raise UnfitError
        if keyed and g.chance(0.3) and found:
            text = f"what is the {keyed} {g.pick('of any', 'among the', 'of a')} {among.text}"
            return text, (str(written(values[min(found)])),)
        return about_key(g, key, best.text), as_items(own[index] for index in best.members)
    if g.chance(0.15):
        found = leaders(g.world.everything, values, sign)
        return f"{g.pick('what', 'who')} {said}", names_of(g, found)
    if adjective and not among.is_long and g.chance(0.25):
        subject = g.definite(target, 0)
        return f"is {subject.text} the {adjective} {among.text}", bool(subject.members & found)
    text = g.pick(*[f"which {among.text} {said}"] * 2, f"of all the {among.text}, which {said}")
    return text, names_of(g, found)


def most_related(g: Grammar) -> Made:
    link = g.among([g.has, g.has, *[x for x in g.world.links if x.is_transitive]])
    holder, held = g.among(sorted(link.pairs))
    among, things, sign = g.group(holder, bare=0.9), g.group(held, True, 0.9), g.pick(1, 1, 1, -1)
    found = leaders(among.members, tallies(link, things.members, among.members), sign)
    if len(found) != 1 or len(among.members) < 2:
        raise UnfitError
    amount = f"the {'most' if sign > 0 else 'fewest'} {things.text}"
    verb = "has" if link is g.has else g.pick(inflect(link.verb, "VBZ"), f"is {link.label}")
    if g.chance(0.4):
        return f"which {among.text} {verb} {amount}", names_of(g, found)
    key, values = any_key(g, min(found))
    clause = g.pick(f"that {verb}", "with" if link is g.has else link.label)
    return about_key(g, key, f"the {among.text} {clause} {amount}"), as_items([values[min(found)]])


def listing(g: Grammar) -> Made:
    key, values = any_key(g, target := g.anyone(), 0.15)
    things = g.nominal(target, g.pick(0, 1, 1), True)
    if g.chance(0.3):
        text = g.pick(
            "list the {}", "list all the {}", "name all {}", "what are the {}", "what {} are there"
        )
        return text.format(things.text), as_items(g.world.names[index] for index in things.members)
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
    found = as_items(values[index] for index in things.members if index in values)
    return text, found or (None if things.members else ())
