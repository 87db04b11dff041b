"""Every layer keeps Keras's contract."""

import importlib
import pkgutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import glt_tf.layers
from glt_tf.layers.answer_head import AnswerHead
from glt_tf.layers.base import Layer, Part
from glt_tf.layers.composition import Composition
from glt_tf.layers.grounding import Grounding
from glt_tf.layers.linear import project
from glt_tf.layers.module_mixture import ModuleMixture
from glt_tf.layers.modules.base import DenotationModule
from glt_tf.layers.modules.intersection import Intersection
from glt_tf.layers.modules.skip import Skip
from glt_tf.layers.modules.union import Union
from glt_tf.layers.modules.visual import Visual
from glt_tf.layers.object_encoder import ObjectEncoder
from glt_tf.layers.scene_context import SceneContext
from glt_tf.layers.self_attention import SelfAttention
from glt_tf.layers.span_lstm import GivenSpans, SpanLSTM
from glt_tf.layers.split_prior import SplitPrior
from glt_tf.layers.width_norm import WidthNorm
from glt_tf.models.base import BaseModel
from glt_tf.tasks.any_scene.layers import leaves
from glt_tf.tasks.any_scene.layers.confidence import SIGNS, Confidence
from glt_tf.tasks.any_scene.layers.grounding import LabelGrounding
from glt_tf.tasks.any_scene.layers.head import PointerHead
from glt_tf.tasks.any_scene.layers.modules import Negate, Rank, Relate, RelateBack, Tabled
from glt_tf.tasks.any_scene.layers.reader import Reader
from glt_tf.tasks.any_scene.migration import Borrower
from glt_tf.tasks.any_scene.task import AnyScene
from glt_tf.tasks.stories.layers.alignment import Alignment
from glt_tf.tasks.stories.layers.chains import Chains
from glt_tf.tasks.stories.layers.context_encoder import ContextEncoder
from glt_tf.tasks.stories.layers.decoder import Decoder
from glt_tf.tasks.stories.layers.hop import Hop
from glt_tf.tasks.stories.layers.node_hop import NodeHop
from glt_tf.tasks.stories.layers.query_encoder import QueryEncoder
from glt_tf.tasks.stories.layers.routes import Router
from glt_tf.tasks.stories.layers.span_decoder import SpanDecoder, first_spans
from glt_tf.tasks.stories.layers.token_encoder import TokenEncoder
from glt_tf.tasks.stories.layers.word_roles import WordRoles
from glt_tf.tasks.stories.open_can.copy_decoder import CopyDecoder
from glt_tf.tasks.stories.open_can.mention_hop import MentionHop, Routes
from glt_tf.tasks.stories.open_can.model import OpenCAN
from glt_tf.tasks.stories.open_can.resolver import Resolver
from glt_tf.tasks.stories.open_can.word_encoder import WordEncoder


def sample(*shape):
    return tf.constant(np.random.default_rng(shape).random(shape, np.float32))


SPANS, SETS, OBJECTS = sample(2, 3, 8), sample(2, 3, 4), sample(2, 4, 8)
TOKENS = tf.constant([[1, 2, 3], [4, 1, 0]])
SHEETS = {name: tf.constant(x) for name, x in AnyScene().sample_request(None).items()}
OPERATORS = np.round(sample(2, 3, leaves.UP_TO.stop))
OPERATORS[..., leaves.RELATION][..., 3:] = 0  # The tables hold three words.
OPERATORS = tf.constant(OPERATORS)
TABLES = {"ranks": tf.cast(SETS * 4, tf.int32), "orders": SETS, "weights": sample(2, 3, 3)}
TABLES |= {"ends": tf.cast(sample(2, 1, 6) * 4, tf.int32), "rows": tf.range(2)}
ON_GRAPH = SPANS, SETS, 1 - SETS, OBJECTS, OPERATORS
MENTIONS = tf.cast(sample(2, 3, 8) * 3, tf.int32)
ENTITIES = tf.eye(3, batch_shape=[2])
CASES = {
    TokenEncoder: ((5, 8), (MENTIONS[0], TOKENS[1])),
    Router: ((), (SPANS, TOKENS // 3)),
    NodeHop: ((), (sample(6, 8), Router()(SPANS, TOKENS // 3), Chains.of(TOKENS))),
    Alignment: ((), (SPANS, OBJECTS, SETS)),
    SpanDecoder: ((4, 8), (sample(2, 8), SPANS, first_spans(TOKENS, TOKENS // 3), TOKENS)),
    WordEncoder: ((5, 8), (TOKENS[0] * 33, TOKENS[1])),
    Resolver: ((), (SPANS, MENTIONS, TOKENS != 0)),
    MentionHop: ((), (SPANS, Routes.of(ENTITIES, TOKENS // 3, TOKENS != 0))),
    CopyDecoder: ((4, 8), (sample(2, 8), SPANS, ENTITIES, TOKENS)),
    AnswerHead: ((5, 6, "tanh", False), (sample(2, 8), SETS, OBJECTS)),
    Composition: (("gelu", 3), (sample(2, 3, 2, 8), 1 - sample(2, 3, 2, 8))),
    Grounding: ((0.5,), (SPANS, OBJECTS, sample(2, 4))),
    ModuleMixture: ((1.5,), (SPANS, SETS, 1 - SETS, SETS**2)),
    ObjectEncoder: ((8, 2), (sample(2, 4, 7), tf.constant([4, 2]))),
    Visual: (("gelu",), (SPANS, SETS, 1 - SETS, OBJECTS)),
    Skip: ((), (SPANS, SETS, 1 - SETS, sample(8, 2))),
    Intersection: ((), (SPANS, SETS, 1 - SETS, OBJECTS)),
    Union: ((), (SPANS, SETS, 1 - SETS, OBJECTS)),
    GivenSpans: ((), (sample(2, 3, 2, 8), 1 - sample(2, 3, 2, 8), sample(9, 8), TOKENS)),
    WidthNorm: ((3,), (SPANS,)),
    SplitPrior: ((5,), (TOKENS,)),
    SelfAttention: ((2,), (SPANS, TOKENS != 0)),
    QueryEncoder: ((), (sample(2, 2, 3, 8), tf.stack([TOKENS != 0] * 2))),
    WordRoles: ((5, 4, 2), (SPANS, TOKENS)),
    Hop: ((), (SPANS, sample(2, 4, 3, 5), 1 - sample(2, 4, 3, 5), TOKENS != 0)),
    SpanLSTM: ((), (SPANS, TOKENS != 0)),
    SceneContext: ((8, 2), (sample(2, 4, 7), tf.constant([4, 2]))),
    ContextEncoder: ((), (SPANS, TOKENS != 0, TOKENS % 2, sample(2, 8), SPANS)),
    Decoder: ((5,), (sample(2, 8), TOKENS)),
    LabelGrounding: ((), (SPANS, OBJECTS, {"denotations": SETS})),
    Negate: ((), ON_GRAPH[:4]),
    Relate: ((), (*ON_GRAPH, TABLES)),
    RelateBack: ((), (*ON_GRAPH, TABLES)),
    Rank: ((), (*ON_GRAPH, 1 - OPERATORS, TABLES)),
    PointerHead: ((6,), (sample(2, 8),)),
    Reader: ((), (SHEETS,)),
    Confidence: ((), (sample(2, SIGNS),)),
}
BASES = (Layer, Part, DenotationModule, Tabled, Borrower)
# Their shapes depend on the data.
WITHOUT_XLA = (
    Relate,
    RelateBack,
    Rank,
    SpanLSTM,
    SceneContext,
    ContextEncoder,
    Decoder,
    CopyDecoder,
    Reader,
    Router,
    NodeHop,
    SpanDecoder,
)


def test_every_layer_has_a_case():
    packages = glt_tf.layers, glt_tf.tasks.any_scene.layers, glt_tf.tasks.stories.layers
    packages += (glt_tf.tasks.stories.open_can,)
    found = [x for p in packages for x in pkgutil.walk_packages(p.__path__, f"{p.__name__}.")]
    members = [vars(importlib.import_module(module.name)).values() for module in found]
    classes = {value for values in members for value in values if isinstance(value, type)}
    assert {c for c in classes if issubclass(c, keras.layers.Layer)} - {BaseModel, OpenCAN} == {
        *CASES,
        *BASES,
    }


@pytest.mark.parametrize("kind", CASES)
def test_a_layer_rebuilt_from_its_config_gives_the_same_outputs_as_a_graph(kind):
    arguments, inputs = CASES[kind]
    layer = kind(*arguments)
    layer(*inputs)
    for weight in (x for x in layer.weights if x.dtype == "float32"):
        weight.assign(weight + 0.1 * sample(*weight.shape))
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    assert copy.get_config() == layer.get_config()
    copy.set_weights(layer.get_weights())
    compiled = tf.function(copy, jit_compile=kind not in WITHOUT_XLA, autograph=False)(*inputs)
    for got, wanted in zip(tf.nest.flatten(compiled), tf.nest.flatten(layer(*inputs)), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-4)


def test_project_is_right_for_the_shape_that_breaks_batched_matmul():
    x, kernel = sample(6, 1, 5, 2), sample(2, 8)
    np.testing.assert_allclose(project(x, kernel), x.numpy() @ kernel.numpy(), atol=1e-5)
