"""For training with Keras's `compile` and `fit`: a model, `tf.data` sets, and a folder to load."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from glt_tf.core.errors import InputError
from glt_tf.data.stream import Position, Stream
from glt_tf.data.training_data import TrainingData
from glt_tf.models import saved
from glt_tf.models.config import Config
from glt_tf.training.curriculum import NO_LIMIT


def build_model(config: Config, data: TrainingData) -> keras.Model:
    """Makes a model with fresh weights, to `compile` and `fit`.

    Args:
        config: The architecture.
        data: From `load_data`. It decides the words, the answers and the size of an object.

    Returns:
        A model from (tokens, objects, num_objects) to logits [batch, answers].

    Example:
        model = glt_tf.build_model(glt_tf.GLTConfig(position_size=2), data)
        model.compile("adamw", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    """
    model = saved.ModelSpec.of(config, data).build()
    data.prepare(model)
    return model


def training_set(
    data: TrainingData, batch_size: int = 128, max_words: int = NO_LIMIT, seed: int = 0
) -> tf.data.Dataset:
    """The training questions, for `fit`.

    Args:
        data: From `load_data`.
        batch_size: Questions in each batch.
        max_words: Longer questions are left out. Short ones are easier to learn first.
        seed: Decides the order.

    Returns:
        Endless shuffled batches of (inputs, answers), so `fit` needs `steps_per_epoch`.

    Example:
        model.fit(glt_tf.training_set(data, max_words=7), steps_per_epoch=1000, shuffle=False)
    """

    def batches() -> Iterator[tuple[tuple, np.ndarray]]:
        position = Position()
        with contextlib.closing(Stream(data.make_block, batch_size, seed, data.passes)) as stream:
            while True:
                batch, answers, position = stream.take(position, max_words)
                yield tuple(batch), answers

    return tf.data.Dataset.from_generator(batches, output_signature=_signature(data)).prefetch(2)


def validation_set(data: TrainingData, batch_size: int = 512) -> tf.data.Dataset:
    """The held-out questions, for `evaluate` or for `fit`'s `validation_data`.

    Args:
        data: From `load_data`.
        batch_size: The most questions in a batch.

    Returns:
        One pass of (inputs, answers), always in the same order.

    Example:
        model.evaluate(glt_tf.validation_set(data))
    """
    starts = range(0, len(data.validation), batch_size)

    def batches() -> Iterator[tuple[tuple, np.ndarray]]:
        for start in starts:
            batch, answers = data.validation.batch(slice(start, start + batch_size))
            yield tuple(batch), answers

    dataset = tf.data.Dataset.from_generator(batches, output_signature=_signature(data))
    return dataset.apply(tf.data.experimental.assert_cardinality(len(starts)))


def save_model(model: keras.Model, data: TrainingData, model_dir: str | Path) -> Path:
    """Writes a folder that `load`, `export_model` and --model take.

    Args:
        model: From `build_model`.
        data: What the model was built for.
        model_dir: A new or empty folder, or one that this function wrote, which it replaces.

    Returns:
        The folder.

    Example:
        answerer = glt_tf.load(glt_tf.save_model(model, data, "runs/mine"))
    """
    folder, spec = Path(model_dir).expanduser(), saved.ModelSpec.of(model.config, data)
    own_files = {saved.DESCRIPTION_FILE, saved.WEIGHTS_FILE}
    if folder.is_file() or any(path.name not in own_files for path in folder.glob("[!.]*")):
        raise InputError(f"{folder}: holds something else; choose another folder")
    rebuilt = spec.build()
    if type(rebuilt) is not type(model):
        raise InputError(f"a folder holds no code, and cannot hold a {type(model).__name__}")
    if [w.shape for w in rebuilt.weights] != [w.shape for w in model.weights]:
        raise InputError("the model was not built for this data's words, answers and objects")
    saved.save_weights(model, folder)
    spec.save(folder)
    return folder


def _signature(data: TrainingData) -> tuple:
    batch, answers = data.validation.batch(slice(1))
    if answers.ndim > 1:
        raise InputError("fit is for models with one answer a question; use train_model")
    objects = tf.TensorSpec([None, None, batch.objects.shape[2]])
    per_row = tf.TensorSpec([None], tf.int32)
    return (tf.TensorSpec([None, None, None], tf.int32), objects, per_row), per_row
