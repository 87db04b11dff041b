"""A copy of the model on each device, each working on its shard of a batch."""

import concurrent.futures
import contextlib
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import keras
import numpy as np
import tensorflow as tf

from glt_tf.chart.regularizers import Regularizers
from glt_tf.data.batch import Batch, Examples
from glt_tf.models.backends import Backend
from glt_tf.models.flat import assign_fixed, assign_flat, fixed_state, flatten
from glt_tf.training import metrics
from glt_tf.training.team import Team

_VALIDATION_BATCH, _VALIDATION_STORIES = 512, 128

Shard = tuple[Batch, np.ndarray]  # with its answers
Result = TypeVar("Result")


class Step(NamedTuple):
    """The result of a whole batch, the same on every worker."""

    gradient: tf.Tensor  # of the mean loss, not yet clipped
    score: metrics.Score
    stop: bool  # whether any worker was interrupted


class Replicas:
    """`model` is the first copy. The others take its weights before each use."""

    def __init__(
        self,
        team: Team,
        build: Callable[[], keras.Model],
        make_backend: Callable[[keras.Model], Backend],
    ) -> None:
        self._team = team
        self._models = []
        for device in team.devices:
            with _on(device):
                self._models.append(build())
        self.model = self._models[0]
        self._backends = list(map(make_backend, self._models))
        self.backend_name = self._backends[0].name
        self._pool = concurrent.futures.ThreadPoolExecutor(len(team.devices), "glt-replica")

    def step(
        self, shards: list[Shard], rows: int, regularizers: Regularizers, seed: int, stop: bool
    ) -> Step:
        """`shards` are this worker's parts of a batch of `rows`, as `Team.shards` cuts it."""

        def run(backend: Backend, shard: Shard, part: slice) -> tuple[tf.Tensor, metrics.Score]:
            logits, gradient = backend.gradients(*shard, regularizers, seed, part.start)
            return gradient, metrics.score(logits, shard[1])

        parts = self._team.shards(rows)
        results = self._each(run, shards, parts)
        if self._team.size == 1:
            return Step(*results[0], stop)
        total = self._team.sum(
            [
                tf.concat([gradient, tf.constant([*score, stop], tf.float32)], axis=0)
                * ((part.stop - part.start) / rows)
                for (gradient, score), part in zip(results, parts, strict=True)
            ]
        )
        accuracy, loss, stopped = total[-3:].tolist()
        return Step(tf.constant(total[:-3]), metrics.Score(accuracy, loss), stopped > 0)

    def score(self, examples: Examples) -> metrics.Score:
        def run(backend: Backend, part: slice) -> np.ndarray:
            own = examples.subset(np.arange(part.start, part.stop))
            found = metrics.score(predict(backend, own), own.answers) if len(own) else (0, 0)
            return np.multiply(found, len(own) / len(examples))

        totals = self._team.sum(self._each(run, self._team.shards(len(examples))))
        return metrics.Score(*totals.tolist())

    def logits(self, examples: Examples) -> np.ndarray:
        """On the first device alone."""
        return predict(self._backends[0], examples)

    def _each(self, function: Callable[..., Result], *arguments: Iterable[object]) -> list[Result]:
        def run(device: str | None, *given: object) -> Result:
            with _on(device):
                return function(*given)

        if len(self._models) == 1:
            return list(map(run, self._team.devices, self._backends, *arguments))
        weights = flatten(self.model.trainable_variables)
        for model in self._models[1:]:
            assign_flat(model.trainable_variables, weights)
            assign_fixed(model, fixed_state(self.model))
        return list(self._pool.map(run, self._team.devices, self._backends, *arguments))


def predict(backend: Backend, examples: Examples) -> np.ndarray:
    """A model that copies has more outputs for a longer story, so the others are padded."""
    size = _VALIDATION_BATCH if examples.story_sizes is None else _VALIDATION_STORIES
    starts = range(0, len(examples), size)
    parts = [backend.logits(examples.batch(slice(start, start + size))[0]) for start in starts]
    most = max(part.shape[-1] for part in parts)
    logits = np.full((len(examples), *parts[0].shape[1:-1], most), -1e9, np.float32)
    for start, part in zip(starts, parts, strict=True):
        logits[start : start + size, ..., : part.shape[-1]] = part
    return logits


def _on(device: str | None) -> contextlib.AbstractContextManager[None]:
    return tf.device(device) if device else contextlib.nullcontext()
