"""Settles pauses, lists, pronouns and nouns."""

import itertools

import numpy as np

from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.context import Context
from glt_tf.tasks.any_scene.language.labels import AKIN, LOOSE
from glt_tf.tasks.any_scene.language.settling.links import is_verb
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.language.words import verb_of
from glt_tf.tasks.any_scene.scene import LabelledScene

_AFTER_IS = (t.PREPOSITION, t.PARTICIPLE, t.MORE, "not", "with")


def settle_pauses(tokens: Tokens) -> None:
    """A comma in a list is the list's conjunction, and a pause at either end is nothing."""
    conjunction = ""
    for index in reversed(range(len(tokens))):
        token, after = tokens[index], tokens.at(index + 1)
        if token.word == ";" and (after.word in ("", ";", "or", "and") or not index):
            del tokens[index]
        elif token.text == "," and conjunction and _are_listed(tokens, index):
            token.word = conjunction
        elif token.word not in t.LABELS:
            conjunction = token.word if token.word in ("or", "and") else ""
    while tokens.at(0).word in (";", "and"):
        del tokens[0]


def drop_settings(tokens: Tokens, scene: LabelledScene) -> None:
    """ "in this ward" is the whole scene, unless some object in the world is a ward."""
    for index in reversed(range(1, len(tokens))):
        token, before = tokens.at(index), tokens.at(index - 1)
        is_setting = token.text in (*lexicon.SETTINGS, *scene.title) or token.determiner == "this"
        is_setting &= token.word == t.STRANGE or bool(token.lacking and token.word == t.NAME)
        is_setting &= bool(token.determiner) and token.text not in scene.elsewhere
        if is_setting and before.text.rpartition(" ")[2] in ("in", "on", "at", "of", "across"):
            is_predicate = tokens[0].word == "is" and tokens[1].determiner == "the" and index < 4
            is_predicate &= token is tokens[-1] and tokens.at(index - 2).word in t.NOUNS
            if tokens.at(index + 1).word not in t.IN_GROUP and not is_predicate:
                del tokens[index - 1 : index + 1]
                if token.text not in scene.title and index > 1:
                    tokens[0].doubt = f'Took "{token.text}" to mean the whole scene.'
        elif is_setting and before.word == "does" and tokens.at(index + 1).word == "has":
            before.word = "is there"
            del tokens[index : index + 2]


def ask_for_place(tokens: Tokens, context: Context) -> None:
    """ "Where is this?" and "What does the picture show?" are about the whole scene."""
    is_bare = tokens.at(0).text in ("what", "where") and tokens.at(1).word in ("is", "does")
    is_bare &= all(token.text in ("it", "that", "show") for token in tokens[2:])
    if is_bare and (place := context.labels.find(("place",))):
        end = tokens[0].end
        named = Token(t.NAME, end, end, "place", match=place.match)
        tokens[:] = [Token("what", tokens[0].start, end, "what"), named, tokens[1]]


def _are_listed(tokens: Tokens, comma: int) -> bool:
    """Not so in "What is on the desk, a cup or a pen?"."""
    before, after = tokens.at(comma - 1), tokens.at(comma + 1)
    if not (before.word in t.LABELS and after.word in t.LABELS):
        return False
    group = itertools.takewhile(lambda x: x.word in t.LABELS, tokens[comma - 1 :: -1])
    article = next((x.determiner for x in group if x.determiner), "")
    is_open = Tokens(tokens[:2]).has("what", "who") and all(x.word != ";" for x in tokens[:comma])
    if t.NAME not in (before.word, after.word):
        return not after.determiner or before.determiner == after.determiner
    if "the" in (article, after.determiner):
        is_bare = not (before.determiner or after.determiner) and tokens[0].word == "is"
        is_bare &= tokens.at(comma - 2).word == t.NAME  # "Is the food rice, beans or corn?"
        return is_bare or (article == after.determiner and not is_open)
    return before.word == after.word or not is_open


def settle_pronouns(tokens: Tokens) -> None:
    """Tells "the man who" from "who", and "that box" from "box that"."""
    for index in reversed(range(len(tokens))):
        token, before, after = tokens[index], tokens.at(index - 1), tokens.at(index + 1)
        follows_noun = before.word in t.IN_GROUP
        is_placed = before.word == t.PREPOSITION and tokens.at(index - 2).word in t.NOUNS
        if follows_noun and token.text in ("which", "who", "whom") and not _asks_key(after):
            token.word, token.match = "that", None
        elif token.word == "that" and not follows_noun and before.word not in (*t.KEYS, t.NUMBER):
            if after.word in t.IN_GROUP and not after.determiner:
                after.determiner = "the"
                del tokens[index]
            elif before.word != "and" and before.word != "or":
                token.word = "it"
        elif token.word == "'s" and (after.determiner or after.word in _AFTER_IS):
            token.word, token.edges = "is", None
        elif token.text == "left" and token.lacking and before.word in (*t.NOUNS, "is"):
            if not after.word and not any(x.determiner == "the" for x in tokens):
                del tokens[index]  # "any desks left"
        elif token.word == "total" and after.word in t.IN_GROUP and not _has_measure(tokens):
            token.word = "number"
        elif token.text == "number" and before.word in t.STRANGERS and not after.word:
            del tokens[index]  # "phone number"
        elif _leads_to_amount(tokens, index):
            tokens[index] = Token("has", token.start, token.end, token.text)
        elif token.text == "count" and before.word == t.NAME and tokens.at(0).word == "what":
            token.word, tokens[index - 1 : index + 1] = "number", (token, before)
        elif token.word == "how" and after.word == "is" and tokens.at(index + 2).word in t.KEYS:
            token.word = "what"  # "How is the weather?"
        elif token.text == "where" and before.word in t.NOUNS and token.edges:
            token.word = t.PREPOSITION
        elif token.word in t.KEYS and token.label == "what":  # "how old"
            if tokens[-1].word in t.KEYS and tokens[-1] is not token:  # "How long is the wait?"
                token.columns, token.lacking = tokens[-1].columns, tokens[-1].lacking
            how, _, rest = token.text.partition(" ")
            tokens.insert(index, Token("what", token.start, token.start, how if rest else "what"))
            token.text, token.label = rest or how, None
        elif token.text == "which" and is_placed and before.edges is not None:
            before.edges = {pair[::-1]: weight for pair, weight in before.edges.items()}
            before.text += " which"  # "the shelf on which"
            del tokens[index]
    first = tokens.at(0)
    if first.word == t.PREPOSITION and tokens.at(1).word in ("what", "who"):
        if tokens.at(2).word in t.KEYS or (
            tokens[-1].word in (t.VERB, t.PARTICIPLE) and not tokens[-1].is_unknown
        ):
            del tokens[0]
        else:  # "In which bay is the crate?" has its preposition's usual place at the end.
            tokens[len(tokens) - (tokens[-1].word == t.STRANGE_ING) :] = [tokens.pop(0)]


def settle_last_verb(tokens: Tokens) -> None:
    """Any verb is "have" in "What crew does she belong to?"."""
    start = next((i for i, x in enumerate(tokens[:4]) if x.word in t.KEYS), None)
    if start is None or tokens[start].lacking or tokens.at(start + 1).word != "does":
        return
    end = next((i for i, x in enumerate(tokens) if x.word == ";" and i > start), len(tokens))
    end -= tokens[end - 1].word in t.RELATIONS
    verb = tokens[end - 1]
    if verb.word == t.STRANGE and end > start + 3 and verb_of(verb.text) == verb.text:
        tokens[end - 1] = Token("has", verb.start, verb.end, verb.text)


def _has_measure(tokens: Tokens) -> bool:
    keys = (token for token in tokens if token.word in t.KEYS)
    return any(token.lacking or token.columns[0].numbers is not None for token in keys)


def _leads_to_amount(tokens: Tokens, index: int) -> bool:
    """Any verb is "have" in "pumps that deliver more than 20 litres"."""
    token, rest = tokens[index], Tokens(tokens[index + 1 : index + 5])
    is_verb = token.word in (*t.STRANGERS[:2], "list") and verb_of(token.text)
    is_amount = rest.has(t.NUMBER) and not rest.has(*t.NOUNS)
    return bool(is_verb) and is_amount and tokens.at(index - 1).word in (t.NAME, "thing", "that")


def _asks_key(token: Token) -> bool:
    return token.word in t.KEYS and not is_verb(token)


def settle_nouns(tokens: Tokens, context: Context) -> None:
    """ "the supervisor" is a name, though the scene has it as a value; "the blue one" has one."""
    noun, determiner = None, ""
    for index, token in enumerate(tokens):
        before, after = tokens.at(index - 1), tokens.at(index + 1)
        determiner = token.determiner or (determiner if before.word in t.LABELS else "")
        if token.word == t.VALUE:
            is_last = after.word not in (*t.IN_GROUP, *t.KEYS) or bool(after.determiner)
            is_object = before.word in (t.VERB, t.PARTICIPLE) and bool(before.edges)
            is_described = before.word in ("has", "with") and token.determiner != "the"
            heads = bool(token.determiner) and not is_described
            if is_last and (heads or token.is_plural or is_object):
                token.word, token.is_value = t.NAME, True
        if token.label == "one" and noun is not None and before.word not in ("what", "is there"):
            token.word, token.match, token.label = t.NAME, noun.match, noun.label or noun.text
        if token.word == t.NAME and token.match is not None:
            noun = noun or token
            if (
                determiner in ("the", "this")
                and not token.is_plural
                and token.match.max(initial=0) > AKIN
            ):
                # "the table" is not its glossary's counter, when the scene has a table.
                token.match = np.where(token.match > AKIN + 0.01, token.match, token.match * LOOSE)
    subject = next((token for token in tokens[1:] if token.word != t.VALUE), t.NO_TOKEN)
    is_polar = tokens.at(0).word in ("is", "does") and tokens.at(1).determiner in ("the", "these")
    is_several = subject.word == t.NAME and subject.is_plural and not context.scene.is_photo
    if is_polar and is_several and not tokens.has("all", "both", "or"):
        tokens.insert(1, Token("all", subject.start, subject.start, "all"))


def settle_logic(tokens: Tokens) -> None:
    """Tells the uses of "and" and of "same" apart, and reads "holding no" as "not holding"."""
    for index, token in enumerate(tokens):
        before, after = tokens.at(index - 1), tokens.at(index + 1)
        if token.word == "and" and _joins_nouns(tokens, index):
            token.word = t.ALSO
        elif token.word == "and" and _joins_alternatives(tokens, index):
            token.word = "or"
        elif token.word in (t.SAME, t.DIFFERENT) and _is_mutual(tokens, index):
            token.word = t.ALIKE if token.word == t.SAME else t.UNLIKE
        elif token.word == t.PREPOSITION and token.label in ("left", "right"):
            token.word = t.SIDEWAYS  # People attach these higher in a phrase than the others.
        elif token.word in (t.PREPOSITION, t.PARTICIPLE) and token.option:
            token.word = t.SIDEWAYS  # Training offers no other choice of relations.
        elif token.word == "no" and before.edges is not None and after.word in t.IN_GROUP:
            token.word, tokens[index - 1 : index + 1] = "not", (token, before)


def _joins_nouns(tokens: Tokens, index: int) -> bool:
    before, after = tokens.at(index - 1), tokens.at(index + 1)
    group = list(itertools.takewhile(lambda x: x.word in t.IN_GROUP, tokens[index + 1 :]))
    has_noun = any(x.word in (t.NAME, "thing", t.STRANGE_S) for x in group)
    return bool(after.determiner) or (has_noun and before.word in (t.NAME, "thing", t.STRANGE_S))


def _joins_alternatives(tokens: Tokens, index: int) -> bool:
    """No cube is both in "the red and green cubes"."""
    before, after, noun = (tokens.at(index + step) for step in (-1, 1, 2))
    if not (before.word == after.word == t.VALUE and noun.word in t.NOUNS):
        return False
    both = np.asarray(before.match) * np.asarray(after.match)
    return noun.text.endswith("s") and not both.any()


def _is_mutual(tokens: Tokens, index: int) -> bool:
    """Whether nothing follows to be compared with."""
    rest = itertools.takewhile(lambda x: x.word != ";", tokens[index + 1 :])
    return not any(x.word in (*t.NOUNS, "than", "it") or x.determiner for x in rest)
