"""Runs a GLT model through the `tf.while_loop` chart, with or without XLA."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from glt_tf.chart.plans import Plan, Planner
from glt_tf.chart.regularizers import Regularizers
from glt_tf.core import runtime
from glt_tf.data.batch import Batch, pad_to
from glt_tf.models.flat import flat_gradient
from glt_tf.models.glt import GLT

# Without XLA, a batch is sorted by length and cut into parts of at most this many rows,
MAX_ROWS = 256
# and at most this many rows x words^2 x H, which bounds a part's memory for long questions.
MAX_CELLS = 1 << 26
FEW_WORDS = 128  # A part with no more has ops too small to be worth handing to other threads.
_Function: TypeAlias = tf.types.experimental.PolymorphicFunction


class GraphBackend:
    """See `backends.Backend`.

    Args:
        model: The model.
        jit_compile: Whether to pad to the sizes of a `Plan` and compile with XLA.
        mixed_precision: Whether the chart computes in bfloat16. Weights, softmaxes, layer norm
            statistics and the answer head stay in float32.
    """

    def __init__(self, model: GLT, jit_compile: bool, mixed_precision: bool = False) -> None:
        self.name = "xla" if jit_compile else "graph"
        self._model = model
        self._static = jit_compile
        self._in_cpu_graph = not jit_compile and not tf.config.list_logical_devices("GPU")
        dtype = "bfloat16" if mixed_precision else "float32"
        self._run: Callable[..., tuple[tf.Tensor, tf.Tensor]] = functools.partial(
            model.logits_and_penalty, chart_dtype=dtype, static=jit_compile
        )
        self.planner = Planner(model.config.hidden_size)
        self.predict_step = self._function(lambda *batch, **plan: self._run(*batch, **plan)[0])
        self._train_steps: dict[Regularizers, _Function] = {}
        if jit_compile:
            runtime.start_xla()

    def logits(self, batch: Batch) -> np.ndarray:
        logits = np.empty((len(batch.tokens), self._model.num_answers), np.float32)
        for rows, part, plan in self._parts(batch):
            with self._executor(part):
                logits[rows] = self.predict_step(*part, **plan).numpy()[: len(rows)]
        return logits

    def gradients(
        self,
        batch: Batch,
        answers: np.ndarray,
        regularizers: Regularizers,
        seed: int,
        first_row: int = 0,
    ) -> tuple[np.ndarray, tf.Tensor]:
        step = self.train_step(regularizers)
        logits = np.empty((len(answers), self._model.num_answers), np.float32)
        gradients = []
        for index, (rows, part, plan) in enumerate(self._parts(batch)):
            size = len(part.tokens)
            shares = pad_to(np.full(len(rows), 1 / len(answers), np.float32), size)
            part_seed = np.array([seed % 2**31, first_row + index], np.int32)
            part_answers = pad_to(answers[rows], size)
            with self._executor(part):
                part_logits, gradient = step(*part, part_answers, shares, part_seed, **plan)
            logits[rows] = part_logits.numpy()[: len(rows)]
            gradients.append(gradient)
        return logits, tf.add_n(gradients)

    def train_step(self, regularizers: Regularizers) -> _Function:
        """From a batch, its answers, each row's share of the loss and a seed [2], to the logits
        and the flat gradient. Under XLA it also takes the `plan` that the batch is padded to."""
        variables = self._model.trainable_variables

        def step(*arguments: tf.Tensor, **plan: Plan) -> tuple[tf.Tensor, tf.Tensor]:
            *inputs, answers, shares, seed = arguments
            with tf.GradientTape() as tape:
                logits, penalty = self._run(
                    *inputs, regularizers=regularizers, seed=seed, training=True, **plan
                )
                errors = tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits)
                penalty += sum(v.regularizer(v) for v in variables if v.regularizer)
                loss = tf.reduce_sum(shares * (errors + penalty))
            return logits, flat_gradient(tape, loss, variables)

        if regularizers not in self._train_steps:
            answers, seed = tf.TensorSpec([None], tf.int32), tf.TensorSpec([2], tf.int32)
            shares = tf.TensorSpec([None])
            self._train_steps[regularizers] = self._function(step, answers, shares, seed)
        return self._train_steps[regularizers]

    def _function(self, body: Callable[..., object], *more_arguments: tf.TensorSpec) -> _Function:
        signature = None if self._static else [*self._model.input_specs(), *more_arguments]

        def traced(*arguments: tf.Tensor) -> object:
            # Traced so, a loop stays one op. TensorFlow would otherwise add ten ops to each turn
            # for each tensor that the gradient needs.
            with runtime.on_this_thread():
                return body(*arguments)

        chosen = traced if self._in_cpu_graph else body
        return tf.function(chosen, signature, jit_compile=self._static, autograph=False)

    def _executor(self, part: Batch) -> contextlib.AbstractContextManager[None]:
        alone = np.count_nonzero(part.tokens) <= FEW_WORDS or runtime.available_cores() == 1
        return (
            runtime.on_this_thread() if self._in_cpu_graph and alone else contextlib.nullcontext()
        )

    def _parts(self, batch: Batch) -> Iterator[tuple[np.ndarray, Batch, dict[str, Plan]]]:
        """Yields row numbers, those rows, and under XLA their `plan`."""
        if self._static:
            for rows, plan in self.planner.parts(batch):
                yield rows, plan.pad(batch.take(rows)), {"plan": plan}
            return
        lengths = np.count_nonzero(batch.tokens, axis=2)
        words, sentences = lengths.max(axis=1), np.count_nonzero(lengths, axis=1)
        # Single sentences from long to short, then the rest from short to long.
        order = np.lexsort((np.where(sentences == 1, -words, words), sentences))
        while len(order):
            cells = words[order[:MAX_ROWS]].max(initial=1) ** 2 * self._model.config.hidden_size
            size = min(MAX_ROWS, 2 ** max(0, int(math.log2(MAX_CELLS / cells))))
            rows, order = order[:size], order[size:]
            yield rows, batch.take(rows), {}
