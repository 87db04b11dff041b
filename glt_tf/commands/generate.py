"""Writes generated questions with their answers, and any scenes that they are about.

python -m glt_tf.generate --task=clevr --output_dir=DIR [--count=N] [--seed=N]
"""

import dataclasses
from pathlib import Path

from absl import flags

from glt_tf.commands.fields import define_fields, from_flags
from glt_tf.commands.options import require
from glt_tf.commands.plugins import define_plugins_flag
from glt_tf.core.errors import InputError
from glt_tf.data.task import DEFAULT_TASK, all_tasks

FLAGS = flags.FlagValues()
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
define_plugins_flag(FLAGS)


def _writers() -> dict[str, type]:
    return {name: writer for task in all_tasks() for name, writer in task.writers.items()}


def define_task_flags() -> None:
    if "task" in FLAGS:
        del FLAGS.task
    flags.DEFINE_enum("task", DEFAULT_TASK, list(_writers()), "What to generate.", FLAGS)
    define_fields(FLAGS, _writers().values())


define_task_flags()


def main() -> None:
    require(FLAGS, "output_dir")
    options = {name: [f.name for f in dataclasses.fields(w)] for name, w in _writers().items()}
    for task, names in options.items():
        for name in names:
            if FLAGS[name].present and name not in options[FLAGS.task]:
                raise InputError(f"--{name} is for --task={task}")
    writer, folder = from_flags(FLAGS, _writers()[FLAGS.task]), Path(FLAGS.output_dir)
    for path in writer.write(folder.expanduser(), FLAGS.split, FLAGS.count, FLAGS.seed):
        print(path)
