"""Reads the paper's feature files: HDF5 with zero-padded `features` and `boxes`.

Files from `object_detection.extract` also name each row's picture, and mark rows that have none.
"""

from functools import cached_property
from pathlib import Path

import h5py
import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.files import require_file
from glt_tf.data import objects
from glt_tf.data.objects import Objects
from glt_tf.tasks.clevr.scenes import describe

KIND, NAMES, STATUS = "kind", "image_filenames", "status"  # an attribute, and two data sets
ABSENT, PRESENT, UNREADABLE = range(3)


class FeatureFile:
    """Region features, read one image at a time. Row i belongs to `image_index` i."""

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
    def _rows(self) -> dict[str, int]:
        """By the picture's stem. Empty unless every picture has a name of its own."""
        if self._status is None:
            return {}
        names = self._file[NAMES].asstr(errors="replace")[:]
        rows = {Path(name).stem: row for row, name in enumerate(names) if name}
        return rows if len(rows) == np.count_nonzero(self._status) else {}

    def _dataset(self, name: str) -> h5py.Dataset:
        found = self._file.get(name)
        if not isinstance(found, h5py.Dataset) or found.ndim != 3 or found.dtype.kind not in "fiu":
            raise InputError(f'{self.path}: needs numbers "{name}" shaped [images, objects, size]')
        return found

    def objects(self, image_index: int, image_filename: str | None = None) -> Objects:
        """`image_filename` finds the row, if the file names its pictures."""
        images = len(self._features)
        if image_filename and self._rows:
            if Path(image_filename).stem not in self._rows:
                raise InputError(f"{self.path} has no image {image_filename}")
            image_index = self._rows[Path(image_filename).stem]
        if not 0 <= image_index < images:
            raise InputError(f"{self.path} has {images} images, so no image_index {image_index}")
        if self._status is not None and self._status[image_index] != PRESENT:
            cause = "was unreadable" if self._status[image_index] else "was not extracted"
            raise InputError(f"{self.path}: image {image_index} {cause}")
        try:
            features = self._features[image_index].astype(np.float32)
            boxes = self._boxes[image_index].astype(np.float32)
            present = features.any(axis=1) | boxes.any(axis=1)
            labels = describe(features[present]) if self.kind == objects.SCENE_GRAPH else ()
            return Objects(features[present], boxes[present], labels)
        except (InputError, OSError) as error:
            raise InputError(f"{self.path}, image {image_index}: {error}") from None
