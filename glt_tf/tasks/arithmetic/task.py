"""Arithmetic as a `Task`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from glt_tf.core.files import open_text
from glt_tf.data import objects
from glt_tf.data.question import Question
from glt_tf.data.task import About, Task
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.arithmetic.expressions import ExpressionVocabulary, is_expression
from glt_tf.tasks.arithmetic.files import ArithmeticWriter, read_expressions
from glt_tf.tasks.arithmetic.generator import check_split
from glt_tf.tasks.arithmetic.training_data import arithmetic_data
from glt_tf.training.settings import DataSettings


class Arithmetic(Task):
    training_sets: ClassVar = {"arithmetic": ()}
    vocabulary = ExpressionVocabulary
    writers: ClassVar = {"arithmetic": ArithmeticWriter}
    object_kinds = (objects.NO_OBJECTS,)
    reads = "expressions"
    bundled_model = "arithmetic"

    def check_settings(self, settings: DataSettings) -> None:
        check_split(settings.arithmetic_split)

    def training_data(
        self, settings: DataSettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        return arithmetic_data(settings.arithmetic_split, settings.validation_size, seed)

    def read_questions(self, path: Path, with_programs: bool = False) -> Iterator[Question]:
        return read_expressions(path)

    def recognises_file(self, path: Path, about: About) -> bool:
        if about or path.is_dir():
            return False
        with open_text(path) as text:
            head = text.read(2000)
        return "image_" not in head and any(map(str.isdigit, head))

    def recognises_question(self, text: str, about: About) -> bool:
        return not about and is_expression(text)

    def sample_request(self, spec: Any) -> dict[str, Any]:
        return {"question": ["2 + 3 * 4", "5"]}
