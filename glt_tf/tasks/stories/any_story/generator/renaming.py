"""Gives a story other names and nouns, so that the model cannot learn its answers by heart."""

import dataclasses
import random
import re
from collections.abc import Sequence

import lemminflect

from glt_tf.tasks.stories.any_story.generator.wording import Wording
from glt_tf.tasks.stories.text import StoryQuestion

_WORD = re.compile(r"box of chocolates|\w+")
_NOUNS = """bathroom bedroom cinema garden hallway kitchen office park school apple football milk
bread pajamas box chest chocolate container suitcase rectangle sphere square triangle frog lion
rhino swan"""
_BABI_NOUNS = {"box of chocolates", *_NOUNS.split()}
_BABI_ANIMALS = {"mouse": "mice", "wolf": "wolves", "cat": "cats", "sheep": "sheep"}
_ANY_NOUN = (
    "<thing>|<place>|<any_noun>|<any_noun>|<invented>|<foreign>"
    "|(<any_noun>|<any_adjective>) <thing>"
    "|(<any_noun>|<invented>|~<any_verb>) (<place>|<invented>)|<thing> of <any_noun>s"
)
_LONGER_NAME = "X|X|X|X|X|X|X|X <surname>|X (van|de|von) <surname>|X-Y|X Y"


class Renamer:
    """`lists` is for `Wording`, and `genders` has each known first name's list."""

    def __init__(
        self, rng: random.Random, lists: dict[str, list[str]], genders: dict[str, str]
    ) -> None:
        self._rng, self._fill, self._genders = rng, Wording(rng, lists).fill, genders
        self._kinds = {word: kind for kind in ("thing", "role", "place") for word in lists[kind]}

    def __call__(self, questions: Sequence[StoryQuestion]) -> list[StoryQuestion]:
        """They are about one story. People keep their gender."""
        first = questions[0]
        text = " ".join((*first.story, *(f"{q.text} {q.feedback or ''}" for q in questions)))
        words = dict.fromkeys(_WORD.findall(text))
        is_babi = (first.kind or "").startswith(("qa", "iqa"))
        new, used = {}, {word.lower() for word in words}
        for word in words:
            other = (
                self._for_babi(word, first.kind) if is_babi else self._for_prose(word, words, text)
            )
            if other and used.isdisjoint(parts := set(_WORD.findall(other.lower())) - {"of"}):
                new[word] = other
                used |= parts
                if word.lower() in words:  # bAbI's questions may have a name in lower case.
                    new[word.lower()] = other.lower()
        if first.kind == "qa15":
            new |= self._animals()
        if not new:
            return list(questions)

        def swap(text: str) -> str:
            return _WORD.sub(lambda found: new.get(found[0], found[0]), text)

        def answer(text: str) -> str:
            return new.get(f"a {text}") or swap(text)

        story = tuple(map(swap, first.story))
        return [
            dataclasses.replace(
                q,
                place="generated",
                story=story,
                text=swap(q.text),
                answer=q.answer and answer(q.answer),
                feedback=q.feedback and swap(q.feedback),
                candidates=tuple(map(swap, q.candidates)),
            )
            for q in questions
        ]

    def _for_babi(self, word: str, kind: str | None) -> str | None:
        if word in self._genders and word != "Will":
            name = f"<{self._genders[word]}>"
            if kind != "iqa1" and self._rng.random() < 0.15:
                name = "<anyone>"
            return self._fill(_LONGER_NAME.replace("X", name).replace("Y", name))
        if word in _BABI_NOUNS and kind != "qa20":  # Its answers are not in the story.
            return re.sub(r"~(\w+?)e?\b", r"\1ing", self._fill(_ANY_NOUN))
        return None

    def _for_prose(self, word: str, words: dict[str, None], text: str) -> str | None:
        if word in self._genders and word not in ("Will", "May") and word.lower() not in words:
            return self._fill(
                "<anyone>" if self._rng.random() < 0.15 else f"<{self._genders[word]}>"
            )
        is_plain = word in self._kinds and f"{word}s" not in words and word.title() not in words
        if is_plain and self._rng.random() < 0.5 and f"the {word}" in text:
            return self._fill(f"<{self._kinds[word]}>")
        return None

    def _animals(self) -> dict[str, str]:
        """bAbI's task 15 has each in the singular and the plural. "a cat" is the answer's form."""
        new: dict[str, str] = {}
        for old, plural in _BABI_ANIMALS.items():
            one = self._fill("<thing>|<any_noun>|<invented>")
            many = str(lemminflect.getInflection(one, "NNS")[0])
            new |= {old: one, f"a {old}": one, plural: many, plural.title(): many.title()}
        return new
