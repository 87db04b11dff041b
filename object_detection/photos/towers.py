"""The two pretrained models together, as functions on a picture and on texts."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors
import tensorflow as tf

from glt_tf.core.errors import InputError
from glt_tf.data.detections import COLOR_SIZE, PHOTO_BOXES, TEXT_SIZES
from object_detection.photos.owl_vit import OwlImage, OwlText
from object_detection.photos.siglip import SiglipImage, SiglipText, coverage
from object_detection.photos.tokenizers import BytePairs, Unigram
from object_detection.photos.transformer import Stored

_MOST_OVERLAP = 0.7  # of two boxes that are kept, as IoU
_PROMPT = "a photo of a "
_COLOR_GRID, _HUES, _GREYS = 96, 12, 5
assert 2 * _HUES + _GREYS == COLOR_SIZE


class ImageTowers:
    def __init__(self, owl: Path, siglip: Path) -> None:
        with _opened(owl) as stored:
            self.owl = OwlImage(stored)
        with _opened(siglip) as stored:
            self.siglip = SiglipImage(stored)
        self.variables = [x.value for tower in (self.owl, self.siglip) for x in tower.variables]

    def __call__(self, image: tf.Tensor, names: np.ndarray) -> tuple[tf.Tensor, ...]:
        """The whole picture, and then the boxes that best fit any of `names` [names, size].

        Returns:
            Their boxes, their vectors as `Detections` describes them, their best names and those
            names' logits.
        """
        boxes, vectors, biases = self.owl(image)
        boxes = tf.clip_by_value(boxes, 0.0, 1.0)
        logits = tf.matmul(vectors, names, transpose_b=True) + biases
        best = tf.reduce_max(logits, axis=1)
        kept = tf.image.non_max_suppression(boxes, best, PHOTO_BOXES - 1, _MOST_OVERLAP)
        kept = tf.tile(kept, [PHOTO_BOXES])[: PHOTO_BOXES - 1]  # in case nearly all overlap
        vectors, biases, logits = (
            tf.pad(tf.gather(x, kept), [[1, 0], [0, 0]]) for x in (vectors, biases, logits)
        )
        boxes = tf.concat([[[0.0, 0, 1, 1]], tf.gather(boxes, kept)], axis=0)
        best = tf.reduce_max(logits, axis=1)
        parts = [vectors, self.siglip(image, boxes), biases, _colors(image, boxes, best), boxes]
        return boxes, tf.concat(parts, axis=1), tf.argmax(logits, axis=1), best


class TextTowers:
    """From texts [n] to their vectors from OWL-ViT and from SigLIP, side by side."""

    def __init__(self, owl: Path, siglip: Path) -> None:
        with _opened(owl) as stored:
            first = BytePairs(owl), OwlText(stored)
        with _opened(siglip) as stored:
            second = Unigram(siglip), SiglipText(stored)
        self._towers = first, second
        self.variables = [x.value for _, tower in self._towers for x in tower.variables]
        self.describe = tf.function(
            self._describe, [tf.TensorSpec([None], tf.string)], autograph=False
        )

    def _describe(self, texts: tf.Tensor) -> tf.Tensor:
        def one(text: tf.Tensor) -> tf.Tensor:
            return tf.concat([tower(cut(_PROMPT + text)) for cut, tower in self._towers], axis=0)

        spec = tf.TensorSpec([sum(TEXT_SIZES)])
        return tf.map_fn(one, texts, parallel_iterations=1, fn_output_signature=spec)


image_towers, text_towers = functools.lru_cache(1)(ImageTowers), functools.lru_cache(1)(TextTowers)


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[Stored]:
    try:
        with (
            tf.init_scope(),
            safetensors.safe_open(folder / "model.safetensors", "numpy") as file,
        ):
            yield Stored(file)
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder}: damaged, or another model's: {error}") from None


def _colors(image: tf.Tensor, boxes: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """The share of each box's own pixels that has each hue, dark and light, and each grey.

    A pixel counts for less if its colour is common around the box, or a smaller box has it.
    """
    pixels = tf.reshape(tf.image.resize(image, [_COLOR_GRID] * 2, "area") / 255, [-1, 3])
    hue, saturation, light = tf.split(tf.image.rgb_to_hsv(pixels), 3, axis=1)
    is_colored = tf.clip_by_value(4 * saturation * tf.sqrt(light) - 0.3, 0.0, 1.0)
    turns = (hue * _HUES - np.arange(_HUES) + _HUES / 2) % _HUES - _HUES / 2
    hues = is_colored * tf.nn.relu(1 - tf.abs(turns))
    greys = (1 - is_colored) * tf.nn.relu(1 - tf.abs(light * (_GREYS - 1) - np.arange(_GREYS)))
    bins = tf.concat([hues * (1 - light), hues * light, greys], axis=1)  # [pixels, COLOR_SIZE]

    def covered(scale: float) -> tf.Tensor:
        centres = tf.tile((boxes[:, :2] + boxes[:, 2:]) / 2, [1, 2])
        return coverage(centres + scale * (boxes - centres), _COLOR_GRID)

    def shares(weights: tf.Tensor) -> tf.Tensor:
        return weights @ bins / (tf.reduce_sum(weights, axis=1, keepdims=True) + 1e-9)

    core, whole = covered(0.8), covered(1.0)
    inside, around = shares(core) + 0.002, shares(covered(1.6) - whole) + 0.002
    is_own = tf.matmul(inside / (inside + around), bins, transpose_b=True)
    areas = tf.reduce_prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    is_smaller = tf.cast(areas < 0.6 * areas[:, None], tf.float32)
    hides = 0.999 * tf.sigmoid(1.5 * (logits[:, None] + 2.5)) * whole
    shows = tf.exp(is_smaller @ tf.math.log1p(-hides))
    return shares(core * is_own**2 * (shows + 0.05))
