"""Hands the chart the leaves that the reader has made."""

# The chart passes a grounding the further arguments that it names.
# mypy: disable-error-code=override

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.grounding import Grounding


@keras.saving.register_keras_serializable(package="glt_tf")
class LabelGrounding(Grounding):
    """A leaf denotes the objects that it matches, unless a learned gate opens it to all.

    A span's one trait is the `operator` of all its leaves.
    """

    model = "glt_tf.tasks.any_scene.model:SceneGLT"

    def build(self, words_shape: tuple[int, ...]) -> None:
        self.gate_kernel = self.add_weight((words_shape[-1], 1), "zeros", name="gate_kernel")
        self.gate_bias = self.add_weight((1,), keras.initializers.Constant(-5), name="gate_bias")

    def load_own_variables(self, store: Any) -> None:
        """Release 0.1 stored two more, which chose the key that is asked for."""
        super().load_own_variables({name: store[name] for name in "01"})

    def call(self, words: tf.Tensor, objects: tf.Tensor, features: dict) -> tf.Tensor:
        matches = features["denotations"]
        return matches + self.gates(words) * (1 - matches)

    def word_traits(self, words: tf.Tensor, features: dict) -> dict[str, tf.Tensor]:
        return {"operator": features["operators"]}

    def span_traits(
        self, span: tf.Tensor, left: dict[str, tf.Tensor], right: dict[str, tf.Tensor]
    ) -> dict[str, tf.Tensor]:
        return {"operator": tf.stop_gradient(tf.maximum(left["operator"], right["operator"]))}
