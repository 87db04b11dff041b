"""Everyday questions about groups of objects."""

from collections.abc import Iterator

import numpy as np

from glt_tf.tasks.clevr.generator.everyday import rules
from glt_tf.tasks.clevr.generator.everyday.about_one import ASKED, NEXT_TO
from glt_tf.tasks.clevr.generator.everyday.words import (
    ARE_NOT,
    HERE,
    HOW_MANY,
    NAMES,
    SHOWN,
    THINGS,
)
from glt_tf.tasks.clevr.generator.families import Family
from glt_tf.tasks.clevr.generator.meanings import Count, Exist, Node, Relate, Some, The

_NUMBERS = {1: "one", 2: "two", 3: "three", 4: "four"}
_THE = "(the | the | of the | these |)"
_OBJECTS = rules.kind(0, tuple(NAMES))  # with no attribute named


def families() -> Iterator[Family]:
    yield from _counting()
    for name in NAMES:
        yield from _with_attribute(name)
        yield from _comparing(name)
        yield from _commonest(name)


def _counting() -> Iterator[Family]:
    any_ = rules.kind(0, (), 1)
    pattern = f"""{HOW_MANY} <0s> are {SHOWN} ? | {HOW_MANY} <0s> are {SHOWN} ?
        | ({HOW_MANY} <0s> [(can | do) you see] | what is the [total] number of <0s>) {HERE} ?"""
    yield Family("count_kind", Count(any_), pattern, 5)
    yield Family("count_some", Count(Some(0)), pattern, 2)
    pattern = f"""is there a <0> {HERE} ? | are there any <0s> {HERE} ? | are any <0s> {SHOWN} ? |
        (do | can) you see a <0> ?"""
    yield Family("exist_some", Exist(Some(0, least=1)), pattern, 2)
    related = rules.also(any_, Relate(The(1)))
    yield Family("count_beside", Count(related), f"{HOW_MANY} <0s> are <R1> the <1> ?", 1)
    pattern = "(is there a <0> | are [there] any <0s>) <R1> the <1> ?"
    yield Family("exist_beside", Exist(related), pattern, 1)
    near = rules.near(any_, The(1))
    pattern = f"(is there a <0> | are [there] any <0s>) {NEXT_TO} the <1> ?"
    yield Family("exist_near", Exist(near), pattern, 0.3)
    yield Family("count_near", Count(near), f"{HOW_MANY} <0s> are {NEXT_TO} the <1> ?", 0.2)
    inside = rules.between(any_, The(1), The(2))
    pattern = "is there a <0> [in] between the <1> and the <2> ?"
    yield Family("exist_between", Exist(inside), pattern, 0.2)
    for number, word in _NUMBERS.items():
        pattern = f"(is | are) there more than {word} (<0> | <0s>) {HERE} ?"
        yield Family("more_than", rules.size_is(any_, np.greater, number), pattern, 0.5)
        pattern = f"(is | are) there [exactly | only] {word} <0s> {HERE} ?"
        yield Family("exactly", rules.size_is(any_, np.equal, number), pattern, 0.5)
    first, second = rules.kind(1, (), 1), rules.kind(2, (), 1)
    more = "are there more <1s> (than | than | than | then) [there are] <2s>"
    as_many = """are there (the same | an equal | equal) (number | amount) of <1s> (and | as) <2s>
        | are there as many <1s> as <2s>"""
    for compare, pattern, weight in (
        (np.greater, more, 2.5),
        (np.greater, "do the <1s> outnumber the <2s>", 0.1),
        (np.less, "are there (fewer | less) <1s> than <2s>", 0.3),
        (np.equal, as_many, 0.8),
    ):
        meaning = rules.outnumber(first, second, compare)
        yield Family(f"outnumber_{weight}", meaning, f"({pattern}) {HERE} ?", weight)
    twins = rules.repeated(rules.kind(0), tuple(NAMES))
    pattern = """are [there] any [two | of the] (<0s> [that are] (identical | exactly the same)
        | identical <0s>) ?"""
    yield Family("exist_twins", Exist(twins), pattern, 0.3)
    for name in ("color", "shape"):
        pattern = f"""what {name} are the [two] ((identical | matching | similar) <0s>
            | <0s> that are (identical | the same | the same shape and color)) ?"""
        twins = rules.repeated(rules.kind(0, (name,)), ("color", "shape"))
        yield Family(f"twins_{name}", rules.shared(twins, name), pattern, 0.4)


def _with_attribute(name: str) -> Iterator[Family]:
    word, weight = NAMES[name], 0.4 if name == "size" else 1
    group, having = rules.kind(0, (name,)), rules.having(1, name)
    made = "( | | | made of)" if name == "material" else ""
    # "How many shapes" alone counts objects.
    various = "(different | different | unique | types of)" if name == "shape" else "[different]"
    both, others = rules.also(group, having), rules.without(group, having)
    repeated = rules.repeated(group, (name,))

    def family(title: str, meaning: Node, pattern: str, often: float) -> Family:
        return Family(f"{title}_{name}", meaning, pattern, weight * often)

    yield family("count", Count(both), f"{HOW_MANY} [[of the]] <0s> {HERE} are {made} <1a> ?", 1)
    pattern = f"""{HOW_MANY} (<0s> ({ARE_NOT} | are there that {ARE_NOT}) {made} <1a>
        | <0s> {ARE_NOT} <1a> | non <1a> <0s> are {SHOWN}) ?"""
    yield family("count_not", Count(others), pattern, 0.6)
    yield family("any", Exist(both), f"(are | is) any [of the] <0s> {made} <1a> ?", 0.5)
    pattern = f"are (there any <0s> that {ARE_NOT} | any of the <0s> not) <1a> ?"
    yield family("any_not", Exist(others), pattern, 0.1)
    pattern = f"are ((all | all | both) {_THE} <0s> | the <0s> [all | both]) {HERE} {made} <1a> ?"
    yield family("all", rules.all_among(group, having), pattern, 0.6)
    pattern = f"""(are | are | are | do) ((all | both) {_THE} <0s> | the [two] <0s> [all]) {HERE}
        ( | | | made of | have | of) the same {word} ?"""
    yield family("alike", rules.all_alike(group, name), pattern, 1.8)
    pattern = f"are the [two] <0s> different {name}s ?"
    yield family("unlike", rules.all_alike(group, name, False), pattern, 0.15)
    pattern = f"""(are | do) (any [two] [of the] <0s> | there [any] two <0s> (of | that are | with))
        [share | have] the same {word} ?"""
    yield family("any_alike", Exist(repeated), pattern, 0.5)
    pattern = f"{HOW_MANY} [of the] <0s> (are | have | share) the same {word} ?"
    yield family("count_alike", Count(repeated), pattern, 0.3)
    pattern = f"""how many (different | different | distinct | unique) {name}s of <0s> are {SHOWN} ?
        | how many [different] {name}s (are | do) the <0s> [have] ?"""
    yield family("variety", rules.variety(group, name), pattern, 0.3)
    pattern = f"how many {various} {name}s are ({SHOWN} | represented | used) ?"
    yield family("variety_all", rules.variety(_OBJECTS, name), pattern, 0.6)
    pattern = f"""what ({word} are | is the {word} of) (the | the | the two | all [of] the | both)
        <0s> [made of] ? | what {word} do the [two] <0s> (share | have in common) ?"""
    yield family("shared", rules.shared(group, name), pattern, 1.2 * ASKED[name])
    anchor, any_ = The(1, hide=(name,)), rules.kind(0, (name,), 1)
    alike = rules.matching(any_, anchor, name)
    same = f"""((are | are | have | share | are made of) the same {word} as | match the {word} of
        | share (a | the same) {word} with) the <1>"""
    yield family("count_same", Count(alike), f"{HOW_MANY} [other] <0s> {same} ?", 0.5)
    pattern = f"""are there any [other] <0s> [that] {same}
        | (are | do) any [other | of the] <0s> {same}
        | is there (a | another) <0> [that is | with] the same {word} as the <1>"""
    yield family("exist_same", Exist(alike), f"({pattern}) ?", 0.6)
    pattern = f"""{HOW_MANY} <0s> (are a different {word} (than | from)
        | {ARE_NOT} the same {word} as) the <1> ?"""
    differing = rules.differing(any_, anchor, name)
    yield Family(f"count_differing_{name}", Count(differing), pattern, 0.1)


def _comparing(name: str) -> Iterator[Family]:
    group, weight = rules.kind(0, (name,)), 0.2 if name == "size" else 0.8
    if name == "shape":
        group = _OBJECTS
        pattern = f"""are there more <1s> or [more] <2s> {HERE} ?
            | which (shape are there more of | is more common) <1s> or <2s> ?"""
    else:
        meaning = rules.outnumber(rules.having(1, name), rules.having(2, name, 1), np.greater)
        pattern = f"are there more <1a> [{THINGS}] than <2a> {THINGS} ?"
        yield Family(f"more_{name}", meaning, pattern, 0.5)
        pattern = f"""are there more <1a> [<0s>] or [more] <2a> <0s> {HERE} ?
            | are (more | most) [of the] <0s> <1a> or <2a> ?"""
    yield Family(f"more_of_{name}", rules.more_of(group, name), pattern, weight)


def _commonest(name: str) -> Iterator[Family]:
    word, often = NAMES[name], ASKED[name]
    for sign, most, weight in ((1, "most", 2), (-1, "least", 0.3)):
        pattern = f"""(what | which) {word} (
            is [the] {most} (common | represented | prevalent | frequent)
            | (appears | occurs | is shown | is seen | is represented) [the] {most}
              [often | frequently]
            | (has the {most} {THINGS} | (is | are) there the {most} of)) {HERE} ?
            | what is the {most} (common | frequent | dominant) {word} {HERE} ?"""
        meaning = rules.commonest(_OBJECTS, name, sign)
        yield Family(f"{most}_{name}", meaning, pattern, weight * often)
    group = rules.kind(0, (name,))
    pattern = f"""what {word} (are | is) (most | the majority | half) of the <0s> ?
        | what is the most common {word} (of | among) the <0s> ?"""
    yield Family(f"majority_{name}", rules.commonest(group, name), pattern, 0.7 * often)
    pattern = f"""what {word} are the [two] <0s> (that (are | have | share) | with
        | of) the same {word} ?
        | (what | which) {word} is (shared by (two | more than one | multiple) <0s> | repeated
        | duplicated) ?
        | two [of the] <0s> (are | share) the same {word} [;] what {word} (are they | is it) ?"""
    meaning = rules.shared(rules.repeated(group, (name,)), name)
    yield Family(f"repeated_{name}", meaning, pattern, 0.8 * often)
    for number, said in _NUMBERS.items():
        pattern = f"""(what | which) {word} (is (shared by | seen in | found on) | are | has
            | are there) [only | exactly] {said} [of the] <0s> ?
            | {said} of the <0s> (share | are | have) what {word} ?"""
        yield Family(f"{name}_of_number", rules.shared(group, name, number), pattern, 0.6 * often)
