"""Labelled scenes as a `Task`."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from glt_tf.core.answer import Answer
from glt_tf.core.detection import GLOSSARY_FILE, open_detector
from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.doubts import warned
from glt_tf.data.scope import Scope
from glt_tf.data.task import About, Task
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.any_scene import files
from glt_tf.tasks.any_scene.doubts import doubt_labelled
from glt_tf.tasks.any_scene.drawing import draw_graph
from glt_tf.tasks.any_scene.encoding import SheetVocabulary
from glt_tf.tasks.any_scene.formats import as_labelled, is_labelled, read_scene
from glt_tf.tasks.any_scene.glossary import NO_GLOSSARY
from glt_tf.tasks.any_scene.requests import as_request, sample_sheets
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.settings import WorldSettings


class AnyScene(Task):
    training_sets: ClassVar = {"any_scene": ("data_dir", "questions", "scenes")}
    settings = WorldSettings
    architectures = ("glt",)
    vocabulary = SheetVocabulary
    inputs = ("scenes", "images", "image", "glossary")
    object_kinds = (objects.LABELLED,)
    bundled_model = "any_scene"
    answerer = "glt_tf.answering.labelled_answerer:LabelledAnswerer"

    def check_settings(self, settings: WorldSettings) -> None:
        if not (0 < settings.gqa_share < 1 and 0 < settings.own_share < 1):
            raise InputError("gqa_share and own_share must be between 0 and 1")
        if bool(settings.questions) != bool(settings.scenes):
            raise InputError("give both --questions and --scenes, or neither")

    def training_data(
        self, settings: WorldSettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        from glt_tf.tasks.any_scene.training_data import world_data

        if (config.grounding, config.head) == ("glt", "glt"):
            raise InputError("the task any_scene needs the parts in configs/any_scene.flags")
        return world_data(settings, dataclasses.replace(vocabulary, stop_words=()), seed)

    def read_scene(self, record: Any) -> LabelledScene:
        return read_scene(record)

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
        path = Path(scenes).expanduser()
        beside = Path(glossary).expanduser() if glossary else path.parent / GLOSSARY_FILE
        words, about = NO_GLOSSARY, {}
        if glossary or beside.is_file():
            words, about = files.read_companion(beside)
        return files.SceneFile(path, words, about | {"photograph": True} if photographs else about)

    def glossing(self, glossary: str) -> Callable[[objects.Objects], objects.Objects]:
        parts = dataclasses.asdict(files.read_glossary(Path(glossary).expanduser()))
        return lambda found: (scene := as_labelled(found)).changed(
            glossary=scene.glossary.extended(parts)
        )

    def recognises_file(self, path: Path, about: About) -> bool:
        return self.recognises_question("", about)

    def recognises_question(self, text: str, about: About) -> bool:
        if "detector" in about:
            return bool(open_detector(about["detector"]).classes)
        return "scenes" in about and files.is_labelled(Path(about["scenes"]).expanduser())

    def recognises_scene(self, record: Any) -> bool:
        return is_labelled(record)

    def doubt(self, answer: Answer, text: str, about: Any, scope: Scope) -> Answer:
        """Mostly the model declines by itself; see `decoding`."""
        return warned(
            doubt_labelled(answer, text, as_labelled(about), scope.words), about.warnings_on(text)
        )

    def can_answer(self, stored: str, scope: Scope) -> bool:
        return True  # Its answers come from the scene.

    def draw(self, scene: objects.Objects) -> Any:
        return draw_graph(scene) if isinstance(scene, LabelledScene) else None

    def served(self, model: Any, spec: Any) -> Any:
        from glt_tf.tasks.any_scene.served import ServedSheets

        return ServedSheets(model, spec.vocabulary)

    def sample_request(self, spec: Any) -> dict[str, Any]:
        return as_request(sample_sheets())
