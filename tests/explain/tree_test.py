import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from glt_tf.core.answer import Answer
from glt_tf.core.tree import Node
from glt_tf.data.objects import Objects
from glt_tf.explain.page import text_of
from glt_tf.explain.tree import best_tree


def all_tree_weights(splits, start, width):
    if width == 1:
        return [1.0]
    return [
        splits[width - 1, start, cut - 1] * left * right
        for cut in range(1, width)
        for left in all_tree_weights(splits, start, cut)
        for right in all_tree_weights(splits, start + cut, width - cut)
    ]


def weight(node):
    assert not node.children or node.text == " ".join(child.text for child in node.children)
    return node.split_weight * math.prod(map(weight, node.children))


@settings(max_examples=40)
@given(st.integers(1, 7), st.integers(0, 999))
def test_best_tree_beats_every_other(size, seed):
    rng = np.random.default_rng(seed)
    splits, modules, sets = (rng.random((size, size, last)) for last in (size, 4, 3))
    tree = best_tree(list("abcdefg"[:size]), splits, modules, sets)
    assert math.isclose(weight(tree), max(all_tree_weights(splits, 0, size)))
    assert tree.denotation == tuple(sets[size - 1, 0])


def test_drawing():
    words = Node("red", "WORD", 1, 1, (0.9, 0.1)), Node("thing", "WORD", 1, 1, (1.0, 1.0))
    tree = Node("red thing", "INTERSECTION", 1, 1, (0.9, 0.1), words)
    scene = Objects(np.ones((2, 3)), np.ones((2, 2)), ("red cube", "blue ball"))
    assert text_of("red thing", Answer(tree=tree), scene).splitlines() == [
        "red thing  INTERSECTION  0",
        "├ red                    0",
        "└ thing                  all",
        "",
        "Objects",
        "  0: red cube",
        "  1: blue ball",
    ]
