"""Scores a model by question type and by CLOSURE template, and its asking back.

python -m glt_tf.evaluate --questions=FILE_OR_DIR --scenes=FILE [--report=report.json]
"""

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands.gallery import Gallery
from glt_tf.commands.inputs import open_inputs
from glt_tf.commands.options import (
    define_ask_back_flag,
    define_backend_flag,
    define_guess_flag,
    define_model_flags,
    require,
)
from glt_tf.core.errors import InputError
from glt_tf.core.files import user_path, write_json
from glt_tf.evaluation.report import evaluate, format_report

FLAGS = flags.FlagValues()
define_model_flags(FLAGS)
define_backend_flag(FLAGS)
flags.DEFINE_string("questions", None, "A file of questions with answers, or a folder.", FLAGS)
flags.DEFINE_string("report", None, "Also write the scores to this JSON file.", FLAGS)
flags.DEFINE_string("html", None, "Also write a gallery of the errors to this page.", FLAGS)
flags.DEFINE_integer("gallery_size", 100, "The most errors on that page.", 1, None, FLAGS)
flags.DEFINE_bool("interpretability", False, "Also score GLT's trees and denotations.", FLAGS)
define_ask_back_flag(FLAGS)
define_guess_flag(FLAGS)


def main() -> None:
    require(FLAGS, "questions")
    report_path, page = user_path(FLAGS.report), user_path(FLAGS.html)
    gallery = Gallery(FLAGS.gallery_size)
    chooser = Chooser(FLAGS.model, FLAGS.backend, FLAGS.detector)
    answerer, questions, source = open_inputs(FLAGS, chooser, with_programs=True)
    if page and not answerer.has_trees:
        raise InputError("--html shows trees, and the Transformer has none")
    options = {name: FLAGS[name].value for name in ("ask_back", "interpretability", "guess")}
    report = evaluate(answerer, questions, source, gallery.add, FLAGS.questions, **options)
    print(format_report(report))
    if report_path:
        write_json(report_path, report)
    if page:
        gallery.write(page, answerer, source)
