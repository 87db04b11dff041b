"""Sets a training run up. Every mistake in its inputs is found before TensorFlow is imported."""

import dataclasses
from pathlib import Path

from glt_tf import runtime
from glt_tf.data import training_data
from glt_tf.data.pictured_data import pictured_data
from glt_tf.data.sources import open_source
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.errors import InputError
from glt_tf.models.config import GLTConfig, check_backend
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.training import run_folder
from glt_tf.training.run_folder import Progress
from glt_tf.training.settings import DataSettings, TrainSettings


def train(
    model_dir: str | Path,
    config: GLTConfig = GLTConfig(),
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
    vocabulary = Vocabulary.build((), (), data_settings.stop_words)
    parent = start = None
    if settings.init_from:
        settings = dataclasses.replace(settings, init_from=str(Path(settings.init_from)))
        # Once a run has its checkpoint, the model it started from may be gone.
        if not (folder / run_folder.CHECKPOINT_FILE).exists():
            parent = find_model(str(settings.init_from))
        start = ModelSpec.read(parent or folder)
        position_size = (config if settings.adapt_steps else start.config).position_size
        config = dataclasses.replace(start.config, position_size=position_size)
        vocabulary = start.vocabulary
    identity = dataclasses.asdict(settings) | dataclasses.asdict(config)
    identity |= {"validation_size": data_settings.validation_size}
    identity |= {"stop_words": vocabulary.stop_words}
    run_folder.check_free_or_same(folder, identity)  # before a large file is read in vain

    data = _load_data(data_settings, vocabulary, settings.seed)
    if start and not settings.adapt_steps:
        start.check_objects(data.object_size, "the training data")
    spec = ModelSpec(config, data.vocabulary, data.object_kind, data.object_size)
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

        trainer = Trainer(folder, spec, settings, data, backend, mixed_precision, parent)
        return trainer.run(checkpoint)


def _load_data(settings: DataSettings, vocabulary: Vocabulary, seed: int) -> TrainingData:
    if not (settings.data_dir or settings.questions):
        if settings.scenes or settings.features:
            raise InputError("--scenes and --features need --data_dir or --questions")
        if settings.pictured_scenes:
            pairs = zip(settings.pictured_scenes, settings.pictured_features, strict=True)
            sets = [(Path(scenes).expanduser(), Path(seen).expanduser()) for scenes, seen in pairs]
            return pictured_data(vocabulary, settings.validation_size, seed, sets)
        return training_data.generated_data(vocabulary, settings.validation_size, seed)

    def locate(given: str | None, kind: str) -> Path | None:
        if given:
            return Path(given).expanduser()
        if settings.data_dir and not (kind == "scenes" and settings.features):
            return training_data.find_training_file(Path(settings.data_dir).expanduser(), kind)
        return None

    questions = locate(settings.questions, "questions")
    assert questions is not None
    source = open_source(locate(settings.scenes, "scenes"), settings.features)
    return training_data.file_data(vocabulary, settings.validation_size, questions, source)
