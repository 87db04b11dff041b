"""Invents a world: its words, and one scene in it."""

import dataclasses
import random
from typing import Any

from glt_tf.tasks.any_scene.language import lexicon
from glt_tf.tasks.any_scene.language.words import inflect, lemmas

Members = frozenset[int]
_VERBS = (
    *("carry", "push", "pull", "watch", "drive", "clean", "follow", "paint", "chase", "guard"),
    *("wash", "feed", "lift", "teach", "scan", "ride", "eat", "help", "visit", "cover"),
    *("block", "serve"),
)
_PHRASAL = [("lean", "against"), ("wait", "for"), ("point", "to"), ("sleep", "in"), ("sit", "on")]
_PASSIVE = [("tie", "to"), ("park", "in"), ("mount", "on"), ("book", "for"), ("send", "from")]
_PREPOSITIONS = {"on": ["on", "on top of"], "in": ["in", "inside"], "near": ["next to", "near"]}
_PREPOSITIONS |= {word: [word] for word in ("at", "around", "behind")}
_SCALES = [scale for scale in lexicon.SCALES if scale.more][:13]


@dataclasses.dataclass(frozen=True)
class Link:
    """A relation. It has a verb, a preposition, or both."""

    verb: str
    preposition: str
    is_passive: bool
    pairs: frozenset[tuple[int, int]]

    @property
    def label(self) -> str:
        verb = self.verb and inflect(self.verb, "VBN" if self.is_passive else "VBG")
        return f"{verb} {self.preposition}".strip()

    @property
    def is_transitive(self) -> bool:
        return bool(self.verb and not self.preposition)

    def subjects(self, objects: Members) -> Members:
        return frozenset(subject for subject, target in self.pairs if target in objects)

    def objects(self, subjects: Members) -> Members:
        return frozenset(target for subject, target in self.pairs if subject in subjects)


@dataclasses.dataclass(frozen=True)
class Measure:
    key: str
    scale: lexicon.Scale | None
    values: dict[int, float]


class World:
    """Each object is an index into `names`."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._used: set[str] = set()
        count = rng.randint(4, 15)
        self.everything = frozenset(range(count))
        nouns = [self.label(0.15) for _ in range(rng.randint(2, 2 + count // 3))]
        self.names = rng.choices(nouns, [1 + 2 * rng.random() for _ in nouns], k=count)
        self.kinds = {self.label(): rng.sample(nouns, 2) for _ in range(rng.randint(0, 2))}
        self.values = {key: self._values(key, nouns) for key in self._keys()}
        self.measures = [self._measure(scale, nouns) for scale in self._scales()]
        self.has_boxes = rng.random() < 0.35
        self.across = rng.sample([x for x in range(20, 620, 10) if abs(x - 320) > 10], count)
        self.down = rng.sample([y for y in range(20, 460, 10) if abs(y - 240) > 10], count)
        self.links = self._links()

    def label(self, two_words: float = 0.0) -> str:
        """Words that no dictionary has, and that are not near each other."""
        rng = self._rng
        while True:
            syllables = (rng.choice("bfgklmnptvz") + rng.choice("aiou") for _ in range(3))
            word = "".join(syllables) + rng.choice("bklmnp")
            if word[:4] not in self._used and not lemmas(word):
                self._used.add(word[:4])
                return f"{self.label()} {word}" if rng.random() < two_words else word

    def _keys(self) -> list[str]:
        keys = ["color", "material", self.label(0.2), self.label(), self.label()]
        return self._rng.sample(keys, self._rng.randint(2, 4))

    def _holders(self, nouns: list[str]) -> list[int]:
        chosen = [noun for noun in nouns if self._rng.random() < 0.8] or nouns
        return [index for index, name in enumerate(self.names) if name in chosen]

    def _values(self, key: str, nouns: list[str]) -> dict[int, str]:
        rng, count = self._rng, self._rng.randint(2, 4)
        common = lexicon.COMMON_KEYS.get(key, "").split()[:10]
        values = rng.sample(common, count) if common else [self.label(0.1) for _ in range(count)]
        return {index: rng.choice(values) for index in self._holders(nouns)}

    def _scales(self) -> list[lexicon.Scale | None]:
        """The first two have the most wordings. Others may share keys, so only one is used."""
        options = [*_SCALES[:2], self._rng.choice(_SCALES[2:]), None]
        return self._rng.sample(options, self._rng.randint(1, 3))

    def _measure(self, scale: lexicon.Scale | None, nouns: list[str]) -> Measure:
        rng = self._rng
        low, high = rng.choice([(0, 12), (1, 100), (100, 5000), (-30, 30)])
        step = rng.choice([1, 1, 0.5])
        values = {index: rng.randint(low, high) * step for index in self._holders(nouns)}
        return Measure(scale.keys[0] if scale else self.label(0.2), scale, values)

    def _links(self) -> list[Link]:
        rng = self._rng
        options = [(verb, "", False) for verb in rng.sample(_VERBS, 3)]
        options += [(*rng.choice(_PHRASAL), False), (*rng.choice(_PASSIVE), True)]
        places = [p for p in _PREPOSITIONS if not (self.has_boxes and p in ("behind", "near"))]
        plain = [("", preposition, False) for preposition in rng.sample(places, 3)]
        chosen = rng.sample([*options, *plain], rng.randint(2, 4))
        links = []
        for verb, preposition, is_passive in {x[1] or x[0]: x for x in chosen}.values():
            objects = sorted(self.everything)
            targets = rng.sample(objects, rng.randint(2, max(2, len(objects) // 2)))
            subjects = rng.sample(objects, rng.randint(2, max(2, 2 * len(objects) // 3)))
            pairs = {(s, t) for s in subjects if (t := rng.choice(targets)) != s}
            pairs |= {pair[::-1] for pair in pairs} if preposition == "near" else set()
            links.append(Link(verb, preposition, is_passive, frozenset(pairs)))
        return [link for link in links if link.pairs]

    def say(self, preposition: str) -> str:
        return self._rng.choice(_PREPOSITIONS.get(preposition, (preposition,)))

    def record(self) -> dict[str, Any]:
        """The scene, as a user would write it."""
        objects: list[dict[str, object]] = []
        for index, name in enumerate(self.names):
            own: dict[str, Any] = {k: v[index] for k, v in self.values.items() if index in v}
            own |= {m.key: written(m.values[index]) for m in self.measures if index in m.values}
            objects.append({"id": index, "name": name, "attributes": own})
            if self.has_boxes:
                objects[-1]["box"] = [self.across[index] - 10, self.down[index] - 10, 20, 20]
        relations = [
            {"subject": subject, "name": link.label, "object": target}
            for link in self.links
            for subject, target in sorted(link.pairs)
        ]
        frame = {"width": 640, "height": 480} if self.has_boxes else {}
        return frame | {"kinds": self.kinds, "objects": objects, "relations": relations}


def written(number: float) -> float:
    return int(number) if number == int(number) else number
