"""A scene as SVG: the picture with its boxes, or its task's drawing of the objects."""

import base64
import dataclasses
import io
from collections.abc import Iterable
from typing import cast

import numpy as np

from glt_tf.data.objects import Objects
from glt_tf.data.task import all_tasks

WIDTH, HEIGHT = 480, 320
FLOOR = f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#e9ebef"/>'
_LARGEST_EMBEDDED = (960, 640)


@dataclasses.dataclass(frozen=True)
class SceneView:
    """Drawn in a frame of `WIDTH` by `HEIGHT`."""

    backdrop: str  # SVG
    boxes: np.ndarray  # [objects, 4]: x, y, width and height


def view_scene(scene: Objects, picture: np.ndarray | None) -> SceneView:
    """`picture` is uint8 [height, width, 3], and is used if the objects were found in it."""
    if picture is not None and scene.regions is not None:
        return _photograph(picture, scene.regions)
    if drawn := next(filter(None, (task.draw(scene) for task in all_tasks())), None):
        return cast(SceneView, drawn)
    # Nothing says what these objects look like, so they stand in rows.
    columns = max(1, int(np.ceil(np.sqrt(scene.count * 1.5))))
    cell, index = WIDTH / (columns + 1), np.arange(scene.count)
    corners = (np.stack([index % columns, index // columns], axis=1) + 0.6) * cell * [1, 0.85]
    boxes = np.hstack([corners, np.full((scene.count, 2), 0.7 * cell)])
    return SceneView(FLOOR + "".join(rect(box, 'fill="#c5cad3" rx="6"') for box in boxes), boxes)


def rect(box: Iterable[float], attributes: str) -> str:
    x, y, width, height = box
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {attributes}/>'


def _photograph(picture: np.ndarray, regions: np.ndarray) -> SceneView:
    from PIL import Image  # A client needs the tasks, and may have no Pillow.

    image = Image.fromarray(picture)
    size = np.array(image.size) * min(WIDTH / image.width, HEIGHT / image.height)
    corner = (np.array([WIDTH, HEIGHT]) - size) / 2
    image.thumbnail(_LARGEST_EMBEDDED)
    image.save(encoded := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    source = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
    backdrop = f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#787878"/>'
    backdrop += f'<image width="{WIDTH}" height="{HEIGHT}" href="{source}"/>'
    low, high = regions[:, [1, 0]] * size, regions[:, [3, 2]] * size
    return SceneView(backdrop, np.hstack([low + corner, high - low]))
