"""Refuses settings that would have no effect. Importing this does not import TensorFlow."""

import dataclasses
import logging
from collections.abc import Mapping

from glt_tf.core.errors import InputError
from glt_tf.models.config import ARCHITECTURES, Config, GLTConfig, architecture_of
from glt_tf.models.saved import ModelSpec
from glt_tf.training.settings import DataSettings, TrainSettings

_FOR_TREES = (
    "split_prior module_prior attention_prior crisp_sets split_noise earlier_splits narrow_visual "
    "right_branching attach_split_noise group_modifiers settle_fraction"
)
_FOR_VISUAL = "narrow_visual visual_anchor visual_anchor_only"
_FOR_OBJECTS = (
    "crisp_sets module_prior modules attention_heads position_size scene_context head_counts "
    f"head_compares {_FOR_VISUAL}"
)
_FOR_ATTACHING = (
    "attach_learning_rate attach_split_noise attach_dropout attach_ramp group_modifiers"
)
_log = logging.getLogger(__name__)


class Choices:
    """The settings that differ from their defaults, and which of them must have an effect.

    Args:
        config, settings, data_settings: As the user gave them.
        named: See `run.train`.
        is_strict: False for a run that has begun, as it must be able to go on.
    """

    def __init__(
        self,
        config: Config,
        settings: TrainSettings,
        data_settings: DataSettings,
        named: Mapping[str, object] | None,
        is_strict: bool,
    ) -> None:
        self._config, self._settings, self._data_settings = config, settings, data_settings
        groups = config, settings, data_settings
        self._changed = {name: value for x in groups for name, value in _changed(x).items()}
        if not isinstance(config, GLTConfig):
            self._changed["architecture"] = architecture_of(config)
        for name, value in (named or {}).items():  # those of other models and tasks
            defaults = (getattr(x, name) for x in ARCHITECTURES.values() if hasattr(x, name))
            if not any(hasattr(group, name) for group in groups) and value not in defaults:
                self._changed.setdefault(name, value)
        self._named = self._changed if named is None else named
        self._is_strict = is_strict
        self._passed_over: dict[str, str] = {}

    def check_inherited(self, start: ModelSpec, config: Config) -> None:
        """A run that begins from `start` has its stop words, and `config` for its architecture."""
        chosen = {**self._named, **self._changed}
        kept = dataclasses.asdict(config) | {"architecture": start.architecture}
        if set(getattr(self._config, "added_modules", ())) & set(kept.get("modules", ())):
            del kept["modules"]  # They have joined the model's own.
        if "stop_words" in chosen:
            chosen["stop_words"] = sorted(set(self._data_settings.stop_words))
            kept["stop_words"] = sorted(set(start.vocabulary.stop_words))
        for name, value in kept.items():
            if name in chosen and getattr(self._config, name, chosen[name]) != value:
                self._no_effect(name, f"{self._settings.init_from} has another {name}, {value}")

    def check_model(self, config: Config) -> None:
        """`config` is the architecture that will be trained."""
        settings, task, kind = self._settings, self._data_settings.task, architecture_of(config)
        groups = config, settings, self._data_settings
        for name in self._named:
            if name != "architecture" and not any(hasattr(group, name) for group in groups):
                self._check(name, f"neither the architecture {kind} nor the task {task} has it")
        for name, cause in self._data_settings.without_effect(config).items():
            self._check(name, cause)
        if not isinstance(config, GLTConfig):
            self._check(_FOR_TREES, f"the architecture {kind} builds no trees")
        else:
            if "VISUAL" not in config.modules:
                self._check(_FOR_VISUAL, "the model has no VISUAL module")
            if not config.head_counts:
                self._check("head_compares", "it needs --head_counts")
        if settings.init_from:
            self._check("milestones", "a run with --init_from has no other weights to try")
        if settings.attach_fraction == 1:
            cause = "the whole run is an attachment stage, which has --attach_learning_rate"
            self._check("learning_rate decay_fraction least_gain milestones", cause)
        if not settings.attach_fraction:
            self._check(_FOR_ATTACHING, "it needs --attach_fraction")
        if not (settings.attach_fraction or settings.settle_fraction):
            self._check("right_branching", "it needs --attach_fraction or --settle_fraction")
        if not settings.settle_fraction:
            self._check("earlier_splits", "it needs --settle_fraction")
        if not settings.prior_from:
            self._check("prior_accuracy", "it needs --prior_from")
        if settings.init_from and settings.narrow_visual:  # It has done its work in that model.
            self._passed_over["narrow_visual"] = "it is for a new model"

    def check_objects(self, object_size: int) -> None:
        if not object_size:
            self._check(_FOR_OBJECTS, f"the task {self._data_settings.task} has no objects")

    def report(self) -> None:
        """Names the settings without effect that were not refused."""
        for name, cause in self._passed_over.items():
            _log.info("--%s is passed over: %s.", name, cause)

    def _check(self, names: str, cause: str) -> None:
        for name in names.split():
            value = self._changed.get(name)
            if value or value is False:  # A weight of 0 or an empty list asks for nothing.
                self._no_effect(name, cause)

    def _no_effect(self, name: str, cause: str) -> None:
        if self._is_strict and name in self._named:
            raise InputError(f"--{name} would have no effect: {cause}; leave it out")
        self._passed_over.setdefault(name, cause)


def _changed(group: Config | TrainSettings | DataSettings) -> dict[str, object]:
    pairs = ((field, getattr(group, field.name)) for field in dataclasses.fields(group))
    return {field.name: value for field, value in pairs if value != field.default}
