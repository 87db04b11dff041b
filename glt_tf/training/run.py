"""Sets a training run up. Every mistake in its inputs is found before TensorFlow is imported."""

import contextlib
import dataclasses
import json
import logging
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
from glt_tf.data.word_vectors import read_word_vectors
from glt_tf.models.config import Config, GLTConfig, OpenCANConfig, architecture_of, check_backend
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.training import run_folder
from glt_tf.training.cluster import Cluster
from glt_tf.training.run_folder import Progress
from glt_tf.training.settings import DataSettings, TrainSettings

if TYPE_CHECKING:
    from glt_tf.training.team import Team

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
) -> Progress:
    """Trains a model in `model_dir`, or resumes the same run there.

    With `settings.init_from`, that model's architecture and stop words replace those given,
    though modules can be added.
    Across machines, every worker makes this call, and only the chief touches `model_dir`.
    """
    folder = Path(model_dir).expanduser()
    check_backend(backend, mixed_precision)
    cluster = Cluster.find(distribute)
    task = TASKS[data_settings.task_name]()
    vocabulary = task.vocabulary.build((), (), data_settings.stop_words * data_settings.has_scenes)
    parent = start = None
    if settings.init_from:
        settings = dataclasses.replace(settings, init_from=str(Path(settings.init_from)))
        # Once a run has its checkpoint, the model it started from may be gone.
        if not (folder / run_folder.CHECKPOINT_FILE).exists():
            parent = find_model(str(settings.init_from))
        start = ModelSpec.read(parent or folder)
        config = _inherited(start, config, settings)
        vocabulary = start.vocabulary
    if settings.split_prior and isinstance(config, GLTConfig):
        config = dataclasses.replace(config, has_split_prior=True)
    _check_architecture(architecture_of(config), task, data_settings.task)
    if settings.word_vectors and not (settings.init_from or isinstance(config, OpenCANConfig)):
        raise InputError("word_vectors needs init_from")
    identity, defaults = _identity(config, settings), _identity(GLTConfig(), TrainSettings())
    identity |= {"validation_size": data_settings.validation_size}
    identity |= {"stop_words": vocabulary.stop_words}
    if run_folder.predates(folder, "own_words"):
        data_settings = dataclasses.replace(data_settings, own_words=False)
    identity, defaults = (
        identity | {"own_words": data_settings.own_words},
        defaults | {"own_words": False},
    )
    if cluster.is_chief:
        run_folder.check_free_or_same(folder, identity, defaults)  # before a large file is read

    data = load_data(data_settings, config, vocabulary, settings.seed)
    if start and not settings.adapt_steps:
        if not data.object_size and data_settings.task_name != start.task_name:
            raise InputError(f"{settings.init_from}: was not trained for {data_settings.task}")
        start.check_objects(data.object_size, "the training data")
    if getattr(config, "box_scale", 0) and data.object_kind != REGION_FEATURES:
        raise InputError("box_scale needs region features, which end in a box")
    spec = ModelSpec.of(config, data)
    if start and not settings.adapt_steps:
        spec = dataclasses.replace(spec, ranges=spec.ranges | start.ranges)
    vectors = {}
    if settings.word_vectors and not (folder / run_folder.CHECKPOINT_FILE).exists():
        vectors = read_word_vectors(settings.word_vectors, data.vocabulary.words)
    identity |= {"data": data.fingerprint}
    claim = run_folder.claim(folder, identity, defaults)
    with claim if cluster.is_chief else contextlib.nullcontext():
        checkpoint = _resume_or_begin(folder, spec) if cluster.is_chief else None
        if checkpoint and checkpoint[0].step >= settings.steps and cluster.workers == 1:
            return checkpoint[0]
        if cluster.workers > 1:
            _log.info("Worker %d of %d is waiting for the others.", cluster.worker, cluster.workers)
        if getattr(config, "has_own_parts", False) or isinstance(config, OpenCANConfig):
            runtime.avoid_onednn()
        runtime.import_tensorflow()
        from glt_tf.training.team import Team

        team = Team(cluster)
        _check_team(team, identity, settings.batch_size)
        from glt_tf.training.trainer import Trainer

        options = backend, mixed_precision, parent, vectors, team
        with naming_a_full_disk(folder):
            return Trainer(folder, spec, settings, data, *options).run(checkpoint)


def load_data(
    settings: DataSettings = DataSettings(),
    config: Config = GLTConfig(),
    vocabulary: Vocabulary | None = None,
    seed: int = 0,
) -> TrainingData:
    """By default CLEVR's generated questions. Any `vocabulary` is extended by the data's."""
    task = TASKS[settings.task_name]()
    if vocabulary is None:
        vocabulary = task.vocabulary.build((), (), settings.stop_words * settings.has_scenes)
    data = task.training_data(settings, config, vocabulary, seed)
    return dataclasses.replace(data, task_name=settings.task_name)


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
    if team.sum([np.float32(own != chiefs)] * len(team.devices)):
        differing = [
            name for name, value in json.loads(own).items() if json.loads(chiefs).get(name) != value
        ]
        raise InputError(
            f"the workers differ in their settings: {', '.join(differing) or 'see the others'}"
        )


def _inherited(start: ModelSpec, given: Any, settings: TrainSettings) -> Config:
    """The architecture of a run that starts from another model."""
    config: Any = start.config
    for part in ("composition", "grounding", "head"):
        if getattr(given, part, "glt") not in ("glt", getattr(config, part, None)):
            raise InputError(f"{settings.init_from}: has another {part}, which would be kept")
    if not (start.has_trees and start.object_size and start.architecture == architecture_of(given)):
        if settings.adapt_steps:
            raise InputError("adapt_steps is for a GLT that has objects")
        return config
    if settings.adapt_steps and config.scene_context:
        raise InputError("adapt_steps cannot start from a model with scene_context")
    for_objects = given if settings.adapt_steps else config
    return dataclasses.replace(
        config,
        modules=(*config.modules, *given.added_modules),
        position_size=for_objects.position_size,
        box_scale=for_objects.box_scale,
        scene_context=config.scene_context or given.scene_context,
        asks_back=config.asks_back or given.asks_back,
    )
