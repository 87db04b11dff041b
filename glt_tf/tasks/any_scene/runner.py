"""Runs a model for labelled scenes in this process, always in a TensorFlow graph."""

import functools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from glt_tf.answering.local import LocalRunner, softmax, traced_after
from glt_tf.data.runner import TRACE_SIGNATURE, Tensors
from glt_tf.data.tokenizer import pad_tokens


class SheetRunner(LocalRunner):
    """Its default signature is `probe`, with every slot's probability."""

    batch_size = 64

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        rows = inputs["words"].tolist()
        tokens = pad_tokens([[[self._id(word) for word in row if word]] for row in rows])
        batch = tokens, inputs["sheet"], inputs["num_rows"]
        if signature == TRACE_SIGNATURE:
            logits, outputs = self.trace(*batch, np.full_like(tokens, -1))
        else:
            logits, denotation = map(np.asarray, self._probe(*batch))
            outputs = {"denotation": denotation}
        return outputs | {"probabilities": softmax(logits), "error": np.full(len(rows), "")}

    def _id(self, word: str) -> int:
        text, _, token = word.rpartition("|")
        return self.vocabulary.ids.get(text) or self.vocabulary.ids[token]

    @cached_property
    def _probe(self) -> Callable[..., Any]:
        probe = functools.partial(self.model.probe, focus=None)
        return traced_after(4, probe, self.model.input_specs())
