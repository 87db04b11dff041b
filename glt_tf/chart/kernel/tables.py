"""The kernel's working memory, reused from one batch to the next."""

import math
import threading
from typing import NamedTuple

import numpy as np

from glt_tf.chart.kernel.inputs import NUM_BLOCKS, NUM_GATES, TEXT_BLOCKS
from glt_tf.chart.kernel.layout import Layout
from glt_tf.chart.kernel.simd import as_table

# The rows of `denotations[span]`.
OWN, FROM_LEFT, FROM_RIGHT, VISUAL = range(4)


class Chart(NamedTuple):
    """What the forward pass computes. "Rows" are `simd` tables."""

    vectors: np.ndarray  # rows [spans, 1]: h, after dropout
    mixed: np.ndarray  # rows [spans, 1]: the standardised splits, mixed by alpha
    projected: np.ndarray  # rows [spans, NUM_BLOCKS]
    anchors: np.ndarray  # rows [spans, 1]: FF_R's hidden layer
    keys: np.ndarray  # rows [spans, 1]
    gates: np.ndarray  # [spans * NUM_GATES]; SKIP's and the modules' are probabilities
    denotations: np.ndarray  # [spans, 4, objects]; for a word, VISUAL holds its own grounding
    alpha: np.ndarray  # [splits]
    beta: np.ndarray  # [splits], the left child's share
    score: np.ndarray  # [splits], without noise
    mean: np.ndarray  # [splits]
    precision: np.ndarray  # [splits], one over the standard deviation
    splits: np.ndarray  # rows [widest, 1]: the current span's standardised splits


class ChartGradients(NamedTuple):
    """The loss's gradient with respect to the chart's entries."""

    vectors: np.ndarray
    projected: np.ndarray
    anchors: np.ndarray
    keys: np.ndarray
    gates: np.ndarray  # with respect to the logits
    denotations: np.ndarray
    roots: np.ndarray  # rows [questions, 1]: from the answer head


class Workspace(threading.local):
    """Each thread's own tables. Fresh memory for each batch would cost more in page faults."""

    def __init__(self, hidden: int) -> None:
        self._hidden = hidden
        self._buffers: dict[str, np.ndarray] = {}

    def chart(self, layout: Layout, objects: int) -> Chart:
        spans, splits = len(layout.width), len(layout.left)
        return Chart(
            self._rows("vectors", spans),
            self._rows("mixed", spans),
            self._rows("projected", spans, _blocks(layout)),
            self._rows("anchors", spans),
            self._rows("keys", spans),
            self._floats("gates", spans * NUM_GATES),
            self._floats("denotations", spans, 4, objects),
            self._floats("alpha", splits),
            self._floats("beta", splits),
            self._floats("score", splits),
            self._floats("mean", splits),
            self._floats("precision", splits),
            self._rows("splits", len(layout.levels)),
        )

    def gradients(self, layout: Layout, objects: int) -> ChartGradients:
        """Tables that the backward pass adds to are zeroed; it overwrites the others."""
        spans = len(layout.width)
        gradients = ChartGradients(
            self._rows("d_vectors", spans),
            self._rows("d_projected", spans, _blocks(layout)),
            self._rows("d_anchors", spans),
            self._rows("d_keys", spans),
            self._floats("d_gates", spans * NUM_GATES),
            self._floats("d_denotations", spans, 4, objects),
            self._rows("d_roots", len(layout.root)),
        )
        for table in (
            gradients.projected,
            gradients.gates,
            gradients.denotations,
        ):
            table.view(np.uint8).fill(0)
        return gradients

    def _rows(self, name: str, count: int, blocks: int = 1) -> np.ndarray:
        return as_table(self._floats(name, count, blocks * self._hidden), self._hidden)

    def _floats(self, name: str, *shape: int) -> np.ndarray:
        size = math.prod(shape)
        if name not in self._buffers or len(self._buffers[name]) < size:
            raw = np.empty(size + size // 4 + 16, np.float32)
            self._buffers[name] = raw[-raw.ctypes.data % 64 // 4 :]  # on a cache line
        return self._buffers[name][:size].reshape(shape)


def _blocks(layout: Layout) -> int:
    return NUM_BLOCKS if layout.variant.grounded else TEXT_BLOCKS
