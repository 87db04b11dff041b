"""Every layer keeps Keras's contract."""

import importlib
import pkgutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import glt_tf.layers
from glt_tf.layers.answer_head import AnswerHead
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.linear import project
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.object_encoder import ObjectEncoder
from glt_tf.layers.visual import Visual
from glt_tf.layers.width_norm import WidthNorm


def sample(*shape):
    return tf.constant(np.random.default_rng(shape).random(shape, np.float32))


SPANS, SETS, OBJECTS = sample(2, 3, 8), sample(2, 3, 4), sample(2, 4, 8)
CASES = {
    AnswerHead: ((5, 6, "tanh", False), (sample(2, 8), SETS, OBJECTS)),
    Composition: (("gelu", 3), (sample(2, 3, 2, 8), 1 - sample(2, 3, 2, 8))),
    Grounding: ((0.5,), (SPANS, OBJECTS, sample(2, 4))),
    ModuleMixture: ((1.5,), (SPANS, SETS, 1 - SETS, SETS**2)),
    ObjectEncoder: ((8, 2), (sample(2, 4, 7), tf.constant([4, 2]))),
    Visual: (("gelu",), (SPANS, SETS, 1 - SETS, OBJECTS)),
    WidthNorm: ((3,), (SPANS,)),
}


def test_every_layer_has_a_case():
    names = [module.name for module in pkgutil.iter_modules(glt_tf.layers.__path__)]
    members = [vars(importlib.import_module(f"glt_tf.layers.{name}")).values() for name in names]
    classes = {value for values in members for value in values if isinstance(value, type)}
    assert {c for c in classes if issubclass(c, keras.layers.Layer)} == set(CASES)


@pytest.mark.parametrize("kind", CASES)
def test_a_layer_rebuilt_from_its_config_gives_the_same_outputs_under_xla(kind):
    arguments, inputs = CASES[kind]
    layer = kind(*arguments)
    layer(*inputs)
    for weight in layer.weights:
        weight.assign(weight + 0.1 * sample(*weight.shape))
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    assert copy.get_config() == layer.get_config()
    copy.set_weights(layer.get_weights())
    compiled = tf.function(copy, jit_compile=True, autograph=False)(*inputs)
    for got, wanted in zip(tf.nest.flatten(compiled), tf.nest.flatten(layer(*inputs)), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


def test_project_is_right_for_the_shape_that_breaks_batched_matmul():
    x, kernel = sample(6, 1, 5, 2), sample(2, 8)
    np.testing.assert_allclose(project(x, kernel), x.numpy() @ kernel.numpy(), atol=1e-5)
