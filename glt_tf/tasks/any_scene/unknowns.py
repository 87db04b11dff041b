"""Declines a question whose answer rests on a value that is missing or cannot be compared.

The model is asked again with guesses in the place of such values: above and below all others, level
with and between those that the question is about, and fitting each of its words. If no guess
changes the answer, the answer stands.
"""

import bisect
import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from glt_tf.core.answer import Answer, without_guess
from glt_tf.data.quantities import DATE
from glt_tf.data.units import Number
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.labels import LOOSE, stated_by
from glt_tf.tasks.any_scene.language.linker import Linked
from glt_tf.tasks.any_scene.language.phrases import definite_phrases
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.language.words import label_words, noun_forms, verb_of
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

DEPENDS = "The answer depends on"  # how each reason begins
_PIVOTS = 3  # known values of a key that guesses are made from
_MOST_TRIALS = 48  # in one question

Ask = Callable[[Sequence[Linked]], Iterable[Answer]]


class _Guess(NamedTuple):
    """A value for each unknown of one key. Without a `text`, each is unlike any other."""

    number: Number = 0
    step: int = 0  # what the number grows by, from one object to the next
    text: tuple[str, ...] = ()
    fits: Token | None = None  # a word of the question that is true of it


class _Cell(NamedTuple):
    column: Column
    row: int
    guess: _Guess


def doubt_unknowns(answer: Answer, linked: Linked, scene: LabelledScene, ask: Ask) -> Answer:
    """`answer`, with the reason in `declined` if it rests on such a value. `ask` runs the model."""
    if answer.error or any(token.obstacle for token in linked.tokens):
        return answer
    reason = _blank(linked.tokens, scene) or _unknown(answer, linked, scene, ask)
    reason = reason or _ambiguous(answer, linked, ask)
    return dataclasses.replace(answer, declined=f"{DEPENDS} {reason}.") if reason else answer


def _blank(tokens: Tokens, scene: LabelledScene) -> str | None:
    """Of a key that is known for no object, there is nothing to make a guess from."""
    for column in (token.columns[0] for token in tokens if token.columns):
        if column.missing and not column.recorded.any():
            row = min(tokens.named().intersection(column.missing) or column.missing)
            return _described(column, row, scene)
    return None


def _unknown(answer: Answer, linked: Linked, scene: LabelledScene, ask: Ask) -> str | None:
    def changes(trials: Sequence[Sequence[_Cell]]) -> Iterator[bool]:
        found = ask([_filled(linked, cells) for cells in trials])
        return (_differ(answer, other) for other in found)

    by_key = list(_guesses_by_key(linked.tokens, scene))
    combined = itertools.islice(itertools.product(*by_key), _MOST_TRIALS) if by_key else ()
    trials = [list(itertools.chain(*parts)) for parts in combined]
    if not (trials and (cells := next(itertools.compress(trials, changes(trials)), None))):
        return None
    # The first cell with which the answer changes is the one to name.
    ends = range(1, len(cells))
    cell = cells[bisect.bisect_left(ends, True, key=lambda end: next(changes([cells[:end]])))]
    return _described(cell.column, cell.row, scene)


def _ambiguous(answer: Answer, linked: Linked, ask: Ask) -> str | None:
    compared = [x.columns[0] for x in linked.tokens if x.columns and x.word not in t.KEYS]
    for column in dict.fromkeys(compared):
        if rival := column.rival:
            (other,) = ask([_replaced(linked, {column: rival}, {})])
            if _differ(answer, other):
                assert column.quantities and rival.quantities
                pairs = zip(column.quantities.items, rival.quantities.items, strict=True)
                row = next(row for row, (one, two) in enumerate(pairs) if one != two)
                text = f'the {column.name} "{column.values[row][0]}"'
                if column.unit == DATE:
                    return f"whether {text} has its day or its month first"
                return f"whether {text} has decimals or thousands"
    return None


def _differ(one: Answer, other: Answer) -> bool:
    return without_guess(one).answer != without_guess(other).answer


def _guesses_by_key(tokens: Tokens, scene: LabelledScene) -> Iterator[list[list[_Cell]]]:
    """For each key that the question uses and that has unknowns, the ways to fill them in."""
    users: dict[Column, list[Token]] = collections.defaultdict(list)
    for token in tokens:
        for column in token.columns[:1]:
            users[column].append(token)
    incomplete = [column for column in scene.columns.values() if column.missing]
    open_words = _open_words(tokens) if incomplete else []
    for column, token in itertools.product(incomplete, open_words):
        if _is_value_of(token, column, scene):
            users[column].append(token)
    for column, own in users.items():
        comparisons = [x for x in own if x.columns and x.word not in t.KEYS]
        if rows := _unknown_rows(column, tokens, scene) if comparisons else column.missing:
            guesses = [_Guess(fits=x, text=(x.label or x.text,)) for x in own if not x.columns]
            if any(x.columns for x in own):
                guesses += _levels(column, tokens, comparisons)
            guesses = guesses if any(x.fits is None for x in guesses) else [*guesses, _Guess()]
            yield [[_Cell(column, row, guess) for row in rows] for guess in guesses]


def _unknown_rows(column: Column, tokens: Tokens, scene: LabelledScene) -> Sequence[int]:
    """An object that lacks the key counts too, if it is named or others of its name have it."""
    if not column.quantities or column.numbers is None:
        return column.missing
    having = {scene.things[row].name for row in np.flatnonzero(column.recorded)}
    expected = tokens.named().union(column.missing)
    return [
        row
        for row, number in enumerate(column.numbers)
        if number != number and (row in expected or scene.things[row].name in having)
    ]


def _open_words(tokens: Tokens) -> list[Token]:
    """The words that may be values. "The red mug" and "Alice" are the one that is known to be."""
    settled = {x for x in tokens if x.word == t.NAME and not (x.is_value or x.is_plural)}
    for phrase in definite_phrases(tokens):
        own = Tokens(x for x in tokens if phrase.start <= x.start <= phrase.noun)
        fits = [x.match > LOOSE for x in own if x.match is not None]
        if fits and np.all(fits, axis=0).any() and not own.has(t.MOST):
            settled.update(own)
    return [x for x in tokens if x.word in (t.NAME, t.VALUE) and x not in settled]


def _is_value_of(token: Token, column: Column, scene: LabelledScene) -> bool:
    texts = {stated_by(column)} if column.flags else {x for own in column.values for x in own}
    if token.label:
        return label_words(token.label) in map(label_words, texts)
    said = {*noun_forms(token.text), verb_of(token.text)} - {None}
    words = {word for text in texts for word in label_words(text)}
    is_part = any(not said.isdisjoint((*noun_forms(word), verb_of(word))) for word in words)
    return is_part or column.name.lower() in scene.glossary.keys_of(token.text)


def _levels(column: Column, tokens: Tokens, comparisons: Sequence[Token]) -> list[_Guess]:
    matches = [np.flatnonzero(x.match > LOOSE).tolist() for x in tokens if x.match is not None]
    rows = [row for match in sorted(matches, key=len) for row in match if column.values[row]]
    commonest = [text for text, _ in collections.Counter(column.values).most_common() if text]
    texts = [*dict.fromkeys(column.values[row] for row in rows)][:_PIVOTS] + commonest[:_PIVOTS]
    if column.numbers is None or not comparisons:
        is_compared = comparisons or tokens.has(t.COMMONEST, t.MORE_OF, t.MOST_OF)
        return [_Guess(), *(_Guess(text=text) for text in dict.fromkeys(texts) if is_compared)]
    asked = [x.number for x in tokens if x.word == t.NUMBER]
    known = sorted({Fraction(x) for x in (0, *asked, *column.numbers) if x == x})
    guesses = [_Guess(known[-1] + 1, 1), _Guess(known[0] - 1, -1)]
    if comparisons[1:] or any(x.order and x.order[0] == x.order[2] for x in comparisons):
        # Only a single "more" or "less" is sure to show its effect at the extremes.
        pivots = [(column.numbers[column.values.index(text)], text) for text in texts]
        for number, text in dict([*((x, ()) for x in asked), *pivots]).items():
            if number == number:
                above = next((x for x in known if x > number), number + 1)
                guesses += [_Guess(number, 0, text), _Guess(Fraction(number + above) / 2)]
    return guesses


def _filled(linked: Linked, cells: Sequence[_Cell]) -> Linked:
    columns: dict[Column, Column] = {}
    matches: dict[Token, np.ndarray] = {}
    for column, own in itertools.groupby(cells, lambda cell: cell.column):
        values = list(column.values)
        numbers = None if column.numbers is None else column.numbers.astype(object)
        for _, row, guess in own:
            values[row] = values[row] or guess.text or (f"unknown {row}",)
            if numbers is not None:
                numbers[row] = guess.number + guess.step * row
            if guess.fits and guess.fits.match is not None:
                matches.setdefault(guess.fits, guess.fits.match.copy())[row] = 1
        columns[column] = dataclasses.replace(column, values=values, numbers=numbers)
    return _replaced(linked, columns, matches)


def _replaced(
    linked: Linked, columns: dict[Column, Column], matches: dict[Token, np.ndarray]
) -> Linked:
    tokens = Tokens(
        dataclasses.replace(
            x, columns=tuple(columns.get(c, c) for c in x.columns), match=matches.get(x, x.match)
        )
        for x in linked.tokens
    )
    return dataclasses.replace(linked, tokens=tokens)


def _described(column: Column, row: int, scene: LabelledScene) -> str:
    thing = scene.things[row]
    owner = f"the {thing.name}"
    if sum(other.name == thing.name for other in scene.things) > 1:
        owner = f"{thing.name} {thing.id}" if thing.id else f"{owner} that is object {row}"
    if not column.values[row]:
        return f"the {column.name} of {owner}, which the scene does not record"
    numbers = np.asarray(column.numbers)
    other = next((own[0] for own, x in zip(column.values, numbers, strict=True) if x == x), None)
    is_own_kind = (
        column.quantities and (item := column.quantities.items[row]) and item.unit == column.unit
    )
    cause = "is not exact enough" if is_own_kind else f'cannot be compared with "{other}"'
    return f'the {column.name} of {owner}, "{column.values[row][0]}", which {cause}'
