"""Finds pictures in a folder, and makes it a source of objects for questions."""

import logging
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from glt_tf.core.errors import InputError
from glt_tf.core.files import note_inputs
from glt_tf.core.reading import files_under, lines_of, open_text
from glt_tf.data.identity import Catalog, Entry, Key, number_in, stem_of
from glt_tf.data.objects import Objects, Photograph

_HELD = 4000  # pictures. The objects of so many photographs take 1 GB.
_log = logging.getLogger("glt_tf.detection")


def read_names(path: str | Path | None) -> frozenset[str]:
    """The stems of the file names in a list with one on each line."""
    if not path:
        return frozenset()
    with open_text(Path(path).expanduser()) as text:
        names = frozenset(stem_of(line) for line in lines_of(text, Path(path)) if line.strip())
    if not names:
        raise InputError(f"{path}: lists no images")
    return names


class ImageFolder:
    """The pictures in and under a folder, in the order of their paths. `exclude` holds stems.

    One picture stands for a folder with it alone.
    """

    def __init__(self, path: Path, exclude: Collection[str] = ()) -> None:
        if not path.exists():
            raise InputError(f"{path}: no such folder")
        self.path, found = path.parent, [path]
        if path.is_dir():
            from glt_tf.data.pictures import picture_suffixes  # A client may lack Pillow.

            self.path, found = path, files_under(path, *picture_suffixes())
        note_inputs(*found)
        self.files = sorted(file for file in found if file.stem not in exclude)
        if exclude:  # A list that matches nothing should not pass unnoticed.
            _log.info(
                "%s: excluded %d of %d images", path, len(found) - len(self.files), len(found)
            )
        if not self.files:
            raise InputError(f"{path}: the folder holds no pictures")
        entries = [Entry(name=file.relative_to(self.path).as_posix()) for file in self.files]
        self.catalog = Catalog(path, entries, "image", by_name=True)

    @cached_property
    def indices(self) -> list[int]:
        """Each file's row in a feature file: the number that ends its name, or else its place."""
        numbers = [n for file in self.files if (n := number_in(file.name)) is not None]
        return numbers if len(set(numbers)) == len(self.files) else list(range(len(self.files)))

    def find(self, image_index: Key, image_filename: str | None = None) -> Path:
        return self.files[self.catalog.find(image_index, image_filename).place]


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

    def then(self, change: Callable[[Objects], Objects]) -> "ImageSource":
        """A source of what `change` makes of these scenes."""

        def changed(file: Path) -> Objects:
            found = self._detect(file)
            return found if found.declined or isinstance(found, Photograph) else change(found)

        return ImageSource(self.path, changed, self.kind, self.size)

    def objects(self, image_index: Key, image_filename: str | None = None) -> Objects:
        match = self.folder.catalog.find(image_index, image_filename)
        file = self.folder.files[match.place]
        if file not in self._found:
            if len(self._found) == _HELD:
                del self._found[next(iter(self._found))]
            try:
                self._found[file] = detected = self._detect(file)
                warn_if_empty(file, detected)
            except InputError as error:
                self._found[file] = str(error)
        found = self._found[file]
        if isinstance(found, str):
            raise InputError(found)
        return found.doubted(match.warnings)


def warn_if_empty(file: Path, found: Objects) -> None:
    if not (found.count or found.declined):
        _log.warning("%s: no objects were found in the picture", file)
