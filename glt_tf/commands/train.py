"""Trains a model from questions and answers. The same command resumes an interrupted run.

python -m glt_tf.train --flagfile=configs/closure.flags [--model_dir=DIR] [--data_dir=DIR]
"""

import collections

from absl import flags

from glt_tf.commands import fields
from glt_tf.commands.options import define_backend_flag, require
from glt_tf.commands.plugins import define_plugins_flag
from glt_tf.data.task import all_tasks
from glt_tf.models.config import ARCHITECTURES
from glt_tf.training.cluster import STRATEGIES
from glt_tf.training.settings import DataSettings, TrainSettings, settings_class

_RECIPE_TOPICS = {
    "Length and validation": "seed max_examples batch_size validate_every keep_best_from calibrate",
    "Starting from a trained model": "init_from adapt_steps word_vectors",
    "Optimiser": "learning_rate warmup_steps decay_fraction least_gain muon weight_decay beta_2 "
    "clip_norm average_decay dropout",
    "Curriculum": "curriculum_start curriculum_accuracy curriculum_patience",
    "Restarts": "milestones max_restarts",
    "Priors on trees": "attention_prior narrow_visual prior_from prior_accuracy split_prior "
    "module_prior crisp_sets split_noise settle_fraction right_branching earlier_splits "
    "fade_fraction",
    "Attachment stage": "attach_fraction attach_learning_rate attach_ramp attach_split_noise "
    "attach_dropout group_modifiers",
}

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


def flag_topics() -> dict[str, list[str]]:
    """The flags that decide a run's result, by heading."""
    shared = fields.names_of(DataSettings)
    own = {
        name: [field for field in fields.names_of(task.settings) if field not in shared]
        for task in all_tasks()
        if task.settings
        for name in task.training_sets
    }
    models = {name: fields.names_of(ARCHITECTURES[name]) for name in ARCHITECTURES}
    return {
        "Data": shared,
        **_by_owners("Data for --task=", own),
        "Model": ["architecture"],
        **_by_owners("Model for --architecture=", models),
        **{topic: names.split() for topic, names in _RECIPE_TOPICS.items()},
    }


def _by_owners(heading: str, owned: dict[str, list[str]]) -> dict[str, list[str]]:
    """Lists each flag once, under all of its owners."""
    topics = collections.defaultdict(list)
    for flag in dict.fromkeys(flag for names in owned.values() for flag in names):
        topics[heading + ", ".join(name for name in owned if flag in owned[name])].append(flag)
    return topics


def main() -> None:
    from glt_tf.training.run import train

    require(FLAGS, "model_dir")
    settings = [FLAGS[name] for names in flag_topics().values() for name in names]
    progress = train(
        FLAGS.model_dir,
        fields.from_flags(FLAGS, ARCHITECTURES[FLAGS.architecture]),
        fields.from_flags(FLAGS, TrainSettings),
        fields.from_flags(FLAGS, settings_class(FLAGS.task)),
        backend=FLAGS.backend,
        mixed_precision=FLAGS.mixed_precision,
        distribute=FLAGS.distribute,
        named={flag.name: fields.value_of(flag) for flag in settings if flag.present},
    )
    print(
        f"The run finished in {progress.seconds / 60:.1f} minutes. Its best validation accuracy is "
        f"{progress.best_accuracy:.2%}, from step {progress.best_step}.\n"
        f"Use it with --model={FLAGS.model_dir}"
    )
