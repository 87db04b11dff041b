"""Scores the answers from the root span."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.activations import activate
from glt_tf.layers.base import Part


@keras.saving.register_keras_serializable(package="glt_tf")
class AnswerHead(Part):
    """One hidden layer over the root's vector and the objects that it denotes.

    Args:
        num_answers: The number of logits.
        hidden_size: The size of the hidden layer.
        activation: "gelu" or "tanh".
        use_counts: Whether the three denotations' sizes, and the gap between the children's, are
            inputs too. The root's one denotation cannot hold both sets of a count comparison.
        use_objects: Without them, the vector is the only input.
        compares: Whether the gap between the children's objects is an input beside the counts.

    Call arguments:
        span: The root's vector. [batch, hidden]
        denotations: The root's, its left child's and its right child's. [batch, 3, objects]
        objects: [batch, objects, hidden]

    Returns:
        Logits. [batch, answers]
    """

    def __init__(
        self,
        num_answers: int,
        hidden_size: int,
        activation: str = "gelu",
        use_counts: bool = True,
        use_objects: bool = True,
        compares: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.num_answers = num_answers
        self.hidden_size = hidden_size
        self.activation = activation
        self.use_counts = use_counts and use_objects
        self.use_objects = use_objects
        self.compares = compares and self.use_counts
        self.hidden = keras.layers.Dense(hidden_size, dtype=self.dtype_policy, name="hidden")
        self.logits = keras.layers.Dense(num_answers, dtype=self.dtype_policy, name="logits")

    @classmethod
    def for_model(
        cls, config: Any, num_answers: int, name: str, use_objects: bool = True
    ) -> "AnswerHead":
        # A subclass may have its own constructor or inputs, so it must ask for this itself.
        extra = {"compares": True} if config.head_compares and cls is AnswerHead else {}
        return cls(
            num_answers=num_answers,
            hidden_size=config.head_size,
            activation=config.head_activation,
            use_counts=config.head_counts,
            use_objects=use_objects,
            name=name,
            **extra,
        )

    def build(self, span_shape: tuple[int, ...]) -> None:
        vectors = 1 + int(self.use_objects) + int(self.compares)
        counts = 4 if self.use_counts else 0
        self.hidden.build((None, vectors * span_shape[-1] + counts))
        self.logits.build((None, self.hidden_size))

    def call(self, span: tf.Tensor, denotations: tf.Tensor, objects: tf.Tensor) -> tf.Tensor:
        inputs = [span]
        if self.use_objects:
            inputs.append(tf.reduce_sum(denotations[:, 0, :, None] * objects, axis=1))
        if self.use_counts:
            counts = tf.reduce_sum(denotations, axis=-1)
            inputs += [counts, tf.abs(counts[:, 1:2] - counts[:, 2:])]
        if self.compares:
            signs = denotations[:, 1] - denotations[:, 2]
            inputs.append(tf.abs(tf.reduce_sum(signs[..., None] * objects, axis=1)))
        return self.logits(activate(self.activation, self.hidden(tf.concat(inputs, axis=-1))))
