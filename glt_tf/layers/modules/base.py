"""What every module is."""

import tensorflow as tf

from glt_tf.layers.base import Part


class DenotationModule(Part):
    """Makes a span's denotation from its children's. It may have weights.

    The chart masks padding in the result, and learns from a span's vector how much each module
    counts. A softmax or a mean over the objects must itself leave out those not `present`.

    Call arguments:
        span: The spans' vectors. [batch, spans, hidden]
        left, right: The children's denotations, zero on padding. [batch, spans, objects]
        objects: Their vectors, zero on padding. [batch, objects, hidden]

    Returns:
        Each object's probability of being meant. [batch, spans, objects]
    """

    def applies(self) -> tf.Tensor | None:
        """Where the module may be chosen [batch, spans, 1], from 0 to 1. None is everywhere.

        It may name the children's traits, as `call` does.
        """
        return None

    def call(
        self, span: tf.Tensor, left: tf.Tensor, right: tf.Tensor, objects: tf.Tensor
    ) -> tf.Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a `call` method")
