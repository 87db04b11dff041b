"""The words that a frame takes from its scene graph. A slot that has none raises `Unfit`."""

import collections
import random
import string
from collections.abc import Sequence
from typing import TypeVar

from glt_tf.tasks.photos import tags
from glt_tf.tasks.photos.generator.grammar import Bound, Sentence
from glt_tf.tasks.photos.generator.graphs import Edge, Graph
from glt_tf.tasks.photos.generator.lexicon import Lexicon, inflected, written

Item = TypeVar("Item")
COMPARISONS = {"bigger": "bigger, larger", "smaller": "smaller, shorter", "taller": "taller"}
COMPARISONS |= {"top": "higher", "bottom": "lower", "closer": "closer"}
PREPOSITIONS = ("on", "in", "at", "inside")
_NUMBERS = ("one", "two", "three", "four", "five", "six")
SLOT_WORDS = " ".join(_NUMBERS) + " 1 2 3 4 5 6 these those least several multiple materials shapes"


class Unfit(Exception):
    pass


class Stock:
    """What the questions about all the graphs draw on."""

    def __init__(self, graphs: Sequence[Graph], lexicon: Lexicon) -> None:
        self.entries, self.meanings = lexicon.entries, lexicon.meanings
        self.names = [text for text, entry in self.entries.items() if entry.count]
        self.values = [text for text, entry in self.entries.items() if entry.sort]
        self.by_key = collections.defaultdict(list)
        for value in self.values:
            self.by_key[self.entries[value].key].append(value)
        self.synonyms = collections.defaultdict(list)
        for meant, words in written()["means"].items():
            self.synonyms[meant] = [word for word in words if word not in _PRONOUNS]
        self.relations = collections.Counter(x.name for graph in graphs for x in graph.edges)


_PRONOUNS = {"who", "he", "him", "she", "her", "they", "anyone", "anybody", "someone", "somebody"}


class Slots:
    """Each public method is a slot, and takes its argument and the variables."""

    def __init__(self, stock: Stock, graph: Graph, rng: random.Random) -> None:
        self.sentence, self._stock, self._graph, self._rng = Sentence(), stock, graph, rng
        self.rarities = [stock.entries[name].count ** -0.3 for name in graph.names]

    def fill(self, name: str, argument: str, bound: Bound) -> None:
        method = getattr(self, f"{name}_" if name in ("if", "in", "as", "with") else name)
        method(bound.get(argument, argument), bound)

    def pick(self, items: Sequence[Item]) -> Item:
        if not items:
            raise Unfit
        return self._rng.choice(items)

    def edge(self, edges: Sequence[Edge]) -> Edge:
        """Left and right are most of the edges, so common relations count for less."""
        self.pick(edges)
        rarity = self.rarities
        weights = [
            self._stock.relations[name] ** -0.5 * rarity[a] * rarity[b] for a, name, b in edges
        ]
        return self._rng.choices(edges, weights)[0]

    def _leaf(self, text: str, role: int) -> None:
        others = self._stock.synonyms[text]
        is_other = others and self._rng.random() < 0.3
        self.sentence.leaf(self.pick(others) if is_other else text, role)

    def _is_plural(self, index: int) -> bool:
        name = self._graph.names[index]
        return name == "people" or inflected(name, "NN") != name

    def _kinds(self, index: int) -> list[str]:
        name = self._graph.names[index]
        return [name, *self._stock.entries[name].kinds]

    def _noun(self, text: str, is_plural: bool) -> None:
        if self.sentence.coming.get("definiteness") == tags.SINGLE and is_plural:
            self.sentence.coming["definiteness"] = tags.DEFINITE
        self._leaf(text, tags.NAME)

    # Nouns

    def definite(self, _: str, bound: Bound) -> None:
        self.sentence.coming["definiteness"] = tags.SINGLE

    def meant(self, _: str, bound: Bound) -> None:
        self.sentence.coming["definiteness"] = tags.DEFINITE

    def name(self, index: int, bound: Bound) -> None:
        self._noun(self._graph.names[index], self._is_plural(index))

    def plural(self, index: int, bound: Bound) -> None:
        name = self.pick([self._graph.names[index]] * 2 + [self.pick(self._kinds(index))])
        is_person = name == "person" and self._rng.random() < 0.9
        self.sentence.leaf("people" if is_person else inflected(name, "NNS"), tags.NAME)

    def kind(self, index: int, bound: Bound) -> None:
        own = self._stock.meanings.get(self._graph.names[index])
        kind = self.pick([kind for kind in self._kinds(index)[1:] if kind != own])
        is_plural = self._is_plural(index) and self._rng.random() < 0.7
        self._noun(inflected(kind, "NNS") if is_plural else kind, is_plural)

    def compound(self, index: int, bound: Bound) -> None:
        first = self.pick([x for x in self._rng.sample(self._stock.names, 3) if " " not in x])
        if self._stock.entries[first].key:
            raise Unfit
        self._noun(f"{first} {self._graph.names[index]}", self._is_plural(index))

    def any(self, what: str, bound: Bound) -> None:
        if what == "value":
            self._leaf(self.pick(self._stock.values), tags.VALUE)
        else:
            name = self.pick(self._stock.names)
            self._noun(name, inflected(name, "NN") != name)

    def who(self, index: int, bound: Bound) -> None:
        self.pick([kind for kind in self._kinds(index) if kind == "person"])
        self.sentence.leaf("who", tags.NAME, definiteness=tags.DEFINITE)

    def pronoun(self, index: int, bound: Bound) -> None:
        forms = {"man": "he", "boy": "he", "woman": "she", "girl": "she", "person": "they"}
        word = self.pick([forms[kind] for kind in self._kinds(index) if kind in forms][:1])
        word = self.pick([word] * 3 + [{"he": "him", "she": "her"}.get(word, word)])
        self.sentence.open()
        self.sentence.leaf(word, tags.NAME, definiteness=tags.DEFINITE)
        self.sentence.close()

    def scene(self, _: str, bound: Bound) -> None:
        self._leaf(bound["value"], tags.NAME)

    # Values

    def value(self, index: int, bound: Bound) -> None:
        own = self._graph.values[index] or self._stock.by_key["color"]
        is_own = self._rng.random() < 0.75
        self._leaf(self.pick(own if is_own else self._stock.values), tags.VALUE)

    def material(self, _: int, bound: Bound) -> None:
        self._leaf(self.pick(self._stock.by_key["material"]), tags.VALUE)

    def color(self, _: str, bound: Bound) -> None:
        self._leaf(self.pick(self._stock.by_key["color"]), tags.VALUE)

    def action(self, _: str, bound: Bound) -> None:
        self._leaf(self.pick(self._stock.by_key[self.pick(["pose", "activity"])]), tags.VALUE)

    def place(self, _: int, bound: Bound) -> None:
        usual = "left left left right right right top bottom middle center foreground background"
        self.sentence.leaf(self.pick(usual.split()), tags.VALUE)

    def rival(self, _: str, bound: Bound) -> None:
        self._leaf(self.pick(self._stock.by_key[bound["key"]]), tags.VALUE)

    def negate(self, _: str, bound: Bound) -> None:
        self.sentence.coming["is_negated"] = True

    # Relations

    def out(self, index: int, bound: Bound) -> None:
        edge = self.edge([x for x in self._graph.edges if x.subject == index])
        bound |= {"r": edge.name, "n": edge.object}

    def in_(self, index: int, bound: Bound) -> None:
        edge = self.edge([x for x in self._graph.edges if x.object == index])
        bound |= {"r": edge.name, "n": edge.subject}

    def owner(self, index: int, bound: Bound) -> None:
        edges, owning = self._graph.edges, written()["alike"]["with"]
        owners = [x.subject for x in edges if x.object == index and x.name in owning]
        owners += [x.object for x in edges if x.subject == index and x.name == "of"]
        bound |= {"r": "'s", "n": self.pick(owners)}

    def as_(self, name: str, bound: Bound) -> None:
        bound["r"] = name.replace("_", " ")

    def with_(self, _: str, bound: Bound) -> None:
        """Only for a relation that "with" could stand for."""
        self.pick([x for x in written()["alike"]["with"] if x == bound["r"]])
        bound["r"] = "with"

    def _relate(self, text: str, name: str, is_converse: bool = False) -> None:
        self.sentence.leaf(text, tags.RELATION, relation=(name, is_converse))

    def rel(self, _: str, bound: Bound) -> None:
        name, words = bound["r"], self.sentence.words
        converses = [x for x in written()["converses"] if name == "on" and x != "of"]
        if name == "with" and words and words[-1].text == "without":
            self.sentence.mark(1, tags.RELATION, relation=(name, False))
        elif converses and "answer" not in bound and self._rng.random() < 0.15:
            name = self.pick(converses)
            self._relate(self.pick(written()["converses"][name]), name, is_converse=True)
        else:
            self._relate(self._spoken(name), name)

    def _spoken(self, name: str) -> str:
        verb, _, rest = name.partition(" ")
        others = written()["relations"]
        if verb.endswith("ing") and rest in others:
            return f"{verb} {self.pick(others[rest]).replace('*', '')}"
        said, chance = self.pick(others.get(name, [name])), self._rng.random()
        if chance < 0.12 and name not in ("of", "with", "'s") and not verb.endswith(("ing", "ed")):
            return f"{self.pick(written()['postures'])} {said.replace('*', '')}"
        is_free = chance > 0.9 and name not in ("of", "'s") and not name.startswith("to the")
        return self.pick(written()["verbs"]) if is_free else said

    def _verb(self, tag: str, bound: Bound) -> None:
        self.pick([x for x in bound["r"].split()[:1] if x.endswith("ing")])
        self._relate(inflected(self._spoken(bound["r"]), tag, 0), bound["r"])

    def rels(self, _: str, bound: Bound) -> None:
        self._verb(self.pick(["VBZ"] * 3 + ["VB"]), bound)

    def base(self, _: str, bound: Bound) -> None:
        self._verb("VB", bound)

    def fronted(self, _: str, bound: Bound) -> None:
        """In "on what is the cat sitting", the preposition is silent and the verb `stranded`."""
        self.sentence.say(self.pick(bound["r"].split()[1:] if "ing " in bound["r"] else []))

    def belonging(self, _: str, bound: Bound) -> None:
        self._relate(self.pick(["of", "of", "on"]), "'s", is_converse=True)

    def stranded(self, _: str, bound: Bound) -> None:
        self._relate(bound["r"].split()[0], bound["r"])

    def located(self, _: str, bound: Bound) -> None:
        verb, _, rest = bound["r"].partition(" ")
        self.pick([x for x in PREPOSITIONS if x == rest])
        self._relate(self.pick([verb, verb, bound["r"]]), bound["r"])

    def where(self, _: str, bound: Bound) -> None:
        self._relate("where", "at", is_converse=True)

    def compared(self, _: str, bound: Bound) -> None:
        name = self.pick(list(COMPARISONS))
        self._relate(f"{self.pick(COMPARISONS[name].split(', '))} than", name)

    # Silent words

    def if_(self, key: str, bound: Bound) -> None:
        keys = {"pose": "activity", "sport activity": "activity"}
        if keys.get(bound["key"], bound["key"]) != key.replace("_", " "):
            raise Unfit

    def key(self, _: str, bound: Bound) -> None:
        self.sentence.say(bound["key"])

    def keys(self, _: str, bound: Bound) -> None:
        self.sentence.say(f"{bound['key']}s")

    def how(self, _: str, bound: Bound) -> None:
        self.sentence.say(self.pick(written()["asking"].get(bound["key"], [])))

    def be(self, index: int, bound: Bound) -> None:
        self.sentence.say("are" if self._is_plural(index) else "is")

    def this(self, index: int, bound: Bound) -> None:
        forms = ("these", "those") if self._is_plural(index) else ("this", "that")
        self.sentence.say(self.pick(forms))

    def amount(self, _: str, bound: Bound) -> None:
        number, every = self._rng.randint(1, 6), range(tags.MOST_COUNTED + 1)
        said = self.pick([str(number), _NUMBERS[number - 1]])
        exact = [(f"{x} {said}", [number]) for x in ("", "", "", "exactly", "only", "just")]
        text, self.sentence.counts = self.pick(
            [
                *exact,
                (f"at least {said}", every[number:]),
                (f"{said} or more", every[number:]),
                (f"{self.pick(['more than', 'over'])} {said}", every[number + 1 :]),
                (f"{self.pick(['fewer', 'less'])} than {said}", every[:number]),
                (f"at most {said}", every[: number + 1]),
                (self.pick(["several", "multiple"]), every[2:]),
            ]
        )
        self.sentence.say(text)

    def mention(self, _: str, bound: Bound) -> None:
        self.sentence.say(self.pick(self.pick([self._graph.names, self._stock.names])))

    def ancestry(self, _: str, bound: Bound) -> None:
        self.sentence.say(self.pick(written()["ancestry"]))

    def stranger(self, _: str, bound: Bound) -> None:
        """A word that the model does not know."""
        self.sentence.say("".join(self._rng.choices(string.ascii_lowercase, k=6)))
