"""What decides a training run's result. Importing this does not import TensorFlow."""

import dataclasses
import math
from functools import cached_property

from glt_tf.chart.regularizers import Regularizers
from glt_tf.core.errors import InputError
from glt_tf.data.generator.arithmetic import check_split
from glt_tf.data.tokenizer import STOP_WORDS

RAMP_STAIRS = 5  # XLA compiles again for each
_FILES = ("data_dir", "questions", "scenes", "features", "pictured_scenes", "mix_questions")
# Each task, with the settings for files that it reads.
TASKS: dict[str, tuple[str, ...]] = {
    "clevr": _FILES,
    "humans": ("data_dir", "mix_questions"),
    "arithmetic": (),
    "babi": ("data_dir", "questions"),
    "ibabi": (),
}


@dataclasses.dataclass(frozen=True)
class DataSettings:
    """Where the questions come from: the generator, unless files are named.

    Attributes:
        data_dir: A folder laid out like the CLEVR release.
        questions: The training questions, in place of those in `data_dir`.
        scenes: Their scenes, in place of those in `data_dir`.
        features: An HDF5 feature file, in place of scenes.
        validation_size: How many questions are held out to choose the best checkpoint.
        stop_words: Words dropped before parsing.
        pictured_scenes: Scene files to generate questions about, in place of random scenes.
        pictured_features: A feature file for each, which the model sees in place of the scenes.
        task: What the questions are about; one of `TASKS`.
        arithmetic_split: "easy", "operation" or "length".
        mix_questions: A file of questions to oversample into the others.
        mix_scenes: Their scenes.
        mix_share: Their share of the examples.
        story_tasks: The numbers of the bAbI or ibAbI tasks to train on together. By default all.
        generated_stories: How many generated questions bAbI's task 3 gets beside its own.
        ibabi_problems: How many training problems each ibAbI task has.
        ratio: The share of them that is ambiguous.
    """

    data_dir: str | None = None
    questions: str | None = None
    scenes: str | None = None
    features: str | None = None
    validation_size: int = 9000
    stop_words: tuple[str, ...] = STOP_WORDS
    pictured_scenes: tuple[str, ...] = ()
    pictured_features: tuple[str, ...] = ()
    task: str = "clevr"
    arithmetic_split: str = "easy"
    mix_questions: str | None = None
    mix_scenes: str | None = None
    mix_share: float = 0.0
    story_tasks: tuple[str, ...] = ()
    generated_stories: int = 0
    ibabi_problems: int = 10_000
    ratio: float = 0.5

    @property
    def has_scenes(self) -> bool:
        return self.task in ("clevr", "humans")

    @property
    def has_stories(self) -> bool:
        return self.task in ("babi", "ibabi")

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise InputError(f"task is {self.task!r}, not one of {', '.join(TASKS)}")
        check_split(self.arithmetic_split)
        if not all(str(number).isdecimal() for number in self.story_tasks):
            raise InputError("story_tasks are numbers, as in 1,4,7")
        _check_range(self, "generated_stories", 0)
        _check_range(self, "ibabi_problems", 1)
        _check_range(self, "ratio", 0, 1)
        _check_range(self, "mix_share", 0, 0.99)
        if (self.mix_questions or self.mix_scenes) and not self.mix_share:
            raise InputError("mix_questions and mix_scenes need a mix_share")
        for name in _FILES:
            if getattr(self, name) and name not in TASKS[self.task]:
                raise InputError(f"the task {self.task} does not read --{name}")
        _check_range(self, "validation_size", 1)
        if len(self.pictured_scenes) != len(self.pictured_features):
            raise InputError("give as many pictured_features as pictured_scenes")
        if self.pictured_scenes and (self.data_dir or self.questions):
            raise InputError("pictured_scenes is for generated questions, not for a file of them")


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    """The recipe. `python -m glt_tf.train --help` explains each field."""

    seed: int = 0
    init_from: str | None = None
    max_examples: int = 2_000_000
    batch_size: int = 128
    learning_rate: float = 1e-3
    warmup_steps: int = 100
    decay_fraction: float = 0.4
    weight_decay: float = 0.1
    beta_2: float = 0.98
    clip_norm: float = 1.0
    average_decay: float = 0.999
    dropout: float = 0.0
    attach_fraction: float = 0.0
    attach_learning_rate: float = 7e-4
    attach_split_noise: float = 1.0
    right_branching: float = 0.0025
    curriculum_start: int = 7
    curriculum_accuracy: float = 0.94
    curriculum_patience: int = 500
    validate_every: int = 1000
    keep_best_from: float = 0.0
    attach_dropout: float = 0.0
    attach_ramp: float = 0.0
    milestones: tuple[str, ...] = ()
    max_restarts: int = 8
    adapt_steps: int = 0
    word_vectors: str | None = None
    calibrate: bool = False
    muon: bool = False
    group_modifiers: bool = False

    def __post_init__(self) -> None:
        for name in ("max_examples", "batch_size", "curriculum_patience", "validate_every"):
            _check_range(self, name, 1)
        for name in ("learning_rate", "attach_learning_rate", "clip_norm"):
            _check_range(self, name, 1e-12)
        for name in (
            "warmup_steps",
            "weight_decay",
            "right_branching",
            "attach_split_noise",
            "curriculum_start",
            "max_restarts",
            "adapt_steps",
        ):
            _check_range(self, name, 0)
        for name in (
            "decay_fraction",
            "attach_fraction",
            "attach_ramp",
            "keep_best_from",
            "curriculum_accuracy",
        ):
            _check_range(self, name, 0, 1)
        for name in ("beta_2", "average_decay", "dropout", "attach_dropout"):
            _check_range(self, name, 0, 0.999999)
        _check_range(self, "seed", 0, 2**32 - 1)
        if self.adapt_steps and not self.init_from:
            raise InputError("adapt_steps needs init_from")
        if self.word_vectors and not self.init_from:
            raise InputError("word_vectors needs init_from")
        _ = self.required_accuracy

    @cached_property
    def required_accuracy(self) -> dict[int, float]:
        """The `milestones`, by step."""
        try:
            pairs = (milestone.split(":") for milestone in self.milestones)
            required = {int(step): float(accuracy) for step, accuracy in pairs}
            if all(step > 0 and 0 <= accuracy <= 1 for step, accuracy in required.items()):
                return required
        except ValueError:
            pass
        raise InputError("milestones are written STEP:ACCURACY, as in 6000:0.9")

    @property
    def steps(self) -> int:
        return math.ceil(self.max_examples / self.batch_size)

    @property
    def attach_step(self) -> int:
        """Where the attachment stage begins: `steps`, if there is none."""
        return self.steps - round(self.attach_fraction * self.steps)

    def regularizers_at(self, step: int) -> Regularizers:
        if step < self.attach_step:
            return Regularizers(self.dropout)
        ramp = self.attach_ramp * (self.steps - self.attach_step)
        stair = 1 + int(RAMP_STAIRS * (step - self.attach_step) / ramp) if ramp else RAMP_STAIRS
        share = min(stair, RAMP_STAIRS) / RAMP_STAIRS
        dropout = max(self.dropout, share * self.attach_dropout)
        return Regularizers(
            dropout, share * self.attach_split_noise, share**2 * self.right_branching
        )

    def learning_rate_at(self, step: int) -> float:
        """Each stage warms up and decays linearly. The first has a plateau. Steps count from 0."""
        peak, steps, decay_fraction = self.learning_rate, self.attach_step, self.decay_fraction
        if step >= steps:
            step, steps = step - steps, self.steps - steps
            peak, decay_fraction = self.attach_learning_rate, 1.0
        warming = (step + 1) / max(self.warmup_steps, 1)
        decaying = (1 - step / steps) / decay_fraction if decay_fraction else 1
        return peak * min(1, warming, decaying)


def _check_range(settings: object, name: str, least: float, most: float = math.inf) -> None:
    value = getattr(settings, name)
    if not (least <= value <= most and math.isfinite(value)):
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} is {value}, but must be {allowed}")
