"""The edges that a phrase followed, from trees that are written out."""

import pytest

from glt_tf.core.tree import WORD, Node
from glt_tf.explain.edges import followed
from glt_tf.explain.object_table import object_table
from glt_tf.explain.scene_view import view_scene
from glt_tf.tasks.any_scene.formats import read_scene

ALL = range(4)
NAMES = ["mug", "spoon", "tray", "cook"]
RELATIONS = [["mug", "on", "tray"], ["spoon", "on", "tray"], ["mug", "near", "tray"]]
RELATIONS += [["cook", "carrying", "tray"], ["cook", "to the left of", "tray"]]


def node(text, objects, module=WORD, *children):
    return Node(text, module, 1, 1, tuple(float(x in objects) for x in ALL), children)


def relating(words, objects, anchors):
    return node("", objects, "RELATE", node(words, ALL), node("", anchors))


@pytest.mark.parametrize(
    ("tree", "edges"),
    [
        (relating("on", [0, 1], [2]), [(0, "on", 2), (1, "on", 2)]),
        (
            node("", [0], "INTERSECTION", node("mug", [0]), relating("on", [0, 1], [2])),
            [(0, "on", 2)],
        ),
        (node("", [2], "RELATE_BACK", node("", [3]), node("carries", ALL)), [(3, "carrying", 2)]),
        (relating("holding", [3], [2]), [(3, "carrying", 2)]),
        (relating("left of", [3], [2]), [(3, "to the left of", 2)]),
        (relating("above", [1], [0]), []),  # A layout says nothing of where things are.
    ],
)
def test_stored_edges(tree, edges):
    view = view_scene(read_scene({"objects": NAMES, "relations": RELATIONS}), None)
    assert followed(tree, view) == edges


def test_a_side_is_worked_out_from_boxes():
    objects = [{"name": name, "box": [20 * n, 0, 9, 9]} for n, name in enumerate(NAMES)]
    view = view_scene(read_scene({"objects": objects}), None)
    edges = followed(relating("to the left of", [0, 2], [1, 3]), view)
    assert edges == [(0, "left of", 1), (0, "left of", 3), (2, "left of", 3)] and not view.edges


def test_a_rare_key_is_listed_with_its_value():
    table = object_table(dict(enumerate([{"name": "mug", "lid": "tin"}, *[{"name": "cup"}] * 20])))
    assert "<th>name</th><th>other</th>" in table and "<td>mug</td><td>lid: tin</td>" in table
