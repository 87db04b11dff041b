"""The ways to run a model. All use the same Keras weights and give the same results."""

from typing import Protocol

import numpy as np
import tensorflow as tf

from glt_tf.chart.inputs import Regularizers
from glt_tf.data.batch import Batch
from glt_tf.models.config import check_backend
from glt_tf.models.glt import GLT
from glt_tf.models.graph_backend import GraphBackend


class Backend(Protocol):
    name: str

    def logits(self, batch: Batch) -> np.ndarray:
        """[batch, answers]"""

    def gradients(
        self, batch: Batch, answers: np.ndarray, regularizers: Regularizers, seed: int
    ) -> tuple[np.ndarray, tf.Tensor]:
        """The logits, and the mean loss's gradient as one vector (see `flat`)."""


def make_backend(model: GLT, name: str = "auto", mixed_precision: bool = False) -> Backend:
    """ "auto" is XLA on a GPU or with mixed precision, and otherwise the kernel."""
    check_backend(name, mixed_precision)
    if name == "auto":
        name = "xla" if mixed_precision or tf.config.list_logical_devices("GPU") else "kernel"
    if name == "kernel":
        from glt_tf.models.kernel_backend import KernelBackend  # Numba is slow to import.

        return KernelBackend(model)
    return GraphBackend(model, name == "xla", mixed_precision)
