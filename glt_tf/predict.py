"""Answers a file of questions, one answer on each line.

python -m glt_tf.predict --questions=FILE --scenes=FILE --output=answers.txt
"""

import json
from pathlib import Path

from absl import flags

from glt_tf import cli
from glt_tf.files import atomic_path

FLAGS = flags.FlagValues()
cli.define_model_flags(FLAGS)
cli.define_backend_flag(FLAGS)
flags.DEFINE_string("questions", None, "Questions as CLEVR JSON or JSON Lines.", FLAGS)
flags.DEFINE_string(
    "output", None, "Where to write. A .jsonl file also gets confidence and unknown words.", FLAGS
)


def main() -> None:
    from glt_tf.answerer import Answerer
    from glt_tf.data.questions import read_questions
    from glt_tf.data.sources import open_source

    cli.require(FLAGS, "questions", "output")
    output = Path(FLAGS.output).expanduser()
    cli.refuse_overwriting(output, FLAGS.questions, FLAGS.scenes, FLAGS.features)
    answerer = Answerer(FLAGS.model, FLAGS.backend)
    questions = read_questions(Path(FLAGS.questions).expanduser())
    rows = answerer.answer_rows(questions, open_source(FLAGS.scenes, FLAGS.features))
    with atomic_path(output) as partial, partial.open("a", encoding="utf-8") as file:
        for question, answer in cli.with_progress(rows):
            line = answer.answer or ""
            if output.suffix.lower() == ".jsonl":
                record = {"question": question.text, "image_index": question.image_index}
                names = ("answer", "confidence", "unknown_words", "error")
                line = json.dumps(record | {name: getattr(answer, name) for name in names})
            print(line, file=file)


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
