"""A relation in both directions, from its entry in written/relations.toml."""

import dataclasses
from collections.abc import Iterable

from glt_tf.tasks.any_scene.generator import english
from glt_tf.tasks.any_scene.generator.columns import Fields, fields_of
from glt_tf.tasks.any_scene.generator.english import Dice, Entry, inflected, split


@dataclasses.dataclass(eq=False)
class Link:
    """One direction of a relation.

    Attributes:
        name: As the scene spells it. Empty if the scene has no such edge.
        fields: The words of "A ... B". Those of "B ... A" are here too, after "Back".
        edges: The Bs of each A.
        targets: What might be a B.
    """

    name: str
    is_backwards: bool
    fields: Fields
    marks: set[str]
    edges: dict[int, list[int]] = dataclasses.field(default_factory=dict)
    targets: list[int] = dataclasses.field(default_factory=list)
    converse: "Link" = dataclasses.field(init=False)

    def add(self, pairs: Iterable[tuple[int, int]]) -> None:
        for one, other in pairs:
            if one != other and other not in self.edges.get(one, ()):
                self.edges.setdefault(one, []).append(other)
                self.converse.edges.setdefault(other, []).append(one)


def made_up_entry(dice: Dice) -> Entry:
    verb, word = english.made_up(dice), dice.pick(("to", "in", "with", "for", "on"))
    if dice.chance(0.5):
        spelt = "|".join(inflected(verb, ending) for ending in ("s", "ing"))
        back = f"{inflected(verb, 'en')} by"
        return {"spelt": spelt, "back_spelt": back, "act": verb, "marks": dice.pick(("ing", ""))}
    if dice.chance(0.3):
        return {"spelt": f"{verb} of", "back_spelt": f"has {verb}", "noun": verb}
    text = f"{inflected(verb, 'en')} {word}"
    return {"spelt": text, "be": text}


def as_key(entry: Entry, far: Entry) -> Entry:
    """A text key that has the titles of the group which the relation would lead to."""
    nouns = split(far["names"])[0].split("/") + list(split(entry.get("back_noun", "")))
    marks = entry.get("marks", "").split()
    own = {"where": "where", "via": "adj", "many": "many", "past": "past"}
    marks = [own[x] for x in marks if x in own] + ["who"] * ("person" in far.get("marks", ""))
    key = {"type": "text", "values": far["titles"], "marks": " ".join(marks)}
    key |= {"spelt": "|".join([*nouns, f"{nouns[0]} name"]), "noun": "|".join(nouns)}
    fields = {"be": "be", "do": "do", "act": "do", "back_act": "by"}
    return key | {name: entry[x] for x, name in fields.items() if x in entry}


def invent_link(dice: Dice, entry: Entry, style: str) -> Link:
    is_backwards = "back_spelt" in entry and dice.chance(0.3)
    name = english.styled(dice.pick(split(entry["back_spelt" if is_backwards else "spelt"])), style)
    given = fields_of(entry)
    sides = [
        {x.removeprefix("Back"): y for x, y in given.items() if x.startswith("Back") == is_back}
        for is_back in (False, True)
    ]
    marks = [set(entry.get(field, "").split()) for field in ("marks", "back_marks")]
    if "mutual" in marks[0]:
        sides[1] = dict(sides[0])
    for own, other, marked in zip(sides, sides[::-1], marks, strict=True):
        if acts := own.pop("Act", ()):
            ongoing = tuple(inflected(x, "ing") for x in acts) if "ing" in marked else ()
            own["Do"] = own.get("Do", ()) + acts
            own["Be"] = own.get("Be", ()) + ongoing * 2
            other["Be"] = other.get("Be", ()) + tuple(f"{inflected(x, 'en')} by" for x in acts)
        if "has" in marked:
            own |= {"Have": ("have",), "With": ("with",), "Without": ("without",), "Owns": ("'s",)}
            other["Of"] = ("of",)
        if "where" in marked:
            other["Where"] = ("where",)
    if "via" in marks[0] and "has" in marks[1]:  # "Ann's team", "the team of Ann"
        sides[0]["Owns"], sides[1]["Of"] = ("'s",), ("of",)
    ends = []
    for at, (own, other) in enumerate((sides, sides[::-1])):
        fields = {x: y for x, y in (own | {f"Back{x}": y for x, y in other.items()}).items() if y}
        ends.append(Link(name, is_backwards != bool(at), fields, marks[at]))
    ends[0].converse, ends[1].converse = ends[1], ends[0]
    return ends[0]
