"""A scene as SVG: the picture with its boxes, or a drawing of the scene graph."""

import base64
import dataclasses
import io
from collections.abc import Iterable
from html import escape

import numpy as np
from PIL import Image

from glt_tf.data import world
from glt_tf.data.objects import Objects

WIDTH, HEIGHT = 480, 320
_LARGEST_EMBEDDED = (960, 640)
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
# Outlines in a square from -1 to 1: the body, then its lit top.
_SHAPES = {
    "cube": ("M-1-.6L-.6-1H1V.6L.6 1H-1Z", "M-1-.6L-.6-1H1L.6-.6Z"),
    "sphere": ("M-1 0A1 1 0 1 0 1 0A1 1 0 1 0-1 0Z", ""),
    "cylinder": (
        "M-.9-.7A.9.3 0 0 1 .9-.7V.7A.9.3 0 0 1-.9.7Z",
        "M-.9-.7A.9.3 0 0 1 .9-.7A.9.3 0 0 1-.9-.7Z",
    ),
}


@dataclasses.dataclass(frozen=True)
class SceneView:
    """Drawn in a frame of `WIDTH` by `HEIGHT`."""

    backdrop: str  # SVG
    boxes: np.ndarray  # [objects, 4]: x, y, width and height


def view_scene(scene: Objects, picture: np.ndarray | None) -> SceneView:
    """`picture` is uint8 [height, width, 3], and is used if the objects were found in it."""
    if picture is not None and scene.regions is not None:
        return _photograph(picture, scene.regions)
    floor = f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#e9ebef"/>'
    described = [label.split() for label in scene.labels]
    if scene.boxes.shape[1] == 2 and described and all(map(_is_solid, described)):
        return _drawing(floor, described, scene.boxes)
    # Nothing says what these objects look like, so they stand in rows.
    columns = max(1, int(np.ceil(np.sqrt(scene.count * 1.5))))
    cell, index = WIDTH / (columns + 1), np.arange(scene.count)
    corners = (np.stack([index % columns, index // columns], axis=1) + 0.6) * cell * [1, 0.85]
    boxes = np.hstack([corners, np.full((scene.count, 2), 0.7 * cell)])
    return SceneView(floor + "".join(rect(box, 'fill="#c5cad3" rx="6"') for box in boxes), boxes)


def rect(box: Iterable[float], attributes: str) -> str:
    x, y, width, height = box
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {attributes}/>'


def _photograph(picture: np.ndarray, regions: np.ndarray) -> SceneView:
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


def _is_solid(words: list[str]) -> bool:
    known = world.ATTRIBUTES.values()
    return len(words) == 4 and all(word in names for word, names in zip(words, known, strict=True))


def _drawing(floor: str, described: list[list[str]], ground: np.ndarray) -> SceneView:
    """From above and in front. `ground` is how far right and front each object is."""
    reach = np.maximum(np.abs(ground).max(axis=0), 1.0)
    centers = ground / reach * [WIDTH / 2 - 48, HEIGHT / 2 - 52] + [WIDTH / 2, HEIGHT / 2]
    radii = np.array([[27 if size == "large" else 15] for size, *_ in described])
    parts = [floor]
    for index in np.argsort(ground[:, 1]):
        _, color, material, shape = described[index]
        (x, y), (body, top) = centers[index], _SHAPES[shape]
        glint = '<ellipse cx="-.4" cy="-.2" rx=".16" ry=".28" fill="#fff" opacity=".85"/>'
        parts.append(
            f'<g transform="translate({x:.1f} {y:.1f}) scale({radii[index, 0]})">'
            f"<title>{escape(' '.join(described[index]))}</title>"
            '<ellipse cy=".9" rx="1.1" ry=".25" opacity=".12"/>'
            f'<path d="{body}" fill="{_PAINT[color]}"/><path d="{top}" fill="#fff" opacity=".25"/>'
            f"{glint * (material == 'metal')}</g>"
        )
    for text, y in (("behind", 16), ("front", HEIGHT - 8)):
        parts.append(
            f'<text x="{WIDTH / 2}" y="{y}" text-anchor="middle" font-size="11" fill="#697080">'
            f"{text}</text>"
        )
    return SceneView("".join(parts), np.hstack([centers - radii - 3, 2 * radii + 6, 2 * radii + 6]))
