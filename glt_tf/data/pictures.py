"""Reads a picture, from a file or from memory."""

import contextlib
import hashlib
import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from glt_tf.core.errors import InputError
from glt_tf.core.reading import require_file

MAX_PIXELS = 50_000_000
LONGEST_SIDE = 2048  # A server shrinks a larger picture as soon as it is decoded.
FLOOR = 120  # the grey that shows through transparency and fills margins

_SERVED = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")  # how PNG and JPEG files begin
_REFUSED_FORMATS = {
    "EPS",  # runs Ghostscript
    *("BLP", "ICNS", "ICO", "IPTC"),  # wrap other files, whose size is not checked first
    *("BUFR", "GRIB", "HDF5", "MPEG", "WMF"),  # Pillow knows these, but has no decoder.
}

Picture = str | os.PathLike | Image.Image | np.ndarray


class Known(NamedTuple):
    """A picture, with a digest of its content."""

    digest: bytes
    picture: Picture

    @classmethod
    def of(cls, picture: Picture) -> "Known":
        if isinstance(picture, str | os.PathLike):
            require_file(path := Path(picture).expanduser())
            with path.open("rb") as file:
                return cls(hashlib.file_digest(file, "sha256").digest(), picture)
        pixels = np.ascontiguousarray(read_picture(picture))
        return cls(hashlib.sha256(pixels.data).digest() + b"%d" % len(pixels), pixels)


def picture_formats() -> list[str]:
    """Pillow's names for the formats that are read, with those of any imported plugin."""
    Image.preinit()  # The common formats are tried first.
    Image.init()
    return [name for name in Image.ID if name not in _REFUSED_FORMATS]


def picture_suffixes() -> set[str]:
    """Of those formats' files, such as ".webp"."""
    formats = picture_formats()
    return {suffix for suffix, name in Image.registered_extensions().items() if name in formats}


def picture_bytes(picture: Picture) -> bytes:
    """What an export's graph can decode: a PNG or JPEG file's own bytes, or else a PNG."""
    if isinstance(picture, str | os.PathLike):
        require_file(path := Path(picture).expanduser())
        with path.open("rb") as file:
            if (start := file.read(8)).startswith(_SERVED):
                return start + file.read()
    Image.fromarray(read_picture(picture)).save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return encoded.getvalue()


def read_picture(picture: Picture) -> np.ndarray:
    """From a file's name, a Pillow image, or an array such as `read_image` gives."""
    if isinstance(picture, np.ndarray):
        has_pixels = picture.ndim >= 2 and picture.shape[2:] in ((), (3,), (4,))
        if picture.dtype != np.uint8 or not has_pixels:
            raise InputError("a picture as an array must be uint8 [height, width, 3]")
        picture = Image.fromarray(picture)
    if isinstance(picture, Image.Image):
        return as_rgb(picture)
    return read_image(Path(picture).expanduser())


def within_longest_side(pixels: np.ndarray) -> np.ndarray:
    """Shrunk by a whole factor, as in an export, so that later steps need little memory."""
    factor = (max(pixels.shape[:2]) - 1) // LONGEST_SIDE + 1
    return np.asarray(Image.fromarray(pixels).reduce(factor)) if factor > 1 else pixels


def read_image(path: Path) -> np.ndarray:
    """The picture upright, as RGB. Of several frames, the first. uint8 [height, width, 3]"""
    require_file(path)
    return decode_image(path, path)


def decode_image(file: Path | BinaryIO, path: object, shrink: bool = False) -> np.ndarray:
    """As `read_image`. `path` is for messages, and `shrink` brings it within `LONGEST_SIDE`."""
    with open_image(file, path) as image:
        if shrink:  # Any other filter first copies a picture with transparency at its full size.
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.NEAREST)
        return as_rgb(image)


@contextlib.contextmanager
def open_image(file: Path | BinaryIO, path: object) -> Iterator[Image.Image]:
    """A picture within the limit, not yet decoded. A failure to decode it is an `InputError`."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(file, formats=picture_formats()) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(
            f"{path}: not a PNG, JPEG, WebP, TIFF or other picture that can be read"
        ) from None
    except Exception as error:  # Each of Pillow's decoders fails in its own way.
        raise InputError(f"{path}: the image cannot be read: {error}") from None


def as_rgb(image: Image.Image) -> np.ndarray:
    """See `read_image`."""
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise InputError(f"a picture must have from 1 to {MAX_PIXELS:,} pixels")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # deep grey, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):  # These state no range, so take the least that about fits.
        grey = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        white = next((x for x in (1, 255, 65535) if grey.max() < 2 * x), grey.max())
        image = Image.fromarray((grey * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    floor = Image.new("RGBA", image.size, (FLOOR, FLOOR, FLOOR, 255))
    return np.asarray(Image.alpha_composite(floor, image.convert("RGBA")).convert("RGB"))
