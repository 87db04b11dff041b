"""From a run's settings to its questions about scenes: generated, read from files, or both."""

import dataclasses
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.files import user_path
from glt_tf.data.mixing import mix
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.clevr.file_data import file_data, find_training_file
from glt_tf.tasks.clevr.generated_data import generated_data
from glt_tf.tasks.clevr.pictured_data import pictured_data
from glt_tf.tasks.clevr.settings import ClevrSettings
from glt_tf.tasks.clevr.sources import open_source


def choose_data(settings: ClevrSettings, vocabulary: Vocabulary, seed: int) -> TrainingData:
    if settings.task == "humans":
        settings = _with_human_questions(settings)
    data = _scene_data(settings, vocabulary, seed)
    if not settings.mix_share:
        return data
    if not (settings.mix_questions and settings.mix_scenes):
        raise InputError("this run needs real questions: give --mix_questions and --mix_scenes")
    source = open_source(settings.mix_scenes, None)
    questions = Path(settings.mix_questions).expanduser()
    extra = file_data(
        data.vocabulary,
        settings.validation_size,
        questions,
        source,
        one_in=5,
        correct=True,
        own_words=settings.own_words,
    )
    return mix(data, extra, settings.mix_share)


def _with_human_questions(settings: ClevrSettings) -> ClevrSettings:
    """For this task `data_dir` holds the questions to mix in, and there need be none."""
    if not settings.data_dir:
        given = settings.mix_questions or settings.mix_scenes
        return settings if given else dataclasses.replace(settings, mix_share=0)
    folder = Path(settings.data_dir).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")

    def find(name: str, flag: str) -> str:
        found = (path for depth in range(3) for path in sorted(folder.glob("*/" * depth + name)))
        if not (path := getattr(settings, flag) or next(found, None)):
            raise InputError(f"{folder}: holds no {name}; name the file with --{flag}")
        return str(path)

    return dataclasses.replace(
        settings,
        data_dir=None,
        mix_questions=find("CLEVR-Humans-train.json", "mix_questions"),
        mix_scenes=find("CLEVR_train_scenes.json", "mix_scenes"),
    )


def _scene_data(settings: ClevrSettings, vocabulary: Vocabulary, seed: int) -> TrainingData:
    if not (settings.data_dir or settings.questions):
        if settings.scenes or settings.features:
            raise InputError("--scenes and --features need --data_dir or --questions")
        if settings.pictured_scenes:
            pairs = zip(settings.pictured_scenes, settings.pictured_features, strict=True)
            sets = [(Path(scenes).expanduser(), Path(seen).expanduser()) for scenes, seen in pairs]
            return pictured_data(vocabulary, settings.validation_size, seed, sets)
        everyday = settings.task == "humans"
        return generated_data(vocabulary, settings.validation_size, seed, everyday)

    def locate(given: str | None, kind: str) -> Path | None:
        if not given and settings.data_dir and not (kind == "scenes" and settings.features):
            return find_training_file(Path(settings.data_dir).expanduser(), kind)
        return user_path(given)

    questions = locate(settings.questions, "questions")
    assert questions is not None
    source = open_source(locate(settings.scenes, "scenes"), settings.features)
    return file_data(
        vocabulary, settings.validation_size, questions, source, own_words=settings.own_words
    )
