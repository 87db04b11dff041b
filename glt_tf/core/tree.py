"""The tree that explains an answer."""

import dataclasses
from collections.abc import Iterator
from typing import Any

WORD, QUESTION, SPAN = "WORD", "QUESTION", "SPAN"
DENOTED = 0.5  # An object belongs to a span's denotation from this probability up.


@dataclasses.dataclass(frozen=True)
class Node:
    """A span of the question.

    Attributes:
        text: Its words, without stop words.
        module: The module with the most weight; `WORD` for a leaf, and `QUESTION` for the node
            that joins several sentences. Arithmetic has no modules, and says `SPAN`. For a
            labelled scene, the root names the reading that gives the answer, such as `SUM`.
        module_weight: That module's weight.
        split_weight: The weight of the split into `children`.
        denotation: Each object's probability of being meant.
        children: None, two, the sentences, or the one that a reading reads.
    """

    text: str
    module: str
    module_weight: float
    split_weight: float
    denotation: tuple[float, ...]
    children: tuple["Node", ...] = ()

    @property
    def objects(self) -> tuple[int, ...]:
        """The indices of the objects that the span denotes."""
        return tuple(index for index, p in enumerate(self.denotation) if p >= DENOTED)

    @property
    def listed_objects(self) -> str:
        """Their indices, or "none" or "all"."""
        if len(self.objects) == len(self.denotation) > 1:
            return "all"
        return " ".join(map(str, self.objects)) or "none"

    def walk(self) -> Iterator["Node"]:
        """Parents before their children, and words in their order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "module": self.module,
            "module_weight": round(self.module_weight, 4),
            "split_weight": round(self.split_weight, 4),
            "objects": list(self.objects),
            "denotation": [round(p, 4) for p in self.denotation],
            "children": [child.to_dict() for child in self.children],
        }

    def draw(self, with_objects: bool = True) -> str:
        """One line for each node, with its module and objects."""
        rows = list(_rows(self, "", ""))
        if not with_objects or self.module == SPAN:
            return "\n".join(text for text, _ in rows)
        width = max(len(text) for text, _ in rows)
        return "\n".join(f"{text:<{width}}  {_describe(node)}".rstrip() for text, node in rows)


def _rows(node: Node, branch: str, indent: str) -> Iterator[tuple[str, Node]]:
    yield branch + node.text, node
    for index, child in enumerate(node.children, 1):
        fork, trunk = ("└ ", "  ") if index == len(node.children) else ("├ ", "│ ")
        yield from _rows(child, indent + fork, indent + trunk)


def _describe(node: Node) -> str:
    if node.module == QUESTION:
        return ""
    return f"{'' if node.module == WORD else node.module:<12}  {node.listed_objects}"
