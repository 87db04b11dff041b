"""The training loop."""

import contextlib
import dataclasses
import logging
import math
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tqdm

from glt_tf.data.stream import Stream
from glt_tf.data.training_data import TrainingData
from glt_tf.errors import DivergedError
from glt_tf.models import saved
from glt_tf.models.backends import make_backend
from glt_tf.models.flat import assign_flat
from glt_tf.training import metrics, run_folder, transfer
from glt_tf.training.curriculum import Curriculum
from glt_tf.training.interrupt import deferred_interrupt
from glt_tf.training.optimizer import Optimizer
from glt_tf.training.run_folder import Progress
from glt_tf.training.settings import TrainSettings

LOG_EVERY = 50  # steps
CHECKPOINT_SECONDS = 60  # between validations, so that a slow run loses little to a crash
_VALIDATION_BATCH = 512
_log = logging.getLogger(__name__)


class Trainer:
    """One run in a folder that the caller has claimed. `run.train` is the way in.

    `parent` is the folder of a model to take the initial weights from.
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
        word_vectors: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self._folder, self._spec, self._settings, self._data = folder, spec, settings, data
        self._stream = Stream(data.make_block, settings.batch_size, settings.seed, data.passes)
        keras.utils.set_random_seed(settings.seed)
        self._model = spec.build()
        if parent:
            start = saved.ModelSpec.read(parent)
            source = saved.load_model(start, parent)
            transfer.copy_weights(source, self._model, new_objects=settings.adapt_steps > 0)
            known = len(start.vocabulary.words)
            transfer.place_new_words(self._model, spec.vocabulary.words, known, word_vectors or {})
        self._optimizer = Optimizer(
            self._model.trainable_variables,
            weight_decay=settings.weight_decay,
            clip_norm=settings.clip_norm,
            beta_2=settings.beta_2,
            average_decay=settings.average_decay,
        )
        self._backend = make_backend(self._model, backend, mixed_precision)
        self._averaged = spec.build()  # the model that is validated and kept
        self._averaged_backend = make_backend(self._averaged, backend, mixed_precision)
        self._writer = tf.summary.create_file_writer(str(folder / run_folder.LOGS))
        self._saved_step = 0

    def run(self, checkpoint: tuple[Progress, dict[str, np.ndarray]] | None) -> Progress:
        """Trains to the end. Ctrl-C saves a checkpoint and then raises `KeyboardInterrupt`."""
        settings = self._settings
        progress = Progress(Curriculum.start(settings))
        if checkpoint:
            progress = checkpoint[0]
            self._optimizer.restore(checkpoint[1])
            self._saved_step = progress.step
        else:
            self._save(progress)  # So weights without a checkpoint always mean that it was lost.
        if progress.step < settings.adapt_steps:
            self._optimizer.train_only(self._model.object_encoder.embedding.trainable_variables)
        self._stream.prepare(progress.position.block)
        _log.info(
            "%s %s: %s parameters, %s backend. The first steps compile.",
            f"Resuming from step {progress.step} in" if checkpoint else "Training in",
            self._folder,
            f"{self._model.count_params():,}",
            self._backend.name,
        )
        bar = tqdm.tqdm(
            initial=progress.step * settings.batch_size,
            total=settings.steps * settings.batch_size,
            unit=" questions",
            unit_scale=True,
            smoothing=0.05,
            mininterval=0.5 if sys.stderr.isatty() else 15,
        )
        with bar, contextlib.closing(self._stream), contextlib.closing(self._writer):
            return self._loop(progress, bar)

    def _loop(self, progress: Progress, bar: tqdm.tqdm) -> Progress:
        settings = self._settings
        last_saved = time.monotonic()
        started = last_saved - progress.seconds
        with deferred_interrupt() as interrupted:
            while progress.step < settings.steps:
                progress = self._step(progress, bar)
                now = time.monotonic()
                progress = dataclasses.replace(progress, seconds=now - started)
                due = progress.step % settings.validate_every == 0
                due |= progress.step in (*settings.required_accuracy, settings.steps)
                if due:
                    progress, accuracy = self._validate(progress)
                    if self._has_stalled(progress, accuracy):
                        progress = self._restart(progress)
                        bar.reset()
                stop = interrupted.is_set()
                if due or stop or now - last_saved > CHECKPOINT_SECONDS:
                    self._save(progress)
                    last_saved = now
                if stop:
                    _log.info("Saved step %d. The same command resumes from it.", progress.step)
                    raise KeyboardInterrupt
        return progress

    def _step(self, progress: Progress, bar: tqdm.tqdm) -> Progress:
        settings, step = self._settings, progress.step
        batch, answers, position = self._stream.take(
            progress.position, progress.curriculum.max_words
        )
        if step == settings.adapt_steps:
            self._optimizer.train_only(self._model.trainable_variables)
        seed = settings.seed * 1_000_000_007 + step
        logits, gradient = self._backend.gradients(
            batch, answers, settings.regularizers_at(step), seed
        )
        accuracy, loss = metrics.score(logits, answers)
        learning_rate = settings.learning_rate_at(step)
        norm = self._optimizer.apply(gradient, learning_rate)
        self._require_finite(loss + norm, step + 1)
        curriculum = progress.curriculum.after_step(accuracy, settings, self._data.longest)
        if step % LOG_EVERY == 0:
            words = min(curriculum.max_words, self._data.longest)
            bar.set_postfix_str(f"accuracy {accuracy:.0%}, up to {words} words", refresh=False)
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
        return dataclasses.replace(
            progress, step=step + 1, position=position, curriculum=curriculum
        )

    def _validate(self, progress: Progress) -> tuple[Progress, float]:
        """Scores the averaged weights, keeps them if they are the best, and gives the accuracy."""
        assign_flat(self._averaged.trainable_variables, self._optimizer.average)
        examples = self._data.validation
        logits = [
            self._averaged_backend.logits(
                examples.batch(slice(start, start + _VALIDATION_BATCH))[0]
            )
            for start in range(0, len(examples), _VALIDATION_BATCH)
        ]
        accuracy, loss = metrics.score(np.concatenate(logits), examples.answers)
        self._require_finite(loss, progress.step)
        self._record("validation", progress.step, accuracy=accuracy, loss=loss)
        self._writer.flush()
        best = (accuracy, -loss) > (progress.best_accuracy, -progress.best_loss)
        settings = self._settings
        best |= progress.best_step < settings.keep_best_from * settings.steps <= progress.step
        note = " (best)" if best else ""
        _log.info("Step %d: validation accuracy %.2f%%%s", progress.step, 100 * accuracy, note)
        if best:
            saved.save_weights(self._averaged, self._folder)
            progress = dataclasses.replace(
                progress, best_step=progress.step, best_accuracy=accuracy, best_loss=loss
            )
        return progress, accuracy

    def _has_stalled(self, progress: Progress, accuracy: float) -> bool:
        """Only the first stage has milestones, and `init_from` has no other weights to try."""
        settings = self._settings
        return (
            progress.step < settings.attach_step
            and accuracy < settings.required_accuracy.get(progress.step, 0)
            and progress.restarts < settings.max_restarts
            and not settings.init_from
        )

    def _restart(self, progress: Progress) -> Progress:
        """Back to step 0 with new weights. The data goes on from where it is."""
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
        self._optimizer.reset(self._spec.build().trainable_variables)
        return Progress(
            Curriculum.start(settings),
            progress.position,
            seconds=progress.seconds,
            restarts=restarts,
        )

    def _save(self, progress: Progress) -> None:
        state = self._optimizer.state()
        self._require_finite(float(np.abs(state["weights"]).max()), progress.step)
        run_folder.save_checkpoint(self._folder, progress, state)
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
