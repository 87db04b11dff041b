"""Labelled scenes as a `Task`."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.detections import Detections
from glt_tf.data.detector import is_for_photos, open_detector
from glt_tf.data.doubts import warned
from glt_tf.data.fields import stack
from glt_tf.data.runner import Runner, Tensors
from glt_tf.data.scope import Scope
from glt_tf.data.task import About, Description, Task, Work
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.any_scene import files
from glt_tf.tasks.any_scene.codec import SheetCodec
from glt_tf.tasks.any_scene.drawing import draw_graph
from glt_tf.tasks.any_scene.formats import as_labelled, is_labelled, read_scene
from glt_tf.tasks.any_scene.language.words import MAX_WORDS, question_words
from glt_tf.tasks.any_scene.reading.layouts import is_scene
from glt_tf.tasks.any_scene.scene import LabelledScene, Relation, Thing
from glt_tf.tasks.any_scene.settings import WorldSettings
from glt_tf.tasks.any_scene.sheet import INPUTS, SIZE_IN_0_1, write_sheet

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

_ROW_WORK, _WORD_WORK = 1.1e-4, 2e-4  # for each span
_TURN_WORK = 0.6  # one turn of the chart's loop


class SheetVocabulary(Vocabulary):
    """The chart's tokens. The reader holds its own words, and answers come from the scene."""

    @property
    def num_answers(self) -> int:
        return 2  # In training, an example is right or wrong.


class AnyScene(Task):
    training_sets: ClassVar = {"any_scene": ("data_dir", "questions", "scenes")}
    settings = WorldSettings
    architectures = ("glt",)
    vocabulary = SheetVocabulary
    inputs = ("scenes", "images", "image", "glossary")
    object_kinds = (objects.LABELLED,)
    bundled_model = "any_scene"
    runner = "glt_tf.tasks.any_scene.runner:SheetRunner"

    def check_settings(self, settings: WorldSettings) -> None:
        shares = settings.gqa_share, settings.people_share, settings.own_share
        if not all(0 < share < 1 for share in shares):
            raise InputError("gqa_share, people_share and own_share must be between 0 and 1")
        if bool(settings.questions) != bool(settings.scenes):
            raise InputError("give both --questions and --scenes, or neither")

    def training_data(
        self, settings: WorldSettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        from glt_tf.tasks.any_scene.training_data import world_data

        if (config.grounding, config.head) == ("glt", "glt"):
            raise InputError("the task any_scene needs the parts in configs/any_scene.flags")
        return world_data(settings, dataclasses.replace(vocabulary, stop_words=()), seed)

    def is_outdated(self, spec: Description) -> bool:
        return spec.scope.object_size == SIZE_IN_0_1

    def read_scene(self, record: object) -> LabelledScene:
        return read_scene(record)

    def is_one_scene(self, given: object) -> bool:
        """Rows of a table, or a detector's boxes."""
        if not (isinstance(given, list | tuple) and given):
            return False
        return all(isinstance(x, Mapping) and not (is_scene(x) or "scenes" in x) for x in given)

    def read_detections(self, seen: Detections) -> LabelledScene:
        return self.read_scene(seen.as_record())

    def write_scene(self, scene: objects.Objects) -> dict[str, Any] | None:
        """Of a detector's named boxes."""
        if not (isinstance(scene, LabelledScene) and scene.classes):
            return None
        return {"objects": [{"name": thing.name, "box": thing.box} for thing in scene.things]}

    def open_source(
        self,
        scenes: str | None,
        features: str | None,
        glossary: str | None = None,
        photographs: bool = False,
    ) -> files.SceneFile:
        if not scenes:
            raise InputError(f"{features}: the model needs labels, and features have none")
        return files.open_scenes(scenes, glossary, photographs)

    def glossing(self, glossary: str) -> Callable[[objects.Objects], objects.Objects]:
        parts = dataclasses.asdict(files.read_glossary(Path(glossary).expanduser()))
        return lambda found: (scene := as_labelled(found)).changed(
            glossary=scene.glossary.extended(parts)
        )

    def recognises_file(self, path: Path, about: About) -> bool:
        return self.recognises_question("", about)

    def recognises_question(self, text: str, about: About) -> bool:
        if "detector" in about:
            name = about["detector"]
            return not is_for_photos(name) and bool(open_detector(name).classes)
        return "scenes" in about and files.is_labelled(Path(about["scenes"]).expanduser())

    def recognises_scene(self, record: object) -> bool:
        return is_labelled(record)

    def codec(self, runner: Runner) -> SheetCodec:
        return SheetCodec(runner, self)

    def doubt(self, answer: Answer, text: str, about: Any, scope: Scope) -> Answer:
        """The model declines by itself; see `decoding`."""
        return warned(answer, about.warnings_on(text))

    def check_objects(self, scope: Scope, size: int, origin: object) -> None:
        """Objects are read by their labels, so any size will do."""
        if not size:
            raise InputError(f"{origin}: is missing, and the model needs one")

    def can_answer(self, stored: str, scope: Scope) -> bool:
        return True  # Its answers come from the scene.

    def draw(self, scene: objects.Objects) -> Any:
        return draw_graph(scene) if isinstance(scene, LabelledScene) else None

    def served(self, model: "keras.Model", spec: Description) -> "tf.Module":
        from glt_tf.tasks.any_scene.served import ServedSheets

        return ServedSheets(model)

    def sample_request(self, spec: Description) -> Mapping[str, ArrayLike]:
        scene = LabelledScene.of([Thing("cup"), Thing("table")], [Relation(0, "on", 1)])
        texts = "What is on the table?", "Count the cups."
        return stack([write_sheet(question_words(text), scene).arrays for text in texts], INPUTS)

    def work_of_rows(self, inputs: Tensors, outputs: Collection[str]) -> tuple[Work, Work]:
        if "words" not in inputs:
            return 0.0, 0.0
        words = np.count_nonzero(inputs["words"], axis=1)
        height = sum(inputs[x].shape[1] for x in ("objects", "edges", "sheet") if x in inputs)
        return _work_of_sheet(words, height), _TURN_WORK * words

    def work_of_question(self, text: str, entries: int, story: str | None) -> float:
        return float(_work_of_sheet(min(len(text.split()), MAX_WORDS), entries))


def _work_of_sheet(words: Work, height: Work) -> Work:
    return (words + 2.0) ** 2 * (_ROW_WORK * height + _WORD_WORK * words)
