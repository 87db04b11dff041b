import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf.chart.plans import MAX_PADDING, STAGES, Plan, Planner, real_splits
from glt_tf.data.batch import Batch
from glt_tf.data.tokenizer import MAX_WORDS
from glt_tf.training.run import load_data
from glt_tf.training.settings import DataSettings

questions = st.lists(st.lists(st.integers(1, MAX_WORDS), min_size=1, max_size=3), min_size=1)


def batch_of(lengths):
    table = np.array([row + [0] * (3 - len(row)) for row in lengths])
    tokens = (np.arange(MAX_WORDS) < table[..., None]).astype(np.int32)
    return Batch(tokens, np.zeros((len(table), 7, 2)), np.ones(len(table))).take(slice(None))


@settings(max_examples=40)
@given(st.lists(questions, max_size=4), st.integers(1, 10**6))
def test_every_row_is_in_one_part_that_has_room_for_it_within_the_bound(batches, most):
    planner = Planner(1, most)
    for batch in map(batch_of, batches):
        parts = list(planner.parts(batch))
        assert sorted(row for rows, _ in parts for row in rows) == list(range(len(batch.tokens)))
        for rows, plan in parts:
            assert plan.numbers(1) <= most or len(rows) == 1
            lengths = np.count_nonzero(plan.pad(batch.take(rows)).tokens, axis=2)
            for sentence, room in zip(lengths.T, plan.spans, strict=True):
                for widths, size in zip(STAGES, room, strict=True):
                    assert np.maximum(sentence - widths[0] + 1, 0).sum() <= size


def test_a_plan_counts_the_splits_of_its_loops():
    assert Plan.of(batch_of([[16]])).splits == real_splits(batch_of([[16]]))
    # Widths 17 to 20 share a loop. Each has room for 2 spans of 19 splits.
    narrow = sum((19 - width) * (width - 1) for width in range(2, 17))
    assert Plan.of(batch_of([[18]])).splits == narrow + 4 * 2 * 19


def test_clevr_s_batches_share_a_few_plans_with_little_padding():
    examples = load_data(DataSettings(validation_size=3000)).validation
    planner, rng = Planner(400), np.random.default_rng(0)
    for _ in range(200):
        batch, _ = examples.batch(rng.integers(len(examples), size=100))
        ((_, plan),) = planner.parts(batch)
        assert plan.splits <= MAX_PADDING * real_splits(batch)
    assert len(planner.plans) <= 10
