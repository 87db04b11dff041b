"""Finds where a question's definite phrases begin and end. The model finds what they denote."""

from glt_tf.answering.dialogue import Phrase
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.tokens import Tokens

_BEFORE_NOUN = (t.VALUE, t.SIDE, t.MOST, t.ORDINAL, *t.STRANGERS)
_NOUNS = (t.NAME, "thing")
_LINKS = (t.PREPOSITION, t.SIDEWAYS, t.PARTICIPLE, "with", "of", "whose")
_COMPARING = (t.MORE, t.SAME, t.DIFFERENT)
_ON_THE_WAY = (*t.KEYS, *_COMPARING, t.MOST_OF, t.MORE_OF, t.COUNT, "than", "of", "no", "number")
_OF_SEVERAL = ("count", "all", "number", "how many", "what", "both")


def definite_phrases(tokens: Tokens) -> list[Phrase]:
    """Those that should pick out one object, each after the ones inside it."""
    finder, index = _Finder(tokens), 0
    while index < len(tokens):
        index = finder.read(index) or index + 1
    return finder.found


class _Finder:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._is_polar = tokens[0].word == "is"
        self.found: list[Phrase] = []

    def _word(self, index: int) -> str:
        return self._tokens.at(index).word

    def read(self, start: int) -> int | None:
        """The end of the noun phrase at `start`, if there is one."""
        tokens, noun, known = self._tokens, self._noun(start), len(self.found)
        if noun is None:
            return None
        end, is_sure = noun + 1, True
        while later := self._modifier(end):
            end = later
        if self._is_polar and start == 1 and end > noun + 1 and self._word(end) in ("", "or", ";"):
            # The predicate is in it. Only with a single link is it plain where that begins.
            words = [token.word for token in tokens[noun:end]]
            is_sure = "that" not in words and sum(word in (*_LINKS, t.SIDE) for word in words) == 1
            if not is_sure:
                del self.found[known + 1 :]
            self._add(start, noun, noun + 1, is_sure)
            return end
        is_sure = self._word(end) not in ("that", "whose", "except", *t.STRANGERS)
        is_sure &= end == noun + 1 or self._word(end) not in ("and", t.ALSO, "or")
        self._add(
            start, noun, end, is_sure or (self._is_polar and end == noun + 1 == len(tokens) - 1)
        )
        return end

    def _noun(self, start: int) -> int | None:
        end = start
        while self._word(end) in _BEFORE_NOUN and (
            end == start or not self._tokens[end].determiner
        ):
            end += 1
        if self._word(end) in _NOUNS and (end == start or not self._tokens[end].determiner):
            return end
        if end == start or (self._word(end) in t.KEYS and self._word(end - 1) not in t.STRANGERS):
            return None
        # Without a name, it is the last word before a predicate: "Is the zebra red?"
        has_predicate = self._is_polar and start == 1 and self._word(end) in ("", "or", "and")
        end -= end - start > 1 and (has_predicate or self._word(end - 1) == t.STRANGE_ING)
        return end - 1 if self._word(end - 1) in (t.VALUE, *t.STRANGERS) else None

    def _modifier(self, start: int) -> int | None:
        """The end of what describes the noun before `start`, if anything does."""
        is_clause = self._word(start) == "that"
        index = start + is_clause
        if self._tokens.at(index).determiner == "the" and self._word(index) in (
            *_BEFORE_NOUN,
            *_NOUNS,
        ):
            return self._gapped(index)
        while self._word(index) == "not" or (is_clause and self._word(index) in ("is", "does")):
            index += 1
        word = self._word(index)
        is_ranked = word == t.MOST and " " in self._tokens[index].text and not self._is_polar
        if word == t.SIDE or is_ranked or (is_clause and word in (t.VALUE, t.MOST, *t.STRANGERS)):
            return index + 1
        compares = word in _COMPARING and not self._is_polar
        if not (
            word in _LINKS or compares or (is_clause and word in (t.VERB, "has", *_ON_THE_WAY))
        ):
            return None
        first = index = index + 1
        while (
            self._word(index) in _ON_THE_WAY
            or (word == "whose" and self._word(index) == "is")
            or (self._word(index) == t.MOST and self._word(index + 1) in t.KEYS)
        ):
            index += 1
        index -= self._word(index - 1) == "of" and index > first and not self._word(index)
        if self._word(index) == t.NUMBER or (
            word in ("with", "has", "whose")
            and (self._word(index) == t.VALUE or self._tokens.at(index).is_value)
        ):
            return index + 1 + (self._word(index + 1) in t.KEYS and index + 2 <= len(self._tokens))
        if index > first and self._word(index - 1) in t.KEYS and self._word(index) != t.VALUE:
            return index
        return self.read(index)

    def _gapped(self, start: int) -> int | None:
        """ "the drum is on", after "the shelf"."""
        known = len(self.found)
        end = self.read(start) or start
        end += self._word(end) == "is"
        if end > start and self._word(end) in t.RELATIONS:
            return end + 1
        del self.found[known:]
        return None

    def _add(self, start: int, noun: int, end: int, is_sure: bool) -> None:
        tokens, before = self._tokens, self._tokens.at(start - 1)
        is_plural = tokens[noun].is_plural or before.word in _OF_SEVERAL
        is_plural |= before.text in ("are", "were", "do", "among") and not tokens.has("and", t.ALSO)
        is_plural |= tokens.at(end).text in ("are", "were")
        is_plural |= (
            any(x.word in t.KEYS and x.is_plural for x in tokens) and tokens[noun].label != "one"
        )
        is_option = any(x.option for x in tokens[start : noun + 1]) and not tokens.has(t.MOST)
        is_definite = tokens[start].determiner in ("the", "this", "my", "our")
        if is_definite and not (is_plural or is_option):
            self.found.append(
                Phrase(tokens[start].start, tokens[noun].end - 1, tokens[end - 1].end, is_sure)
            )
