import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.chart.regularizers import Regularizers
from glt_tf.core.errors import InputError
from glt_tf.training.curriculum import Curriculum
from glt_tf.training.schedule import Gate, phase_at, phases
from glt_tf.training.settings import TrainSettings

SETTLING = TrainSettings(split_prior=0.01, split_noise=1, settle_fraction=0.5)
FRACTIONS = ("prior_from", "decay_fraction", "attach_fraction", "fade_fraction")


def rate_at(settings, step):
    return phase_at(phases(settings), step).learning_rate(step)


def regularizers_of(settings):
    return lambda step: phase_at(phases(settings), step).regularizers(step)


@given(st.integers(1, 50), st.fixed_dictionaries(dict.fromkeys(FRACTIONS, st.floats(0, 1))))
def test_the_phases_hold_every_step_once_and_in_order(steps, fractions):
    schedule = phases(TrainSettings(max_examples=steps, batch_size=1, **fractions))
    assert [step for phase in schedule for step in phase.steps] == list(range(steps))
    assert all(phase.learning_rate(step) > 0 for phase in schedule for step in phase.steps)


def test_gates_end_the_phases_before_the_priors_and_the_decay():
    def gates(prior_from):
        waits = {"prior_from": prior_from, "prior_accuracy": 0.9, "least_gain": 0.01}
        schedule = phases(TrainSettings(max_examples=100, batch_size=1, **waits))
        return {phase.steps.stop: phase.gate for phase in schedule if phase.gate}

    assert gates(0.3) == {30: Gate(accuracy=0.9), 60: Gate(gain=0.01)}
    assert gates(0.6) == {60: Gate(accuracy=0.9, gain=0.01)}


def test_the_curriculum_moves_on_accuracy_or_patience():
    def lengths(accuracy):
        settings = TrainSettings(curriculum_start=7, curriculum_patience=400)
        curriculum, seen = Curriculum.start(settings), []
        for _ in range(1000):
            curriculum = curriculum.after_step(accuracy, settings, longest=9)
            seen.append(curriculum.max_words)
        return seen.index(8) + 1, seen.index(9) + 1, seen[-1]

    assert lengths(0.5) == (400, 800, 9)
    assert lengths(1.0) == (140, 240, 9)


def test_the_learning_rate_warms_up_and_decays():
    settings = TrainSettings(max_examples=1000, batch_size=1, learning_rate=1, decay_fraction=0.4)
    rates = [rate_at(settings, step) for step in (0, 49, 99, 600, 800, 999)]
    assert rates == pytest.approx([0.01, 0.5, 1, 1, 0.5, 0.0025])
    staged = dataclasses.replace(settings, max_examples=2000, attach_fraction=0.5)
    assert [rate_at(staged, step) for step in (0, 49, 99, 600, 800, 999)] == rates
    assert rate_at(staged, 1500) == pytest.approx(staged.attach_learning_rate / 2)
    assert [regularizers_of(staged)(s).right_branching > 0 for s in (999, 1000)] == [False, True]


def test_noise_is_phased_in_and_the_split_prior_hardens_at_the_end():
    settings = dataclasses.replace(SETTLING, max_examples=1000, batch_size=1, prior_from=0.25)
    at = regularizers_of(settings)
    assert [at(step).split_noise for step in (249, 250, 300, 499, 999)] == [0, 0.2, 0.4, 1, 1]
    assert [at(step).split_prior for step in (249, 250, 499, 500)] == [0, 0.01, 0.01, 0]
    assert [at(step).right_branching for step in (499, 500)] == [0, settings.right_branching]
    with pytest.raises(InputError, match="needs a split_prior"):
        TrainSettings(settle_fraction=0.5)


def test_splits_are_pulled_earlier_while_settling():
    settings = dataclasses.replace(SETTLING, max_examples=1000, batch_size=1, earlier_splits=0.5)
    at = regularizers_of(settings)
    assert [at(step).earlier_splits for step in (499, 500, 999)] == [0, 0.5, 0.5]


def test_sets_are_pulled_crisp_from_the_priors_until_the_fade():
    changes = {"prior_from": 0.2, "fade_fraction": 0.1, "crisp_sets": 0.5}
    at = regularizers_of(dataclasses.replace(SETTLING, max_examples=1000, batch_size=1, **changes))
    assert [at(step).crisp_sets for step in (199, 200, 899, 999)] == [0, 0.5, 0.5, 0]


def test_all_but_the_attention_prior_fades_and_the_kept_checkpoint_is_from_then():
    settings = dataclasses.replace(SETTLING, max_examples=1000, batch_size=1, attention_prior=0.3)
    fading = dataclasses.replace(settings, fade_fraction=0.1)
    at = regularizers_of(fading)
    assert at(0).attention_prior == 0.3
    assert at(899) == regularizers_of(settings)(999)
    assert [at(step).split_noise for step in (900, 920, 979)] == pytest.approx([0.8, 0.6, 0.2])
    assert at(980) == Regularizers(attention_prior=0.3)
    assert (settings.keep_step, fading.keep_step) == (0, 900)
