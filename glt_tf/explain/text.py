"""Draws a tree for the terminal."""

from collections.abc import Sequence

from glt_tf.core.tree import Node


def draw_tree(tree: Node, labels: Sequence[str] | None) -> str:
    """The tree, then a key to the objects. Arithmetic has no `labels`, and gets the bare tree."""
    if labels is None:
        return tree.draw(with_objects=False)
    key = [f"  {index}: {label}" for index, label in enumerate(labels)]
    return "\n".join([tree.draw(), "", "Objects" if key else "The scene has no objects.", *key])
