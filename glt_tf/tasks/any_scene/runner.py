"""Runs a model for labelled scenes in this process, always in a TensorFlow graph."""

import contextlib
import functools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from glt_tf.answering.local import LocalRunner, traced_after
from glt_tf.core import runtime
from glt_tf.data.fields import specs
from glt_tf.data.runner import DEFAULT_SIGNATURE, TRACE_SIGNATURE, Tensors, column
from glt_tf.tasks.any_scene.roles import READINGS
from glt_tf.tasks.any_scene.sheet import INPUTS


class SheetRunner(LocalRunner):
    batch_size = 128
    signatures = DEFAULT_SIGNATURE, TRACE_SIGNATURE

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        import tensorflow as tf

        tensors = {name: tf.constant(x) for name, x in inputs.items()}
        # Most of its thousands of ops take less time than handing one to another thread.
        with contextlib.nullcontext() if self._has_gpu else runtime.on_this_thread():
            found = self._functions[signature == TRACE_SIGNATURE](tensors)
        outputs = {name: x.numpy() for name, x in found.items()}
        rows = len(inputs["words"])
        return outputs | {
            "reading": np.array(READINGS, object)[outputs["reading"]],
            "names": column([self.model.config.module_names] * rows),
            "error": np.full(rows, ""),
        }

    @cached_property
    def _has_gpu(self) -> bool:
        import tensorflow as tf

        return bool(tf.config.list_logical_devices("GPU"))

    @cached_property
    def _functions(self) -> list[Callable[..., Any]]:
        """Without the trace, and with it."""
        answers = (functools.partial(self.model.answer, with_trace=x) for x in (False, True))
        return [traced_after(4, answer, [specs(INPUTS)]) for answer in answers]
