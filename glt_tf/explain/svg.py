"""An explanation's two halves as SVG. They need no style sheet, so they can go into a paper."""

import json
import re
from collections.abc import Sequence
from html import escape

from glt_tf.core.tree import DENOTED, SPAN, WORD, Node
from glt_tf.explain import layout, scene_view
from glt_tf.explain.layout import Placed, TreeLayout
from glt_tf.explain.scene_view import SceneView, rect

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
    "DECLINE": "gives no answer",
}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def style_of(module: str) -> tuple[str, str, str, str]:
    meaning = _LABELLED_MEANINGS.get(module, "is an added module")
    return MODULE_STYLES.get(module, (module.lower(), "#7437b5", "#f1e7fc", meaning))


def text(value: str) -> str:
    """Users' text as markup. Characters that XML forbids become U+FFFD."""
    return escape(_NOT_XML.sub("\ufffd", value))


def draw_scene(view: SceneView, labels: Sequence[str], denotation: Sequence[float]) -> str:
    """The scene with numbered boxes, those in `denotation` lit."""
    parts = [view.backdrop]
    for index, (box, label, p) in enumerate(zip(view.boxes, labels, denotation, strict=True)):
        x, y = max(box[0], 0) + 9, max(box[1] - 8, 9)
        glow = f'rx="4" fill="#fff" fill-opacity=".06" stroke="{LIT}" stroke-width="3"'
        parts.append(
            f'<g class="object"><title>{index}: {text(label)}</title>'
            + rect(box, 'rx="4" fill="#fff" fill-opacity="0" stroke="#fff" stroke-opacity=".4"')
            + rect(box, f'class="glow" {glow} opacity="{int(p >= DENOTED)}"')
            + f'<circle cx="{x:.1f}" cy="{y:.1f}" r="8" fill="{INK}" opacity=".8"/>'
            + _label(x, y, str(index), 10, "#fff")
            + "</g>"
        )
    if not labels:
        middle = scene_view.WIDTH / 2, scene_view.HEIGHT / 2
        parts.append(f'<rect y="{middle[1] - 20}" width="100%" height="40" fill="{INK}"/>')
        parts.append(_label(*middle, "No objects were found", 16, "#fff"))
    return "".join(parts)


def draw_tree(placed: TreeLayout, with_objects: bool = False) -> str:
    """`with_objects` writes each phrase's objects beside it, for a page that cannot be hovered."""
    edges, nodes = [], []
    for root in placed.roots:
        for item in root.walk():
            nodes.append(_node(item, with_objects))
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


def _node(item: Placed, with_objects: bool) -> str:
    node = item.node
    assert node is not None
    name, color, tint = item.text, INK, "#fff"
    label = _label(item.x, item.y, name, layout.FONT_SIZE, color)
    if node.module == SPAN:
        label = _label(item.x, item.y, f"{node.split_weight:.0%}", 11.5, color)
    elif node.module != WORD:
        name, color, tint, _ = style_of(node.module)
        label = _label(item.x, item.y, f"{name} {node.module_weight:.0%}", 11.5, color)
    objects = " ".join(map(str, node.objects)) or "none"
    if with_objects:
        below = item.y + layout.NODE_HEIGHT / 2 + 7
        label += _label(item.x, below, node.listed_objects, 9, FAINT)
    box = item.x - item.width / 2, item.y - layout.NODE_HEIGHT / 2, item.width, layout.NODE_HEIGHT
    data = {
        "phrase": item.text,
        "note": describe(node),
        "words": [item.words.start, item.words.stop],
        "denotation": [round(p, 3) for p in node.denotation],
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
