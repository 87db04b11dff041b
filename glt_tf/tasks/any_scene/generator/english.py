"""Reads the written files, and inflects, spells and makes up words."""

import functools
import random
import re
import tomllib
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any, TypeVar

Item = TypeVar("Item")
Entry = dict[str, Any]


class UnfitError(Exception):
    """The scene has nothing to say this of."""


class Dice(random.Random):
    def pick(self, items: Sequence[Item]) -> Item:
        if not items:
            raise UnfitError
        return items[int(self.random() * len(items))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, items: Sequence[Item], count: int) -> list[Item]:
        return self.sample(items, min(count, len(items)))


@functools.cache
def written(name: str) -> Entry:
    path = resources.files(__package__) / "written" / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8"))


@functools.cache
def listed(name: str) -> tuple[str, ...]:
    """A list of words.toml."""
    return split(written("words")[name])


@functools.lru_cache(1 << 12)
def split(text: str) -> tuple[str, ...]:
    return tuple(word for part in text.split("|") if (word := part.strip()))


def made_up(dice: Dice) -> str:
    parts = [dice.pick(listed(x)) for _ in range(dice.pick((1, 2, 2))) for x in ("onset", "vowel")]
    word = "".join(parts) + dice.pick(listed("coda"))
    return made_up(dice) if word == "nan" else word  # A scene reads that as a missing value.


def filled(dice: Dice, pattern: str) -> str:
    """With a word of its list for each `$list`, and a digit for each `#`."""

    def fill(found: re.Match[str]) -> str:
        if not found[1]:
            return str(dice.randint(1, 9))
        word = made_up(dice).title() if found[1] == "new" else dice.pick(listed(found[1]))
        return filled(dice, word if found[0] == pattern else word.partition("/")[0])

    text = re.sub(r"\$([a-z]+)|#", fill, pattern) if "$" in pattern or "#" in pattern else pattern
    return text if re.fullmatch(r"\$[a-z]+|[^$]*", pattern) else text.partition("/")[0]


def styled(text: str, style: str) -> str:
    """A key's or a relation's words, as a program or a table would write them."""
    if style == "camel":
        first, *rest = text.split()
        return first + "".join(word[0].upper() + word[1:] for word in rest)
    if style == "title":
        return text[0].upper() + text[1:]
    text = text.upper() if style == "upper" else text
    return text if style == "plain" else text.replace(" ", "_")


@functools.cache
def _irregular(name: str) -> dict[str, list[str]]:
    return {first: rest for first, *rest in map(str.split, listed(name))}


def _with_s(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if re.search(r"(s|x|z|ch|sh|^go|^do)$", word) else "s")


@functools.lru_cache(1 << 13)
def inflected(text: str, ending: str) -> str:
    """`ending` is "pl" for a noun, "est" for a comparative, or "s", "ed", "en" or "ing"."""
    first, space, rest = text.partition(" ")
    if ending == "pl":
        head, of, tail = text.partition(" of ")
        *before, last = head.split()
        regular = last if re.search(r"[^sui]s$", last) else _with_s(last)
        return " ".join([*before, *_irregular("plurals").get(last, [regular])]) + of + tail
    if ending == "est":
        return _irregular("superlatives").get(first, [first[:-2] + "est"])[0] + space + rest
    if ending == "s":
        return ("has" if first == "have" else _with_s(first)) + space + rest
    if ending != "ing" and first in _irregular("verbs"):
        return _irregular("verbs")[first][0 if ending == "ed" else -1] + space + rest
    stem = re.sub(r"^([^aeiou]*[aeiou])([bdgmnpt])$", r"\1\2\2", first)
    stem = stem + stem[-1] if first in listed("doubling") else stem
    if ending == "ing":
        return re.sub(r"(?<=[^e])e$", "", stem) + "ing" + space + rest
    return re.sub(r"(?<=[^aeiou])y$", "i", stem).removesuffix("e") + "ed" + space + rest


def singular(text: str) -> str:
    *before, last = text.split()
    irregular = [one for one, many in _irregular("plurals").items() if many == [last]]
    regular = re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|(?<!s)s$", "", re.sub(r"(?<!ov)ies$", "y", last))
    return " ".join([*before, *(irregular or [regular])])


def counted(dice: Dice, number: int, in_words: float = 0.4) -> str:
    words = listed("numbers")
    return words[number] if 0 <= number < len(words) and dice.chance(in_words) else str(number)


def suffix(number: int) -> str:
    return {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < number < 14 else number % 10, "th")


def nth(dice: Dice, number: int) -> str:
    if 0 < number <= len(listed("ordinals")) and dice.chance(0.7):
        return listed("ordinals")[number - 1]
    return f"{number}{suffix(number)}"


def stems(texts: Iterable[str]) -> frozenset[str]:
    """The beginnings of the telling words. Wordings that share none mean different things."""
    words = set(re.findall(r"[a-z]+", " ".join(texts).lower())).difference(listed("small"))
    return frozenset(word.removesuffix("s")[:4] for word in words)


def stems_of(entry: Entry) -> frozenset[str]:
    return stems(y for x, y in entry.items() if isinstance(y, str) and x not in ("type", "marks"))


def mistyped(dice: Dice, word: str) -> str:
    at = dice.randrange(1, len(word) - 1)
    head, one, other, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    middles = (other, other + one, other + one, one + one + other, dice.pick("aeiourstn") + other)
    return head + dice.pick(middles) + tail
