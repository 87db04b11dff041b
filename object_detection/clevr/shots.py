"""Chooses what to draw and from where, and writes the folder of images and their scenes."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tqdm
from PIL import Image, ImageDraw
from scipy import spatial

from glt_tf.core.errors import InputError
from glt_tf.core.files import announce_space, atomic_path, json_list, reading_own_output
from glt_tf.data.formats.records import read_image_index, read_records
from glt_tf.tasks.clevr.generator.scenes import MIN_SCENES, sample_scenes
from object_detection.clevr import geometry, studio

SCENES_FILE, IMAGES_FOLDER = "scenes.json", "images"
MIN_VISIBLE_PIXELS = 150  # CLEVR, too, lays a scene out again when an object is nearly hidden.
HIDDEN = 0.55  # An object counts as hidden if less than this share of it shows.
IMAGE_BYTES = 90_000  # about, with its scene

Record = dict[str, Any]


def new_scenes(count: int, seed: int, hidden_share: float = 0.0) -> Iterator[Record]:
    """Random scenes in which every object can be seen. More of them begin with the same ones.

    At least `hidden_share` of them have a small object that is largely behind another.
    """
    rng = np.random.default_rng([seed, 0])
    batches = (sample_scenes(rng, MIN_SCENES, full_cubes=True) for _ in itertools.count())
    shots = (_framed(batch.record(row), rng) for batch in batches for row in range(len(batch)))
    visible = (shot for shot in shots if visible_pixels(shot).min() >= MIN_VISIBLE_PIXELS)
    for index in range(count):
        must_hide = int((index + 1) * hidden_share) > int(index * hidden_share)
        shot = next(x for x in visible if not must_hide or _hides_a_small_object(x))
        yield {"image_index": index, "image_filename": _default_name(index), **shot}


def given_scenes(path: Path, seed: int) -> Iterator[Record]:
    """A file's scenes, each under a new camera."""
    rng, names = np.random.default_rng([seed, 0]), set()
    for place, fields, problem in read_records(path, "scene", marker="objects"):
        try:
            if problem:
                raise InputError(problem)
            index = read_image_index(fields)
            name = Path(str(fields.get("image_filename") or _default_name(index))).stem + ".png"
            if name in names:
                raise InputError(f"an earlier scene is called {name} too")
            names.add(name)
            yield _framed({**fields, "image_index": index, "image_filename": name}, rng)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def write_folder(
    folder: Path, scenes: Iterable[Record], seed: int, samples: int, shard: tuple[int, int]
) -> int:
    """Writes the scenes, then draws this shard's missing images. Returns how many it drew."""
    _write_scenes(folder, scenes, seed)
    records = (record.fields for record in read_records(folder / SCENES_FILE, "scene", "objects"))
    todo = [
        record
        for record in itertools.islice(records, shard[0], None, shard[1])
        if not (folder / IMAGES_FOLDER / record["image_filename"]).exists()
    ]
    announce_space(folder, IMAGE_BYTES * len(todo))
    for record in tqdm.tqdm(todo, unit=" images", mininterval=2):
        rng = np.random.default_rng([seed, 1, record["image_index"]])
        pixels = studio.render(record, np.array(record["camera"]), rng, samples)
        with atomic_path(folder / IMAGES_FOLDER / record["image_filename"]) as partial:
            Image.fromarray(pixels).save(partial)
    return len(todo)


def visible_pixels(record: Record) -> np.ndarray:
    """How much of each object is in the picture and not behind another. [objects]"""
    canvas = Image.new("L", (geometry.WIDTH, geometry.HEIGHT))
    solids, camera = geometry.read_solids(record), np.array(record["camera"])
    distances = [np.linalg.norm((solid.center - camera)[:2]) for solid in solids]
    for index in np.argsort(distances)[::-1].tolist():
        points = geometry.outline(solids[index], camera)
        hull = points[spatial.ConvexHull(points).vertices]
        ImageDraw.Draw(canvas).polygon(hull.ravel().tolist(), fill=index + 1)
    return np.array(canvas.histogram()[1 : len(solids) + 1])


def _hides_a_small_object(record: Record) -> bool:
    for item, seen in zip(record["objects"], visible_pixels(record), strict=True):
        alone = record | {"objects": [item]}
        if item["size"] == "small" and seen < HIDDEN * visible_pixels(alone)[0]:
            return True
    return False


def _framed(record: Record, rng: np.random.Generator) -> Record:
    """Adds a jittered camera, and the `pixel_coords` that it gives."""
    camera = geometry.CAMERA_POSITION + rng.uniform(-1, 1, 3) * geometry.CAMERA_JITTER
    seen = [geometry.project(solid.center, camera) for solid in geometry.read_solids(record)]
    objects = [
        {**item, "pixel_coords": [round(x), round(y), depth]}
        for item, (x, y, depth) in zip(record["objects"], np.array(seen).tolist(), strict=True)
    ]
    return {**record, "objects": objects, "camera": camera.tolist()}


def _write_scenes(folder: Path, scenes: Iterable[Record], seed: int) -> None:
    """An existing list may only be continued, so that it stays true of the images beside it."""
    path = folder / SCENES_FILE
    if not path.exists() and any((folder / IMAGES_FOLDER).glob("*")):
        raise InputError(f"{folder}: holds other images; choose another --output_dir")
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"):  # Shards start together.
        stored = read_records(path, "scene", "objects") if path.exists() else ()
        info = {"generator": "glt_tf", "seed": seed}
        with json_list(path, "scenes", info) as listed, reading_own_output():
            for old, new in itertools.zip_longest(stored, scenes):
                if old and new and old.fields != new:
                    raise InputError(f"{path}: holds other scenes; choose another --output_dir")
                listed.add(new or old.fields)


def _default_name(index: int) -> str:
    return f"CLEVR_rendered_{index:06d}.png"
