"""Finds out what a model sees in a scene, by asking it to count."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from glt_tf.core.tree import DENOTED
from glt_tf.data.probes import Probe, Probed, Prober, Word, plain
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.wording import pluralize
from glt_tf.tasks.clevr.phrases import NOUNS

SIDES = {"left": "left of", "right": "right of", "front": "in front of", "back": "behind"}


def counting(phrase: Sequence[Word]) -> Probe:
    """The question whose denotation is that of a noun phrase without its article."""
    words = [word for word in phrase if word.text not in ("other", "only")]
    noun = next(index for index, word in enumerate(words) if word.text in NOUNS)
    if noun + 1 < len(words) and words[noun + 1].text in NOUNS:  # "square object"
        noun += 1
    rest = words[noun + 1 :]
    if rest and rest[0].text in ("that", "which", "with"):
        rest = rest[1:]
    rest = [Word("have") if word.text == "has" else word for word in rest]
    return (*plain("how many"), *words[:noun], Word(pluralize(words[noun].text)), *rest)


class ProbedScene:
    """One scene as the model sees it. Each probe is run once."""

    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        self._known: dict[Probe, Probed] = {}

    def run(self, probes: Sequence[Probe]) -> list[Probed]:
        if new := [probe for probe in dict.fromkeys(probes) if probe not in self._known]:
            self._known.update(zip(new, self._prober(new), strict=True))
        return [self._known[probe] for probe in probes]

    def members(self, phrases: Sequence[Sequence[Word]]) -> list[list[int]]:
        """The objects that each noun phrase denotes."""
        probed = self.run(list(map(counting, phrases)))
        return [np.flatnonzero(each.denotation >= DENOTED).tolist() for each in probed]

    @cached_property
    def attributes(self) -> dict[str, list[str]]:
        """For each attribute, the value whose word fits each object best."""
        probes = {
            value: counting(plain(value if value in NOUNS else f"{value} thing"))
            for values in world.ATTRIBUTES.values()
            for value in values
        }
        fits = dict(zip(probes, self.run(list(probes.values())), strict=True))
        return {
            name: [values[i] for i in np.argmax([fits[v].denotation for v in values], axis=0)]
            for name, values in world.ATTRIBUTES.items()
        }

    def pointing_at(self, index: int) -> Word:
        """A noun that denotes this object alone."""
        return Word(self.attributes["shape"][index], index)

    def ranked(self, objects: Sequence[int], side: str) -> list[int]:
        """From the one furthest to `side`, which has the fewest others beyond it."""
        beyond = plain(f"thing {SIDES[side]} the")
        probed = self.run([counting((*beyond, self.pointing_at(index))) for index in objects])
        counts = [each.denotation[list(objects)].sum() for each in probed]
        return [objects[place] for place in np.argsort(counts, kind="stable")]
