"""A resumable training loop, for Keras 2 and Keras 3 networks alike."""

import dataclasses
import logging
import math
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from glt_tf.core.errors import DivergedError, InputError
from glt_tf.core.files import atomic_path
from glt_tf.training.watch import Watch

LOG_EVERY = 20  # steps
WEIGHT_DECAY = 0.05
_log = logging.getLogger("glt_tf.detection")


@dataclasses.dataclass(frozen=True)
class Stage:
    """One network to train.

    Attributes:
        name: Names the checkpoint and the logs.
        variables: All of the network's, in a fixed order.
        trainable: Those that learn.
        batches: From a step to the batches from that step on.
        loss: From a batch's parts to its loss.
    """

    name: str
    variables: Sequence[Any]
    trainable: Sequence[Any]
    batches: Callable[[int], tf.data.Dataset]
    loss: Callable[..., tf.Tensor]
    steps: int
    learning_rate: float

    def checkpoint(self, folder: Path) -> Path:
        return folder / f"{self.name}.npz"


def fit(stage: Stage, folder: Path) -> float:
    """Trains from the checkpoint in `folder` to the end. Returns the seconds of all its runs."""
    warmup = stage.steps // 20
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, stage.steps - warmup, 0.01, warmup_target=stage.learning_rate, warmup_steps=warmup or 1
    )
    optimizer = keras.optimizers.AdamW(schedule, WEIGHT_DECAY, beta_2=0.99, global_clipnorm=5)
    optimizer.build(list(stage.trainable))
    path, state = stage.checkpoint(folder), [*stage.variables, *optimizer.variables]
    seconds = _restore(path, state) if path.exists() else 0.0
    step = int(optimizer.iterations.numpy())
    if step >= stage.steps:
        return seconds

    @tf.function(autograph=False)
    def update(*batch: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = stage.loss(*batch)
        gradients = tape.gradient(loss, list(stage.trainable))
        optimizer.apply(gradients, list(stage.trainable))
        return loss + 0 * tf.linalg.global_norm(gradients)  # NaN if either is

    def save() -> None:
        with atomic_path(path) as partial:
            np.savez(partial, *(variable.numpy() for variable in state), seconds=watch.seconds)

    _log.info("Training the %s network from step %d. The first step compiles.", stage.name, step)
    writer, losses = tf.summary.create_file_writer(str(folder / "logs")), []
    with (
        Watch(seconds, total=stage.steps, initial=step, unit=" steps") as watch,
        writer.as_default(),
    ):
        for batch in stage.batches(step).take(stage.steps - step).prefetch(2):
            losses.append(float(update(*batch)))
            step += 1
            if not math.isfinite(losses[-1]):
                raise DivergedError(
                    f"{folder}: the loss became NaN or infinite at step {step}, and nothing later "
                    "than the last checkpoint was saved. Try a lower --learning_rate"
                )
            if step % LOG_EVERY == 0:
                watch.bar.set_postfix_str(f"loss {np.mean(losses):.3f}", refresh=False)
                tf.summary.scalar(f"{stage.name}/loss", np.mean(losses), step)
                losses.clear()
            watch.bar.update()
            watch.after_step(step, save, step == stage.steps, watch.interrupted())
    return watch.seconds


def _restore(path: Path, state: Sequence[Any]) -> float:
    try:
        with np.load(path, allow_pickle=False) as stored:
            for index, variable in enumerate(state):
                variable.assign(stored[f"arr_{index}"])
            return float(stored["seconds"])
    except (EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile):
        raise InputError(f"{path}: damaged; delete it to train that network again") from None
