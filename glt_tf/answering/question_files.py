"""Question files for a served model, which tells only the kind of objects that it takes."""

from collections.abc import Iterator
from pathlib import Path

from glt_tf.data.question import Question
from glt_tf.data.task import TASKS, find_task, task_of_kind


def read_any(path: Path, object_kind: str, with_programs: bool = False) -> Iterator[Question]:
    """The rows of `path`, for a model that takes this kind of objects."""
    return TASKS[task_of_kind(object_kind)]().read_questions(path, with_programs)


def kind_without_objects(path: Path) -> str | None:
    """The kind, if the file looks like that of a task without scenes."""
    task = TASKS[find_task(lambda task: task.recognises_file(path, {}))]
    return None if "scenes" in task.inputs else next(iter(task.object_kinds), None)
