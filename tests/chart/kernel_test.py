import numba
import numpy as np
import pytest

from glt_tf.chart.kernel import functions
from glt_tf.chart.kernel.layout import NONE, lay_out
from glt_tf.chart.kernel.simd import as_table, load, store
from glt_tf.data.tokenizer import pad_tokens
from tests.chart.recursion import activate


def test_layout_of_the_documented_example():
    layout = lay_out(pad_tokens([[[1, 2, 3]], [[4], [5, 6]]]), np.ones(2), np.zeros(2, np.uint64))
    # a b c d | ab bc e f | abc ef
    assert layout.levels.tolist() == [0, 4, 8, 10]
    assert layout.width.tolist() == [1, 1, 1, 1, 2, 2, 1, 1, 3, 2]
    assert layout.previous[[0, 3, 6, 7]].tolist() == [NONE, NONE, 3, 3]
    assert list(zip(layout.left, layout.right, strict=True)) == [
        (0, 1), (1, 2), (0, 5), (4, 2), (6, 7),
    ]  # fmt: skip
    assert layout.root.tolist() == [8, 9]


@numba.njit
def gelu_and_dropout(table):
    for row in range(len(table)):
        value, slope = functions.activate_with_slope(load(table, row, 0), True)
        store(table, row, 1, value)
        store(table, row, 2, slope)
        key = functions.scramble(7, row)
        store(table, row, 3, functions.drop_out(0 * value + 1, 0.25, key))


def test_vector_gelu_and_dropout():
    values = np.zeros((2000, 4, 20), np.float32)
    x = values[:, 0] = np.linspace(-40, 40, 40000).reshape(2000, 20)
    gelu_and_dropout(as_table(values.reshape(2000, 80), 20))
    np.testing.assert_allclose(values[:, 1], activate("gelu", x), atol=1e-5)
    slope = (activate("gelu", x + 1e-5) - activate("gelu", x - 1e-5)) / 2e-5
    np.testing.assert_allclose(values[:, 2], slope, atol=1e-4)
    kept = values[:, 3]
    assert np.unique(kept) == pytest.approx([0, 1 / 0.75])
    assert kept.mean(axis=0) == pytest.approx(np.ones(20), abs=0.05)
    assert np.abs(np.corrcoef(kept.T) - np.eye(20)).max() < 0.1
