"""Samples worded questions with balanced answers from a list of families."""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np

from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.families import Family
from glt_tf.tasks.clevr.generator.meanings import Choices, Count, Draw, Query, program_of
from glt_tf.tasks.clevr.generator.scenes import SceneBatch
from glt_tf.tasks.clevr.generator.wording import CLEVR_LEXICON, Lexicon, Wording, close_gaps
from glt_tf.tasks.clevr.programs import Step


@dataclasses.dataclass(frozen=True)
class Sample:
    """Questions of one family."""

    family: Family
    choices: Choices
    words: np.ndarray  # [questions, words], indices into Wording.words
    answers: np.ndarray  # [questions], indices into world.ANSWERS

    def program(self, row: int) -> list[Step]:
        return program_of(self.family.meaning, self.choices, row)


class QuestionGenerator:
    """Draws questions by the weights of family names, and within a family evenly over answers."""

    def __init__(self, families: Sequence[Family], lexicon: Lexicon = CLEVR_LEXICON) -> None:
        self.families = tuple(families)
        self.wording = Wording((family.pattern for family in families), lexicon)
        namesakes = collections.Counter(family.name for family in families)
        total = sum({family.name: family.weight for family in families}.values())
        self._shares = np.array([f.weight / namesakes[f.name] / total for f in families])

    def sample(self, rng: np.random.Generator, scenes: SceneBatch, count: int) -> list[Sample]:
        """`count` questions about `scenes`, grouped by family."""
        # Evenly spaced points with one random offset: every quota is within one of its share.
        edges = np.floor(np.cumsum(self._shares[:-1]) * count + rng.random()).astype(int)
        quotas = np.diff([0, *edges, count])
        return [
            self._sample_family(rng, scenes, family, quota)
            for family, quota in zip(self.families, quotas, strict=True)
            if quota
        ]

    def _sample_family(
        self, rng: np.random.Generator, scenes: SceneBatch, family: Family, quota: int
    ) -> Sample:
        parts, answers = [], np.zeros(0, int)
        wanted = max(quota, 12)  # Even one question needs a few candidates to be balanced among.
        tried = supply = 0
        while supply < wanted:
            if tried > 10_000 * wanted:
                raise ValueError(f"the scenes allow too few questions of the family {family.name}")
            missing = (wanted - supply) * (tried + 4) / (supply + 2)
            draw = Draw(rng, scenes, int(min(missing * 1.1, 20 * wanted)) + 20)
            drawn = family.meaning.sample(draw)
            parts.append(draw.choices.take(draw.valid))
            answers = np.concatenate([answers, drawn[draw.valid]])
            tried += draw.count
            supply = _balanced_supply(family, answers)
        rows = _balance(rng, answers, quota)
        choices = _join(parts).take(rows)
        words = close_gaps(self.wording.render(rng, family.pattern, choices))
        return Sample(family, choices, words, answers[rows])


def _balanced_supply(family: Family, answers: np.ndarray) -> int:
    """How many questions can be kept from candidates with these answers."""
    meaning = family.meaning
    kinds = len(world.ATTRIBUTES[meaning.attribute]) if isinstance(meaning, Query) else 2
    kinds = getattr(meaning, "kinds", kinds)
    if isinstance(meaning, Count) or not kinds:
        return len(answers) // 3  # High counts are too rare to level: the low ones come out even.
    tallies = np.sort(np.bincount(answers, minlength=kinds))
    return kinds * int(tallies[-kinds])


def _balance(rng: np.random.Generator, answers: np.ndarray, quota: int) -> np.ndarray:
    """Picks `quota` rows by taking one of each answer in turn."""
    order = np.argsort(answers, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(answers[order], answers[order])
    return order[np.argpartition(turn + rng.random(len(order)), quota - 1)[:quota]]


def _join(parts: Sequence[Choices]) -> Choices:
    return Choices(
        np.concatenate([part.scene for part in parts]),
        {slot: np.concatenate([p.filters[slot] for p in parts]) for slot in parts[0].filters},
        {slot: np.concatenate([p.relations[slot] for p in parts]) for slot in parts[0].relations},
    )
