"""Reads the words that name or imply a key."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from glt_tf.tasks.any_scene.language import lexicon, tokens
from glt_tf.tasks.any_scene.language.context import Sentence
from glt_tf.tasks.any_scene.language.lexicon import EQUAL, GREATER, LESS, Order, Scale
from glt_tf.tasks.any_scene.language.tokens import Token
from glt_tf.tasks.any_scene.language.words import (
    cached_if_short,
    noun_forms,
    verb_of,
)
from glt_tf.tasks.any_scene.scene import Column

_PRICE = next(scale for scale in lexicon.SCALES if "price" in scale.keys)
# "own" names the key "owner".
_KEY_ENDINGS = ("age", "ing", "er", "r", "or", "s", "ion", "ment", "t", "ity", "ness")


def read_compound(said: Sentence, start: int) -> Token | None:
    """Phrases around an adjective: "how old", "more expensive", "as heavy as". And kinds."""
    word, following = said.words[start], said.at(start + 1)
    scales = scales_of(following)
    asks_price = following == "much" and said.at(start + 2) in ("is", "are")
    asks_price &= word == "how" and said.at(start + 3) in lexicon.DETERMINERS
    if asks_price and said.labels.keys_with(_PRICE.keys):
        scales = ((_PRICE, GREATER),)
    if word == "how" and scales:
        token = _implied(said, [scale for scale, _ in scales], start, start + 2)
        token.label = "what"
        return token
    if scales and word == "as" and said.at(start + 2) == "as":
        return compared(said, scales, start, start + 3, tokens.MORE, EQUAL)
    if scales and word in ("more", "less", "most", "least"):
        is_label = said.labels.find((following,)) or said.labels.find_synonym((following,))
        if is_label or said.labels.key((following,)):
            return None
        token = compared(
            said, scales, start, start + 2, tokens.MOST if "t" in word else tokens.MORE
        )
        token.order = token.order[::-1] if token.order and word[0] == "l" else token.order
        return token
    if (word, following) == ("made", "of") or (word == "made" and following in ("from", "out")):
        end = start + 2 + (said.at(start + 2) == "of")
        if said.context.relations.knows("make"):
            return None
        if said.at(end) not in ("", ";", ","):
            return Token("", start, end)
        return said.key(said.labels.keys_with(["material"]), start, end, "material")
    if following == "of" and noun_forms(word)[-1] in lexicon.KIND_WORDS:
        is_counted = said.at(start - 1) in ("many", "different", "same", "common", "distinct")
        is_key = said.labels.key((said.at(start + 2),))
        if is_key or not (is_counted or said.labels.keys_with(lexicon.KIND_WORDS)):
            return Token("", start, start + 2)
    return None


def _implied(said: Sentence, scales: Sequence[Scale], start: int, end: int) -> Token:
    columns = [column for scale in scales for column in said.labels.keys_with(scale.keys)]
    for scale in scales if not columns else ():
        words = [word for word in (*scale.more, *scale.less) if said.labels.find((word,))]
        own = [tuple(v for _, v in t.texts if v in words) for t in said.scene.things]
        columns += [Column(scale.keys[0], own)] * any(own)
    return said.key(columns, start, end, scales[0].keys[0])


def compared(
    said: Sentence,
    scales: Sequence[tuple[Scale, Order]],
    start: int,
    end: int,
    word: str,
    order: Order | None = None,
) -> Token:
    """By the first scale that the scene records: as numbers, as adjectives, or as areas."""
    token = Token(word, start, end, order=order or scales[0][1])
    for scale, own in scales:
        alike = [x for x, end in scales if end == own]  # "short" is a height or a length.
        keyed = said.labels.keys_with(key for x in (scale, *alike) for key in x.keys)
        columns = [column for column in keyed if column.numbers is not None]
        worded = said.labels.ordered(scale)
        areas = said.context.places.areas() if scale.keys[0] == "size" else None
        if worded and areas and word == tokens.MOST:  # Areas break ties.
            sizes = np.asarray(areas.numbers)
            shares = sizes / (2 * np.nanmax(sizes) + 1)
            worded = dataclasses.replace(worded, numbers=worded.numbers + np.nan_to_num(shares))
        is_own = [column.name.lower() in scale.keys[:2] for column in columns[:1]]
        ahead, behind = ([], [worded]) if any(is_own) else ([worded], [])
        blank = [column for column in keyed if not column.recorded.any()]
        token.columns = tuple(filter(None, [*ahead, *columns, *behind, areas, *blank]))
        if token.columns:
            token.order = order or own
            return token
    token.lacking = key = scales[0][0].keys[0]
    if unordered := said.labels.keys_with([key]):
        token.lacking = unordered[0].lacking
    return token


def read_key(said: Sentence, start: int) -> Token | None:
    word, end, labels = said.words[start], start + 1, said.labels
    own, verb = noun_forms(word), verb_of(word)
    if word in ("name", "names", "called", "named"):
        is_command = said.at(start - 1) in ("", ";", ",", "please", "you") and word == "name"
        is_asked = said.at(end) in ("", ";", ",") and bool(labels.keys_with(["name"]))
        if is_command or (word.endswith("ed") and not is_asked):
            return Token("list" if is_command else "", start, end)
        return said.key([*labels.keys_with(["name"]), said.scene.names], start, end)
    if own[-1] in lexicon.KIND_WORDS or word == "species":
        return said.key([*labels.keys_with(lexicon.KIND_WORDS), said.scene.names], start, end)
    if own[-1] in ("side", "part", "half") and said.at(start - 1) in ("which", "what"):
        places = said.context.places
        return said.key([places.sides("left", "right")] * places.are_known, start, end, "positions")
    if columns := labels.keys_with(
        [*own, *(stem + x for stem in (verb, own[-1]) for x in ("", *_KEY_ENDINGS) if stem)]
    ):
        return said.key(columns, start, end + (said.at(end) == "by"))
    scales = [
        s
        for s in lexicon.SCALES
        if set(own[1:] or own) & {*s.keys[:3], *s.units} or (verb or word) in s.verbs
    ]
    others = [text.split() for text in lexicon.KEY_WORDS.values()]
    others = [group for group in others if word in group or own[-1] in group or verb in group]
    keys = [key for group in (*(scale.keys for scale in scales), *others) for key in group]
    is_noun = own[-1] in lexicon.KEY_WORDS or any(own[-1] == scale.keys[0] for scale in scales)
    is_noun |= said.at(start - 1) == "many" and any(set(own) & set(x.units) for x in scales)
    has_object = said.at(end) in lexicon.DETERMINERS and verb in lexicon.HOLDING_VERBS
    if labels.find_roughly(word) or has_object:
        return None
    is_asked = is_noun or verb in ("weigh", "cost", "do")
    if keys and ((columns := labels.keys_with(keys)) or is_asked):
        return said.key(columns, start, end, keys[0])
    return None


@cached_if_short
def scales_of(adjective: str) -> tuple[tuple[Scale, Order], ...]:
    """The scales that it lies on, each with its end."""
    return tuple(
        (scale, GREATER if adjective in scale.more else LESS)
        for scale in lexicon.SCALES
        if adjective in scale.more or adjective in scale.less
    )
