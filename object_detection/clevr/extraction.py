"""Streams a folder of pictures into a feature file in the paper's HDF5 layout."""

import logging
from pathlib import Path

import h5py
import numpy as np

from glt_tf.core.files import atomic_path
from glt_tf.data.detections import BOX_SIZE, Detections
from glt_tf.data.objects import SCENE_GRAPH
from glt_tf.data.picture_folder import ImageFolder, warn_if_empty
from glt_tf.tasks.clevr import features
from glt_tf.tasks.clevr.detected import read_detections
from object_detection.detector import Detector
from object_detection.parts import Extraction

_log = logging.getLogger("glt_tf.detection")


class FeatureExtraction(Extraction):
    suffix = ".npz"  # HDF5 survives neither a crash nor two writers.

    def __init__(self, detector: Detector, folder: ImageFolder, output: Path, kind: str) -> None:
        super().__init__(detector, folder, output, kind)
        self.kind = kind

    def _wrote_output(self) -> bool:
        if not (self.output.is_file() and h5py.is_hdf5(self.output)):
            return False
        with h5py.File(self.output, "r") as file:
            return file.attrs.get("job") == self.job

    def _object_bytes(self) -> int:
        return 4 * self.detector.size(self.kind)

    def _write_part(self, path: Path, found: dict[Path, Detections | None]) -> None:
        shape = len(found), self.detector.max_objects, self.detector.size(self.kind)
        rows, status = np.zeros(shape, np.float32), np.full(shape[0], features.UNREADABLE, np.int8)
        for index, (file, seen) in enumerate(found.items()):
            if seen:
                solids = read_detections(seen)
                rows[index, : solids.count], status[index] = solids.matrix(), features.PRESENT
                warn_if_empty(file, solids)
                for warning in solids.warnings:
                    _log.warning("%s: %s", file, warning)
        box = 2 if self.kind == SCENE_GRAPH else BOX_SIZE
        with atomic_path(path) as partial:
            np.savez(partial, features=rows[..., :-box], boxes=rows[..., -box:], status=status)

    def _join(self, parts: list[Path]) -> None:
        """Rows that no picture has are never written, and take no space."""
        folder, start = self.folder, 0
        count = max(folder.indices) + 1
        with atomic_path(self.output) as partial, h5py.File(partial, "w") as file:
            file.attrs.update({"job": self.job, features.KIND: self.kind})
            names = file.create_dataset(features.NAMES, (count,), h5py.string_dtype(), chunks=True)
            for path in parts:
                with np.load(path, allow_pickle=False) as stored:
                    part = dict(stored)
                indices = np.array(folder.indices[start : start + len(part["status"])])
                order = np.argsort(indices)  # HDF5 takes rows in rising order.
                files = (folder.files[start + i].relative_to(folder.path) for i in order)
                names[indices[order]] = [x.as_posix().encode(errors="replace") for x in files]
                for name, values in part.items():
                    shape = values.shape[1:]
                    chunks = (1, *shape) if shape else True
                    table = file.require_dataset(name, (count, *shape), values.dtype, chunks=chunks)
                    table[indices[order]] = values[order]
                start += len(indices)
