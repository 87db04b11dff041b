"""Everyday questions about one object, and the ways in which people point one out."""

from collections.abc import Iterator
from typing import NamedTuple

from glt_tf.tasks.clevr.generator.everyday import rules
from glt_tf.tasks.clevr.generator.everyday.words import HERE, IS_NOT, NAMES, THAT_IS, THINGS
from glt_tf.tasks.clevr.generator.families import Family
from glt_tf.tasks.clevr.generator.meanings import Everything, Node, Query, Relate, Some, The

# How often people ask for each attribute.
ASKED = {"color": 1.0, "shape": 0.55, "material": 0.15, "size": 0.05}
_FAR = "(farthest | furthest)"
_OTHERS = f"(the others | the rest | all the others | (the | all the | any) other {THINGS})"
_PLACES = {
    "left": f"""(leftmost | left most | {_FAR} left | left | far left) <0> | <0> {THAT_IS}
        ((on | to) the [far] left [side] | {_FAR} [to the] left | all the way to the left)""",
    "right": f"""(rightmost | right most | {_FAR} right | right | far right) <0> | <0> {THAT_IS}
        ((on | to) the [far] right [side] | {_FAR} [to the] right | all the way to the right)""",
    "front": f"""(closest | nearest | front | front most | foremost) <0> | <0> {THAT_IS}
        (in [the] [very] front | in the foreground | closest [to the (front | camera | viewer)]
        | {_FAR} (forward | [to the] front) | in front of {_OTHERS} | at the (front | bottom))""",
    "behind": f"""({_FAR} | {_FAR} back | rear | back) <0> | <0> {THAT_IS}
        (in [the] [very | far] back | in the (background | rear) | {_FAR} [back | away]
        | {_FAR} (back | to the back | in the back) | {_FAR} [away] from the (camera | front)
        | behind {_OTHERS})""",
}
SIDES = {
    "left": "(left of | to the left of | on the left of)",
    "right": "(right of | to the right of | on the right of)",
    "front": "in front of",
    "behind": "(behind | behind | behind | in back of)",
}
NEXT_TO = "(next to | next to | next to | beside | near | close to | touching)"
_HIDDEN = "[partially | partially | half | mostly] (hidden | hidden | obscured | blocked | covered)"


class Referent(NamedTuple):
    name: str
    meaning: Node
    phrase: str  # without "the"
    weight: float


def referents(asked: str) -> Iterator[Referent]:
    """No phrase names the attribute `asked`. They use the slots 0, 3 and 4."""
    hide = (asked,)
    several, any_ = rules.kind(0, hide), rules.kind(0, hide, 1)
    anchor, second = The(3), The(4)
    yield Referent("plain", The(0, hide=hide), "( | | | | only | one) <0>", 5)
    for side, phrase in _PLACES.items():
        yield Referent(side, rules.furthest(several, side), phrase, 1.3)
    for side, words in SIDES.items():
        phrase = f"<0> {THAT_IS} ( | | | directly | just) {words} the <3>"
        weight = 2 if side == "behind" else 1
        yield Referent(f"just_{side}", rules.just(any_, anchor, side), phrase, weight)
    phrase = f"(middle | center) <0> | <0> {THAT_IS} in the (middle | center)"
    yield Referent("middle", rules.central(several), phrase, 0.6)
    if asked != "size":
        sized = rules.kind(0, (asked, "size"))
        phrase = """(largest | largest | largest | biggest | tallest) <0> | largest <0>
            | <0> that is [the] (largest | biggest)"""
        yield Referent("largest", rules.by_size(sized, 1), phrase, 3)
        phrase = """(smallest | smallest | smallest | tiniest | shortest) <0> | smallest <0>
            | <0> that is [the] smallest"""
        yield Referent("smallest", rules.by_size(sized, -1), phrase, 2.5)
    phrase = f"""<0> {THAT_IS} ((closest | closest | nearest) to | {NEXT_TO} | {NEXT_TO}
        | [being] reflected (in | on)) the <3>"""
    yield Referent("nearest", rules.by_distance(any_, anchor, -1), phrase, 3)
    phrase = f"<0> {THAT_IS} {_FAR} [away] from the <3>"
    yield Referent("remotest", rules.by_distance(several, anchor, 1), phrase, 0.4)
    phrase = f"<0> {THAT_IS} ({_HIDDEN} (by | behind) | hiding behind) the <3>"
    yield Referent("hidden_by", rules.just(any_, anchor, "behind"), phrase, 1)
    phrase = f"{_HIDDEN} <0> | <0> {THAT_IS} {_HIDDEN} [from view | by another object]"
    yield Referent("hidden", rules.hidden(any_), phrase, 0.7)
    inside = f"<0> {THAT_IS} [in] between"
    meaning = rules.only(rules.between(any_, anchor, second))
    yield Referent("between", meaning, f"{inside} the <3> and [the] <4>", 0.6)
    meaning = rules.only(rules.between_both(any_, rules.kind(3)))
    yield Referent("between_both", meaning, f"{inside} the [two] <3s>", 0.6)
    for name, word in NAMES.items():
        others = rules.kind(0, (asked, name))
        meaning = rules.only(rules.without(others, rules.having(3, name)))
        phrase = f"[only] <0> that {IS_NOT} <3a> | <0> that {IS_NOT} <3a> | non <3a> <0>"
        yield Referent(f"not_{name}", meaning, phrase, 0.4)
        phrase = f"""[only | one] <0> (that is | with | that has) a (different | unique) {word}
            [(than | from) {_OTHERS}] | <0> that ({IS_NOT} | does not (have
            | share)) the same {word} as {_OTHERS}"""
        yield Referent(f"odd_{name}", rules.only(rules.unrepeated(others, name)), phrase, 0.15)
        if name != asked:
            meaning = rules.only(rules.matching(others, The(3, hide=(name,)), name))
            phrase = f"""[other] <0> (that (is | has | shares) | with
                | of) the same {word} as the <3>
                | <0> that (matches the {word} of | shares (a | its) {word} with) the <3>"""
            yield Referent(f"same_{name}", meaning, phrase, 0.3)


def ask_for(name: str, phrase: str) -> str:
    word, phrase = NAMES[name], f"({phrase})"
    more = {
        "material": f"| what [material] is the {phrase} made [out] of ?",
        "shape": f"| what is the {phrase} ?",
    }.get(name, "")
    return f"""what {word} is the {phrase} {HERE} ? | what {word} is the {phrase} ?
        | what is the {word} of the {phrase} {HERE} ? | what is the {word} of the {phrase} ?
        | (which {word} is the {phrase} | the {phrase} is what {word}
           | there is a {phrase} (what {word} is it | ; what {word} is it | ; what is its {word})) ?
        {more}"""


def families() -> Iterator[Family]:
    for name, often in ASKED.items():
        word = NAMES[name]
        for referent in referents(name):
            title, weight = f"{referent.name}_{name}", often * referent.weight
            pattern = ask_for(name, referent.phrase)
            if short := _without_the(name, referent.phrase):
                pattern = f"{pattern} | {short}"
            yield Family(f"ask_{title}", Query(name, referent.meaning), pattern, weight)
            if referent.name in ("plain", "largest", "smallest", *_PLACES):
                weight = referent.weight * (0.25 if name == "material" else 0.08)
                made = "( | | | made of)" if name == "material" else ""
                meaning = rules.is_among(referent.meaning, rules.having(1, name))
                pattern = f"is the ({referent.phrase}) {made} <1a> ?"
                yield Family(f"is_{title}", meaning, pattern, weight)
                meaning = rules.one_or_other(referent.meaning, name)
                pattern = f"is the ({referent.phrase}) {made} <1a> or <2a> ?"
                yield Family(f"or_{title}", meaning, pattern, weight / 2)
        for same in (True, False):
            words = f"the same {word}" if same else f"(a different | different) {word}"
            meaning = rules.agree(The(0, hide=(name,)), The(1, hide=(name,)), name, same)
            pattern = f"""(are | are | do) the <0> and [the] <1> [have | made of | both] {words} ?
                | is the <0> {words} {"as" if same else "(than | from)"} the <1> ?"""
            yield Family(f"agree_{name}_{same}", meaning, pattern, 0.9 if same else 0.15)
    first, second = (The(slot, hide=("size",)) for slot in (0, 1))
    pattern = """is the <0> (larger | bigger | taller) than the <1> ?
        | is the <1> smaller than the <0> ?"""
    yield Family("larger", rules.larger(first, second), pattern, 1)
    meaning = rules.is_among(The(0), Relate(The(1)))
    yield Family("is_beside", meaning, "is the <0> <R1> the <1> ?", 1.2)
    meaning = rules.is_among(The(0), rules.near(Some(2, Everything(), tuple(NAMES)), The(1)))
    pattern = f"""is the <0> {NEXT_TO} the <1> ? | are the <0> and the <1> (touching
        | next to each other) ?"""
    yield Family("is_near", meaning, pattern, 0.5)


def _without_the(name: str, phrase: str) -> str:
    """As in "What color ball is in front?" and "Which shape is closest to the cube?"."""
    noun, found, predicate = phrase.rpartition(f"<0> {THAT_IS}")
    if not found or (noun and not noun.rstrip().endswith("|")):
        return ""
    subject = "[shape | shaped] <0>" if name == "shape" else f"{NAMES[name]} <0>"
    return f"(what | what | which) {subject} is {predicate} ?"
