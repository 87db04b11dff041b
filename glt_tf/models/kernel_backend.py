"""Runs a GLT model through the fused CPU kernel.

TensorFlow folds the Keras weights and encodes the objects, or just `affine`'s basis of them. The
kernel does the rest. Its gradients flow back through the same small graph to the same variables.
"""

import contextlib
from collections.abc import Callable
from functools import cached_property

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.kernel import affine, folding
from glt_tf.chart.kernel.coverage import why_not_covered
from glt_tf.chart.kernel.inputs import ChartWeights, HeadWeights
from glt_tf.chart.kernel.runner import Kernel
from glt_tf.chart.regularizers import LOSSES, Regularizers
from glt_tf.core import runtime
from glt_tf.data.batch import Batch
from glt_tf.layers.base import is_replaced
from glt_tf.models.flat import flat_gradient, flatten
from glt_tf.models.glt import GLT

_KernelInputs = tuple[ChartWeights, HeadWeights, np.ndarray, np.ndarray, np.ndarray | None]
_EVERY_LOSS = Regularizers(modifiers=(1, 2))._replace(**dict.fromkeys(LOSSES, 0.1))  # type: ignore[arg-type]
# Shares of a norm. Rounding can switch a ReLU, which moves a gradient by a few thousandths.
_LOGIT_TOLERANCE, _GRADIENT_TOLERANCE = 1e-4, 0.02


class KernelBackend:
    """See `backends.Backend`. By default `threads` is one for each core.

    It is for a model whose chart and head are made of `coverage.COVERED` layers.
    """

    name = "kernel"

    def __init__(self, model: GLT, threads: int | None = None) -> None:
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
        self._inputs = [] if self._is_affine else model.input_specs()
        # Concrete functions skip `tf.function`'s dispatch, which costs as much as these graphs.
        self._fold = tf.function(self._folded, autograph=False).get_concrete_function(*self._inputs)

    def agrees_with_layers(self, gradients: bool) -> bool:
        """Whether both give the same logits, and if asked the same gradients, on a small batch.

        This finds an edited equation. The weights are made up, as a model's own may hide a module.
        """
        model, rng = self._model, np.random.default_rng(0)
        batch, variables = _small_batch(model, rng), model.trainable_variables
        weights = [_made_up(variable, rng) for variable in variables]
        answers = rng.integers(model.num_answers, size=len(batch.tokens))
        losses = _EVERY_LOSS if gradients else Regularizers()
        scope = keras.StatelessScope(list(zip(variables, weights, strict=True)))
        with scope, tf.GradientTape(persistent=True) as tape:
            tape.watch(weights if gradients else [])
            *folded, rows = self._folded(*_tensors(batch))
            expected, penalty = model.logits_and_penalty(*_tensors(batch), regularizers=losses)
            errors = tf.nn.sparse_softmax_cross_entropy_with_logits(answers, expected)
            loss = tf.reduce_mean(errors + penalty)

        given = *_as_weights(folded), rows.numpy(), batch.num_objects, None
        if not gradients:
            return _is_near(self._kernel.logits(*given), expected, _LOGIT_TOLERANCE)
        logits, d_chart, d_head = self._kernel.gradients(*given, answers, losses, 0)
        d_folded = [tf.constant(gradient) for gradient in (*d_chart, *d_head)]
        found = tape.gradient(folded, weights, d_folded, "zero")
        wanted = tape.gradient(loss, weights, None, "zero")
        return _is_near(logits, expected, _LOGIT_TOLERANCE) and all(
            _is_near(*pair, _GRADIENT_TOLERANCE) for pair in zip(found, wanted, strict=True)
        )

    def logits(self, batch: Batch, bounds: np.ndarray | None = None) -> np.ndarray:
        """With `bounds`, along those trees. See `layout.lay_out`."""
        return self._kernel.logits(*self._prepare(batch)[1], bounds)

    def gradients(
        self,
        batch: Batch,
        answers: np.ndarray,
        regularizers: Regularizers,
        seed: int,
        first_row: int = 0,
    ) -> tuple[np.ndarray, tf.Tensor]:
        inputs, given = self._prepare(batch)
        logits, d_weights, d_head = self._kernel.gradients(
            *given, answers, regularizers, seed, first_row
        )
        d_folded = np.concatenate([gradient.ravel() for gradient in (*d_weights, *d_head)])
        unfold = self._unfold
        with self._scope():
            return logits, unfold(*inputs, tf.constant(d_folded))

    def _prepare(self, batch: Batch) -> tuple[list[tf.Tensor], _KernelInputs]:
        """What `_folded` takes, and what the kernel takes."""
        inputs = [] if self._is_affine else _tensors(batch)
        with self._scope():
            *folded, word_rows = self._fold(*inputs)
        rows, coordinates = word_rows.numpy(), None
        if self._is_affine:
            rows = np.ascontiguousarray(batch.tokens, np.int32)
            coordinates = affine.coordinates(batch.objects, batch.num_objects)
        return inputs, (*_as_weights(folded), rows, batch.num_objects, coordinates)

    def _folded(self, *batch: tf.Tensor) -> list[tf.Tensor]:
        """Without a batch, it folds for the vocabulary and `affine`'s basis."""
        model = self._model
        tokens, objects, num_objects = batch or _tensors(_basis_batch(model))
        words, rows = model.word_table(tokens)
        boundaries = model.boundaries(tokens, rows, words)
        if model.variant.grounded:
            placed, unplaced = model.object_vectors(objects, num_objects)
            layers = model.grounding, model.composition, model.mixture, model.visual
            weights = folding.fold(words, boundaries, placed, unplaced, *layers)
        else:
            weights = folding.fold_text(words, boundaries, model.composition, tf.size(num_objects))
        hidden, logits = model.head.hidden, model.head.logits
        head = HeadWeights(hidden.kernel, hidden.bias, logits.kernel, logits.bias)
        return [*weights, *map(tf.convert_to_tensor, head), rows]

    @cached_property
    def _unfold(self) -> Callable[..., tf.Tensor]:
        """Takes gradients from the folded weights to the model's variables."""

        def unfold(*arguments: tf.Tensor) -> tf.Tensor:
            *inputs, d_folded = arguments
            with tf.GradientTape() as tape:
                folded = flatten(self._folded(*inputs)[:-1])
            return flat_gradient(tape, [folded], self._model.trainable_variables, [d_folded])

        function = tf.function(unfold, autograph=False)
        return function.get_concrete_function(*self._inputs, tf.TensorSpec([None]))


def _encodes_affinely(model: GLT) -> bool:
    """Whether `affine` applies, and has few enough features to save work."""
    config, size = model.config, model.object_size
    depends_on_batch = config.attention_heads or config.scene_context or config.encodes_text
    if depends_on_batch or not 0 < size < config.hidden_size:
        return False
    if why_not_covered([model.object_encoder]) or is_replaced(model, "object_vectors"):
        return False
    # The encoder's source may have been edited, too.
    _, basis, count = _basis_batch(model)
    scene = 3 * np.random.default_rng(0).standard_normal(basis.shape, np.float32)
    encoded, of_basis = (np.stack(model.object_vectors(x, count)) for x in (scene, basis))
    return np.allclose(encoded, affine.coordinates(scene, count) @ of_basis, 1e-3, 1e-3)


def _as_weights(folded: list[tf.Tensor]) -> tuple[ChartWeights, HeadWeights]:
    arrays, split = [tensor.numpy() for tensor in folded], len(ChartWeights._fields)
    return ChartWeights(*arrays[:split]), HeadWeights(*arrays[split:])


def _small_batch(model: GLT, rng: np.random.Generator) -> Batch:
    """Questions of four words, half of them with a second sentence, about up to four objects."""
    tokens = rng.integers(1, min(model.vocabulary_size, 8), (8, 2, 4), np.int32)
    tokens[:4, 1] = tokens[:, 1, 2:] = 0
    objects = rng.random((8, 4, model.object_size), np.float32)
    counts = rng.integers(2, 5, 8, np.int32) if model.variant.grounded else np.zeros(8, np.int32)
    return Batch(tokens, objects, counts)


def _made_up(variable: keras.Variable, rng: np.random.Generator) -> tf.Tensor:
    """A value that neither saturates a layer nor silences it."""
    noise = rng.standard_normal(variable.shape, np.float32) / max(variable.shape) ** 0.5
    return tf.constant(noise + 1 if variable.name == "gamma" else noise)


def _is_near(found: np.ndarray | tf.Tensor, wanted: tf.Tensor, tolerance: float) -> bool:
    return bool(tf.norm(tf.subtract(found, wanted)) <= tolerance * tf.norm(wanted) + 1e-5)


def _basis_batch(model: GLT) -> Batch:
    basis = affine.basis_scene(model.object_size)
    return Batch(np.ones((1, 1, 1), np.int32), basis, np.array([basis.shape[1]], np.int32))


def _tensors(batch: Batch) -> list[tf.Tensor]:
    return list(map(tf.constant, batch, (tf.int32, tf.float32, tf.int32)))
