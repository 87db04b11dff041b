"""What the Keras models share."""

import dataclasses
import json
import pkgutil
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from glt_tf.layers.base import in_float32
from glt_tf.models.config import ARCHITECTURES, Config, architecture_of

_EXPORTER = "glt_tf.exporting.writer:export_keras_model"  # by name, as it imports the models


class BaseModel(keras.Model):
    """A model that the backends can run and a run folder can hold.

    Args:
        config: The architecture.
        vocabulary_size: The number of token ids, padding included.
        num_answers: The number of logits.

    Call arguments:
        inputs: The three arrays of a `data.batch.Batch`.
        answers: In training, the right answers, which a decoder reads in place of its own.
        dropout: A `layers.dropout.Dropout`.
    """

    description = ""  # its `ModelSpec` as JSON, which has the words and the answers
    object_size: int  # of a model for scenes: an object's features and box together

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A model is made in float32. Training asks for mixed precision where that is safe."""
        super().__init_subclass__(**kwargs)
        for name in vars(cls).keys() & {"__init__", "build"}:
            setattr(cls, name, in_float32()(vars(cls)[name]))

    def __init__(self, config: Config, vocabulary_size: int, num_answers: int, **kwargs: Any):
        super().__init__(**kwargs)
        self.config: Any = config
        self.vocabulary_size = vocabulary_size
        self.num_answers = num_answers
        self.supports_jit = False  # The shapes in `call` depend on the data.

    def input_specs(self) -> list[tf.TensorSpec]:
        return [
            tf.TensorSpec([None, None, None], tf.int32),
            tf.TensorSpec([None, None, self.object_size]),
            tf.TensorSpec([None], tf.int32),
        ]

    def answer_spec(self) -> tf.TensorSpec:
        return tf.TensorSpec([None], tf.int32)

    def get_config(self) -> dict[str, Any]:
        sizes = ("vocabulary_size", "num_answers", "object_size")
        return {
            "name": self.name,
            "architecture": architecture_of(self.config),
            "config": dataclasses.asdict(self.config),
            "description": self.description,
            **{name: getattr(self, name) for name in sizes if hasattr(self, name)},
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        arguments = dict(config)
        kind = ARCHITECTURES[arguments.pop("architecture", "glt")]
        arguments["config"] = kind(**config["config"])
        description = arguments.pop("description", "")
        wanted = arguments["config"].model_class()  # Release 0.1 stored `any_scene` as a `GLT`.
        model = (wanted if cls.__module__.startswith("glt_tf.") else cls)(**arguments)
        model.description = description
        return model

    def export(
        self,
        filepath: str | Path,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        **settings: Any,
    ) -> None:
        """Writes a SavedModel with the signatures of `glt export`, which take questions as text.

        Args:
            filepath: The folder. A server wants it to have a number for its name.
            format: Any other than "tf_saved_model" is left to Keras.
            verbose: For Keras.
            **settings: The flags of `glt export`, such as `from_image=False`.

        Example:
            glt_tf.load("clevr").model.export("runs/served/1")
        """
        if format != "tf_saved_model" or not self.description:  # With no words, it takes tokens.
            super().export(filepath, format, verbose, **settings)
            return
        write = pkgutil.resolve_name(_EXPORTER)
        write(self, json.loads(self.description), Path(filepath).expanduser(), **settings)
