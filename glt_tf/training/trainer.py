"""The training loop."""

import contextlib
import dataclasses
import functools
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tqdm

from glt_tf.core.errors import DivergedError, InputError
from glt_tf.data.modifiers import find_last_words, find_modifiers
from glt_tf.data.stream import Stream
from glt_tf.data.training_data import TrainingData
from glt_tf.models import saved
from glt_tf.models.backends import make_backend
from glt_tf.models.flat import assign_fixed, assign_flat, fixed_state, flatten
from glt_tf.training import run_folder, transfer
from glt_tf.training.calibration import apply_temperature, fit_temperature, require_scalable
from glt_tf.training.callbacks import Callbacks
from glt_tf.training.curriculum import Curriculum
from glt_tf.training.metrics import Score
from glt_tf.training.optimizer import Optimizer
from glt_tf.training.replicas import Replicas
from glt_tf.training.restarts import Restarts
from glt_tf.training.run_folder import Progress
from glt_tf.training.schedule import Gate, Phase, Wait, phase_at, phases
from glt_tf.training.settings import TrainSettings
from glt_tf.training.team import Team
from glt_tf.training.watch import Watch

LOG_EVERY = 50  # steps
_log = logging.getLogger(__name__)


class Trainer:
    """One run in a folder that the caller has claimed. `run.train` is the way in.

    `parent` is the folder of a model to take the initial weights from. Every worker of a `team`
    applies the same summed gradient to the same weights, and only the chief writes.
    """

    def __init__(
        self,
        folder: Path,
        spec: saved.ModelSpec,
        settings: TrainSettings,
        data: TrainingData,
        backend: str,
        mixed_precision: bool,
        parent: Path | None,
        word_vectors: Mapping[str, np.ndarray],
        team: Team,
        callbacks: Sequence[keras.callbacks.Callback],
    ) -> None:
        self._team, self._phases = team, phases(settings)
        self._folder, self._spec, self._settings, self._data = folder, spec, settings, data
        self._stream = Stream(
            data.make_block, settings.batch_size, settings.seed, data.passes, data.by_length
        )
        keras.utils.set_random_seed(settings.seed)
        run_with = functools.partial(make_backend, name=backend, mixed_precision=mixed_precision)
        self._replicas = Replicas(team, spec.build, functools.partial(run_with, trains=True))
        self._model = self._replicas.model
        if parent:
            start = saved.ModelSpec.read(parent)
            source = saved.load_model(start, parent)
            transfer.copy_weights(source, self._model, new_objects=settings.adapt_steps > 0)
            known = len(start.vocabulary.words)
            transfer.place_new_words(self._model, spec.vocabulary.words, known, word_vectors)
        if word_vectors and hasattr(self._model, "take_vectors"):
            self._model.take_vectors(spec.vocabulary.words, word_vectors)
        self._optimizer = Optimizer(
            self._model.trainable_variables,
            weight_decay=settings.weight_decay,
            clip_norm=settings.clip_norm,
            beta_2=settings.beta_2,
            average_decay=settings.average_decay,
            muon=settings.muon,
        )
        if settings.calibrate and not hasattr(self._model, "calibrate"):
            require_scalable(self._model, data.validation.batch(slice(2))[0])
        same_backend = functools.partial(run_with, name=self._replicas.backend_name)
        self._averaged = Replicas(team, spec.build, same_backend)  # what is validated and kept
        self._writer = tf.summary.create_noop_writer()
        if team.is_chief:
            self._writer = tf.summary.create_file_writer(str(folder / run_folder.LOGS))
        self._saved_step = 0
        self._callbacks = Callbacks(callbacks, self._averaged.model, settings)
        self._has_callbacks = bool(callbacks)
        self._modifiers: tuple[int, ...] = ()
        if settings.group_modifiers:
            self._modifiers = find_modifiers(data.make_block(0).tokens)
        self._last_words: set[int] = set()
        if any(phase.settles for phase in self._phases):
            self._last_words = find_last_words(data.make_block(0).tokens)
        narrows = any(phase.narrows for phase in self._phases)
        self._narrowed = _narrowing_mask(self._model) if narrows else None

    def run(self, checkpoint: run_folder.Checkpoint | None) -> Progress:
        """Trains to the end, or until a callback says stop. Ctrl-C saves, and then is raised."""
        settings = self._settings
        start = checkpoint or (Progress(Curriculum.start(settings)), self._state())
        progress, state = run_folder.unpack(self._team.from_chief(run_folder.pack(*start)))
        if hasattr(self._model, "upgraded_checkpoint"):
            state = self._model.upgraded_checkpoint(state)
        if state["weights"].shape != tuple(self._optimizer.average.shape):
            raise InputError(
                f"{self._folder}: a part's weights have changed since this run began; "
                "restore the plugin, or choose another folder"
            )
        self._restore(state)
        self._data.prepare(self._model)
        if not progress.step:  # The data may have chosen some of the first weights.
            first = np.asarray(flatten(self._model.trainable_variables))
            state |= {"weights": first, "average": first}
            self._optimizer.restore(state)
        self._take_average()
        self._restarts = Restarts(settings, self._spec.build, state)
        self._saved_step = progress.step
        if not checkpoint:
            self._save(progress)  # So weights without a checkpoint always mean that it was lost.
        if progress.step < settings.steps and phase_at(self._phases, progress.step).adapts:
            self._optimizer.train_only(self._model.object_encoder.embedding.trainable_variables)
        self._stream.prepare(progress.position.block)
        _log.info(
            "%s %s: %s parameters, %s backend%s. The first steps compile.",
            f"Resuming from step {progress.step} in" if progress.step else "Training in",
            self._folder,
            f"{self._model.count_params():,}",
            self._replicas.backend_name,
            f" on {self._team.size} devices" if self._team.size > 1 else "",
        )
        watch = Watch(
            progress.seconds,
            initial=progress.step * settings.batch_size,
            total=settings.steps * settings.batch_size,
            unit=" questions",
            unit_scale=True,
            smoothing=0.05,
            disable=not self._team.is_chief,
        )
        with contextlib.closing(self._stream), contextlib.closing(self._writer), watch:
            return self._walk(progress, watch)

    def _walk(self, progress: Progress, watch: Watch) -> Progress:
        """Goes through the phases. A gate or a restart sets the step back, into an earlier one."""
        settings, ended = self._settings, False
        with self._callbacks:
            while progress.step < settings.steps and not ended:
                phase = phase_at(self._phases, progress.step)
                progress, stop = self._step(progress, phase, watch.bar, watch.interrupted())
                progress = dataclasses.replace(progress, seconds=watch.seconds)
                gate = phase.gate if progress.step == phase.steps.stop else None
                due = progress.step % settings.validate_every == 0 or gate is not None
                due |= progress.step in phase.milestones or progress.step == settings.steps
                due |= self._is_stopped_by_callback()
                if due:
                    progress = self._end_epoch(progress, gate, phase.milestones)
                    watch.bar.update(progress.step * settings.batch_size - watch.bar.n)
                    ended = self._is_stopped_by_callback()
                stop |= watch.interrupted() and self._team.size == 1
                watch.after_step(progress.step, functools.partial(self._save, progress), due, stop)
        return progress

    def _is_stopped_by_callback(self) -> bool:
        return self._has_callbacks and self._team.any(self._callbacks.want_to_stop)

    def _end_epoch(
        self, progress: Progress, gate: Gate | None, milestones: Mapping[int, float]
    ) -> Progress:
        """Validates, and then restarts or waits if the score calls for that."""
        best_before = progress.best_accuracy
        self._callbacks.before_validation()
        progress, score = self._validate(progress)
        self._callbacks.after_validation(progress.epoch, progress.step, score)
        progress = dataclasses.replace(progress, epoch=progress.epoch + 1)
        has_stalled = score.accuracy < milestones.get(progress.step, 0)
        if has_stalled and self._restarts.has_another_start(progress):
            stalled = progress, self._state()
            progress, state = self._restarts.another_start(stalled, score.accuracy)
            self._restore(state)
            if progress.step:  # An earlier start's weights replace the last one's in the folder.
                progress = self._validate(progress)[0]
        elif gate and (wait := gate.wait(score.accuracy, best_before)):
            progress = self._wait(progress, wait)
        return progress

    def _step(
        self, progress: Progress, phase: Phase, bar: tqdm.tqdm, stop: bool
    ) -> tuple[Progress, bool]:
        """Also says whether any worker wants to `stop`."""
        settings, step = self._settings, progress.step
        self._callbacks.before_step(progress.epoch)
        shards, position = self._stream.take_shards(
            progress.position, progress.curriculum.max_words, self._team.shards(settings.batch_size)
        )
        if step == phase.steps.start and not phase.adapts:
            self._optimizer.train_only(self._data.learners(self._model))
        seed = settings.seed * 1_000_000_007 + step
        regularizers = phase.regularizers(step)._replace(modifiers=self._modifiers)
        if phase.settles and hasattr(self._model, "split_prior"):
            regularizers = regularizers._replace(modifiers=self._joining_words())
        gradient, score, stop = self._replicas.step(
            shards, settings.batch_size, regularizers, seed, stop
        )
        accuracy, loss = score
        learning_rate = phase.learning_rate(step)
        kept = self._narrowed if phase.narrows and not progress.extra_steps else None
        norm = self._optimizer.apply(gradient, learning_rate, kept)
        self._require_finite(loss + norm, step + 1)
        curriculum = progress.curriculum.after_step(accuracy, settings, self._data.longest)
        if step % LOG_EVERY == 0:
            words = min(curriculum.max_words, self._data.longest)
            unit = self._spec.task.length_unit
            bar.set_postfix_str(f"accuracy {accuracy:.0%}, up to {words} {unit}", refresh=False)
            self._record(
                "train",
                step + 1,
                loss=loss,
                accuracy=accuracy,
                gradient_norm=norm,
                learning_rate=learning_rate,
                max_words=words,
                seconds_waiting_for_data=self._stream.seconds_waited,
            )
        bar.update(settings.batch_size)
        self._callbacks.after_step(score, learning_rate)
        after = dataclasses.replace(progress, step=step + 1, position=position)
        return dataclasses.replace(after, curriculum=curriculum), stop

    def _joining_words(self) -> tuple[int, ...]:
        """The split prior's, without those that often end a sentence, and so a phrase."""
        words = self._model.split_prior.joining_words()
        return tuple(word for word in words if word not in self._last_words)

    def _take_average(self) -> None:
        assign_flat(self._averaged.model.trainable_variables, self._optimizer.average)
        assign_fixed(self._averaged.model, fixed_state(self._model))

    def _validate(self, progress: Progress) -> tuple[Progress, Score]:
        """Scores the averaged weights, and keeps them if they are the best."""
        self._take_average()
        accuracy, loss = self._averaged.score(self._data.validation)
        self._require_finite(loss, progress.step)
        self._record("validation", progress.step, accuracy=accuracy, loss=loss)
        self._writer.flush()
        best = (accuracy, -loss) > (progress.best_accuracy, -progress.best_loss)
        best |= progress.best_step < self._settings.keep_step <= progress.step
        note = " (best)" if best else ""
        _log.info("Step %d: validation accuracy %.2f%%%s", progress.step, 100 * accuracy, note)
        if best:
            self._keep_weights()
            progress = dataclasses.replace(
                progress, best_step=progress.step, best_accuracy=accuracy, best_loss=loss
            )
        return progress, Score(accuracy, loss)

    def _keep_weights(self) -> None:
        if not self._team.is_chief:
            return
        examples = self._data.calibration or self._data.validation
        if self._settings.calibrate and hasattr(self._model, "calibrate"):
            self._averaged.model.calibrate(examples)
        elif self._settings.calibrate:
            temperature = fit_temperature(self._averaged.logits(examples), examples.answers)
            _log.info("Confidence is scaled by a temperature of %.2f.", temperature)
            apply_temperature(self._averaged.model, temperature)
        saved.save_weights(self._averaged.model, self._folder)

    def _wait(self, progress: Progress, wait: Wait) -> Progress:
        """Sets the schedule back, and nothing else, for as long as it may be stretched."""
        left = max(0, int((wait.stretch - 1) * progress.step) - progress.extra_steps)
        back = min(self._settings.validate_every, progress.step, left)
        if back:
            _log.info("%s, so the schedule waits %d more steps.", wait.reason, back)
        extra_steps = progress.extra_steps + back
        return dataclasses.replace(progress, step=progress.step - back, extra_steps=extra_steps)

    def _restore(self, state: dict[str, np.ndarray]) -> None:
        self._optimizer.restore(state)
        assign_fixed(self._model, state)

    def _state(self) -> dict[str, np.ndarray]:
        fixed = {name: variable.numpy() for name, variable in fixed_state(self._model).items()}
        return self._optimizer.state() | fixed

    def _save(self, progress: Progress) -> None:
        state = self._state()
        self._require_finite(float(np.abs(state["weights"]).max()), progress.step)
        if self._team.is_chief:
            run_folder.save_checkpoint(self._folder, progress, state | self._restarts.arrays())
        self._saved_step = progress.step

    def _require_finite(self, value: float, step: int) -> None:
        if not math.isfinite(value):
            raise DivergedError(
                f"{self._folder}: the loss or its gradient became NaN or infinite at step {step}; "
                f"the checkpoint from step {self._saved_step} is intact. "
                "Try a lower --learning_rate in another --model_dir"
            )

    def _record(self, group: str, step: int, **values: float) -> None:
        with self._writer.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(f"{group}/{name}", value)


def _narrowing_mask(model: keras.Model) -> tf.Tensor:
    """Flat, and 0 at the weights by which VISUAL sees the child that is not its anchor."""
    sides = getattr(getattr(model, "visual", None), "sides", None)  # Not every model has them.
    return flatten(
        [
            tf.broadcast_to(model.visual.anchor_side if variable is sides else 1.0, variable.shape)
            for variable in model.trainable_variables
        ]
    )
