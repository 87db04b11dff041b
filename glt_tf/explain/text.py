"""Draws a tree for the terminal."""

from collections.abc import Iterator, Sequence

from glt_tf.core.tree import QUESTION, WORD, Node


def draw_tree(tree: Node, labels: Sequence[str] | None) -> str:
    """One line for each node, with its module and objects, then a key to the objects.

    Arithmetic has no `labels`, and gets the bare tree.
    """
    rows = list(_rows(tree, "", ""))
    if labels is None:
        return "\n".join(text for text, _ in rows)
    width = max(len(text) for text, _ in rows)
    lines = [f"{text:<{width}}  {_describe(node)}".rstrip() for text, node in rows]
    key = [f"  {index}: {label}" for index, label in enumerate(labels)]
    return "\n".join([*lines, "", "Objects" if key else "The scene has no objects.", *key])


def _rows(node: Node, branch: str, indent: str) -> Iterator[tuple[str, Node]]:
    yield branch + node.text, node
    for index, child in enumerate(node.children, 1):
        last = index == len(node.children)
        yield from _rows(
            child, indent + ("└ " if last else "├ "), indent + ("  " if last else "│ ")
        )


def _describe(node: Node) -> str:
    if node.module == QUESTION:
        return ""
    if not node.objects:
        objects = "none"
    elif len(node.objects) == len(node.denotation) > 1:
        objects = "all"
    else:
        objects = " ".join(map(str, node.objects))
    return f"{'' if node.module == WORD else node.module:<12}  {objects}"
