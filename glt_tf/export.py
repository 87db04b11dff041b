"""Writes a model as the next numbered SavedModel version, for TF Serving or serving.server.

python -m glt_tf.export --export_dir=DIR [--model=M]
"""

from absl import flags

from glt_tf import cli
from glt_tf.exporting.settings import ExportSettings

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", "clevr", "A run folder or a bundled model's name.", FLAGS)
flags.DEFINE_string("export_dir", None, "Holds the versions: 1, 2, ...", FLAGS)
_HELP = {
    "jit_compile": "Compile the chart with XLA, for a GPU.",
    "explain_words": "The most words, after stop words, that the explain signature has room for.",
    "explain_objects": "The most objects that it has room for.",
    "from_image": "Add the signatures that take pictures.",
    "detector": "Their detector's folder. By default the bundled one, if it suits the model.",
}
cli.define_fields(FLAGS, {ExportSettings: _HELP})


def main() -> None:
    from glt_tf.exporting.writer import export

    cli.require(FLAGS, "export_dir")
    print(export(FLAGS.model, FLAGS.export_dir, cli.from_flags(FLAGS, ExportSettings)))
    if FLAGS.jit_compile:
        print(
            "This version needs XLA. Start TF Serving with --xla_gpu_compilation_enabled=true "
            "(on a CPU, --xla_cpu_compilation_enabled=true)."
        )


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
