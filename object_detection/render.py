"""Draws CLEVR-like images with Mitsuba 3. The same command resumes.

    python -m object_detection.render --output_dir=DIR [--count=N | --scenes=FILE]

The folder gets `images/` and `scenes.json`, which `object_detection.train` reads.
"""

from pathlib import Path

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.options import parse_shard, require

FLAGS = flags.FlagValues()
flags.DEFINE_string("output_dir", None, "Gets images/ and scenes.json.", FLAGS)
flags.DEFINE_integer("count", 100, "How many random scenes to draw.", 1, None, FLAGS)
flags.DEFINE_float(
    "hidden_share", 0, "The least share of them with a half-hidden small object.", 0, 1, FLAGS
)
flags.DEFINE_string("scenes", None, "Draw this file's scenes in place of random ones.", FLAGS)
flags.DEFINE_integer("seed", 0, "Decides the scenes, cameras and lamps.", 0, None, FLAGS)
flags.DEFINE_integer("samples", 16, "Rays for each pixel; best a square number.", 1, 4096, FLAGS)
flags.DEFINE_string("shard", "0/1", "I/N draws every Nth image from the Ith on.", FLAGS)
flags.DEFINE_string(
    "variant",
    "scalar_rgb",
    "Mitsuba's variant. llvm_ad_rgb is faster, but aborts with LLVM 15; cuda_ad_rgb needs a GPU.",
    FLAGS,
)


def main() -> None:
    from object_detection.clevr import shots, studio

    require(FLAGS, "output_dir")
    shard, folder = parse_shard(FLAGS.shard), Path(FLAGS.output_dir).expanduser()
    studio.start(FLAGS.variant)
    if FLAGS.scenes:
        scenes = shots.given_scenes(Path(FLAGS.scenes).expanduser(), FLAGS.seed)
    else:
        scenes = shots.new_scenes(FLAGS.count, FLAGS.seed, FLAGS.hidden_share)
    drawn = shots.write_folder(folder, scenes, FLAGS.seed, FLAGS.samples, shard)
    print(f"Drew {drawn:,} images in {folder / shots.IMAGES_FOLDER}")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
