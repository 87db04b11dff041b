"""Pictures with the boxes and attributes that their scene graphs give them."""

import dataclasses
import logging
from collections.abc import Collection
from pathlib import Path

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.identity import read_identity, read_scene_records
from glt_tf.data.picture_folder import ImageFolder
from glt_tf.tasks.clevr.scenes import Scene
from object_detection.clevr import geometry

_log = logging.getLogger("glt_tf.detection")


@dataclasses.dataclass(frozen=True)
class Labelled:
    path: Path
    scene: Scene
    boxes: np.ndarray  # [objects, 4], as `geometry.derive_boxes` gives them


def read_labelled(
    images: Path, scenes: Path, exclude: Collection[str] = (), only: Collection[str] = ()
) -> list[Labelled]:
    """The scenes whose pictures are in the folder. `exclude` and `only` hold file stems."""
    folder, found, faults = ImageFolder(images, exclude), [], []
    doubts: list[str] = []
    for place, fields, _ in read_scene_records(scenes):
        try:
            match = folder.catalog.find(*read_identity(fields).values())
        except InputError:
            continue
        path = folder.files[match.place]
        doubts += match.warnings
        try:
            if not only or path.stem in only:
                found.append(
                    Labelled(path, Scene.from_record(fields), geometry.derive_boxes(fields))
                )
        except InputError as error:
            faults.append(f"{place}: {error}")
    if not found:
        raise InputError(faults[0] if faults else f"{scenes}: no scene has its picture in {images}")
    if doubts:
        _log.warning("%d scenes may have the wrong picture. %s", len(doubts), doubts[0])
    if faults:
        _log.warning("Left out %d unusable scenes. The first: %s", len(faults), faults[0])
    return found
