"""Reads the paper's feature files: HDF5 with zero-padded `features` and `boxes`.

Files from `object_detection.extract` also name each row's picture, and mark rows that have none.
"""

from functools import cached_property
from pathlib import Path

import h5py
import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.reading import require_file
from glt_tf.data import objects
from glt_tf.data.identity import Catalog, Entry, Key
from glt_tf.data.objects import Objects
from glt_tf.tasks.clevr.scenes import describe

KIND, NAMES, STATUS = "kind", "image_filenames", "status"  # an attribute, and two data sets
ABSENT, PRESENT, UNREADABLE = range(3)


class FeatureFile:
    """Region features, read one image at a time. Without names, row i has `image_index` i."""

    kind = objects.REGION_FEATURES

    def __init__(self, path: Path) -> None:
        require_file(path)
        self.path = path
        try:
            self._file = h5py.File(path, "r")
        except OSError as error:
            raise InputError(f"{path}: not a readable HDF5 file: {error}") from None
        self._features, self._boxes = self._dataset("features"), self._dataset("boxes")
        if self._features.shape[:2] != self._boxes.shape[:2]:
            raise InputError(
                f"{path}: features {self._features.shape} and boxes {self._boxes.shape} "
                "differ in images or objects"
            )
        self.size: int = self._features.shape[2] + self._boxes.shape[2]
        extracted = KIND in self._file.attrs and STATUS in self._file and NAMES in self._file
        self._status = self._file[STATUS][:] if extracted else None
        if extracted and self._file.attrs.get(KIND) == objects.SCENE_GRAPH:
            self.kind = objects.SCENE_GRAPH

    @cached_property
    def _rows(self) -> np.ndarray:
        """Those of the catalog's entries."""
        if self._status is None:
            return np.arange(len(self._features))
        return np.flatnonzero(self._status)

    @cached_property
    def _catalog(self) -> Catalog:
        if self._status is not None:
            names = self._file[NAMES].asstr(errors="replace")[:][self._rows]
            return Catalog(self.path, [Entry(name=name) for name in names], "image", by_name=True)
        split = self._file.attrs.get("split")
        split = split.decode(errors="replace") if isinstance(split, bytes) else split and str(split)
        return Catalog(self.path, [Entry(row, split=split) for row in self._rows.tolist()], "image")

    def _dataset(self, name: str) -> h5py.Dataset:
        found = self._file.get(name)
        if not isinstance(found, h5py.Dataset) or found.ndim != 3 or found.dtype.kind not in "fiu":
            raise InputError(f'{self.path}: needs numbers "{name}" shaped [images, objects, size]')
        return found

    def objects(self, image_index: Key, image_filename: str | None = None) -> Objects:
        match = self._catalog.find(image_index, image_filename)
        row = int(self._rows[match.place])
        if self._status is not None and self._status[row] != PRESENT:
            raise InputError(f"{self.path}: image {image_filename or image_index} was unreadable")
        try:
            features = self._features[row].astype(np.float32)
            boxes = self._boxes[row].astype(np.float32)
            present = features.any(axis=1) | boxes.any(axis=1)
            labels = describe(features[present]) if self.kind == objects.SCENE_GRAPH else ()
            return Objects(features[present], boxes[present], labels, warnings=match.warnings)
        except (InputError, OSError) as error:
            raise InputError(f"{self.path}, image {row}: {error}") from None
