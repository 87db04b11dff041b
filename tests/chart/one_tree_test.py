"""One tree gives what the whole chart does wherever the chart has just that tree."""

import dataclasses
import types

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax

from glt_tf.chart.parser import Parser
from glt_tf.models.backends import make_backend
from glt_tf.training.parsing import best_trees, spliced
from tests.models import own_parts
from tests.support import LIKE_THE_PAPER, SMALL, random_batch, random_model

OWN = dataclasses.replace(SMALL, has_split_prior=False, **own_parts.ALL)
LENGTHS = [[7], [1], [2], [3, 5], [9, 1, 4], [1, 1], [6], [6]]


@pytest.mark.parametrize("has_ties", [False, True])
def test_the_parser_splits_each_span_at_its_highest_gap(has_ties, monkeypatch):
    rng = np.random.default_rng(0)
    lengths = rng.integers(0, 13, 200)
    tokens = (np.arange(12) < lengths[:, None]).astype(np.int32)
    scores = rng.normal(0, 2, (200, 11)).astype(np.float32).round(0 if has_ties else 5)
    monkeypatch.setattr(Parser, "scores", lambda *_: tf.constant(scores))
    bounds, surprise = Parser.untrained(2, rng).parse(tf.constant(tokens))
    for own, length, found, doubt in zip(scores, lengths, bounds.numpy(), surprise, strict=True):
        spans, expected = [(0, length - 1)], 0.0
        for first, last in spans:
            if first < last:
                gap = first + own[first:last].argmax()
                assert tuple(found[gap]) == (first, last)
                expected -= log_softmax(own[first:last]).max()
                spans += (first, gap), (gap + 1, last)
        assert float(doubt) == pytest.approx(expected, abs=1e-4)


def test_padding_changes_no_score():
    parser = Parser.untrained(9, np.random.default_rng(0))
    alone, padded = (parser.scores(tf.constant([[3, 1, 8, 2, *[0] * n]])) for n in (0, 7))
    np.testing.assert_allclose(padded[:, :3], alone, atol=1e-5)


@pytest.mark.parametrize(
    ("config", "size"), [(SMALL, 7), (LIKE_THE_PAPER, 7), (OWN, 7), (SMALL, 0)]
)
def test_a_chart_with_one_tree_is_matched_in_the_graph_and_the_kernel(config, size):
    model = random_model(config, object_size=size)
    model.composition.split_scorer.assign(1e4 * model.composition.split_scorer)
    batch, _ = random_batch(LENGTHS, [3, 5, 0, 10, 2, 1, 4, 4] if size else [0] * 8)
    batch.tokens[-1] = batch.tokens[-2]  # The kernel composes equal phrases once.
    batch = batch._replace(objects=batch.objects[..., :size])
    trees, chances = best_trees(model, batch.tokens.reshape(-1, 9))
    assert chances.min() > 0.9999
    trees, expected = trees.reshape(8, 3, 8, 2), model(tuple(batch))

    each = iter(trees.swapaxes(0, 1))
    parser = types.SimpleNamespace(parse=lambda _: (tf.constant(next(each)), tf.ones(8)))
    logits, surprise = model.logits_and_penalty(*map(tf.constant, batch), parser=parser)
    np.testing.assert_allclose(logits, expected, atol=2e-3)
    assert surprise.numpy().tolist() == list(map(len, LENGTHS))
    if config is not OWN:
        kernel = make_backend(model, "kernel")
        np.testing.assert_allclose(kernel.logits(batch, trees), expected, atol=2e-3)
        branching = np.broadcast_to([(0, gap + 1) for gap in range(8)], trees.shape)
        assert not np.allclose(kernel.logits(batch, branching), expected, atol=0.01)


def test_splices_cross_two_sentences_at_a_shared_word():
    sentences = np.array([[1, 2, 3, 0], [4, 2, 5, 6]] * 50)
    new = spliced(sentences, 1, np.random.default_rng(0))
    assert {tuple(row) for row in new} == {(1, 2, 3, 0), (4, 2, 5, 6), (1, 2, 5, 6), (4, 2, 3, 0)}
