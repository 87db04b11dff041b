"""Cuts a question into tokens: at each word, the longest phrase that the scene or English has."""

import functools
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from glt_tf.data.spelling import Speller
from glt_tf.tasks.any_scene.glossary import Phrase, forms
from glt_tf.tasks.any_scene.language import keys, lexicon, numbers, tokens, verbs
from glt_tf.tasks.any_scene.language.context import Context, Sentence
from glt_tf.tasks.any_scene.language.labels import LOOSE, Found
from glt_tf.tasks.any_scene.language.lexicon import EQUAL, GREATER, LESS, Order
from glt_tf.tasks.any_scene.language.relations import HAS, WHERE, Wording
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.language.words import (
    is_participle,
    lemmas,
    noun_forms,
    verb_of,
)
from glt_tf.tasks.any_scene.scene import Column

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
_LONGEST_CLASS = 6  # words
_LONGEST = {p[0]: len(p) for p in sorted(_FIXED, key=len)}


@functools.cache
def _english() -> Speller:
    scales = (word for scale in lexicon.SCALES for word in (*scale.keys[:1], *scale.verbs))
    return Speller(dict.fromkeys([*itertools.chain(*_FIXED), *lexicon.KEY_WORDS, *scales]))


class Reader:
    """Reads `words`. What a token's neighbours decide is left to `settling`."""

    def __init__(self, words: Sequence[str], context: Context) -> None:
        self.said = Sentence(words, context)
        self.corrections: dict[str, str] = {}

    def tokens(self) -> Tokens:
        """Articles and fillers are left out."""
        found, start, determiner = Tokens(), 0, ""
        while start < len(self.said.words):
            word = self.said.words[start]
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
                found, start, determiner = Tokens(), 0, ""  # It may end a longer label.
                continue
            token = token or self._stranger(start)
            if token.word:
                token.text = " ".join(self.said.words[start : token.end])
                token.determiner, determiner = determiner, ""
                found.append(token)
            start = token.end
        return found

    def _phrase(self, start: int) -> Token | None:
        """The longest. Of equals, the scene's own wins, unless it opens a command or is a verb."""
        label, fixed, verb = (
            self._label(start),
            self._fixed(start),
            verbs.read_verb(self.said, start, self._fixed),
        )
        before, after = self.said.at(start - 1), self.said.at(start + 1)
        opens = before in ("", ";") and after in (*lexicon.DETERMINERS, "you", "me", "all")
        if label and verb and label.end == verb.end:
            acts = after in lexicon.DETERMINERS or self._is_predicate(start)
            label = None if acts and before not in lexicon.DETERMINERS else label
        if label and fixed and fixed.word in tokens.RELATIONS and label.end == fixed.end:
            label = label if after in ("", ";", "or", "and") else None  # "Is the lamp on?"
        if label and label.columns and fixed and fixed.word == "number":
            fixed = None if self.said.at(fixed.end) == "the" else fixed  # the key "quantity"
        if verb and fixed and verb.end == fixed.end and not verb.edges:
            verb = None
        is_verb_first = verb and "" in self.said.context.relations.rests.get(
            verb_of(self.said.at(start)), ()
        )
        order = [label, verb, fixed] if is_verb_first and not opens else [label, fixed, verb]
        found = [
            keys.read_compound(self.said, start),
            *([fixed] if opens else []),
            *order,
            self._other_name(start),
            self._absent_class(start),
            numbers.read_date(self.said, start),
            numbers.read_number(self.said, start) if self.said.at(start) in ("a", "an") else None,
        ]
        return max(filter(None, found), key=lambda token: token.end, default=None)

    def _absent_class(self, start: int) -> Token | None:
        """What a detector can find, though not in this picture."""
        scene, words = self.said.scene, self.said.words
        for end in (
            range(min(start + _LONGEST_CLASS, len(words)), start, -1) if scene.classes else ()
        ):
            phrase = tuple(words[start:end])
            spellings = (gap.join(form) for form in forms(phrase) for gap in (" ", ""))
            if any(scene.glossary.kinds.get(text) == () for text in spellings):
                found = Found("name", self.said.context.nobody, None, len(forms(phrase)) > 1)
                return self.said.matching(found, start, end)
        return None

    def _other_name(self, start: int) -> Token | None:
        """A name of two words that is not the scene's: a synonym, or another scene's."""
        phrase, scene = tuple(self.said.words[start : start + 2]), self.said.scene
        if len(phrase) < 2 or not all(map(str.isalpha, phrase)):
            return None
        if found := self.said.labels.find_synonym(phrase):
            return self.said.matching(found, start, start + 2)
        is_known = not scene.is_photo and any(" ".join(x) in scene.elsewhere for x in forms(phrase))
        if not is_known or self._fixed(start + 1) or self._fixed(start):
            return None
        return self.said.matching(
            Found("name", self.said.context.nobody, None, False), start, start + 2
        )

    def _is_predicate(self, start: int) -> bool:
        """Whether a word that is a label too is the verb, as in "What is the man eating?"."""
        earlier = self.said.words[:start]
        asks = "what" in earlier or "which" in earlier or "who" in earlier[:-2]
        return asks and bool(lexicon.DETERMINERS.intersection(earlier))

    def _label(self, start: int) -> Token | None:
        word = self.said.words[start]
        if word in lexicon.RESERVED or word == "a":
            longest, shortest = self.said.labels.longest * (word in self.said.labels.openings), 2
        else:
            longest, shortest = (
                self.said.labels.longest if word.lower() in self.said.labels.openings else 1,
                1,
            )
        for end in range(min(start + longest, len(self.said.words)), start + shortest - 1, -1):
            phrase = tuple(map(str.lower, self.said.words[start:end]))
            if end > start + 1 and self._opens_phrase(end - 1):
                continue
            found, column = self.said.labels.find(phrase), self.said.labels.key(phrase)
            if found and column and not self._is_yes_or_no(column):
                follows = self.said.at(start - 1) in ("what", "which") or self.said.at(end) == "of"
                is_kind = found.label is None and self.said.at(end + 1) not in ("it", "this")
                found = None if follows and (found.role == "value" or is_kind) else found
            if found:
                return self.said.matching(found, start, end)
            if column:
                return self.said.key([column], start, end)
        return None

    def _opens_phrase(self, index: int) -> bool:
        """Whether what could end "worker 30" or "shelf a" begins "30 years" or "a box"."""
        word, following = self.said.at(index), self.said.at(index + 1)
        if word == "a":
            return bool(self.said.labels.find((following,)))
        number = numbers.read_number(self.said, index) if word.isdigit() else None
        return bool(number and (number.end > index + 1 or self.said.labels.key((following,))))

    @staticmethod
    def _is_yes_or_no(column: Column) -> bool:
        return all(own[0].lower() in column.flags for own in column.values if own)

    def _fixed(self, start: int) -> Token | None:
        word = self.said.words[start]
        if word == ",":
            return Token(";", start, start + 1)
        for end in range(min(start + _LONGEST.get(word, 0), len(self.said.words)), start, -1):
            kind, meaning = _FIXED.get(tuple(self.said.words[start:end]), (None, None))
            if kind == "side" and self._continues_as_label(end):
                continue  # "on the top shelf"
            if kind:
                return self._meaning(kind, meaning, start, end)
        return None

    def _continues_as_label(self, end: int) -> bool:
        last, following = self.said.words[end - 1], self.said.at(end)
        return bool(
            self.said.labels.find((last,)) or (following and self.said.labels.find((following,)))
        )

    def _meaning(self, kind: str, meaning: str | Order | None, start: int, end: int) -> Token:
        if isinstance(meaning, tuple):
            return Token(tokens.MORE_OF, start, end, order=meaning)
        meaning, places = (
            str(meaning),
            self.said.context.places if kind in ("side", "extreme") else None,
        )
        if kind == "function":
            return self._function(meaning, start, end)
        if kind == "preposition":
            return verbs.relation(self.said, Wording(None, meaning), start, end)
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
        token = Token(meaning, start, end, self.said.words[start])
        if meaning in ("who", "someone") and (people := self.said.labels.find(("person",))):
            token.match = np.maximum(people.match, LOOSE)
        if token.text in lexicon.PRONOUNS and ";" not in self.said.words[:start]:
            token = self._person(token)
        if meaning == "someone":
            token.word = "thing"
        if meaning == "with":
            token.edges = self.said.context.relations.edges(HAS)
        return self._where(token) if meaning == "where" else token

    def _person(self, token: Token) -> Token:
        named = [
            x for name in lexicon.PRONOUNS[token.text] if (x := self.said.labels.find((name,)))
        ]
        if named and (token.text != "her" or self.said.at(token.end) in ("", ";")):
            token.word, token.match = tokens.NAME, np.max([x.match for x in named], axis=0)
        return token

    def _where(self, token: Token) -> Token:
        edges = self.said.context.relations.edges(WHERE)
        if max(edges.values(), default=0) > LOOSE:
            token.edges = {pair[::-1]: weight for pair, weight in edges.items()}
            return token
        columns = self.said.labels.keys_with(lexicon.KEY_WORDS["location"].split())
        if not columns and (places := self.said.context.places).are_known:
            depth = ("front", "back") if places.has_ground else ("top", "bottom")
            columns = [places.sides("left", "right", *depth)]
        token = self.said.key(columns, token.start, token.end, "places")
        token.determiner, token.label = "", "what"
        return token

    def _word(self, start: int) -> Token | None:
        """One word that is neither a label nor a fixed phrase."""
        word, end = self.said.words[start], start + 1
        if token := numbers.read_number(self.said, start):
            return token
        if word in lexicon.SUPERLATIVES:
            return Token(tokens.MOST_OF, start, end, order=lexicon.SUPERLATIVES[word])
        if word == "per":  # "per hour"
            return Token("", start, min(end + 1, len(self.said.words)))
        if word in ("one", "ones"):
            return Token("thing", start, end, label="one", is_plural=word == "ones")
        root = lemmas(word).get("ADJ", (word,))[0]
        if root != word and (scales := keys.scales_of(root)):
            token = keys.compared(
                self.said, scales, start, end, tokens.MOST if word[-1] == "t" else tokens.MORE
            )
            token.label = root if root in lexicon.GENERAL_ADJECTIVES else None
            return token
        return keys.read_key(self.said, start) or self._other_label(start)

    def _other_label(self, start: int) -> Token | None:
        word, end, scene = self.said.words[start], start + 1, self.said.scene
        if agent := verbs.read_agent(self.said, start):
            return agent
        if found := self.said.labels.find_roughly(word):
            return self.said.matching(found, start, end)
        for stop in (start + 2, end):  # The glossary has it, and this scene does not.
            phrase: Phrase = tuple(self.said.words[start:stop])
            role = next(filter(None, map(scene.glossary.roles.get, forms(phrase))), None)
            if role and stop <= len(self.said.words):
                if role == "key":
                    return self.said.key([], start, stop, " ".join(phrase))
                is_plural = len(noun_forms(phrase[-1])) > 1
                return self.said.matching(
                    Found(role, self.said.context.nobody, None, is_plural), start, stop
                )
        if category := lexicon.CATEGORIES.intersection(noun_forms(word)):
            token = Token(tokens.NAME, start, end, match=self.said.context.nobody + LOOSE)
            token.is_plural, token.lacking = (
                word not in category,
                f"which objects are of the kind {min(category)}",
            )
            return token
        return None

    def _correct(self, start: int) -> bool:
        """Mends a slip. A word in the dictionary, or in the file's other scenes, is none."""
        word = self.said.words[start]
        if lemmas(word) or word in self.said.scene.elsewhere or word in self.corrections.values():
            return False
        meant = lexicon.SHORT_SLIPS.get(word) or self.said.context.speller.correct(word)
        meant = meant or _english().correct(word)
        if not meant and word.endswith("s"):
            meant = (singular := self.said.context.speller.correct(word[:-1])) and singular + "s"
        if not meant or meant == word:
            return False
        self.corrections[word] = self.said.words[start] = meant
        return True

    def _stranger(self, start: int) -> Token:
        """A word that means nothing here denotes nothing."""
        word, after = self.said.words[start], self.said.at(start + 1)
        kinds, verb = set(lemmas(word)), verb_of(word)
        if kinds == {"ADV"} or (word == "like" and after in ("", ";", ",")):
            return Token("", start, start + 1)
        has_object = after in lexicon.DETERMINERS or after in lexicon.CONTRACTED
        is_inflected = bool(verb) and (word.endswith("ing") or is_participle(word))
        is_verb = (has_object and bool(verb)) or (is_inflected and (after,) in lexicon.PREPOSITIONS)
        is_verb |= verb in lexicon.HOLDING_VERBS and (
            is_inflected or kinds == {"VERB"} or verb == "hold"
        )
        is_noun = self.said.at(start - 1) in lexicon.DETERMINERS
        if (
            is_verb
            and not is_noun
            and (token := verbs.read_verb(self.said, start, self._fixed, must_know=False))
        ):
            return token
        is_predicate = is_inflected or self.said.at(start - 2) in lexicon.DETERMINERS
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
            kind,
            start,
            start + 1,
            is_plural=is_plural,
            match=self.said.context.nobody,
            is_unknown=True,
        )
