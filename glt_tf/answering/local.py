"""Runs a stored model in this process. A task whose tensors differ has a subclass."""

import functools
import itertools
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glt_tf.core import runtime
from glt_tf.data.batch import Batch
from glt_tf.data.detector import Detector, open_detector
from glt_tf.data.objects import LABELLED
from glt_tf.data.runner import DEFAULT_SIGNATURE, PROBE_SIGNATURE, TRACE_SIGNATURE, Tensors, column
from glt_tf.models import saved

if TYPE_CHECKING:
    import keras

_NAN = "the model's output is NaN; are the object features in range?"


class LocalRunner:
    """See `data.runner.Runner`. The weights, and TensorFlow, are loaded when first needed.

    It takes `tokens` where an export takes the question's text, which is several times faster.

    Args:
        spec: The model's description.
        path: Its run folder or .keras file.
        backend: What answers when no trees are wanted.
        detector: What finds the objects in pictures.
    """

    batch_size = 512

    def __init__(
        self, spec: saved.ModelSpec, path: Path, backend: str, detector: str | Path
    ) -> None:
        self.detector_name = detector
        self.spec, self.path, self._backend_name = spec, path, backend
        self.scope, self.vocabulary = spec.scope, spec.vocabulary

    @property
    def signatures(self) -> Sequence[str]:
        if not self.spec.has_trees:
            return (DEFAULT_SIGNATURE,)
        if not self.spec.object_size:
            return DEFAULT_SIGNATURE, TRACE_SIGNATURE
        return DEFAULT_SIGNATURE, TRACE_SIGNATURE, PROBE_SIGNATURE

    @cached_property
    def model(self) -> "keras.Model":
        return saved.load_model(self.spec, self.path)

    @cached_property
    def detector(self) -> Detector:
        kind = self.scope.object_kind
        detector = open_detector(self.detector_name, kind)
        if kind != LABELLED:
            self.spec.check_objects(detector.size(kind), detector.folder)
        return detector

    @cached_property
    def logits(self) -> Callable[[Batch], np.ndarray]:
        self.start()
        from glt_tf.models.tree_backend import make_answering

        return make_answering(self.model, self._backend_name)

    def start(self) -> None:
        runtime.require_unforked()
        _ = self.model

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        batch = Batch(inputs["tokens"], inputs["objects"], inputs["num_objects"])
        outputs: Tensors = {}
        if signature == TRACE_SIGNATURE:
            logits, outputs = self.trace(*batch, inputs["focus"])
        elif signature == PROBE_SIGNATURE:
            logits, outputs["denotation"] = map(np.asarray, self._probe(*batch, inputs["focus"]))
        else:
            logits = self.logits(batch)
        probabilities = softmax(logits)
        confidence = probabilities.max(axis=1)
        return outputs | {
            "answer": column(self.vocabulary.answers[x] for x in probabilities.argmax(axis=1)),
            "confidence": confidence,
            "error": np.where(np.isnan(confidence), _NAN, ""),
        }

    def trace(self, *inputs: np.ndarray) -> tuple[np.ndarray, Tensors]:
        """The logits, and the whole chart. See `GLT.explain`."""
        logits, chart = self._explain(*inputs)
        names = "splits", "module_weights", "denotations"
        outputs = dict(zip(names, map(np.asarray, chart), strict=True))
        outputs["modules"] = column([self.model.config.module_names] * len(logits))
        return np.asarray(logits), outputs

    @cached_property
    def _explain(self) -> Callable[..., Any]:
        specs = self.model.input_specs()
        return traced_after(3, self.model.explain, [*specs, specs[0]])

    @cached_property
    def _probe(self) -> Callable[..., Any]:
        specs = self.model.input_specs()
        return traced_after(0, self.model.probe, [*specs, specs[0]])


def traced_after(calls: int, function: Callable[..., Any], specs: list) -> Callable[..., Any]:
    """Runs eagerly at first. Tracing should take about as long as these `calls` do without it."""
    import tensorflow as tf

    # A concrete function takes less time to call.
    trace = tf.function(lambda *inputs: function(*inputs), autograph=False).get_concrete_function
    traced, count = functools.cache(lambda: trace(*specs)), itertools.count()
    return lambda *inputs: (function if next(count) < calls else traced())(*inputs)


def softmax(logits: np.ndarray) -> np.ndarray:
    """[batch, answers]"""
    from scipy import special  # A client has no SciPy.

    with np.errstate(invalid="ignore"):
        return np.asarray(special.softmax(np.asarray(logits), axis=1))
