"""Lets the improved CAN tell whether two sentences name the same thing."""

from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import Layer

CODE_SIZE = 32
PLACES = 12  # counted from each end of a sentence. Words further in share the last.


@keras.saving.register_keras_serializable(package="glt_tf")
class WordRoles(Layer):
    """For each of several learned roles, the sum of the unit codes of the words that play it.

    The dot product of two such sums counts shared words, whichever words they are. A network would
    otherwise have to learn "the same" anew for each name. Each role starts with a liking for a
    few places in a sentence: from an even start, roles do not come apart.

    Args:
        vocabulary_size: The number of token ids.
        roles: How many there are.
        linking: How many of the last roles start, by turns, as a sentence's first and last word.
            Those are usually its subject and its object.

    Call arguments:
        states: The word GRU's. [sentences, words, hidden]
        tokens: 0 pads. [sentences, words]

    Returns:
        [sentences, roles, CODE_SIZE]
    """

    def __init__(self, vocabulary_size: int, roles: int, linking: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.roles = roles
        self.linking = linking
        self.gates = keras.layers.Dense(roles, name="gates")

    def build(self, states_shape: tuple[int, ...]) -> None:
        self.gates.build(states_shape)
        normal = keras.initializers.RandomNormal(-0.75, 1.5)
        self.place_bias = self.add_weight((2, PLACES, self.roles), normal, name="place_bias")
        bias = self.place_bias.numpy()
        for role in range(self.roles - self.linking, self.roles):
            bias[..., role] = -1.25
            bias[role % 2, 0, role] = 3.5
        self.place_bias.assign(bias)
        normal = keras.initializers.RandomNormal(stddev=0.5)
        self.codes = self.add_weight((self.vocabulary_size, CODE_SIZE), normal, name="codes")

    def call(self, states: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        codes = tf.gather(tf.math.l2_normalize(tf.convert_to_tensor(self.codes), axis=1), tokens)
        codes *= tf.cast(tokens != 0, codes.dtype)[..., None]
        lengths = tf.math.count_nonzero(tokens, axis=1, keepdims=True, dtype=tf.int32)
        places = tf.range(tf.shape(tokens)[1])[None]
        logits, from_each_end = self.gates(states), (places, lengths - 1 - places)
        for table, place in zip(tf.unstack(self.place_bias), from_each_end, strict=True):
            logits += tf.gather(table, tf.clip_by_value(place, 0, PLACES - 1))
        return tf.matmul(tf.sigmoid(logits), codes, transpose_a=True)
