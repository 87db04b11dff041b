"""What a user says about a world's words: its kinds, its attributes' keys, and synonyms."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.tasks.any_scene.language.words import Phrase, label_words, noun_forms, stem, verb_of

Lists = Mapping[str, tuple[str, ...]]
PARTS = ("kinds", "keys", "synonyms")
# What an attribute without a key is taken to be, unless a glossary says otherwise.
_COMMON_KEYS = {
    "color": "red orange yellow green blue purple pink brown black white gray cyan teal beige tan "
    "gold golden silver violet maroon turquoise navy",
    "material": "wood wooden metal metallic plastic glass steel rubber paper cardboard leather "
    "stone concrete brick cloth iron aluminum aluminium ceramic wool woolen cotton",
    "shape": "round square rectangular triangular oval",
    "size": "tiny small little medium large big huge",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Glossary:
    """Many scenes share one, and with it the work of indexing it.

    Attributes:
        kinds: Each kind's names, or narrower kinds.
        keys: Each key's values, for attributes that are given without their key.
        synonyms: Each label's other names.
    """

    kinds: Lists = dataclasses.field(default_factory=dict)
    keys: Lists = dataclasses.field(default_factory=dict)
    synonyms: Lists = dataclasses.field(default_factory=dict)

    def extended(self, record: Mapping[str, Any]) -> "Glossary":
        """With whichever of the three parts `record` has."""
        if not any(record.get(part) for part in PARTS):
            return self
        parts = {part: dict(getattr(self, part)) for part in PARTS}
        for part, merged in parts.items():
            given = record.get(part) or {}
            if not isinstance(given, Mapping):
                raise InputError(f'"{part}" must give a list of words for each word')
            for word, listed in given.items():
                listed = [listed] if isinstance(listed, str) else listed
                if not (isinstance(listed, list | tuple) and all(type(x) is str for x in listed)):
                    raise InputError(f'"{part}": "{word}" must have a list of words')
                merged[str(word)] = (*merged.get(word, ()), *listed)
        return Glossary(**parts)

    def kinds_of(self, name: str) -> list[Phrase]:
        """Every kind above a name, the nearest first."""
        found = [label_words(name)]
        for phrase in found:
            parents = (p for form in forms(phrase) for p in self._parents.get(form, ()))
            found += [parent for parent in dict.fromkeys(parents) if parent not in found]
        return found[1:]

    def keys_of(self, value: str) -> list[str]:
        words = label_words(value)
        is_activity = bool(words) and words[0].endswith("ing") and verb_of(words[0])
        is_shade = self._keys.get(words[-1:]) == ["color"]  # "dark blue"
        return self._keys.get(words) or ["color"] * is_shade or ["activity"] * bool(is_activity)

    def synonyms_of(self, phrase: Phrase) -> list[Phrase]:
        return self._synonyms.get(phrase, [])

    def knows(self, stems: Phrase) -> bool:
        """Whether it has a name or a value with these stems, which a scene may lack."""
        return stems in self._stems

    @cached_property
    def _stems(self) -> set[Phrase]:
        names = *self.kinds, *(name for listed in self.kinds.values() for name in listed)
        return {tuple(map(stem, words)) for words in (*map(label_words, names), *self._keys)}

    @cached_property
    def _parents(self) -> dict[Phrase, list[Phrase]]:
        parents: dict[Phrase, list[Phrase]] = {}
        for kind, names in self.kinds.items():
            for form in (form for name in names for form in forms(label_words(name))):
                parents.setdefault(form, []).append(label_words(kind))
        return parents

    @cached_property
    def _keys(self) -> dict[Phrase, list[str]]:
        own: dict[Phrase, list[str]] = {}
        for key, values in self.keys.items():
            for value in values:
                own.setdefault(label_words(value), []).append(key)
        common = {(x,): [key] for key, text in _COMMON_KEYS.items() for x in text.split()}
        return common | own

    @cached_property
    def _synonyms(self) -> dict[Phrase, list[Phrase]]:
        others: dict[Phrase, list[Phrase]] = {}
        for label, listed in self.synonyms.items():
            group = [label_words(text) for text in (label, *listed)]
            for phrase in group:
                others.setdefault(phrase, []).extend(x for x in group if x != phrase)
        return others


def forms(phrase: Phrase) -> list[Phrase]:
    """The phrase, then what it may be the plural of."""
    return [(*phrase[:-1], last) for last in noun_forms(phrase[-1])] if phrase else []


NO_GLOSSARY = Glossary()
