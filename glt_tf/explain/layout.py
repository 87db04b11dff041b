"""Places a tree's nodes above the words of its question."""

import dataclasses
import itertools
from collections.abc import Iterator

from glt_tf.core.errors import InputError
from glt_tf.core.tree import QUESTION, SPAN, Node
from glt_tf.data.tokenizer import UNKNOWN, split_question
from glt_tf.layers import MODULES

FONT_SIZE, CHARACTER_WIDTH = 16, 9.0  # generous, as the reader's font is unknown
LEVEL_HEIGHT, NODE_WIDTH, NODE_HEIGHT = 40, 76, 26
_WORD_GAP, _SENTENCE_GAP, _MARGIN = 12, 26, 14


@dataclasses.dataclass(frozen=True)
class Placed:
    """A node, with the centre of its box. A word that the model left out has no `node`."""

    node: Node | None
    text: str
    x: float
    y: float
    width: float
    words: range  # its places among all the words
    children: tuple["Placed", ...] = ()

    def walk(self) -> Iterator["Placed"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclasses.dataclass(frozen=True)
class TreeLayout:
    roots: tuple[Placed, ...]  # one for each sentence
    words: tuple[Placed, ...]
    width: float
    height: float


def lay_out(question: str, tree: Node) -> TreeLayout:
    """Every word keeps its place in one line, also those that the model drops."""
    sentences = tree.children if tree.module == QUESTION else (tree,)
    leaves = [node for node in tree.walk() if not node.children]
    baseline = _MARGIN + NODE_HEIGHT / 2 + max(map(_height, sentences)) * LEVEL_HEIGHT
    spoken = _spoken(question) if tree.module != SPAN else []
    remaining = itertools.chain(*spoken)
    if tree.text == UNKNOWN:  # No word was known.
        spoken.append([UNKNOWN])
    elif not all(leaf.text in remaining for leaf in leaves):  # The tree is of other words.
        spoken = [[x.text for x in sentence.walk() if not x.children] for sentence in sentences]
    words: list[Placed] = []
    x = float(_MARGIN)
    for sentence in spoken:
        for text in sentence:
            leaf = leaves.pop(0) if leaves and leaves[0].text == text else None
            letters = len(text) + sum(map(text.count, "mw")) / 2
            width = letters * CHARACTER_WIDTH + (_WORD_GAP if leaf else 0)
            place = range(len(words), len(words) + 1)
            words.append(Placed(leaf, text, x + width / 2, baseline, width, place))
            x += width + _WORD_GAP / 2
        x += _SENTENCE_GAP
    kept = (word for word in words if word.node)

    def place_node(node: Node) -> Placed:
        if not node.children:
            return next(kept)
        children = tuple(map(place_node, node.children))  # A reading has just one.
        left, right = children[0], children[-1]
        span = range(left.words.start, right.words.stop)
        y = min(left.y, right.y) - LEVEL_HEIGHT
        text = " ".join(word.text for word in words[span.start : span.stop])
        width = NODE_WIDTH if node.module in MODULES else max(NODE_WIDTH, 7 * len(node.module) + 44)
        return Placed(node, text, (left.x + right.x) / 2, y, width, span, children)

    roots = tuple(map(place_node, sentences))
    right_edge = max(p.x + p.width / 2 for root in (*roots, words[-1]) for p in root.walk())
    return TreeLayout(roots, tuple(words), right_edge + _MARGIN, baseline + NODE_HEIGHT)


def _spoken(question: str) -> list[list[str]]:
    try:
        return split_question(question)
    except InputError:  # Its model has other limits.
        return []


def _height(node: Node) -> int:
    return max((_height(child) + 1 for child in node.children), default=0)
