"""The choice of a session changes no output, and anyone's SavedModel runs."""

import numpy as np
import pytest
import tensorflow as tf

from serving.local.servable import Servable
from tests.support import example_inputs


def test_one_thread_answers_as_tensorflow_s_pools_do(exported):
    inputs = example_inputs(["How many cubes are there?", "There is a cube; what color is it?", ""])
    one, pools = (
        Servable(exported / "1", threads).run("serving_default", inputs)
        for threads in ((0, 0), (2, 2))
    )
    assert one.pop("confidence") == pytest.approx(pools.pop("confidence"), abs=1e-5)
    np.testing.assert_equal(one, pools)


def test_a_model_from_tensorflow_1_runs(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        given = v1.placeholder(tf.float32, [None])
        negative, positive = tf.raw_ops.Switch(data=given, pred=given[0] > 0)
        size = tf.raw_ops.Merge(inputs=[-negative, positive]).output
        outputs = {"size": size, "again": size, "given": given}
        v1.saved_model.simple_save(session, str(tmp_path / "1"), {"x": given}, outputs)
    found = Servable(tmp_path / "1").run("serving_default", {"x": np.float32([-2])})
    np.testing.assert_equal(found, {"size": [2], "again": [2], "given": [-2]})
