"""Trains a detector on your boxes, or on CLEVR's scenes. The same command resumes.

    python -m object_detection.train --flagfile=configs/detector_own.flags \\
        --annotations=FILE_OR_DIR [--images=DIR]
    python -m object_detection.train --flagfile=configs/detector_cpu.flags \\
        --images=DIR[,DIR...] --scenes=FILE[,FILE...]
"""

from pathlib import Path

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.fields import define_fields, from_flags
from glt_tf.commands.options import require
from glt_tf.core.errors import InputError
from object_detection.options import define_annotation_flags
from object_detection.training.settings import NetworkSettings, OutputSettings

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_dir", None, "The run folder. The bundled flag files name one.", FLAGS)
flags.DEFINE_list("images", [], "Folders of images.", FLAGS)
flags.DEFINE_list("scenes", [], "A scene file for each folder.", FLAGS)
define_annotation_flags(FLAGS)
flags.DEFINE_string("exclude", None, "A file that lists images to leave out.", FLAGS)
define_fields(FLAGS, (NetworkSettings, OutputSettings))


def main() -> None:
    from glt_tf.data.picture_folder import read_names
    from object_detection.annotations import scoring as box_scoring
    from object_detection.clevr import scoring as clevr_scoring
    from object_detection.training.run import train_on_boxes, train_on_scenes

    require(FLAGS, "model_dir")
    images = [Path(path).expanduser() for path in FLAGS.images]
    scenes = [Path(path).expanduser() for path in FLAGS.scenes]
    settings, output = from_flags(FLAGS, NetworkSettings), from_flags(FLAGS, OutputSettings)
    exclude = read_names(FLAGS.exclude)
    if FLAGS.annotations:
        if scenes or len(images) > 1:
            raise InputError("--annotations takes one folder as --images, and no --scenes")
        annotations, pictures = Path(FLAGS.annotations).expanduser(), images[0] if images else None
        seconds, scores = train_on_boxes(
            FLAGS.model_dir, annotations, pictures, settings, output, exclude, FLAGS.boxes_on
        )
        if scores["objects"]:
            print(f"Held out: {box_scoring.format_scores(scores)}\n")
    else:
        if not 0 < len(images) == len(scenes):
            raise InputError("give --annotations, or as many --scenes as --images; see --help")
        sets = list(zip(images, scenes, strict=True))
        seconds, by_set = train_on_scenes(FLAGS.model_dir, sets, settings, output, exclude)
        for folder, scores in zip(images, by_set, strict=True):
            if scores["images"]:
                print(f"Held out of {folder}: {clevr_scoring.format_scores(scores)}\n")
    print(f"Training took {seconds / 60:.1f} minutes. Use it with --detector={FLAGS.model_dir}")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
