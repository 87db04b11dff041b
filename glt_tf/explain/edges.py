"""Works out which edges a phrase followed, from its objects and its children's."""

import itertools
import re
from collections.abc import Iterable, Sequence, Set

import numpy as np

from glt_tf.core.tree import Node
from glt_tf.explain.scene_view import Edge, SceneView

_MOST = 200  # for one relation
# Which child has the objects that the relation leads from. The other has the relation's words.
_ANCHOR = {"RELATE": 1, "VISUAL": 1, "RELATE_BACK": 0}
# Each word's relation, with the sign and the coordinate (across, down, bottom edge) that tell it.
_SIDES = {
    "left": ("left of", -1, 0),
    "right": ("right of", 1, 0),
    **{word: (word, -1, 1) for word in ("above", "over")},
    **{word: (word, 1, 1) for word in ("below", "under", "beneath")},
    "behind": ("behind", -1, 2),
    "front": ("in front of", 1, 2),
}


def followed(node: Node, view: SceneView, wanted: Set[int] = frozenset()) -> list[Edge]:
    """Those of the phrase and of its parts. A part's lead to the `wanted` objects, if any do."""
    own = wanted & set(node.objects) or set(node.objects)
    if node.module not in _ANCHOR or len(node.children) != 2:
        return [edge for child in node.children for edge in followed(child, view, own)]
    side = _ANCHOR[node.module]
    anchor, relating = node.children[side], node.children[1 - side]
    said = relating.text
    if side and _passes_on(anchor):
        # "left of the sphere" may denote the sphere, and leave the relation to this phrase.
        said, anchor = f"{said} {anchor.children[0].text}", anchor.children[1]
    subjects, targets = (own, set(anchor.objects)) if side else (set(anchor.objects), own)
    edges = _between(subjects, targets, said, view)[:_MOST]
    reached = {end for subject, _, target in edges for end in (subject, target)}
    return [*edges, *followed(relating, view, own), *followed(anchor, view, reached)]


def _passes_on(node: Node) -> bool:
    is_visual = node.module == "VISUAL" and len(node.children) == 2
    return is_visual and node.objects == node.children[1].objects


def _between(subjects: Set[int], targets: Set[int], said: str, view: SceneView) -> list[Edge]:
    """Edges of the name that is said, or else what the boxes show of it, or else any others."""

    def joining(edges: Iterable[Edge]) -> list[Edge]:
        return [
            (a, name, b)
            for a, name, b in edges
            if (a in subjects and b in targets) or (b in subjects and a in targets)
        ]

    plain, implied, stems = joining(view.edges), joining(view.implied), _stems(said)
    names = {name: _stems(name) for _, name, _ in plain + implied}
    fits = {name: len(own & stems) / len(own) for name, own in names.items() if own & stems}
    best = max(fits.values(), default=1)
    named = [edge for edge in plain + implied if fits.get(edge[1]) == best]
    forward = [edge for edge in named if edge[0] in subjects and edge[2] in targets]
    return forward or named or _sideways(subjects, targets, said.split(), view) or plain or implied


def _sideways(
    subjects: Set[int], targets: Set[int], words: Sequence[str], view: SceneView
) -> list[Edge]:
    word = next((word for word in reversed(words[-3:]) if word in _SIDES), None)
    if not (word and view.is_to_scale):
        return []
    name, sign, axis = _SIDES[word]
    x, y, width, height = view.boxes.T
    along = sign * np.array([x + width / 2, y + height / 2, y + height])[axis]
    pairs = itertools.product(sorted(subjects), sorted(targets))
    return list(itertools.islice(((a, name, b) for a, b in pairs if along[a] > along[b]), _MOST))


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[^\W_]+", text.lower())} - {"the", "of", "to", "is"}
