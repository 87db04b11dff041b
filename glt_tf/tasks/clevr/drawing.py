"""Draws a scene graph's solids."""

from html import escape

import numpy as np

from glt_tf.data.objects import Objects
from glt_tf.explain.scene_view import FLOOR, HEIGHT, WIDTH, SceneView
from glt_tf.tasks.clevr import world

_PAINT = {
    "gray": "#8a8f98",
    "red": "#d6453d",
    "blue": "#3f68d8",
    "green": "#3a9a47",
    "brown": "#9a6a3a",
    "purple": "#9450c8",
    "cyan": "#35bcc4",
    "yellow": "#e6c83c",
}
_GLINT = '<ellipse cx="-.4" cy="-.2" rx=".16" ry=".28" fill="#fff" opacity=".85"/>'
# Outlines in a square from -1 to 1: the body, then its lit top.
_SHAPES = {
    "cube": ("M-1-.6L-.6-1H1V.6L.6 1H-1Z", "M-1-.6L-.6-1H1L.6-.6Z"),
    "sphere": ("M-1 0A1 1 0 1 0 1 0A1 1 0 1 0-1 0Z", ""),
    "cylinder": (
        "M-.9-.7A.9.3 0 0 1 .9-.7V.7A.9.3 0 0 1-.9.7Z",
        "M-.9-.7A.9.3 0 0 1 .9-.7A.9.3 0 0 1-.9-.7Z",
    ),
}


def draw_solids(scene: Objects) -> SceneView | None:
    """From above and in front, if the labels are CLEVR's and the boxes are ground positions."""
    described, ground = [label.split() for label in scene.labels], scene.boxes
    if not (ground.shape[1] == 2 and described and all(map(_is_solid, described))):
        return None
    reach = np.maximum(np.abs(ground).max(axis=0), 1.0)
    centers = ground / reach * [WIDTH / 2 - 48, HEIGHT / 2 - 52] + [WIDTH / 2, HEIGHT / 2]
    radii = np.array([[27 if size == "large" else 15] for size, *_ in described])
    parts = [FLOOR]
    for index in np.argsort(ground[:, 1]):
        _, color, material, shape = described[index]
        (x, y), (body, top) = centers[index], _SHAPES[shape]
        parts.append(
            f'<g transform="translate({x:.1f} {y:.1f}) scale({radii[index, 0]})">'
            f"<title>{escape(' '.join(described[index]))}</title>"
            '<ellipse cy=".9" rx="1.1" ry=".25" opacity=".12"/>'
            f'<path d="{body}" fill="{_PAINT[color]}"/><path d="{top}" fill="#fff" opacity=".25"/>'
            f"{_GLINT if material == 'metal' else ''}</g>"
        )
    for text, y in (("behind", 16), ("front", HEIGHT - 8)):
        parts.append(
            f'<text x="{WIDTH / 2}" y="{y}" text-anchor="middle" font-size="11" fill="#697080">'
            f"{text}</text>"
        )
    boxes = np.hstack([centers - radii - 3, 2 * radii + 6, 2 * radii + 6])
    facts = [dict(zip(world.ATTRIBUTES, words, strict=True)) for words in described]
    return SceneView("".join(parts), boxes, facts=facts)


def _is_solid(words: list[str]) -> bool:
    known = world.ATTRIBUTES.values()
    return len(words) == 4 and all(word in names for word, names in zip(words, known, strict=True))
