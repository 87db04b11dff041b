"""Writes random scenes, and questions with answers and programs, in CLEVR's format.

python -m glt_tf.generate --task=clevr --output_dir=DIR [--count=N] [--seed=N]
"""

from pathlib import Path

from absl import flags

from glt_tf import cli

FLAGS = flags.FlagValues()
flags.DEFINE_enum(
    "task", "clevr", ["clevr", "closure"], "CLEVR's 90 families or CLOSURE's 7 templates.", FLAGS
)
flags.DEFINE_string("output_dir", None, "Gets a questions and a scenes folder.", FLAGS)
flags.DEFINE_integer("count", 10_000, "How many questions.", 1, None, FLAGS)
flags.DEFINE_integer("seed", 0, "The same seed gives the same files.", 0, None, FLAGS)
flags.DEFINE_enum(
    "split", None, ["train", "val", "test"], "By default train for clevr, val for closure.", FLAGS
)


def main() -> None:
    from glt_tf.data.generator.writer import write_data_set

    cli.require(FLAGS, "output_dir")
    split = FLAGS.split or ("val" if FLAGS.task == "closure" else "train")
    folder = Path(FLAGS.output_dir).expanduser()
    for path in write_data_set(folder, FLAGS.task, split, FLAGS.count, FLAGS.seed):
        print(path)


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
