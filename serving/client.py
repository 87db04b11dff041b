"""Answers a file of questions through TF Serving or serving.server, one answer on each line.

    python -m serving.client --target=localhost:8500 --model_name=NAME \\
        --questions=FILE --scenes=FILE --output=answers.txt

With --question in place of --questions it works as glt_tf.ask does, and may ask back.
"""

from collections.abc import Iterator
from pathlib import Path

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands import running
from glt_tf.commands.conversation import converse
from glt_tf.commands.inputs import (
    about_chosen_scene,
    open_source,
)
from glt_tf.commands.options import (
    define_batch_flags,
    define_dialogue_flags,
    define_source_flags,
    given,
    require,
)
from glt_tf.commands.plugins import define_plugins_flag
from glt_tf.core.errors import InputError
from glt_tf.core.progress import with_progress
from glt_tf.core.reading import require_file
from glt_tf.data.question import Question
from serving import Client, Code, ServingError, Tls
from serving.output import write_answers

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "target", "localhost:8500", "HOST:PORT for gRPC, or http(s)://HOST:PORT for REST.", FLAGS
)
flags.DEFINE_string("model_name", "default", "The name that the server gives the model.", FLAGS)
flags.DEFINE_integer("model_version", None, "By default the latest.", 0, 2**63 - 1, FLAGS)
define_plugins_flag(FLAGS)
define_source_flags(FLAGS)
define_batch_flags(FLAGS)
define_dialogue_flags(FLAGS)
flags.DEFINE_bool("resume", False, "Keep the answers in --output, and ask for the rest.", FLAGS)
flags.DEFINE_integer("batch_size", 512, "The most questions in one request.", 1, None, FLAGS)
flags.DEFINE_integer("in_flight", 4, "The most requests under way at once.", 1, 256, FLAGS)
flags.DEFINE_float("timeout", 30, "Each request's deadline, in seconds.", flag_values=FLAGS)
flags.DEFINE_integer("retries", 5, "Repeats while the server is unavailable.", 0, 100, FLAGS)
flags.DEFINE_bool("tls", False, "Use TLS. The three flags below imply it.", FLAGS)
flags.DEFINE_string("tls_ca", None, "The authority that signed the server's certificate.", FLAGS)
flags.DEFINE_string("tls_cert", None, "A client certificate, as PEM.", FLAGS)
flags.DEFINE_string("tls_key", None, "Its private key.", FLAGS)


def main() -> None:
    require(FLAGS, "target", "model_name")
    one_by_one = FLAGS.question is not None or bool(
        FLAGS.story or (FLAGS.image and not FLAGS.questions)
    )
    if one_by_one and given(FLAGS, "questions", "output"):
        raise InputError("--questions and --output do not go with --question or --story")
    if not one_by_one:
        _check_files()
    files = FLAGS.tls_ca, FLAGS.tls_cert, FLAGS.tls_key
    options = {n: FLAGS[n].value for n in ("batch_size", "in_flight", "timeout", "retries")}
    options["tls"] = Tls(*files) if FLAGS.tls or any(files) else None
    with Client(FLAGS.target, FLAGS.model_name, version=FLAGS.model_version, **options) as client:
        chooser = Chooser(FLAGS.model_name, opened={FLAGS.model_name: client})
        try:
            if one_by_one:
                converse(FLAGS, chooser)
            else:
                _answer_file(client)
        except ServingError as error:
            raise InputError(str(error)) if error.code == Code.NOT_FOUND else error from None


def _check_files() -> None:
    require(FLAGS, "questions", "output")
    if not Path(FLAGS.questions).expanduser().is_dir():
        require_file(Path(FLAGS.questions).expanduser())


def _answer_file(client: Client) -> None:
    source = open_source(FLAGS, client)

    def read(path: Path) -> Iterator[Question]:
        rows = client.task.read_questions(path)
        return about_chosen_scene(FLAGS, rows) if source else rows

    write_answers(
        Path(FLAGS.questions).expanduser(),
        Path(FLAGS.output).expanduser(),
        lambda rows: with_progress(client.answer_rows(rows, source), FLAGS.resume),
        FLAGS.resume,
        read,
        FLAGS.guess,
    )


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
