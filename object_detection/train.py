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

_HELP: dict[type, dict[str, str]] = {
    NetworkSettings: {
        "resnet": "The backbone's depth: 10, 18, 34, 50 or 101.",
        "backbone_weights": "ImageNet weights: a .safetensors file or a name on Hugging Face.",
        "frozen_levels": "The backbone stays as it is up to this level (stride 2^level).",
        "image_height": "Pictures are resized to this height, and 1.5 times as wide.",
        "max_level": "The feature pyramid's top level, 4 or 5. It starts at 3.",
        "anchor_size": "The smallest anchor's side on each level, in strides.",
        "filters": "The width of the feature pyramid and the proposal network.",
        "head_size": "The width of the box head's two layers.",
        "steps": "Steps for the Faster R-CNN.",
        "batch_size": "Pictures in each of them.",
        "learning_rate": "Their peak AdamW learning rate.",
        "mixed_precision": "Train the backbone in bfloat16: faster only where hardware has it.",
        "attribute_steps": "Steps for the attribute network, of 64 objects each.",
        "validation_images": "How many pictures of each set are held out and scored.",
        "seed": "Decides the initial weights and the data.",
    },
    OutputSettings: {
        "min_score": "Boxes with a lower score are dropped.",
        "max_overlap": "A box that overlaps a better one by more than this is a duplicate.",
        "max_objects": "The most objects reported for a picture.",
        "feature_size": "The length of an object's region features.",
    },
}

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_dir", None, "The run folder. The bundled flag files name one.", FLAGS)
flags.DEFINE_list("images", [], "Folders of images.", FLAGS)
flags.DEFINE_list("scenes", [], "A scene file for each folder.", FLAGS)
flags.DEFINE_string("exclude", None, "A file that lists images to leave out.", FLAGS)
define_fields(FLAGS, _HELP)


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
