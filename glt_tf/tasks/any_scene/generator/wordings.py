"""Parses wordings. The top of written/phrases.toml explains how they are written."""

import functools
import re
from typing import NamedTuple

from glt_tf.tasks.any_scene.generator.english import written
from glt_tf.tasks.any_scene.roles import ROLES, SILENT
from glt_tf.tasks.any_scene.tagged import Order, Piece

MORE, EQUAL, LESS = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_ORDERS = {">": MORE, "=": EQUAL, "<": LESS, ">=": (1, 1, 0), "<=": (0, 1, 1), "!=": (1, 0, 1)}
# What a wording can take in hand: a key of one of these kinds, or a relation.
KEY_KINDS = (
    *("key", "text", "category", "quality", "side", "flag", "number", "total", "when", "bound"),
    *("rank", "compare", "same", "pair", "row", "place", "beside"),
)
LINK_KINDS = ("relation", "via", "back", "next", "nearest")
_TOKEN = re.compile(r"[!+=*12d]?\[|[\]()|]|[^\s()\[\]|]+")
_WORD = re.compile(r"(~?)(\$?)(.+?)(?:\+(\w+))?(?::([a-z_']+|;)([<>=!]*)(?:@(\w*))?)?(\*?)")


class Tag(NamedTuple):
    """Each part is None where the wording leaves it open."""

    role: str | None = None
    order: Order | None = None
    key: str | None = None
    is_option: bool = False


class Word(NamedTuple):
    text: str
    tag: Tag


class Slot(NamedTuple):
    name: str
    form: str
    ending: str
    tag: Tag


class Bracket(NamedTuple):
    kind: str
    inside: "Wording"


class Run(NamedTuple):
    """One alternative. It can be said where all that it `needs` holds, and nothing that `bars`."""

    needs: frozenset[str]
    bars: frozenset[str]
    parts: tuple["Piece | Word | Slot | Bracket | Wording", ...]


class Wording(NamedTuple):
    runs: tuple[Run, ...]
    guards: frozenset[str]  # all that any of them needs or bars
    known: dict[frozenset[str], list[Run]]

    def fitting(self, facts: frozenset[str]) -> list[Run]:
        facts = self.guards & facts
        if (runs := self.known.get(facts)) is None:
            runs = [run for run in self.runs if run.needs <= facts and not run.bars & facts]
            if len(self.known) < 2000:
                self.known[facts] = runs
        return runs


@functools.cache
def rule(name: str, form: str = "") -> Wording:
    found = written("phrases")[name][form] if form else written("phrases")["shared"][name]
    return parse(found if isinstance(found, str) else "|".join(found))


@functools.cache
def _usual() -> dict[str, str]:
    return {x: role for role, words in written("phrases")["usual"].items() for x in words}


@functools.cache
def parse(text: str) -> Wording:
    def spread(found: re.Match[str]) -> str:
        words = (x.strip().replace(" ", "_") for x in found[2].split("|"))
        return "(" + "|".join(x and f"{found[1]}{x}{found[3] or ''}" for x in words) + ")"

    text = re.sub(r"(~)\(([^()]*)\)()", spread, text)
    text = re.sub(r"()\(([^()]*)\)(:[^\s()\[\]|]+)", spread, text)
    phrases = "|".join(phrase for phrase in _usual() if " " in phrase)
    text = re.sub(rf"(?<![\w$.~?])({phrases})\b", lambda x: x[0].replace(" ", "_"), text)
    return _alternatives(["", *reversed(_TOKEN.findall(text))], "")


def _alternatives(tokens: list[str], end: str) -> Wording:
    runs = [_run(tokens)]
    while (token := tokens.pop()) == "|":
        runs.append(_run(tokens))
    if token != end:
        raise ValueError(f"a bracket is unmatched before: {' '.join(tokens[:-9:-1])}")
    return Wording(tuple(runs), frozenset(x for run in runs for x in run.needs | run.bars), {})


def _run(tokens: list[str]) -> Run:
    needs: set[str] = set()
    bars: set[str] = set()
    parts: list[Piece | Word | Slot | Bracket | Wording] = []
    while tokens[-1] not in ("|", ")", "]", ""):
        token = tokens.pop()
        if token[-1] in "([":
            inside = _alternatives(tokens, ")" if token == "(" else "]")
            needs |= frozenset.intersection(*(run.needs for run in inside.runs))
            parts.append(inside if token == "(" else Bracket(token[:-1], inside))
        elif token[0] == "?" and token[1:]:
            (bars if token[1] == "!" else needs).add(token.lstrip("?!"))
        else:
            parts.append(part := _word(token))
            if isinstance(part, Slot) and (
                part.name[0].isupper() or (part.form and part.name in KEY_KINDS + LINK_KINDS)
            ):
                needs.add(part.name)
    return Run(frozenset(needs), frozenset(bars), tuple(parts))


def _word(token: str) -> Piece | Word | Slot:
    found = _WORD.fullmatch(token)
    assert found
    is_silent, is_slot, text, ending, role, order, key, is_option = found.groups()
    role = SILENT if is_silent else role and role.replace("_", " ")
    if role and role not in ROLES:
        raise ValueError(f"{token} has no such role")
    tag = Tag(role, _ORDERS.get(order), key and f"<{key}>", bool(is_option))
    if is_slot:
        name, _, form = text.partition(".")
        return Slot(name, form, ending or "", tag)
    text = text.replace("_", " ")
    role = role or _usual().get(text, SILENT)
    if ROLES[role].denotes or ROLES[role].does or role == "key":
        return Word(text, tag._replace(role=role))
    return Piece(text, role, is_option=tag.is_option)
