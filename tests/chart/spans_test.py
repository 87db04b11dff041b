"""The indexing alone, on a recurrence whose every span is known: the sum of its words."""

import numpy as np
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from glt_tf.chart.plans import Plan
from glt_tf.chart.spans import PackedSpans, PaddedSpans, State
from glt_tf.chart.staged_spans import StagedSpans
from glt_tf.data.batch import Batch, pad_to

WORDS = 22  # enough for two of a plan's loops


def sums(spans, tokens):
    """What is kept of each span's sum, and each sentence's number of splits."""
    words = spans.of_words(tf.cast(tokens, tf.float32)[..., None])

    def step(state):
        left, right, real = spans.children(state)
        cuts = tf.cast(state.width - 1, tf.float32)
        splits = left + right if real is None else tf.where(real[:, None], left + right, 0)
        new = tf.reduce_sum(splits, axis=2) / cuts
        kept, count = state.results
        count += spans.total(cuts * tf.ones_like(new[..., 0]), state.width)
        tables = spans.grow(left, right, new, new, state.width)
        return State(state.width + 1, *tables, (spans.keep(kept, new, state.width), count))

    start = spans.keep(None, words, 1), tf.zeros(len(tokens))
    return spans.run(step, State(tf.constant(2), *[words[:, :, None]] * 2, start)).results


@settings(max_examples=15)
@given(st.lists(st.lists(st.integers(1, 99), max_size=WORDS), min_size=1, max_size=4))
@example([list(range(1, WORDS + 1)), [7] * 17, [3, 4]])
def test_every_split_has_the_two_sides_of_its_span(sentences):
    tokens = tf.constant([pad_to(np.array(words, int), WORDS) for words in sentences], tf.int32)
    splits = [(len(words) ** 3 - len(words)) // 6 for words in sentences]
    (room,) = Plan.of(Batch(tokens.numpy()[:, None], np.zeros((1, 1, 1)), None)).spans
    for spans in (
        PaddedSpans(tokens),
        PaddedSpans(tokens, tokens.shape[1]),
        StagedSpans(tokens, room),
        StagedSpans(tokens, [size + 3 for size in room[:3]] + [*room[3:]], every_width=True),
        PackedSpans(tokens),
    ):
        kept, count = sums(spans, tokens)
        roots = spans.roots(kept)[:, 0] * np.sign(list(map(len, sentences)))  # not an empty one's
        np.testing.assert_allclose(roots, list(map(sum, sentences)), rtol=1e-5)
        assert count.numpy().tolist() == splits
    table = spans.spread(kept).numpy()[..., 0]
    for row, words in enumerate(sentences):
        for start, end in zip(*np.triu_indices(len(words) + 1, 1), strict=True):
            assert round(table[row, end - start - 1, start]) == sum(words[start:end])
