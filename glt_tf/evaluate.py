"""Scores a model by question type and by CLOSURE template.

python -m glt_tf.evaluate --questions=FILE_OR_DIR --scenes=FILE [--report=report.json]
"""

from pathlib import Path

from absl import flags

from glt_tf import cli
from glt_tf.errors import InputError
from glt_tf.files import write_json

FLAGS = flags.FlagValues()
cli.define_model_flags(FLAGS)
cli.define_backend_flag(FLAGS)
flags.DEFINE_string("questions", None, "A file of questions with answers, or a folder.", FLAGS)
flags.DEFINE_string("report", None, "Also write the scores to this JSON file.", FLAGS)


def main() -> None:
    from glt_tf.answerer import Answerer
    from glt_tf.data.questions import read_questions
    from glt_tf.data.scenes import SceneFile
    from glt_tf.data.sources import open_source
    from glt_tf.scoring import Scorer, format_report

    cli.require(FLAGS, "questions")
    report_path = Path(FLAGS.report).expanduser() if FLAGS.report else None
    if report_path:
        cli.refuse_overwriting(report_path, FLAGS.questions, FLAGS.scenes, FLAGS.features)
    answerer = Answerer(FLAGS.model, FLAGS.backend)
    source = open_source(FLAGS.scenes, FLAGS.features)
    scorer = Scorer(source if isinstance(source, SceneFile) else None)
    questions = read_questions(Path(FLAGS.questions).expanduser(), with_programs=True)
    for question, answer in cli.with_progress(answerer.answer_rows(questions, source)):
        scorer.add(question, answer.answer)
    try:
        report = scorer.report()
    except InputError as error:
        raise InputError(f"{FLAGS.questions}: {error}") from None
    print(format_report(report))
    if report_path:
        write_json(report_path, report)


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
