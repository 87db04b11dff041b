"""Reads a picture, from a file or from memory."""

import os
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from glt_tf.core.errors import InputError
from glt_tf.core.reading import require_file

MAX_PIXELS = 50_000_000
LONGEST_SIDE = 2048  # A server shrinks a larger picture as soon as it is decoded.
FLOOR = 120  # the grey that shows through transparency and fills margins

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
    return decode_image(path, path)


def decode_image(file: Path | BinaryIO, path: object, shrink: bool = False) -> np.ndarray:
    """As `read_image`. `path` is for messages, and `shrink` brings it within `LONGEST_SIDE`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(file, formats=("PNG", "JPEG")) as image:
                if shrink and image.width * image.height <= MAX_PIXELS:
                    # Any other filter first copies a picture with transparency at its full size.
                    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.NEAREST)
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
