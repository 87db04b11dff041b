"""Writes generated questions with their answers, and any scenes that they are about.

python -m glt_tf.generate --task=clevr --output_dir=DIR [--count=N] [--seed=N]
"""

from pathlib import Path

from absl import flags

from glt_tf import cli
from glt_tf.core.errors import InputError
from glt_tf.data.generator.arithmetic import SPLITS

# Each task, with the flags that only it takes.
_TASKS = {
    "clevr": (),
    "closure": (),
    "ambiguous": ("scenes",),
    "arithmetic": ("arithmetic_split", "numbers"),
    "ibabi": ("ratio",),
}
FLAGS = flags.FlagValues()
flags.DEFINE_enum("task", "clevr", list(_TASKS), "What to generate.", FLAGS)
flags.DEFINE_string("output_dir", None, "Where to write.", FLAGS)
flags.DEFINE_integer(
    "count", 10_000, "How many questions; for ibabi, in each task.", 1, None, FLAGS
)
flags.DEFINE_integer("seed", 0, "The same seed gives the same files.", 0, None, FLAGS)
flags.DEFINE_enum(
    "split",
    None,
    ["train", "val", "test"],
    "By default train for clevr, val for closure, test for arithmetic, train and test for ibabi.",
    FLAGS,
)
flags.DEFINE_string("scenes", None, "ambiguous: ask about these scenes, not new ones.", FLAGS)
flags.DEFINE_enum("arithmetic_split", None, SPLITS, "arithmetic: by default all three.", FLAGS)
flags.DEFINE_list("numbers", [], "arithmetic: these lengths, in place of the split's.", FLAGS)
flags.DEFINE_float("ratio", 0.5, "ibabi: the share of ambiguous problems.", flag_values=FLAGS)


def main() -> None:
    cli.require(FLAGS, "output_dir")
    for task, names in _TASKS.items():
        for name in names:
            if FLAGS[name].present and task != FLAGS.task:
                raise InputError(f"--{name} is for --task={task}")
    for path in _write(Path(FLAGS.output_dir).expanduser()):
        print(path)


def _write(folder: Path) -> list[Path]:
    from glt_tf.data import task_files
    from glt_tf.data.generator.writer import write_data_set

    count, seed, split = FLAGS.count, FLAGS.seed, FLAGS.split
    if FLAGS.task == "ambiguous":
        scenes = Path(FLAGS.scenes).expanduser() if FLAGS.scenes else None
        return task_files.write_ambiguous(folder, scenes, count, seed)
    if FLAGS.task == "arithmetic":
        if not all(map(str.isdecimal, FLAGS.numbers)):
            raise InputError("--numbers are whole numbers, as in 8,12,16")
        splits = [FLAGS.arithmetic_split] if FLAGS.arithmetic_split else SPLITS
        numbers = list(map(int, FLAGS.numbers))
        return task_files.write_arithmetic(folder, splits, split or "test", numbers, count, seed)
    if FLAGS.task == "ibabi":
        counts = {split: count} if split else {"train": count, "test": max(count // 10, 1)}
        return task_files.write_ibabi(folder, counts, FLAGS.ratio, seed)
    split = split or ("val" if FLAGS.task == "closure" else "train")
    return write_data_set(folder, FLAGS.task, split, count, seed)


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
