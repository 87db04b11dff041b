"""Augmented training pictures. Each is a pure function of the seed and its number."""

import functools
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from glt_tf.data.pictures import FLOOR, read_image
from object_detection.annotations.annotated import Annotated
from object_detection.clevr import geometry
from object_detection.clevr.labels import Labelled

CACHED_IMAGES = 2500  # about 1 GB
CANVAS = (geometry.WIDTH, geometry.HEIGHT)
_CACHED_PIXELS = 200_000_000  # of a user's pictures
_HIDDEN_WEIGHT = 5.0  # how much more often an object is shown if another's box covers it
_LEAST_SHOWN = 0.3  # An object that is cut down to less of its box loses the box.


class Sampler:
    """Draws from several sets. Each counts by the square root of its size, so that a few real
    pictures are not lost among many rendered ones."""

    def __init__(
        self, sets: Sequence[Sequence[Labelled]], size: tuple[int, int], seed: int
    ) -> None:
        self._sets, self._size, self._seed = sets, size, seed
        weights = np.sqrt([len(pictures) for pictures in sets])
        self._shares = weights / weights.sum()
        self._read = functools.lru_cache(CACHED_IMAGES)(read_canvas)

    def whole(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """A picture [*size, 3] that is moved, scaled and relit, and its boxes [objects, 4]."""
        rng, size = np.random.default_rng([self._seed, 0, number]), self._size
        item = self._pick(rng)
        scale, shift = np.exp(rng.uniform(-0.22, 0.2)), rng.uniform(-0.1, 0.1, 2)
        scale = scale * np.exp(rng.uniform(-0.05, 0.05, 2))
        # Objects stay in the picture as far as they were, since a sliver of one has no clear box.
        low, high = item.boxes[:, :2].min(0, initial=0.5), item.boxes[:, 2:].max(0, initial=0.5)
        scale = np.minimum(scale, 1 / np.maximum(high - low, 0.1))
        shift = np.clip(shift + (1 - scale) / 2, -low * scale, 1 - high * scale)
        boxes = item.boxes * np.tile(scale, 2) + np.tile(shift, 2)
        height, width = (scale * size).round().astype(int).tolist()
        top, left = (shift * size).round().astype(int).tolist()
        fill = FLOOR if rng.random() < 0.7 else rng.integers(256)
        image = Image.fromarray(np.full((*size, 3), fill, np.uint8))
        image.paste(
            self._read(item.path).resize((width, height), Image.Resampling.BILINEAR), (left, top)
        )
        image = _relight(_degrade(image, rng), rng)
        if rng.random() < 0.5:
            return np.asarray(image)[:, ::-1], mirrored(boxes).astype(np.float32)
        return np.asarray(image), boxes.astype(np.float32)

    def close_ups(self, number: int, pictures: int, count: int) -> tuple[np.ndarray, ...]:
        """Pictures, and the inexact boxes, rows and attributes of `count` of their objects."""
        rng = np.random.default_rng([self._seed, 1, number])
        items = [self._pick(rng) for _ in range(pictures)]
        images = np.stack([np.asarray(_degrade(self._read(item.path), rng)) for item in items])
        rows = np.repeat(np.arange(pictures, dtype=np.int32), [len(item.scene) for item in items])
        weights = np.concatenate([1 + _HIDDEN_WEIGHT * _covered(item.boxes) for item in items])
        chosen = rng.choice(len(rows), count, p=weights / weights.sum())
        boxes = np.concatenate([item.boxes for item in items])[chosen]
        extent = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        boxes += extent * rng.normal(size=(count, 4)) * rng.uniform(0.01, 0.07, (count, 1))
        values = np.concatenate([item.scene.values for item in items])[chosen]
        return images, boxes, rows[chosen], values.astype(np.int32)

    def _pick(self, rng: np.random.Generator) -> Labelled:
        pictures = self._sets[rng.choice(len(self._sets), p=self._shares)]
        return pictures[int(rng.integers(len(pictures)))]


class OwnSampler:
    """Goes through a user's pictures in shuffled passes. `size` is the network's input's."""

    def __init__(
        self,
        pictures: Sequence[Annotated],
        classes: Sequence[str],
        size: tuple[int, int],
        seed: int,
    ) -> None:
        self._pictures, self._size, self._seed = pictures, size, seed
        self._ids = {name: index for index, name in enumerate(classes)}
        self._read = functools.lru_cache(_CACHED_PIXELS // (2 * size[0] * size[1]))(self._shrunk)
        self._order = functools.lru_cache(2)(self._shuffled)

    def whole(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A picture that is moved, scaled and relit, its boxes [objects, 4] and their classes."""
        rng, size = np.random.default_rng([self._seed, 0, number]), np.array(self._size)
        turn, place = divmod(number, len(self._pictures))
        item = self._pictures[self._order(turn)[place]]
        fitted = np.array(item.size) * (size / item.size).min()
        extent = (fitted * np.exp(rng.uniform(-0.25, 0.25) + rng.uniform(-0.05, 0.05, 2))).round()
        extent = extent.clip(1).astype(int)
        corner = ((size - extent) * rng.random(2)).round().astype(int)
        image = Image.fromarray(np.full((*size, 3), FLOOR, np.uint8))
        resized = self._read(item.path).resize(extent[::-1].tolist(), Image.Resampling.BILINEAR)
        image.paste(_relight(resized, rng, shuffle=False), tuple(corner[::-1].tolist()))
        placed = (item.boxes * np.tile(extent, 2) + np.tile(corner, 2)) / np.tile(size, 2)
        boxes = placed.clip(0, 1)
        shown = _areas(boxes) >= _LEAST_SHOWN * _areas(placed)
        pixels, boxes = np.asarray(_degrade(image, rng)), boxes[shown]
        if rng.random() < 0.5:
            pixels, boxes = pixels[:, ::-1], mirrored(boxes)
        classes = np.array([self._ids[name] for name in item.names], np.int32)
        return pixels, boxes.astype(np.float32), classes[shown]

    def _shuffled(self, turn: int) -> np.ndarray:
        return np.random.default_rng([self._seed, 1, turn]).permutation(len(self._pictures))

    def _shrunk(self, path: Path) -> Image.Image:
        image = Image.fromarray(read_image(path))
        image.thumbnail((round(1.3 * self._size[1]), round(1.3 * self._size[0])))
        return image


def as_saved(path: Path, number: int) -> np.ndarray:
    """The picture as it is, or now and then as a worse copy or under other light."""
    rng, image = np.random.default_rng(number), Image.fromarray(read_image(path))
    image = _relight(image, rng, shuffle=False) if rng.random() < 0.25 else image
    return np.asarray(_degrade(image, rng))


def read_canvas(path: Path) -> Image.Image:
    return Image.fromarray(read_image(path)).resize(CANVAS)


def mirrored(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, [0, 3, 2, 1]] * [1, -1, 1, -1] + [0, 1, 0, 1]


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1))


def _covered(boxes: np.ndarray) -> np.ndarray:
    """The largest share of each box that a nearer one covers. [objects]"""
    low, high = (
        np.maximum(boxes[:, None, :2], boxes[:, :2]),
        np.minimum(boxes[:, None, 2:], boxes[:, 2:]),
    )
    shared = _areas(np.concatenate([low, high], axis=-1)) * (boxes[:, 2] > boxes[:, 2:3])
    return np.asarray(shared.max(axis=1, initial=0) / np.maximum(_areas(boxes), 1e-6), float)


def _degrade(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Now and then, as a smaller, a compressed or a palette copy would look."""
    chance = rng.random()
    if chance < 0.08:
        return image.filter(ImageFilter.BoxBlur(rng.uniform(0.3, 1)))
    if chance < 0.2:
        image.save(compressed := io.BytesIO(), "JPEG", quality=int(rng.integers(40, 95)))
        return Image.open(compressed)
    if chance < 0.28:
        palette = image.quantize(int(rng.integers(48, 257)), Image.Quantize(rng.choice([0, 2])))
        dither = Image.Dither.FLOYDSTEINBERG if rng.random() < 0.4 else Image.Dither.NONE
        return image.quantize(palette=palette, dither=dither).convert("RGB")
    if chance < 0.3:
        return image.convert("P").convert("RGB")  # the dithered palette of the web
    return image


def _relight(image: Image.Image, rng: np.random.Generator, shuffle: bool = True) -> Image.Image:
    """Where classes do not depend on colour, it may `shuffle` the channels too."""
    gains = np.exp(rng.uniform(-0.3, 0.3) + rng.uniform(-0.07, 0.07, (3, 1)))
    curves = 255 * gains * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.2, 0.2))
    bands = image.point(curves.clip(0, 255).round().astype(int).ravel().tolist()).split()
    order = rng.permutation(3) if shuffle and rng.random() < 0.3 else range(3)
    return Image.merge("RGB", [bands[index] for index in order])
