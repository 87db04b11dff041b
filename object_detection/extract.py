"""Writes the objects in a folder of pictures to a file. The same command resumes.

python -m object_detection.extract --images=DIR --output=features.h5 [--shard=I/N]
python -m object_detection.extract --images=DIR --output=scenes.json --detector=YOURS
"""

from pathlib import Path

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
    from object_detection.clevr.extraction import FeatureExtraction
    from object_detection.detector import Detector
    from object_detection.scene_files import SceneExtraction

    require(FLAGS, "images", "output")
    shard, output = parse_shard(FLAGS.shard), Path(FLAGS.output).expanduser()
    folder = ImageFolder(Path(FLAGS.images).expanduser(), read_names(FLAGS.exclude))
    detector = Detector(FLAGS.detector)
    if detector.classes:
        is_complete = SceneExtraction(detector, folder, output).run(shard)
    else:
        # Release 0.1 used the one bundled detector for either kind, so what it began goes on so.
        if not FeatureExtraction(detector, folder, output, FLAGS.kind).is_begun():
            detector = Detector(open_detector(FLAGS.detector, FLAGS.kind).folder)
        is_complete = FeatureExtraction(detector, folder, output, FLAGS.kind).run(shard)
    if is_complete:
        print(f"{output} is complete, from {len(folder.files):,} images")
    else:
        print(f"Shard {FLAGS.shard} is done. The last one to finish writes {output}")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
