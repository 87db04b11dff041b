"""Reads the paper's feature files: HDF5 with zero-padded `features` and `boxes`."""

from pathlib import Path

import h5py
import numpy as np

from glt_tf.data import objects
from glt_tf.data.objects import Objects
from glt_tf.errors import InputError
from glt_tf.files import require_file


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

    def _dataset(self, name: str) -> h5py.Dataset:
        found = self._file.get(name)
        if not isinstance(found, h5py.Dataset) or found.ndim != 3 or found.dtype.kind not in "fiu":
            raise InputError(f'{self.path}: needs numbers "{name}" shaped [images, objects, size]')
        return found

    def objects(self, image_index: int, image_filename: str | None = None) -> Objects:
        """The file names no images, so `image_filename` cannot be checked."""
        images = len(self._features)
        if not 0 <= image_index < images:
            raise InputError(f"{self.path} has {images} images, so no image_index {image_index}")
        try:
            features = self._features[image_index].astype(np.float32)
            boxes = self._boxes[image_index].astype(np.float32)
            present = features.any(axis=1) | boxes.any(axis=1)
            return Objects(features[present], boxes[present])
        except (InputError, OSError) as error:
            raise InputError(f"{self.path}, image {image_index}: {error}") from None
