"""The kernel runs a model only if it computes what the layers do."""

import dataclasses
import inspect
import textwrap

import pytest
import tensorflow as tf

import glt_tf
from glt_tf.chart import costs
from glt_tf.chart.kernel.coverage import why_not_covered
from glt_tf.chart.recurrence import Recurrence
from glt_tf.layers.modules.intersection import Intersection
from glt_tf.layers.modules.union import Union
from glt_tf.layers.split_prior import SplitPrior
from glt_tf.models import backends
from tests.support import QUESTIONS, SCENES, SMALL, eagerly, random_model

NO_GRADIENT = Union, "call", "tf.maximum(left, right)", "tf.stop_gradient(tf.maximum(left, right))"


@pytest.fixture(scope="module")
def model():
    return random_model()


@pytest.fixture
def said(monkeypatch):
    monkeypatch.setattr(backends._log, "warning", (lines := []).append)
    return lines


@pytest.fixture
def edit(monkeypatch):
    """Changes a function as an edit to its file would."""

    def apply(owner, name, old, new):
        function = getattr(owner, name)
        source, defined = textwrap.dedent(inspect.getsource(function)), {}
        assert old in source
        code = compile(source.replace(old, new), inspect.getfile(function), "exec")
        exec(code, function.__globals__, defined)
        monkeypatch.setattr(owner, name, defined[name])

    return apply


def test_an_edit_that_keeps_the_equations_keeps_the_kernel(model, edit, said):
    edit(Union, "call", "tf.maximum(left, right)", "-tf.minimum(-left, -right)  # De Morgan")
    assert backends.make_backend(model, "kernel", trains=True).name == "kernel"
    assert not said


@pytest.mark.parametrize(
    "change",
    [
        (Union, "call", "maximum", "add"),
        (Intersection, "call", "minimum", "multiply"),
        (Recurrence, "_ground", "(previous=previous)", "(previous=None)"),
    ],
)
def test_an_edited_equation_is_noticed(model, edit, said, change):
    edit(*change)
    assert backends.make_backend(model, "kernel").name == "graph"
    assert "compute something else" in said[0]


def test_an_edit_is_noticed_even_if_the_weights_hide_it(edit):
    model = random_model()
    model.mixture.bias.assign([0, 0, -100, 0])
    edit(Union, "call", "maximum", "add")
    assert backends.make_backend(model, "kernel").name == "graph"


def test_a_patched_function_that_a_layer_calls_is_noticed(model, monkeypatch, said):
    monkeypatch.setattr("glt_tf.layers.modules.visual.activate", lambda _, x: tf.tanh(x))
    assert backends.make_backend(model, "kernel").name == "graph"
    assert "compute something else" in said[0]


@pytest.mark.parametrize("change", [NO_GRADIENT, (costs, "of_spans", "own * (1 - own)", "own")])
def test_an_edit_to_the_gradients_alone_matters_only_in_training(model, edit, change):
    edit(*change)
    assert backends.make_backend(model, "kernel").name == "kernel"
    assert backends.make_backend(model, "kernel", trains=True).name == "graph"


def test_training_asks_for_the_gradients_to_be_compared(edit, said, tmp_path):
    edit(*NO_GRADIENT)
    recipe = glt_tf.TrainSettings(max_examples=1, batch_size=1)
    files = glt_tf.DataSettings(questions=str(QUESTIONS), scenes=str(SCENES))
    with eagerly():
        glt_tf.train_model(tmp_path, dataclasses.replace(SMALL, position_size=0), recipe, files)
    assert "compute something else" in said[0]


def test_a_built_in_layer_is_not_covered_unless_the_kernel_names_it():
    assert "does not know the layer SplitPrior" in why_not_covered([Union(), SplitPrior(3)])


def test_any_scene_runs_in_the_graph_and_says_so_only_if_another_backend_was_named(said):
    model = glt_tf.load("any_scene").model
    assert (backends.make_backend(model).name, said) == ("graph", [])
    assert [backends.make_backend(model, name).name for name in ("kernel", "xla")] == ["graph"] * 2
    assert len(said) == 2
