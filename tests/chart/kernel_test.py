import collections
import itertools

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.chart.kernel import blas, functions
from glt_tf.chart.kernel.layout import NONE, lay_out
from glt_tf.chart.kernel.simd import as_table, load, store
from glt_tf.data.tokenizer import pad_tokens
from tests.chart.recursion import activate


def test_layout_of_the_documented_example():
    layout = lay_out(pad_tokens([[[1, 2, 3]], [[4], [1, 2]]]), np.ones(2))
    phrases, spans = layout.phrases, layout.spans
    # a b c d | ab bc a b | abc ab
    assert spans.levels.tolist() == [0, 4, 8, 10]
    assert spans.phrase.tolist() == [0, 1, 2, 3, 4, 5, 0, 1, 6, 4]
    assert phrases.width.tolist() == [1, 1, 1, 1, 2, 2, 3]
    assert phrases.uses.tolist() == [2, 2, 1, 1, 2, 1, 1]
    assert spans.previous[[0, 3, 6, 7]].tolist() == [NONE, NONE, 3, 3]
    assert list(zip(spans.left, spans.right, strict=True)) == [
        (0, 1), (1, 2), (0, 5), (4, 2), (6, 7),
    ]  # fmt: skip
    assert layout.root.tolist() == [8, 9]


sentences = st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=6), min_size=1, max_size=3)


@given(st.lists(sentences, min_size=1, max_size=5), st.integers(1, 5))
def test_equal_runs_of_words_are_one_phrase_unless_each_needs_its_own_noise(questions, group_size):
    runs = [
        tuple(words[start:end])
        for words in itertools.chain(*questions)
        for start, end in itertools.combinations(range(len(words) + 1), 2)
    ]
    tokens, counts = pad_tokens(questions), np.ones(len(questions))
    phrases = lay_out(tokens, counts, group_size=group_size).phrases

    def words_of(phrase):
        if phrases.width[phrase] == 1:
            return (phrases.token[phrase],)
        splits = phrases.first_split[phrase] + np.arange(phrases.width[phrase] - 1)
        assert max(*phrases.left[splits], *phrases.right[splits]) < phrase
        (words,) = {words_of(phrases.left[s]) + words_of(phrases.right[s]) for s in splits}
        return words

    found = [(words_of(phrase), uses) for phrase, uses in enumerate(phrases.uses)]
    assert sorted(found) == sorted(collections.Counter(runs).items())
    assert len(lay_out(tokens, counts, np.arange(len(tokens))).phrases.width) == len(runs)


@numba.njit
def project_and_back(x, kernel, transposed, y, d_x, d_kernel, d_y):
    blas.project(x, kernel, y)
    blas.backpropagate_projection(x, transposed, d_x, d_kernel, d_y)


@pytest.mark.parametrize(("rows", "size"), [(0, 64), (1, 64), (122, 64), (300, 64), (50, 200)])
def test_a_projection_and_its_gradients_whether_or_not_it_is_cut_into_parts(rows, size):
    rng = np.random.default_rng(0)
    x, d_x = rng.random((2, rows, size), np.float32)
    y, d_y = rng.random((2, rows, 2 * size), np.float32)
    kernel, d_kernel = rng.random((2, size, 2 * size), np.float32)
    expected = x @ kernel, d_x + d_y @ kernel.T, d_kernel + x.T @ d_y
    project_and_back(x, kernel, kernel.T.copy(), y, d_x, d_kernel, d_y)
    for found, wanted in zip((y, d_x, d_kernel), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-5)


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
