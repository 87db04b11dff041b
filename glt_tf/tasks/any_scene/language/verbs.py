"""Reads the words that name a scene's edges."""

from collections.abc import Callable

from glt_tf.tasks.any_scene.language import lexicon, tokens
from glt_tf.tasks.any_scene.language.context import Sentence
from glt_tf.tasks.any_scene.language.labels import LOOSE
from glt_tf.tasks.any_scene.language.places import SIDE_OF
from glt_tf.tasks.any_scene.language.relations import HAS, Wording
from glt_tf.tasks.any_scene.language.tokens import Token
from glt_tf.tasks.any_scene.language.words import (
    inflect,
    is_participle,
    lemmas,
    noun_forms,
    verb_of,
)

_BE = frozenset(("is", "are", "was", "were", "be", "being", "been", "get", "gets"))


def relation(said: Sentence, wording: Wording, start: int, end: int) -> Token:
    """With any order that the objects' places add."""
    relations, word = said.context.relations, tokens.PREPOSITION
    if wording.verb:
        is_finite = not (wording.is_passive or said.words[start].endswith(("ing", "ed")))
        is_finite &= set(lemmas(said.words[start])) != {"ADJ"}  # "responsible for"
        word = "has" if wording == HAS else tokens.VERB if is_finite else tokens.PARTICIPLE
    elif wording.rest in ("with", "of", "'s"):
        word = wording.rest
    token = Token(word, start, end, edges=relations.edges(wording))
    is_stored = max((token.edges or {}).values(), default=0) > LOOSE
    if wording.rest in SIDE_OF:
        token.label = wording.rest
        if said.context.places.are_known:
            column, token.order = said.context.places.toward(SIDE_OF[wording.rest])
            is_stored_enough = relations.has_sides or (is_stored and wording.rest != "below")
            token.columns, token.strength = (column,), LOOSE if is_stored_enough else 1.0
        elif not is_stored and wording.rest in ("left", "right"):
            token.lacking = "positions"
    is_hidden = said.words[start] in ("hidden", "hiding") and wording.rest == "behind"
    if is_hidden and (pairs := said.context.places.hidden()):
        token.edges, token.columns, token.order = dict.fromkeys(pairs, 1.0), (), None
    if wording.rest == "near" and not is_stored and said.context.places.are_known:
        weight = LOOSE if relations.has_sides and not said.context.places.has_ground else 1.0
        token.edges = dict.fromkeys(said.context.places.nearest(), weight)
    return token


def read_verb(
    said: Sentence, start: int, fixed: Callable[[int], Token | None], must_know: bool = True
) -> Token | None:
    """A verb with any preposition, or a label such as "mother of".

    `fixed` reads a fixed phrase, which may claim the preposition: "standing on the left".
    """
    word, relations = said.words[start], said.context.relations
    verb = relations.verb_of(word)
    rests = relations.rests.get(verb, ())
    if verb == "have" and not rests:
        return relation(said, HAS, start, start + 1)
    is_placing = verb in lexicon.PLACING_VERBS and verb != "be"
    if word in lexicon.RESERVED or (must_know and not (relations.knows(verb) or is_placing)):
        return None
    end, rest = start + 1, ""
    for stop in range(start + 2, min(start + 7, len(said.words) + 1)):
        phrase = tuple(said.words[start + 1 : stop])
        if (text := " ".join(phrase)) in rests or phrase in lexicon.PREPOSITIONS:
            end, rest = stop, lexicon.PREPOSITIONS.get(phrase, text)
    side = fixed(start + 1) if rest else None
    if rest == "'s" or (side and side.end > end) or (rest == "of" and rest not in rests):
        end, rest = start + 1, ""
    if must_know and not (rest or "" in rests or (verb_of(word) and relations.knows(verb))):
        return None
    is_noun = said.labels.find((word,)) and not word.endswith(("ing", "ed"))
    if rest and is_noun and not relations.knows(verb):  # "the store on the corner"
        return None
    is_unchanged = said.at(start - 1) in _BE and word == verb == inflect(verb, "VBN")  # "read"
    is_passive = (is_participle(word) or is_unchanged) and (
        bool(rest)
        or (bool(_BE.intersection(said.words[:start])) and said.at(end) not in lexicon.DETERMINERS)
    )
    if is_passive and said.words[start + 1 : end] == ["by"]:
        rest = ""
    token = relation(said, Wording(verb, rest, is_passive), start, end)
    token.is_unknown = not (relations.knows(verb) or is_placing or verb in lexicon.HOLDING_VERBS)
    return token


def read_agent(said: Sentence, start: int) -> Token | None:
    """ "driver of" is "driving". So is "'s driver", from the other side."""
    word, relations = said.words[start], said.context.relations
    noun = noun_forms(word)[-1]
    stems = [noun[:-2], noun[:-1], noun[:-3]] if noun.endswith(("er", "or")) else []
    wordings = [Wording(noun, "of"), *map(Wording, stems)]
    wording = next((w for w in wordings if w.rest in relations.rests.get(w.verb, ())), None)
    if wording is None:
        return None
    edges = relations.edges(wording)
    if said.at(start + 1) == "of":
        return Token(tokens.PARTICIPLE, start, start + 2, edges=edges)
    match = said.context.nobody.copy()
    match[[subject for (subject, _), weight in edges.items() if weight > LOOSE]] = 1
    return Token(tokens.NAME, start, start + 1, match=match, is_plural=noun != word)
