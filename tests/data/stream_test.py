import numpy as np

from glt_tf.data.batch import Examples
from glt_tf.data.stream import Position, Stream


def make_block(block):
    """Twelve examples of 1 to 4 tokens, whose answers name them."""
    tokens = (np.arange(4) <= np.arange(12)[:, None] % 4)[:, None].astype(np.int16)
    return Examples(
        tokens, np.zeros(12), 100 * block + np.arange(12), lambda rows: (rows[:, None, None], rows)
    )


def take(position, steps, max_words=9, seed=0):
    stream, seen = Stream(make_block, batch_size=4, seed=seed), []
    for _ in range(steps):
        _, answers, position = stream.take(position, max_words)
        seen += answers.tolist()
    return seen, position


def test_each_example_comes_once_in_an_order_set_by_the_seed():
    seen, _ = take(Position(), 6)
    assert sorted(seen) == [*range(12), *range(100, 112)]
    assert seen != take(Position(), 6, seed=1)[0]


def test_a_new_stream_continues_from_a_position():
    before, position = take(Position(), 4)
    assert before + take(position, 3)[0] == take(Position(), 7)[0]


def test_the_length_limit():
    assert {answer % 4 for answer in take(Position(), 3, max_words=2)[0]} == {0, 1}
    assert {answer % 4 for answer in take(Position(), 3, max_words=0)[0]} == {0}
