"""Runs the models that have no chart, as ordinary TensorFlow graphs."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from glt_tf.chart.regularizers import Regularizers
from glt_tf.data.batch import NO_TOKEN, Batch
from glt_tf.layers.base import named_by
from glt_tf.layers.dropout import Dropout
from glt_tf.models.base import BaseModel
from glt_tf.models.flat import flat_gradient


class PlainBackend:
    """See `backends.Backend`. Of the regularisers, only dropout applies."""

    name = "graph"

    def __init__(self, model: BaseModel) -> None:
        self._model = model
        self._predict = tf.function(lambda *x: model(x), model.input_specs(), autograph=False)
        self._train_steps: dict[float, Callable[..., tuple[tf.Tensor, tf.Tensor]]] = {}

    def logits(self, batch: Batch) -> np.ndarray:
        parts = (self._predict(*(x[rows] for x in batch)) for rows in self._parts(batch))
        return np.concatenate(list(parts))

    def gradients(
        self,
        batch: Batch,
        answers: np.ndarray,
        regularizers: Regularizers,
        seed: int,
        first_row: int = 0,
    ) -> tuple[np.ndarray, tf.Tensor]:
        step = self._train_step(regularizers.dropout)
        logits, gradients = [], []
        for rows in self._parts(batch):
            own_seed = np.array([seed % 2**31, first_row + rows.start], np.int32)
            own, gradient = step(*(x[rows] for x in (*batch, answers)), own_seed)
            logits.append(own.numpy())
            gradients.append(gradient * (len(own) / len(answers)))
        return np.concatenate(logits), tf.add_n(gradients)

    def _parts(self, batch: Batch) -> list[slice]:
        count = max(len(batch[0]), 1)
        size = self._model.rows_at_once(batch) if hasattr(self._model, "rows_at_once") else count
        return [slice(start, start + size) for start in range(0, count, size)]

    def _train_step(self, rate: float) -> Callable[..., tuple[tf.Tensor, tf.Tensor]]:
        model = self._model

        def step(*arguments: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            *inputs, answers, seed = arguments
            with tf.GradientTape() as tape:
                given = named_by(model.call, {"answers": answers, "dropout": Dropout(rate, seed)})
                logits = model(tuple(inputs), training=True, **given)
                errors = tf.nn.sparse_softmax_cross_entropy_with_logits(
                    tf.maximum(answers, 0), logits
                )
                loss = tf.reduce_sum(tf.where(answers == NO_TOKEN, 0.0, errors))
                loss /= tf.cast(tf.shape(answers)[0], tf.float32)
                loss += sum(model.losses)
            return logits, flat_gradient(tape, loss, model.trainable_variables)

        if rate not in self._train_steps:
            signature = [*model.input_specs(), model.answer_spec(), tf.TensorSpec([2], tf.int32)]
            self._train_steps[rate] = tf.function(step, signature, autograph=False)
        return self._train_steps[rate]
