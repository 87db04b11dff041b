"""The most likely tree of a chart, with each node's module and objects."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from glt_tf.core.tree import QUESTION, SPAN, WORD, Node
from glt_tf.layers import MODULES


def question_tree(
    sentences: Sequence[Sequence[str]],
    splits: np.ndarray,
    modules: np.ndarray,
    denotations: np.ndarray,
    grounded: bool = True,
    names: Sequence[str] = MODULES,
) -> Node:
    """The best tree of a question. The arrays are one row of a `Trace`, of modules `names`."""
    charts = zip(sentences, splits, modules, denotations, strict=False)
    trees = tuple(best_tree(*chart, names) for chart in charts)
    if not grounded:
        return _without_modules(trees[0])
    if len(trees) == 1:
        return trees[0]
    text = "; ".join(tree.text for tree in trees)
    return Node(text, QUESTION, 1.0, 1.0, trees[-1].denotation, trees)


def _without_modules(node: Node) -> Node:
    if not node.children:
        return node
    children = tuple(map(_without_modules, node.children))
    return dataclasses.replace(node, module=SPAN, module_weight=1.0, children=children)


def best_tree(
    words: Sequence[str],
    splits: np.ndarray,
    modules: np.ndarray,
    denotations: np.ndarray,
    names: Sequence[str] = MODULES,
) -> Node:
    """The tree with the largest product of split weights. Arrays are [width - 1, start, ...]."""
    size = len(words)
    log_splits = np.log(np.maximum(splits, 1e-30))
    score = np.zeros((size + 1, size))  # [width, start]
    best_cut = np.zeros((size + 1, size), int)
    for width in range(2, size + 1):
        start, cut = np.arange(size - width + 1)[:, None], np.arange(1, width)
        options = log_splits[width - 1, start, cut - 1]
        options = options + score[cut, start] + score[width - cut, start + cut]
        score[width, : len(start)] = options.max(axis=1)
        best_cut[width, : len(start)] = options.argmax(axis=1) + 1

    def node(start: int, width: int) -> Node:
        text = " ".join(words[start : start + width])
        denotation = tuple(denotations[width - 1, start].tolist())
        if width == 1:
            return Node(text, WORD, 1.0, 1.0, denotation)
        weights, cut = modules[width - 1, start], best_cut[width, start]
        return Node(
            text,
            names[weights.argmax()],
            float(weights.max()),
            float(splits[width - 1, start, cut - 1]),
            denotation,
            (node(start, cut), node(start + cut, width - cut)),
        )

    return node(0, size)
