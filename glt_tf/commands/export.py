"""Writes a model as the next numbered SavedModel version, for TF Serving or serving.server.

python -m glt_tf.export --export_dir=DIR [--model=M]
"""

from absl import flags

from glt_tf.commands.fields import define_fields, from_flags
from glt_tf.commands.options import require
from glt_tf.commands.plugins import define_plugins_flag
from glt_tf.data.detector import PHOTO_DETECTOR, is_for_photos, open_detector
from glt_tf.exporting.settings import ExportSettings

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", "clevr", "A run folder or a bundled model's name.", FLAGS)
flags.DEFINE_string("export_dir", None, "Holds the versions: 1, 2, ...", FLAGS)
define_plugins_flag(FLAGS)
define_fields(FLAGS, [ExportSettings])


def main() -> None:
    from glt_tf.exporting.writer import export

    require(FLAGS, "export_dir")
    model = FLAGS.model
    if FLAGS.detector and not FLAGS["model"].present:
        if is_for_photos(FLAGS.detector):
            model = PHOTO_DETECTOR
        elif open_detector(FLAGS.detector).classes:
            model = "any_scene"
    print(export(model, FLAGS.export_dir, from_flags(FLAGS, ExportSettings)))
    if FLAGS.jit_compile:
        print(
            "This version needs XLA. Start TF Serving with --xla_gpu_compilation_enabled=true "
            "(on a CPU, --xla_cpu_compilation_enabled=true)."
        )
