"""Photographs as a `Task`."""

from typing import Any, ClassVar

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.task import Task
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.photos.settings import PhotoSettings


class Photos(Task):
    training_sets: ClassVar = {"photos": ("data_dir", "questions")}
    settings = PhotoSettings
    architectures = ("glt",)
    inputs = ("images", "image")
    object_kinds = (objects.PHOTOGRAPH,)
    bundled_model = "photos"

    def check_settings(self, settings: PhotoSettings) -> None:
        if bool(settings.questions) != bool(settings.images):
            raise InputError("give both --questions and --images, or neither")
        if bool(settings.questions) == bool(settings.data_dir):
            raise InputError("give either --questions and --images, or --data_dir")

    def training_data(
        self, settings: PhotoSettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        from glt_tf.tasks.photos.training_data import generated_data, pictured_data

        if config.grounding != "boxes" or config.modules != (
            "INTERSECTION",
            "RELATE",
            "RELATE_BACK",
        ):
            raise InputError("the task photos needs the parts in configs/photos_language.flags")
        return (pictured_data if settings.questions else generated_data)(settings, vocabulary, seed)
