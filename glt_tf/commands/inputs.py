"""Opens what a command's flags name: the questions, and what they are about."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from absl import flags

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.choosing import Chooser
from glt_tf.commands.options import given
from glt_tf.core.errors import InputError
from glt_tf.core.files import note_inputs
from glt_tf.core.reading import require_file
from glt_tf.data.identity import UNNAMED, Key
from glt_tf.data.objects import NOTHING, Objects
from glt_tf.data.picture_folder import ImageSource
from glt_tf.data.question import Question
from glt_tf.data.request import Story
from glt_tf.data.sources import ObjectSource
from glt_tf.data.task import About

INPUT_FLAGS = ("scenes", "features", "images", "image", "story")


def given_inputs(values: flags.FlagValues) -> About:
    """The one flag, if any, that says what the questions are about."""
    if len(names := given(values, *INPUT_FLAGS)) > 1:
        raise _needs_one_input(values)
    return {name: values[name].value for name in names}


def open_inputs(
    values: flags.FlagValues, chooser: Chooser, with_programs: bool = False
) -> tuple[Answerer, Iterator[Question], ObjectSource | None]:
    """For a file of questions: the model, the rows, and where their scenes are."""
    path = Path(values.questions).expanduser()
    answerer, rows = chooser.for_file(path, given_inputs(values), with_programs)
    note_inputs(*answerer.task.question_files(path))
    source = open_source(values, answerer)
    return answerer, about_chosen_scene(values, rows) if source else rows, source


def read_subject(
    values: flags.FlagValues, answerer: Answerer
) -> tuple[Objects | Story, np.ndarray | None]:
    """For single questions: the story or the scene, and the picture if it comes from one."""
    if bool(values.story) != answerer.task.reads_stories:
        kind = "not a model for stories" if values.story else "a model for stories, and needs one"
        raise InputError(f"{_name(values)}: is {kind}")
    if values.story:
        return answerer.objects(Path(values.story)), None
    if not (source := open_source(values, answerer)):
        return NOTHING, None
    key = UNNAMED if values.image else chosen_scene(values)
    return source.objects(key), picture_of(source, key)


def picture_of(source: ObjectSource | None, key: Key, name: str | None = None) -> np.ndarray | None:
    if not isinstance(source, ImageSource):
        return None
    from glt_tf.data.pictures import read_image  # Pillow is imported only for pictures.

    return read_image(source.folder.find(key, name))


def open_source(values: flags.FlagValues, answerer: Answerer) -> ObjectSource | None:
    """Whichever of the flags from `define_source_flags` is given, if the model takes scenes."""
    about, task = given_inputs(values), answerer.task
    if not answerer.scope.object_size:
        if about:
            flag = f"--{min(about)}"
            raise InputError(f"{_name(values)}: is not a model for scenes; leave {flag} out")
        return None
    if not about:
        raise _needs_one_input(values)
    more = {name: values[name].value for name in given(values, "glossary", "photographs")}
    if more and "glossary" not in task.inputs:
        raise InputError(f"--{min(more)} is for a model such as any_scene")
    if values.image:
        require_file(Path(values.image).expanduser())
    if pictures := values.images or values.image:
        found = answerer.open_images(Path(pictures).expanduser())
        return found.then(task.glossing(values.glossary)) if values.glossary else found
    source = task.open_source(values.scenes, values.features, **more)
    task.check_objects(answerer.scope, source.size, source.path)
    return source


def _needs_one_input(values: flags.FlagValues) -> InputError:
    *first, last = (f"--{name}" for name in INPUT_FLAGS if name in values)
    return InputError(f"give exactly one of {', '.join(first)} and {last}")


def _name(values: flags.FlagValues) -> str:
    return values["model" if "model" in values else "model_name"].value or "the model"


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
