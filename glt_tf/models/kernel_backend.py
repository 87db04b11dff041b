"""Runs a GLT model through the fused CPU kernel.

TensorFlow folds the Keras weights and encodes the objects, or just `affine`'s basis of them. The
kernel does the rest. Its gradients flow back through the same small graph to the same variables.
"""

import contextlib
from collections.abc import Callable
from functools import cached_property

import numpy as np
import tensorflow as tf

from glt_tf.chart.kernel import affine, folding
from glt_tf.chart.kernel.coverage import unknown_part
from glt_tf.chart.kernel.inputs import ChartWeights, HeadWeights
from glt_tf.chart.kernel.runner import Kernel
from glt_tf.chart.regularizers import Regularizers
from glt_tf.core import runtime
from glt_tf.data.batch import Batch
from glt_tf.layers.base import is_replaced
from glt_tf.models.flat import flat_gradient, flatten
from glt_tf.models.glt import GLT


class NotCoveredError(ValueError):
    """The kernel would not compute what the model's layers do. The message says why."""


class KernelBackend:
    """See `backends.Backend`. By default `threads` is one for each core."""

    name = "kernel"

    def __init__(self, model: GLT, threads: int | None = None) -> None:
        if reason := unknown_part([model.parts, model.head]):
            raise NotCoveredError(reason)
        self._model = model
        config = model.config
        self._kernel = Kernel(
            config.hidden_size, config.activation, config.head_activation, threads, model.variant
        )
        # The one-thread executor cannot run the BiLSTM's loop.
        self._scope = (
            contextlib.nullcontext if model.variant.given_spans else runtime.on_this_thread
        )
        self._is_affine = _encodes_affinely(model)
        self._inputs = model.input_specs()
        # Concrete functions skip `tf.function`'s dispatch, which costs as much as these graphs.
        self._fold = tf.function(self._folded, autograph=False).get_concrete_function(*self._inputs)
        self._compare_with_layers()

    def _compare_with_layers(self) -> None:
        """Finds what no inspection can, such as a patched function that a layer uses."""
        model, rng = self._model, np.random.default_rng(0)
        tokens = rng.integers(1, model.vocabulary_size, (8, 2, 3), np.int32)
        tokens[:4, 1] = 0
        objects = rng.random((8, 4, model.object_size), np.float32).round()
        batch = Batch(tokens, objects, np.full(8, 4 * model.variant.grounded, np.int32))
        if not np.allclose(self.logits(batch), model(tuple(batch)), 1e-3, 1e-3, equal_nan=True):
            raise NotCoveredError("the model's layers compute something else")

    def logits(self, batch: Batch) -> np.ndarray:
        inputs, coordinates = self._prepare(batch)
        with self._scope():
            folded = _arrays(self._fold(*inputs))
        return self._kernel.logits(*folded, batch.num_objects, coordinates)

    def gradients(
        self,
        batch: Batch,
        answers: np.ndarray,
        regularizers: Regularizers,
        seed: int,
        first_row: int = 0,
    ) -> tuple[np.ndarray, tf.Tensor]:
        inputs, coordinates = self._prepare(batch)
        with self._scope():
            folded = _arrays(self._fold(*inputs))
        logits, d_weights, d_head = self._kernel.gradients(
            *folded, batch.num_objects, coordinates, answers, regularizers, seed, first_row
        )
        d_shared = np.concatenate([gradient.ravel() for gradient in (*d_weights[1:], *d_head)])
        unfold = self._unfold
        with self._scope():
            return logits, unfold(*inputs, tf.constant(d_weights.objects), tf.constant(d_shared))

    def _prepare(self, batch: Batch) -> tuple[list[tf.Tensor], np.ndarray | None]:
        """What `_folded` takes, and the kernel's `coordinates`."""
        if not self._is_affine:
            return _tensors(batch), None
        basis = affine.basis_scene(self._model.object_size)
        inputs = _tensors(Batch(batch.tokens, basis, np.array([basis.shape[1]], np.int32)))
        return inputs, affine.coordinates(batch.objects, batch.num_objects)

    def _folded(
        self, tokens: tf.Tensor, objects: tf.Tensor, num_objects: tf.Tensor
    ) -> list[tf.Tensor]:
        model = self._model
        words, rows = model.word_table(tokens)
        boundaries = model.boundaries(tokens, rows, words)
        if model.variant.grounded:
            placed, unplaced = model.object_vectors(objects, num_objects)
            layers = model.grounding, model.composition, model.mixture, model.visual
            weights = folding.fold(words, boundaries, placed, unplaced, *layers)
        else:
            weights = folding.fold_text(
                words, boundaries, model.composition, tf.shape(num_objects)[0]
            )
        return [*weights, *model.head_weights(), rows]

    @cached_property
    def _unfold(self) -> Callable[..., tf.Tensor]:
        """Takes gradients from the folded weights to the model's variables."""

        def unfold(*arguments: tf.Tensor) -> tf.Tensor:
            *inputs, d_objects, d_shared = arguments
            with tf.GradientTape() as tape:
                encoded, *shared, _ = self._folded(*inputs)
                outputs = [encoded, flatten(shared)]
            variables = self._model.trainable_variables
            return flat_gradient(tape, outputs, variables, [d_objects, d_shared])

        gradients = tf.TensorSpec([None, None, None]), tf.TensorSpec([None])
        function: Callable[..., tf.Tensor]
        function = tf.function(unfold, autograph=False).get_concrete_function(
            *self._inputs, *gradients
        )
        return function


def _encodes_affinely(model: GLT) -> bool:
    """Whether `affine` applies, and has few enough features to save work."""
    config, size = model.config, model.object_size
    if not 0 < size < config.hidden_size or config.attention_heads or config.scene_context:
        return False
    if unknown_part(model.object_encoder) or is_replaced(model, "object_vectors"):
        return False
    # The encoder's source may have been edited, too.
    basis, count = affine.basis_scene(size), np.array([size + 1], np.int32)
    scene = 3 * np.random.default_rng(0).standard_normal(basis.shape, np.float32)
    encoded, of_basis = (np.stack(model.object_vectors(x, count)) for x in (scene, basis))
    return np.allclose(encoded, affine.coordinates(scene, count) @ of_basis, 1e-3, 1e-3)


def _tensors(batch: Batch) -> list[tf.Tensor]:
    return list(map(tf.constant, batch, (tf.int32, tf.float32, tf.int32)))


def _arrays(folded: list[tf.Tensor]) -> tuple[ChartWeights, HeadWeights, np.ndarray]:
    *arrays, rows = (tensor.numpy() for tensor in folded)
    split = len(ChartWeights._fields)
    return ChartWeights(*arrays[:split]), HeadWeights(*arrays[split:]), rows
