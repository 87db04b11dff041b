"""The ablations and the ungrounded model, against the recursion and against autodiff."""

import dataclasses

import numpy as np
import pytest

from glt_tf.chart.regularizers import Regularizers
from glt_tf.core.errors import InputError
from glt_tf.data.batch import Batch
from glt_tf.models.backends import make_backend
from tests.chart import recursion
from tests.support import SMALL, assert_same_gradients, eagerly, random_batch, random_model

LOSSES = Regularizers(
    right_branching=0.05, split_prior=0.07, module_prior=0.1, attention_prior=0.08, crisp_sets=0.06
)
VARIANTS = {
    "two_modules_left": {"modules": ("VISUAL", "SKIP"), "visual_anchor": "left"},
    "right_anchor_only": {"visual_anchor_only": True},
    "left_anchor_only": {"visual_anchor_only": True, "visual_anchor": "left"},
    "scaled_boxes": {"position_size": 6, "box_scale": 3.0},
    "contextual_scene": {"contextual_inputs": True, "scene_context": True},
    "bilstm": {"span_encoder": "bilstm", "head_counts": False},
}


def check(model, batch, answers, expected):
    arguments = batch, answers, LOSSES, 0
    backend = make_backend(model, "kernel")
    assert backend.name == "kernel"
    kernel = backend.gradients(*arguments)
    with eagerly():
        graph = make_backend(model, "graph").gradients(*arguments)
    for logits, _ in (kernel, graph):
        np.testing.assert_allclose(logits, expected, atol=2e-4)
    assert_same_gradients(model, kernel[1], graph[1])


@pytest.mark.parametrize("name", VARIANTS)
def test_an_ablation_computes_what_it_says(name):
    model = random_model(dataclasses.replace(SMALL, **VARIANTS[name]))
    batch, answers = random_batch([[5], [1], [3, 4], [8, 1], [2]], [5, 3, 0, 1, 10])
    check(model, batch, answers, recursion.logits(model, batch))


@pytest.mark.parametrize(("scale", "size"), [(-1.0, 6), (np.nan, 6), (np.inf, 6), (4.0, 2)])
def test_a_box_scale_needs_a_box_and_a_sensible_number(scale, size):
    with pytest.raises(InputError, match="box_scale"):
        dataclasses.replace(SMALL, box_scale=scale, position_size=size)


def test_the_ungrounded_model_computes_what_it_says():
    model = random_model(object_size=0)
    batch, answers = random_batch([[5], [1], [9], [3]], [0] * 4)
    batch = Batch(batch.tokens, batch.objects[..., :0], batch.num_objects)
    check(model, batch, answers, recursion.ungrounded_logits(model, batch))


def test_xla_falls_back_to_the_graph_and_says_so(monkeypatch):
    said = []
    monkeypatch.setattr("glt_tf.models.backends._log.warning", said.append)
    model = random_model(dataclasses.replace(SMALL, span_encoder="bilstm"))
    assert make_backend(model, "xla").name == "graph"
    assert "falling back to the graph" in said[0]
