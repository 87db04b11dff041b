"""What runs a model on tensors, in this process or on a server."""

from collections.abc import Collection, Iterable
from typing import Protocol

import numpy as np

from glt_tf.data.scope import Scope
from glt_tf.data.tokenizer import Vocabulary

Tensors = dict[str, np.ndarray]  # by the names in docs/reference/signatures.md

DEFAULT_SIGNATURE, PROBE_SIGNATURE, EXPLAIN_SIGNATURE = "serving_default", "probe", "explain"
ABOUT_SIGNATURE, SEE_SIGNATURE, DETECT_SIGNATURE = "about", "see", "detect"
TRACE_SIGNATURE = "trace"  # The answer with its reasoning. Few exports have it.


class Runner(Protocol):
    """A model behind its signatures. It knows tensors, and no questions."""

    batch_size: int  # the most rows in one call

    @property
    def scope(self) -> Scope: ...

    @property
    def signatures(self) -> Collection[str]: ...

    @property
    def vocabulary(self) -> Vocabulary | None:
        """For a codec to cut the text up with. None for an export, whose graph does that."""

    def start(self) -> None:
        """Raises if no row at all can be run, as when the weights are damaged."""

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        """Each output has one entry for each row. Text goes in and comes out as `str`."""


def column(values: Iterable[object]) -> np.ndarray:
    """A tensor of texts, or of other Python values. [rows]"""
    return np.fromiter(values, object)
