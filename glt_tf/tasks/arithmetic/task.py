"""Arithmetic as a `Task`."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from glt_tf.core.answer import Answer
from glt_tf.core.reading import files_in
from glt_tf.data import objects
from glt_tf.data.doubts import warned
from glt_tf.data.formats.table import TITLE_LINES
from glt_tf.data.question import Question
from glt_tf.data.question_records import file_records, row_records
from glt_tf.data.scope import Scope
from glt_tf.data.task import About, Description, Task
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.data.training_data import TrainingData
from glt_tf.tasks.arithmetic.expressions import (
    MAX_VALUE,
    SYMBOLS,
    ExpressionVocabulary,
    is_expression,
    split_expression,
)
from glt_tf.tasks.arithmetic.files import ArithmeticWriter, read_expression
from glt_tf.tasks.arithmetic.generator import evaluate
from glt_tf.tasks.arithmetic.settings import ArithmeticSettings
from glt_tf.tasks.arithmetic.training_data import arithmetic_data


class Arithmetic(Task):
    training_sets: ClassVar = {"arithmetic": ()}
    settings = ArithmeticSettings
    vocabulary = ExpressionVocabulary
    writers: ClassVar = {"arithmetic": ArithmeticWriter}
    object_kinds = (objects.NO_OBJECTS,)
    reads = "expressions"
    bundled_model = "arithmetic"

    def training_data(
        self, settings: ArithmeticSettings, config: Any, vocabulary: Vocabulary, seed: int
    ) -> TrainingData:
        return arithmetic_data(settings.arithmetic_split, settings.validation_size, seed)

    def read_questions(self, path: Path, with_programs: bool = False) -> Iterator[Question]:
        return map(read_expression, file_records(path))

    def read_rows(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[Question]:
        return map(read_expression, row_records(rows))

    def recognises_file(self, path: Path, about: About) -> bool:
        if about or len(files_in(path)) != 1 or path.is_dir() or ".tar" in path.suffixes:
            return False
        rows = itertools.islice(file_records(path), TITLE_LINES)
        return any(is_expression(str(row.fields.get("question", ""))) for row in rows)

    def recognises_question(self, text: str, about: About) -> bool:
        return not about and is_expression(text)

    def doubt(self, answer: Answer, text: str, about: Any, scope: Scope) -> Answer:
        """The expression is worked out only to see whether it is within the model's range."""
        symbols = split_expression(text)
        if evaluate(np.array([list(map(SYMBOLS.index, symbols))]))[0] > MAX_VALUE:
            reason = f"The value is over {MAX_VALUE}, the largest that the model can give."
            return dataclasses.replace(answer, declined=reason)
        return warned(answer, scope.warnings_on_length(len(symbols), "digits and signs"))

    def sample_request(self, spec: Description) -> Mapping[str, ArrayLike]:
        return {"question": ["2 + 3 * 4", "5"]}
