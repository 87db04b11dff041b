"""Makes requests of the arguments that `Answerer.answer` takes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from glt_tf.core.errors import InputError
from glt_tf.data.request import InSource, Request, Story
from glt_tf.data.task import Task

Feedback = str | Sequence[str] | None


def is_single(question: object) -> bool:
    return isinstance(question, str | bytes | Mapping) or not isinstance(question, Iterable)


def is_frame(given: object) -> bool:
    """Whether it is a DataFrame of pandas or Polars, without importing either."""
    return hasattr(given, "columns") and hasattr(given, "to_dict")


def records_of(frame: Any) -> list[dict[str, Any]]:
    return list(frame.to_dicts() if hasattr(frame, "to_dicts") else frame.to_dict("records"))


def one_request(question: Any, scene: object, feedback: Any) -> Request:
    """Nothing is checked yet, so that a fault costs only its own row."""
    if feedback is None:
        return Request(question, scene)
    replies = tuple(feedback) if isinstance(feedback, list | tuple) else (feedback,)
    return Request(question, scene, replies)


def several_requests(questions: Any, scene: object, feedback: object, task: Task) -> list[Request]:
    """`scene` and `feedback` are each one for all the questions, or a list of as many."""
    if is_frame(questions) and scene is None:
        scene = next((questions[x] for x in ("scene", "story") if x in questions.columns), None)
    texts = _column(questions, scene, task) if is_frame(questions) else list(questions)
    name = "stories" if task.reads_stories else "scenes"
    scenes = [scene] * len(texts) if task.is_one_scene(scene) else _each(scene, texts, name)
    return list(map(one_request, texts, scenes, _each(feedback, texts, "replies")))


def _column(frame: Any, scene: object, task: Task) -> list[object]:
    names = [name for name in frame.columns if str(name).strip().lower() == "question"]
    if len(names) != 1:
        raise InputError(
            f'the DataFrame needs one column "question", and has {list(frame.columns)}; '
            "pass the column that holds the questions"
        )
    if not _is_list(scene) and task.inputs:
        rows = task.read_rows(records_of(frame))
        named = {(row.image_index, row.image_filename) for row in rows if not row.problem}
        if len(named) > 1:
            raise InputError(
                f"the DataFrame's questions are about {len(named)} scenes; give one for each row"
            )
    return list(frame[names[0]])


def _is_list(given: object) -> bool:
    if isinstance(given, Story | InSource) or is_frame(given):
        return False
    return isinstance(given, list | tuple) or hasattr(given, "iloc")  # the last for a column


def _each(given: Any, questions: Sequence[object], name: str) -> list[object]:
    if hasattr(given, "isna") and not is_frame(given):  # A column's blanks are NaN.
        given = [None if blank else x for x, blank in zip(given, given.isna(), strict=True)]
    listed = list(given) if _is_list(given) else [given] * len(questions)
    if len(listed) != len(questions):
        raise InputError(f"{len(questions)} questions, but {len(listed)} {name}")
    return listed
