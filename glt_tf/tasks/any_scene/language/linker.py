"""From a question's words to its tokens. Each step here settles a word by its neighbours."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.sheet import MAX_TOKENS, OPTIONS
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.labels import AKIN, LOOSE
from glt_tf.tasks.any_scene.language.places import SIDE_OF
from glt_tf.tasks.any_scene.language.reader import Context, Reader
from glt_tf.tasks.any_scene.language.relations import Wording
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.language.words import verb_of
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

_NOUNS = (t.NAME, "thing", *t.STRANGERS)
_IN_GROUP = (*t.LABELS, "thing")
_AFTER_IS = (t.PREPOSITION, t.PARTICIPLE, t.MORE, "not", "with")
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
_PREPOSITION_OF = {side: preposition for preposition, side in SIDE_OF.items()}


@dataclasses.dataclass(frozen=True)
class Linked:
    tokens: Tokens
    corrections: tuple[tuple[str, str], ...]

    @property
    def unknown_words(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(token.text for token in self.tokens if token.is_unknown))


def link(
    words: Sequence[str],
    scene: LabelledScene,
    focus: Mapping[int, tuple[str, Sequence[int]]] | None = None,
) -> Linked:
    """`focus` puts a name at each of its places, with the only objects that the name fits."""
    context, focus = Context.of(scene), focus or {}
    reader = Reader(
        ["thing" if place in focus else word for place, word in enumerate(words)], context
    )
    tokens = reader.tokens()
    for token in tokens:
        if token.start in focus:
            token.word, token.label, token.match = t.NAME, None, context.nobody.copy()
            token.text, objects = focus[token.start]
            token.match[list(objects)] = 1
    _settle_pauses(tokens)
    _drop_settings(tokens, scene)
    _ask_for_place(tokens, context)
    _settle_pronouns(tokens)
    _settle_last_verb(tokens)
    _settle_nouns(tokens, context)
    _settle_numbers(tokens)
    _settle_keys(tokens, context)
    if "either" not in words:
        _settle_options(tokens, reader)
    _settle_relations(tokens)
    _repeat_counted(tokens)
    if not tokens:
        tokens.append(Token(t.STRANGE, 0, len(words), " ".join(words), match=context.nobody))
    if len(tokens) > MAX_TOKENS:
        raise InputError(f"{len(tokens)} words that matter, over the limit of {MAX_TOKENS}")
    return Linked(tokens, tuple(reader.corrections.items()))


def _settle_pauses(tokens: Tokens) -> None:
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


def _drop_settings(tokens: Tokens, scene: LabelledScene) -> None:
    """ "in this ward" is the whole scene, unless some object in the world is a ward."""
    for index in reversed(range(1, len(tokens))):
        token, before = tokens.at(index), tokens.at(index - 1)
        is_setting = token.text in (*lexicon.SETTINGS, *scene.title) or token.determiner == "this"
        is_setting &= token.word == t.STRANGE or bool(token.lacking and token.word == t.NAME)
        is_setting &= bool(token.determiner) and token.text not in scene.elsewhere
        if is_setting and before.text.rpartition(" ")[2] in ("in", "on", "at", "of", "across"):
            if tokens.at(index + 1).word not in _IN_GROUP:
                del tokens[index - 1 : index + 1]
        elif is_setting and before.word == "does" and tokens.at(index + 1).word == "has":
            before.word = "is there"
            del tokens[index : index + 2]


def _ask_for_place(tokens: Tokens, context: Context) -> None:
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


def _settle_pronouns(tokens: Tokens) -> None:
    """Tells "the man who" from "who", and "that box" from "box that"."""
    for index in reversed(range(len(tokens))):
        token, before, after = tokens[index], tokens.at(index - 1), tokens.at(index + 1)
        follows_noun = before.word in _IN_GROUP
        is_placed = before.word == t.PREPOSITION and tokens.at(index - 2).word in _NOUNS
        if follows_noun and token.text in ("which", "who", "whom") and not _asks_key(after):
            token.word, token.match = "that", None
        elif token.word == "that" and not follows_noun and before.word not in (*t.KEYS, t.NUMBER):
            if after.word in _IN_GROUP and not after.determiner:
                after.determiner = "the"
                del tokens[index]
            elif before.word != "and" and before.word != "or":
                token.word = "it"
        elif token.word == "'s" and (after.determiner or after.word in _AFTER_IS):
            token.word, token.edges = "is", None
        elif token.word == "how" and after.word == "is" and tokens.at(index + 2).word in t.KEYS:
            token.word = "what"  # "How is the weather?"
        elif token.text == "where" and before.word in _NOUNS and token.edges:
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


def _settle_last_verb(tokens: Tokens) -> None:
    """Any verb is "have" in "What crew does she belong to?"."""
    start = next((i for i, x in enumerate(tokens[:4]) if x.word in t.KEYS), None)
    if start is None or tokens[start].lacking or tokens.at(start + 1).word != "does":
        return
    end = next((i for i, x in enumerate(tokens) if x.word == ";" and i > start), len(tokens))
    end -= tokens[end - 1].word in t.RELATIONS
    verb = tokens[end - 1]
    if verb.word == t.STRANGE and end > start + 3 and verb_of(verb.text) == verb.text:
        tokens[end - 1] = Token("has", verb.start, verb.end, verb.text)


def _asks_key(token: Token) -> bool:
    return token.word in t.KEYS and not _is_verb(token)


def _settle_nouns(tokens: Tokens, context: Context) -> None:
    """ "the supervisor" is a name, though the scene has it as a value; "the blue one" has one."""
    noun, determiner = None, ""
    for index, token in enumerate(tokens):
        before, after = tokens.at(index - 1), tokens.at(index + 1)
        determiner = token.determiner or (determiner if before.word in t.LABELS else "")
        if token.word == t.VALUE:
            is_last = after.word not in (*_IN_GROUP, *t.KEYS) or bool(after.determiner)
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


def _settle_numbers(tokens: Tokens) -> None:
    """Tells "over 3" from "over the box", and "3 boxes" from "3 kg"."""
    for index in reversed(range(len(tokens))):
        token, before, after = tokens[index], tokens.at(index - 1), tokens.at(index + 1)
        if token.word == "no" and token.text == "zero":
            token.word = t.NUMBER
        if token.word != t.NUMBER:
            continue
        if after.word == "or" and (order := lexicon.AFTER_NUMBER.get(tokens.at(index + 2).text)):
            text = f"or {tokens[index + 2].text}"
            del tokens[index + 1 : index + 3]
            before = Token(t.MORE_OF, token.start, token.start, text, order=(order[0], 1, order[2]))
            tokens.insert(index, before)
            after = tokens.at(index + 2)
        elif order := lexicon.BEFORE_NUMBER.get(before.text.rpartition(" ")[2]):
            tokens[index - 1] = Token(t.MORE_OF, before.start, before.end, before.text, order=order)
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
            del tokens[tokens.index(token) + 1]
            after = tokens.at(tokens.index(token) + 1)
        counted = after.word in _IN_GROUP and not (after.determiner or token.columns)
        counted |= after.word in ("of", "there") and before.word not in t.KEYS
        if counted and not any(x.word in t.KEYS for x in (before, tokens.at(index - 2))):
            token.word = t.COUNT
        compared = tokens.at(index - 1) if tokens[index] is token else before
        if compared.word not in (t.MORE_OF, t.MORE, "than") and (token.word == t.COUNT):
            token.order = lexicon.EQUAL
        elif compared.word not in (t.MORE_OF, t.MORE, "than"):
            tokens.insert(
                index, Token(t.MORE_OF, token.start, token.start, "=", order=lexicon.EQUAL)
            )


def _settle_keys(tokens: Tokens, context: Context) -> None:
    """Chooses among the keys that a word may name, and gives "more" and "same" the nearest one."""
    for index, token in enumerate(tokens):
        if token.columns:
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
            token.columns = ()
        if token.word == t.COUNT and before.word == t.MORE:
            token.word = t.NUMBER


def _give_measure(tokens: Tokens, index: int, context: Context) -> None:
    """ "more" is about a count, unless a key or a quantity goes with it."""
    token, after = tokens[index], tokens.at(index + 1)
    after = tokens.at(index + 2) if after.word == "than" else after
    named = _nearest(tokens, index, (t.MEASURE, t.KEY) if after.word == t.NUMBER else (t.MEASURE,))
    counts = after.word in (*_IN_GROUP, t.COUNT, "number") and not after.determiner
    if counts or tokens.at(1).word == "number":
        return
    numeric = [column for column in context.scene.columns.values() if column.numbers is not None]
    if after.word == t.NUMBER and after.columns and tokens.at(index - 1) is not named:
        token.columns = after.columns
    elif named and (named.word == t.MEASURE or named.lacking):
        token.columns, token.lacking = named.columns, named.lacking
    elif after.word == t.NUMBER:
        if tokens.at(0).word == "is there" and tokens[-1] is after and index < 3:
            return
        if token.order == lexicon.EQUAL:
            numeric = [c for c in numeric if after.number in np.asarray(c.numbers)] or numeric
        token.columns = _by_use(numeric, tokens, index) if numeric else ()
        token.lacking = None if numeric else "numbers"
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
    after_number = index + 2 if tokens.at(index + 1).word == t.NUMBER else index + 1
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


def _settle_relations(tokens: Tokens) -> None:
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
    if before.word in t.KEYS and before.determiner == "the" and token.text in ("in", "on", "at"):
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
        return not (head is after and head is tokens[-1] and _is_verb(head))
    if head.word == t.VALUE or head.is_value:
        return is_plain and (token.word != t.PREPOSITION or not _leads_to(token, head))
    return head.word == t.NUMBER or (after.word == "what" and tokens.at(index + 2).word in t.KEYS)


def _opens_clause(tokens: Tokens, index: int) -> bool:
    """As "the man" and "he" do after "the shirt" or "the shirt that"."""
    token, before = tokens[index], tokens[index - 1]
    is_bare = token.word == t.NAME and tokens.at(index + 1).word == "is"
    is_bare &= before.word == "that" or token.text in lexicon.PRONOUNS
    return before.word in (*_NOUNS, "that") and (bool(token.determiner) or is_bare)


def _is_verb(token: Token) -> bool:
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


def _repeat_counted(tokens: Tokens) -> None:
    """Fills the gap in "more cups on the desk than on the shelf" and "has more cups than he"."""
    start = next((i for i, x in enumerate(tokens) if x.word == t.MORE_OF), len(tokens))
    counted = list(itertools.takewhile(lambda x: x.word in _IN_GROUP, tokens[start + 1 :]))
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


def _settle_options(tokens: Tokens, reader: Reader) -> None:
    """Numbers the words by which the options of a choice differ."""
    for index in reversed([place for place, token in enumerate(tokens) if token.word == "or"]):
        before, after = tokens.at(index - 1), tokens.at(index + 1)
        if (
            before.word == t.SIDE
            and after.word == t.PREPOSITION
            and before.label in _PREPOSITION_OF
        ):
            wording = Wording(None, _PREPOSITION_OF[before.label])
            tokens[index - 1] = reader.relation(wording, before.start, before.end)
            tokens[index - 1].text = before.text
        elif after.word in t.RELATIONS and before.word in _IN_GROUP:  # "in the barn or in the pen"
            earlier = next((x for x in tokens[index - 1 :: -1] if x.word not in _IN_GROUP), after)
            if earlier is not after and earlier.edges is after.edges:
                del tokens[index + 1]
    groups: list[list[Token]] = []
    for index in [place for place, token in enumerate(tokens) if token.word == "or"]:
        right = _group(tokens[index + 1 :])
        left = tokens[max(index - len(right), 0) : index]
        while len(left) > 1 and (
            left[0].word not in _IN_GROUP or any(x.determiner for x in left[1:])
        ):
            del left[0]
        groups += [group for group in ([] if groups else [left]) + [right] if group]
    same_noun = len({group[-1].label or group[-1].text for group in groups}) == 1
    same_noun |= bool(groups) and groups[0][-1].word == t.VALUE  # "red or green cubes"
    for place, group in enumerate(groups[:OPTIONS], 1):
        group[0 if same_noun else -1].option = place


def _group(following: Sequence[Token]) -> list[Token]:
    """The noun group that `following` starts with, or else its first token."""
    rest = itertools.takewhile(lambda x: x.word in _IN_GROUP and not x.determiner, following[1:])
    starts_one = following and following[0].word in (t.VALUE, t.STRANGE, t.STRANGE_ING)
    return [*following[:1], *(rest if starts_one else ())]
