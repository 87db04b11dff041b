"""What the Keras models besides GLT share."""

import dataclasses
from typing import Any

import keras
import tensorflow as tf

from glt_tf.models.config import ARCHITECTURES, Config, architecture_of


class PlainModel(keras.Model):
    """A model that `PlainBackend` runs.

    Call arguments:
        inputs: The three arrays of a `data.batch.Batch`.
        answers: In training, the right answers, which a decoder reads in place of its own.
        dropout: A `layers.dropout.Dropout`.
    """

    def __init__(self, config: Config, vocabulary_size: int, num_answers: int, **kwargs: Any):
        super().__init__(**kwargs)
        self.config = config
        self.vocabulary_size = vocabulary_size
        self.num_answers = num_answers
        self.supports_jit = False

    def input_specs(self) -> list[tf.TensorSpec]:
        raise NotImplementedError

    def answer_spec(self) -> tf.TensorSpec:
        return tf.TensorSpec([None], tf.int32)

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "architecture": architecture_of(self.config),
            "config": dataclasses.asdict(self.config),
            "vocabulary_size": self.vocabulary_size,
            "num_answers": self.num_answers,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "PlainModel":
        arguments = dict(config)
        kind = ARCHITECTURES[arguments.pop("architecture")]
        arguments["config"] = kind(**config["config"])
        return cls(**arguments)
