"""Runs the kernel on all cores: each thread takes a few questions from words to gradients."""

import concurrent.futures
import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import threadpoolctl

from glt_tf.chart.kernel.costs import add_costs, add_set_costs
from glt_tf.chart.kernel.denotations import backpropagate_denotations, fill_denotations
from glt_tf.chart.kernel.head import backpropagate_head, backpropagate_loss, fill_head
from glt_tf.chart.kernel.inputs import ChartWeights, HeadWeights, Transposed, Variant
from glt_tf.chart.kernel.layout import Layout, lay_out
from glt_tf.chart.kernel.needs import find_needs
from glt_tf.chart.kernel.simd import as_table
from glt_tf.chart.kernel.tables import (
    Forward,
    Head,
    Workspace,
    aligned_copies,
    aligned_zeros,
)
from glt_tf.chart.kernel.vectors import backpropagate_vectors, fill_vectors
from glt_tf.chart.regularizers import LOSSES, Regularizers
from glt_tf.core.runtime import available_cores

Result = TypeVar("Result")

# Up to this H, a group of questions fits a core's cache, and short matrix products are efficient.
_SMALL_HIDDEN, _GROUP_SIZE, _TREE_GROUP_SIZE = 128, 16, 128
# Each piece costs about a millisecond of Python, and its memory grows with H.
_SPANS_PER_PIECE, _SPANS_PER_SMALL_PIECE = 4400, 12_000
_SPAN_WORK = 12  # A span takes about as long as this many splits, and half a split for each object.


class Kernel:
    """GLT's chart and answer head on NumPy arrays.

    `tokens` is [questions, sentences, words] with 0 for padding, and `num_objects` is [questions].
    With `coordinates`, the weights hold one scene in place of the batch's; see `affine`.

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
        is_small = hidden_size <= _SMALL_HIDDEN
        group_size = _GROUP_SIZE if is_small else None
        self._lay_out = functools.partial(lay_out, variant=variant, group_size=group_size)
        self._spans_per_piece = _SPANS_PER_SMALL_PIECE if is_small else _SPANS_PER_PIECE
        self._gelu = True if activation == "gelu" else None
        self._head_gelu = head_activation == "gelu"
        self._threads = threads or available_cores()
        self._pool = concurrent.futures.ThreadPoolExecutor(self._threads, "glt-kernel")
        self._blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
        self._workspace = Workspace(hidden_size)

    def logits(
        self,
        weights: ChartWeights,
        head: HeadWeights,
        tokens: np.ndarray,
        num_objects: np.ndarray,
        coordinates: np.ndarray | None,
        bounds: np.ndarray | None = None,
    ) -> np.ndarray:
        """[questions, answers]. `lay_out` describes `bounds`."""
        _check(weights, tokens, num_objects, coordinates, self._variant)
        weights = ChartWeights(*aligned_copies(weights))

        def run(rows: slice) -> np.ndarray:
            trees: dict[str, Any] = {}
            if bounds is not None:
                trees = {"bounds": bounds[rows], "group_size": _TREE_GROUP_SIZE}
            layout = self._lay_out(tokens[rows], num_objects[rows], **trees)
            piece = self._piece(weights, coordinates, rows)
            _, answering = self._forward(layout, piece, head, Regularizers())
            return answering.logits

        return np.concatenate(self._for_pieces(run, tokens, num_objects, bounds is not None))

    def gradients(
        self,
        weights: ChartWeights,
        head: HeadWeights,
        tokens: np.ndarray,
        num_objects: np.ndarray,
        coordinates: np.ndarray | None,
        answers: np.ndarray,
        regularizers: Regularizers,
        seed: int,
        first_row: int = 0,
    ) -> tuple[np.ndarray, ChartWeights, HeadWeights]:
        """The logits, and the gradients of the mean loss for `answers` [questions].

        A shard of a batch gets the noise of its own rows, which start at `first_row`.
        """
        _check(weights, tokens, num_objects, coordinates, self._variant)
        answers = np.array(answers, np.int32)
        if len(answers) != len(tokens) or answers.min() < 0 or answers.max() >= len(head[-1]):
            raise ValueError("each question needs one of the head's answers")
        seeds = np.random.SeedSequence(seed).generate_state(first_row + len(tokens), np.uint64)
        is_noisy = regularizers.dropout or regularizers.split_noise
        weights = ChartWeights(*aligned_copies(weights))
        matrices = weights.projection, weights.key_kernel, head.hidden_kernel, head.logits_kernel
        transposed = Transposed(*aligned_copies([matrix.T for matrix in matrices]))
        scale = 1 / len(tokens)
        modifiers, regularizers = regularizers.modifiers, _scaled(regularizers, scale)

        def run(rows: slice) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
            own_seeds = seeds[first_row:][rows] if is_noisy else None
            layout = self._lay_out(tokens[rows], num_objects[rows], own_seeds, modifiers=modifiers)
            piece = self._piece(weights, coordinates, rows)
            forward, answering = self._forward(layout, piece, head, regularizers)
            d_head = HeadWeights(*aligned_zeros([array.shape for array in head]))
            d_answering = self._workspace.head(len(layout.root), head)
            backpropagate_loss(answering, answers[rows], scale, transposed, d_head, d_answering)
            d_objects = self._workspace.floats("d_objects", *piece.objects.shape)
            d_objects.fill(0)
            d_piece = ChartWeights(d_objects, *aligned_zeros([w.shape for w in piece[1:]]))
            gradients = self._workspace.gradients(forward, self._tables(d_piece))
            backpropagate_head(forward, gradients, answering, d_answering)
            if self._variant.grounded:
                if regularizers.crisp_sets:
                    add_set_costs(forward, gradients, regularizers.crisp_sets)
                backpropagate_denotations(forward, gradients, transposed, self._gelu)
            add_costs(forward, gradients, regularizers)
            backpropagate_vectors(forward, gradients, transposed, regularizers, self._gelu)
            if coordinates is None:
                d_scenes = d_objects.copy()
            else:
                d_scenes = (_matrix(coordinates[rows]).T @ _matrix(d_objects))[None]
            return answering.logits, d_scenes, [*d_piece[1:], *d_head]

        logits, d_scenes, parts = zip(*self._for_pieces(run, tokens, num_objects), strict=True)
        sums = parts[0]
        for part in parts[1:]:  # In a fixed order, so that a run can be repeated exactly.
            for running, addition in zip(sums, part, strict=True):
                running += addition
        split = len(weights) - 1
        d_objects = np.concatenate(d_scenes) if coordinates is None else sum(d_scenes)
        d_weights = ChartWeights(d_objects, *sums[:split])
        return np.concatenate(logits), d_weights, HeadWeights(*sums[split:])

    def _piece(
        self, weights: ChartWeights, coordinates: np.ndarray | None, rows: slice
    ) -> ChartWeights:
        """With the objects of these questions."""
        if coordinates is None:
            return weights._replace(objects=weights.objects[rows])
        (basis,), own = weights.objects, coordinates[rows]
        objects = self._workspace.floats("objects", *own.shape[:2], basis.shape[1])
        np.matmul(_matrix(own), basis, out=_matrix(objects))
        return weights._replace(objects=objects)

    def _forward(
        self, layout: Layout, weights: ChartWeights, head: HeadWeights, regularizers: Regularizers
    ) -> tuple[Forward, Head]:
        tables, text = self._tables(weights), self._workspace.text(layout)
        fill_vectors(layout, tables, text, regularizers, self._gelu)
        needs = find_needs(layout, text)
        sets = self._workspace.sets(needs, weights.objects.shape[1])
        forward = Forward(layout, tables, text, needs, sets)
        if self._variant.grounded:
            fill_denotations(forward, self._gelu)
        answering = self._workspace.head(len(layout.root), head)
        fill_head(forward, head, answering, self._head_gelu)
        return forward, answering

    def _for_pieces(
        self,
        run: Callable[[slice], Result],
        tokens: np.ndarray,
        num_objects: np.ndarray,
        in_trees: bool = False,
    ) -> list[Result]:
        """Calls `run` on slices of the batch that are about as much work each."""
        lengths = np.count_nonzero(tokens, axis=2)
        spans = (lengths * (lengths + 1) // 2).sum(axis=1)
        splits = (lengths**3 - lengths).sum(axis=1) // 6
        if in_trees:
            splits = lengths.sum(axis=1)
            spans = 2 * splits
        work = np.cumsum(splits + spans * (_SPAN_WORK + num_objects // 2))
        pieces = self._threads * math.ceil(spans.sum() / self._spans_per_piece / self._threads)
        cuts = np.searchsorted(work, np.arange(1, pieces) * work[-1] / pieces, side="right")
        edges = np.unique([0, *cuts, len(tokens)])
        with self._blas.limit(limits=1):
            spread = self._pool.map if len(edges) > 2 else map
            return list(spread(run, map(slice, edges[:-1], edges[1:])))

    def _tables(self, weights: ChartWeights) -> ChartWeights:
        """With `simd` tables in place of all but the vectors and the matrices that BLAS takes."""
        tables = {
            name: as_table(array, self._hidden)
            for name, array in weights._asdict().items()
            if array.ndim > 1 and name not in Transposed._fields
        }
        return weights._replace(**tables)


def _matrix(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])


def _scaled(regularizers: Regularizers, scale: float) -> Regularizers:
    """With its losses times `scale`, and always of the same types, so that it compiles once."""
    scaled: dict[str, Any] = {name: scale * getattr(regularizers, name) for name in LOSSES}
    return Regularizers(float(regularizers.dropout), float(regularizers.split_noise), **scaled)


def _check(
    weights: ChartWeights,
    tokens: np.ndarray,
    num_objects: np.ndarray,
    coordinates: np.ndarray | None,
    variant: Variant,
) -> None:
    """The compiled code checks no bounds, so everything it will index by is checked here."""
    questions, slots = (weights.objects if coordinates is None else coordinates).shape[:2]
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
