"""Sets a training run up. Every mistake in its inputs is found before TensorFlow is imported."""

import contextlib
import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.core.files import naming_a_full_disk
from glt_tf.data.objects import REGION_FEATURES
from glt_tf.data.task import TASKS, Task, all_tasks
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.data.word_vectors import read_word_vectors, without_revision
from glt_tf.models import saved
from glt_tf.models.config import Config, GLTConfig, architecture_of, check_backend
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.training import run_folder
from glt_tf.training.choices import Choices
from glt_tf.training.cluster import Cluster
from glt_tf.training.run_folder import Progress
from glt_tf.training.settings import DataSettings, TrainSettings

if TYPE_CHECKING:
    import keras

    from glt_tf.training.team import Team

_LONG_RUN = 100_000  # examples. A shorter run would spend longer on its parser than on itself.
_log = logging.getLogger(__name__)


def train(
    model_dir: str | Path,
    config: Config = GLTConfig(),
    settings: TrainSettings = TrainSettings(),
    data_settings: DataSettings = DataSettings(),
    *,
    backend: str = "auto",
    mixed_precision: bool = False,
    distribute: str = "auto",
    callbacks: Sequence["keras.callbacks.Callback"] | None = None,
    named: Mapping[str, object] | None = None,
) -> Progress:
    """Trains a model in `model_dir`, or resumes the same run there. `glt train` runs this.

    Args:
        model_dir: The run folder, which `load` opens. Across machines, every worker makes this
            call, and only the chief touches the folder.
        config: The architecture. With `settings.init_from` it is that model's, which can gain
            modules, a split prior, `scene_context`, `head_compares`, `visual_anchor_only` and
            `asks_back`.
        settings: The recipe.
        data_settings: The task and its questions.
        backend: "auto", "kernel", "xla" or "graph".
        mixed_precision: Whether the chart is computed in bfloat16.
        distribute: "auto", "none", "mirrored" or "multi_worker".
        callbacks: Keras callbacks. An epoch ends at each validation, and its logs hold `loss`,
            `accuracy`, `val_loss`, `val_accuracy`, `learning_rate` and `step`. Their `model` has
            the averaged weights of the last validation, and changing those does not affect the
            run. If one stops the run, the folder holds the best weights, and can be resumed.
        named: For a command, the flags that the user wrote, with their values. Only these must
            have an effect. By default every setting that differs from its default must.

    Returns:
        Where the run ended: its `step`, `best_step`, `best_accuracy` and `seconds`.

    Raises:
        InputError: If the folder holds something else, or a setting is faulty or has no effect.

    Example:
        stop = keras.callbacks.EarlyStopping("val_accuracy", patience=3)
        log = keras.callbacks.CSVLogger("history.csv", append=True)
        settings = glt_tf.TrainSettings(max_examples=200_000, validate_every=100)
        glt_tf.train_model("runs/mine", settings=settings, callbacks=[stop, log]).best_accuracy
    """
    folder = Path(model_dir).expanduser()
    check_backend(backend, mixed_precision)
    cluster = Cluster.find(distribute)
    task = TASKS[data_settings.task_name]()
    has_begun = (folder / run_folder.CHECKPOINT_FILE).exists()
    # Only the chief can tell whether the run has begun.
    choices = Choices(config, settings, data_settings, named, cluster.is_chief and not has_begun)
    vocabulary = _first_vocabulary(data_settings)
    parent = start = None
    if settings.init_from:
        settings = dataclasses.replace(settings, init_from=str(Path(settings.init_from)))
        if not has_begun:  # After that, the model it started from may be gone.
            parent = find_model(str(settings.init_from))
        start = ModelSpec.read(parent or folder)
        config = _inherited(start, config, settings, has_begun)
        vocabulary = start.vocabulary
    if settings.split_prior and isinstance(config, GLTConfig):
        config = dataclasses.replace(config, has_split_prior=True)
    _check_architecture(architecture_of(config), task, data_settings.task)
    if settings.word_vectors and not (settings.init_from or config.begins_with_word_vectors):
        raise InputError("word_vectors needs init_from")
    if start:
        choices.check_inherited(start, config)
    choices.check_model(config)
    if run_folder.predates(folder, "own_words"):
        data_settings = dataclasses.replace(data_settings, own_words=False)
    defaults = _identity(GLTConfig(), TrainSettings()) | {"own_words": False}
    identity = _identity(config, settings) | {
        "validation_size": data_settings.validation_size,
        "stop_words": vocabulary.stop_words,
        "own_words": data_settings.own_words,
    }
    as_begun = {}  # A run that named no revision of its word vectors has read them already.
    unpinned = without_revision(settings.word_vectors)
    if has_begun and run_folder.stored_settings(folder).get("word_vectors") == unpinned:
        as_begun["word_vectors"] = unpinned
    if cluster.is_chief:  # before a large file is read
        run_folder.check_free_or_same(folder, identity | as_begun, defaults)

    data = load_data(data_settings, config, vocabulary, settings.seed)
    choices.check_objects(data.object_size)
    if start and not settings.adapt_steps:
        if not data.object_size and data_settings.task_name != start.task_name:
            raise InputError(f"{settings.init_from}: was not trained for {data_settings.task}")
        start.check_objects(data.object_size, "the training data")
    if getattr(config, "box_scale", 0) and data.object_kind != REGION_FEATURES:
        raise InputError("box_scale needs region features, which end in a box")
    spec = ModelSpec.of(config, data)
    if start and not settings.adapt_steps:
        spec = dataclasses.replace(spec, ranges=spec.ranges | start.ranges)
    if has_begun and task.is_outdated(stored := ModelSpec.read(folder)):
        spec, as_begun["data"] = stored, run_folder.stored_settings(folder).get("data")
    vectors = {}
    if settings.word_vectors and not has_begun:
        words = data.vector_words() if data.vector_words else data.vocabulary.words
        vectors = read_word_vectors(settings.word_vectors, words)
    identity |= {"data": data.fingerprint}
    callbacks = list(callbacks or ())
    if callbacks:  # They have imported TensorFlow already.
        from glt_tf.training.callbacks import check_callbacks

        check_callbacks(callbacks)
    claim = run_folder.claim(folder, identity | as_begun, defaults)
    with claim if cluster.is_chief else contextlib.nullcontext():
        checkpoint = _resume_or_begin(folder, spec) if cluster.is_chief else None
        if checkpoint and checkpoint[0].step >= settings.steps and cluster.workers == 1:
            _teach_parser(folder, spec, data, settings.max_examples)
            return checkpoint[0]
        choices.report()
        if cluster.workers > 1:
            _log.info("Worker %d of %d is waiting for the others.", cluster.worker, cluster.workers)
        if config.has_own_parts or config.begins_with_word_vectors:
            runtime.avoid_onednn()
        runtime.import_tensorflow()
        from glt_tf.training.team import Team

        team = Team(cluster)
        _check_team(team, identity | {"callbacks": bool(callbacks)}, settings.batch_size)
        from glt_tf.training.trainer import Trainer

        options = backend, mixed_precision, parent, vectors, team, callbacks
        with naming_a_full_disk(folder):
            progress = Trainer(folder, spec, settings, data, *options).run(checkpoint)
        if progress.step >= settings.steps and cluster.workers == 1:
            _teach_parser(folder, spec, data, settings.max_examples)
        return progress


def _teach_parser(folder: Path, spec: ModelSpec, data: TrainingData, trained_on: int) -> None:
    """Gives a long, finished run its shortcut, if it has none and one holds."""
    if trained_on < _LONG_RUN or not spec.has_trees:
        return
    model = saved.load_model(spec, folder)
    if not getattr(model, "is_standard", False) or model.shortcut:
        return
    from glt_tf.training.parsing import find_shortcut

    _log.info("Teaching a parser the model's trees, so that it can answer along one.")
    model.shortcut = find_shortcut(model, data.make_block(0))
    if model.shortcut:
        with naming_a_full_disk(folder):
            saved.save_weights(model, folder)
    else:
        _log.info("One tree was not shown to be enough, so answers will take the whole chart.")


def load_data(
    settings: DataSettings = DataSettings(),
    config: Config = GLTConfig(),
    vocabulary: Vocabulary | None = None,
    seed: int = 0,
) -> TrainingData:
    """Reads or generates a task's questions, for `build_model`, `training_set` and the like.

    Args:
        settings: The task and its files. By default CLEVR's generated questions.
        config: The architecture. Stories are cut to its `max_sentences`.
        vocabulary: Words and answers that keep their ids. The data's others follow them.
        seed: Decides the generated questions.

    Returns:
        The `vocabulary`, the `validation` examples, and a source of training examples.

    Example:
        files = glt_tf.DataSettings(questions="questions.jsonl", scenes="scenes.json")
        glt_tf.load_data(files).vocabulary.answers
    """
    task = TASKS[settings.task_name]()
    if vocabulary is None:
        vocabulary = _first_vocabulary(settings)
    data = task.training_data(settings, config, vocabulary, seed)
    return dataclasses.replace(data, task_name=settings.task_name)


def _first_vocabulary(settings: DataSettings) -> Vocabulary:
    stop_words = settings.stop_words if settings.has_scenes else ()
    return TASKS[settings.task_name].vocabulary.build((), (), stop_words)


def _identity(config: Config, settings: TrainSettings) -> dict[str, object]:
    named: dict[str, object] = {"architecture": architecture_of(config)}
    return named | dataclasses.asdict(settings) | dataclasses.asdict(config)


def _check_architecture(name: str, task: Task, training_set: str) -> None:
    if name in task.architectures:
        return
    if task.architectures == Task.architectures:  # It is the architecture that is special.
        task = next(other for other in all_tasks() if name in other.architectures)
    raise InputError(
        f"the architecture {name} does not suit the task {training_set}: "
        f"{' and '.join(task.architectures)} are for {' and '.join(task.training_sets)}, "
        "and only those"
    )


def _resume_or_begin(folder: Path, spec: ModelSpec) -> run_folder.Checkpoint | None:
    checkpoint = run_folder.read_checkpoint(folder)
    if checkpoint is None:
        spec.save(folder)
    elif ModelSpec.read(folder) != spec:
        raise InputError(f"{folder}: holds a run with other words, answers or objects")
    return checkpoint


def _check_team(team: "Team", identity: dict[str, object], batch_size: int) -> None:
    """Every worker stops if any was started with other settings or data than the chief."""
    if batch_size < team.size:
        raise InputError(f"batch_size is {batch_size}, too small for {team.size} devices")
    own = json.dumps(identity | {"devices": len(team.devices)})
    chiefs = str(team.from_chief({"identity": np.array(own)})["identity"])
    if team.any(own != chiefs):
        differing = [
            name for name, value in json.loads(own).items() if json.loads(chiefs).get(name) != value
        ]
        raise InputError(
            f"the workers differ in their settings: {', '.join(differing) or 'see the others'}"
        )


def _inherited(start: ModelSpec, given: Config, settings: TrainSettings, has_begun: bool) -> Config:
    """The architecture of a run that starts from another model."""
    config = start.config
    if not (isinstance(config, GLTConfig) and isinstance(given, GLTConfig) and start.object_size):
        if settings.adapt_steps:
            raise InputError("adapt_steps is for a GLT that has objects")
        return config
    if settings.adapt_steps and config.scene_context:
        raise InputError("adapt_steps cannot start from a model with scene_context")
    switches = ["scene_context", "asks_back"]
    if not has_begun:  # A stored run may have been given these without gaining them.
        switches += ["visual_anchor_only", "has_split_prior"]
        if config.head == "glt":
            switches.append("head_compares")
    gained: dict[str, Any] = {name: True for name in switches if getattr(given, name)}
    if settings.adapt_steps:
        gained |= {"position_size": given.position_size, "box_scale": given.box_scale}
    return dataclasses.replace(config, modules=(*config.modules, *given.added_modules), **gained)
