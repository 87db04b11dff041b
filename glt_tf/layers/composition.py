"""Composes a span's vector from its sub-spans' (the paper's equations 1, 2 and 6 to 8)."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from glt_tf.layers.activations import activate
from glt_tf.layers.base import Part, is_replaced
from glt_tf.layers.linear import project, softmax
from glt_tf.layers.width_norm import WidthNorm

_MAX_LOGIT = 30.0  # Far past any trained attention, and its exponential stays finite.


class Side(NamedTuple):
    """What a span adds to any split in which it is the left, or the right, child."""

    weight: tf.Tensor  # exp(a . h), its term of the softmax beta. [..., 1]
    mixed: tf.Tensor  # weight * W h. [..., hidden]
    hidden: tf.Tensor  # weight * (W_F W h + b_F). [..., hidden]


def left_attention(left: Any, right: Any) -> tf.Tensor | None:
    """Each split's beta for its left child [..., splits], if `per_span` made `Side`s."""
    if not isinstance(left, Side):
        return None
    own, other = (tf.cast(tf.squeeze(side.weight, -1), tf.float32) for side in (left, right))
    return tf.math.divide_no_nan(own, own + other)


@keras.saving.register_keras_serializable(package="glt_tf")
class Composition(Part):
    """Composes the two sides of every split point, then mixes the splits softly.

    W_F distributes over the convex mix of the two sides. So `per_span` does every matrix product,
    and none is left for a split. Any other `call` than this one gets the plain vectors.

    Args:
        activation: "relu" or "gelu".
        norm_widths: How many span widths have their own layer norm parameters.

    Call arguments:
        left, right: The sub-spans' vectors [..., splits, hidden], or what `per_span` made of them.
        width: The number of words in the spans.
        split_bias: Added to the splits' scores: noise in training, and a mask on padding.

    Returns:
        The spans' vectors [..., hidden] and split weights [..., splits].
    """

    def __init__(self, activation: str = "relu", norm_widths: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activation
        self.norm_widths = norm_widths
        self.split_norm = WidthNorm(norm_widths, dtype=self.dtype_policy, name="split_norm")
        self.span_norm = WidthNorm(norm_widths, dtype=self.dtype_policy, name="span_norm")

    @classmethod
    def for_model(cls, config: Any, num_answers: int, name: str) -> "Composition":
        return cls(activation=config.activation, norm_widths=config.norm_widths, name=name)

    def build(self, left_shape: tuple[int, ...]) -> None:
        hidden = left_shape[-1]
        small = keras.initializers.RandomNormal
        self.attention = self.add_weight((2, hidden), small(stddev=0.02), name="attention")
        self.left_kernel = self.add_weight((hidden, hidden), name="left_kernel")
        self.right_kernel = self.add_weight((hidden, hidden), name="right_kernel")
        self.kernel = self.add_weight((hidden, hidden), name="kernel")
        self.bias = self.add_weight((hidden,), "zeros", name="bias")
        self.split_scorer = self.add_weight((hidden,), small(stddev=0.02), name="split_scorer")
        self.split_norm.build(left_shape)
        self.span_norm.build(left_shape)

    def folded_weights(self) -> dict[str, tf.Tensor]:
        return {} if is_replaced(self, "call") else {"projection": self._projection()}

    def per_span(self, vectors: tf.Tensor, prepared: dict[str, tf.Tensor]) -> tuple[Any, Any]:
        """What `call` gets of new spans [..., hidden] as its `left`, and as its `right`."""
        if is_replaced(self, "call"):
            return vectors, vectors
        projection = prepared["projection"] if "projection" in prepared else self._projection()
        return self._sides(vectors, projection)

    def call(
        self,
        left: Side | tf.Tensor,
        right: Side | tf.Tensor,
        width: tf.Tensor | int = 2,
        split_bias: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        if not isinstance(left, Side):
            return self.mix_splits(self._each_split(left, right), width, split_bias)
        total, mixed, hidden = map(tf.add_n, zip(left, right, strict=True))
        if self.activation == "relu" and not is_replaced(self, "mix_splits"):
            # ReLU lets the softmax's divisor through, which saves passes.
            return self.mix_splits(tf.add_n([tf.nn.relu(hidden), mixed]), width, split_bias, total)
        splits = activate(self.activation, hidden / total) + mixed / total
        return self.mix_splits(splits, width, split_bias)

    def mix_splits(
        self,
        splits: tf.Tensor,
        width: tf.Tensor | int = 2,
        split_bias: tf.Tensor | None = None,
        divisor: tf.Tensor | float = 1.0,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Normalises, scores and mixes `splits / divisor`. It returns what `call` does."""
        if splits.shape[-2] == 1:
            only = self.split_norm(tf.squeeze(splits / divisor, -2), width=width)
            return self.span_norm(only, width=width), tf.ones(tf.shape(splits)[:-1])
        scores, mix = self.split_norm.score_and_mix(splits, self.split_scorer, width, divisor)
        alpha = softmax(
            scores if split_bias is None else scores + tf.cast(split_bias, scores.dtype)
        )
        return self.span_norm(mix(alpha), width=width), alpha

    def _each_split(self, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        """The equations as written, for plain vectors."""
        own, other = (
            tf.clip_by_value(project(x, attention[:, None]), -_MAX_LOGIT, _MAX_LOGIT)
            for x, attention in zip((left, right), tf.unstack(self.attention), strict=True)
        )
        beta = tf.sigmoid(own - other)
        mixed = beta * project(left, self.left_kernel)
        mixed += (1 - beta) * project(right, self.right_kernel)
        return activate(self.activation, project(mixed, self.kernel, self.bias)) + mixed

    def _projection(self) -> tf.Tensor:
        """W_L, W_L W_F, W_R and W_R W_F side by side. [hidden, 4 * hidden]"""
        sides = self.left_kernel, self.right_kernel
        return tf.concat([x for side in sides for x in (side, project(side, self.kernel))], axis=1)

    def _sides(self, vectors: tf.Tensor, projection: tf.Tensor) -> tuple[Side, Side]:
        logits = project(vectors, tf.transpose(self.attention))
        left, right = tf.split(tf.exp(tf.clip_by_value(logits, -_MAX_LOGIT, _MAX_LOGIT)), 2, -1)
        blocks, bias = tf.split(project(vectors, projection), 4, -1), tf.cast(self.bias, left.dtype)
        return (
            Side(left, left * blocks[0], left * tf.nn.bias_add(blocks[1], bias)),
            Side(right, right * blocks[2], right * tf.nn.bias_add(blocks[3], bias)),
        )
