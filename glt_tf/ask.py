"""Answers a question about one scene, and shows the tree behind the answer.

    python -m glt_tf.ask --image=scene.png --question="What color is the cube?" [--html=why.html]
    python -m glt_tf.ask --scenes=FILE --image_index=0 --question="How many cubes are there?"

Without --question it prompts for questions, or reads them from standard input.
"""

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from glt_tf import cli
from glt_tf.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from glt_tf.answerer import Answerer
    from glt_tf.data.objects import Objects

FLAGS = flags.FlagValues()
cli.define_model_flags(FLAGS)
flags.DEFINE_string("image", None, "A PNG or JPEG picture, in place of --scenes.", FLAGS)
flags.DEFINE_integer(
    "image_index", None, "Which of --scenes, --features or --images.", 0, None, FLAGS
)
flags.DEFINE_string("question", None, "The question.", FLAGS)
flags.DEFINE_bool("json", False, "Print one JSON object for each question.", FLAGS)
flags.DEFINE_string("html", None, "Write the explanation to this page, or .svg figure.", FLAGS)


def main() -> None:
    from glt_tf.answerer import Answer, Answerer
    from glt_tf.explain.page import Explanation
    from glt_tf.explain.text import draw_tree

    if FLAGS.html:
        inputs = FLAGS.image, FLAGS.scenes, FLAGS.features
        cli.refuse_overwriting(Path(FLAGS.html).expanduser(), *inputs)
    answerer = Answerer(FLAGS.model, detector=FLAGS.detector)
    if FLAGS.question is not None:
        answerer.spec.vocabulary.encode(FLAGS.question)  # A faulty one should not wait for objects.
    scene, picture = _read_scene(answerer)
    labels = [scene.label(index) for index in range(scene.count)]

    def show(question: str) -> None:
        answer = answerer.answer(question, scene)
        if answer.tree is None:
            raise InputError(answer.error)
        cli.warn_of_unknown_words(answer.unknown_words)
        if FLAGS.html:
            Explanation.of(question, answer, scene, picture).save(FLAGS.html)
        if FLAGS.json:
            print(json.dumps(answer.to_dict()), flush=True)
        else:
            print(f"Question: {question}\nAnswer: {answer.answer} ({answer.confidence:.1%})\n")
            print(draw_tree(answer.tree, labels), end="\n\n", flush=True)

    if FLAGS.question is not None:
        show(FLAGS.question)
        return
    for question in _typed_questions(labels):
        try:
            show(question)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            if FLAGS.json:  # Piped questions keep their lines.
                print(json.dumps(Answer(error=str(error)).to_dict()), flush=True)


def _read_scene(answerer: "Answerer") -> tuple["Objects", "np.ndarray | None"]:
    """The objects, and the picture if they come from one."""
    from object_detection.images import read_image
    from object_detection.source import ImageSource, warn_if_empty

    if sum(map(bool, (FLAGS.image, FLAGS.scenes, FLAGS.features, FLAGS.images))) != 1:
        raise InputError("give exactly one of --image, --scenes, --features and --images")
    if FLAGS.image:
        path = Path(FLAGS.image).expanduser()
    else:
        source = cli.open_objects(FLAGS, answerer.open_images)
        cli.require(FLAGS, "image_index")
        answerer.spec.check_objects(source.size, source.path)
        if not isinstance(source, ImageSource):
            return source.objects(FLAGS.image_index), None
        path = source.folder.find(FLAGS.image_index)
    picture = read_image(path)
    scene = answerer.objects(picture)
    warn_if_empty(path, scene)
    return scene, picture


def _typed_questions(labels: list[str]) -> Iterator[str]:
    if not sys.stdin.isatty():
        sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
        yield from filter(None, map(str.strip, sys.stdin))
        return
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  # Gives `input` line editing and history.
    print(f"Objects: {', '.join(labels) or 'none'}.\nAn empty line quits.", file=sys.stderr)
    with contextlib.suppress(EOFError):
        while question := input("> ").strip():
            yield question


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
