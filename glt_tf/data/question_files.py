"""Reads a question file of any kind: about scenes, about stories, or arithmetic."""

from collections.abc import Iterator
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.files import open_text
from glt_tf.data import objects
from glt_tf.data.expressions import split_expression
from glt_tf.data.questions import Question, normalize_answer, read_questions
from glt_tf.data.records import read_records
from glt_tf.data.stories.files import holds_stories, read_stories


def read_any(path: Path, object_kind: str, with_programs: bool = False) -> Iterator[Question]:
    """The rows of `path`, for a model that takes this kind of objects."""
    if object_kind == objects.STORY:
        return read_stories(path)
    if object_kind == objects.NO_OBJECTS:
        return read_expressions(path)
    return read_questions(path, with_programs)


def kind_without_objects(path: Path) -> str | None:
    """STORY or NO_OBJECTS, if the file looks like one of those."""
    if holds_stories(path):
        return objects.STORY
    if path.is_dir():
        return None
    with open_text(path) as text:
        head = text.read(2000)
    return None if "image_" in head or not any(map(str.isdigit, head)) else objects.NO_OBJECTS


def read_expressions(path: Path) -> Iterator[Question]:
    """One on each line, perhaps with "=" or a tab and its value; or JSON records."""
    with open_text(path) as text:
        is_json = text.read(2000).lstrip().startswith(("{", "["))
    if is_json:
        for place, fields, problem in read_records(path, "question", marker="question"):
            asked = fields.get("question")
            if problem or not isinstance(asked, str):
                yield Question(place, problem=problem or 'no "question" text')
            else:
                yield _expression(place, asked, fields.get("answer"))
        return
    found = False
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                found = True
                asked, _, value = line.strip().partition("=" if "=" in line else "\t")
                yield _expression(f"{path}, line {number}", asked.strip(), value.strip(" \t?"))
    if not found:
        raise InputError(f"{path}: holds no expressions")


def _expression(place: str, text: str, value: object) -> Question:
    try:
        kind = f"{len(split_expression(text)) // 2 + 1} numbers"
    except InputError as error:
        return Question(place, text, answer=normalize_answer(value), problem=str(error))
    return Question(place, text, answer=normalize_answer(value), kind=kind)
