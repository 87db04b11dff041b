"""Answers a file of questions through TF Serving or serving.server, one answer on each line.

    python -m serving.client --target=localhost:8500 --model_name=NAME \\
        --questions=FILE --scenes=FILE --output=answers.txt
"""

from pathlib import Path

from absl import flags

from glt_tf import cli
from glt_tf.errors import InputError

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "target", "localhost:8500", "HOST:PORT for gRPC, or http(s)://HOST:PORT for REST.", FLAGS
)
flags.DEFINE_string("model_name", "default", "The name that the server gives the model.", FLAGS)
flags.DEFINE_integer("model_version", None, "By default the latest.", 0, 2**63 - 1, FLAGS)
cli.define_source_flags(FLAGS)
cli.define_batch_flags(FLAGS)
flags.DEFINE_bool("resume", False, "Keep the answers in --output, and ask for the rest.", FLAGS)
flags.DEFINE_integer("batch_size", 256, "The most questions in one request.", 1, None, FLAGS)
flags.DEFINE_integer("in_flight", 4, "The most requests under way at once.", 1, 256, FLAGS)
flags.DEFINE_float("timeout", 30, "Each request's deadline, in seconds.", flag_values=FLAGS)
flags.DEFINE_integer("retries", 5, "Repeats while the server is unavailable.", 0, 100, FLAGS)
flags.DEFINE_bool("tls", False, "Use TLS. The three flags below imply it.", FLAGS)
flags.DEFINE_string("tls_ca", None, "The authority that signed the server's certificate.", FLAGS)
flags.DEFINE_string("tls_cert", None, "A client certificate, as PEM.", FLAGS)
flags.DEFINE_string("tls_key", None, "Its private key.", FLAGS)


def main() -> None:
    from glt_tf.files import require_file
    from serving import Client, Code, ServingError, Tls
    from serving.output import write_answers

    cli.require(FLAGS, "target", "model_name", "questions", "output")
    questions, output = Path(FLAGS.questions).expanduser(), Path(FLAGS.output).expanduser()
    if not questions.is_dir():
        require_file(questions)
    cli.refuse_overwriting(output, FLAGS.questions, FLAGS.scenes, FLAGS.features)
    files = FLAGS.tls_ca, FLAGS.tls_cert, FLAGS.tls_key
    options = {n: FLAGS[n].value for n in ("batch_size", "in_flight", "timeout", "retries")}
    options["tls"] = Tls(*files) if FLAGS.tls or any(files) else None
    with Client(FLAGS.target, FLAGS.model_name, version=FLAGS.model_version, **options) as client:
        try:
            source = cli.open_objects(FLAGS, client.open_images)
            write_answers(
                questions,
                output,
                lambda rows: cli.with_progress(client.answer_rows(rows, source), FLAGS.resume),
                FLAGS.resume,
            )
        except ServingError as error:
            raise InputError(str(error)) if error.code == Code.NOT_FOUND else error from None


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
