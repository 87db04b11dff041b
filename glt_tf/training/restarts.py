"""Starts a run anew when it misses a milestone, and remembers the best start that it gave up."""

import dataclasses
import logging
from collections.abc import Callable, Mapping

import keras
import numpy as np

from glt_tf.models.flat import fixed_state, flatten
from glt_tf.training import run_folder
from glt_tf.training.curriculum import Curriculum
from glt_tf.training.run_folder import Checkpoint, Progress
from glt_tf.training.settings import TrainSettings

_PREFIX = "best_start."  # of its arrays in a checkpoint
_log = logging.getLogger(__name__)


class Restarts:
    """`build` makes a model with new weights. `stored` are the arrays of the run's checkpoint."""

    def __init__(
        self,
        settings: TrainSettings,
        build: Callable[[], keras.Model],
        stored: Mapping[str, np.ndarray],
    ) -> None:
        self._settings, self._build = settings, build
        names = (name for name in stored if name.startswith(_PREFIX))
        self._best = {name.removeprefix(_PREFIX): stored[name] for name in names}

    def arrays(self) -> dict[str, np.ndarray]:
        """What a checkpoint must hold of the best start."""
        return {_PREFIX + name: array for name, array in self._best.items()}

    def has_another_start(self, progress: Progress) -> bool:
        return progress.restarts < self._settings.max_restarts or bool(self._best)

    def another_start(self, stalled: Checkpoint, accuracy: float) -> Checkpoint:
        """New weights, or with no restart left the start that got furthest. The data goes on."""
        progress, state = stalled
        reached = progress.step, accuracy
        if not self._best or reached > tuple(self._best["reached"]):
            self._best = run_folder.pack(progress, state) | {"reached": np.array(reached)}
        if progress.restarts < self._settings.max_restarts:
            return self._anew(progress, state)
        earlier, state = run_folder.unpack(self._best)
        self._best = {}
        _log.info("No restart is left. Going on from the best start, at step %d.", earlier.step)
        resumed = dataclasses.replace(
            progress,
            curriculum=earlier.curriculum,
            step=earlier.step,
            extra_steps=earlier.extra_steps,
            best_accuracy=-1.0,
        )
        return resumed, state

    def _anew(self, progress: Progress, state: dict[str, np.ndarray]) -> Checkpoint:
        settings, restarts = self._settings, progress.restarts + 1
        _log.info(
            "Validation accuracy is under %.1f%%. Starting again from new weights (%d of %d).",
            100 * settings.required_accuracy[progress.step],
            restarts,
            settings.max_restarts,
        )
        keras.utils.set_random_seed(
            int(np.random.default_rng([settings.seed, restarts]).integers(2**31))
        )
        model = self._build()
        fresh = {name: np.zeros_like(array) for name, array in state.items()}
        fresh["weights"] = fresh["average"] = flatten(model.trainable_variables).numpy()
        keeps_vectors = hasattr(model, "take_vectors")  # Pretrained ones stay.
        for name, variable in fixed_state(model).items():
            fresh[name] = state[name] if keeps_vectors else variable.numpy()
        start = Progress(
            Curriculum.start(settings),
            progress.position,
            seconds=progress.seconds,
            restarts=restarts,
            epoch=progress.epoch,
        )
        return start, fresh
