"""Settles numbers, and the keys that comparisons go by."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from glt_tf.data.quantities import DATE, TIME
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.context import Context
from glt_tf.tasks.any_scene.language.labels import LOOSE
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.scene import Column

_SCALE_KEYS = {scale.keys[0] for scale in lexicon.SCALES}


def settle_numbers(tokens: Tokens) -> None:
    """Tells "over 3" from "over the box", and "3 boxes" from "3 kg"."""
    for index in reversed(range(len(tokens))):
        token, before, after = tokens[index], tokens.at(index - 1), tokens.at(index + 1)
        if token.word == "no" and token.text == "zero":
            token.word = t.NUMBER
        if token.word != t.NUMBER:
            continue
        if before.word == t.NUMBER and before.end == token.start:  # "1/2", or "5-10"
            token.obstacle = f'"{before.text}" and "{token.text}" do not make one number.'
        if after.word == "or" and (order := lexicon.AFTER_NUMBER.get(tokens.at(index + 2).text)):
            text = f"or {tokens[index + 2].text}"
            del tokens[index + 1 : index + 3]
            before = Token(t.MORE_OF, token.start, token.start, text, order=(order[0], 1, order[2]))
            tokens.insert(index, before)
            after = tokens.at(index + 2)
        elif order := _order_before(token, before, after):
            tokens[index - 1] = Token(t.MORE_OF, before.start, before.end, before.text, order=order)
            if tokens.at(index - 2).word == "or" and tokens.at(index - 3).text in (
                "on",
                "at",
                "in",
            ):
                tokens[index - 1].order = (order[0], 1, order[2])  # "on or before"
                tokens[index - 3].word = tokens[index - 2].word = ""
        elif before.text == "between" and after.word == "and":
            tokens[index - 1] = Token(
                t.MORE_OF, before.start, before.end, "between", order=(1, 1, 0)
            )
            tokens.insert(
                index + 2, Token(t.MORE_OF, after.end, after.end, "up to", order=(0, 1, 1))
            )
        is_measured = any(
            x.word in t.KEYS or (x.columns and x.word == t.MORE)
            for x in tokens[max(index - 5, 0) : index]
        )
        if is_measured and tokens.at(tokens.index(token) + 1).word in t.STRANGERS[:2]:  # a unit
            word = tokens.pop(tokens.index(token) + 1).text
            token.unit, token.text = token.unit or word, f"{token.text} {word}"
            after = tokens.at(tokens.index(token) + 1)
        counted = after.word in t.IN_GROUP and not (after.determiner or token.columns)
        is_amount_of = tokens.at(tokens.index(token) + 2).word in t.KEYS  # "16 of memory"
        counted |= after.word in ("of", "there") and before.word not in t.KEYS and not is_amount_of
        if counted and not any(x.word in t.KEYS for x in (before, tokens.at(index - 2))):
            token.word = t.COUNT
        compared = tokens.at(index - 1) if tokens[index] is token else before
        if compared.word not in (t.MORE_OF, t.MORE, "than") and (token.word == t.COUNT):
            token.order = lexicon.EQUAL
        elif compared.word not in (t.MORE_OF, t.MORE, "than"):
            tokens.insert(
                index, Token(t.MORE_OF, token.start, token.start, "=", order=lexicon.EQUAL)
            )
    tokens[:] = [token for token in tokens if token.word]


def _order_before(number: Token, before: Token, after: Token) -> lexicon.Order | None:
    word = before.text.rpartition(" ")[2]
    is_dated = any(column.unit in (DATE, TIME) for column in number.columns)
    if is_dated and (before.text == "to" or (word == "from" and after.order == (0, 1, 1))):
        return (0, 1, 1) if word == "to" else (1, 1, 0)
    return lexicon.BEFORE_NUMBER.get(word) or (lexicon.BEFORE_DATE.get(word) if is_dated else None)


def settle_keys(tokens: Tokens, context: Context) -> None:
    """Chooses among the keys that a word may name, and gives "more" and "same" the nearest one."""
    for index, token in enumerate(tokens):
        if token.word == t.MORE:  # "Later than 9:30" is about a time, and not a date.
            number = tokens.at(index + 1 + (tokens.at(index + 1).word == "than"))
            fitting = [x for x in token.columns if number.unit and x in number.columns]
            token.columns = (*fitting,) or token.columns
        if token.columns and token.word != t.NUMBER:
            token.columns = _by_use(token.columns, tokens, index)
        if token.word == t.KEY and token.columns[0].numbers is not None:
            token.word = t.MEASURE
    for index, token in enumerate(tokens):
        after = tokens.at(index + 1 + (tokens.at(index + 1).word == "than"))
        if token.word in (t.MORE, t.MOST) and token.label in lexicon.GENERAL_ADJECTIVES:
            named = _nearest(tokens, index, (t.MEASURE,))
            if tokens.at(index + 1).word == "number":  # "the largest number of"
                token.word = t.MORE_OF if token.word == t.MORE else t.MOST_OF
                token.columns, token.lacking = (), None
            elif named and (named is after or token.lacking or token.label in ("high", "low")):
                token.columns, token.lacking = named.columns, None
            elif (tokens.has("number") and not token.columns) or tokens.at(1).word == "number":
                token.word, token.columns, token.lacking = t.MORE_OF, (), None
            elif token.lacking and after.word == t.KEY and after.columns:  # "the higher price"
                token.lacking = after.columns[0].lacking
            token.label = None
        if token.word in (t.MORE_OF, t.MOST_OF):
            _give_measure(tokens, index, context)
        elif token.word in (t.SAME, t.DIFFERENT):
            named = _nearest(tokens, index, t.KEYS)
            if after.word == "number" or (tokens.has("number") and not named):
                token.word = t.MORE_OF
            else:
                token.columns = named.columns if named else (context.scene.names,)
        if token.word == t.MORE and _is_superlative(tokens, index):
            token.word = t.MOST
        if token.word == t.MOST and tokens.at(index - 1).word == t.ORDINAL and not token.columns:
            token.lacking = token.lacking or "an order"
    for index, token in enumerate(tokens):
        before = tokens.at(index - 1)
        if token.word == t.NUMBER:
            token.columns, token.label = (), None
        if token.word == t.COUNT and before.word == t.MORE:
            token.word = t.NUMBER


def _give_measure(tokens: Tokens, index: int, context: Context) -> None:
    """ "more" is about a count, unless a key or a quantity goes with it."""
    token, after = tokens[index], tokens.at(index + 1)
    after = tokens.at(index + 2) if after.word == "than" else after
    named = _nearest(tokens, index, (t.MEASURE, t.KEY) if after.word == t.NUMBER else (t.MEASURE,))
    counts = after.word in (*t.IN_GROUP, t.COUNT, "number") and not after.determiner
    if counts or tokens.at(1).word == "number":
        return
    numeric = context.measured
    is_meant = named and (tokens.at(index - 1) is named or named.columns[0] in after.columns)
    if after.word == t.NUMBER and after.columns and not is_meant:
        token.columns = _by_use(after.columns, tokens, index)
        if len(set(after.columns)) > 1:
            token.doubt = f'Took "{after.text}" to be about the key "{token.columns[0].name}".'
    elif named and (named.word == t.MEASURE or named.lacking):
        token.columns, token.lacking = named.columns, named.lacking
    elif named and is_meant and after.word == t.NUMBER:
        token.columns, token.lacking = named.columns, named.columns[0].lacking
    elif after.word == t.NUMBER:
        if tokens.at(0).word == "is there" and tokens[-1] is after and index < 3:
            return
        if token.order == lexicon.EQUAL:
            numeric = [
                c for c in numeric if after.number in np.asarray(c.numbers).tolist()
            ] or numeric
        if after.label:  # "6 meters" is no weight.
            numeric = [column for column in numeric if column.name.lower() not in _SCALE_KEYS]
        token.columns = _by_use(numeric, tokens, index) if numeric else ()
        token.lacking = None if numeric else after.label or "numbers"
        if numeric[1:]:
            token.doubt = f'Took "{after.text}" to be about the key "{token.columns[0].name}".'
    else:
        return
    token.word = t.MORE if token.word == t.MORE_OF else t.MOST


def _is_superlative(tokens: Tokens, index: int) -> bool:
    """As in "Which is heavier?" and "the leftmost", where nothing is compared with."""
    if tokens[index].text.endswith((" than", " as", " to")) and tokens.at(index + 1).word:
        return False
    return not any(token.word in ("than", t.NUMBER) for token in tokens[index + 1 : index + 5])


def _nearest(tokens: Tokens, index: int, words: Sequence[str]) -> Token | None:
    places = [place for place, token in enumerate(tokens) if token.word in words]
    after_number = index + 1
    if tokens.at(index + 1).word == t.NUMBER:
        after_number += 1 + (tokens.at(index + 2).word == "of")
    best = min(places, key=lambda p: (p != after_number, p > index, abs(p - index)), default=None)
    return None if best is None else tokens[best]


def _by_use(columns: Sequence[Column], tokens: Tokens, index: int) -> tuple[Column, ...]:
    """The first key that the nearest name's objects have."""
    names = [place for place, token in enumerate(tokens) if token.word == t.NAME]
    for place in sorted(names, key=lambda place: abs(place - index - 0.1)) if columns[1:] else ():
        for column in columns:
            if column.recorded[np.asarray(tokens[place].match) > LOOSE].any():
                return (column,)
    return (columns[0],)


def repeat_counted(tokens: Tokens) -> None:
    """Fills the gap in "more cups on the desk than on the shelf" and "has more cups than he"."""
    start = next((i for i, x in enumerate(tokens) if x.word == t.MORE_OF), len(tokens))
    counted = list(itertools.takewhile(lambda x: x.word in t.IN_GROUP, tokens[start + 1 :]))
    than = next((i for i in range(start, len(tokens)) if tokens[i].word == "than"), None)
    if than is None or not counted:
        return
    verb, place = tokens.at(start - 1), tokens[than].end
    if verb.word in (t.VERB, t.PARTICIPLE) and verb.edges is not None:
        if tokens[-1].word in ("does", "is", t.VERB):
            del tokens[-1]
        counted, than, place = [verb, *counted], len(tokens) - 1, tokens[-1].end
    elif tokens.at(than + 1).word not in (t.PREPOSITION, t.PARTICIPLE):
        return
    copies = (dataclasses.replace(x, start=place, end=place, determiner="") for x in counted)
    tokens[than + 1 : than + 1] = copies
