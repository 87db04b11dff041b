"""Lets the improved CAN tell whether two sentences name the same thing."""

from typing import Any

import keras
import tensorflow as tf

CODE_SIZE = 24


@keras.saving.register_keras_serializable(package="glt_tf")
class WordRoles(keras.layers.Layer):
    """For each of several learned roles, the sum of the unit codes of the words that play it.

    The dot product of two such sums counts shared words, whichever words they are. A network would
    otherwise have to learn "the same" anew for each name.

    Call arguments:
        states: The word GRU's. [sentences, words, hidden]
        tokens: 0 pads. [sentences, words]

    Returns:
        [sentences, roles, CODE_SIZE]
    """

    def __init__(self, vocabulary_size: int, roles: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.roles = roles
        self.gates = keras.layers.Dense(roles, "sigmoid", name="gates")

    def build(self, states_shape: tuple[int, ...]) -> None:
        self.gates.build(states_shape)
        self.codes = self.add_weight(
            (self.vocabulary_size, CODE_SIZE),
            keras.initializers.RandomNormal(stddev=0.5),
            name="codes",
        )

    def call(self, states: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        codes = tf.gather(tf.math.l2_normalize(tf.convert_to_tensor(self.codes), axis=1), tokens)
        codes *= tf.cast(tokens != 0, codes.dtype)[..., None]
        return tf.matmul(self.gates(states), codes, transpose_a=True)

    def get_config(self) -> dict[str, Any]:
        own = {"vocabulary_size": self.vocabulary_size, "roles": self.roles}
        return {**super().get_config(), **own}
