"""Sets a training run up. Every mistake in its inputs is found before TensorFlow is imported."""

import dataclasses
from pathlib import Path

from glt_tf import runtime
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.word_vectors import read_word_vectors
from glt_tf.errors import InputError
from glt_tf.models.config import Config, GLTConfig, StoryConfig, architecture_of, check_backend
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.training import run_folder
from glt_tf.training.data_choice import load_data
from glt_tf.training.run_folder import Progress
from glt_tf.training.settings import DataSettings, TrainSettings


def train(
    model_dir: str | Path,
    config: Config = GLTConfig(),
    settings: TrainSettings = TrainSettings(),
    data_settings: DataSettings = DataSettings(),
    *,
    backend: str = "auto",
    mixed_precision: bool = False,
) -> Progress:
    """Trains a model in `model_dir`, or resumes the same run there.

    With `settings.init_from`, that model's architecture and stop words replace those given.
    """
    folder = Path(model_dir).expanduser()
    check_backend(backend, mixed_precision)
    vocabulary = Vocabulary.build((), (), data_settings.stop_words * data_settings.has_scenes)
    parent = start = None
    if settings.init_from:
        settings = dataclasses.replace(settings, init_from=str(Path(settings.init_from)))
        # Once a run has its checkpoint, the model it started from may be gone.
        if not (folder / run_folder.CHECKPOINT_FILE).exists():
            parent = find_model(str(settings.init_from))
        start = ModelSpec.read(parent or folder)
        config = _inherited(start, config, settings)
        vocabulary = start.vocabulary
    if isinstance(config, StoryConfig) != data_settings.has_stories:
        raise InputError(
            f"the architecture {architecture_of(config)} does not suit the task "
            f"{data_settings.task}: can and encdec are for babi and ibabi, and only those"
        )
    identity: dict[str, object] = {"architecture": architecture_of(config)}
    identity |= dataclasses.asdict(settings) | dataclasses.asdict(config)
    identity |= {"validation_size": data_settings.validation_size}
    identity |= {"stop_words": vocabulary.stop_words}
    run_folder.check_free_or_same(folder, identity)  # before a large file is read in vain

    data = load_data(data_settings, config, vocabulary, settings.seed)
    if start and not settings.adapt_steps:
        if not data.object_size and data.object_kind != start.object_kind:
            raise InputError(f"{settings.init_from}: was not trained for {data_settings.task}")
        start.check_objects(data.object_size, "the training data")
    spec = ModelSpec(config, data.vocabulary, data.object_kind, data.object_size)
    vectors = {}
    if parent and settings.word_vectors:
        vectors = read_word_vectors(settings.word_vectors, data.vocabulary.words)
    with run_folder.claim(folder, identity | {"data": data.fingerprint}):
        checkpoint = run_folder.read_checkpoint(folder)
        if checkpoint and checkpoint[0].step >= settings.steps:
            return checkpoint[0]
        if checkpoint is None:
            spec.save(folder)
        elif ModelSpec.read(folder) != spec:
            raise InputError(f"{folder}: holds a run with other words, answers or objects")
        runtime.start_tensorflow()
        from glt_tf.training.trainer import Trainer

        trainer = Trainer(folder, spec, settings, data, backend, mixed_precision, parent, vectors)
        return trainer.run(checkpoint)


def _inherited(start: ModelSpec, given: Config, settings: TrainSettings) -> Config:
    """The architecture of a run that starts from another model."""
    config = start.config
    if not (isinstance(config, GLTConfig) and isinstance(given, GLTConfig) and start.object_size):
        if settings.adapt_steps:
            raise InputError("adapt_steps is for a GLT that has objects")
        return config
    if settings.adapt_steps and config.scene_context:
        raise InputError("adapt_steps cannot start from a model with scene_context")
    return dataclasses.replace(
        config,
        position_size=(given if settings.adapt_steps else config).position_size,
        scene_context=config.scene_context or given.scene_context,
        asks_back=config.asks_back or given.asks_back,
    )
