"""Reads pictures, and finds them in a folder."""

import logging
import os
import re
import warnings
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from glt_tf.core.errors import InputError
from glt_tf.core.files import atomic_path, open_text, require_file

MAX_PIXELS = 50_000_000
SUFFIXES = (".png", ".jpg", ".jpeg")
FLOOR = 120  # the grey of CLEVR's floor, which shows through transparency and fills margins
_MAX_INDEX = 10_000_000  # A larger number in a name is more likely a date.
_NUMBER = re.compile(r"[0-9]+$")
_log = logging.getLogger("glt_tf.detection")

Picture = str | os.PathLike | Image.Image | np.ndarray


def read_picture(picture: Picture) -> np.ndarray:
    """From a file's name, a Pillow image, or an array such as `read_image` gives."""
    if isinstance(picture, np.ndarray):
        if (
            picture.dtype != np.uint8
            or picture.shape[2:] not in ((), (3,), (4,))
            or picture.ndim < 2
        ):
            raise InputError("a picture as an array must be uint8 [height, width, 3]")
        picture = Image.fromarray(picture)
    if isinstance(picture, Image.Image):
        return as_rgb(picture)
    return read_image(Path(picture).expanduser())


def read_image(path: Path) -> np.ndarray:
    """The picture upright, as RGB. uint8 [height, width, 3]"""
    require_file(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path, formats=("PNG", "JPEG")) as image:
                return as_rgb(image)
    except (Image.DecompressionBombError, InputError):
        raise InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not a PNG or JPEG image") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: the image cannot be read: {error}") from None


def as_rgb(image: Image.Image) -> np.ndarray:
    """See `read_image`."""
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise InputError(f"a picture must have from 1 to {MAX_PIXELS:,} pixels")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    floor = Image.new("RGBA", image.size, (FLOOR, FLOOR, FLOOR, 255))
    return np.asarray(Image.alpha_composite(floor, image.convert("RGBA")).convert("RGB"))


def draw_boxes(source: Path, boxes: Mapping[str, np.ndarray], target: Path) -> None:
    """Saves a picture with `boxes` [n, 4] outlined in the colours that name them."""
    image = Image.fromarray(read_image(source))
    for color, fractions in boxes.items():
        for box in fractions[:, [1, 0, 3, 2]] * (image.size * 2):
            ImageDraw.Draw(image).rectangle(box.tolist(), outline=color)
    with atomic_path(target) as partial:
        image.save(partial)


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
    """The pictures in a folder and its subfolders, in the order of their paths.

    Args:
        path: The folder.
        exclude: The stems of pictures to leave out.
    """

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
