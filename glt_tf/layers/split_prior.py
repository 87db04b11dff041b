"""A simple grammar that training pulls the splits towards. It plays no part in answering."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from glt_tf.layers.base import Layer

INITIAL_LOGIT = 0.85  # at a bias of 0. Stored biases are measured from it.
FIRST_LOGIT = -1.75  # a chance of 0.15. From 0.7, the chances of adjectives often stay high.
MAX_LOGIT = 5.0  # No split is ever ruled out, so one that the answers need can still be found.
JOINING = 0.9  # of the median chance. Most adjectives fall below it, and relations stay above.
SPEED = 4.0  # The optimiser moves every weight about as fast, and these have further to go.


@keras.saving.register_keras_serializable(package="glt_tf")
class SplitPrior(Layer):
    """Reads a span from the left, and splits it after each word with that word's own chance.

    So a phrase attaches low by default. All words start alike, and their chances are fitted to the
    trees that the model builds.

    Args:
        vocabulary_size: The number of token ids.

    Call arguments:
        tokens: Of any shape.

    Returns:
        Each token's chance.
    """

    def __init__(self, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        first = keras.initializers.Constant((FIRST_LOGIT - INITIAL_LOGIT) / SPEED)
        self.bias = self.add_weight((vocabulary_size,), first, name="bias")

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        logits = MAX_LOGIT * tf.tanh((INITIAL_LOGIT + SPEED * self.bias) / MAX_LOGIT)
        return tf.gather(tf.sigmoid(logits), tokens)

    def joining_words(self) -> tuple[int, ...]:
        """The tokens after which the trees have hardly any use for a split."""
        chances = self(tf.range(self.vocabulary_size)).numpy()
        return tuple((chances < JOINING * np.median(chances)).nonzero()[0].tolist())
