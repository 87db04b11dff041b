"""Answers a file of questions, one answer on each line.

python -m glt_tf.predict --questions=FILE --scenes=FILE --output=answers.txt
"""

from pathlib import Path

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands.answer_file import format_line, writing_answers
from glt_tf.commands.inputs import open_inputs
from glt_tf.commands.options import (
    define_backend_flag,
    define_batch_flags,
    define_model_flags,
    require,
)
from glt_tf.core.progress import with_progress

FLAGS = flags.FlagValues()
define_model_flags(FLAGS)
define_backend_flag(FLAGS)
define_batch_flags(FLAGS)


def main() -> None:
    require(FLAGS, "questions", "output")
    output = Path(FLAGS.output).expanduser()
    chooser = Chooser(FLAGS.model, FLAGS.backend, FLAGS.detector)
    answerer, questions, source = open_inputs(FLAGS, chooser)
    rows = answerer.answer_rows(questions, source)
    with writing_answers(output) as file:
        for question, answer in with_progress(rows):
            print(format_line(output, question, answer, FLAGS.guess), file=file)
