"""Estimates a request's work before it runs, in milliseconds of one core at H = 64."""

import io
import warnings
from collections.abc import Collection, Sequence

import numpy as np
from PIL import Image

from glt_tf.data.objects import MAX_OBJECTS
from glt_tf.data.pictures import MAX_PIXELS, picture_formats
from glt_tf.data.runner import DEFAULT_SIGNATURE, Tensors
from glt_tf.data.task import all_tasks
from glt_tf.data.tokenizer import MAX_SENTENCES, MAX_TEXT_BYTES, MAX_WORDS, STOP_WORDS, sentences_of

_ROW, _BYTE, _WIDTH = 0.03, 3e-4, 0.3  # `_WIDTH` is one turn of the chart's loop, which rows share.
_SPLIT, _SPAN, _SPAN_OBJECT, _OBJECT_PAIR = 9e-4, 5e-4, 1.5e-4, 4e-4
_PICTURE, _PIXEL = 80.0, 2e-5
_WHOLE_CHART = 2.5  # how much more `explain` and `probe` do
_HEADER_BYTES = 1 << 18
_STOP_WORDS = frozenset(STOP_WORDS)


def of_rows(
    signature: str, inputs: Tensors, rows: int, outputs: Collection[str] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's own work, and the work that it shares with the others in its batch.

    `outputs` are the names of the signature's, by which a task knows its own.
    """
    own, shared = np.full(rows, _ROW), np.zeros(rows)
    if "question" in inputs and inputs["question"].shape == (rows,):
        counts = inputs.get("num_objects", np.full(rows, 16 if "image_bytes" in inputs else 0))
        costs = map(of_question, inputs["question"].tolist(), counts.tolist())
        own, shared = np.fromiter(costs, (float, 2), rows).T
        own = own * (1 if signature == DEFAULT_SIGNATURE else _WHOLE_CHART)
    if "image_bytes" in inputs:  # One that repeats the row before it is detected once.
        pictures = inputs["image_bytes"].tolist()
        pairs = zip(pictures, [None, *pictures], strict=False)
        own = own + [of_picture(picture) if picture != last else 0 for picture, last in pairs]
    for task in all_tasks():
        more, more_shared = task.work_of_rows(inputs, outputs)
        own, shared = own + more, shared + more_shared
    return own, shared


def of_question(text: bytes, objects: int) -> tuple[float, float]:
    """Its own work, and the work that it could share."""
    if len(text) > MAX_TEXT_BYTES:
        return _ROW, 0
    objects = min(max(objects, 0), MAX_OBJECTS)
    own, shared = _ROW + _BYTE * len(text) + _OBJECT_PAIR * objects * objects, 0.0
    for words in sentences_of(text.decode(errors="replace"))[:MAX_SENTENCES]:
        n = min(len([word for word in words if word not in _STOP_WORDS]), MAX_WORDS)
        own += n * n * (n / 6 * _SPLIT + (_SPAN + objects * _SPAN_OBJECT) / 2)
        shared += n * _WIDTH
    return own, shared


def of_picture(content: bytes) -> float:
    """By the size in its header. One whose header does not end soon counts as the largest."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content[:_HEADER_BYTES]), formats=picture_formats())
    except Image.UnidentifiedImageError:
        return _PICTURE + _PIXEL * MAX_PIXELS if len(content) > _HEADER_BYTES else _PICTURE
    except Exception:  # Each of Pillow's decoders fails in its own way.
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


def joined(parts: Sequence[Tensors]) -> Tensors:
    """The outputs of the pieces that `cut` made, as one."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
