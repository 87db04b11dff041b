"""Answers a question about one scene, and shows the tree behind the answer.

    python -m glt_tf.ask --scenes=FILE --image_index=0 --question="How many cubes are there?"

Without --question it prompts for questions, or reads them from standard input.
"""

import contextlib
import json
import sys
from collections.abc import Iterator

from absl import flags

from glt_tf import cli
from glt_tf.errors import InputError

FLAGS = flags.FlagValues()
cli.define_model_flags(FLAGS)
flags.DEFINE_integer("image_index", None, "Which image of --scenes or --features.", 0, None, FLAGS)
flags.DEFINE_string("question", None, "The question.", FLAGS)
flags.DEFINE_bool("json", False, "Print one JSON object for each question.", FLAGS)


def main() -> None:
    from glt_tf.answerer import Answer, Answerer
    from glt_tf.data.sources import open_source
    from glt_tf.explain.text import draw_tree

    answerer = Answerer(FLAGS.model)
    source = open_source(FLAGS.scenes, FLAGS.features)
    cli.require(FLAGS, "image_index")
    answerer.spec.check_objects(source.size, source.path)
    scene = source.objects(FLAGS.image_index)
    labels = [scene.label(index) for index in range(scene.count)]

    def show(question: str) -> None:
        answer = answerer.answer(question, scene)
        if answer.tree is None:
            raise InputError(answer.error)
        cli.warn_of_unknown_words(answer.unknown_words)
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
