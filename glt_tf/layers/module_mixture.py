"""SKIP, INTERSECTION and UNION, and their mix with VISUAL (the paper's equations 9 to 14)."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers import MODULES
from glt_tf.layers.linear import project

_SHUT = -1e4  # the logit of a module that is left out


def mix_modules(
    weights: tf.Tensor, keep_left: tf.Tensor, left: tf.Tensor, right: tf.Tensor, visual: tf.Tensor
) -> tf.Tensor:
    """Mixes denotations [..., objects] by `weights` [..., 4]; `keep_left` [..., 1] steers SKIP."""
    skip, intersection, union, relation = tf.split(weights, len(MODULES), axis=-1)
    return (
        skip * (keep_left * left + (1 - keep_left) * right)
        + intersection * tf.minimum(left, right)
        + union * tf.maximum(left, right)
        + relation * visual
    )


@keras.saving.register_keras_serializable(package="glt_tf")
class ModuleMixture(keras.layers.Layer):
    """A span's denotation: the four modules' outputs, weighted by the span's vector.

    Args:
        intersection_bias: INTERSECTION's initial logit. Most compositions are filters.
        modules: Those in use. The others get no weight.

    Call arguments:
        span: [..., hidden]
        left, right: The sub-spans' denotations. [..., objects]
        visual: The VISUAL module's output. [..., objects]

    Returns:
        Denotations [..., objects] and module weights [..., 4], in the order of `MODULES`.
    """

    def __init__(
        self, intersection_bias: float = 2.0, modules: Sequence[str] = MODULES, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.intersection_bias = intersection_bias
        self.modules = tuple(modules)

    def build(self, span_shape: tuple[int, ...]) -> None:
        small = keras.initializers.RandomNormal
        hidden = span_shape[-1]
        self.kernel = self.add_weight((hidden, len(MODULES)), small(stddev=0.02), name="kernel")
        self.bias = self.add_weight((len(MODULES),), "zeros", name="bias")
        self.bias.assign([self.intersection_bias * (name == "INTERSECTION") for name in MODULES])
        self.skip_kernel = self.add_weight((hidden, 2), small(stddev=0.02), name="skip_kernel")

    def gated_bias(self) -> tf.Tensor:
        return self.bias + tf.constant([_SHUT * (name not in self.modules) for name in MODULES])

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, visual: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        weights = tf.nn.softmax(project(span, self.kernel) + self.gated_bias())
        keep_left = tf.nn.softmax(project(span, self.skip_kernel))[..., :1]
        return mix_modules(weights, keep_left, left, right, visual), weights

    def get_config(self) -> dict[str, Any]:
        own = {"intersection_bias": self.intersection_bias, "modules": list(self.modules)}
        return {**super().get_config(), **own}
