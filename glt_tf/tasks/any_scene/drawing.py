"""Draws a labelled scene that has no picture: its boxes if it has them, and its graph."""

import numpy as np

from glt_tf.explain.scene_view import FLOOR, HEIGHT, WIDTH, SceneView, rect
from glt_tf.explain.svg import INK, text
from glt_tf.tasks.any_scene.language.words import label_words
from glt_tf.tasks.any_scene.scene import LabelledScene

_MAX_EDGES, _MAX_NAMED_EDGES, _MAX_NAMED = 400, 40, 80
_MARGIN = 14


def draw_graph(scene: LabelledScene) -> SceneView:
    """Left and right are left out, as GQA stores them for most pairs."""
    edges = [e for e in scene.relations if {"left", "right"}.isdisjoint(label_words(e.name))]
    edges = [edge for edge in edges if not scene.things[edge.subject].ground][:_MAX_EDGES]
    boxes = _given(scene) if scene.count and all(t.box for t in scene.things) else _grid(scene)
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    parts = [FLOOR, *(rect(box, 'fill="#aeb8c9" fill-opacity=".55" rx="5"') for box in boxes)]
    for subject, name, target in edges:
        start, end = centres[subject], centres[target]
        across = np.array([[0, -1], [1, 0]]) @ (end - start)
        bend = (start + end) / 2 + 0.25 * across
        middle, heading = (start + 2 * bend + end) / 4, np.degrees(np.arctan2(*(end - start)[::-1]))
        parts.append(
            f'<path d="M{_point(start)} Q{_point(bend)} {_point(end)}" '
            'fill="none" stroke="#7b879c"/>'
            f'<path d="M4,0 L-4,3.5 L-4,-3.5z" fill="#566178" '
            f'transform="translate({_point(middle)}) rotate({heading:.0f})"/>'
        )
        if len(edges) <= _MAX_NAMED_EDGES:
            parts.append(_caption(middle - [0, 6], name, 9, "#39548f"))
    if scene.count <= _MAX_NAMED:
        parts += [
            _caption(np.add(c, [0, 4]), t.name, 11, INK)
            for c, t in zip(centres, scene.things, strict=True)
        ]
    return SceneView("".join(parts), boxes)


def _given(scene: LabelledScene) -> np.ndarray:
    boxes = np.array([thing.box for thing in scene.things], float)
    low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    scale = ((np.array([WIDTH, HEIGHT]) - 2 * _MARGIN) / np.maximum(high - low, 1e-9)).min()
    return np.hstack([(boxes[:, :2] - low) * scale + _MARGIN, boxes[:, 2:] * scale])


def _grid(scene: LabelledScene) -> np.ndarray:
    """Objects that an edge joins come near each other, on rows that run back and forth."""
    joined: dict[int, list[int]] = {index: [] for index in range(scene.count)}
    for subject, _, target in scene.relations:
        joined[subject].append(target)
        joined[target].append(subject)
    order: dict[int, None] = {}
    waiting = list(reversed(joined))
    while waiting:
        if (index := waiting.pop()) not in order:
            order[index] = None
            waiting += joined[index]
    columns = max(1, int(np.ceil(np.sqrt(scene.count))))
    row, column = np.divmod(np.argsort(list(order)), columns)
    column = np.where(row % 2, columns - 1 - column, column)
    cell = np.array([WIDTH / columns, HEIGHT / (row.max(initial=0) + 1)])
    size = np.minimum(cell * [0.72, 0.45], [96, 30])
    corners = (np.stack([column, row], axis=1) + 0.5) * cell - size / 2
    return np.hstack([corners, np.broadcast_to(size, corners.shape)])


def _point(point: np.ndarray) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


def _caption(point: np.ndarray, caption: str, size: int, color: str) -> str:
    return (
        f'<text x="{point[0]:.1f}" y="{point[1]:.1f}" font-size="{size}" fill="{color}" '
        f'text-anchor="middle" stroke="#e9ebef" stroke-width="2.5" paint-order="stroke">'
        f"{text(caption[:24])}</text>"
    )
