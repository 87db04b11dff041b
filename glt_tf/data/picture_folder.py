"""Finds pictures in a folder, and makes it a source of objects for questions."""

import logging
import re
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.files import open_text
from glt_tf.data.objects import Objects

SUFFIXES = (".png", ".jpg", ".jpeg")
_MAX_INDEX = 10_000_000  # A larger number in a name is more likely a date.
_NUMBER = re.compile(r"[0-9]+$")
_log = logging.getLogger("glt_tf.detection")


def read_names(path: str | Path | None) -> frozenset[str]:
    """The stems of the file names in a list with one on each line."""
    if not path:
        return frozenset()
    with open_text(Path(path).expanduser()) as lines:
        names = frozenset(stem_of(line) for line in lines if line.strip())
    if not names:
        raise InputError(f"{path}: lists no images")
    return names


def stem_of(name: str) -> str:
    """Without folders or suffix, so that a JPEG copy is found under its PNG's name."""
    return Path(name.strip().strip('"').replace("\\", "/")).stem


class ImageFolder:
    """The pictures in and under a folder, in the order of their paths. `exclude` holds stems."""

    def __init__(self, path: Path, exclude: Collection[str] = ()) -> None:
        if not path.is_dir():
            raise InputError(f"{path}: {'is a file, not a' if path.exists() else 'no such'} folder")
        self.path = path
        found = [f for f in path.rglob("[!.]*") if f.suffix.lower() in SUFFIXES and not f.is_dir()]
        self.files = sorted(file for file in found if file.stem not in exclude)
        if exclude:  # A list that matches nothing should not pass unnoticed.
            _log.info(
                "%s: excluded %d of %d images", path, len(found) - len(self.files), len(found)
            )
        if not self.files:
            raise InputError(f"{path}: the folder holds no PNG or JPEG images")

    @cached_property
    def indices(self) -> list[int]:
        """Each file's `image_index`: the number that ends its name, or else its place in order."""
        numbers = [_number(file) for file in self.files]
        usable = len(set(numbers)) == len(numbers) and min(numbers) >= 0
        return numbers if usable else list(range(len(self.files)))

    def find(self, image_index: int, image_filename: str | None = None) -> Path:
        """By name if there is one, and else by the number that ends the name."""
        key = stem_of(image_filename) if image_filename else image_index
        found = self._by_key.get(key, [])
        if len(found) > 1 and image_filename:
            found = [file for file in found if file.name == Path(image_filename).name] or found
        wanted = image_filename or f"image_index {image_index}"
        if len(found) != 1:
            raise InputError(f"{self.path} has {len(found) or 'no'} images for {wanted}")
        return found[0]

    @cached_property
    def _by_key(self) -> dict[str | int, list[Path]]:
        by_key: dict[str | int, list[Path]] = {}
        numbered = all(_number(file) >= 0 for file in self.files)
        for file, index in zip(self.files, self.indices, strict=True):
            for key in (file.stem, _number(file) if numbered else index):
                by_key.setdefault(key, []).append(file)
        return by_key


def _number(file: Path) -> int:
    found = _NUMBER.search(file.stem)
    return int(found[0]) if found and int(found[0]) < _MAX_INDEX else -1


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
