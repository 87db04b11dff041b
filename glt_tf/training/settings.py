"""What decides a training run's result. Importing this does not import TensorFlow."""

import dataclasses
import math
from functools import cached_property

from glt_tf.core.errors import InputError
from glt_tf.data import task as tasks
from glt_tf.data.tokenizer import STOP_WORDS
from glt_tf.models.config import Config

_RANGES = {
    (1, math.inf): "max_examples batch_size curriculum_patience validate_every",
    (1e-12, math.inf): "learning_rate attach_learning_rate clip_norm",
    (0, math.inf): "warmup_steps weight_decay right_branching attach_split_noise curriculum_start "
    "max_restarts adapt_steps split_prior module_prior split_noise earlier_splits "
    "attention_prior crisp_sets",
    (0, 1): "decay_fraction attach_fraction attach_ramp keep_best_from curriculum_accuracy "
    "prior_from prior_accuracy settle_fraction least_gain fade_fraction",
    (0, 0.999999): "beta_2 average_decay dropout attach_dropout",
    (0, 2**32 - 1): "seed",
}
_FILES = ("data_dir", "questions", "scenes", "features")


@dataclasses.dataclass(frozen=True)
class DataSettings:
    """Where the training questions come from: the task's generator, unless files are named.

    It also takes the fields that are the task's own, which `glt train --help` lists. The result
    is then an instance of that task's `settings`, a subclass.

    Example:
        DataSettings(questions="questions.jsonl", scenes="scenes.json")
        DataSettings(task="ibabi", ratio=0.3)

    Attributes:
        data_dir: A data set's folder, such as CLEVR's or GQA's, or bAbI's folder or archive.
        questions: A file of training questions, in place of CLEVR's or beside the task's others.
        scenes: Their scene graphs, in place of those in --data_dir.
        features: An HDF5 feature file for the training images, in place of scene graphs.
        validation_size: How many questions are held out to choose the best checkpoint.
        stop_words: Words dropped before parsing.
        task: clevr, humans, any_scene, arithmetic, any_story, babi, ibabi, or one from a plugin.
        own_words: Keep a question file's "on" and rare words, and merge spellings of an answer.
    """

    data_dir: str | None = None
    questions: str | None = None
    scenes: str | None = None
    features: str | None = None
    validation_size: int = 9000
    stop_words: tuple[str, ...] = STOP_WORDS
    task: str = tasks.DEFAULT_TASK
    own_words: bool = True

    def __new__(cls, *_: object, **fields: object) -> "DataSettings":
        if cls is DataSettings:
            return super().__new__(settings_class(str(fields.get("task", cls.task))))
        return super().__new__(cls)

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, str]]:
        return (), {"task": self.task}  # so that a copy has the same class

    def __post_init__(self) -> None:
        if not isinstance(self, settings_class(self.task)):
            raise InputError(f"use DataSettings(task={self.task!r}) for that task's settings")
        task = _task_of(self.task)()
        for name in _FILES:
            if getattr(self, name) and name not in task.training_sets[self.task]:
                raise InputError(f"the task {self.task} does not read --{name}")
        check_range(self, "validation_size", 1)
        task.check_settings(self)

    @property
    def task_name(self) -> str:
        """The `Task` that has this training set."""
        return tasks.training_sets()[self.task]

    @property
    def has_scenes(self) -> bool:
        return "scenes" in _task_of(self.task).inputs

    def without_effect(self, config: Config) -> dict[str, str]:
        """The settings, its own or the config's, that this data gives no effect, with the cause."""
        if self.has_scenes:
            return {}
        return dict.fromkeys(("stop_words", "own_words"), f"the task {self.task} keeps its words")


def settings_class(training_set: str) -> type[DataSettings]:
    """The class that holds the settings of what --task names."""
    return _task_of(training_set).settings or DataSettings


def _task_of(training_set: str) -> type[tasks.Task]:
    known = tasks.training_sets()
    if training_set not in known:
        raise InputError(f"task is {training_set!r}, not one of {', '.join(known)}")
    return tasks.TASKS[known[training_set]]


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    """The recipe: how long and how fast to train, and with which priors. Each field is a flag.

    `schedule.phases` turns it into the phases of a run.

    Example:
        TrainSettings(max_examples=200_000, learning_rate=2e-3, muon=True)

    Attributes:
        seed: Decides the initial weights, the data and the noise.
        init_from: Start from this model's weights. Its architecture and stop words are used.
        max_examples: How many questions to train on, counting repeats.
        batch_size: Questions in each step.
        learning_rate: AdamW's peak learning rate.
        warmup_steps: Steps over which the learning rate rises from zero.
        decay_fraction: The last part of the first stage, where the learning rate decays.
        weight_decay: AdamW's weight decay.
        beta_2: AdamW's second-moment decay.
        clip_norm: The largest global gradient norm.
        average_decay: Decay of the weight average that is validated and kept; 0 for none.
        dropout: Dropout; in GLT, on every span's vector.
        attach_fraction: The last part of the run, in which phrases learn to attach low.
        attach_learning_rate: The attachment stage's peak learning rate.
        attach_split_noise: The scale of that stage's Gumbel noise on split scores.
        right_branching: The weight of the loss on late splits, while attaching or settling.
        curriculum_start: The most words, or story sentences, at first; 0 for no limit.
        curriculum_accuracy: The training accuracy at which one more word is allowed.
        curriculum_patience: The steps after which one more word is allowed anyway.
        validate_every: Steps between validations.
        keep_best_from: The part of the run after which earlier checkpoints no longer compete.
        attach_dropout: The least dropout in the attachment stage.
        attach_ramp: The part of that stage over which its loss and noise are phased in.
        milestones: STEP:ACCURACY pairs. A run that misses one on validation starts anew.
        max_restarts: After this many restarts, a run that misses one goes on from its best start.
        adapt_steps: Lets init_from take other objects, whose embedding learns alone this long.
        word_vectors: Vectors for any_story or new words: a GloVe file, hf:OWNER/MODEL@REVISION
            or onnx:OWNER/MODEL@REVISION. Without a revision, Hugging Face gives its latest.
        calibrate: Scale the kept weights' confidence to fit the validation questions.
        muon: Update weight matrices by Muon, in place of AdamW.
        group_modifiers: While attaching, optional words such as adjectives join the next word.
        split_prior: The pull on every span's splits towards a learned prior that attaches low.
        module_prior: The pull on a tree's module weights towards fixed shares.
        split_noise: The scale of Gumbel noise on split scores. With it, dropout is phased in too.
        prior_from: The part of the run that comes before those priors and that noise.
        prior_accuracy: Below this on validation, that part goes on, up to 2.5 times as long.
        settle_fraction: The last part of the run, in which the split prior is all or nothing.
        least_gain: While validation still gains this much, the learning rate's decay is put off.
        earlier_splits: While settling, the pull on a tree's splits to move one word to the left.
        attention_prior: The pull on a tree's phrases to attend to their left children.
        fade_fraction: The last part of the run, in which the priors, noise and dropout fade out.
        narrow_visual: Until prior_from, a new model's VISUAL sees its anchor child's objects alone.
        crisp_sets: From prior_from, the pull on a tree's denotations towards 0 or 1.
    """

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
    split_prior: float = 0.0
    module_prior: float = 0.0
    split_noise: float = 0.0
    prior_from: float = 0.0
    prior_accuracy: float = 0.0
    settle_fraction: float = 0.0
    least_gain: float = 0.0
    earlier_splits: float = 0.0
    attention_prior: float = 0.0
    fade_fraction: float = 0.0
    narrow_visual: bool = False
    crisp_sets: float = 0.0

    def __post_init__(self) -> None:
        for (least, most), names in _RANGES.items():
            for name in names.split():
                check_range(self, name, least, most)
        if self.adapt_steps and not self.init_from:
            raise InputError("adapt_steps needs init_from")
        if self.settle_fraction and (self.attach_fraction or not self.split_prior):
            raise InputError("settle_fraction needs a split_prior, and no attach_fraction")
        if self.narrow_visual and not self.prior_from:
            raise InputError("narrow_visual needs prior_from")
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
    def fade_step(self) -> int:
        """Where the regularisers begin to fade: `steps`, if they never do."""
        return self.steps - round(self.fade_fraction * self.steps)

    @property
    def keep_step(self) -> float:
        """From here on, earlier checkpoints no longer compete."""
        return max(self.keep_best_from * self.steps, self.fade_step if self.fade_fraction else 0)


def check_range(settings: object, name: str, least: float, most: float = math.inf) -> None:
    value = getattr(settings, name)
    if not (least <= value <= most and math.isfinite(value)):
        allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} is {value}, but must be {allowed}")
