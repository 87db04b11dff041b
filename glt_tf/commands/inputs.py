"""Opens what a command's flags name: the model, the questions and their objects."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from absl import flags

from glt_tf.answering.rows import peek
from glt_tf.commands.options import given
from glt_tf.core.errors import InputError
from glt_tf.data.identity import UNNAMED, Key
from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.data.task import DEFAULT_TASK, TASKS, About, Task, find_task, task_of_kind
from glt_tf.models.saved import ModelSpec, find_model

INPUT_FLAGS = ("scenes", "features", "images", "image", "story")
_SAMPLE = 200  # questions that a bundled model is chosen by


def given_inputs(values: flags.FlagValues) -> About:
    return {name: values[name].value for name in given(values, *INPUT_FLAGS)}


def with_detector(values: flags.FlagValues, about: About) -> About:
    """What decides the task. For pictures, the detector does too."""
    return {**about, "detector": values.detector} if about.keys() & {"image", "images"} else about


def open_inputs(
    values: flags.FlagValues, with_programs: bool = False
) -> tuple[Any, Iterator[Question], ObjectSource | None]:
    """For `predict` and `evaluate`. Without --model, the bundled one that suits the questions."""
    from glt_tf.answering.loading import open_model  # A client has no SciPy.

    path, about, name = Path(values.questions).expanduser(), given_inputs(values), values.model
    if name:
        task = ModelSpec.read(find_model(name)).task
        questions = task.read_questions(path, with_programs)
    else:
        task = TASKS[
            find_task(lambda task: task.recognises_file(path, with_detector(values, about)))
        ]()
        head, questions = peek(task.read_questions(path, with_programs), _SAMPLE)
        name = task.model_for_file(head)
    answerer = open_model(name, values.backend, values.detector)
    if answerer.spec.object_size:
        source = open_objects(values, answerer.open_images, task)
        return answerer, about_chosen_scene(values, questions), source
    if about:
        raise InputError(f"{name}: is not a model for scenes; leave --{next(iter(about))} out")
    return answerer, questions, None


def read_any(path: Path, object_kind: str, with_programs: bool = False) -> Iterator[Question]:
    """The rows of `path`, for a served model, which tells only its kind of objects."""
    return TASKS[task_of_kind(object_kind)]().read_questions(path, with_programs)


def kind_without_objects(path: Path) -> str | None:
    """The kind, if the file looks like that of a task without scenes."""
    task = TASKS[find_task(lambda task: task.recognises_file(path, {}))]
    return None if "scenes" in task.inputs else next(iter(task.object_kinds), None)


def open_objects(
    values: flags.FlagValues, open_images: Callable[[Path], ObjectSource], task: Task | None = None
) -> ObjectSource:
    """Opens whichever of the flags from `define_source_flags` is given."""
    if len(given(values, "scenes", "features", "images", "image")) != 1:
        raise InputError("give exactly one of --scenes, --features, --images and --image")
    task = task or TASKS[DEFAULT_TASK]()
    more = {name: values[name].value for name in given(values, "glossary", "photographs")}
    if more and "glossary" not in task.inputs:
        raise InputError(f"--{next(iter(more))} is for a model such as any_scene")
    if pictures := given(values, "images", "image"):
        source: Any = open_images(Path(values[pictures[0]].value).expanduser())
        return source.then(task.glossing(values.glossary)) if "glossary" in more else source
    return task.open_source(values.scenes, values.features, **more)


def chosen_scene(values: flags.FlagValues) -> Key:
    """From --scene or --image_index. A source with one scene needs neither."""
    if values.scene is not None and values.image_index is not None:
        raise InputError("give only one of --scene and --image_index")
    key: Key = values.image_index if values.image_index is not None else values.scene or UNNAMED
    return key


def about_chosen_scene(values: flags.FlagValues, rows: Iterator[Question]) -> Iterator[Question]:
    """Rows that name no scene are about the chosen one. No row may name another."""
    key = chosen_scene(values)
    for row in rows:
        if key == UNNAMED or row.problem or str(row.image_index) == str(key):
            yield row
        elif row.image_index == UNNAMED:
            yield dataclasses.replace(row, image_index=key)
        else:
            problem = f"it is about scene {row.image_index}, but the command names {key}"
            yield dataclasses.replace(row, problem=problem)
