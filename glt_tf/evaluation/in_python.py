"""`glt_tf.evaluate_model`: the report of `glt evaluate`, from files or from rows in memory."""

import copy
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.lists import is_frame, records_of
from glt_tf.answering.loading import open_model
from glt_tf.core.errors import InputError
from glt_tf.data.identity import UNNAMED
from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.data.task import Task
from glt_tf.evaluation.report import evaluate


def evaluate_model(
    answerer: Answerer | str | Path,
    questions: str | Path | Iterable[Mapping[str, Any]],
    scenes: object = None,
    *,
    ask_back: bool | None = None,
    interpretability: bool = False,
    guess: bool = False,
) -> dict[str, Any]:
    """Scores a model on questions with answers.

    Args:
        answerer: From `glt_tf.load`, a `serving.Client`, or a name that `load` takes.
        questions: A file or a folder, or rows: a list of dicts or a DataFrame. A row has the fields
            of a file's, such as "question" and "answer". Its "scene" is the scene itself, in any
            form that `answer` takes, or the id of one in `scenes`.
        scenes: A scene file, a folder of photographs, or one scene for all the rows that hold
            none. A row about a story always holds it.
        ask_back: Whether the model may ask back. By default a model for stories may, and one for
            scenes may on rows that have an `expected` move.
        interpretability: Whether to score the trees and denotations too.
        guess: Whether a declined question is scored by the model's best guess.

    Returns:
        The report, whose fields docs/reference/commands.md describes.

    Example:
        scene = {"objects": [{"name": "mug", "color": "red"}]}
        rows = [{"question": "What color is the mug?", "answer": "red", "scene": scene}]
        glt_tf.evaluate_model(glt_tf.load("any_scene"), rows)["accuracy"]
    """
    if not isinstance(answerer, Answerer):
        answerer = open_model(answerer)
    if scenes is not None and answerer.task.reads_stories:
        raise InputError('the model reads stories and takes no scenes; give each row its "story"')
    task, origin = answerer.task, "the questions"
    source: ObjectSource | None = None
    if (
        isinstance(scenes, str | os.PathLike)
        and "scenes" not in task.inputs
        and "images" in task.inputs
    ):
        source = answerer.open_images(Path(scenes).expanduser())
    elif isinstance(scenes, str | os.PathLike):
        source = task.open_source(os.fspath(scenes), None)
    if isinstance(questions, str | os.PathLike):
        origin = os.fspath(questions)
        rows = task.read_questions(Path(questions).expanduser(), with_programs=True)
    else:
        listed = records_of(questions) if is_frame(questions) else questions
        rows = _read_rows(task, listed, has_ids=scenes is not None)
    if scenes is not None and source is None:
        rows = _all_about(rows, answerer.objects(scenes))
    return evaluate(
        answerer,
        rows,
        source,
        None,
        origin,
        ask_back=ask_back,
        interpretability=interpretability,
        guess=guess,
    )


def _read_rows(task: Task, rows: Iterable[Any], has_ids: bool) -> Iterator[Question]:
    """With `has_ids`, a "scene" that is text or a number names one. Without, text is a picture."""
    if isinstance(rows, Mapping):
        rows = [rows]
    for number, row in enumerate(rows, 1):
        scene = row.get("scene") if isinstance(row, Mapping) else None
        if isinstance(scene, int | float | None) or (has_ids and isinstance(scene, str)):
            scene = None
        elif task.reads_stories:
            row, scene = {"story" if name == "scene" else name: x for name, x in row.items()}, None
        else:
            row = {name: value for name, value in row.items() if name != "scene"}
        if not isinstance(rows, Sequence):  # A generator may change one scene between its rows.
            scene = copy.deepcopy(scene)
        for question in task.read_rows([row]):
            yield dataclasses.replace(question, place=f"row {number}", scene=scene)


def _all_about(rows: Iterator[Question], scene: object) -> Iterator[Question]:
    named = set()
    for row in rows:
        if row.scene is None:
            named |= {row.image_filename or row.image_index} - {UNNAMED}
            row = dataclasses.replace(row, scene=scene)
        if len(named) > 1:
            raise InputError(f"{row.place}: the questions name several scenes, and one was given")
        yield row
