"""The building blocks of a question's meaning.

A question family is a tree of these nodes. `sample` fills in the tree's choices (which
attributes, which relation) for many questions at once and returns what the node denotes in each.
`program_of` writes one question's choices as CLEVR program steps.
"""

import dataclasses
from typing import Protocol

import numpy as np

from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.scenes import BITS, SLOTS, SUBSETS, SceneBatch
from glt_tf.tasks.clevr.programs import Step

NAMES = tuple(world.ATTRIBUTES)
UNNAMED = -1
# How readily a restriction that changes nothing is let through. Real CLEVR has some too.
NEEDLESS_WEIGHT = 0.08

MEMBERS = (np.arange(1 << SLOTS)[:, None] & BITS) > 0  # [sets, SLOTS]
SIZE = MEMBERS.sum(axis=1)
_NTH_MEMBER = np.argsort(~MEMBERS, axis=1, kind="stable")
_VALUE_COUNTS = np.array([len(names) for names in world.ATTRIBUTES.values()])
ZERO = world.ANSWERS.index("0")


@dataclasses.dataclass
class Choices:
    """What was chosen for each of several questions of one family."""

    scene: np.ndarray  # [questions], index into the scenes
    filters: dict[int, np.ndarray]  # by noun slot: [questions, 4], a value or UNNAMED
    relations: dict[int, np.ndarray]  # by the slot of the noun related to: [questions]

    def take(self, rows: np.ndarray) -> "Choices":
        return Choices(
            self.scene[rows],
            {slot: values[rows] for slot, values in self.filters.items()},
            {slot: values[rows] for slot, values in self.relations.items()},
        )


class Draw:
    """Candidate questions being sampled. Nodes clear `valid` where they find no sound choice."""

    def __init__(self, rng: np.random.Generator, scenes: SceneBatch, count: int) -> None:
        self.rng = rng
        self.scenes = scenes
        self.count = count
        self.scene = rng.integers(len(scenes), size=count)
        self.everything = scenes.everything[self.scene]
        self.choices = Choices(self.scene, {}, {})
        self.valid = np.ones(count, bool)

    def chance(self, probability: float) -> np.ndarray:
        return self.rng.random(self.count) < probability

    def member(self, sets: np.ndarray) -> np.ndarray:
        """A random object of each set, or object 0 of an empty one."""
        return _NTH_MEMBER[sets, (self.rng.random(self.count) * SIZE[sets]).astype(int)]

    def discourage(self, needless: np.ndarray) -> None:
        self.valid &= ~needless | self.chance(NEEDLESS_WEIGHT)


class Node(Protocol):
    def sample(self, draw: Draw) -> np.ndarray:
        """A set, an object or an index into `world.ANSWERS` for each question."""


def allowed_subsets(hide: tuple[str, ...]) -> np.ndarray:
    """Which of `SUBSETS` name none of the attributes in `hide`."""
    return SUBSETS[:, [NAMES.index(name) for name in hide]].sum(axis=1) == 0


@dataclasses.dataclass(frozen=True)
class Everything:
    """All objects of the scene."""

    def sample(self, draw: Draw) -> np.ndarray:
        return draw.everything


@dataclasses.dataclass(frozen=True)
class The:
    """One object of `among`, described so that no other fits, without naming `hide`."""

    slot: int
    among: Node = Everything()
    hide: tuple[str, ...] = ()

    def sample(self, draw: Draw) -> np.ndarray:
        among = self.among.sample(draw)
        target = draw.member(among)
        bit = BITS[target, None]
        fits = draw.scenes.alike[draw.scene, target]  # [questions, 16]
        usable = ((fits & among[:, None]) == bit) & allowed_subsets(self.hide)
        # Prefer short descriptions, and those that leave work for `among` to do.
        weights = usable * np.float32(0.7) ** SUBSETS.sum(axis=1, dtype=np.float32)
        if self.among != Everything():
            weights *= np.where(fits == bit, np.float32(NEEDLESS_WEIGHT), np.float32(1))
            draw.discourage(~(usable & (fits != bit)).any(axis=1))
        totals = weights.cumsum(axis=1)
        subset = (totals > (draw.rng.random(draw.count) * totals[:, -1])[:, None]).argmax(axis=1)
        draw.valid &= totals[:, -1] > 0
        values = draw.scenes.values[draw.scene, target]
        draw.choices.filters[self.slot] = np.where(SUBSETS[subset], values, UNNAMED)
        return target


@dataclasses.dataclass(frozen=True)
class Some:
    """The objects of `among` that fit a description, which names at least `least` attributes."""

    slot: int
    among: Node = Everything()
    hide: tuple[str, ...] = ()
    least: int = 0

    def sample(self, draw: Draw) -> np.ndarray:
        among = self.among.sample(draw)
        # Describe a member, or any object, and now and then get some attributes wrong.
        model = draw.member(np.where(draw.chance(0.5), among, draw.everything))
        wrong = draw.rng.random((draw.count, 4)) < (0.2 if self.among == Everything() else 0.1)
        random_values = (draw.rng.random((draw.count, 4)) * _VALUE_COUNTS).astype(int)
        values = np.where(wrong, random_values, draw.scenes.values[draw.scene, model])
        subsets = np.flatnonzero(allowed_subsets(self.hide) & (SUBSETS.sum(axis=1) >= self.least))
        named = SUBSETS[draw.rng.choice(subsets, draw.count)]
        draw.choices.filters[self.slot] = np.where(named, values, UNNAMED)
        fits = draw.everything
        for column in range(4):
            having = draw.scenes.having[draw.scene, column, values[:, column]]
            fits = np.where(named[:, column], fits & having, fits)
        if isinstance(self.among, Relate | Same | Both):
            draw.discourage(fits & among == fits)
        return fits & among


@dataclasses.dataclass(frozen=True)
class Relate:
    """The objects to one side of `anchor`."""

    anchor: The

    def sample(self, draw: Draw) -> np.ndarray:
        anchor = self.anchor.sample(draw)
        relation = draw.rng.integers(len(world.RELATIONS), size=draw.count)
        draw.choices.relations[self.anchor.slot] = relation
        return draw.scenes.related[draw.scene, relation, anchor]


@dataclasses.dataclass(frozen=True)
class Same:
    """The other objects that share `attribute` with `anchor`."""

    attribute: str
    anchor: The

    def sample(self, draw: Draw) -> np.ndarray:
        anchor = self.anchor.sample(draw)
        sharing = draw.scenes.alike[draw.scene, anchor, 1 << NAMES.index(self.attribute)]
        return sharing & ~BITS[anchor]


@dataclasses.dataclass(frozen=True)
class _Pair:
    left: Node
    right: Node


@dataclasses.dataclass(frozen=True)
class Both(_Pair):
    """The objects in both sets."""

    def sample(self, draw: Draw) -> np.ndarray:
        left, right = self.left.sample(draw), self.right.sample(draw)
        draw.discourage((left & right == left) | (left & right == right))
        return left & right


@dataclasses.dataclass(frozen=True)
class Either(_Pair):
    """The objects in either set."""

    def sample(self, draw: Draw) -> np.ndarray:
        left, right = self.left.sample(draw), self.right.sample(draw)
        draw.discourage((left == right) & (left != 0))
        return left | right


@dataclasses.dataclass(frozen=True)
class Count:
    """How many objects a set has."""

    among: Node

    def sample(self, draw: Draw) -> np.ndarray:
        return ZERO + SIZE[self.among.sample(draw)]


@dataclasses.dataclass(frozen=True)
class Exist:
    """Whether a set has any object."""

    among: Node

    def sample(self, draw: Draw) -> np.ndarray:
        return yes_or_no(self.among.sample(draw) != 0)


@dataclasses.dataclass(frozen=True)
class Query:
    """An attribute of one object."""

    attribute: str
    target: Node

    def sample(self, draw: Draw) -> np.ndarray:
        return self.answer_for(draw, self.target.sample(draw))

    def answer_for(self, draw: Draw, target: np.ndarray) -> np.ndarray:
        values = draw.scenes.values[draw.scene, target, NAMES.index(self.attribute)]
        return value_answers(self.attribute, values)


@dataclasses.dataclass(frozen=True)
class Equal:
    """Whether two different objects agree on an attribute."""

    left: Query
    right: Query

    def sample(self, draw: Draw) -> np.ndarray:
        left, right = self.left.target.sample(draw), self.right.target.sample(draw)
        draw.valid &= left != right
        return yes_or_no(self.left.answer_for(draw, left) == self.right.answer_for(draw, right))


@dataclasses.dataclass(frozen=True)
class CompareCounts(_Pair):
    """Compares two counts by `comparison`: equal_integer, less_than or greater_than."""

    comparison: str

    def sample(self, draw: Draw) -> np.ndarray:
        compare = {"equal_integer": np.equal, "less_than": np.less, "greater_than": np.greater}
        left, right = self.left.sample(draw), self.right.sample(draw)
        draw.valid &= (left != ZERO) | (right != ZERO) | draw.chance(0.3)
        return yes_or_no(compare[self.comparison](left, right))


def yes_or_no(truth: np.ndarray) -> np.ndarray:
    return np.where(truth, world.ANSWERS.index("yes"), world.ANSWERS.index("no"))


def value_answers(attribute: str, values: np.ndarray) -> np.ndarray:
    return world.ANSWERS.index(world.ATTRIBUTES[attribute][0]) + values


def program_of(meaning: Node, choices: Choices, row: int) -> list[Step]:
    """The CLEVR program of one of the questions that were sampled."""
    program: list[Step] = []

    def step(function: str, *inputs: int, values: tuple[str, ...] = ()) -> int:
        program.append(Step(function, inputs, values))
        return len(program) - 1

    def add(node: Node) -> int:
        """Appends the node's steps, and returns the index of its last."""
        match node:
            case Everything():
                return step("scene")
            case The(slot, among) | Some(slot, among):
                last = add(among)
                for name, value in zip(NAMES, choices.filters[slot][row], strict=True):
                    if value != UNNAMED:
                        last = step(f"filter_{name}", last, values=(world.ATTRIBUTES[name][value],))
                return step("unique", last) if isinstance(node, The) else last
            case Relate(anchor):
                relation = world.RELATIONS[choices.relations[anchor.slot][row]]
                return step("relate", add(anchor), values=(relation,))
            case Same(attribute, anchor):
                return step(f"same_{attribute}", add(anchor))
            case Both(left, right):
                return step("intersect", add(left), add(right))
            case Either(left, right):
                return step("union", add(left), add(right))
            case Count(among):
                return step("count", add(among))
            case Exist(among):
                return step("exist", add(among))
            case Query(attribute, target):
                return step(f"query_{attribute}", add(target))
            case Equal(left, right):
                return step(f"equal_{left.attribute}", add(left), add(right))
            case CompareCounts(left, right, comparison):
                return step(comparison, add(left), add(right))
        raise ValueError(f"CLEVR's programs cannot express {node}")

    add(meaning)
    return program
