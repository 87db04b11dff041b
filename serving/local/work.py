"""Estimates a request's work before it runs, in milliseconds of one core at H = 64."""

import io
import re
import unicodedata
import warnings

import numpy as np
from PIL import Image

from glt_tf.data.pictures import MAX_PIXELS
from glt_tf.data.tokenizer import MAX_SENTENCES, MAX_TEXT_BYTES, MAX_WORDS
from glt_tf.exporting.settings import DEFAULT_SIGNATURE
from serving.json_tensors import Tensors

_ROW, _BYTE, _WIDTH = 0.03, 3e-4, 0.3  # `_WIDTH` is one turn of the chart's loop, which rows share.
_SPLIT, _SPAN, _SPAN_OBJECT = 2e-4, 5e-4, 1.2e-4
_STORY_BYTE, _PICTURE, _PIXEL = 4e-3, 80.0, 2e-5
_SHEET_CELL = 6e-5
_WHOLE_CHART = 3.0  # how much more `explain` and `probe` do
_SENTENCE_END, _WORD = re.compile(r"[;?!.]"), re.compile(r"[^\W_]+")


def of_rows(signature: str, inputs: Tensors, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's own work, and the work that it shares with the others in its batch."""
    own, shared = np.full(rows, _ROW), np.zeros(rows)
    if "question" in inputs and inputs["question"].shape == (rows,):
        counts = inputs.get("num_objects", np.full(rows, 16 * ("image_bytes" in inputs)))
        pairs = zip(inputs["question"], np.clip(counts, 0, 64).tolist(), strict=True)
        own, shared = np.reshape([of_question(*pair) for pair in pairs], (rows, 2)).T
        own = own * (1 if signature == DEFAULT_SIGNATURE else _WHOLE_CHART)
    for name in inputs.keys() & {"story", "feedback"}:
        own = own + [of_story(len(text)) for text in inputs[name]]
    if "image_bytes" in inputs:  # One that repeats the row before it is detected once.
        pictures = inputs["image_bytes"].tolist()
        pairs = zip(pictures, [None, *pictures], strict=False)
        own = own + [of_picture(picture) if picture != last else 0 for picture, last in pairs]
    if "sheet" in inputs:
        words = np.count_nonzero(inputs["words"], axis=1)
        height = np.clip(inputs["num_rows"], 0, inputs["sheet"].shape[1])
        own, shared = own + of_sheet(words, height), 4 * _WIDTH * words
    return own, shared


def of_question(text: bytes, objects: int) -> tuple[float, float]:
    """Its own work, and the work that it could share."""
    if len(text) > MAX_TEXT_BYTES:
        return _ROW, 0
    plain = unicodedata.normalize("NFKC", text.decode(errors="replace"))
    sentences = _SENTENCE_END.split(plain)[: 2 * MAX_SENTENCES]
    lengths = [min(len(_WORD.findall(sentence)), MAX_WORDS) for sentence in sentences]
    if plain.count(".") > MAX_SENTENCES:  # Not every full stop ends a sentence.
        lengths = [MAX_WORDS] * min(MAX_SENTENCES, len(plain) // MAX_WORDS // 2 + 1)
    work = sum(n**3 / 6 * _SPLIT + n**2 / 2 * (_SPAN + objects * _SPAN_OBJECT) for n in lengths)
    return _ROW + _BYTE * len(plain) + work / 2, _WIDTH * sum(
        lengths
    ) / 2  # Stop words cost nothing.


def of_story(size: int) -> float:
    return _STORY_BYTE * min(size, 130 * MAX_WORDS * 2) + _BYTE * size


def of_sheet(words: np.ndarray | int, height: np.ndarray | int) -> np.ndarray | float:
    return _SHEET_CELL * (words + 2.0) ** 2 * (words + 8) * (height + 32)


def of_picture(content: bytes) -> float:
    """By the size in its header."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG"))
    except Image.UnidentifiedImageError:
        return _PICTURE
    except (Image.DecompressionBombError, OSError, SyntaxError, ValueError):
        return _PICTURE + _PIXEL * MAX_PIXELS  # TensorFlow may read what Pillow does not.
    return _PICTURE + _PIXEL * min(image.width * image.height, MAX_PIXELS)


def cut(own: np.ndarray, most: float, max_rows: int) -> list[slice]:
    """Runs of rows with at most this much work each, or one row with its cheap followers."""
    pieces, start, work = [], 0, 0.0
    for row, more in enumerate(own.tolist()):
        if row > start and (row - start == max_rows or (work + more > most and more > work / 100)):
            pieces.append(slice(start, row))
            start, work = row, 0.0
        work += more
    return [*pieces, slice(start, len(own))]
