"""Turns the flat `TrainSettings` into phases. Importing this does not import TensorFlow."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from glt_tf.chart.regularizers import LOSSES, Regularizers
from glt_tf.training.settings import TrainSettings

RAMP_STAIRS = 5  # XLA compiles again for each
_FADING = {"dropout", "split_noise", *LOSSES} - {"attention_prior"}


class Wait(NamedTuple):
    reason: str
    stretch: float  # The run up to the gate may take this many times its steps.


@dataclasses.dataclass(frozen=True)
class Gate:
    """What validation must show at the end of a phase, before the next one begins."""

    accuracy: float = 0.0  # at least this
    gain: float = 0.0  # less than this over the best so far; 0 for any

    def wait(self, accuracy: float, best_before: float) -> Wait | None:
        if accuracy < self.accuracy:
            return Wait("That is too low for the split prior", 2.5)
        if 0 < self.gain <= accuracy - best_before:
            return Wait("That is still rising", 3)
        return None


@dataclasses.dataclass(frozen=True)
class Phase:
    """A stretch of a run in which the same things are switched on. Steps count from 0."""

    steps: range
    learning_rate: Callable[[int], float]
    regularizers: Callable[[int], Regularizers]
    gate: Gate | None
    milestones: Mapping[int, float]  # After so many steps, a lower accuracy means a restart.
    adapts: bool  # Only the objects' embedding learns.
    narrows: bool  # VISUAL sees its anchor child alone.
    settles: bool  # The split prior says which words join the next.


class _Starts(NamedTuple):
    """The step at which each change comes. One that never does comes at the end."""

    whole_model: int
    priors: int
    decay: int
    settling: int
    attaching: int
    fading: int
    end: int


def phases(settings: TrainSettings) -> tuple[Phase, ...]:
    """The whole run, in order."""
    end = settings.steps
    attaching = end - round(settings.attach_fraction * end)
    starts = _Starts(
        whole_model=min(settings.adapt_steps, end),
        priors=round(settings.prior_from * end),
        decay=attaching - round(settings.decay_fraction * attaching),
        settling=end - round(settings.settle_fraction * end),
        attaching=attaching,
        fading=settings.fade_step,
        end=end,
    )
    cuts = sorted({0, *starts})
    return tuple(_phase(settings, starts, range(*pair)) for pair in itertools.pairwise(cuts))


def phase_at(schedule: Sequence[Phase], step: int) -> Phase:
    return next(phase for phase in schedule if step in phase.steps)


def _phase(settings: TrainSettings, starts: _Starts, steps: range) -> Phase:
    if steps.start < starts.attaching:
        stage = range(starts.attaching), settings.learning_rate, settings.decay_fraction
    else:
        stage = range(starts.attaching, starts.end), settings.attach_learning_rate, 1.0
    gate = Gate(settings.prior_accuracy) if steps.stop == starts.priors else None
    if settings.least_gain and steps.stop == starts.decay:
        gate = dataclasses.replace(gate or Gate(), gain=settings.least_gain)
    is_new = not settings.init_from  # A trained model has no other weights to try.
    milestones = {
        step: accuracy if is_new and step < starts.attaching else 0.0
        for step, accuracy in settings.required_accuracy.items()
        if step - 1 in steps
    }
    return Phase(
        steps,
        functools.partial(_learning_rate, *stage, settings.warmup_steps),
        functools.partial(_regularizers, settings, starts),
        gate,
        milestones,
        adapts=steps.start < starts.whole_model,
        narrows=settings.narrow_visual and is_new and steps.start < starts.priors,
        settles=steps.start >= starts.settling,
    )


def _learning_rate(stage: range, peak: float, decay: float, warmup: int, step: int) -> float:
    """A linear warm-up, a plateau, and a linear decay over the last `decay` of the stage."""
    step -= stage.start
    warming = (step + 1) / max(warmup, 1)
    decaying = (1 - step / len(stage)) / decay if decay else 1
    return peak * min(1, warming, decaying)


def _regularizers(settings: TrainSettings, starts: _Starts, step: int) -> Regularizers:
    share = _phased_in(step, starts.priors, starts.settling - starts.priors)
    on: dict[str, Any] = {
        "split_noise": share * settings.split_noise,
        "dropout": share * settings.dropout if settings.split_noise else settings.dropout,
        "attention_prior": settings.attention_prior,
    }
    if step >= starts.priors:
        on["split_prior"] = settings.split_prior
        on["module_prior"] = settings.module_prior
        on["crisp_sets"] = settings.crisp_sets
    if step >= starts.settling:
        on["split_prior"] = 0.0
        on["right_branching"] = settings.right_branching
        on["earlier_splits"] = settings.earlier_splits
    if step >= starts.attaching:
        ramp = settings.attach_ramp * (starts.end - starts.attaching)
        share = _phased_in(step, starts.attaching, ramp)
        on["dropout"] = max(settings.dropout, share * settings.attach_dropout)
        on["split_noise"] = max(on["split_noise"], share * settings.attach_split_noise)
        on["right_branching"] = share**2 * settings.right_branching
    left = 1 - _phased_in(step, starts.fading, starts.end - starts.fading)
    return Regularizers(**on | {name: left * on[name] for name in _FADING & on.keys()})


def _phased_in(step: int, start: int, length: float) -> float:
    """From 0 before `start`, up a stair at a time, to 1 by the last of `length` steps."""
    if not 0 <= step - start < length:
        return float(step >= start)
    return (1 + int(RAMP_STAIRS * (step - start) / length)) / RAMP_STAIRS
