"""Grounds words in a scene's own labels."""

# The chart passes a grounding the further arguments that it names.
# mypy: disable-error-code=override

import keras
import tensorflow as tf

from glt_tf.layers.grounding import Grounding
from glt_tf.layers.linear import project
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.layers import sets


@keras.saving.register_keras_serializable(package="glt_tf")
class LabelGrounding(Grounding):
    """A word denotes the objects that it matches, unless a learned gate opens it to all.

    Spans carry two traits: the `operator` of all their words, and the key that is `asked` for,
    which learned gates take from either child.
    """

    needs_graph = True

    def build(self, words_shape: tuple[int, ...]) -> None:
        hidden, constant = words_shape[-1], keras.initializers.Constant
        self.gate_kernel = self.add_weight((hidden, 1), "zeros", name="gate_kernel")
        self.gate_bias = self.add_weight((1,), constant(-5), name="gate_bias")
        self.asked_kernel = self.add_weight((hidden, 2), "zeros", name="asked_kernel")
        self.asked_bias = self.add_weight((2,), constant(2), name="asked_bias")

    def call(self, words: tf.Tensor, objects: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
        count = tf.shape(words)[1]
        matches = sets.matches(features, count)
        opened = tf.maximum(_by_word(features, count)[..., sheet.IS_OPEN], self.gates(words))
        return matches + opened * (1 - matches)

    def word_traits(self, words: tf.Tensor, features: tf.Tensor) -> dict[str, tf.Tensor]:
        own = _by_word(features, tf.shape(words)[1])
        return {"operator": own[..., sheet.OPERATOR], "asked": own[..., sheet.ASKS]}

    def span_traits(
        self, span: tf.Tensor, left: dict[str, tf.Tensor], right: dict[str, tf.Tensor]
    ) -> dict[str, tf.Tensor]:
        gates = tf.sigmoid(project(span, self.asked_kernel, self.asked_bias))
        return {
            "operator": tf.stop_gradient(tf.maximum(left["operator"], right["operator"])),
            "asked": tf.maximum(gates[..., :1] * left["asked"], gates[..., 1:] * right["asked"]),
        }


def _by_word(features: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The first rows. A batch may be padded to more words than it has rows."""
    missing = tf.nn.relu(count - tf.shape(features)[1])
    return tf.pad(features[:, :count], [[0, 0], [0, missing], [0, 0]])
