"""The modules and the head for labelled scenes, against plain Python."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf.data.fields import stack
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.formats import read_scene
from glt_tf.tasks.any_scene.layers import leaves, sets
from glt_tf.tasks.any_scene.layers.head import Readings
from glt_tf.tasks.any_scene.layers.modules import Rank, Relate, RelateBack
from glt_tf.tasks.any_scene.sheet import INPUTS, write_sheet

SIZE = 6
OBJECT = st.integers(0, SIZE - 1)
RANKS = st.lists(st.integers(0, 3), min_size=SIZE, max_size=SIZE)
EVERYTHING = np.ones((2, 1, SIZE), np.float32)


def tables_of(ranks, order, edges=()):
    """For the second of two words, in a batch's second row."""
    tables = {"ranks": np.zeros((2, 2, SIZE), np.int32), "orders": np.zeros((2, 2, 4), np.float32)}
    tables["ranks"][1, 1], tables["orders"][1, 1] = ranks, order
    ends = np.tile(np.int32([*edges, (0, 0)]), (2, 1, 1))
    weights = np.zeros((2, 2, len(edges) + 1), np.float32)
    weights[1, 1, :-1] = 1
    return tables | {"weights": weights, "ends": ends.reshape(2, 1, -1), "rows": np.int32([0, 1])}


def operator_of(place=0):
    operator = np.zeros((2, 1, leaves.UP_TO.stop), np.float32)
    operator[..., [leaves.RELATION.start + 1, leaves.RANKING.start + 1]] = 1
    operator[..., leaves.WAYS], operator[..., leaves.PLACE] = 1, place
    return operator


def soft(members):
    return np.tile(np.float32([0.95 if i in members else 0.05 for i in range(SIZE)]), (2, 1, 1))


@pytest.mark.parametrize("is_back", [False, True])
@settings(max_examples=40)
@given(
    st.sets(OBJECT),
    st.sets(st.tuples(OBJECT, OBJECT), max_size=8),
    RANKS,
    st.tuples(*[st.integers(0, 1)] * 3),
)
def test_relate_follows_edges_and_orders(is_back, members, edges, ranks, order):
    def holds(a, b):
        is_ordered = ranks[a] and ranks[b] and a != b and order[1 - np.sign(ranks[a] - ranks[b])]
        return bool(is_ordered) or (a, b) in edges

    sides = (soft(members), EVERYTHING) if is_back else (EVERYTHING, soft(members))
    module, tables = RelateBack() if is_back else Relate(), tables_of(ranks, (*order, 0), edges)
    found = module.call(None, *sides, None, operator_of(), tables)
    expected = [any(holds(*((m, i) if is_back else (i, m))) for m in members) for i in range(SIZE)]
    np.testing.assert_allclose(found[1, 0], expected, atol=1e-5)
    assert not np.any(found[0])


@pytest.mark.parametrize("needed", [[], [1], [0, 2]])
def test_only_the_rows_that_need_it_are_computed_except_in_training(needed):
    needs, values = tf.constant(np.isin([[0], [1], [2]], needed)), tf.constant([[1], [2], [3]])
    traced = tf.function(sets.only_where, autograph=False)
    found = traced(needs, tf.negative, [values], values)
    np.testing.assert_array_equal(found, np.where(needs, -values, values))
    np.testing.assert_array_equal(traced(needs, tf.negative, [values], values, True), -values)


def test_between_needs_one_on_each_side():
    tables = tables_of([1, 2, 3, 4, 5, 0], (0, 0, 0, 1))
    found = Relate().call(None, EVERYTHING, soft({0, 3}), None, operator_of(), tables)
    assert np.flatnonzero(found[1, 0] > 0.5).tolist() == [1, 2]


@settings(max_examples=40)
@given(st.sets(OBJECT), RANKS, st.integers(0, 2))
def test_rank_keeps_those_with_so_many_ahead(members, ranks, place):
    operator, tables = operator_of(place), tables_of(ranks, (1, 0, 0, 0))
    found = Rank().call(None, EVERYTHING, soft(members), None, operator, 0 * operator, tables)
    ahead = [sum(ranks[m] > ranks[i] for m in members) for i in range(SIZE)]
    expected = [i in members and ranks[i] > 0 and ahead[i] == place for i in range(SIZE)]
    assert (found[1, 0].numpy() > 0.5).tolist() == expected


@settings(max_examples=15)
@given(st.sets(OBJECT, min_size=2), st.lists(st.integers(-2, 2), min_size=SIZE, max_size=SIZE))
def test_the_readings_of_a_set_and_their_chance(members, values):
    own = [values[index] + 0.25 for index in members]
    expected = {"count": len(own), "distinct": len(set(own)), "sum": sum(own)}
    expected |= {"mean": np.mean(own), "spread": max(own) - min(own)}
    scene = read_scene([{"name": "crate", "weight": value + 0.25} for value in values])
    sheet, rows = write_sheet(("x",), scene), len(expected)
    inputs = {name: tf.constant(x) for name, x in stack([sheet.arrays] * rows, INPUTS).items()}
    words = leaves.Words(
        tf.one_hot([[0]] * rows, len(roles.ROLES)),
        *(tf.one_hot([[0]] * rows, len(sheet.keys) + 1) for _ in range(3)),
        *(tf.zeros([rows, 1, *size]) for size in ([2], [3], [])),
        tf.one_hot(list(map(roles.READINGS.index, expected)), len(roles.READINGS)),
        tf.one_hot([len(sheet.keys) - 1] * rows, len(sheet.keys)),
    )
    found = tf.constant(np.tile(soft(members)[0], (rows, 3, 1)))
    readings = Readings(found, tf.zeros([rows, 1]), words, found[:, :1], inputs)
    outputs, outcome = readings.best()
    np.testing.assert_allclose(outputs["number"], list(expected.values()))
    assert min(readings.chance(outcome)) > 0.99
    assert max(readings.chance(outcome._replace(number=outcome.number + 1))) < 0.01
