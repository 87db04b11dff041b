"""Trains a detector on your boxes, or on CLEVR's scenes. The same command resumes.

    python -m object_detection.train --flagfile=configs/detector_own.flags \\
        --annotations=FILE_OR_DIR [--images=DIR]
    python -m object_detection.train --flagfile=configs/detector_cpu.flags \\
        --images=DIR[,DIR...] --scenes=FILE[,FILE...]
"""

from pathlib import Path
from typing import Any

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

    require(FLAGS, "model_dir")
    images, scenes = (
        [Path(p).expanduser() for p in given] for given in (FLAGS.images, FLAGS.scenes)
    )
    options = from_flags(FLAGS, NetworkSettings), from_flags(FLAGS, OutputSettings)
    run = _on_boxes if FLAGS.annotations else _on_scenes
    seconds = run(images, scenes, *options, read_names(FLAGS.exclude))
    print(f"Training took {seconds / 60:.1f} minutes. Use it with --detector={FLAGS.model_dir}")


def _on_boxes(images: list[Path], scenes: list[Path], *options: Any) -> float:
    from object_detection.annotations.scoring import format_scores
    from object_detection.training.run import train_on_boxes

    if scenes or len(images) > 1:
        raise InputError("--annotations takes one folder as --images, and no --scenes")
    annotations = Path(FLAGS.annotations).expanduser()
    folder = images[0] if images else None
    seconds, scores = train_on_boxes(
        FLAGS.model_dir, annotations, folder, *options, boxes_on=FLAGS.boxes_on
    )
    if scores["objects"]:
        print(f"Held out: {format_scores(scores)}\n")
    return seconds


def _on_scenes(images: list[Path], scenes: list[Path], *options: Any) -> float:
    from object_detection.clevr.scoring import format_scores
    from object_detection.training.run import train

    if not 0 < len(images) == len(scenes):
        raise InputError("give --annotations, or as many --scenes as --images; see --help")
    seconds, scores = train(FLAGS.model_dir, list(zip(images, scenes, strict=True)), *options)
    for folder, each in zip(images, scores, strict=True):
        if each["images"]:
            print(f"Held out of {folder}: {format_scores(each)}\n")
    return seconds


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
