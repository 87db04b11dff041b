"""Drives Keras callbacks from the training loop, where an epoch ends at each validation."""

import math
from collections.abc import Sequence

import keras
import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.training.metrics import Score
from glt_tf.training.settings import TrainSettings

_NEED_FIT = (
    keras.callbacks.LearningRateScheduler,
    keras.callbacks.ReduceLROnPlateau,
    keras.callbacks.BackupAndRestore,
    keras.callbacks.SwapEMAWeights,
)


def check_callbacks(callbacks: Sequence[keras.callbacks.Callback]) -> None:
    for callback in callbacks:
        if not isinstance(callback, keras.callbacks.Callback):
            raise InputError(f"callbacks holds {callback!r}, which is no keras.callbacks.Callback")
        if isinstance(callback, _NEED_FIT):
            raise InputError(
                f"{type(callback).__name__} is for fit: train_model has its own learning rate, "
                "weight average and checkpoints, which TrainSettings describes"
            )


class Callbacks:
    """Use it in a `with` block around the loop. The callbacks see `model`."""

    def __init__(
        self,
        callbacks: Sequence[keras.callbacks.Callback],
        model: keras.Model,
        settings: TrainSettings,
    ) -> None:
        for callback in callbacks:  # Keras knows that more is better only for compiled metrics.
            watches_accuracy = str(getattr(callback, "monitor", "")).endswith("accuracy")
            if watches_accuracy and getattr(callback, "mode", None) == "auto":
                callback.mode = "max"
        model.stop_training, model.optimizer = False, None
        self._model = model
        self._list = keras.callbacks.CallbackList(
            list(callbacks),
            model=model,
            verbose=0,
            steps=settings.validate_every,
            epochs=math.ceil(settings.steps / settings.validate_every),
        )
        self._batches, self._totals = 0, np.zeros(2)  # of this epoch
        self._logs: dict[str, float] = {}

    def __enter__(self) -> None:
        self._list.on_train_begin()

    def __exit__(self, *_: object) -> None:
        self._list.on_train_end(self._logs)

    @property
    def want_to_stop(self) -> bool:
        return bool(self._model.stop_training)

    def before_step(self, epoch: int) -> None:
        if not self._batches:
            self._list.on_epoch_begin(epoch)
        self._list.on_train_batch_begin(self._batches)

    def after_step(self, score: Score, learning_rate: float) -> None:
        """As in `fit`, the logs hold the epoch's means so far."""
        self._totals += score
        accuracy, loss = (self._totals / (self._batches + 1)).tolist()
        self._logs = {"accuracy": accuracy, "loss": loss, "learning_rate": learning_rate}
        if self._list.callbacks:  # Otherwise Keras would wake a thread at every step.
            self._list.on_train_batch_end(self._batches, self._logs)
        self._batches += 1

    def before_validation(self) -> None:
        self._list.on_test_begin()

    def after_validation(self, epoch: int, step: int, score: Score) -> None:
        self._list.on_test_end(score._asdict())
        self._logs |= {"val_accuracy": score.accuracy, "val_loss": score.loss, "step": step}
        self._list.on_epoch_end(epoch, self._logs)
        self._batches, self._totals = 0, np.zeros(2)
