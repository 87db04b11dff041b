"""Runs the kernel on all cores: each thread takes a few questions from words to gradients."""

import concurrent.futures
import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  # Loads the BLAS that Numba calls, so that it can be limited.
import threadpoolctl

from glt_tf.chart.kernel.backward import backpropagate
from glt_tf.chart.kernel.forward import fill_chart
from glt_tf.chart.kernel.head import HeadPass
from glt_tf.chart.kernel.inputs import TEXT_BLOCKS, ChartWeights, HeadWeights, Variant
from glt_tf.chart.kernel.layout import Layout, lay_out
from glt_tf.chart.kernel.simd import as_table
from glt_tf.chart.kernel.tables import VISUAL, Chart, Workspace
from glt_tf.chart.regularizers import Regularizers
from glt_tf.core.runtime import available_cores

Result = TypeVar("Result")

# Enough spans for efficient matrix products, few enough to stay near the cache.
SPANS_PER_PIECE = 4400
_NOT_TABLES = {"word_gates", "word_bias", "gate_bias", "offset_bias", "projection", "key_kernel"}


class Kernel:
    """GLT's chart and answer head on NumPy arrays.

    `tokens` is [questions, sentences, words] with 0 for padding, and `num_objects` is [questions].

    Args:
        hidden_size: H.
        activation: The chart's, "relu" or "gelu".
        head_activation: "gelu" or "tanh".
        threads: By default, one for each core that this process may use.
        variant: Any departure from the equations.
    """

    def __init__(
        self,
        hidden_size: int,
        activation: str,
        head_activation: str,
        threads: int | None = None,
        variant: Variant = Variant(),
    ) -> None:
        self._variant = variant
        self._hidden = hidden_size
        self._gelu = activation == "gelu"
        self._head_activation = head_activation
        self._threads = threads or available_cores()
        self._pool = concurrent.futures.ThreadPoolExecutor(self._threads, "glt-kernel")
        self._blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
        self._workspace = Workspace(hidden_size)

    def logits(
        self, weights: ChartWeights, head: HeadWeights, tokens: np.ndarray, num_objects: np.ndarray
    ) -> np.ndarray:
        """[questions, answers]"""
        _check(weights, tokens, num_objects, self._variant)
        weights = self._needed(weights)
        seeds = np.zeros(len(tokens), np.uint64)

        def run(rows: slice) -> np.ndarray:
            layout = lay_out(tokens[rows], num_objects[rows], seeds[rows], self._variant)
            piece = weights._replace(objects=weights.objects[rows])
            return self._forward(layout, piece, head, Regularizers())[1].logits

        return np.concatenate(self._for_pieces(run, tokens))

    def gradients(
        self,
        weights: ChartWeights,
        head: HeadWeights,
        tokens: np.ndarray,
        num_objects: np.ndarray,
        answers: np.ndarray,
        regularizers: Regularizers,
        seed: int,
        first_row: int = 0,
    ) -> tuple[np.ndarray, ChartWeights, HeadWeights]:
        """The logits, and the gradients of the mean loss for `answers` [questions].

        A shard of a batch gets the noise of its own rows, which start at `first_row`.
        """
        columns = weights.projection.shape[1]
        _check(weights, tokens, num_objects, self._variant)
        weights = self._needed(weights)
        seeds = np.random.SeedSequence(seed).generate_state(first_row + len(tokens), np.uint64)
        seeds = seeds[first_row:]
        *rates, modifiers = regularizers
        regularizers = Regularizers(*np.array(rates, float).tolist())  # one type, to compile once
        d_objects = np.zeros_like(weights.objects)
        scale = 1 / len(tokens)
        regularizers = regularizers._replace(right_branching=scale * regularizers.right_branching)

        def run(rows: slice) -> tuple[np.ndarray, list[np.ndarray]]:
            layout = lay_out(tokens[rows], num_objects[rows], seeds[rows], self._variant, modifiers)
            piece = weights._replace(objects=weights.objects[rows])
            chart, head_pass = self._forward(layout, piece, head, regularizers)
            d_head, d_roots, d_sets, d_pooled = head_pass.backward(answers[rows], scale)
            d_piece = ChartWeights(
                d_objects[rows], *(np.zeros(w.shape, w.dtype) for w in piece[1:])
            )
            d_piece.objects[..., : self._hidden] = d_pooled
            d_chart = self._workspace.gradients(layout, piece.objects.shape[1])
            d_chart.roots.view(np.float32)[:] = d_roots
            d_chart.denotations[layout.root, :VISUAL] = d_sets
            backpropagate(
                layout,
                self._tables(piece),
                chart,
                self._tables(d_piece),
                d_chart,
                regularizers,
                self._gelu,
            )
            return head_pass.logits, [*d_piece[1:], *d_head]

        logits, parts = zip(*self._for_pieces(run, tokens), strict=True)
        sums = parts[0]
        for part in parts[1:]:  # In a fixed order, so that a run can be repeated exactly.
            for running, addition in zip(sums, part, strict=True):
                running += addition
        split = len(weights) - 1
        d_weights = ChartWeights(d_objects, *sums[:split])
        if unused := columns - weights.projection.shape[1]:
            padded = np.pad(d_weights.projection, [(0, 0), (0, unused)])
            d_weights = d_weights._replace(projection=padded)
        return np.concatenate(logits), d_weights, HeadWeights(*sums[split:])

    def _needed(self, weights: ChartWeights) -> ChartWeights:
        if self._variant.grounded:
            return weights
        text = weights.projection[:, : TEXT_BLOCKS * self._hidden]
        return weights._replace(projection=np.ascontiguousarray(text))

    def _forward(
        self, layout: Layout, weights: ChartWeights, head: HeadWeights, regularizers: Regularizers
    ) -> tuple[Chart, HeadPass]:
        chart = self._workspace.chart(layout, weights.objects.shape[1])
        fill_chart(layout, self._tables(weights), chart, regularizers, self._gelu)
        if not self._variant.grounded:  # Nothing has written them, and the workspace is reused.
            chart.denotations[layout.root] = 0
        return chart, HeadPass(
            head,
            self._head_activation,
            chart.vectors.view(np.float32)[layout.root],
            chart.denotations[layout.root, :VISUAL],
            weights.objects[..., : self._hidden],
        )

    def _for_pieces(self, run: Callable[[slice], Result], tokens: np.ndarray) -> list[Result]:
        """Calls `run` on slices of the batch that hold about as many spans each."""
        lengths = np.count_nonzero(tokens, axis=2)
        spans = np.cumsum((lengths * (lengths + 1) // 2).sum(axis=1))
        pieces = self._threads * math.ceil(spans[-1] / SPANS_PER_PIECE / self._threads)
        cuts = np.searchsorted(spans, np.arange(1, pieces) * spans[-1] / pieces, side="right")
        edges = np.unique([0, *cuts, len(tokens)])
        with self._blas.limit(limits=1):
            return list(self._pool.map(run, map(slice, edges[:-1], edges[1:])))

    def _tables(self, weights: ChartWeights) -> ChartWeights:
        return ChartWeights(
            *(
                array if name in _NOT_TABLES else as_table(array, self._hidden)
                for name, array in zip(weights._fields, weights, strict=True)
            )
        )


def _check(
    weights: ChartWeights, tokens: np.ndarray, num_objects: np.ndarray, variant: Variant
) -> None:
    """The compiled code checks no bounds, so everything it will index by is checked here."""
    questions, slots = weights.objects.shape[:2]
    if not len(tokens) == len(num_objects) == questions > 0 or slots == 0:
        raise ValueError("tokens, objects and num_objects need the same non-zero batch size")
    rows = tokens
    if variant.given_spans:
        rows = tokens + np.maximum(np.cumsum(tokens[..., ::-1] != 0, axis=2)[..., ::-1] - 1, 0)
    if tokens.min() < 0 or rows.max() >= len(weights.words):
        raise ValueError("a token is outside the vocabulary")
    if not tokens.any(axis=(1, 2)).all():
        raise ValueError("a question has no tokens")
    if num_objects.min() < 0 or num_objects.max() > slots:
        raise ValueError("num_objects exceeds the objects given")
    if num_objects.any() and not variant.grounded:
        raise ValueError("this chart takes no objects")
