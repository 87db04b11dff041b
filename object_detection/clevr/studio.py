"""CLEVR's floor, lamps and materials as a Mitsuba scene."""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.tasks.clevr.scenes import Scene
from object_detection.clevr import geometry
from object_detection.clevr.geometry import Solid

with contextlib.suppress(ImportError):  # `start` says what to install.
    import cv2
    import mitsuba as mi

COLORS = {  # linear RGB out of 255
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
# Position, half width and radiance. They were matched by eye and by regression to real images.
LAMPS = {
    "key": ((9.0, -4.1, 6.0), 0.35, (66, 56, 38)),
    "fill": ((-4.67, -4.01, 3.01), 0.25, (15, 17, 23)),
    "back": ((-1.17, 2.65, 5.82), 0.5, (7, 7, 6)),
    "sun": ((11.66, -6.63, 25.82), 3.0, (15, 15, 16)),
}
LAMP_JITTER = 1.0


def start(variant: str) -> None:
    """Chooses how Mitsuba computes. Call this before `render`."""
    if "mi" not in globals():
        raise InputError('rendering needs Mitsuba and OpenCV: pip install ".[render]"')
    try:
        mi.set_variant(variant)
    except (AttributeError, ImportError) as error:
        raise InputError(f"Mitsuba's variant {variant} is not available: {error}") from None
    mi.set_log_level(mi.LogLevel.Error)


def render(
    record: Mapping[str, Any], camera: np.ndarray, rng: np.random.Generator, samples: int
) -> np.ndarray:
    """Path-traces a scene with `samples` rays for each pixel. uint8 [height, width, 3]"""
    scene = mi.load_dict(describe(record, camera, rng))
    seed: Any = int(rng.integers(1 << 31))
    return _develop(np.array(mi.render(scene, spp=samples, seed=seed)))


def _develop(radiance: np.ndarray) -> np.ndarray:
    """Removes the noise that few samples leave, and encodes as sRGB."""
    # A lone bright pixel is a caustic that was hit by chance. Highlights are wider.
    linear = np.minimum(radiance, 1.3 * cv2.medianBlur(radiance, 3)).clip(0, 1)
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    pixels = (255 * encoded).round().astype(np.uint8)
    pixels = cv2.fastNlMeansDenoising(pixels, None, 8, 5, 11)
    return np.asarray(cv2.GaussianBlur(pixels, (3, 3), 0.45))


def describe(
    record: Mapping[str, Any], camera: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    """The scene in Mitsuba's terms, with jittered lamps."""
    transform = mi.ScalarTransform4f
    description: dict[str, Any] = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 3},
        "sensor": {
            "type": "perspective",
            "fov": math.degrees(2 * math.atan(geometry.WIDTH / 2 / geometry.FOCAL_LENGTH)),
            "to_world": transform().look_at(camera.tolist(), [0, 0, 0], [0, 0, 1]),
            "sampler": {"type": "multijitter"},
            "film": {
                "type": "hdrfilm",
                "width": geometry.WIDTH,
                "height": geometry.HEIGHT,
                "rfilter": {"type": "box"},
            },
        },
        "floor": {
            "type": "rectangle",
            "to_world": transform().scale(25),
            "bsdf": {"type": "diffuse", "reflectance": 0.8},
        },
    }
    for name, (position, size, radiance) in LAMPS.items():
        jitter = rng.uniform(-LAMP_JITTER, LAMP_JITTER, 3)
        facing = transform().look_at((position + jitter).tolist(), jitter.tolist(), [0, 0, 1])
        description[name] = _lamp(name, np.array(facing.scale(size).matrix), radiance)
    scene, solids = Scene.from_record(record), geometry.read_solids(record)
    for material in ("rubber", "metal"):
        chosen = [i for i in range(len(scene)) if scene.attribute(i, "material") == material]
        colors = [np.array(COLORS[scene.attribute(i, "color")]) / 255 for i in chosen]
        if chosen:
            description[material] = _mesh(material, [solids[i] for i in chosen], colors)
    return description


def _lamp(name: str, to_world: np.ndarray, radiance: Sequence[float]) -> Any:
    """A square. As a "rectangle", its position would be compiled into the kernel."""
    corners = np.array([[-1, -1, 0, 1], [1, -1, 0, 1], [1, 1, 0, 1], [-1, 1, 0, 1]]) @ to_world.T
    properties = mi.Properties()
    properties["emitter"] = mi.load_dict(
        {"type": "area", "radiance": {"type": "rgb", "value": radiance}}
    )
    mesh = mi.Mesh(name, 4, 2, properties)
    _shape(mesh, corners[:, :3], np.array([[0, 1, 2], [0, 2, 3]]))
    return mesh


def _shape(mesh: Any, points: np.ndarray, faces: np.ndarray) -> Any:
    """Fills a mesh in, and returns its buffers."""
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = points.astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers.update()
    return buffers


def _mesh(material: str, solids: Sequence[Solid], colors: Sequence[np.ndarray]) -> Any:
    """One mesh for all objects of a material, so that every scene reuses a compiled kernel."""
    points, normals, tints, faces = (list[np.ndarray]() for _ in range(4))
    for solid, color in zip(solids, colors, strict=True):
        grid, directions = geometry.unit_surface(solid.shape)
        faces.append(_triangles(solid.shape) + sum(map(len, points)))
        points.append(solid.place(grid.reshape(-1, 3)))
        normals.append(solid.turn(directions.reshape(-1, 3)))
        tints.append(np.broadcast_to(color, points[-1].shape))
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(_surface(material))
    mesh = mi.Mesh(material, sum(map(len, points)), sum(map(len, faces)), properties, True)
    mesh.add_attribute("vertex_color", 3, np.concatenate(tints).ravel().tolist())
    buffers = _shape(mesh, np.concatenate(points), np.concatenate(faces))
    # Updating the positions has replaced the normals by smoothed ones.
    buffers["vertex_normals"] = np.concatenate(normals).astype(np.float32).ravel()
    buffers.update()
    return mesh


def _surface(material: str) -> dict[str, Any]:
    color = {"type": "mesh_attribute", "name": "vertex_color"}
    if material == "rubber":
        matte = {"type": "diffuse", "reflectance": color}
        return _blend(matte, _mirror(0.6, 1.0), 0.06)
    return _blend(_mirror(0.04, color), _mirror(0.25, color), 0.5)


def _mirror(roughness: float, color: Any) -> dict[str, Any]:
    return {
        "type": "roughconductor",
        "distribution": "ggx",
        "alpha": roughness,
        "specular_reflectance": color,
    }


def _blend(first: dict[str, Any], second: dict[str, Any], share: float) -> dict[str, Any]:
    return {"type": "blendbsdf", "weight": share, "first": first, "second": second}


@functools.cache
def _triangles(shape: str) -> np.ndarray:
    """The triangles of `geometry.unit_surface` that have an area. [triangles, 3]"""
    grid = geometry.unit_surface(shape)[0]
    index = np.arange(grid[..., 0].size).reshape(grid.shape[:2])
    beside = np.roll(index, -1, axis=1)
    halves = [(index[:-1], index[1:], beside[1:]), (index[:-1], beside[1:], beside[:-1])]
    faces = np.concatenate([np.stack(half, axis=-1).reshape(-1, 3) for half in halves])
    a, b, c = grid.reshape(-1, 3)[faces.T]
    return faces[np.linalg.norm(np.cross(b - a, c - a), axis=1) > 1e-9]
