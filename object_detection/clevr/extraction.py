"""Streams a folder of pictures into a feature file in the paper's HDF5 layout.

HDF5 survives neither a crash nor two writers. So results go into small complete parts beside the
output, and whichever process finishes the last part joins them.
"""

import concurrent.futures
import contextlib
import logging
import shutil
from pathlib import Path

import filelock
import h5py
import numpy as np
import tqdm

from glt_tf.core.errors import InputError
from glt_tf.core.files import announce_space, atomic_path
from glt_tf.core.runtime import available_cores
from glt_tf.data import objects
from glt_tf.data.detections import BOX_SIZE
from glt_tf.data.picture_folder import ImageFolder, warn_if_empty
from glt_tf.tasks.clevr import features
from glt_tf.tasks.clevr.detected import read_detections
from object_detection import parts
from object_detection.detector import Detector

_log = logging.getLogger("glt_tf.detection")


def extract(
    detector: Detector,
    folder: ImageFolder,
    output: Path,
    kind: str = objects.REGION_FEATURES,
    shard: tuple[int, int] = (0, 1),
) -> bool:
    """Does this shard's missing parts. Returns whether `output` is complete."""
    job = parts.job_of(detector, folder, kind)
    if _is_complete(output, job):
        return True
    paths, todo = parts.plan_parts(folder, output, f"{job}-{{}}.npz", shard)
    # The parts stay until the file is whole.
    size = 4 * detector.max_objects * detector.size(kind)
    announce_space(output, size * (len(folder.files) + sum(map(len, todo.values()))))
    _write_parts(detector, kind, todo)
    with filelock.FileLock(output.with_name(f".{output.name}.lock")):
        if not output.exists() and all(path.exists() for path in paths):
            _join(paths, folder, output, {"job": job, features.KIND: kind})
            shutil.rmtree(paths[0].parent)
    return output.exists()


def is_begun(detector: Detector, folder: ImageFolder, output: Path, kind: str) -> bool:
    """Whether this detector has written `output`, or a part of it."""
    job = parts.job_of(detector, folder, kind)
    with contextlib.suppress(InputError):
        begun = output.with_name(f"{output.name}.parts")
        return _is_complete(output, job) or any(begun.glob(f"{job}-*"))
    return False


def _is_complete(output: Path, job: str) -> bool:
    if not output.exists():
        return False
    if output.is_file() and h5py.is_hdf5(output):
        with h5py.File(output, "r") as file:
            if file.attrs.get("job") == job:
                return True
    raise InputError(f"{output}: exists already, and holds something else; choose another --output")


def _write_parts(detector: Detector, kind: str, todo: dict[Path, list[Path]]) -> None:
    def detect(file: Path) -> objects.Objects | None:
        try:
            found = read_detections(detector.see(file, kind))
        except InputError as error:
            _log.warning("%s", error)
            return None
        warn_if_empty(file, found)
        for warning in found.warnings:
            _log.warning("%s: %s", file, warning)
        return found

    if todo:
        _ = detector.outputs  # A damaged detector is not an unreadable picture.
    box_size = 2 if kind == objects.SCENE_GRAPH else BOX_SIZE
    bar = tqdm.tqdm(total=sum(map(len, todo.values())), unit=" images", delay=2, disable=None)
    with bar, concurrent.futures.ThreadPoolExecutor(min(available_cores(), 8)) as pool:
        for path, files in todo.items():
            rows = np.zeros((len(files), detector.max_objects, detector.size(kind)), np.float32)
            status = np.full(len(files), features.UNREADABLE, np.int8)
            for index, found in enumerate(pool.map(detect, files)):
                if found is not None:
                    rows[index, : found.count], status[index] = found.matrix(), features.PRESENT
                bar.update()
            with atomic_path(path) as partial:
                np.savez(
                    partial,
                    features=rows[..., :-box_size],
                    boxes=rows[..., -box_size:],
                    status=status,
                )


def _join(paths: list[Path], folder: ImageFolder, output: Path, attributes: dict[str, str]) -> None:
    """Rows that no picture has are never written, and take no space."""
    count = max(folder.indices) + 1
    with atomic_path(output) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(attributes)
        names = file.create_dataset(features.NAMES, (count,), h5py.string_dtype(), chunks=True)
        for number, path in enumerate(paths):
            span = slice(number * parts.PART_SIZE, (number + 1) * parts.PART_SIZE)
            order = np.argsort(folder.indices[span])
            rows = np.array(folder.indices[span])[order]
            files = (folder.files[span][i].relative_to(folder.path) for i in order)
            names[rows] = [file.as_posix().encode(errors="replace") for file in files]
            with np.load(path, allow_pickle=False) as part:
                for name, values in part.items():
                    shape = values.shape[1:]
                    chunks = (1, *shape) if shape else True
                    table = file.require_dataset(name, (count, *shape), values.dtype, chunks=chunks)
                    table[rows] = values[order]
