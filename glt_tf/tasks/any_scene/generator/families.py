"""The families of worlds: records, tables, databases, photographs, solids and shapes."""

import itertools
import math
from collections.abc import Sequence

from glt_tf.tasks.any_scene.generator import english
from glt_tf.tasks.any_scene.generator.columns import built_in
from glt_tf.tasks.any_scene.generator.english import Dice, split, written
from glt_tf.tasks.any_scene.generator.worlds import Group, World
from glt_tf.tasks.any_scene.roles import ACROSS, AREA, CENTRAL, DOWN, FORWARD, NEAREST, STACKED

SHARES = {"records": 47, "table": 23, "database": 8, "photo": 11, "solids": 8, "shapes": 3}
_WIDTH, _HEIGHT = 640, 480


def invent_world(dice: Dice) -> World:
    world = World(dice, dice.choices(list(SHARES), list(SHARES.values()))[0])
    makers = {"table": _table, "photo": _photo, "solids": _solids, "shapes": _shapes}
    makers.get(world.family, _records)(world)
    world.settle()
    return world


def _domain(world: World, section: str) -> list[english.Entry]:
    return world.dice.pick(list(written("domains")[section].values()))


def _records(world: World) -> None:
    dice, entries = world.dice, _domain(world, "records")
    while world.family == "database" and not all("titles" in entry for entry in entries):
        entries = _domain(world, "records")
    is_sheet = world.family == "records" and dice.chance(0.1)
    is_wide = world.family == "records" and dice.chance(0.7 if len(entries) > 4 else 0.12)
    sizes = [dice.randint(5, 12 if is_sheet or is_wide else 8)]
    sizes += [dice.randint(2, 4 if is_wide else 3) for _ in entries[1:]]
    count = 1 if is_sheet else len(entries) - (len(entries) > 1 and dice.chance(0.2))
    world.add_groups(entries, sizes[:count], is_wide)
    if len(world.groups) == 1:
        world.add_rows()
    elif world.family == "records" and "placed" in entries[0].get("marks", "") and dice.chance(0.4):
        _add_boxes(world)
    if world.family == "records" and dice.chance(0.12):
        name = dice.pick(world.objects)["name"]
        others = world.said[name][1:] or [english.made_up(dice)]
        world.said[name] = [world.said[name][0], *others]
        world.extra["synonyms"] = {name: others}


def _table(world: World) -> None:
    entries = _domain(world, "tables")
    if world.dice.chance(0.3) and "titles" in (other := _domain(world, "records"))[0]:
        links = [x for x in other[0].get("links", "").split() if not x.endswith(":0")]
        entries = [other[0] | {"links": " ".join(links)}, *other[1:]]
    world.add_groups(entries, [world.dice.randint(5, 12)])
    world.add_rows()


def _photo(world: World) -> None:
    dice, entries = world.dice, _domain(world, "photos")
    world.add_groups(entries, [dice.randint(1, 3) for _ in entries])
    _add_boxes(world)


def _add_order(world: World, name: str, key: str, numbers: Sequence[float], relates: bool) -> None:
    world.columns[key] = column = built_in(name, key)
    column.numbers = dict(enumerate(numbers))
    if not relates:
        column.fields = {x: y for x, y in column.fields.items() if x not in ("More", "Less")}
    for group in world.groups:
        group.columns.append(column)


def _add_labels(name: str, groups: list[Group], texts: dict[int, tuple[str, ...]]) -> None:
    column = built_in(name)
    column.said = {x.split("/")[0]: x.split("/") for x in split(column.entry["values"])}
    column.texts = texts
    for group in groups:
        group.columns.append(column)


def _add_sides(world: World, names: tuple[str, str], places: Sequence[float]) -> None:
    """Stores a relation and its converse, for every pair."""
    pairs = list(itertools.permutations(range(len(places)), 2))
    for name, sign in zip(names, (1, -1), strict=True):
        link = world.add_link(name, world.groups)
        link.add((one, other) for one, other in pairs if sign * (places[one] - places[other]) > 0)


def _add_boxes(world: World) -> None:
    dice, count = world.dice, len(world.objects)
    xs, ys = (dice.sample(range(45, size - 40, 14), count) for size in (_WIDTH, _HEIGHT))
    areas, sides = [], {}
    for index, (own, x, y) in enumerate(zip(world.objects, xs, ys, strict=True)):
        wide, high = dice.randint(8, 40), dice.randint(8, 40)
        own["box"] = {"x": x - wide, "y": y - high, "w": 2 * wide, "h": 2 * high}
        areas.append(wide * high)
        halves = "left" if x < _WIDTH / 2 else "right", "top" if y < _HEIGHT / 2 else "bottom"
        sides[index] = halves + ("middle",) * (_WIDTH / 3 < x < 2 * _WIDTH / 3)
    world.extra |= {"width": _WIDTH, "height": _HEIGHT}
    is_stored = world.family == "photo" and dice.chance(0.4)
    if is_stored:
        _add_sides(world, ("to_right", "to_left"), xs)
    words = {word for link in world.links for word in link.fields.get("Be", ())}
    _add_order(world, "across", ACROSS, xs, not is_stored)
    _add_order(world, "down", DOWN, ys, words.isdisjoint(("below", "above", "under")))
    _add_order(world, "central", CENTRAL, [-abs(x - _WIDTH / 2) for x in xs], False)
    if not world.is_real and "size" not in world.columns:
        _add_order(world, "area_seen", AREA, areas, False)
    _add_labels("sides", world.groups, sides)
    link = world.add_link(NEAREST, world.groups, "nearest")
    centres = list(zip(xs, ys, strict=True))
    for index, centre in enumerate(centres):
        gaps = sorted((math.dist(other, centre), at) for at, other in enumerate(centres))
        link.add([(gaps[1][1], index)])


def _solids(world: World) -> None:
    dice, count = world.dice, world.dice.randint(5, 10)
    world.add_groups(written("domains")["drawn"]["solids"], [count])
    if shape := world.add_key(written("keys")["solid_shape"], world.groups):
        shape.stored = {index: own["name"] for index, own in enumerate(world.objects)}
        shape.texts = {index: (name,) for index, name in shape.stored.items()}
    xs, ys = ([x / 2 for x in dice.sample(range(-6, 7), count)] for _ in range(2))
    for own, x, y in zip(world.objects, xs, ys, strict=True):
        own["3d_coords"] = [x, y, 0.5]
    world.extra["directions"] = {"right": [1, 0, 0], "front": [0, 1, 0]}
    if dice.chance(0.5):
        world.extra["synonyms"] = {x: said[1:] for x, said in world.said.items() if said[1:]}
    _add_sides(world, ("right_of", "left_of"), xs)
    _add_sides(world, ("front_of", "behind_of"), ys)
    _add_order(world, "across", ACROSS, xs, False)
    _add_order(world, "forward", FORWARD, ys, False)


def _shapes(world: World) -> None:
    dice, are_towers = world.dice, world.dice.chance(0.5)
    sizes = [dice.randint(1, 4) for _ in range(3)]
    entries = written("domains")["drawn"]["towers" if are_towers else "shapes"]
    world.add_groups(entries, [3, sum(sizes)])
    contains = world.add_link("contains_shape", [])
    stacked = world.add_link(STACKED, world.groups[1:] * are_towers)
    for end, own, far in zip((contains, contains.converse), world.groups, (1, 0), strict=True):
        end.targets = world.groups[far].members
        own.links.setdefault("relation", []).append(end)
    items, touching = iter(world.groups[1].members), dict[int, tuple[str, ...]]()
    for box, size in enumerate(sizes):
        world.objects[box]["box"] = {"x": 150 * box, "y": 0, "w": 100, "h": 100}
        for level, column in enumerate(dice.sample((0, 27, 54, 80), size)):
            index = next(items)
            x, y = (40, 80 - 21 * level) if are_towers else (column, dice.pick((0, 25, 50, 80)))
            world.objects[index]["box"] = {"x": 150 * box + x, "y": y, "w": 20, "h": 20}
            contains.add([(box, index)])
            stacked.add([(index, index - 1)] if are_towers and level else [])
            holds = {
                "touching edge": x in (0, 80) or y in (0, 80),
                "touching bottom": y == 80,
                "touching corner": x in (0, 80) and y in (0, 80),
                "uppermost": level == size - 1 if are_towers else y == 80,
            }
            touching[index] = tuple(label for label, is_so in holds.items() if is_so)
    _add_labels("stacking" if are_towers else "touching", world.groups[1:], touching)
    world.extra |= {"width": 400, "height": 100}
