"""What a user says about a world's words: its kinds, its attributes' keys, and synonyms."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language.words import label_words, noun_forms, verb_of

Lists = Mapping[str, tuple[str, ...]]
Phrase = tuple[str, ...]
PARTS = ("kinds", "keys", "synonyms")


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

    @cached_property
    def roles(self) -> dict[Phrase, str]:
        """Whether each word that it has is a "name", a "value" or a "key"."""
        names = [*self.kinds, *(name for listed in self.kinds.values() for name in listed)]
        roles = {form: "name" for name in names for form in forms(label_words(name))}
        roles |= dict.fromkeys(self._keys, "value")
        return roles | {label_words(key): "key" for key in (*self.keys, *lexicon.COMMON_KEYS)}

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
        common: dict[Phrase, str] = {
            (value,): key for key, text in lexicon.COMMON_KEYS.items() for value in text.split()
        }
        for group in lexicon.SYNONYMS:
            if group[0] in common:
                common = dict.fromkeys(group, common[group[0]]) | common
        return {value: [key] for value, key in common.items()} | own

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
