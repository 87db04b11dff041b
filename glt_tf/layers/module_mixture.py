"""Mixes the modules' denotations (the paper's equations 9 to 14)."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers import MODULES
from glt_tf.layers.base import Layer
from glt_tf.layers.linear import project, softmax
from glt_tf.layers.modules.intersection import Intersection
from glt_tf.layers.modules.skip import Skip
from glt_tf.layers.modules.union import Union

_SHUT = -1e4  # the logit of a module that is left out


@keras.saving.register_keras_serializable(package="glt_tf")
class ModuleMixture(Layer):
    """A span's denotation: the modules' outputs, weighted by the span's vector.

    It holds SKIP, INTERSECTION and UNION. The chart runs the modules that see the scene.

    Args:
        intersection_bias: INTERSECTION's initial logit. Most compositions are filters.
        modules: Those in use. Any of the paper's four that is left out gets the weight 0.

    Call arguments:
        span: [..., hidden]
        left, right: The sub-spans' denotations. [..., objects]
        visual: The VISUAL module's output. [..., objects]
        added: The output of each module beyond the paper's four.
        applies: For each of `names`, how far it may be chosen. [..., modules]

    Returns:
        Denotations [..., objects] and module weights [..., modules], in the order of `names`.
    """

    def __init__(
        self, intersection_bias: float = 2.0, modules: Sequence[str] = MODULES, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.intersection_bias = intersection_bias
        self.modules = tuple(modules)
        self.names = tuple(dict.fromkeys([*MODULES, *modules]))
        self.skip = Skip(dtype=self.dtype_policy, name="skip")
        self.intersection = Intersection(dtype=self.dtype_policy, name="intersection")
        self.union = Union(dtype=self.dtype_policy, name="union")

    def build(self, span_shape: tuple[int, ...]) -> None:
        small = keras.initializers.RandomNormal
        hidden, names = span_shape[-1], self.names
        self.kernel = self.add_weight((hidden, len(names)), small(stddev=0.02), name="kernel")
        self.bias = self.add_weight((len(names),), "zeros", name="bias")
        self.bias.assign([self.intersection_bias if x == "INTERSECTION" else 0.0 for x in names])
        self.skip_kernel = self.add_weight((hidden, 2), small(stddev=0.02), name="skip_kernel")
        for module in (self.skip, self.intersection, self.union):
            module.build(span_shape)

    def gated_bias(self) -> tf.Tensor:
        return self.bias + [0.0 if name in self.modules else _SHUT for name in self.names]

    def call(
        self,
        span: tf.Tensor,
        left: tf.Tensor,
        right: tf.Tensor,
        visual: tf.Tensor,
        *added: tf.Tensor,
        applies: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        outputs = (
            self.skip(span, left, right, self.skip_kernel),
            self.intersection(span, left, right, None),
            self.union(span, left, right, None),
            visual,
            *added,
        )
        logits = project(span, self.kernel, self.gated_bias())
        if applies is not None:
            logits += tf.math.log(tf.stop_gradient(applies) + 1e-20)
        weights = tf.cast(softmax(logits), span.dtype)
        shares = tf.split(weights, len(outputs), axis=-1)
        mix = tf.add_n([share * output for share, output in zip(shares, outputs, strict=True)])
        return mix, weights
