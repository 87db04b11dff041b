"""From the model's outputs for one question to its answer and its tree."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from glt_tf.core.answer import Answer
from glt_tf.core.tree import Node
from glt_tf.data.probes import Probe
from glt_tf.explain.tree import best_tree
from glt_tf.layers import MODULES
from glt_tf.tasks.photos import tags

_MODULES = (*MODULES, "RELATE", "RELATE_BACK")
_FAINT = 0.3  # A span's chances are divided by their greatest, or by this if it is greater.


class Leaf(NamedTuple):
    place: int
    length: int
    role: int
    definiteness: int
    first: int  # of a definite noun's phrase
    last: int


class Reading:
    """One row of the outputs, for the words of `probe`."""

    def __init__(self, probe: Probe, outputs: Mapping[str, np.ndarray]) -> None:
        self.words, self.outputs = [word.text for word in probe], outputs
        self.name = str(outputs["reading"])
        self.leaves = [Leaf(*row) for row in outputs["leaves"].tolist() if row[2]]

    @property
    def root(self) -> np.ndarray:
        return np.asarray(self.outputs["denotations"][len(self.leaves) - 1, 0])

    def answer(self) -> Answer:
        """With the best guess for a question that is declined, if it is one that has an answer."""
        said, declined, error = (
            str(self.outputs[x]) or None for x in ("answer", "declined", "error")
        )
        confidence = float(self.outputs["confidence"]) if said else None
        return Answer(said, confidence, declined=declined, error=error)

    def tree(self) -> Node:
        """Its root is the reading. Words that are no leaves go with the next one."""
        cuts = [0, *(leaf.place + leaf.length for leaf in self.leaves[:-1]), len(self.words)]
        leaves = [" ".join(self.words[start:end]) for start, end in itertools.pairwise(cuts)]
        sets = self.outputs["denotations"]
        sets = sets / np.maximum(sets.max(axis=2, keepdims=True), _FAINT)
        for place, leaf in enumerate(self.leaves):
            sets[0, place] = 1 if leaf.role == tags.ANY else sets[0, place]
        top = best_tree(leaves, self.outputs["splits"], self.outputs["modules"], sets, _MODULES)
        module = "DECLINE" if self.name in tags.REASONS else self.name.upper()
        lit = top.denotation
        if self.name in ("count", "reaches"):
            lit = tuple(self.outputs["counted"].tolist())
        elif self.name in ("name", "value"):
            lit = tuple((self.outputs["pointed"] / self.outputs["pointed"].max()).tolist())
        return Node(top.text, module, 1.0, 1.0, lit, (top,))
