"""Meanings that CLEVR's programs have no step for. Each function samples as a `meanings.Node`."""

import dataclasses
from collections.abc import Callable

import numpy as np

from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.meanings import (
    MEMBERS,
    NAMES,
    SIZE,
    UNNAMED,
    ZERO,
    Draw,
    Node,
    allowed_subsets,
    value_answers,
    yes_or_no,
)
from glt_tf.tasks.clevr.generator.scenes import BITS, SLOTS, SUBSETS

# Each as a vector over right and front.
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "front": (0, 1), "behind": (0, -1)}
CLOSE = 2.0  # the distance up to which two objects are next to each other


@dataclasses.dataclass(frozen=True)
class Rule:
    """`function(draw, *arguments)`, where an argument that is a node is sampled first."""

    function: Callable[..., np.ndarray]
    arguments: tuple[object, ...]
    kinds: int  # how many answers to balance, or 0 if some are too rare for that

    def sample(self, draw: Draw) -> np.ndarray:
        given = (x.sample(draw) if hasattr(x, "sample") else x for x in self.arguments)
        return self.function(draw, *given)


def rule(kinds: int = 0) -> Callable[[Callable[..., np.ndarray]], Callable[..., Node]]:
    return lambda function: lambda *arguments: Rule(function, arguments, kinds)


# Sets


@rule()
def kind(draw: Draw, slot: int, hide: tuple[str, ...] = (), fewest: int = 2) -> np.ndarray:
    """At least `fewest` objects with a short description, which may be just "objects"."""
    weights = 0.25 ** SUBSETS.sum(axis=1) * np.where(SUBSETS[:, 3], 3, 1)
    weights *= allowed_subsets(hide)
    subset = draw.rng.choice(len(SUBSETS), draw.count, p=weights / weights.sum())
    model = draw.member(draw.everything)
    values = draw.scenes.values[draw.scene, model]
    draw.choices.filters[slot] = np.where(SUBSETS[subset], values, UNNAMED)
    members = draw.scenes.alike[draw.scene, model, subset]
    draw.valid &= SIZE[members] >= fewest
    return members


@rule()
def having(draw: Draw, slot: int, name: str, unlike: int | None = None) -> np.ndarray:
    """The objects with some value of one attribute, but not the value in the slot `unlike`."""
    column = NAMES.index(name)
    value = _values(draw, name)[np.arange(draw.count), draw.member(draw.everything)]
    value = np.where(draw.chance(0.2), draw.rng.integers(_count(name), size=draw.count), value)
    draw.choices.filters[slot] = np.where(np.arange(4) == column, value[:, None], UNNAMED)
    if unlike is not None:
        draw.valid &= draw.choices.filters[unlike][:, column] != value
    return draw.scenes.having[draw.scene, column, value]


@rule()
def also(draw: Draw, members: np.ndarray, others: np.ndarray) -> np.ndarray:
    return members & others


@rule()
def without(draw: Draw, members: np.ndarray, others: np.ndarray) -> np.ndarray:
    draw.discourage(members & others == 0)
    return members & ~others


@rule()
def near(draw: Draw, members: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    close = np.linalg.norm(_offsets(draw, anchor), axis=-1) < CLOSE
    return members & (close @ BITS) & ~BITS[anchor]


@rule()
def between(draw: Draw, members: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Those that it is little out of the way to pass, going from `first` to `second`."""
    to_first, to_second = (np.linalg.norm(_offsets(draw, x), axis=-1) for x in (first, second))
    direct = to_first[np.arange(draw.count), second]
    draw.valid &= first != second
    on_the_way = (to_first + to_second < 1.2 * direct[:, None]) @ BITS
    return members & on_the_way & ~BITS[first] & ~BITS[second]


@rule()
def between_both(draw: Draw, members: np.ndarray, pair: np.ndarray) -> np.ndarray:
    draw.valid &= SIZE[pair] == 2
    first = draw.member(pair)
    return between(members, first, draw.member(pair & ~BITS[first])).sample(draw)


@rule()
def repeated(draw: Draw, members: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    """The members that agree with another member on all of `names`."""
    subset = sum(1 << NAMES.index(name) for name in names)
    alike = draw.scenes.alike[draw.scene, :, subset] & members[:, None]
    return members & ((SIZE[alike] > 1) @ BITS)


@rule()
def unrepeated(draw: Draw, members: np.ndarray, name: str) -> np.ndarray:
    return members & ~repeated(members, (name,)).sample(draw)


@rule()
def matching(draw: Draw, members: np.ndarray, anchor: np.ndarray, name: str) -> np.ndarray:
    return members & draw.scenes.alike[draw.scene, anchor, 1 << NAMES.index(name)] & ~BITS[anchor]


@rule()
def differing(draw: Draw, members: np.ndarray, anchor: np.ndarray, name: str) -> np.ndarray:
    return members & ~draw.scenes.alike[draw.scene, anchor, 1 << NAMES.index(name)]


# Single objects


@rule()
def only(draw: Draw, members: np.ndarray) -> np.ndarray:
    draw.valid &= SIZE[members] == 1
    return draw.member(members)


@rule()
def furthest(draw: Draw, members: np.ndarray, direction: str) -> np.ndarray:
    return _best(draw, members, _ground(draw) @ DIRECTIONS[direction], 0.5)


@rule()
def central(draw: Draw, members: np.ndarray) -> np.ndarray:
    draw.valid &= SIZE[members] > 2
    return _best(draw, members, -np.linalg.norm(_ground(draw) * (1, 0.5), axis=-1), 0.5)


@rule()
def by_size(draw: Draw, members: np.ndarray, sign: int) -> np.ndarray:
    """The one that looks largest, or smallest. Near objects look larger, and cubes do."""
    bulk = np.array([0.9, 0.0, 0.5])[_values(draw, "shape")]
    looks = 8 * _values(draw, "size") + bulk + 0.5 * _ground(draw)[..., 1]
    return _best(draw, members, sign * looks, 0.7)


@rule()
def by_distance(draw: Draw, members: np.ndarray, anchor: np.ndarray, sign: int) -> np.ndarray:
    distances = np.linalg.norm(_offsets(draw, anchor), axis=-1)
    return _best(draw, members & ~BITS[anchor], sign * distances, 0.6)


@rule()
def just(draw: Draw, members: np.ndarray, anchor: np.ndarray, direction: str) -> np.ndarray:
    """The one that people mean by "the object behind the cube": close, and in line with it."""
    offsets, (right, front) = _offsets(draw, anchor), DIRECTIONS[direction]
    along, across = offsets @ (right, front), np.abs(offsets @ (front, right))
    ahead = ((along > world.RELATION_MARGIN) & (across < along + 0.5)) @ BITS
    return _best(draw, members & ahead, -0.5 * along - across, 0.7)


@rule()
def hidden(draw: Draw, members: np.ndarray) -> np.ndarray:
    """The one most covered by another."""
    ground = _ground(draw)
    apart = ground[:, None] - ground[:, :, None]  # [questions, hidden, hiding, 2]
    cover = 0.7 * _values(draw, "size")[:, None] - np.abs(apart[..., 0]) - 0.4 * apart[..., 1]
    possible = (apart[..., 1] > 0) & MEMBERS[draw.everything][:, None]
    most = np.where(possible, cover, -9).max(axis=2)
    return _best(draw, members & ((most > -0.7) @ BITS), most, 0.4)


# Answers


@rule(2)
def is_among(draw: Draw, target: np.ndarray, members: np.ndarray) -> np.ndarray:
    return yes_or_no(members & BITS[target] != 0)


@rule(2)
def all_among(draw: Draw, members: np.ndarray, others: np.ndarray) -> np.ndarray:
    return yes_or_no(members & others == members)


@rule(2)
def all_alike(draw: Draw, members: np.ndarray, name: str, expected: bool = True) -> np.ndarray:
    return yes_or_no((np.count_nonzero(_tally(draw, members, name), axis=1) == 1) == expected)


@rule(2)
def agree(draw: Draw, first: np.ndarray, second: np.ndarray, name: str, same: bool) -> np.ndarray:
    draw.valid &= first != second
    return yes_or_no((matching(BITS[first], second, name).sample(draw) != 0) == same)


@rule(2)
def larger(draw: Draw, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    one, other = (_values(draw, "size")[np.arange(draw.count), x] for x in (first, second))
    draw.valid &= (first != second) & ((one != other) | draw.chance(0.3))
    return yes_or_no(one > other)


@rule(2)
def size_is(draw: Draw, members: np.ndarray, compare: np.ufunc, number: int) -> np.ndarray:
    return yes_or_no(compare(SIZE[members], number))


@rule(2)
def outnumber(draw: Draw, first: np.ndarray, second: np.ndarray, compare: np.ufunc) -> np.ndarray:
    draw.valid &= first != second
    return yes_or_no(compare(SIZE[first], SIZE[second]))


@rule()
def more_of(draw: Draw, members: np.ndarray, name: str) -> np.ndarray:
    """Which of two values, in the slots 1 and 2, more of the members have."""
    one, two = (members & x.sample(draw) for x in (having(1, name), having(2, name, 1)))
    draw.valid &= SIZE[one] != SIZE[two]
    first, second = (draw.choices.filters[slot][:, NAMES.index(name)] for slot in (1, 2))
    return value_answers(name, np.where(SIZE[one] > SIZE[two], first, second))


@rule()
def one_or_other(draw: Draw, target: np.ndarray, name: str) -> np.ndarray:
    return more_of(BITS[target], name).sample(draw)


@rule()
def variety(draw: Draw, members: np.ndarray, name: str) -> np.ndarray:
    return ZERO + np.count_nonzero(_tally(draw, members, name), axis=1)


@rule()
def commonest(draw: Draw, members: np.ndarray, name: str, sign: int = 1) -> np.ndarray:
    tally = _tally(draw, members, name)
    scores = np.where(tally > 0, sign * tally, -SLOTS)
    ranked = np.sort(scores, axis=1)
    draw.valid &= ranked[:, -1] > ranked[:, -2]
    return value_answers(name, scores.argmax(axis=1))


@rule()
def shared(draw: Draw, members: np.ndarray, name: str, number: int = 0) -> np.ndarray:
    """The one value that all members have, or that just `number` of them have."""
    tally = _tally(draw, members, name)
    fits = (tally == number) if number else (tally > 0)
    draw.valid &= fits.sum(axis=1) == 1
    return value_answers(name, fits.argmax(axis=1))


def _best(draw: Draw, members: np.ndarray, scores: np.ndarray, margin: float) -> np.ndarray:
    """The member with the top score, which must lead by `margin`."""
    scores = np.where(MEMBERS[members], scores, -1e6)
    ranked = np.sort(scores, axis=1)
    draw.valid &= ranked[:, -1] - ranked[:, -2] > margin
    return scores.argmax(axis=1)


def _ground(draw: Draw) -> np.ndarray:
    return draw.scenes.ground[draw.scene]


def _offsets(draw: Draw, anchor: np.ndarray) -> np.ndarray:
    return _ground(draw) - draw.scenes.ground[draw.scene, anchor][:, None]


def _values(draw: Draw, name: str) -> np.ndarray:
    return draw.scenes.values[draw.scene, :, NAMES.index(name)]


def _count(name: str) -> int:
    return len(world.ATTRIBUTES[name])


def _tally(draw: Draw, members: np.ndarray, name: str) -> np.ndarray:
    """How many members have each value. [questions, values]"""
    by_value = draw.scenes.having[draw.scene, NAMES.index(name), : _count(name)]
    return SIZE[by_value & members[:, None]]
