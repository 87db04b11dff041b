"""The set operations for labelled scenes, against plain Python."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.layers import sets
from glt_tf.tasks.any_scene.layers.modules import Rank

SIZE = 6
OBJECT = st.integers(0, SIZE - 1)
RANKS = st.lists(st.integers(0, 3), min_size=SIZE, max_size=SIZE)


def graph_of(ranks, edges=()):
    """The second key and the third relation of a batch's second row."""
    cells = np.zeros((2, SIZE, sheet.SIZE), np.float32)
    cells[1, :, sheet.RANKS.start + 1], cells[:, :, sheet.IS_OBJECT] = ranks, 1
    packed = np.zeros((SIZE * sheet.EDGES_PER_ROW, 4))
    packed[: len(edges)] = np.reshape([(*pair, 2, 1) for pair in edges], (-1, 4))
    cells[1, :, sheet.EDGES] = packed.reshape(SIZE, -1)
    return sets.read_graph(cells)


def operator_of(order, place=0):
    operator = np.zeros((2, 1, sheet.OPERATOR_SIZE), np.float32)
    operator[..., [sheet.RELATION.start + 2, sheet.KEY.start + 1, sheet.EXTREME.start]] = 1
    operator[..., sheet.ORDER], operator[..., sheet.PLACE] = order, place
    return operator


def soft(members):
    return np.tile(np.float32([0.95 if i in members else 0.05 for i in range(SIZE)]), (2, 1, 1))


@pytest.mark.parametrize("forward", [False, True])
@settings(max_examples=40)
@given(
    st.sets(OBJECT),
    st.sets(st.tuples(OBJECT, OBJECT), max_size=8),
    RANKS,
    st.tuples(*[st.integers(0, 1)] * 3),
)
def test_relate_follows_edges_and_orders(forward, members, edges, ranks, order):
    def holds(a, b):
        is_ordered = ranks[a] and ranks[b] and a != b and order[1 - np.sign(ranks[a] - ranks[b])]
        return bool(is_ordered) or (a, b) in edges

    found = sets.relate(soft(members), operator_of(order), graph_of(ranks, list(edges)), forward)
    expected = [any(holds(*((m, i) if forward else (i, m))) for m in members) for i in range(SIZE)]
    np.testing.assert_allclose(found[1, 0], expected, atol=1e-5)
    assert not np.any(found[0])


@settings(max_examples=40)
@given(st.sets(OBJECT), RANKS, st.integers(0, 2))
def test_rank_keeps_those_with_so_many_ahead(members, ranks, place):
    operator, everything = operator_of((1, 0, 0), place), soft(range(SIZE))
    found = Rank().call(
        None, everything, soft(members), None, operator, 0 * operator, graph_of(ranks)
    )
    ahead = [sum(ranks[m] > ranks[i] for m in members) for i in range(SIZE)]
    expected = [i in members and ranks[i] > 0 and ahead[i] == place for i in range(SIZE)]
    assert (found[1, 0].numpy() > 0.5).tolist() == expected
