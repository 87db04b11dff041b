"""Reads a question's answer off the sets that its phrases are true of."""

import collections

from glt_tf.tasks.any_scene.generator.amounts import holds
from glt_tf.tasks.any_scene.generator.columns import Column
from glt_tf.tasks.any_scene.generator.drafts import Members, Scope
from glt_tf.tasks.any_scene.generator.english import UnfitError
from glt_tf.tasks.any_scene.generator.hands import fill_number
from glt_tf.tasks.any_scene.generator.wordings import MORE
from glt_tf.tasks.any_scene.roles import SUMS, TRUTHS
from glt_tf.tasks.any_scene.tagged import Piece


def answer(
    reading: str, scope: Scope, members: Members, column: Column | None, pieces: list[Piece]
) -> tuple[str, ...]:
    """Without a column, the answer to "which" is the objects' indices."""
    if reading in TRUTHS:
        return ("yes" if _truth(reading, scope, members, column, pieces) else "no",)
    if reading == "count":
        return (str(len(members)),)
    if reading == "excess":
        gap = len(members) - len(scope.draft.second)
        _require(gap < 0 if any(piece.text == "fewer" for piece in pieces) else gap > 0)
        return (str(abs(gap)),)
    if reading == "choice":
        return _choice(scope, members, pieces)
    if reading == "commonest":
        return _commonest(scope, members, column, pieces)
    if not column:
        return tuple(map(str, sorted(members)))
    if reading in SUMS:
        numbers = [column.numbers[i] for i in sorted(members) if i in column.numbers]
        _require(len(numbers) > 1)
        totals = {"sum": sum(numbers), "mean": sum(numbers) / len(numbers)}
        total = totals.get(reading, max(numbers) - min(numbers))
        return (f"{total + 1e-9:.2f}".rstrip("0").rstrip("."),)
    values = tuple(dict.fromkeys(_values(column, members)))
    _require(bool(values) or not members)
    return (str(len(values)),) if reading == "distinct" else values


def _require(is_so: bool) -> None:
    if not is_so:
        raise UnfitError


def _values(column: Column, members: Members) -> list[str]:
    return [text for index in sorted(members) for text in column.texts.get(index, ())]


def _truth(
    reading: str, scope: Scope, members: Members, column: Column | None, pieces: list[Piece]
) -> bool:
    second, roles = scope.draft.second, {piece.role: piece for piece in reversed(pieces)}
    if reading == "exists":
        return bool(members)
    if reading == "both":
        _require(members != second)
        return bool(members and second)
    if reading == "reaches":
        piece, count = roles["amount"], len(members)
        _require(count > 0 or scope.draft.dice.chance(0.2))
        number = fill_number(scope, pieces, piece, count, not scope.draft.is_astray)
        return holds(piece.order, count, number, number)
    if reading == "more":
        _require(members != second)
        return holds(roles["more of"].order, len(members), len(second), len(second))
    if reading == "only":
        _require(bool(members) and members <= second)
        return members == second
    _require(len(members) == 2 if "both" in roles else len(members) > 1)
    if reading == "all":
        return members <= second
    assert column
    _require(len(_values(column, members)) == len(members))
    return len(set(_values(column, members))) == 1


def _choice(scope: Scope, members: Members, pieces: list[Piece]) -> tuple[str, ...]:
    if not scope.draft.options:
        first, second = (piece.text for piece in pieces if piece.is_option)
        _require(first != second)
        return (first if members else second,)
    found = tuple(text for text, own in scope.draft.options if own & members)
    _require(len(found) < 2)
    return found


def _commonest(
    scope: Scope, members: Members, column: Column | None, pieces: list[Piece]
) -> tuple[str, ...]:
    word = next(piece for piece in pieces if piece.role in ("commonest", "amount"))
    weights = scope.draft.world.columns.get(word.key)
    totals: dict[str, float] = collections.defaultdict(int)
    for text, own in scope.draft.options:
        totals[text] = len(own & members)
    for index in sorted(members):
        for text in column.texts.get(index, ()) if column else ():
            totals[text] += weights.numbers.get(index, 0) if weights else 1
    _require(len(set(totals.values())) > 1)
    if word.role == "amount":
        count = int(scope.draft.dice.pick(list(totals.values())))
        number = fill_number(scope, pieces, word, count, True)
        return tuple(x for x, total in totals.items() if holds(word.order, total, number, number))
    best = (max if word.order == MORE else min)(totals.values())
    return tuple(text for text, total in totals.items() if abs(total - best) < 1e-9)
