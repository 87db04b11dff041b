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
flags.DEFINE_string("html", None, "Also write a gallery of the errors to this page.", FLAGS)
flags.DEFINE_integer("gallery_size", 100, "The most errors on that page.", 1, None, FLAGS)


def main() -> None:
    from glt_tf.answerer import Answerer
    from glt_tf.data.questions import read_questions
    from glt_tf.data.scenes import SceneFile
    from glt_tf.gallery import Gallery
    from glt_tf.scoring import Scorer, format_report

    cli.require(FLAGS, "questions")
    report_path, page = (Path(p).expanduser() if p else None for p in (FLAGS.report, FLAGS.html))
    for output in filter(None, (report_path, page)):
        cli.refuse_overwriting(output, FLAGS.questions, FLAGS.scenes, FLAGS.features)
    if page and page == report_path:
        raise InputError(f"{page}: --report and --html need different files")
    gallery = Gallery(FLAGS.gallery_size)
    answerer = Answerer(FLAGS.model, FLAGS.backend, FLAGS.detector)
    source = cli.open_objects(FLAGS, answerer.open_images)
    scorer = Scorer(source if isinstance(source, SceneFile) else None)
    questions = read_questions(Path(FLAGS.questions).expanduser(), with_programs=True)
    for question, answer in cli.with_progress(answerer.answer_rows(questions, source)):
        scorer.add(question, answer.answer)
        gallery.add(question, answer.answer)
    try:
        report = scorer.report()
    except InputError as error:
        raise InputError(f"{FLAGS.questions}: {error}") from None
    print(format_report(report))
    if report_path:
        write_json(report_path, report)
    if page:
        gallery.write(page, answerer, source)


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
