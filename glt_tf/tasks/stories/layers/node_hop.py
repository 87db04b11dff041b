"""One hop of the span CAN: each node reads the nodes near it, and then the chains."""

import keras
import numpy as np
import tensorflow as tf

from glt_tf.tasks.stories.layers.basics import dense, normalized
from glt_tf.tasks.stories.layers.chains import CHAINS, Chains
from glt_tf.tasks.stories.layers.routes import HEAD_SIZE, HEADS, Routes

_CHAIN_SIZE = 20


@keras.saving.register_keras_serializable(package="glt_tf")
class NodeHop(keras.layers.Layer):
    """Its cost is about linear in the number of nodes.

    Call arguments:
        x: [batch * nodes, hidden]
        routes, chains: Those of each row.
        gates: Ones, on what each node tells others. Their gradient shows what an answer rests on.
            [batch * nodes, 1]
    """

    def build(self, x_shape: tuple[int, ...]) -> None:
        hidden, near, far = x_shape[-1], HEADS * HEAD_SIZE, CHAINS * _CHAIN_SIZE
        self.near = dense(near, hidden, "near")
        self.merge = dense(hidden, near, "merge")
        self.far = dense(far, hidden, "far")
        self.writes = dense(far, hidden, "writes", "sigmoid")
        self.writes.bias.assign(np.tile(np.linspace(-4, 1, _CHAIN_SIZE), CHAINS))  # long to short
        self.expand = dense(2 * hidden, hidden + far, "expand", "relu")
        self.contract = dense(hidden, 2 * hidden, "contract")

    def call(
        self, x: tf.Tensor, routes: Routes, chains: Chains, gates: tf.Tensor | None = None
    ) -> tf.Tensor:
        x += self.merge(routes.follow(self.near(normalized(x))))
        own = normalized(x)
        values = self.far(own) if gates is None else self.far(own) * gates
        read = chains.follow(self.writes(own), values)
        return x + self.contract(self.expand(tf.concat([own, read], axis=1)))
