"""The detector for any photograph. See `glt_tf.data.detector.PhotoDetector`."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.detections import PHOTO_BOXES, PHOTO_SIZE, Detections
from glt_tf.data.pictures import Picture, read_picture, within_longest_side
from object_detection.detector import is_grey
from object_detection.photos import weights

if TYPE_CHECKING:
    import tensorflow as tf

    from object_detection.photos.towers import ImageTowers, TextTowers

_LEAST_SIDE, _LEAST_SPREAD = 16, 8  # pixels, and levels of a colour. With less it shows nothing.


@dataclasses.dataclass(eq=False)
class PhotoDetector:
    """Each pair of towers is loaded when it is first needed.

    Attributes:
        folder: Holds the weights. Without one they come from Hugging Face.
        names: What to look for, as texts and their vectors from OWL-ViT.
    """

    max_objects: ClassVar[int] = PHOTO_BOXES
    classes: ClassVar[tuple[str, ...]] = ()

    folder: Path | None = None
    names: Callable[[], tuple[Sequence[str], np.ndarray]] | None = None

    def size(self, kind: str) -> int:
        if kind != objects.PHOTOGRAPH:
            raise InputError("the detector for photographs needs the model photos, or one from it")
        return PHOTO_SIZE

    def see(self, picture: Picture, kind: str = objects.PHOTOGRAPH) -> Detections:
        runtime.require_unforked()
        pixels = within_longest_side(read_picture(picture))
        outputs = {name: x.numpy() for name, x in self.outputs(pixels).items()}
        return Detections.of(outputs | {"vectors": outputs[objects.PHOTOGRAPH]})

    @cached_property
    def _folders(self) -> list[Path]:
        found = weights.find(self.folder)
        runtime.start_tensorflow()
        return found

    @property
    def image_towers(self) -> "ImageTowers":
        folders = self._folders
        from object_detection.photos.towers import image_towers

        return image_towers(*folders)

    @property
    def text_towers(self) -> "TextTowers":
        folders = self._folders
        from object_detection.photos.towers import text_towers

        return text_towers(*folders)

    @cached_property
    def outputs(self) -> Callable[["tf.Tensor"], dict[str, "tf.Tensor"]]:
        assert self.names, "a model says what to look for"
        towers, (texts, vectors) = self.image_towers, self.names()
        import tensorflow as tf

        def outputs(image: tf.Tensor) -> dict[str, tf.Tensor]:
            boxes, found, best, logits = towers(image, vectors)
            spread = tf.reduce_max(image, axis=[0, 1]) - tf.reduce_min(image, axis=[0, 1])
            is_blank = tf.reduce_max(spread) < _LEAST_SPREAD
            return {
                "boxes": boxes,
                "scores": tf.maximum(tf.sigmoid(logits), 1e-9),
                "names": tf.concat([["the whole picture"], tf.gather(list(texts), best[1:])], 0),
                objects.PHOTOGRAPH: found,
                "size": tf.shape(image)[:2],
                "about": tf.constant("{}"),
                "min_score": tf.constant(0.0),
                "is_foreign": (tf.reduce_min(tf.shape(image)[:2]) < _LEAST_SIDE) | is_blank,
                "is_grey": is_grey(image),
            }

        return tf.function(outputs, [tf.TensorSpec([None, None, 3], tf.uint8)], autograph=False)
