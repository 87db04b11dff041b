"""Draws a labelled scene: its boxes if it has them, and else its graph or its table."""

import functools

import numpy as np

from glt_tf.explain.scene_view import FLOOR, HEIGHT, WIDTH, SceneView
from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.language.places import Places
from glt_tf.tasks.any_scene.language.words import label_words
from glt_tf.tasks.any_scene.scene import LabelledScene, Relation, Thing

_MAX_EDGES = 1500  # that are drawn before a phrase follows them
_FRAME, _MARGIN = np.array([WIDTH, HEIGHT]), 18
_NODE, _CELL = np.array([76, 22]), np.array([96, 64])
_ROOM = 1.6  # cells for each object of a graph
_FROM_BOXES = {roles.NEAREST: "nearest to", roles.STACKED: "on"}


def draw_graph(scene: LabelledScene) -> SceneView:
    """Left and right wait for a phrase, as GQA stores them for most pairs."""
    things = scene.things

    def is_plain(edge: Relation) -> bool:
        is_side = not {"left", "right"}.isdisjoint(label_words(edge.name))
        return not (is_side or things[edge.subject].ground)

    edges = dict.fromkeys(list(filter(is_plain, scene.relations))[:_MAX_EDGES])
    implied = [edge for edge in scene.relations if edge not in edges]
    for name, pairs in Places(scene).relations().items():
        implied += [Relation(a, _FROM_BOXES.get(name, name), b) for a, b in pairs.tolist()]
    given = [thing.box or (thing.ground and (*thing.ground, 0.3, 0.14)) for thing in things]
    is_placed = bool(things) and all(given)
    are_rows = not scene.relations or all("row" in (x.name, *x.aliases) for x in things)
    if is_placed:
        scale = max(1, (scene.count / 30) ** 0.5)
        boxes = _fitted(np.array(given, float), scale)
    else:
        boxes, scale = _spread(scene.count, tuple((a, b) for a, _, b in edges))
    return SceneView(
        FLOOR,
        boxes,
        scale,
        names=[thing.name for thing in things],
        facts=list(map(_facts, things)),
        edges=list(edges),
        implied=implied,
        is_to_scale=is_placed,
        is_table=bool(things) and are_rows and not is_placed,
    )


def _facts(thing: Thing) -> dict[str, str]:
    values = {"id": [thing.id], "name": [thing.name] if thing.name != "row" else []}
    for key, value in thing.texts:
        values.setdefault(key or "attributes", []).append(value)
    return {key: ", ".join(filter(None, own)) for key, own in values.items() if any(own)}


def _fitted(boxes: np.ndarray, scale: float) -> np.ndarray:
    low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    zoom = ((scale * _FRAME - 2 * _MARGIN) / np.maximum(high - low, 1e-9)).min()
    corners = (boxes[:, :2] - (low + high) / 2) * zoom + scale * _FRAME / 2
    return np.hstack([corners, boxes[:, 2:] * zoom])


@functools.lru_cache(16)  # One scene is asked many questions.
def _spread(count: int, pairs: tuple[tuple[int, int], ...]) -> tuple[np.ndarray, float]:
    """Boxes, and the scale of their frame. Each takes a cell of a grid, so that none overlap."""
    import networkx  # A client needs the tasks, and has neither of these.
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    side = max(3, int(np.ceil((count * (_ROOM if pairs else 1)) ** 0.5)))
    scale = max(1, side * _CELL[0] / WIDTH)
    row, column = np.divmod(np.arange(side**2), side)
    cells = (np.stack([column, row], axis=1) + 0.5) / side
    if pairs:
        graph = networkx.empty_graph(count)
        graph.add_edges_from(pairs)
        points = np.array(list(networkx.spring_layout(graph, seed=0, method="energy").values()))
        ranks = (points.argsort(axis=0).argsort(axis=0) + 0.5) / count  # They fill the frame.
        cells = cells[linear_sum_assignment(cdist(ranks, cells, "sqeuclidean"))[1]]
    corners = cells[:count] * scale * _FRAME - _NODE / 2
    return np.hstack([corners, np.broadcast_to(_NODE, corners.shape)]), scale
