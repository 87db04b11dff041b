"""CLEVR's 90 question families, and CLOSURE's. Each is a meaning and the ways to word it.

In none of CLEVR's does a `same_*` step share a program with `relate`, `union`, `intersect` or
`equal_*`. Those combinations are what CLOSURE tests.
"""

import dataclasses
import itertools
from collections.abc import Iterator

from glt_tf.tasks.clevr.generator.meanings import (
    NAMES,
    Both,
    CompareCounts,
    Count,
    Either,
    Equal,
    Everything,
    Exist,
    Node,
    Query,
    Relate,
    Same,
    Some,
    The,
)

HOW_MANY = "(how many | what number of)"


@dataclasses.dataclass(frozen=True, eq=False)
class Family:
    """A kind of question. `pattern` is in the notation of `wording`."""

    name: str
    meaning: Node
    pattern: str
    weight: float = 1.0  # how often it is asked, shared with its namesakes


def _beside(slot: int, related: bool = True) -> Node:
    """The objects to a side of the one in `slot`, or all objects if not `related`."""
    return Relate(The(slot)) if related else Everything()


def _beside_words(slot: int, related: bool = True, verb: str = "is") -> str:
    return f"[that {verb}] <R{slot}> the <{slot}>" if related else ""


def _made_of(attribute: str) -> str:
    return "[made of]" if attribute == "material" else ""


def _query_pattern(attribute: str, phrase: str, the: str = "the", a: str = "a") -> str:
    other = {"material": "| what is {} made of ?", "size": "| how big is {} ?"}.get(attribute, "")
    return f"""
        what {attribute} is {the} {phrase} ? | what is the {attribute} of {the} {phrase} ?
        | {the} {phrase} (is | has) what {attribute} ? {other.format(f"{the} {phrase}")}
        | there is {a} {phrase} ;
          (what {attribute} is it ? | what is its {attribute} ? {other.format("it")})
    """


def _hops() -> Iterator[Family]:
    """Counting, existence and queries at the end of a chain of zero to three relations."""
    for hops in range(4):
        among: Node = Everything()
        for slot in range(hops, 0, -1):
            among = Relate(The(slot, among))
        anchor = " ".join(["<1>", *(_beside_words(slot) for slot in range(2, hops + 1))])
        if hops:
            count = f"""{HOW_MANY} <0s> are <R1> the {anchor} ?
                | there is a {anchor} ; {HOW_MANY} <0s> are <R1> it ?"""
            any_ = "(are there any <0s> [that are] | is there a <0> [that is])"
            exist = f"{any_} <R1> the {anchor} ? | there is a {anchor} ; {any_} <R1> it ?"
            target = f"<0> [that is] <R1> the {anchor}"
        else:
            count = f"{HOW_MANY} <0s> are there ?"
            exist = "are there any <0s> ? | is there a <0> ? | are any <0s> visible ?"
            target = "<0>"
        yield Family(f"{hops}_hop_count", Count(Some(0, among)), count)
        yield Family(f"{hops}_hop_exist", Exist(Some(0, among)), exist)
        for name in NAMES:
            meaning = Query(name, The(0, among, hide=(name,)))
            yield Family(f"{hops}_hop_query_{name}", meaning, _query_pattern(name, target))


def _same_attribute() -> Iterator[Family]:
    for name in NAMES:
        others = Same(name, The(1, hide=(name,)))
        described = Some(0, others, hide=(name,), least=1)
        same = f"the same {name} as the <1>"
        be = _made_of(name)
        of = f"{'[made]' if be else ''} of"
        exist_any = f"""
            are there any other (things | objects) (that have | that are {be} | {of}) {same} ?
            | is there (anything else | any other (thing | object))
              (that has | that is {be} | {of}) {same} ?"""
        exist = f"""are there any [other] <0s> (that have | {of}) {same} ?
            | is there (a | a | another) <0> (that has | {of}) {same} ?"""
        count_any = f"""{HOW_MANY} [other] (things | objects)
            (are {be} | have | are there of) {same} ?"""
        count = f"{HOW_MANY} [other] <0s> (are {be} | have | are there of) {same} ?"
        yield Family(f"same_{name}_exist_any", Exist(others), exist_any)
        yield Family(f"same_{name}_exist", Exist(described), exist)
        yield Family(f"same_{name}_count_any", Count(others), count_any)
        yield Family(f"same_{name}_count", Count(described), count)
        for asked in NAMES:
            if asked != name:
                meaning = Query(asked, The(0, others, hide=(name, asked)))
                pattern = _query_pattern(
                    asked, f"<0> that is {be} {same}", "the [[other]]", "(a | a | another)"
                )
                yield Family(f"same_{name}_query_{asked}", meaning, pattern)


def _conjunctions() -> Iterator[Family]:
    among = Both(_beside(1), _beside(2))
    sides = "<R1> the <1> and <R2> the <2>"
    yield Family("and_count", Count(Some(0, among)), f"{HOW_MANY} <0s> are [both] {sides} ?")
    for name in NAMES:
        pattern = _query_pattern(name, f"<0> (that is [both] | that is [both] |) {sides}")
        yield Family(f"and_query_{name}", Query(name, The(0, among, hide=(name,))), pattern)


def _disjunctions() -> Iterator[Family]:
    for left, right in ((False, False), (True, False), (False, True), (True, True)):
        either = Either(
            Some(1, _beside(3, left), least=int(not left)),
            Some(2, _beside(4, right), least=int(not right)),
        )
        pattern = f"""{HOW_MANY} (things | objects) are [either]
            <1s> {_beside_words(3, left, "are")} or <2s> {_beside_words(4, right, "are")} ?"""
        yield Family(f"or_count_{left:d}{right:d}", Count(either), pattern)
    for name in NAMES:
        either = Either(Some(1, least=1), Some(2, least=1))
        others = tuple(other for other in NAMES if other != name)
        meaning = Count(Some(0, either, hide=others, least=1))
        pattern = f"{HOW_MANY} <0s> are [either] <1s> or <2s> ?"
        yield Family(f"or_count_{name}", meaning, pattern)


def _attribute_comparisons() -> Iterator[Family]:
    for name in NAMES:
        for left, right in ((False, False), (True, False), (False, True), (True, True)):
            meaning = Equal(
                Query(name, The(0, _beside(2, left), hide=(name,))),
                Query(name, The(1, _beside(3, right), hide=(name,))),
            )
            first, second = f"<0> {_beside_words(2, left)}", f"<1> {_beside_words(3, right)}"
            same = f"the same {name}"
            wordings = [
                f"do the {first} and the {second} have {same} ?",
                f"does the {first} have {same} as the {second} ?",
                f"is the {name} of the {first} the same as the {second} ?",
            ]
            if left or right:
                wordings.append(
                    f"""there is a {first} ; (does it have {same} | is it {same}
                    | is its {name} the same) as the {second} ?"""
                )
            else:
                wordings.append(f"is the {first} {same} as the {second} ?")
            if name == "material":
                wordings.append(f"is the {first} made of {same} as the {second} ?")
                wordings.append(f"are the {first} and the {second} made of {same} ?")
            yield Family(f"compare_{name}_{left:d}{right:d}", meaning, " | ".join(wordings))


def _count_comparisons() -> Iterator[Family]:
    for left, right in ((False, False), (True, False), (True, True)):
        counts = (
            Count(Some(0, _beside(2, left), least=int(not left))),
            Count(Some(1, _beside(3, right))),
        )
        first = f"<0s> {_beside_words(2, left, 'are')}"
        second = f"<1s> {_beside_words(3, right, 'are')}"
        wordings = {
            "equal_integer": ("(an equal | the same) number of", "and", "the same as"),
            "less_than": ("fewer", "than", "less than"),
            "greater_than": ("more", "than", "greater than"),
        }
        for function, (amount, link, comparison) in wordings.items():
            pattern = f"""are there {amount} {first} {link} {second} ?
                | is the number of {first} {comparison} the number of {second} ?"""
            meaning = CompareCounts(*counts, function)
            yield Family(f"{function}_{left:d}{right:d}", meaning, pattern)


def _closure() -> Iterator[Family]:
    """CLOSURE's seven templates. Each has a family of its name for each choice of attributes."""
    for name in NAMES:
        hide = (name,)
        same = f"the same {name} as the <1>"
        others = Same(name, The(1, hide=hide))
        yield Family(
            "embed_spa_mat",
            Exist(Some(0, Same(name, The(1, _beside(2), hide)), hide)),
            f"is there a <0> that is {same} <R2> the <2> ?",
        )
        yield Family(
            "embed_mat_spa",
            Exist(Some(0, Relate(The(2, others, hide)))),
            f"is there a <0> <R2> the <2> that is the same {name} as <1> ?",
        )
        for related in (False, True):
            yield Family(
                "or_mat_spa" if related else "or_mat",
                Count(Either(Some(0, _beside(3, related), least=1), Some(2, others, hide))),
                f"""how many things are [either] <0s> {_beside_words(3, related, "are")}
                or <2s> that are {same} ?""",
            )
    for name, asked in itertools.permutations(NAMES, 2):
        same = f"the same {name} as the <1>"
        others = Same(name, The(1, hide=(name,)))
        yield Family(
            "and_mat_spa",
            Query(asked, The(0, Both(others, _beside(2)), hide=(name, asked))),
            f"what is the {asked} of the <0> that is <R2> the <2> and is {same} ?",
        )
        for related in (False, True):
            yield Family(
                "compare_mat_spa" if related else "compare_mat",
                Equal(
                    Query(asked, The(0, others, hide=(name, asked))),
                    Query(asked, The(2, _beside(3, related), hide=(asked,))),
                ),
                f"""there is another <0> that is {same} ;
                does it have the same {asked} as the <2> {_beside_words(3, related)} ?""",
            )


CLEVR_FAMILIES: tuple[Family, ...] = (
    *_hops(),
    *_same_attribute(),
    *_conjunctions(),
    *_disjunctions(),
    *_attribute_comparisons(),
    *_count_comparisons(),
)
CLOSURE_FAMILIES: tuple[Family, ...] = tuple(_closure())
