"""An explanation's two halves as SVG. They need no style sheet, so they can go into a paper."""

import collections
import json
import re
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from glt_tf.core.tree import DENOTED, SPAN, WORD, Node
from glt_tf.explain import layout, scene_view
from glt_tf.explain.layout import Placed, TreeLayout
from glt_tf.explain.scene_view import Edge, SceneView, rect

FONT = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"
INK, FAINT, LIT = "#1c2230", "#6f7787", "#ffc53d"
# Each module's short name, colour, tint and meaning.
MODULE_STYLES = {
    "SKIP": ("skip", "#566070", "#eef0f3", "keeps one side's objects"),
    "INTERSECTION": ("and", "#1d5fc4", "#e3edfd", "keeps the objects on both sides"),
    "UNION": ("or", "#18744a", "#e0f4e9", "keeps the objects on either side"),
    "VISUAL": ("visual", "#b4470f", "#fdeadd", "looks at the scene, for relations and sameness"),
}
_LABELLED_MEANINGS = {
    "NEGATE": "keeps what is on the left and not on the right",
    "RELATE": "keeps what stands in the relation to the right side",
    "RELATE_BACK": "keeps what the left side stands in the relation to",
    "RANK": "keeps the first in an order",
    "EXISTS": "says whether there are any objects",
    "BOTH": "says whether both sides have objects",
    "ALL": "says whether all on the left are on the right",
    "MORE": "compares the two sides' counts",
    "REACHES": "compares the count with a number",
    "ALIKE": "says whether the objects have one value",
    "ONLY": "says whether the two sides are the same objects",
    "COUNT": "counts the objects",
    "DISTINCT": "counts their different values",
    "EXCESS": "takes one side's count from the other's",
    "SUM": "adds up their values",
    "MEAN": "averages their values",
    "SPREAD": "takes the least value from the greatest",
    "VALUES": "lists their values",
    "ONE": "gives the value of one of them",
    "COMMONEST": "groups them by value, and gives the groups that are asked for",
    "CHOICE": "gives the option that fits",
    "MAJORITY": "gives the option that most of them have",
    "ANY": "says whether there are any objects",
    "NONE": "says whether there are none",
    "UNLIKE": "says whether the objects have different values",
    "NAME": "names the likeliest object",
    "VALUE": "gives the likeliest object's value",
    "COMMON": "says in what the objects are most alike",
    "DECLINE": "gives no answer",
}
Followed = Mapping[Node, Sequence[Edge]]  # each phrase's edges
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def style_of(module: str) -> tuple[str, str, str, str]:
    meaning = _LABELLED_MEANINGS.get(module, "is an added module")
    return MODULE_STYLES.get(module, (module.lower(), "#7437b5", "#f1e7fc", meaning))


def text(value: str) -> str:
    """Users' text as markup. Characters that XML forbids become U+FFFD."""
    return escape(_NOT_XML.sub("\ufffd", value))


def draw_scene(view: SceneView, labels: Mapping[int, str], tree: Node, followed: Followed) -> str:
    """The scene with its edges and numbered boxes. Those of the tree's root are lit."""
    edges = dict.fromkeys([*view.edges, *(edge for own in followed.values() for edge in own)])
    always, at_first = set(view.edges), set(followed[tree])
    parts, seen = [view.backdrop], collections.Counter[tuple[int, int]]()
    for edge in edges:
        shown = 'class="edge always"' if edge in always else 'class="edge"'
        shown += "" if edge in always or edge in at_first else ' display="none"'
        parts.append(
            f'<g {shown} data-edge="{text(json.dumps(edge))}" color="#6f7b91">'
            f"{_arrow(view.boxes[list(edge[::2])], edge[1], seen[edge[::2]])}</g>"
        )
        seen[edge[::2]] += 1
    fill = 'fill="#fff" fill-opacity="0" stroke="#fff" stroke-opacity=".4"'
    if view.names:  # Boxes that are to scale may hold others.
        fill = f'fill="#fff" fill-opacity="{0.15 if view.is_to_scale else 1}" stroke="#8b93a3"'
    glow = f'rx="4" fill="#fff" fill-opacity=".06" stroke="{LIT}" stroke-width="3"'
    for index, label in labels.items():
        box, p = view.boxes[index], tree.denotation[index]
        x, y = max(box[0], 0) + 9, max(box[1] - 7, 9)
        name = _caption(box[:2] + box[2:] / 2, view.names[index], 13, INK) if view.names else ""
        parts.append(
            f'<g class="object" data-object="{index}"><title>{index}: {text(label)}</title>'
            + rect(box, f'rx="4" {fill}')
            + rect(box, f'class="glow" {glow} opacity="{int(p >= DENOTED)}"')
            + rect((x - 11, y - 7, 22, 14), f'rx="7" fill="{INK}" opacity=".8"')
            + _label(x, y, str(index), 10, "#fff")
            + f"{name}</g>"
        )
    if not len(view.boxes):
        middle = scene_view.WIDTH / 2, scene_view.HEIGHT / 2
        parts.append(f'<rect y="{middle[1] - 20}" width="100%" height="40" fill="{INK}"/>')
        parts.append(_label(*middle, "No objects were found", 16, "#fff"))
    return "".join(parts)


def _arrow(boxes: np.ndarray, name: str, turn: int) -> str:
    """Between two boxes' rims, or centres if they are close. It bends round `turn` others."""
    centres, halves = boxes[:, :2] + boxes[:, 2:] / 2, np.maximum(boxes[:, 2:] / 2, 1)
    across = np.array([[0, 1], [-1, 0]]) @ (centres[1] - centres[0])
    length = max(float(np.hypot(*across)), 1)
    bend = centres.mean(axis=0) + across * (0.15 + 28 * turn / length)
    reach = np.abs((bend - centres) / halves).max(axis=1, keepdims=True)
    start, end = centres + (bend - centres) / reach if reach.min() > 1.2 else centres
    heading = np.degrees(np.arctan2(*(end - bend)[::-1]))
    return (
        f'<path d="M{_point(start)}Q{_point(bend)} {_point(end)}" fill="none" '
        'stroke="currentColor"/><path d="M0 0L-8 3.5V-3.5z" fill="currentColor" '
        f'transform="translate({_point(end)}) rotate({heading:.0f})"/>'
        f"{_caption((start + 2 * bend + end) / 4, name, 20, '#2d4579')}"
    )


def _point(point: np.ndarray) -> str:
    return f"{point[0]:.1f} {point[1]:.1f}"


def _caption(point: np.ndarray, value: str, most: int, color: str) -> str:
    """Of at most `most` letters, and legible on any ground."""
    short = value if len(value) <= most else f"{value[: most - 1]}\u2026"
    return (
        f'<text class="caption" transform="translate({_point(point)})" dy=".35em" font-size="11" '
        f'text-anchor="middle" fill="{color}" stroke="#fff" stroke-width=".25em" '
        f'stroke-linejoin="round" paint-order="stroke">{text(short)}</text>'
    )


def draw_tree(placed: TreeLayout, followed: Followed, with_objects: bool = False) -> str:
    """`with_objects` writes each phrase's objects beside it, for a page that cannot be hovered."""
    edges, nodes = [], []
    for root in placed.roots:
        for item in root.walk():
            nodes.append(_node(item, followed, with_objects))
            for child in item.children:
                top = child.y - layout.NODE_HEIGHT / 2
                edges.append(f"M{item.x:.1f} {item.y:.1f}H{child.x:.1f}V{top:.1f}")
    lines = f'<path d="{"".join(edges)}" fill="none" stroke="#b4bac6" stroke-width="1.5"/>'
    dropped = [
        _label(w.x, w.y, w.text, layout.FONT_SIZE, FAINT) for w in placed.words if not w.node
    ]
    return "".join([lines, *dropped, *nodes])


def describe(node: Node) -> str:
    if node.module == WORD:
        return "a word"
    if node.module == SPAN:
        return f"split {node.split_weight:.0%} sure"
    meaning = style_of(node.module)[3]
    return f"{node.module} ({node.module_weight:.0%}) {meaning}; split {node.split_weight:.0%} sure"


def _node(item: Placed, followed: Followed, with_objects: bool) -> str:
    node = item.node
    assert node is not None
    name, color, tint = item.text, INK, "#fff"
    label = _label(item.x, item.y, name, layout.FONT_SIZE, color)
    if node.module == SPAN:
        label = _label(item.x, item.y, f"{node.split_weight:.0%}", 11.5, color)
    elif node.module != WORD:
        name, color, tint, _ = style_of(node.module)
        label = _label(item.x, item.y, f"{name} {node.module_weight:.0%}", 11.5, color)
    objects = node.listed_objects if len(node.objects) <= 20 else f"{len(node.objects)} in all"
    if with_objects:
        below = item.y + layout.NODE_HEIGHT / 2 + 7
        label += _label(item.x, below, node.listed_objects, 9, FAINT)
    box = item.x - item.width / 2, item.y - layout.NODE_HEIGHT / 2, item.width, layout.NODE_HEIGHT
    data = {
        "phrase": item.text,
        "note": describe(node),
        "words": [item.words.start, item.words.stop],
        "denotation": [round(p, 3) for p in node.denotation],
        "edges": followed[node],
    }
    radius, stroke = (6, "#d5d9e0") if node.module == WORD else (13, color)
    return (
        f'<g class="node" tabindex="0" role="button" data-node="{text(json.dumps(data))}" '
        f'aria-label="{text(item.text)}: {text(describe(node))}; objects {objects}">'
        + rect(box, f'rx="{radius}" fill="{tint}" stroke="{stroke}"')
        + f"{label}</g>"
    )


def _label(x: float, y: float, value: str, size: float, color: str) -> str:
    return (
        f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}" text-anchor="middle" font-size="{size}" '
        f'fill="{color}">{text(value)}</text>'
    )
