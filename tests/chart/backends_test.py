"""The kernel, the loop with and without XLA, the bare layers and the recursion all agree."""

import dataclasses
import functools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf.chart.plans import Plan, Planner
from glt_tf.chart.regularizers import Regularizers
from glt_tf.models import kernel_backend
from glt_tf.models.backends import make_backend
from glt_tf.models.flat import assign_flat, flat_gradient, flatten
from glt_tf.models.glt import GLT
from glt_tf.models.kernel_backend import KernelBackend
from glt_tf.training.metrics import score
from tests.chart import recursion
from tests.support import (
    ANSWERS,
    LIKE_THE_PAPER,
    SMALL,
    WORDS,
    assert_same_gradients,
    eagerly,
    random_batch,
    random_model,
    shaken,
)

CONFIGS = pytest.mark.parametrize("config", [SMALL, LIKE_THE_PAPER], ids=["small", "paper"])
MIXED = ([[5], [1], [3, 4], [8, 1], [1, 6], [2], [7]], [5, 3, 0, 1, 4, 2, 10])
ONE_SENTENCE = ([[5], [1], [4], [8], [6], [2], [7]], MIXED[1])
# XLA compiles a loop for each sentence and range of widths, and `GROUPED` makes each slow.
SHORT = ([[5], [1], [3, 3], [4, 1], [1, 2], [2], [5]], MIXED[1])
PLAIN = Regularizers()
# One set for most tests, since each is traced, and compiled by XLA, anew.
GROUPED = Regularizers(
    right_branching=0.05,
    modifiers=(1, 3, 5, 7, 9, 11),
    split_prior=0.07,
    module_prior=0.1,
    earlier_splits=0.09,
    attention_prior=0.08,
    crisp_sets=0.06,
)


@functools.cache
def model_for(config):
    return random_model(config)


@functools.cache
def backend_for(config, name):
    backend = make_backend(model_for(config), name)
    assert backend.name == name
    return backend


@st.composite
def batches(draw):
    sentences = st.lists(st.integers(1, 9), min_size=1, max_size=3)
    rows = draw(st.lists(st.tuples(sentences, st.integers(0, 18)), min_size=1, max_size=5))
    return random_batch(*zip(*rows, strict=True), seed=draw(st.integers(0, 999)))


@CONFIGS
@settings(max_examples=20)
@given(batches())
def test_kernel_and_graph_match_the_recursion(config, drawn):
    batch, _ = drawn
    expected = recursion.logits(model_for(config), batch)
    for name in ("kernel", "graph"):
        np.testing.assert_allclose(backend_for(config, name).logits(batch), expected, atol=1e-4)


@CONFIGS
@settings(max_examples=20)
@given(batches())
def test_kernel_gradients_match_autodiff(config, drawn):
    kernel, graph = (
        backend_for(config, name).gradients(*drawn, GROUPED, 0)[1] for name in ("kernel", "graph")
    )
    assert_same_gradients(model_for(config), kernel, graph)


@pytest.mark.parametrize(("modifiers", "moves"), [((), True), ((2,), True), ((1,), False)])
def test_a_split_is_pulled_one_word_earlier_unless_that_follows_a_modifier(modifiers, moves):
    """Of "a b c", only the split before "c" can move. All of its weight goes to the other one."""
    model, (batch, _) = model_for(SMALL), random_batch([[3]], [2])
    batch.tokens[0, 0] = 1, 2, 3
    losses = Regularizers(modifiers=modifiers, earlier_splits=1.0)
    alpha = np.asarray(model.explain(*batch)[1][0])[0, 0, 2, 0, :2]
    target = [1, 0] if moves else alpha
    penalty = model.logits_and_penalty(*batch, regularizers=losses)[1]
    assert float(penalty[0]) == pytest.approx(-np.log(alpha) @ target, abs=1e-4)


def test_the_attention_prior_is_the_cost_of_attending_to_the_right_child():
    model, (batch, _) = model_for(SMALL), random_batch([[2]], [2])
    words = recursion.word_vectors(model, batch.tokens[0, 0])
    left, right = (recursion.array(model.composition.attention) * words).sum(axis=1)
    penalty = model.logits_and_penalty(*batch, regularizers=Regularizers(attention_prior=0.5))[1]
    assert float(penalty[0]) == pytest.approx(0.5 * np.log1p(np.exp(right - left)), abs=1e-5)


def test_crisp_sets_charge_each_phrase_by_its_chance_of_being_in_the_tree():
    model, (batch, _) = model_for(SMALL), random_batch([[3]], [4])
    trace = model.explain(*batch)[1]
    after_first, after_second = np.asarray(trace.splits)[0, 0, 2, 0, :2]
    sets = np.asarray(trace.denotations)[0, 0]  # [width - 1, start, objects]
    costs = (sets * (1 - sets)).sum(axis=2)
    expected = costs[2, 0] + after_first * costs[1, 1] + after_second * costs[1, 0]
    penalty = model.logits_and_penalty(*batch, regularizers=Regularizers(crisp_sets=0.5))[1]
    assert float(penalty[0]) == pytest.approx(0.5 * expected, abs=1e-5)


@pytest.mark.parametrize("name", ["graph", "xla"])
def test_modifiers_move_the_penalty_in_the_same_way_on_every_backend(name):
    model, (batch, answers) = model_for(SMALL), random_batch(*SHORT if name == "xla" else MIXED)
    before, after = (
        backend_for(SMALL, "kernel").gradients(batch, answers, each, 0)[1]
        for each in (GROUPED._replace(modifiers=()), GROUPED)
    )
    assert np.abs(after - before).max() > 1e-3
    gradient = backend_for(SMALL, name).gradients(batch, answers, GROUPED, 0)[1]
    assert_same_gradients(model, gradient, after)


@CONFIGS
def test_xla_training_step_matches_the_recursion_and_the_kernel(config):
    regularizers, sizes = (GROUPED, SHORT) if config == SMALL else (PLAIN, ONE_SENTENCE)
    model, (batch, answers) = model_for(config), random_batch(*sizes)
    logits, gradient = backend_for(config, "xla").gradients(batch, answers, regularizers, 0)
    np.testing.assert_allclose(logits, recursion.logits(model, batch), atol=1e-4)
    _, expected = backend_for(config, "kernel").gradients(batch, answers, regularizers, 0)
    assert_same_gradients(model, gradient, expected)
    assert np.count_nonzero(gradient) > 0.9 * len(gradient)


@pytest.mark.slow
def test_xla_compiles_again_only_for_a_batch_that_no_plan_holds():
    model = model_for(SMALL)
    backend = make_backend(model, "xla")
    for length, rows, count in [(5, 40, 10), (1, 1, 0), (5, 7, 3), (9, 2, 6), (12, 1, 1)]:
        batch, _ = random_batch([[length]] * rows, [count] * rows)
        np.testing.assert_allclose(backend.logits(batch), recursion.logits(model, batch), atol=1e-4)
    assert backend.predict_step.experimental_get_tracing_count() == 2


def test_a_batch_that_is_too_large_for_xla_is_split_with_the_same_gradients():
    model, (batch, answers) = model_for(SMALL), random_batch([[3], [2], [3]] * 30, [4, 9, 0] * 30)
    backend = make_backend(model, "xla")
    backend.planner = Planner(SMALL.hidden_size, Plan.of(batch).numbers(SMALL.hidden_size) // 2)
    assert len(list(backend.planner.parts(batch))) > 2
    logits, gradient = backend.gradients(batch, answers, GROUPED, 0)
    expected = backend_for(SMALL, "kernel").gradients(batch, answers, GROUPED, 0)
    np.testing.assert_allclose(logits, expected[0], atol=1e-4)
    assert_same_gradients(model, gradient, expected[1])


@pytest.mark.parametrize("name", [pytest.param("xla", marks=pytest.mark.slow), "graph"])
def test_mixed_precision_stays_close_to_float32(name):
    batch, answers = random_batch([[4], [2], [6]], [3, 5, 1])
    mixed = make_backend(model_for(SMALL), name, mixed_precision=True)
    with eagerly(name == "graph"):
        logits, gradient = mixed.gradients(batch, answers, PLAIN, 0)
    exact_logits, exact = backend_for(SMALL, "kernel").gradients(batch, answers, PLAIN, 0)
    assert 0 < np.abs(logits - exact_logits).max() < 0.2
    assert np.linalg.norm(gradient - exact) < 0.2 * np.linalg.norm(exact)


def test_the_layers_compute_the_same_model_from_plain_vectors():
    """As a user's own chart would call them: without anything prepared."""
    model, (batch, answers) = model_for(LIKE_THE_PAPER), random_batch([[5], [5], [5]], [4, 1, 0])
    with tf.GradientTape() as tape:
        placed, objects = model.object_vectors(batch.objects, batch.num_objects)
        present = tf.sequence_mask(batch.num_objects, 4, tf.float32)[:, None]
        vectors = {1: tf.gather(model.word_vectors(), batch.tokens[:, 0])}  # by width
        sets = {1: model.grounding(vectors[1], objects) * present}
        for width in range(2, 6):
            vectors[width], alpha = model.composition(*children(vectors, width), width=width)
            left, right = (tf.reduce_sum(alpha[..., None] * x, 2) for x in children(sets, width))
            visual = model.visual(vectors[width], left, right, placed) * present
            sets[width], _ = model.mixture(vectors[width], left, right, visual)
        logits = model.head(vectors[5][:, 0], tf.concat([sets[5], left, right], 1), objects)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(answers, logits))
    np.testing.assert_allclose(logits, recursion.logits(model, batch), atol=1e-4)
    _, expected = backend_for(LIKE_THE_PAPER, "kernel").gradients(batch, answers, PLAIN, 0)
    assert_same_gradients(model, flat_gradient(tape, loss, model.trainable_variables), expected)


def children(table, width):
    starts, cuts = table[1].shape[1] - width + 1, range(1, width)
    return (
        tf.stack([table[cut][:, :starts] for cut in cuts], axis=2),
        tf.stack([table[width - cut][:, cut : cut + starts] for cut in cuts], axis=2),
    )


@pytest.mark.parametrize("name", ["kernel", "graph"])
@pytest.mark.parametrize("kind", ["dropout", "split_noise"])
def test_noise_is_seeded_and_has_the_right_gradient(name, kind):
    model = random_model(LIKE_THE_PAPER)
    backend, (batch, answers) = make_backend(model, name), random_batch(*MIXED)

    def run(seed):
        with eagerly():
            return backend.gradients(batch, answers, Regularizers(**{kind: 0.3}), seed)

    logits, gradient = run(1)
    np.testing.assert_array_equal(run(1)[0], logits)
    assert np.abs(run(2)[0] - logits).max() > 0.01

    weights, norm = flatten(model.trainable_variables), np.linalg.norm(gradient)
    losses = []
    for step in (1e-3, -1e-3):
        assign_flat(model.trainable_variables, weights + step * gradient / norm)
        losses.append(score(run(1)[0], answers).loss)
    assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(norm, rel=0.02)


def test_kernel_gradients_match_autodiff_when_groups_of_questions_share_phrases():
    model = model_for(SMALL)
    batch = random_batch([[1 + i % 9, i % 4 + 1] for i in range(70)], [i % 11 for i in range(70)])
    logits, gradient = KernelBackend(model, 1).gradients(*batch, GROUPED, 0)
    expected = backend_for(SMALL, "graph").gradients(*batch, GROUPED, 0)
    np.testing.assert_allclose(logits, expected[0], atol=1e-4)
    assert_same_gradients(model, gradient, expected[1])


@pytest.mark.parametrize("case", ["boxes scaled", "many features", "own encoding", "edited"])
def test_kernel_gradients_match_autodiff_wherever_the_objects_are_encoded(case, monkeypatch):
    class Squared(GLT):  # On features of 0 and 1, it cannot be told from the built-in one.
        def object_vectors(self, objects, num_objects):
            return super().object_vectors(objects**2, num_objects)

    if case == "edited":  # Like an edit to the package's source, which no inspection notices.
        monkeypatch.setattr(kernel_backend, "is_replaced", lambda *_: False)
    config = dataclasses.replace(SMALL, position_size=6, box_scale=3.0 * (case == "boxes scaled"))
    size = 30 if case == "many features" else 9
    model = shaken(
        (Squared if case in ("own encoding", "edited") else GLT)(config, WORDS, ANSWERS, size)
    )
    batch, answers = random_batch(*SHORT)
    objects = np.random.default_rng(0).normal(size=(*batch.objects.shape[:2], size))
    given = batch._replace(objects=objects.astype(np.float32)), answers, PLAIN, 0
    with eagerly():
        expected = make_backend(model, "graph").gradients(*given)
    logits, gradient = KernelBackend(model, 3).gradients(*given)
    np.testing.assert_allclose(logits, expected[0], atol=1e-4)
    assert_same_gradients(model, gradient, expected[1])


def test_kernel_results_do_not_depend_on_threads_or_pieces():
    model = model_for(SMALL)
    batch, answers = random_batch([[1 + i % 24] for i in range(96)], [i % 11 for i in range(96)])
    (one_logits, one), (many_logits, many) = (
        KernelBackend(model, threads).gradients(batch, answers, Regularizers(dropout=0.2), 3)
        for threads in (1, 7)
    )
    np.testing.assert_allclose(one_logits, many_logits, atol=1e-4)
    assert_same_gradients(model, one, many)


@CONFIGS
@pytest.mark.parametrize("name", ["kernel", "graph"])
def test_padding_and_neighbours_change_nothing(config, name):
    batch, _ = random_batch([*MIXED[0], [64]], [*MIXED[1], 64])
    backend = backend_for(config, name)
    batch.objects[np.arange(64) >= batch.num_objects[:, None]] = np.nan
    together = backend.logits(batch)
    for row, count in enumerate(batch.num_objects):
        alone = batch.take([row])
        alone = alone._replace(objects=alone.objects[:, : max(1, count)])
        np.testing.assert_allclose(
            backend.logits(alone)[0], together[row], atol=1e-4, equal_nan=False
        )


def test_trace_holds_every_span_of_the_recursion():
    model, (batch, _) = model_for(SMALL), random_batch([[4, 3], [2]], [3, 5])
    logits, trace = model.explain(*batch)
    np.testing.assert_allclose(logits, recursion.logits(model, batch), atol=1e-4)
    splits, modules, denotations = map(np.asarray, trace)
    for row, count in enumerate(batch.num_objects):
        for sentence, (length, span) in enumerate(recursion.question_charts(model, batch, row)[1]):
            for start, end in zip(*np.triu_indices(length + 1, 1), strict=True):
                _, denotation, _, _, alpha, weights = span(start, end)
                at = row, sentence, end - start - 1, start
                np.testing.assert_allclose(denotations[at][:count], denotation, atol=1e-4)
                if alpha is not None:
                    np.testing.assert_allclose(splits[at][: len(alpha)], alpha, atol=1e-4)
                    np.testing.assert_allclose(modules[at], weights, atol=1e-4)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("tokens", 99, "vocabulary"), ("tokens", 0, "no tokens"), ("num_objects", 9, "num_objects")],
)
def test_kernel_refuses_indices_out_of_bounds(field, value, message):
    batch, _ = random_batch([[3]], [2])
    getattr(batch, field).fill(value)
    with pytest.raises(ValueError, match=message):
        backend_for(SMALL, "kernel").logits(batch)


@pytest.mark.parametrize("answers", [[-1], [ANSWERS], [0, 0]])
def test_kernel_refuses_answers_out_of_bounds(answers):
    batch, _ = random_batch([[3]], [2])
    with pytest.raises(ValueError, match="answers"):
        backend_for(SMALL, "kernel").gradients(batch, np.array(answers), PLAIN, 0)
