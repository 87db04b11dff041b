"""CLEVR as a `Task`."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from glt_tf.core.answer import Answer
from glt_tf.data import objects
from glt_tf.data.doubts import NO_TOPIC, Topic
from glt_tf.data.objects import Objects
from glt_tf.data.question import Question
from glt_tf.data.scope import Scope
from glt_tf.data.sources import ObjectSource
from glt_tf.data.task import Task
from glt_tf.data.tokenizer import Vocabulary, word_set
from glt_tf.data.training_data import TrainingData
from glt_tf.models.saved import known_words
from glt_tf.tasks.clevr.constituents import ConstituentScorer
from glt_tf.tasks.clevr.detected import read_detections
from glt_tf.tasks.clevr.dialogue.clarify import clarify
from glt_tf.tasks.clevr.drawing import draw_solids
from glt_tf.tasks.clevr.questions import read_questions, read_rows
from glt_tf.tasks.clevr.scenes import Scene, SceneFile, as_record, only_scene
from glt_tf.tasks.clevr.scoring import ClosureScorer
from glt_tf.tasks.clevr.settings import ClevrSettings
from glt_tf.tasks.clevr.sources import open_source
from glt_tf.tasks.clevr.topic import TOPIC
from glt_tf.tasks.clevr.writers import AmbiguousWriter, ClevrWriter, ClosureWriter

_STRANGE_SHARE = 0.1  # of a file's questions, above which it needs the model for everyday words
_LIKELY, _SURE = 0.5, 0.9


class Clevr(Task):
    training_sets: ClassVar = {
        "clevr": ("data_dir", "questions", "scenes", "features"),
        "humans": ("data_dir",),
    }
    settings = ClevrSettings
    writers: ClassVar = {
        "clevr": ClevrWriter,
        "closure": ClosureWriter,
        "ambiguous": AmbiguousWriter,
    }
    inputs = ("scenes", "features", "images", "image")
    object_kinds = (objects.SCENE_GRAPH, objects.REGION_FEATURES)
    bundled_model = "clevr_humans"

    read_questions = staticmethod(read_questions)
    read_rows = staticmethod(read_rows)
    open_source = staticmethod(open_source)
    clarify = staticmethod(clarify)
    read_detections = staticmethod(read_detections)
    write_scene = staticmethod(as_record)
    draw = staticmethod(draw_solids)

    def training_data(
        self, settings: ClevrSettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        from glt_tf.tasks.clevr.data_choice import choose_data  # A client has no h5py.

        return choose_data(settings, vocabulary, seed)

    def read_scene(self, record: Any) -> Objects:
        return Scene.from_record(only_scene(record)).objects()

    def model_for_file(self, first_rows: Sequence[Question]) -> str:
        everyday = known_words("clevr_humans") - known_words("clevr")
        strange = sum(not everyday.isdisjoint(word_set(row.text)) for row in first_rows)
        tests_asking = any(row.expected for row in first_rows)
        plain = not tests_asking and strange <= _STRANGE_SHARE * len(first_rows)
        return "clevr" if plain else "clevr_humans"

    def choose_model(self, text: str, guess: Callable[[str], Answer]) -> str:
        """`any_scene` has the wider grammar, and `clevr_humans` knows how people see CLEVR."""
        words = word_set(text)
        is_choice = "or" in words and words.isdisjoint(("many", "number"))  # No template has one.
        if words <= known_words("clevr") and not is_choice:
            return self.bundled_model
        first, second = guess(self.bundled_model), guess("any_scene")
        if first.error or second.error or ", " in (second.answer or ""):
            return self.bundled_model  # A list means that some phrase was not understood.
        is_sure = (second.confidence or 0) > _SURE and second.answer not in ("nothing", "neither")
        if first.declined:  # `any_scene` may know that "Is there a dog?" is simply false.
            is_absent = second.answer in ("no", "0") and not words.isdisjoint(("there", "many"))
            is_sound = is_absent if second.unknown_words else (second.confidence or 0) > _LIKELY
            is_sound &= second.answer not in ("nothing", "neither") and not second.declined
            return "any_scene" if is_sound else self.bundled_model
        is_better = first.unknown_words or (is_sure and not second.unknown_words)
        return "any_scene" if is_better else self.bundled_model

    def topic(self, scope: Scope) -> Topic:
        """A model that was trained on another world's questions has that world's words."""
        is_clevr = not scope.answers or {"cube", "sphere", "cylinder"}.issubset(scope.answers)
        return TOPIC if is_clevr else NO_TOPIC

    def scorer(self, source: ObjectSource | None) -> ClosureScorer:
        return ClosureScorer(source if isinstance(source, SceneFile) else None)

    def tree_scorer(self, source: ObjectSource | None) -> ConstituentScorer:
        return ConstituentScorer(source if isinstance(source, SceneFile) else None)
