"""Turns a wording pattern and the sampled choices into words, for many questions at once.

Patterns are words, `(one | of these)`, `[optional words]`, and slots: `<1>` is the noun phrase of
slot 1, `<1s>` its plural, `<1a>` its attributes without a noun, and `<R1>` the relation whose
anchor is slot 1.
"""

import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.meanings import Choices

# A pattern is a list of alternatives. Each is a list of words, slots and nested patterns.
Pattern = list[list["str | Pattern"]]

_RELATION_PATTERNS = {
    "left": "left of | to the left of | on the left side of",
    "right": "right of | to the right of | on the right side of",
    "front": "in front of",
    "behind": "behind",
}
_SLOT = re.compile(r"<(R?)(\d)([sa]?)>")
_PIECE = re.compile(r"<\w+>|\w+|\S")


@dataclasses.dataclass(frozen=True)
class Lexicon:
    """The words for each attribute value, and for "thing". An entry may have several words.

    Attributes:
        synonyms: A value that is not listed has only its own name.
        columns: Synonyms come equally often if their number divides this.
        shape_adjectives: For `<1a>`.
    """

    synonyms: Mapping[str, tuple[str, ...]]
    columns: int = 6
    shape_adjectives: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)

    def says(self, value: str) -> tuple[str, ...]:
        return self.synonyms.get(value, (value,))


CLEVR_LEXICON = Lexicon(world.SYNONYMS)


@functools.cache
def parse(text: str) -> Pattern:
    return _parse_until(iter(_PIECE.findall(text)), closer=None)


def _parse_until(pieces: Iterator[str], closer: str | None) -> Pattern:
    alternatives: Pattern = [[]]
    for piece in pieces:
        if piece == closer:
            return alternatives
        if piece == "|":
            alternatives.append([])
        elif piece == "(":
            alternatives[-1].append(_parse_until(pieces, ")"))
        elif piece == "[":
            alternatives[-1].append([[_parse_until(pieces, "]")], []])
        elif piece in ")]":
            raise ValueError(f"unexpected {piece!r} in a wording pattern")
        else:
            alternatives[-1].append(piece)
    if closer is not None:
        raise ValueError(f"a wording pattern lacks a closing {closer!r}")
    return alternatives


class Wording:
    """Words questions as rows of indices into `words`, where 0 is no word."""

    def __init__(self, patterns: Iterable[str], lexicon: Lexicon = CLEVR_LEXICON) -> None:
        text = " ".join([*patterns, *_RELATION_PATTERNS.values()])
        literal = re.findall(r"\w+|[;?]", _SLOT.sub(" ", text))
        size, color, material, shape = world.ATTRIBUTES.values()
        # UNNAMED is -1, so each list ends with what is said for an attribute left out.
        adjectives = [[*map(lexicon.says, names), ("",)] for names in (size, color, material)]
        singular = [lexicon.says(noun) for noun in (*shape, "thing")]
        plural = [tuple(map(pluralize, nouns)) for nouns in singular]
        predicative = [lexicon.shape_adjectives.get(noun, ("",)) for noun in (*shape, "thing")]
        groups = [*adjectives, singular, plural, predicative]
        described = [w for group in groups for said in group for w in " ".join(said).split()]
        self.words = ("", *sorted({*literal, *described}))
        self._index = {word: np.int16(index) for index, word in enumerate(self.words)}
        self._synonym_columns = lexicon.columns
        self._tables = list(map(self._table, groups))

    def _table(self, group: Sequence[Sequence[str]]) -> np.ndarray:
        """[values, synonym columns, words]"""
        width = max(len(entry.split(" ")) for said in group for entry in said)
        table = np.zeros((len(group), self._synonym_columns, width), np.int16)
        for value, column in np.ndindex(table.shape[:2]):
            words = group[value][column % len(group[value])].split()
            table[value, column, : len(words)] = [self._index[word] for word in words]
        return table

    def render(self, rng: np.random.Generator, pattern: str, choices: Choices) -> np.ndarray:
        """Word indices with gaps. [questions, columns]"""
        everyone = np.ones(len(choices.scene), bool)
        return np.stack(list(self._columns(rng, parse(pattern), choices, everyone, {})), axis=1)

    def text(self, row: Sequence[int] | np.ndarray) -> str:
        sentence = " ".join(self.words[index] for index in row if index)
        return re.sub(r" ([;?])", r"\1", sentence).capitalize()

    def _columns(
        self,
        rng: np.random.Generator,
        pattern: Pattern,
        choices: Choices,
        active: np.ndarray,
        slots: dict[str, list[np.ndarray]],
    ) -> Iterator[np.ndarray]:
        chosen = rng.integers(len(pattern), size=len(active)) if len(pattern) > 1 else 0
        for index, alternative in enumerate(pattern):
            rows = active & (chosen == index)
            for item in alternative:
                if isinstance(item, list):
                    yield from self._columns(rng, item, choices, rows, slots)
                elif item in self._index:
                    yield rows * self._index[item]
                else:
                    if item not in slots:
                        slots[item] = list(self._fill(rng, item, choices))
                    yield from (rows * column for column in slots[item])

    def _fill(self, rng: np.random.Generator, slot: str, choices: Choices) -> Iterator[np.ndarray]:
        match = _SLOT.fullmatch(slot)
        if match is None:
            raise ValueError(f"{slot!r} is neither a known word nor a slot")
        is_relation, number, form = match.groups()
        if is_relation:
            relation = choices.relations[int(number)]
            columns = [
                column
                for index, name in enumerate(world.RELATIONS)
                for column in self._columns(
                    rng, parse(_RELATION_PATTERNS[name]), choices, relation == index, {}
                )
            ]
            yield from close_gaps(np.stack(columns, axis=1)).T
        else:
            values = choices.filters[int(number)]
            synonym = rng.integers(self._synonym_columns, size=values.shape)
            tables = [*self._tables[:3], self._tables[3 + ("", "s", "a").index(form)]]
            for column, table in enumerate(tables):
                yield from table[values[:, column], synonym[:, column]].T


def close_gaps(rows: np.ndarray) -> np.ndarray:
    """Moves each row's non-zero entries to its front, and drops the columns left empty."""
    present = rows != 0
    lengths = present.sum(axis=1)
    packed = np.zeros((len(rows), lengths.max(initial=1)), rows.dtype)
    packed[np.arange(packed.shape[1]) < lengths[:, None]] = rows[present]
    return packed


def pluralize(noun: str) -> str:
    return noun + ("es" if noun.endswith("x") else "s")
