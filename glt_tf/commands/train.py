"""Trains a model from questions and answers. The same command resumes an interrupted run.

python -m glt_tf.train --flagfile=configs/closure.flags [--model_dir=DIR] [--data_dir=DIR]
"""

from typing import Any

from absl import flags

from glt_tf.commands import fields
from glt_tf.commands.options import define_backend_flag, require
from glt_tf.commands.plugins import define_plugins_flag
from glt_tf.data.task import DEFAULT_TASK, TASKS, all_tasks, training_sets
from glt_tf.models.config import ARCHITECTURES
from glt_tf.training.cluster import STRATEGIES
from glt_tf.training.settings import DataSettings, TrainSettings

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_dir", None, "The run folder. The bundled flag files name one.", FLAGS)
flags.DEFINE_bool("mixed_precision", False, "Compute the chart in bfloat16 (xla or graph).", FLAGS)
flags.DEFINE_enum("architecture", "glt", list(ARCHITECTURES), "The kind of model.", FLAGS)
flags.DEFINE_enum(
    "distribute", "auto", STRATEGIES, "auto follows TF_CONFIG, and uses every GPU.", FLAGS
)
define_backend_flag(FLAGS)
define_plugins_flag(FLAGS)
fields.define_fields(FLAGS, [DataSettings, *ARCHITECTURES.values(), TrainSettings])


def define_task_flags() -> None:
    fields.define_fields(FLAGS, [task.settings for task in all_tasks() if task.settings])


define_task_flags()


def from_flags(group: type) -> Any:
    return fields.from_flags(FLAGS, group)


def main() -> None:
    from glt_tf.training.run import train

    require(FLAGS, "model_dir")
    task = TASKS[training_sets().get(FLAGS.task, DEFAULT_TASK)]
    progress = train(
        FLAGS.model_dir,
        from_flags(ARCHITECTURES[FLAGS.architecture]),
        from_flags(TrainSettings),
        from_flags(task.settings or DataSettings),
        backend=FLAGS.backend,
        mixed_precision=FLAGS.mixed_precision,
        distribute=FLAGS.distribute,
    )
    print(
        f"The run finished in {progress.seconds / 60:.1f} minutes. Its best validation accuracy is "
        f"{progress.best_accuracy:.2%}, from step {progress.best_step}.\n"
        f"Use it with --model={FLAGS.model_dir}"
    )
