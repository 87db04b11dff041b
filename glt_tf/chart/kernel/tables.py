"""The kernel's working memory, reused from one batch to the next."""

import itertools
import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glt_tf.chart.kernel.inputs import NUM_GATES, TEXT_BLOCKS, ChartWeights, HeadWeights
from glt_tf.chart.kernel.layout import Layout
from glt_tf.chart.kernel.simd import as_table

# The rows of `Sets.denotations[span]`.
KINDS = 4
OWN, FROM_LEFT, FROM_RIGHT, VISUAL = range(KINDS)
# The blocks of `Sets.contexts`.
FOR_OBJECTS, FOR_ANCHOR = range(2)
LANES = 16  # objects in a row of `Sets.runs`
_LINE = 16  # floats in a cache line


class Text(NamedTuple):
    """What the forward pass computes for each phrase. "Rows" are `simd` tables."""

    vectors: np.ndarray  # rows [phrases, 1]: h, after dropout
    mixed: np.ndarray  # rows [phrases, 1]: the standardised splits, mixed by alpha
    projected: np.ndarray  # rows [phrases, TEXT_BLOCKS]; a side that no split needs holds junk
    gates: np.ndarray  # [phrases * NUM_GATES]; SKIP's and the modules' are probabilities
    alpha: np.ndarray  # [splits]
    beta: np.ndarray  # [splits], the left child's share
    score: np.ndarray  # [splits], without noise
    mean: np.ndarray  # [splits]
    precision: np.ndarray  # [splits], one over the standard deviation
    splits: np.ndarray  # rows [widest, 1]: the current phrase's standardised splits


class Needs(NamedTuple):
    """What can affect the answer. VISUAL's tables have rows only for what needs it."""

    chance: np.ndarray  # [spans], of being in the tree; 0 if that is negligible
    phrase_chance: np.ndarray  # [phrases], the sum of its spans'
    visual_row: np.ndarray  # [spans], in `Sets.anchors` and `Sets.keys`, or NONE
    visual_levels: np.ndarray  # [groups * levels + 1], where each level's rows start
    context_row: np.ndarray  # [phrases], in `Sets.vectors` and `Sets.contexts`, or NONE


class Sets(NamedTuple):
    """What the forward pass computes about the objects. Their gradients have the same form."""

    vectors: np.ndarray  # rows [contexts, 1]: copies of h
    contexts: np.ndarray  # rows [contexts, 2]: h's share of VISUAL's two first layers
    anchors: np.ndarray  # rows [visuals, 1]: FF_R's hidden layer
    keys: np.ndarray  # rows [visuals, 1]
    denotations: np.ndarray  # [spans, KINDS, runs * LANES]; a word's VISUAL is its own grounding
    runs: np.ndarray  # rows [spans * KINDS, runs]: the same memory, LANES objects at a time
    slots: int  # the objects that each scene has room for


class Head(NamedTuple):
    """What the answer head computes. Its gradients have the same form."""

    rows: np.ndarray  # rows [questions, 3]: the root's h, its objects, left's less right's
    inputs: np.ndarray  # [questions, 3H + 4]: two of those, three counts, a gap, the third's size
    hidden: np.ndarray  # [questions, head size]
    slope: np.ndarray  # [questions, head size], of the activation
    logits: np.ndarray  # [questions, answers]


class TextGradients(NamedTuple):
    """The loss's gradient with respect to `Text`'s entries."""

    vectors: np.ndarray
    projected: np.ndarray
    gates: np.ndarray  # with respect to the logits
    alpha: np.ndarray  # only what comes through the denotations
    score: np.ndarray  # only what comes from the losses on trees


class Forward(NamedTuple):
    """A forward pass over some questions. The backward pass reads it too."""

    layout: Layout
    weights: ChartWeights  # as `simd` tables
    text: Text
    needs: Needs
    sets: Sets


class Gradients(NamedTuple):
    """What the backward pass adds to."""

    weights: ChartWeights
    text: TextGradients
    sets: Sets


def aligned_zeros(shapes: Sequence[tuple[int, ...]]) -> list[np.ndarray]:
    """Arrays of floats that each start on a cache line, so that no load straddles two."""
    sizes = [math.prod(shape) for shape in shapes]
    starts = [0, *itertools.accumulate(size + -size % _LINE for size in sizes)]
    memory = np.zeros(starts.pop() + _LINE, np.float32)
    memory = memory[-memory.ctypes.data // memory.itemsize % _LINE :]
    return [
        memory[start : start + size].reshape(shape)
        for start, size, shape in zip(starts, sizes, shapes, strict=True)
    ]


def aligned_copies(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    copies = aligned_zeros([array.shape for array in arrays])
    for copy, array in zip(copies, arrays, strict=True):
        copy[...] = array
    return copies


class Workspace(threading.local):
    """Each thread's own tables. Fresh memory for each batch would cost more in page faults."""

    def __init__(self, hidden: int) -> None:
        self._hidden = hidden
        self._buffers: dict[str, np.ndarray] = {}

    def text(self, layout: Layout) -> Text:
        phrases, splits = len(layout.phrases.width), len(layout.phrases.left)
        return Text(
            self._rows("vectors", phrases),
            self._rows("mixed", phrases),
            self._rows("projected", phrases, TEXT_BLOCKS),
            self.floats("gates", phrases * NUM_GATES),
            self.floats("alpha", splits),
            self.floats("beta", splits),
            self.floats("score", splits),
            self.floats("mean", splits),
            self.floats("precision", splits),
            self._rows("splits", len(layout.spans.levels)),
        )

    def sets(self, needs: Needs, objects: int, name: str = "sets") -> Sets:
        contexts, visuals = int(needs.context_row.max()) + 1, int(needs.visual_levels[-1])
        padded = self.floats(
            f"{name}.denotations", len(needs.chance), KINDS, objects + -objects % LANES
        )
        return Sets(
            self._rows(f"{name}.vectors", contexts),
            self._rows(f"{name}.contexts", contexts, 2),
            self._rows(f"{name}.anchors", visuals),
            self._rows(f"{name}.keys", visuals),
            padded,
            as_table(padded, LANES),
            objects,
        )

    def head(self, questions: int, weights: HeadWeights) -> Head:
        """All zero, and in memory of its own."""
        size, answers = weights.logits_kernel.shape
        widths = 3 * self._hidden, 3 * self._hidden + 4, size, size, answers
        rows, *others = aligned_zeros([(questions, width) for width in widths])
        return Head(as_table(rows, self._hidden), *others)

    def gradients(self, forward: Forward, d_weights: ChartWeights) -> Gradients:
        """Zeros, but for the anchors and keys, which are written before they are read."""
        text = forward.text
        d_text = TextGradients(
            self._rows("d_vectors", len(text.vectors)),
            self._rows("d_projected", len(text.vectors), TEXT_BLOCKS),
            self.floats("d_gates", len(text.gates)),
            self.floats("d_alpha", len(text.alpha)),
            self.floats("d_score", len(text.alpha)),
        )
        d_sets = self.sets(forward.needs, forward.sets.slots, "d_sets")
        for table in (*d_text, d_sets.vectors, d_sets.contexts, d_sets.denotations):
            table.view(np.uint8).fill(0)
        return Gradients(d_weights, d_text, d_sets)

    def _rows(self, name: str, count: int, blocks: int = 1) -> np.ndarray:
        return as_table(self.floats(name, count, blocks * self._hidden), self._hidden)

    def floats(self, name: str, *shape: int) -> np.ndarray:
        size = math.prod(shape)
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers[name] = aligned_zeros([(size + size // 4,)])[0]
        return self._buffers[name][:size].reshape(shape)
