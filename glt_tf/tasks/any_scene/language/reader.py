"""Cuts a question into tokens: at each word, the longest phrase that the scene or English has."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from glt_tf.data.spelling import Speller
from glt_tf.tasks.any_scene.glossary import Phrase, forms
from glt_tf.tasks.any_scene.language import lexicon, tokens
from glt_tf.tasks.any_scene.language.labels import LOOSE, Found, Labels
from glt_tf.tasks.any_scene.language.lexicon import EQUAL, GREATER, LESS, Order, Scale
from glt_tf.tasks.any_scene.language.places import SIDE_OF, Places
from glt_tf.tasks.any_scene.language.relations import HAS, WHERE, Relations, Wording
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.language.words import (
    as_number,
    inflect,
    is_participle,
    lemmas,
    noun_forms,
    verb_of,
)
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

_TABLES: dict[str, Mapping[Phrase, str | Order]] = {
    "function": lexicon.FUNCTION_WORDS,
    "preposition": lexicon.PREPOSITIONS,
    "comparison": lexicon.COMPARISONS,
    "sameness": lexicon.SAMENESS,
    "commonness": lexicon.COMMONNESS,
    "side": lexicon.SIDES,
    "extreme": lexicon.EXTREMES,
}
_FIXED = {p: (kind, meaning) for kind, table in _TABLES.items() for p, meaning in table.items()}
_LONGEST = {p[0]: len(p) for p in sorted(_FIXED, key=len)}
_BE = frozenset(("is", "are", "was", "were", "be", "being", "been", "get", "gets"))
_PRICE = next(scale for scale in lexicon.SCALES if "price" in scale.keys)
_KEY_ENDINGS = (
    "age",
    "ing",
    "er",
    "r",
    "or",
    "s",
    "ion",
    "ment",
    "t",
)  # "own" names the key "owner"


class Context:
    """One scene, indexed. `Context.of` keeps the latest ones."""

    def __init__(self, scene: LabelledScene) -> None:
        self.scene = scene
        self.labels, self.relations = Labels(scene), Relations(scene)
        self.nobody = np.zeros(scene.count, np.float32)

    @staticmethod
    @functools.lru_cache(128)
    def of(scene: LabelledScene) -> "Context":
        return Context(scene)

    @cached_property
    def places(self) -> Places:
        return Places(self.scene)

    @cached_property
    def speller(self) -> Speller:
        verbs = [word for _, name, _ in self.scene.relations for word in name.lower().split()]
        return Speller(dict.fromkeys([*self.labels.words, *verbs]))


@functools.cache
def _english() -> Speller:
    scales = (word for scale in lexicon.SCALES for word in (*scale.keys[:1], *scale.verbs))
    return Speller(dict.fromkeys([*itertools.chain(*_FIXED), *lexicon.KEY_WORDS, *scales]))


class Reader:
    """Reads `words`. What a token's neighbours decide is left to `linker`."""

    def __init__(self, words: Sequence[str], context: Context) -> None:
        self._words, self._context = list(words), context
        self._scene, self._labels = context.scene, context.labels
        self.corrections: dict[str, str] = {}

    def tokens(self) -> Tokens:
        """Articles and fillers are left out."""
        found, start, determiner = Tokens(), 0, ""
        while start < len(self._words):
            word = self._words[start]
            token = self._phrase(start)
            if token is None and word in lexicon.CONTRACTED:
                parts = lexicon.CONTRACTED[word]
                found += [self._function(part, start, start + 1) for part in parts]
                found[-1].text, start = word if len(parts) == 1 else parts[-1], start + 1
                continue
            if token is None and word.lower() in lexicon.DETERMINERS:
                determiner, start = word.lower(), start + 1
                continue
            token = token or self._word(start)
            if token is None and self._correct(start):
                continue
            token = token or self._stranger(start)
            if token.word:
                token.text = " ".join(self._words[start : token.end])
                token.determiner, determiner = determiner, ""
                found.append(token)
            start = token.end
        return found

    def _at(self, index: int) -> str:
        return self._words[index] if 0 <= index < len(self._words) else ""

    def _phrase(self, start: int) -> Token | None:
        """The longest. Of equals, the scene's own wins, unless it opens a command or is a verb."""
        label, fixed, verb = self._label(start), self._fixed(start), self._verb(start)
        before, after = self._at(start - 1), self._at(start + 1)
        opens = before in ("", ";") and after in (*lexicon.DETERMINERS, "you", "me", "all")
        if label and verb and label.end == verb.end:
            acts = after in lexicon.DETERMINERS or self._is_predicate(start)
            label = None if acts and before not in lexicon.DETERMINERS else label
        if label and fixed and fixed.word in tokens.RELATIONS and label.end == fixed.end:
            label = label if after in ("", ";", "or", "and") else None  # "Is the lamp on?"
        if verb and fixed and verb.end == fixed.end and not verb.edges:
            verb = None
        is_verb_first = verb and "" in self._context.relations.rests.get(
            verb_of(self._at(start)), ()
        )
        order = [label, verb, fixed] if is_verb_first and not opens else [label, fixed, verb]
        found = [
            self._compound(start),
            *([fixed] if opens else []),
            *order,
            self._other_name(start),
        ]
        return max(filter(None, found), key=lambda token: token.end, default=None)

    def _other_name(self, start: int) -> Token | None:
        """A name of two words that is not the scene's: a synonym, or another scene's."""
        phrase, scene = tuple(self._words[start : start + 2]), self._scene
        if len(phrase) < 2 or not all(map(str.isalpha, phrase)):
            return None
        if found := self._labels.find_synonym(phrase):
            return self._matching(found, start, start + 2)
        is_known = not scene.is_photo and any(" ".join(x) in scene.elsewhere for x in forms(phrase))
        if not is_known or self._fixed(start + 1) or self._fixed(start):
            return None
        return self._matching(Found("name", self._context.nobody, None, False), start, start + 2)

    def _is_predicate(self, start: int) -> bool:
        """Whether a word that is a label too is the verb, as in "What is the man eating?"."""
        earlier = self._words[:start]
        asks = "what" in earlier or "which" in earlier or "who" in earlier[:-2]
        return asks and bool(lexicon.DETERMINERS.intersection(earlier))

    def _label(self, start: int) -> Token | None:
        word = self._words[start]
        if word in lexicon.RESERVED or word == "a":
            longest, shortest = self._labels.longest * (word in self._labels.openings), 2
        else:
            longest, shortest = (
                self._labels.longest if word.lower() in self._labels.openings else 1,
                1,
            )
        for end in range(min(start + longest, len(self._words)), start + shortest - 1, -1):
            phrase = tuple(map(str.lower, self._words[start:end]))
            found, column = self._labels.find(phrase), self._labels.key(phrase)
            if found and column and not self._is_yes_or_no(column):
                follows = self._at(start - 1) in ("what", "which") or self._at(end) == "of"
                is_kind = found.label is None and self._at(end + 1) not in ("it", "this")
                found = None if follows and (found.role == "value" or is_kind) else found
            if found:
                return self._matching(found, start, end)
            if column:
                return self._key([column], start, end)
        return None

    @staticmethod
    def _is_yes_or_no(column: Column) -> bool:
        return all(own[0].lower() in ("yes", "no") for own in column.values if own)

    def _matching(self, found: Found, start: int, end: int) -> Token:
        word = tokens.NAME if found.role == "name" else tokens.VALUE
        return Token(
            word, start, end, is_plural=found.is_plural, match=found.match, label=found.label
        )

    def _key(self, columns: Sequence[Column], start: int, end: int, name: str = "") -> Token:
        """Without `columns`, the key `name` is not recorded."""
        token = Token(tokens.KEY, start, end, columns=(*columns,) or (self._scene.column(name),))
        last = self._words[end - 1]
        token.is_plural = len(noun_forms(last)) > 1 and not token.columns[0].name.endswith(last)
        token.lacking = None if columns else name
        return token

    def _fixed(self, start: int) -> Token | None:
        word = self._words[start]
        if word == ",":
            return Token(";", start, start + 1)
        for end in range(min(start + _LONGEST.get(word, 0), len(self._words)), start, -1):
            kind, meaning = _FIXED.get(tuple(self._words[start:end]), (None, None))
            if kind == "side" and self._continues_as_label(end):
                continue  # "on the top shelf"
            if kind:
                return self._meaning(kind, meaning, start, end)
        return None

    def _continues_as_label(self, end: int) -> bool:
        last, following = self._words[end - 1], self._at(end)
        return bool(self._labels.find((last,)) or (following and self._labels.find((following,))))

    def _meaning(self, kind: str, meaning: str | Order | None, start: int, end: int) -> Token:
        if isinstance(meaning, tuple):
            return Token(tokens.MORE_OF, start, end, order=meaning)
        meaning, places = (
            str(meaning),
            self._context.places if kind in ("side", "extreme") else None,
        )
        if kind == "function":
            return self._function(meaning, start, end)
        if kind == "preposition":
            return self.relation(Wording(None, meaning), start, end)
        if kind == "sameness":
            word, order = (
                (tokens.SAME, EQUAL) if meaning == "same" else (tokens.DIFFERENT, (1, 0, 1))
            )
            return Token(word, start, end, order=order)
        if places is None:
            return Token(tokens.COMMONEST, start, end, order=GREATER if meaning == "most" else LESS)
        token = Token(tokens.SIDE, start, end, label=meaning)
        if kind == "side":
            token.match = places.on(meaning)
        else:
            column, token.order = places.toward(meaning)
            token.word, token.columns = tokens.MORE, (column,)
        token.lacking = None if places.are_known else "positions"
        return token

    def _function(self, meaning: str, start: int, end: int) -> Token:
        token = Token(meaning, start, end, self._words[start])
        if meaning in ("who", "someone") and (people := self._labels.find(("person",))):
            token.match = np.maximum(people.match, LOOSE)
        if token.text in lexicon.PRONOUNS and ";" not in self._words[:start]:
            token = self._person(token)
        if meaning == "someone":
            token.word = "thing"
        if meaning == "with":
            token.edges = self._context.relations.edges(HAS)
        return self._where(token) if meaning == "where" else token

    def _person(self, token: Token) -> Token:
        named = [x for name in lexicon.PRONOUNS[token.text] if (x := self._labels.find((name,)))]
        if named and (token.text != "her" or self._at(token.end) in ("", ";")):
            token.word, token.match = tokens.NAME, np.max([x.match for x in named], axis=0)
        return token

    def _where(self, token: Token) -> Token:
        edges = self._context.relations.edges(WHERE)
        if max(edges.values(), default=0) > LOOSE:
            token.edges = {pair[::-1]: weight for pair, weight in edges.items()}
            return token
        columns = self._labels.keys_with(lexicon.KEY_WORDS["location"].split())
        if not columns and (places := self._context.places).are_known:
            depth = ("front", "back") if places.has_ground else ("top", "bottom")
            columns = [places.sides("left", "right", *depth)]
        token = self._key(columns, token.start, token.end, "places")
        token.determiner, token.label = "", "what"
        return token

    def relation(self, wording: Wording, start: int, end: int) -> Token:
        """With any order that the objects' places add."""
        relations, word = self._context.relations, tokens.PREPOSITION
        if wording.verb:
            is_finite = not (wording.is_passive or self._words[start].endswith(("ing", "ed")))
            word = "has" if wording == HAS else tokens.VERB if is_finite else tokens.PARTICIPLE
        elif wording.rest in ("with", "of", "'s"):
            word = wording.rest
        token = Token(word, start, end, edges=relations.edges(wording))
        is_stored = max((token.edges or {}).values(), default=0) > LOOSE
        if wording.rest in SIDE_OF:
            token.label = wording.rest
            if self._context.places.are_known:
                column, token.order = self._context.places.toward(SIDE_OF[wording.rest])
                is_stored_enough = relations.has_sides or (is_stored and wording.rest != "below")
                token.columns, token.strength = (column,), LOOSE if is_stored_enough else 1.0
            elif not is_stored and wording.rest in ("left", "right"):
                token.lacking = "positions"
        if wording.rest == "near" and not is_stored and self._context.places.are_known:
            weight = LOOSE if relations.has_sides and not self._context.places.has_ground else 1.0
            token.edges = dict.fromkeys(self._context.places.nearest(), weight)
        return token

    def _verb(self, start: int, must_know: bool = True) -> Token | None:
        """A verb with any preposition, or a label such as "mother of"."""
        word, relations = self._words[start], self._context.relations
        verb = relations.verb_of(word)
        rests = relations.rests.get(verb, ())
        if verb == "have" and not rests:
            return self.relation(HAS, start, start + 1)
        is_placing = verb in lexicon.PLACING_VERBS and verb != "be"
        if word in lexicon.RESERVED or (must_know and not (relations.knows(verb) or is_placing)):
            return None
        end, rest = start + 1, ""
        for stop in range(start + 2, min(start + 7, len(self._words) + 1)):
            phrase = tuple(self._words[start + 1 : stop])
            if (text := " ".join(phrase)) in rests or phrase in lexicon.PREPOSITIONS:
                end, rest = stop, lexicon.PREPOSITIONS.get(phrase, text)
        side = self._fixed(start + 1) if rest else None
        if rest == "'s" or (side and side.end > end) or (rest == "of" and rest not in rests):
            end, rest = start + 1, ""
        if must_know and not (rest or "" in rests or (verb_of(word) and relations.knows(verb))):
            return None
        is_noun = self._labels.find((word,)) and not word.endswith(("ing", "ed"))
        if rest and is_noun and not relations.knows(verb):  # "the store on the corner"
            return None
        is_unchanged = self._at(start - 1) in _BE and word == verb == inflect(verb, "VBN")  # "read"
        is_passive = (is_participle(word) or is_unchanged) and (
            bool(rest)
            or (
                bool(_BE.intersection(self._words[:start]))
                and self._at(end) not in lexicon.DETERMINERS
            )
        )
        if is_passive and self._words[start + 1 : end] == ["by"]:
            rest = ""
        token = self.relation(Wording(verb, rest, is_passive), start, end)
        token.is_unknown = not (
            relations.knows(verb) or is_placing or verb in lexicon.HOLDING_VERBS
        )
        return token

    def _compound(self, start: int) -> Token | None:
        """Phrases around an adjective: "how old", "more expensive", "as heavy as". And kinds."""
        word, following = self._words[start], self._at(start + 1)
        scales = _scales(following)
        asks_price = following == "much" and self._at(start + 2) in ("is", "are")
        asks_price &= word == "how" and self._at(start + 3) in lexicon.DETERMINERS
        if asks_price and self._labels.keys_with(_PRICE.keys):
            scales = ((_PRICE, GREATER),)
        if word == "how" and scales:
            token = self._implied([scale for scale, _ in scales], start, start + 2)
            token.label = "what"
            return token
        if scales and word == "as" and self._at(start + 2) == "as":
            return self._compared(scales, start, start + 3, tokens.MORE, EQUAL)
        if scales and word in ("more", "less", "most", "least"):
            is_label = self._labels.find((following,)) or self._labels.find_synonym((following,))
            if is_label or self._labels.key((following,)):
                return None
            token = self._compared(
                scales, start, start + 2, tokens.MOST if "t" in word else tokens.MORE
            )
            token.order = token.order[::-1] if token.order and word[0] == "l" else token.order
            return token
        if (word, following) == ("made", "of") or (word == "made" and following in ("from", "out")):
            end = start + 2 + (self._at(start + 2) == "of")
            if self._context.relations.knows("make"):
                return None
            if self._at(end) not in ("", ";", ","):
                return Token("", start, end)
            return self._key(self._labels.keys_with(["material"]), start, end, "material")
        if following == "of" and noun_forms(word)[-1] in lexicon.KIND_WORDS:
            is_counted = self._at(start - 1) in ("many", "different", "same", "common", "distinct")
            is_key = self._labels.key((self._at(start + 2),))
            if is_key or not (is_counted or self._labels.keys_with(lexicon.KIND_WORDS)):
                return Token("", start, start + 2)
        return None

    def _implied(self, scales: Sequence[Scale], start: int, end: int) -> Token:
        columns = [column for scale in scales for column in self._labels.keys_with(scale.keys)]
        for scale in scales if not columns else ():
            words = [word for word in (*scale.more, *scale.less) if self._labels.find((word,))]
            own = [tuple(v for _, v in t.attributes if v in words) for t in self._scene.things]
            columns += [Column(scale.keys[0], own)] * any(own)
        return self._key(columns, start, end, scales[0].keys[0])

    def _compared(
        self,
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
            keyed = self._labels.keys_with(key for x in (scale, *alike) for key in x.keys)
            columns = [column for column in keyed if column.numbers is not None]
            worded = self._labels.ordered(scale)
            areas = self._context.places.areas() if scale.keys[0] == "size" else None
            if worded and areas and word == tokens.MOST:  # Areas break ties.
                sizes = np.asarray(areas.numbers)
                shares = sizes / (2 * np.nanmax(sizes) + 1)
                worded = self._scene.column("size", worded.numbers + np.nan_to_num(shares))
            is_own = [column.name.lower() in scale.keys[:2] for column in columns[:1]]
            ahead, behind = ([], [worded]) if any(is_own) else ([worded], [])
            token.columns = tuple(filter(None, [*ahead, *columns, *behind, areas]))
            if token.columns:
                token.order = order or own
                return token
        token.lacking = scales[0][0].keys[0]
        return token

    def _word(self, start: int) -> Token | None:
        """One word that is neither a label nor a fixed phrase."""
        word, end = self._words[start], start + 1
        if token := self._number(start):
            return token
        if word in lexicon.SUPERLATIVES:
            return Token(tokens.MOST_OF, start, end, order=lexicon.SUPERLATIVES[word])
        if word == "per":  # "per hour"
            return Token("", start, min(end + 1, len(self._words)))
        if word in ("one", "ones"):
            return Token("thing", start, end, label="one", is_plural=word == "ones")
        root = lemmas(word).get("ADJ", (word,))[0]
        if root != word and (scales := _scales(root)):
            token = self._compared(
                scales, start, end, tokens.MOST if word[-1] == "t" else tokens.MORE
            )
            token.label = root if root in lexicon.GENERAL_ADJECTIVES else None
            return token
        return self._other_key(start) or self._other_label(start)

    def _number(self, start: int) -> Token | None:
        word, end = self._words[start], start + 1
        if word in lexicon.ORDINALS or (word[:-2].isdigit() and word[-2:].isalpha()):
            place = lexicon.ORDINALS.index(word) if word.isalpha() else int(word[:-2]) - 1
            return Token(tokens.ORDINAL, start, end, number=place)
        number = as_number(word)
        before = self._at(start - 1)
        if word in lexicon.NUMBERS and (
            word != "one" or before in ("than", "least", "exactly", "most")
        ):
            number = lexicon.NUMBERS.index(word)
        number = lexicon.ROUND_NUMBERS.get(word, number)
        if word == "minus" and (number := as_number(self._at(end))) is not None:
            number, end = -number, end + 1
        if number is None:
            return Token("", start, end) if word in "$%\u00a3\u20ac" else None
        if word.isalpha() and number >= 20 and self._at(end) in lexicon.NUMBERS[1:10]:
            number, end = number + lexicon.NUMBERS.index(self._at(end)), end + 1
        if self._at(end) in ("hundred", "thousand"):
            number, end = number * lexicon.ROUND_NUMBERS[self._at(end)], end + 1
        hints = [before] * (before in "$\u00a3\u20ac")
        while (unit := self._at(end)) and not self._labels.key((unit,)):
            is_unit = any(
                form in scale.units for form in noun_forms(unit) for scale in lexicon.SCALES
            )
            if self._labels.find((unit,)) or not (is_unit or _scales(unit)):
                break
            hints, end = [*noun_forms(unit), *hints], end + 1
        fitting = [s for h in hints for s in lexicon.SCALES if h in (*s.units, *s.more)]
        columns = self._labels.keys_with(
            [*hints, *(key for scale in fitting for key in scale.keys)]
        )
        return Token(tokens.NUMBER, start, end, number=number, columns=(*columns,))

    def _other_key(self, start: int) -> Token | None:
        word, end, labels = self._words[start], start + 1, self._labels
        own, verb = noun_forms(word), verb_of(word)
        if word in ("name", "names", "called", "named"):
            is_command = self._at(start - 1) in ("", ";", ",", "please", "you") and word == "name"
            is_asked = self._at(end) in ("", ";", ",") and labels.keys_with(["name"])
            if is_command or (word.endswith("ed") and not is_asked):
                return Token("list" if is_command else "", start, end)
            return self._key([*labels.keys_with(["name"]), self._scene.names], start, end)
        if own[-1] in lexicon.KIND_WORDS or word == "species":
            return self._key([*labels.keys_with(lexicon.KIND_WORDS), self._scene.names], start, end)
        if own[-1] in ("side", "part", "half") and self._at(start - 1) in ("which", "what"):
            places = self._context.places
            return self._key(
                [places.sides("left", "right")] * places.are_known, start, end, "positions"
            )
        if columns := labels.keys_with(
            [*own, *(stem + x for stem in (verb, own[-1]) for x in ("", *_KEY_ENDINGS) if stem)]
        ):
            return self._key(columns, start, end + (self._at(end) == "by"))
        scales = [
            s
            for s in lexicon.SCALES
            if own[-1] in (*s.keys[:3], *s.units) or (verb or word) in s.verbs
        ]
        others = [text.split() for text in lexicon.KEY_WORDS.values()]
        others = [group for group in others if word in group or own[-1] in group or verb in group]
        keys = [key for group in (*(scale.keys for scale in scales), *others) for key in group]
        is_noun = own[-1] in lexicon.KEY_WORDS or any(own[-1] == scale.keys[0] for scale in scales)
        is_noun |= self._at(start - 1) == "many" and any(own[-1] in x.units for x in scales)
        has_object = self._at(end) in lexicon.DETERMINERS and verb in lexicon.HOLDING_VERBS
        if labels.find_roughly(word) or has_object:
            return None
        if (columns := labels.keys_with(keys)) or is_noun or verb in ("weigh", "cost", "do"):
            return self._key(columns, start, end, keys[0])
        return None

    def _other_label(self, start: int) -> Token | None:
        word, end, scene = self._words[start], start + 1, self._scene
        if agent := self._agent(start):
            return agent
        if found := self._labels.find_roughly(word):
            return self._matching(found, start, end)
        for stop in (start + 2, end):  # The glossary has it, and this scene does not.
            phrase: Phrase = tuple(self._words[start:stop])
            role = next(filter(None, map(scene.glossary.roles.get, forms(phrase))), None)
            if role and stop <= len(self._words):
                if role == "key":
                    return self._key([], start, stop, " ".join(phrase))
                is_plural = len(noun_forms(phrase[-1])) > 1
                return self._matching(
                    Found(role, self._context.nobody, None, is_plural), start, stop
                )
        if category := lexicon.CATEGORIES.intersection(noun_forms(word)):
            token = Token(tokens.NAME, start, end, match=self._context.nobody + LOOSE)
            token.is_plural, token.lacking = (
                word not in category,
                f"which objects are of the kind {min(category)}",
            )
            return token
        return None

    def _agent(self, start: int) -> Token | None:
        """ "driver of" is "driving". So is "'s driver", from the other side."""
        word, relations = self._words[start], self._context.relations
        noun = noun_forms(word)[-1]
        stems = [noun[:-2], noun[:-1], noun[:-3]] if noun.endswith(("er", "or")) else []
        wordings = [Wording(noun, "of"), *map(Wording, stems)]
        wording = next((w for w in wordings if w.rest in relations.rests.get(w.verb, ())), None)
        if wording is None:
            return None
        edges = relations.edges(wording)
        if self._at(start + 1) == "of":
            return Token(tokens.PARTICIPLE, start, start + 2, edges=edges)
        match = self._context.nobody.copy()
        match[[subject for (subject, _), weight in edges.items() if weight > LOOSE]] = 1
        return Token(tokens.NAME, start, start + 1, match=match, is_plural=noun != word)

    def _correct(self, start: int) -> bool:
        """Mends a slip. A word in the dictionary, or in the file's other scenes, is none."""
        word = self._words[start]
        if lemmas(word) or word in self._scene.elsewhere or word in self.corrections.values():
            return False
        meant = lexicon.SHORT_SLIPS.get(word) or self._context.speller.correct(word)
        meant = meant or _english().correct(word)
        if not meant and word.endswith("s"):
            meant = (singular := self._context.speller.correct(word[:-1])) and singular + "s"
        if not meant or meant == word:
            return False
        self.corrections[word] = self._words[start] = meant
        return True

    def _stranger(self, start: int) -> Token:
        """A word that means nothing here denotes nothing."""
        word, after = self._words[start], self._at(start + 1)
        kinds, verb = set(lemmas(word)), verb_of(word)
        if kinds == {"ADV"} or (word == "like" and after in ("", ";", ",")):
            return Token("", start, start + 1)
        has_object = after in lexicon.DETERMINERS or after in lexicon.CONTRACTED
        is_inflected = bool(verb) and (word.endswith("ing") or is_participle(word))
        is_verb = (has_object and bool(verb)) or (is_inflected and (after,) in lexicon.PREPOSITIONS)
        is_verb |= verb in lexicon.HOLDING_VERBS and (
            is_inflected or kinds == {"VERB"} or verb == "hold"
        )
        is_noun = self._at(start - 1) in lexicon.DETERMINERS
        if is_verb and not is_noun and (token := self._verb(start, must_know=False)):
            return token
        is_predicate = is_inflected or self._at(start - 2) in lexicon.DETERMINERS
        if verb in lexicon.PLACING_VERBS and is_predicate and not is_noun:
            return Token("", start, start + 1)  # "Where is the cup kept?"
        is_plural = word.endswith("s") and len(noun_forms(word)) > 1
        kind = (
            tokens.STRANGE_ING
            if is_inflected
            else tokens.STRANGE_S
            if is_plural
            else tokens.STRANGE
        )
        return Token(
            kind, start, start + 1, is_plural=is_plural, match=self._context.nobody, is_unknown=True
        )


@functools.lru_cache(1 << 12)
def _scales(adjective: str) -> tuple[tuple[Scale, Order], ...]:
    """The scales that it lies on, each with its end."""
    return tuple(
        (scale, GREATER if adjective in scale.more else LESS)
        for scale in lexicon.SCALES
        if adjective in scale.more or adjective in scale.less
    )
