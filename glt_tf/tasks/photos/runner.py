"""Runs a model for photographs in this process. The text towers load only for a new word."""

import collections
import functools
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from glt_tf.answering.local import LocalRunner, traced_after
from glt_tf.data.detections import TEXT_SIZES
from glt_tf.data.detector import Detector, open_photo_detector
from glt_tf.data.runner import TRACE_SIGNATURE, Tensors, column

_REMEMBERED = 4096  # new words and phrases


class PhotoRunner(LocalRunner):
    signatures = (TRACE_SIGNATURE,)

    @cached_property
    def detector(self) -> Detector:
        found: Detector = open_photo_detector(self.detector_name, lambda: self.model.names())
        return found

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        """It runs again for as long as the model asks for texts that it was not given."""
        import tensorflow as tf

        given = [
            tf.constant(inputs["question"], tf.string),
            *map(tf.constant, (inputs["objects"], inputs["focus"])),
        ]
        said = "\n".join(inputs["question"]).encode()
        texts = [b"", *{text for text in list(self._recent) if text in said}]
        while True:
            vectors = np.array(
                [np.zeros(sum(TEXT_SIZES)), *map(self._vector, texts[1:])], np.float32
            )
            found, wanted = self._function(*given, tf.constant(texts), tf.constant(vectors))
            if not (new := [x for x in dict.fromkeys(wanted.numpy().tolist()) if x not in texts]):
                break
            texts += new
            self._recent.extend(new)
        arrays = {name: x.numpy() for name, x in found.items()}
        return {
            name: column(map(bytes.decode, x)) if x.dtype == object else x
            for name, x in arrays.items()
        }

    @cached_property
    def _recent(self) -> collections.deque[bytes]:
        return collections.deque(maxlen=_REMEMBERED)

    @cached_property
    def _vector(self) -> Callable[[bytes], np.ndarray]:
        detector: Any = self.detector
        return functools.lru_cache(_REMEMBERED)(
            lambda x: detector.text_towers.describe([x])[0].numpy()
        )

    @cached_property
    def _function(self) -> Callable[..., Any]:
        import tensorflow as tf

        from glt_tf.tasks.photos.outputs import INPUTS, outputs

        def run(*tensors: tf.Tensor) -> tuple[dict, tf.Tensor]:
            *inputs, texts, vectors = tensors
            wanted = []

            def describe(new: tf.Tensor) -> tf.Tensor:
                wanted.append(new)
                return tf.cast(new[:, None] == texts, tf.float32) @ vectors

            return outputs(self.model, describe, *inputs), tf.concat(wanted, axis=0)

        more = tf.TensorSpec([None], tf.string), tf.TensorSpec([None, sum(TEXT_SIZES)])
        return traced_after(6, run, [*INPUTS, *more])
