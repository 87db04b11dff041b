"""Trains a detector on images and their scene graphs. The same command resumes.

    python -m object_detection.train --flagfile=configs/detector_cpu.flags \\
        --images=DIR[,DIR...] --scenes=FILE[,FILE...]
"""

from pathlib import Path

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.fields import define_fields, from_flags
from glt_tf.commands.options import require
from glt_tf.core.errors import InputError
from object_detection.training.settings import NetworkSettings, OutputSettings

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_dir", None, "The run folder. The bundled flag files name one.", FLAGS)
flags.DEFINE_list("images", [], "Folders of images.", FLAGS)
flags.DEFINE_list("scenes", [], "A scene file for each folder.", FLAGS)
flags.DEFINE_string("exclude", None, "A file that lists images to leave out.", FLAGS)
define_fields(FLAGS, (NetworkSettings, OutputSettings))


def main() -> None:
    from glt_tf.data.picture_folder import read_names
    from object_detection.clevr.scoring import format_scores
    from object_detection.training.run import train

    require(FLAGS, "model_dir")
    if not 0 < len(FLAGS.images) == len(FLAGS.scenes):
        raise InputError("give as many --scenes as --images, and at least one; see --help")
    images, scenes = (
        [Path(p).expanduser() for p in given] for given in (FLAGS.images, FLAGS.scenes)
    )
    seconds, scores = train(
        FLAGS.model_dir,
        list(zip(images, scenes, strict=True)),
        from_flags(FLAGS, NetworkSettings),
        from_flags(FLAGS, OutputSettings),
        read_names(FLAGS.exclude),
    )
    for folder, each in zip(images, scores, strict=True):
        if each["images"]:
            print(f"Held out of {folder}: {format_scores(each)}\n")
    print(f"Training took {seconds / 60:.1f} minutes. Use it with --detector={FLAGS.model_dir}")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
