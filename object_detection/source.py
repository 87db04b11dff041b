"""A folder of pictures as a source of objects for questions."""

import logging
from collections.abc import Callable
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.data.objects import Objects
from object_detection.images import ImageFolder

_log = logging.getLogger("glt_tf.detection")


class ImageSource:
    """See `glt_tf.data.sources.ObjectSource`. Each picture is detected once, when first asked for.

    Args:
        path: The folder.
        detect: From a picture's file to its objects.
        kind: Of those objects.
        size: The length of one object's vector.
    """

    def __init__(self, path: Path, detect: Callable[[Path], Objects], kind: str, size: int) -> None:
        self.path, self.kind, self.size = path, kind, size
        self.folder = ImageFolder(path)
        self._detect = detect
        self._found: dict[Path, Objects | str] = {}  # or why the file cannot be read

    def objects(self, image_index: int, image_filename: str | None = None) -> Objects:
        file = self.folder.find(image_index, image_filename)
        if file not in self._found:
            try:
                self._found[file] = detected = self._detect(file)
                warn_if_empty(file, detected)
            except InputError as error:
                self._found[file] = str(error)
        found = self._found[file]
        if isinstance(found, str):
            raise InputError(found)
        return found


def warn_if_empty(file: Path, found: Objects) -> None:
    if not found.count:
        _log.warning("%s: no objects were found in the picture", file)
