"""Photographs as a `Task`."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.detections import PHOTO_BOXES, PHOTO_SIZE, Detections
from glt_tf.data.detector import PHOTO_DETECTOR, is_for_photos
from glt_tf.data.runner import Runner, Tensors
from glt_tf.data.scope import Scope
from glt_tf.data.task import About, Description, Task, Work
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.photos.codec import PhotoCodec
from glt_tf.tasks.photos.settings import PhotoSettings

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

_ROW_WORK, _SHARED_WORK = 5.0, 20.0


class Photos(Task):
    training_sets: ClassVar = {"photos": ("data_dir", "questions")}
    settings = PhotoSettings
    architectures = ("glt",)
    inputs = ("images", "image")
    object_kinds = (objects.PHOTOGRAPH,)
    reads = "photographs"
    bundled_model = PHOTO_DETECTOR
    runner = "glt_tf.tasks.photos.runner:PhotoRunner"

    def check_settings(self, settings: PhotoSettings) -> None:
        if bool(settings.questions) != bool(settings.images):
            raise InputError("give both --questions and --images, or neither")
        if settings.questions and settings.data_dir:
            raise InputError("give --questions and --images, or --data_dir, and not both")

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
        if not (settings.questions or settings.data_dir):
            raise InputError("the task photos needs --questions and --images, or --data_dir")
        return (pictured_data if settings.questions else generated_data)(settings, vocabulary, seed)

    def read_detections(self, seen: Detections) -> objects.Photograph:
        blank = seen.boxes[:, :0]
        return objects.Photograph(seen.vectors, blank, seen.names, seen.boxes, is_grey=seen.is_grey)

    def recognises_file(self, path: Path, about: About) -> bool:
        return self.recognises_question("", about)

    def recognises_question(self, text: str, about: About) -> bool:
        return "detector" in about and is_for_photos(about["detector"])

    def codec(self, runner: Runner) -> PhotoCodec:
        return PhotoCodec(runner)

    def can_answer(self, stored: str, scope: Scope) -> bool:
        return True  # It may be one of the question's own words.

    def served(self, model: "keras.Model", spec: Description) -> "tf.Module":
        from glt_tf.tasks.photos.served import ServedPhotos

        return ServedPhotos(model)

    def sample_request(self, spec: Description) -> Mapping[str, ArrayLike]:
        return {
            "question": ["Is there a dog?", "What is on the quokka?"],
            "objects": np.zeros((2, PHOTO_BOXES, PHOTO_SIZE), np.float32),
        }

    def work_of_rows(self, inputs: Tensors, outputs: Collection[str]) -> tuple[Work, Work]:
        is_own = "declined" in outputs and not {"objects", "image_bytes"}.isdisjoint(inputs)
        return (_ROW_WORK, _SHARED_WORK) if is_own else (0.0, 0.0)
