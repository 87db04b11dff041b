"""Takes a key or a relation in hand, and works out what its relating word is true of."""

from glt_tf.tasks.any_scene.generator import aliens, english
from glt_tf.tasks.any_scene.generator.amounts import holds
from glt_tf.tasks.any_scene.generator.columns import Column
from glt_tf.tasks.any_scene.generator.drafts import NUMBER, Hand, Members, Scope
from glt_tf.tasks.any_scene.generator.english import UnfitError, listed
from glt_tf.tasks.any_scene.generator.wordings import EQUAL, LESS, MORE
from glt_tf.tasks.any_scene.tagged import Piece

# Slots that stand for one field if the order in hand is less, and another if it is greater.
DIRECTED = {"Er": ("Less", "More"), "Est": ("Least", "Most"), "Lead": ("Lose", "Win")}
DIRECTED |= {"Beyond": ("Under", "Over")}


def key_hand(scope: Scope, kind: str, is_alien: bool) -> Hand:
    dice, world = scope.draft.dice, scope.draft.world
    group = world.group_of[scope.target]
    own = [aliens.alien_column(world, group, kind)] if is_alien else group.keys.get(kind, [])
    if kind != "rank" or dice.chance(0.7):  # "the price of the cheapest" has one key twice
        own = list(filter(scope.is_unused, own))
    column = dice.pick(own)
    is_up, far = dice.chance(0.55), scope.target
    if kind in ("compare", "same", "beside", "row"):
        far, mine = scope.peer(), column.texts.get(scope.aim)
        if kind == "same":
            alike = [i for i in scope.peers() if i != scope.target and column.texts.get(i) == mine]
            far = dice.pick(alike) if alike else far
        elif scope.aim != far:
            is_up = column.numbers.get(scope.aim, 0) > column.numbers.get(far, 0)
    facts = column.facts.get(is_up)
    if facts is None:
        slots = [slot for slot, names in DIRECTED.items() if names[is_up] in column.fields]
        height = "high" if is_up != ("inverted" in column.marks) else "low"
        more = [f"is_{column.type}", "up" if is_up else "down", height]
        more += ["is_when"] * ("when" in column.kinds)
        facts = column.facts[is_up] = frozenset((*column.fields, *column.marks, *slots, *more))
    order = MORE if is_up else LESS
    return Hand(scope.facts() | facts, column.fields, column, None, order, far, dice.random())


def link_hand(scope: Scope, kind: str, is_alien: bool) -> Hand:
    dice, world = scope.draft.dice, scope.draft.world
    group = world.group_of[scope.target]
    links = [aliens.alien_link(world, group)] if is_alien else group.links.get(kind, [])
    if kind == "back":  # to the others that are related as the last target is
        came, start = scope.draft.used[-1]
        links = [x for x in links if x.converse is came]
        others = [x for x in dice.pick(links).edges.get(scope.target, ()) if x != start]
        return Hand(scope.facts(), {}, None, links[0], MORE, dice.pick(others))
    if world.is_real:  # Going back the same way says nothing.
        last = [part for part, _ in scope.draft.used[-1:]]
        links = [x for x in links if x.converse not in last and scope.is_unused(x)]
    if not (scope.draft.is_astray and dice.chance(0.3)):
        links = [link for link in links if scope.aim in link.edges] or links
    link = dice.pick(links)
    far = dice.pick(link.edges.get(scope.aim) or link.targets)
    facts = {*link.fields, *link.marks, *link.converse.marks & {"past"}}
    facts |= {"several"} if any(len(ends) > 1 for ends in link.edges.values()) else set()
    facts |= {"far_person"} if "person" in world.group_of[far].facts else set()
    facts |= {"grouping"} if "via" in link.marks else set()
    order = dice.pick((MORE, MORE, LESS))
    facts.add("up" if order == MORE else "down")
    return Hand(scope.facts() | facts, link.fields, None, link, order, far)


def compared(scope: Scope, column: Column, word: Piece, others: Members) -> Members:
    numbers = column.numbers
    if word.role in ("same", "different"):
        own = scope.draft.dice.pick([column.texts[i] for i in others if i in column.texts])
        if len(others) > 1:
            raise UnfitError
        is_same = word.order == EQUAL
        return frozenset(i for i, x in column.texts.items() if (x == own) == is_same) - others
    ends = sorted(numbers[i] for i in others if i in numbers)
    if len(ends) != 1 + (word.role == "between"):
        raise UnfitError
    if word.role == "between":
        return frozenset(i for i, x in numbers.items() if ends[0] < x < ends[1])
    if word.is_option and numbers.get(scope.target, ends[0]) == ends[0]:
        raise UnfitError  # Neither option would be right.
    if word.order[1] and len(scope.members) > 1:
        raise UnfitError  # Whether a thing is as heavy as itself is left open.
    return frozenset(i for i, x in numbers.items() if holds(word.order, x, ends[0], ends[0]))


def relate(scope: Scope, hand: Hand, pieces: list[Piece]) -> None:
    everything, tally = scope.draft.world.everything, hand.tally
    ends: dict[int, set[int]] = {}
    for link in hand.followed or ():
        for index, own in link.edges.items():
            ends.setdefault(index, set()).update(own)
    if not tally:
        scope.narrow(frozenset(i for i, own in ends.items() if not hand.others.isdisjoint(own)))
        return
    counts = {i: len(hand.others & ends[i]) if i in ends else 0 for i in everything}
    if tally.role == "most of":
        if tally.order == LESS and not all(counts[i] for i in scope.peers()):
            raise UnfitError  # Whether none is the fewest is left open.
        scope.rank = {i: count for i, count in counts.items() if count}, tally.order
    elif tally.role == "only of":
        scope.narrow(frozenset(i for i in ends if ends[i] <= hand.others))
    elif tally.role == "tally":
        wanted = fill_number(scope, pieces, tally, counts[scope.aim], True)
        scope.narrow(frozenset(i for i in counts if holds(tally.order, counts[i], wanted, wanted)))
    else:
        scope.narrow(frozenset(i for i, count in counts.items() if not count))


def fill_number(scope: Scope, pieces: list[Piece], piece: Piece, count: int, is_true: bool) -> int:
    """Gives a counting word a number that `count` is, or is not, in its order to."""
    if piece.text != NUMBER:
        return listed("numbers").index(piece.text) if piece.text in listed("numbers") else 1
    near = range(max(1 + (piece.order == LESS), count - 2), count + 3)
    number = scope.draft.dice.pick([x for x in near if holds(piece.order, count, x, x) == is_true])
    at = pieces.index(piece)
    pieces[at] = piece._replace(text=english.counted(scope.draft.dice, number, 0.55))
    for after, own in enumerate(pieces[at:] if number == 1 else (), at):
        if own.role in ("name", "thing", "key"):
            pieces[after] = own._replace(text=english.singular(own.text))
            if pieces[0].text == "there are":
                pieces[0] = pieces[0]._replace(text="there is")
            break
    return number
