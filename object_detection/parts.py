"""Divides an extraction into parts, so that it resumes and several processes can share it."""

import hashlib
import math
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.data.picture_folder import ImageFolder
from object_detection.detector import GRAPH_FILE, Detector

PART_SIZE = 64  # pictures


def job_of(detector: Detector, folder: ImageFolder, kind: str) -> str:
    """A name that changes with the pictures, the detector or the kind of result."""
    names = "\n".join(str(file.relative_to(folder.path)) for file in folder.files)
    identity = f"{kind}\n{names}".encode(errors="replace")
    return hashlib.sha256(identity + (detector.folder / GRAPH_FILE).read_bytes()).hexdigest()[:16]


def plan_parts(
    folder: ImageFolder, output: Path, name: str, shard: tuple[int, int]
) -> tuple[list[Path], dict[Path, list[Path]]]:
    """Every part, and the pictures of those that this shard has left. `name` takes a number."""
    parts = output.with_name(f"{output.name}.parts")
    paths = [parts / name.format(n) for n in range(math.ceil(len(folder.files) / PART_SIZE))]
    if set(parts.glob("[!.]*")) - set(paths):
        raise InputError(
            f"{parts}: is from other images or another detector; choose another --output"
        )
    return paths, {
        path: folder.files[number * PART_SIZE : (number + 1) * PART_SIZE]
        for number, path in enumerate(paths)
        if number % shard[1] == shard[0] and not path.exists()
    }
