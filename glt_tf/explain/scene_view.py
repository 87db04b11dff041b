"""A scene as SVG: the picture with its boxes, or its task's drawing of the objects."""

import base64
import dataclasses
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np

from glt_tf.data.objects import Objects
from glt_tf.data.task import all_tasks

WIDTH, HEIGHT = 480, 320
FLOOR = '<rect width="100%" height="100%" fill="#e9ebef"/>'
_LARGEST_EMBEDDED = (960, 640)
Edge = tuple[int, str, int]  # a subject, a relation and its object


@dataclasses.dataclass(frozen=True)
class SceneView:
    """Drawn in a frame of `WIDTH` by `HEIGHT`, times `scale`.

    Attributes:
        backdrop: SVG.
        boxes: Each object's x, y, width and height. [objects, 4]
        scale: Over 1 for a scene that needs more room.
        names: To write in the boxes, if the backdrop does not show the objects.
        facts: Each object's keys with their values, if it has more than a label.
        edges: Those that are always drawn.
        implied: Those that are drawn when a phrase follows them.
        is_to_scale: Whether the boxes show where the objects are.
        is_table: Whether a page shows the facts alone.
    """

    backdrop: str
    boxes: np.ndarray
    scale: float = 1
    names: Sequence[str] = ()
    facts: Sequence[Mapping[str, str]] = ()
    edges: Sequence[Edge] = ()
    implied: Sequence[Edge] = ()
    is_to_scale: bool = True
    is_table: bool = False


def view_scene(scene: Objects, picture: np.ndarray | None) -> SceneView:
    """`picture` is uint8 [height, width, 3], and is used if the objects were found in it."""
    drawn = next(filter(None, (task.draw(scene) for task in all_tasks())), None)
    view = cast(SceneView, drawn) if drawn else _in_rows(scene.count)
    if picture is None or scene.regions is None:
        return view
    size = np.array(picture.shape[1::-1], float)
    size *= min([WIDTH, HEIGHT] / size)
    low, high = scene.regions[:, [1, 0]] * size, scene.regions[:, [3, 2]] * size
    boxes = np.hstack([low + ([WIDTH, HEIGHT] - size) / 2, high - low])
    backdrop = '<rect width="100%" height="100%" fill="#787878"/>'
    backdrop += f'<image width="{WIDTH}" height="{HEIGHT}" href="{as_data_url(picture)}"/>'
    return SceneView(backdrop, boxes, facts=view.facts, implied=[*view.edges, *view.implied])


def _in_rows(count: int) -> SceneView:
    """Nothing says what these objects look like, or where they are."""
    columns = max(1, int(np.ceil(np.sqrt(count * 1.5))))
    cell, index = WIDTH / (columns + 1), np.arange(count)
    corners = (np.stack([index % columns, index // columns], axis=1) + 0.6) * cell * [1, 0.85]
    boxes = np.hstack([corners, np.full((count, 2), 0.7 * cell)])
    return SceneView(FLOOR, boxes, names=[""] * count, is_to_scale=False)


def rect(box: Iterable[float], attributes: str) -> str:
    x, y, width, height = box
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {attributes}/>'


def as_data_url(picture: np.ndarray) -> str:
    """A copy that is small enough for a page."""
    from PIL import Image  # A client needs the tasks, and may have no Pillow.

    image = Image.fromarray(picture)
    image.thumbnail(_LARGEST_EMBEDDED)
    image.save(encoded := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
