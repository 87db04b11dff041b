"""The ways to run a model. All use the same Keras weights and give the same results."""

import logging
from typing import Protocol

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.kernel.coverage import why_not_covered
from glt_tf.chart.regularizers import Regularizers
from glt_tf.data.batch import Batch
from glt_tf.layers.base import is_replaced
from glt_tf.models.config import check_backend
from glt_tf.models.glt import GLT
from glt_tf.models.graph_backend import GraphBackend
from glt_tf.models.plain_backend import PlainBackend

_log = logging.getLogger(__name__)


class Backend(Protocol):
    name: str

    def logits(self, batch: Batch) -> np.ndarray:
        """[batch, answers], or [batch, steps, answers] from a model that decodes."""

    def gradients(
        self,
        batch: Batch,
        answers: np.ndarray,
        regularizers: Regularizers,
        seed: int,
        first_row: int = 0,
    ) -> tuple[np.ndarray, tf.Tensor]:
        """The logits, and the mean loss's gradient as one vector (see `flat`).

        `first_row` is a shard's place in the whole batch, so that shards get different noise.
        """


def make_backend(
    model: keras.Model, name: str = "auto", mixed_precision: bool = False, trains: bool = False
) -> Backend:
    """Chooses how a model runs.

    What the chosen backend does not cover runs in the graph, and one line says why.

    Args:
        model: The model.
        name: "kernel", "xla" or "graph". "auto" is XLA on a GPU or with mixed precision, and
            otherwise the kernel. For a model with a part that `needs_graph`, it is the graph.
        mixed_precision: See `GraphBackend`.
        trains: Whether gradients will be asked for, so that the kernel's must be checked too.
    """
    check_backend(name, mixed_precision)
    if not isinstance(model, GLT):
        if name not in ("auto", "graph") or mixed_precision:
            _log.warning("only GLT has other backends; falling back to the graph, in float32")
        return PlainBackend(model)
    if is_replaced(model, "call"):
        _log.warning("the model has its own call, so it runs as written, without regularisers")
        return PlainBackend(model)
    if any(getattr(layer, "needs_graph", False) for layer in model.layers):
        if name not in ("auto", "graph") or mixed_precision:
            _log.warning("this model has no other backend; falling back to the graph, in float32")
        return GraphBackend(model, jit_compile=False)
    if name == "auto":
        name = "xla" if mixed_precision or tf.config.list_logical_devices("GPU") else "kernel"
    if name == "xla" and (model.variant.given_spans or model.config.scene_context):
        _log.warning("XLA covers neither BiLSTM spans nor scene_context; falling back to the graph")
        name = "graph"
    if name == "kernel":
        reason = why_not_covered([model.parts, model.head])
        if reason is None:
            from glt_tf.models.kernel_backend import KernelBackend  # Numba is slow to import.

            kernel = KernelBackend(model)
            if kernel.agrees_with_layers(gradients=trains):
                return kernel
            reason = "the model's layers compute something else than the kernel"
        _log.warning(f"the model runs on the slower graph backend, because {reason}")
    return GraphBackend(model, name == "xla", mixed_precision)
