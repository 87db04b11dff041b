"""Pictures in every format, with no model."""

import io

import numpy as np
import pytest
from PIL import Image

from glt_tf.core.errors import InputError
from glt_tf.data.picture_folder import ImageFolder
from glt_tf.data.pictures import decode_image, picture_bytes, read_image

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
GREY = np.arange(0, 256, 5, np.uint8).reshape(4, 13)
SUFFIXES = ["webp", "TIF", "bmp", "gif", "ppm", "tga", "jp2"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_format_is_found_read_and_sent_as_png(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(PIXELS).save(path, lossless=True)
    for other in ("features.h5", "notes.pdf", "figure.eps"):
        (tmp_path / other).touch()
    assert ImageFolder(tmp_path).files == ImageFolder(path).files == [path]
    np.testing.assert_array_equal(read_image(path), PIXELS)
    sent = Image.open(io.BytesIO(picture_bytes(path)), formats=["PNG"])
    np.testing.assert_array_equal(sent, PIXELS)


def test_png_and_jpeg_files_are_sent_as_they_are(tmp_path):
    for path in (tmp_path / "a.png", tmp_path / "a.jpg"):
        Image.fromarray(PIXELS).save(path)
        assert picture_bytes(str(path)) == path.read_bytes()
    for picture in (PIXELS, Image.fromarray(PIXELS)):
        np.testing.assert_array_equal(Image.open(io.BytesIO(picture_bytes(picture))), PIXELS)
    with pytest.raises(InputError, match="no such file"):
        picture_bytes(tmp_path / "gone.png")


@pytest.mark.parametrize("suffix", ["webp", "tiff"])
def test_other_formats_are_upright_too(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}"), PIXELS)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("<u2", 257), (">u2", 257), ("i4", 1), ("i4", 257), ("f4", 1), ("f4", 1 / 255)],
)
def test_deep_grey_keeps_its_shades(tmp_path, dtype, scale):
    Image.fromarray((GREY * float(scale)).astype(dtype)).save(tmp_path / "a.tiff")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tiff")[..., 0], GREY)


def test_postscript_and_huge_pictures_are_refused_unread(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png", "EPS")
    with pytest.raises(InputError, match="not a PNG"):
        read_image(tmp_path / "a.png")
    with pytest.raises(InputError, match="50 megapixels"):
        decode_image(io.BytesIO(b"P6 8000 6251 255 "), "header")


@pytest.mark.parametrize("name", ["WEBP", "TIFF", "BMP", "GIF", "QOI"])
def test_half_a_file_is_an_input_error(name):
    Image.fromarray(PIXELS).save(whole := io.BytesIO(), name)
    with pytest.raises(InputError, match="half"):
        decode_image(io.BytesIO(whole.getvalue()[: whole.tell() // 2]), "half")
