"""What a model for photographs serves."""

import functools

import tensorflow as tf

from glt_tf.data.probes import MAX_FOCUS
from glt_tf.exporting import pieces
from glt_tf.exporting.served import Served
from glt_tf.tasks.photos.layers.words import Describe
from glt_tf.tasks.photos.model import PhotoGLT
from glt_tf.tasks.photos.outputs import INPUTS, RESPONSE, Tensors, outputs

_ROWS = 16  # at once


class ServedPhotos(Served):
    describe: Describe  # The writer gives it the detector's text towers.

    def __init__(self, model: PhotoGLT) -> None:
        super().__init__(model)
        self.trace = tf.function(self._trace, INPUTS, autograph=False)
        self.answer = tf.function(self._answer, INPUTS[:2], autograph=False)

    def _trace(self, question: tf.Tensor, objects: tf.Tensor, focus: tf.Tensor) -> Tensors:
        run = functools.partial(outputs, self._model(), self.describe)
        found: Tensors = pieces.in_pieces(run, [question, objects, focus], _ROWS)
        return found

    def _answer(self, question: tf.Tensor, objects: tf.Tensor) -> Tensors:
        """A declined question has no answer here."""
        found = self.trace(question, objects, tf.fill([tf.size(question), MAX_FOCUS, 2], -1))
        for name in ("answer", "confidence"):
            found[name] = tf.where(found["declined"] == "", found[name], tf.zeros_like(found[name]))
        return {name: found[name] for name in RESPONSE}
