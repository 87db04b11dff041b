"""Answers a file of questions, one answer on each line.

python -m glt_tf.predict --questions=FILE --scenes=FILE --output=answers.txt
"""

from pathlib import Path

from absl import flags

from glt_tf import cli
from glt_tf.core.files import atomic_path

FLAGS = flags.FlagValues()
cli.define_model_flags(FLAGS)
cli.define_backend_flag(FLAGS)
cli.define_batch_flags(FLAGS)


def main() -> None:
    from glt_tf.answer_file import format_line
    from glt_tf.model_choice import open_inputs

    cli.require(FLAGS, "questions", "output")
    output = Path(FLAGS.output).expanduser()
    cli.refuse_overwriting(output, FLAGS.questions, FLAGS.scenes, FLAGS.features)
    answerer, questions, source = open_inputs(FLAGS)
    rows = answerer.answer_rows(questions, source)
    with atomic_path(output) as partial, partial.open("a", encoding="utf-8") as file:
        for question, answer in cli.with_progress(rows):
            print(format_line(output, question, answer), file=file)


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
