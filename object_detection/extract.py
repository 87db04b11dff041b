"""Writes the objects in a folder of pictures to a file. The same command resumes.

python -m object_detection.extract --images=DIR --output=features.h5 [--shard=I/N]
python -m object_detection.extract --images=DIR --output=scenes.json --detector=YOURS
"""

from pathlib import Path
from typing import Any

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.options import define_detector_flag, parse_shard, require
from glt_tf.data.detector import open_detector
from glt_tf.data.objects import REGION_FEATURES, SCENE_GRAPH

FLAGS = flags.FlagValues()
define_detector_flag(FLAGS)
flags.DEFINE_string("images", None, "A folder of pictures.", FLAGS)
flags.DEFINE_string("exclude", None, "A file that lists images to leave out.", FLAGS)
flags.DEFINE_string("output", None, "The feature file, or your own detector's scene file.", FLAGS)
flags.DEFINE_enum(
    "kind",
    REGION_FEATURES,
    [REGION_FEATURES, SCENE_GRAPH],
    "Pooled features as in the paper, or predicted attributes for the bundled model.",
    FLAGS,
)
flags.DEFINE_string(
    "shard", "0/1", "I/N does the Ith of N shares. All shards name the same --output.", FLAGS
)


def main() -> None:
    from glt_tf.data.picture_folder import ImageFolder, read_names
    from object_detection.clevr.extraction import extract, is_begun
    from object_detection.detector import Detector
    from object_detection.scene_files import extract_scenes

    require(FLAGS, "images", "output")
    shard, output = parse_shard(FLAGS.shard), Path(FLAGS.output).expanduser()
    folder = ImageFolder(Path(FLAGS.images).expanduser(), read_names(FLAGS.exclude))
    detector: Any = open_detector(FLAGS.detector, FLAGS.kind)
    if is_begun(named := Detector(FLAGS.detector), folder, output, FLAGS.kind):
        detector = named  # Release 0.1 used the one bundled detector for either kind.
    if detector.classes:
        is_complete = extract_scenes(detector, folder, output, shard)
    else:
        is_complete = extract(detector, folder, output, FLAGS.kind, shard)
    if is_complete:
        print(f"{output} is complete, from {len(folder.files):,} images")
    else:
        print(f"Shard {FLAGS.shard} is done. The last one to finish writes {output}")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
