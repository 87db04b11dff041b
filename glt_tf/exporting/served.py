"""What the modules that an export serves have in common."""

import keras
import tensorflow as tf


class Served(tf.Module):
    """A model with its signatures: the functions `answer`, and perhaps `explain` and `probe`."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__()
        # A tracked Keras model would export variables that TF Serving's loader cannot find.
        self._model = lambda: model
        self._variables = [variable.value for variable in model.variables]
