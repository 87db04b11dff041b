"""A GPU rounds a matrix product's inputs to 11 significant bits, so 2049 becomes 2050 or 2048."""

import itertools

import pytest
import tensorflow as tf
from tensorflow.python.ops import gen_math_ops

import glt_tf
from glt_tf.layers.linear import project, weighted_sum


def rounded(x):
    bits = tf.bitcast(tf.convert_to_tensor(x), tf.int32) + (1 << 12)
    return tf.bitcast(tf.bitwise.bitwise_and(bits, -(1 << 13)), tf.float32)


@pytest.fixture(autouse=True)
def tf32(monkeypatch):
    """Rounds the inputs of the products behind `@` and `linear.matmul`."""
    plain, batched = gen_math_ops.mat_mul, tf.raw_ops.BatchMatMulV3
    monkeypatch.setattr(
        gen_math_ops, "mat_mul", lambda a, b, **more: plain(rounded(a), rounded(b), **more)
    )
    monkeypatch.setattr(
        tf.raw_ops,
        "BatchMatMulV3",
        lambda x, y, **more: batched(x=rounded(x), y=rounded(y), **more),
    )


@pytest.mark.parametrize("product", [project, weighted_sum])
def test_the_rounding_is_imitated(product):
    result = product(tf.constant([[1.0]]), tf.constant([[2049.0]]))
    assert result.numpy().item() == 2050


def test_no_index_is_rounded_in_a_scene_with_many_labels():
    owners = ["".join(x) for x in itertools.product("bdgkprt", "aiou", "bdgkprt", "aiou", "xq")]
    model = glt_tf.load("any_scene")
    for place in (1090, 1091):
        objects = [{"name": "crate", "attributes": {"owner": owner}} for owner in owners[:1100]]
        objects[place]["name"] = "kettle"
        question = f"Is the owner of the kettle {owners[place]} or {owners[1050]}?"
        assert model.answer(question, {"objects": objects}).answer == owners[place]
