"""Settles which verbs and prepositions name edges."""

import itertools

import numpy as np

from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.labels import LOOSE
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens

_AMOUNTS = (t.MORE_OF, t.MOST_OF, t.COUNT)
_BEFORE_HEAD = (
    t.VALUE,
    t.STRANGE,
    t.STRANGE_ING,
    t.MORE,
    t.MOST,
    t.SAME,
    t.DIFFERENT,
    t.ORDINAL,
    "than",
)
_IDLE = {"has": "has", t.VERB: "has", "of": "of", "'s": "'s"}
_RELATING = {"has": t.VERB, "with": t.PREPOSITION, "of": t.PREPOSITION, "'s": t.OWNS}


def settle_relations(tokens: Tokens) -> None:
    """Tells the words that name edges from those that lead to a key or a value."""
    for index, token in enumerate(tokens):
        if token.word not in (*t.RELATIONS, "'s"):
            continue
        if _is_idle(tokens, index):
            token.edges, token.columns, token.order, token.is_unknown = None, (), None, False
            token.word = _IDLE.get(
                token.word, "of" if tokens.at(index - 1).word in t.KEYS else "with"
            )
            continue
        token.word = _RELATING.get(token.word, token.word)
        for amount in itertools.takewhile(lambda x: x.word in _AMOUNTS, tokens[index + 1 :]):
            amount.is_tally = amount.word in (t.MOST_OF, t.COUNT) or tokens.has(t.COUNT)


def _is_idle(tokens: Tokens, index: int) -> bool:
    token, before, after = tokens[index], tokens.at(index - 1), tokens.at(index + 1)
    is_plain = token.word not in (t.VERB, t.PARTICIPLE) or token.is_unknown
    if token.text == "among" or (before.word in t.KEYS and token.text in ("of", "for")):
        return True
    is_owned = before.word in t.KEYS and (before.determiner == "the" or index == 1)
    if is_owned and token.text in ("in", "on", "at"):
        return True  # "the water in the pool"
    if token.word == "of" and before.word not in (t.NAME, "thing"):
        return True
    asked = next((i for i, x in enumerate(tokens[:4]) if x.word in t.KEYS), None)
    is_asked = asked is not None and tokens.at(asked - 1).word in ("what", "how many", "how much")
    if is_asked and index == (asked or 0) + 1 + (before.word == "is") and not token.label:
        return is_plain  # "What drug is in the vial?"
    is_asked |= asked is not None and tokens.at(asked + 1).determiner == "the"  # "the tags the"
    if after.word in ("", ";") and is_asked:  # "Which shift is she on?"
        gaps = sum(_opens_clause(tokens, i) for i in range((asked or 0) + 2, len(tokens)))
        return gaps <= sum(
            x.word in t.RELATIONS and y.word in t.RELATIONS for x, y in itertools.pairwise(tokens)
        )
    head = _head(tokens, index + 1)
    if head.word in t.KEYS:  # But not in "What does the box that it is on weigh?"
        return not (head is after and head is tokens[-1] and is_verb(head))
    if head.word == t.VALUE or head.is_value:
        return is_plain and (token.word != t.PREPOSITION or not _leads_to(token, head))
    return head.word == t.NUMBER or (after.word == "what" and tokens.at(index + 2).word in t.KEYS)


def _opens_clause(tokens: Tokens, index: int) -> bool:
    """As "the man" and "he" do after "the shirt" or "the shirt that"."""
    token, before = tokens[index], tokens[index - 1]
    is_bare = token.word == t.NAME and tokens.at(index + 1).word == "is"
    is_bare &= before.word == "that" or token.text in lexicon.PRONOUNS
    return before.word in (*t.NOUNS, "that") and (bool(token.determiner) or is_bare)


def is_verb(token: Token) -> bool:
    return token.text.startswith(("weigh", "cost", "contain", "made")) and token.text not in (
        "weight",
        "contents",
    )


def _head(tokens: Tokens, start: int) -> Token:
    """What the noun phrase at `start` is about: its noun, or else its last key, number or value."""
    head = t.NO_TOKEN
    for token in tokens[start:]:
        if token.word in (t.NAME, "thing", t.STRANGE_S) and (
            head is t.NO_TOKEN or not token.determiner
        ):
            return token
        if token.word not in (*_BEFORE_HEAD, *t.KEYS, t.NUMBER) or (head.word and token.determiner):
            break
        if token.word == "than" and head.word in t.KEYS:
            break
        head = token if head.word not in (*t.KEYS, t.NUMBER) else head
    return head


def _leads_to(relation: Token, noun: Token) -> bool:
    """With an article, a value is taken for an object, and also when an edge ends there."""
    ends = [target for (_, target), weight in (relation.edges or {}).items() if weight > LOOSE]
    return bool(relation.columns) or bool(np.asarray(noun.match)[ends].any() and noun.is_value)
