"""Gated recurrences over a story's nodes, forwards and backwards, and along each word's mentions.

Following a word's own mentions is how the model tells that two sentences name the same thing,
whichever word that is and however far apart they are.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

CHAINS = 4


class Chains(NamedTuple):
    """Nodes are counted within their story. Each is [batch, CHAINS, nodes]."""

    previous: tf.Tensor  # for each step of a chain, the node of the step before, or -1
    steps: tf.Tensor  # each node's step

    @classmethod
    def of(cls, stems: tf.Tensor) -> "Chains":
        """From the hash of each node's stem, where 0 pads. [batch, nodes]"""
        orders, previous = [], []
        for keys in (tf.sign(stems), stems):
            forwards = tf.argsort(keys, stable=True)
            for order in (forwards, forwards[:, ::-1]):
                own = tf.gather(keys, order, batch_dims=1)
                before = tf.where(own[:, 1:] == own[:, :-1], order[:, :-1], -1)
                previous.append(tf.pad(before, [[0, 0], [1, 0]], constant_values=-1))
                orders.append(order)
        return cls(tf.stack(previous, axis=1), tf.argsort(tf.stack(orders, axis=1)))

    def for_rows(self, stories: tf.Tensor) -> "Chains":
        return Chains(*(tf.gather(x, stories) for x in self))

    def follow(self, gates: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        """The state that reaches each node, if each writes its `values` over it by its `gates`.

        All three are [batch * nodes, CHAINS * size].
        """
        batch, nodes = tf.shape(self.steps)[0], tf.shape(self.steps)[2]
        row, chain = tf.range(batch)[:, None, None], tf.range(CHAINS)[:, None]
        sources = tf.where(self.previous < 0, 0, (row * nodes + self.previous) * CHAINS + chain + 1)
        size = values.shape[1] // CHAINS
        kept, written = (
            tf.gather(
                tf.pad(tf.reshape(x, [-1, size]), [[1, 0], [0, 0]]), tf.reshape(sources, [-1])
            )
            for x in (1 - gates, gates * values)
        )
        places = tf.linalg.matrix_transpose((row * CHAINS + chain) * nodes + self.steps)
        states = tf.gather(recurrence(kept, written, nodes), places)
        return tf.reshape(states, [-1, CHAINS * size])


def recurrence(kept: tf.Tensor, written: tf.Tensor, longest: tf.Tensor) -> tf.Tensor:
    """h[t] = kept[t] * h[t - 1] + written[t], where `kept` is 0 at least every `longest` rows."""

    @tf.custom_gradient
    def run(kept: tf.Tensor, written: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        states = _scan(kept, written, longest)

        def gradient(above: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            """It is the same recurrence, run backwards."""
            later = tf.reverse(tf.roll(kept, -1, 0), [0])
            total = tf.reverse(_scan(later, tf.reverse(tf.identity(above), [0]), longest), [0])
            return total * tf.roll(states, 1, 0), total

        return states, gradient

    return run(kept, written)


def _scan(kept: tf.Tensor, written: tf.Tensor, longest: tf.Tensor) -> tf.Tensor:
    """Each pass doubles how far every row has looked back."""

    def double(reach: tf.Tensor, kept: tf.Tensor, states: tf.Tensor) -> tuple[tf.Tensor, ...]:
        states += kept * tf.roll(states, reach, 0)
        return 2 * reach, kept * tf.roll(kept, reach, 0), states

    start = tf.constant(1), tf.stop_gradient(kept), tf.stop_gradient(written)
    return tf.stop_gradient(tf.while_loop(lambda reach, *_: reach < longest, double, start)[2])
