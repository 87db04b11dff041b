"""Expands a frame of questions.toml into tagged words and their tree.

{a|b|}      One of these, or nothing.
[ ... ]     A phrase. Within one, and in the whole, leaves join from the right.
word/role   A leaf with this role. An underscore is a space. Any other word is silent.
<name x>    A rule with its `$` standing for the object x, or else one of the `Slots`.
<1> to <3>  The next leaves are in this part of the question, and after <0> in every part.
"""

import dataclasses
import functools
import itertools
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from glt_tf.tasks.photos import tags

_TOKEN = re.compile(r"<[^>]*>|[{|}\[\]]|/?[^\s<{|}\[\]/]+")
Bound = dict[str, Any]  # what the variables stand for. A rule's changes end with it.
Tree = int | list["Tree"]  # a leaf is its word's place


@dataclasses.dataclass
class Word:
    text: str
    role: int = tags.SILENT
    part: int = 0
    is_negated: bool = False
    definiteness: int = tags.ASKED
    phrase: tuple[int, int] | None = None  # of a definite noun: its first word and its last
    relation: tuple[str, bool] | None = None  # its name in the graph, and whether it is converse


class Sentence:
    """The words so far. `coming` holds the tags of the next leaf."""

    def __init__(self) -> None:
        self.words: list[Word] = []
        self.coming: dict[str, Any] = {}
        self.part = 0
        self.counts: Sequence[int] = ()  # that make it true, if it names a number
        self._open: list[tuple[int, list[Tree]]] = [(0, [])]

    @property
    def tree(self) -> list[Tree]:
        return self._open[0][1]

    def say(self, text: str) -> None:
        self.words += map(Word, text.split())

    def leaf(self, text: str, role: int, **more: Any) -> None:
        """A star marks the word that carries it. Without one, the first word does."""
        before, star, own = text.rpartition("*")
        self.say(before)
        self.say(own)
        self.mark(len(own.split()), role, not star, **more)

    def mark(self, length: int, role: int, joins: bool = True, **more: Any) -> None:
        """Makes a leaf of the last words."""
        at = len(self.words) - length
        given = {"role": role, "part": self.part, **self.coming, **more}
        self.words[at], self.coming = Word(self.words[at].text, **given), {}
        for word in self.words[at + 1 :] if joins else ():
            word.role = tags.JOINED
        self._open[-1][1].append(at)

    def open(self) -> None:
        self._open.append((len(self.words), []))

    def close(self) -> None:
        start, children = self._open.pop()
        own = [self.words[child] for child in children if isinstance(child, int)]
        for noun in (word for word in own if word.definiteness >= tags.DEFINITE):
            noun.phrase = start, len(self.words) - 1
            for word in self.words[start:]:
                word.definiteness = max(word.definiteness, tags.GIVEN)
        self._open[-1][1].extend([children] if children else [])


def expand(
    frame: str,
    bound: Bound,
    sentence: Sentence,
    rules: Mapping[str, Sequence[str]],
    fill: Callable[[str, str, Bound], None],
    rng: random.Random,
) -> None:
    """`fill` takes a slot's name and argument."""

    def walk(items: list, bound: Bound) -> None:
        said = 0  # words of the last item
        for item in items:
            before = len(sentence.words)
            if isinstance(item, list):
                walk(rng.choice(item), bound)
            elif isinstance(item, tuple):
                name, argument = item
                if name.isdecimal():
                    sentence.part = int(name)
                elif name in rules:
                    own = {"$": bound[argument]} if argument else {}
                    walk(_parsed(rng.choice(rules[name])), bound | own)
                else:
                    fill(name, argument, bound)
            elif item in ("[", "]"):
                sentence.open() if item == "[" else sentence.close()
            elif item[0] == "/":
                relation = (bound["r"], False) if item == "/relation" else None
                sentence.mark(said, tags.ROLES.index(item[1:]), relation=relation)
            else:
                sentence.say(item.replace("_", " "))
            said = len(sentence.words) - before

    walk(_parsed(frame), bound)


@functools.cache
def _parsed(frame: str) -> list:
    """Words and brackets, tuples for rules and slots, and lists of alternatives."""

    def alternatives(tokens: Iterator[str]) -> list[list]:
        found: list[list] = [[]]
        for token in tokens:
            if token == "}":
                break
            if token == "|":
                found.append([])
            elif token == "{":
                found[-1].append(alternatives(tokens))
            else:
                found[-1].append(token[1:-1].partition(" ")[::2] if token[0] == "<" else token)
        return found

    return alternatives(iter(_TOKEN.findall(frame)))[0]


def spans(tree: Tree, places: Mapping[int, int]) -> Iterator[tuple[int, int, int]]:
    """Each phrase's first leaf, the first of its right child, and its end, among the leaves."""
    if isinstance(tree, int):
        return
    firsts = [places[min(_leaves(child))] for child in tree]
    end = places[max(_leaves(tree))] + 1
    yield from ((start, cut, end) for start, cut in itertools.pairwise(firsts))
    for child in tree:
        yield from spans(child, places)


def _leaves(tree: Tree) -> list[int]:
    return [tree] if isinstance(tree, int) else [x for child in tree for x in _leaves(child)]
