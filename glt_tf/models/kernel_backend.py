"""Runs a GLT model through the fused CPU kernel.

TensorFlow folds the Keras weights and encodes the objects; the kernel does the rest. Its gradients
flow back through the same small graph to the same variables.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import tensorflow as tf

from glt_tf import runtime
from glt_tf.chart.inputs import ChartWeights, HeadWeights, Regularizers
from glt_tf.chart.kernel.runner import Kernel
from glt_tf.data.batch import Batch
from glt_tf.models.flat import flatten
from glt_tf.models.glt import GLT


class KernelBackend:
    """See `backends.Backend`. By default `threads` is one for each core."""

    name = "kernel"

    def __init__(self, model: GLT, threads: int | None = None) -> None:
        self._model = model
        config = model.config
        self._kernel = Kernel(
            config.hidden_size, config.activation, config.head_activation, threads
        )
        self._scenes = (
            tf.TensorSpec([None, None, model.object_size]),
            tf.TensorSpec([None], tf.int32),
        )
        # Concrete functions skip `tf.function`'s dispatch, which costs as much as these graphs.
        self._fold = tf.function(self._folded, autograph=False).get_concrete_function(*self._scenes)

    def logits(self, batch: Batch) -> np.ndarray:
        with runtime.on_this_thread():
            weights, head = _arrays(self._fold(*_scenes(batch)))
        return self._kernel.logits(weights, head, batch.tokens, batch.num_objects)

    def gradients(
        self, batch: Batch, answers: np.ndarray, regularizers: Regularizers, seed: int
    ) -> tuple[np.ndarray, tf.Tensor]:
        scenes = _scenes(batch)
        with runtime.on_this_thread():
            weights, head = _arrays(self._fold(*scenes))
        logits, d_weights, d_head = self._kernel.gradients(
            weights, head, batch.tokens, batch.num_objects, answers, regularizers, seed
        )
        d_shared = np.concatenate([gradient.ravel() for gradient in (*d_weights[1:], *d_head)])
        unfold = self._unfold
        with runtime.on_this_thread():
            return logits, unfold(*scenes, tf.constant(d_weights.objects), tf.constant(d_shared))

    def _folded(self, objects: tf.Tensor, num_objects: tf.Tensor) -> list[tf.Tensor]:
        return [*self._model.chart_weights(objects, num_objects), *self._model.head_weights()]

    @cached_property
    def _unfold(self) -> Callable[..., tf.Tensor]:
        """Takes gradients from the folded weights to the model's variables."""

        def unfold(
            objects: tf.Tensor, num_objects: tf.Tensor, d_objects: tf.Tensor, d_shared: tf.Tensor
        ) -> tf.Tensor:
            with tf.GradientTape() as tape:
                encoded, *shared = self._folded(objects, num_objects)
                outputs = [encoded, flatten(shared)]
            variables = self._model.trainable_variables
            return flatten(tape.gradient(outputs, variables, [d_objects, d_shared]))

        gradients = tf.TensorSpec([None, None, None]), tf.TensorSpec([None])
        function: Callable[..., tf.Tensor]
        function = tf.function(unfold, autograph=False).get_concrete_function(
            *self._scenes, *gradients
        )
        return function


def _scenes(batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.constant(batch.objects, tf.float32), tf.constant(batch.num_objects, tf.int32)


def _arrays(folded: list[tf.Tensor]) -> tuple[ChartWeights, HeadWeights]:
    arrays = [tensor.numpy() for tensor in folded]
    split = len(ChartWeights._fields)
    return ChartWeights(*arrays[:split]), HeadWeights(*arrays[split:])
