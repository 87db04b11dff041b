"""The layers are the model: whatever a user changes or adds is what runs."""

import dataclasses
import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import glt_tf
from glt_tf.chart.regularizers import Regularizers
from glt_tf.data.batch import pad_to
from glt_tf.exporting.signatures import ServedGLT
from glt_tf.layers import width_norm
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.modules.intersection import Intersection
from glt_tf.layers.modules.skip import Skip
from glt_tf.layers.modules.union import Union
from glt_tf.layers.modules.visual import Visual
from glt_tf.models import backends
from glt_tf.models.glt import GLT
from glt_tf.models.saved import find_model
from glt_tf.training import calibration, run_folder
from glt_tf.training.optimizer import Optimizer
from tests import support
from tests.models import own_parts
from tests.support import SMALL, eagerly, random_batch, random_model

LAYERS = [glt_tf.Composition, glt_tf.Grounding, glt_tf.AnswerHead, ModuleMixture]
LAYERS += [Skip, Intersection, Union, Visual, width_norm.WidthNorm]
PLAIN = dataclasses.replace(SMALL, has_split_prior=False)
OWN = dataclasses.replace(PLAIN, **own_parts.ALL)
BATCH, ANSWERS = random_batch([[5], [1], [4], [3]], [5, 3, 0, 10])
FILES = glt_tf.DataSettings(questions=str(support.QUESTIONS), scenes=str(support.SCENES))


@pytest.fixture
def said(monkeypatch):
    monkeypatch.setattr(backends._log, "warning", (lines := []).append)
    return lines


def change(patch, kind, factor=0.5):
    """Makes a layer's `call` scale its first result."""
    original = kind.call

    def call(self, *args, **kwargs):
        results = original(self, *args, **kwargs)
        first, *rest = tf.nest.flatten(results)
        return tf.nest.pack_sequence_as(results, [first * factor, *rest])

    patch.setattr(kind, "call", call)


@pytest.mark.parametrize("kind", LAYERS, ids=lambda kind: kind.__name__)
def test_a_changed_call_runs_in_place_of_the_kernel(kind, monkeypatch, said):
    model = random_model()
    before = model(tuple(BATCH))
    change(monkeypatch, kind)
    backend = backends.make_backend(model, "kernel")
    assert (backend.name, len(said)) == ("graph", 1)
    assert f"{kind.__name__}.call" in said[0]
    with eagerly():
        assert np.abs(backend.logits(BATCH) - before).max() > 1e-3


def test_no_traced_form_bypasses_a_call(monkeypatch):
    """Each layer gets its own factor, so leaving any one out changes the result."""
    answerer, scene = glt_tf.load("clevr"), support.example_scenes()[0]
    questions = ["What color is the cube left of the sphere?", "How many cubes or red things?"]
    inputs = support.example_inputs(questions, [answerer.objects(scene)])
    encoded = [answerer.spec.vocabulary.encode(text).sentences for text in questions]
    batch = support.Batch(support.pad_tokens(encoded), inputs["objects"], inputs["num_objects"])
    for index, kind in enumerate(LAYERS):
        change(monkeypatch, kind, 0.9 - index / 30)
    model = answerer.model
    expected = model(tuple(batch))
    for name in ("graph", "xla"):
        np.testing.assert_allclose(backends.make_backend(model, name).logits(batch), expected, 1e-3)
    served = ServedGLT(model, answerer.spec.vocabulary, False, (32, 16)).answer(*inputs.values())
    np.testing.assert_allclose(served["confidence"], np.max(tf.nn.softmax(expected), 1), 1e-4)
    assert served["confidence"].numpy().max() < 0.99  # or the check above would be too easy


def with_module(**methods):
    glt_tf.register_module("TRIED")(type("Tried", (glt_tf.DenotationModule,), methods))
    return random_model(dataclasses.replace(PLAIN, modules=("TRIED",)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda self, span, left, right, objects: span, "Tried must return"),
        (lambda self, span, left, right, objects, left_size: left, "Tried.call.*left_size"),
    ],
)
def test_a_modules_mistake_names_it(call, message):
    with pytest.raises(glt_tf.InputError, match=message):
        with_module(call=call)


def test_a_module_that_sees_padding_is_warned_of(monkeypatch):
    monkeypatch.setattr("glt_tf.models.glt._log.warning", (said := []).append)
    with_module(call=lambda self, span, left, right, objects: 1 - left)
    assert not said
    with_module(call=lambda self, span, left, right, objects: tf.nn.softmax(left))
    assert "padded objects" in said[0]


def test_the_trainer_honours_a_weights_regularizer_and_constraint():
    def init(self):  # without **kwargs
        glt_tf.DenotationModule.__init__(self)
        self.unused = self.add_weight((1,), "ones", regularizer="l2", constraint="non_neg")

    model = with_module(__init__=init, call=lambda self, span, left, right, objects: left)
    weight = model.added_TRIED.unused
    with eagerly():
        _, gradient = backends.make_backend(model).gradients(BATCH, ANSWERS, Regularizers(), 0)
    assert float(gradient[-1]) == pytest.approx(0.02 * weight.numpy()[0])
    settings = {"weight_decay": 0, "clip_norm": 1, "beta_2": 0.9, "average_decay": 0}
    Optimizer(model.trainable_variables, **settings).apply(gradient, 10)
    assert weight.numpy() == 0


def test_a_head_with_its_own_constructor_and_inputs_works_beside_head_compares():
    @glt_tf.register_head("own_inputs")
    class OwnInputs(glt_tf.AnswerHead):
        def __init__(self, num_answers, hidden_size, activation, use_counts, use_objects, name):
            super().__init__(num_answers, hidden_size, activation, False, use_objects, name=name)

        def call(self, span, denotations, objects):
            return self.logits(self.hidden(tf.concat([span, objects[:, 0]], axis=-1)))

    model = random_model(dataclasses.replace(SMALL, head="own_inputs", head_compares=True))
    assert model.head.hidden.kernel.shape[0] == 2 * SMALL.hidden_size
    with eagerly():
        assert np.isfinite(model(tuple(BATCH))).all()


def test_a_visual_with_its_own_constructor_keeps_its_config_and_obeys_anchor_only():
    class Own(Visual):
        def __init__(self, activation, left_anchor, name, trainable=True, dtype=None):
            super().__init__(activation, left_anchor, name=name, trainable=trainable, dtype=dtype)

    assert Own.from_config(Own("gelu", True, "own").get_config()).left_anchor
    assert Own.for_model(dataclasses.replace(SMALL, visual_anchor_only=True), 3, "own").anchor_only


def test_a_head_with_its_own_constructor_keeps_its_config():
    class Own(glt_tf.AnswerHead):
        def __init__(self, num_answers, name, trainable=True, dtype=None):
            super().__init__(num_answers, 8, name=name, trainable=trainable, dtype=dtype)

    assert Own.from_config(Own(3, "own").get_config()).num_answers == 3


def test_a_box_scale_needs_objects_that_can_hold_a_box():
    with pytest.raises(glt_tf.InputError, match="end in a box"):
        GLT(dataclasses.replace(SMALL, position_size=6, box_scale=4.0), 9, 5, 4)


def test_a_head_of_the_wrong_size_or_past_its_last_layer_is_refused():
    @glt_tf.register_head("squashed")
    class Squashed(glt_tf.AnswerHead):
        kept = None

        def call(self, span, denotations, objects):
            return tf.tanh(super().call(span, denotations, objects))[:, : self.kept]

    config = dataclasses.replace(SMALL, head="squashed")
    calibration.require_scalable(random_model(dataclasses.replace(SMALL, modules=["BLEND"])), BATCH)
    with pytest.raises(glt_tf.InputError, match="calibrate needs a head"):
        calibration.require_scalable(random_model(config), BATCH)
    Squashed.kept = 2
    with pytest.raises(glt_tf.InputError, match=r"Squashed must return \[batch, 5\]"):
        random_model(config)


def test_a_model_with_its_own_call_runs_as_written(said):
    class Negated(GLT):
        def call(self, inputs):
            return -super().call(inputs)

    model = Negated(SMALL, support.WORDS, support.ANSWERS, support.OBJECT_SIZE)
    with eagerly():
        logits = backends.make_backend(model).logits(BATCH)
    np.testing.assert_allclose(logits, -model.logits_and_penalty(*BATCH)[0], atol=1e-5)
    assert "its own call" in said[0]


def test_a_subclass_leaves_the_kernel_and_is_never_shown_padding(said):
    model = random_model(dataclasses.replace(SMALL, composition="unmasked"))
    assert backends.make_backend(model).name == "graph"
    assert "Unmasked" in said[0]
    tokens, objects, counts = BATCH
    padded = (
        tf.constant(pad_to(tokens, 4, tokens.shape[1], 12)),
        tf.constant(pad_to(objects, 4, BATCH.object_bucket, objects.shape[2])),
        tf.constant(pad_to(counts, 4)),
    )
    logits, _ = model.logits_and_penalty(*padded, static=True)
    np.testing.assert_allclose(logits, random_model()(tuple(BATCH)), atol=1e-4)


def test_own_parts_learn_alike_packed_and_padded_and_survive_keras(tmp_path):
    model = random_model(OWN)
    with eagerly():
        (logits, packed), (_, padded) = (
            backends.make_backend(model, name).gradients(BATCH, ANSWERS, Regularizers(), 0)
            for name in ("graph", "xla")
        )
    support.assert_same_gradients(model, padded, packed)
    assert np.abs(packed[-SMALL.hidden_size - 1 :]).min() > 0  # BLEND's weights come last.
    model.save(tmp_path / "own.keras")
    loaded = keras.saving.load_model(tmp_path / "own.keras")
    np.testing.assert_allclose(loaded(tuple(BATCH)), logits, atol=1e-5)


def test_a_module_gets_the_scenes_edges_and_the_words_traits_and_padding_is_masked():
    model = random_model(dataclasses.replace(OWN, modules=("FOLLOW",)))
    objects = np.zeros((2, 4, support.OBJECT_SIZE), np.float32)
    objects[..., -1] = 2, 1, 3, -9  # The last is padding.
    tokens, focus = np.array([[[1, 4]], [[2, 4]]]), np.array([[[-1, 0]]] * 2)
    _, denotation = model.probe(tokens, objects, np.array([3, 3]), focus)
    np.testing.assert_allclose(denotation, [[0, 1, 0, 0], [0, 0, 1, 0]], atol=1e-6)


def test_a_run_with_own_parts_resumes_exactly_and_keeps_their_frozen_weights(tmp_path, monkeypatch):
    recipe = glt_tf.TrainSettings(max_examples=8, batch_size=2, validate_every=2, average_decay=0)
    recipe, save = dataclasses.replace(recipe, keep_best_from=1), run_folder.save_checkpoint

    def save_and_copy(folder, progress, arrays):
        save(folder, progress, arrays)
        if progress.step == 2:
            shutil.copytree(folder, tmp_path / "stopped")

    monkeypatch.setattr(run_folder, "save_checkpoint", save_and_copy)
    with eagerly():
        for name in ("whole", "stopped"):
            glt_tf.train_model(tmp_path / name, OWN, recipe, FILES)
    whole, resumed = (run_folder.read_checkpoint(tmp_path / n)[1] for n in ("whole", "stopped"))
    np.testing.assert_array_equal(whole["weights"], resumed["weights"])
    assert glt_tf.load(tmp_path / "stopped").model.added_BLEND.frozen.numpy() == whole["fixed_0"]
    with pytest.raises(glt_tf.InputError, match="calibrate needs a head"):
        glt_tf.train_model(tmp_path / "x", OWN, dataclasses.replace(recipe, calibrate=True), FILES)
    progress, arrays = run_folder.read_checkpoint(tmp_path / "whole")
    save(
        tmp_path / "whole", dataclasses.replace(progress, step=2), arrays | {"weights": np.ones(3)}
    )
    with pytest.raises(glt_tf.InputError, match="a part's weights have changed"):
        glt_tf.train_model(tmp_path / "whole", OWN, recipe, FILES)


def test_a_module_can_join_a_trained_model_but_a_head_cannot(tmp_path):
    recipe = glt_tf.TrainSettings(init_from="clevr", max_examples=1, batch_size=1)
    with eagerly():
        glt_tf.train_model(tmp_path / "run", glt_tf.GLTConfig(modules=("BLEND",)), recipe, FILES)
    model = glt_tf.load(tmp_path / "run")
    assert model.spec.config.modules == (*glt_tf.MODULES, "BLEND")
    assert model.answer("How many cubes are there?", support.example_scenes()[0]).answer == "2"
    with pytest.raises(glt_tf.InputError, match="has another head"):
        glt_tf.train_model(tmp_path / "other", glt_tf.GLTConfig(head="linear"), recipe, FILES)


@pytest.mark.parametrize("field", ["modules", "composition", "grounding", "head"])
def test_an_unregistered_name_is_an_error_that_says_so(tmp_path, field):
    folder = shutil.copytree(find_model("clevr"), tmp_path / "run")
    stored = json.loads((folder / "model.json").read_text())
    stored["config"][field] = ["NOPE"] if field == "modules" else "NOPE"
    support.write_json(folder / "model.json", stored)
    with pytest.raises(glt_tf.InputError, match=r"model.json: .*'NOPE' is not registered.*plugins"):
        glt_tf.load(folder)


@pytest.mark.parametrize(
    ("name", "message"), [("visual", "built in"), ("WORD", "kind of node"), ("<b>", "letters")]
)
def test_a_name_that_would_mislead_is_refused(name, message):
    with pytest.raises(glt_tf.InputError, match=message):
        glt_tf.register_module(name)
