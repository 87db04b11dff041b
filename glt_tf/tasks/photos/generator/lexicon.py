"""The words that a model for photographs starts out with, from scene graphs and words.toml."""

import collections
import dataclasses
import functools
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import lemminflect

from glt_tf.tasks.photos import vocabulary

WRITTEN = Path(__file__).parent / "written"
_LEAST_NAMES, _LEAST_VALUES = 2, 3  # times in the graphs


@functools.cache
def written() -> dict[str, Any]:
    """words.toml, with each text as a list."""

    def split(given: Any) -> Any:
        if isinstance(given, dict):
            return {name: split(value) for name, value in given.items()}
        return [" ".join(item.split()) for item in given.split(",")]

    tables: dict[str, Any] = split(tomllib.loads((WRITTEN / "words.toml").read_text("utf-8")))
    return tables


def plain(label: str) -> str:
    return " ".join(label.lower().replace("-", " ").split())


@functools.cache
def inflected(phrase: str, tag: str, at: int = -1) -> str:
    """With its word `at` in the form of this Penn Treebank tag. "NN" and "VB" are the lemmas."""
    words, part = phrase.split(), "NOUN" if tag.startswith("N") else "VERB"
    lemma = lemminflect.getLemma(words[at], part)[0] or words[at]
    words[at] = lemma if len(tag) == 2 else next(iter(lemminflect.getInflection(lemma, tag)), lemma)
    return " ".join(words)


@dataclasses.dataclass
class Entry:
    """A text that has a vector.

    Attributes:
        count: How often the graphs have it as a name. 0 if it is none.
        sort: What sort of value it is, if any. One of `vocabulary.SORTS`.
        key: The key that it is a value of, if any.
        kinds: As a name, the other names that fit whatever it fits.
    """

    count: int = 0
    sort: int = vocabulary.NO_VALUE
    key: str = ""
    kinds: list[str] = dataclasses.field(default_factory=list)

    def prompt(self, text: str) -> str:
        """What the text towers get for it. An adjective works better before a noun."""
        is_adjective = self.sort in (vocabulary.QUALITY, vocabulary.PLACE) and self.count < 10
        is_action = text.endswith("ing") or "activity" in self.key
        return f"{text} object" if is_adjective and not is_action else text


@dataclasses.dataclass
class Lexicon:
    """`meanings` gives the entry that a word is read as, where that is not its own."""

    entries: dict[str, Entry]
    meanings: dict[str, str]

    @classmethod
    def of(
        cls, names: Iterable[str], values: Iterable[str], verbs: Iterable[str], glossary: Mapping
    ) -> "Lexicon":
        """From every mention in some graphs, and the "kinds" and "keys" of their glossary."""
        own, counts = written(), collections.Counter(names)
        kinds = _pairs(own["kinds"], own["scenes"], glossary.get("kinds", {}))
        keys = _pairs(own["places"], own["conditions"], glossary.get("keys", {}), own["keys"])
        entries: dict[str, Entry] = collections.defaultdict(Entry)
        verbs = sorted(
            {*verbs, *(x.split()[0] for x in own["verbs"] if x.split()[0].endswith("ing"))}
        )
        common = [name for name, count in counts.items() if count >= _LEAST_NAMES]
        for name in (*common, *(text for pair in kinds for text in pair)):
            entries[name].count = counts[name] + 2
        for value, count in collections.Counter(values).items():
            if count >= _LEAST_VALUES:
                entries[value].sort = vocabulary.QUALITY
        sorts = dict.fromkeys(own["places"], vocabulary.PLACE)
        sorts |= dict.fromkeys(own["conditions"], vocabulary.CONDITION)
        for key, value in keys:
            entries[value].key = entries[value].key or key
            entries[value].sort = sorts.get(entries[value].key, vocabulary.QUALITY)
        entries |= {x: entries[x] for x in (*verbs, *(key for key, _ in keys))}
        meanings = {word: meant for meant, words in own["means"].items() for word in words}
        barred = {*own["ancestry"], *own["unused"], *(meanings.keys() - counts.keys())}
        entries = {text: entries[text] for text in sorted(entries.keys() - barred)}

        for name in [text for text, entry in entries.items() if entry.count]:
            single, plural = inflected(name, "NN"), inflected(name, "NNS")
            if name == plural != single and single in entries and name not in own["own_plurals"]:
                meanings.setdefault(name, single)
            elif plural not in entries:
                meanings.setdefault(plural, meanings.get(name, name))
        for verb in verbs:
            forms = {inflected(verb, "VB"), inflected(verb, "VBZ")} - entries.keys()
            meanings |= dict.fromkeys(forms - meanings.keys(), verb)
        meanings = {word: meant for word, meant in meanings.items() if meant in entries}

        above = collections.defaultdict(list)
        for kind, name in (*kinds, *((meant, word) for word, meant in meanings.items())):
            if kind in entries and kind not in ("place", "object"):
                above[name].append(meanings.get(kind, kind))
        for name, entry in entries.items():
            found = [name]
            for text in found:
                found += [kind for kind in dict.fromkeys(above[text]) if kind not in found]
            entry.kinds = found[1:]
        return cls(entries, meanings)


def _pairs(*tables: Mapping[str, Iterable[str]]) -> list[tuple[str, str]]:
    return [(plain(x), plain(y)) for table in tables for x, own in table.items() for y in own]
