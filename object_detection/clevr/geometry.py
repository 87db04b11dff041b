"""CLEVR's camera and solids, from which boxes are derived: the data set has none.

The camera looks at the origin from a position that is jittered for each image and not recorded.
It is recovered from the objects' `3d_coords` and `pixel_coords`.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import optimize

from glt_tf.core.errors import InputError
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.scenes import Scene

WIDTH, HEIGHT = 480, 320  # `pixel_coords` refer to this size
FRAME = np.array([HEIGHT, WIDTH], np.float32)
FOCAL_LENGTH = 525.0  # pixels
CAMERA_POSITION = np.array([7.48, -6.51, 5.34])
CAMERA_JITTER = 0.5
CUBE_BEVEL, CYLINDER_BEVEL = 0.16, 0.04  # as a share of half the height
_MAX_FIT_ERROR = 3.0  # pixels


@dataclasses.dataclass(frozen=True)
class Solid:
    """An object standing on the ground, as wide as it is high."""

    shape: str
    center: np.ndarray  # [3]
    angle: float  # radians about the vertical

    def place(self, points: np.ndarray) -> np.ndarray:
        """From the unit solid to the world. [points, 3]"""
        return self.turn(points) * self.center[2] + self.center

    def turn(self, vectors: np.ndarray) -> np.ndarray:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return vectors @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def read_solids(record: Mapping[str, Any]) -> list[Solid]:
    scene, solids = Scene.from_record(record), []
    for index, item in enumerate(record["objects"]):
        try:
            # CLEVR draws `rotation` from 0 to 360, but applies the number as radians.
            center, angle = np.array(item["3d_coords"], float), float(item.get("rotation", 0))
        except (TypeError, ValueError):
            center, angle = np.zeros(0), 0.0
        if center.shape != (3,) or not (0 < center[2] < 1e3 and np.isfinite(angle)):
            raise InputError(f"object {index} needs a height in 3d_coords and a finite rotation")
        solids.append(Solid(scene.attribute(index, "shape"), center, angle))
    return solids


@functools.cache
def unit_surface(shape: str) -> tuple[np.ndarray, np.ndarray]:
    """A grid of points and normals over the solid that fills [-1, 1]^3. [rings, around, 3]

    Each solid is a core (a point, a smaller cube or a smaller cylinder) grown by a sphere.
    """
    if shape not in world.ATTRIBUTES["shape"]:
        raise ValueError(f"no such shape: {shape}")
    bevel = {"sphere": 1.0, "cube": CUBE_BEVEL, "cylinder": CYLINDER_BEVEL}[shape]
    # Each quarter turn keeps both its ends, so that flat faces lie between the repeated angles.
    quarter = np.linspace(0, np.pi / 2, 5 if shape == "cube" else 13)
    polar = np.concatenate([quarter, quarter + np.pi / 2])[:, None]
    around = np.concatenate([quarter + turn * np.pi / 2 for turn in range(4)])[None]
    level = np.stack(np.broadcast_arrays(np.cos(around), np.sin(around), 0 * polar), axis=-1)
    normals = level * np.sin(polar)[..., None] + np.cos(polar)[..., None] * [0, 0, 1]
    core = level.copy()
    if shape == "cube":
        core[..., :2] = np.repeat([[1, 1], [-1, 1], [-1, -1], [1, -1]], len(quarter), axis=0)
    core[..., 2] = np.repeat([1, -1], len(quarter))[:, None]
    points = (1 - bevel) * core + bevel * normals
    # One more ring at each pole closes the flat top and bottom.
    top, bottom = (np.broadcast_to([0.0, 0.0, z], points[:1].shape) for z in (1, -1))
    return np.concatenate([top, points, bottom]), np.concatenate([top, normals, bottom])


def camera_axes(camera: np.ndarray) -> np.ndarray:
    """Columns that point right, down and forward for a camera at this position. [3, 3]"""
    forward = -camera / np.linalg.norm(camera)
    right = np.cross(forward, [0, 0, 1])
    right /= np.linalg.norm(right)
    return np.stack([right, np.cross(forward, right), forward], axis=1)


def project(points: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """Pixel x, pixel y and depth of world `points` [..., 3], seen from `camera` [3]."""
    seen = (points - camera) @ camera_axes(camera)
    pixels = FOCAL_LENGTH * seen[..., :2] / seen[..., 2:] + [WIDTH / 2, HEIGHT / 2]
    return np.concatenate([pixels, seen[..., 2:]], axis=-1)


def outline(solid: Solid, camera: np.ndarray) -> np.ndarray:
    """Pixel x and y of points all over the solid. [points, 2]"""
    return project(solid.place(unit_surface(solid.shape)[0].reshape(-1, 3)), camera)[:, :2]


def fit_camera(record: Mapping[str, Any]) -> np.ndarray:
    """The camera position [3] that explains a scene's `pixel_coords`."""
    if not record["objects"]:
        return CAMERA_POSITION
    centers = np.array([solid.center for solid in read_solids(record)])
    try:
        seen = np.array([item["pixel_coords"] for item in record["objects"]], float)
    except (KeyError, TypeError, ValueError):
        seen = np.zeros(0)
    if seen.shape != centers.shape or not np.isfinite(seen).all():
        raise InputError('every object needs "pixel_coords": x, y and depth')
    weights = np.array([1, 1, 100])  # Depths are exact, and pixels are rounded.
    fit = optimize.least_squares(
        lambda camera: ((project(centers, camera) - seen) * weights).ravel(), CAMERA_POSITION
    )
    if np.abs(fit.fun).max() > _MAX_FIT_ERROR:
        raise InputError(f"pixel_coords do not fit CLEVR's camera at {WIDTH} x {HEIGHT}")
    return np.asarray(fit.x)


def derive_boxes(record: Mapping[str, Any]) -> np.ndarray:
    """Tight boxes around whole objects, hidden parts included, clipped to the image.

    Returns:
        Top, left, bottom and right as fractions of the image. [objects, 4]
    """
    solids, camera = read_solids(record), fit_camera(record)
    boxes = np.zeros((len(solids), 4), np.float32)
    for box, solid in zip(boxes, solids, strict=True):
        points = outline(solid, camera)[:, ::-1] / [HEIGHT, WIDTH]
        box[:] = *points.min(axis=0), *points.max(axis=0)
    return boxes.clip(0, 1)
