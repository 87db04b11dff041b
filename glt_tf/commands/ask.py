"""Answers a question about a scene or a story, or asks back, and shows its reasoning.

    python -m glt_tf.ask --scenes=FILE [--scene=ID] --question="What is the red forklift carrying?"
    python -m glt_tf.ask --image=scene.png --question="What color is the cube?" [--html=why.html]
    python -m glt_tf.ask --story=story.txt --question="Where is he?" [--feedback=John]
    python -m glt_tf.ask --question="2 + 3 * 4"

Without --question it prompts for questions, or reads them from standard input.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import flags

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.choosing import Chooser
from glt_tf.answering.story_answerer import StoryAnswerer
from glt_tf.answering.story_rows import as_story
from glt_tf.commands.conversation import Ask, Show, converse
from glt_tf.commands.inputs import (
    chosen_scene,
    given_inputs,
    open_objects,
    with_detector,
)
from glt_tf.commands.options import define_dialogue_flags, define_model_flags
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.objects import NOTHING, Objects
from glt_tf.data.picture_folder import ImageSource, warn_if_empty
from glt_tf.data.pictures import read_image
from glt_tf.data.task import TASKS, Task, find_task
from glt_tf.explain.attention import StoryExplanation
from glt_tf.explain.page import Explanation
from glt_tf.explain.text import draw_tree

FLAGS = flags.FlagValues()
define_model_flags(FLAGS)
define_dialogue_flags(FLAGS)
flags.DEFINE_string("html", None, "Write the explanation to this page, or .svg figure.", FLAGS)


def main() -> None:
    about = given_inputs(FLAGS)
    if len(about) > 1:
        raise _needs_one_input()
    text, about = FLAGS.question or "", with_detector(FLAGS, about)
    task = TASKS[find_task(lambda task: task.recognises_question(text, about))]()
    ask, show, intro = _about_story(task) if FLAGS.story else _about_scene(task, bool(about))
    converse(ask, show, FLAGS.question, FLAGS.feedback, FLAGS.json, intro)


def _needs_one_input() -> InputError:
    return InputError("give exactly one of --image, --scenes, --features, --images and --story")


def _about_story(task: Task) -> tuple[Ask, Show, str]:
    path = Path(FLAGS.story).expanduser()
    story, models = as_story(path), dict[str, StoryAnswerer]()

    def ask(question: str, replies: Sequence[str]) -> Answer:
        name = FLAGS.model or task.model_for_question([*story, question])
        model = models.setdefault(name, StoryAnswerer(name))
        reply = replies[-1] if replies else None
        return model.answer(question, path, reply, ask_back=FLAGS.ask_back is not False)

    def show(question: str, answer: Answer) -> str:
        explanation = StoryExplanation(question, story, answer)
        if FLAGS.html:
            explanation.save(FLAGS.html)
        return explanation.text()

    return ask, show, f"The story has {len(story)} sentences."


def _about_scene(task: Task, has_scene: bool) -> tuple[Ask, Show, str]:
    """Or about nothing, for a model without objects."""
    name = FLAGS.model or task.model_for_question([FLAGS.question or ""])
    chooser = Chooser(task, FLAGS.detector)
    answerer: Answerer = chooser.open(name)
    if answerer.spec.reads_stories:
        raise InputError(f"{name}: is a model for stories, and needs one")
    if answerer.spec.object_size and not has_scene:
        raise _needs_one_input()
    if FLAGS.question is not None:
        answerer.check_question(FLAGS.question)  # A faulty one should not wait for objects.
    scene, picture = _read_scene(answerer) if has_scene else (NOTHING, None)
    labels = [scene.label(index) for index in range(scene.count)]

    def ask(question: str, replies: Sequence[str]) -> Answer:
        chosen = answerer if FLAGS.model else chooser.answerer_for(question, scene)
        return chosen.answer(question, scene, replies, ask_back=FLAGS.ask_back)

    def show(question: str, answer: Answer) -> str:
        if FLAGS.html:
            Explanation.of(question, answer, scene, picture).save(FLAGS.html)
        return draw_tree(answer.tree, labels if has_scene else None) if answer.tree else ""

    return ask, show, f"Objects: {', '.join(labels) or 'none'}." if has_scene else "Type a sum."


def _read_scene(answerer: Answerer) -> tuple[Objects, np.ndarray | None]:
    """The objects, and the picture if they come from one."""
    warnings: tuple[str, ...] = ()
    if FLAGS.image:
        path = Path(FLAGS.image).expanduser()
    else:
        source = open_objects(FLAGS, answerer.open_images, answerer.spec.task)
        chosen = chosen_scene(FLAGS)
        answerer.spec.check_objects(source.size, source.path)
        if not isinstance(source, ImageSource):
            return source.objects(chosen), None
        place, warnings = source.folder.catalog.find(chosen)
        path = source.folder.files[place]
    picture = read_image(path)
    scene = answerer.objects(picture)
    warn_if_empty(path, scene)
    if FLAGS.glossary:
        scene = answerer.spec.task.glossing(FLAGS.glossary)(scene)
    return scene.doubted(warnings), picture
