"""All that glt_tf knows of a detector."""

import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data.detections import Detections
from glt_tf.data.objects import REGION_FEATURES

if TYPE_CHECKING:
    import tensorflow as tf

    from glt_tf.data.pictures import Picture

# Models were trained on the first one's region features, so it never changes. For any other kind of
# objects its name stands for the second, which is better at finding and naming them.
BUNDLED_DETECTORS = BUNDLED_DETECTOR, SOLIDS_DETECTOR = "detector", "solids"
PHOTO_DETECTOR = "photos"  # It is downloaded, and its model has the same name.
OWL_FOLDER = "owlvit-base-patch32"  # in a folder that holds its weights
GLOSSARY_FILE = "glossary.json"  # in the folder of a detector with classes
# By name, as that package imports this one:
_TRAINED = "object_detection.detector:Detector"
_FOR_PHOTOS = "object_detection.photos.detector:PhotoDetector"


class NoWeightsError(InputError):
    """The detector for photographs cannot be had. The message says how to fetch it."""


class downloads:
    are_allowed = True  # A server turns this off.


class Detector(Protocol):
    """Finds the objects in pictures: those of its `classes`, or with none, CLEVR's solids."""

    folder: Path
    max_objects: int
    classes: tuple[str, ...]

    def size(self, kind: str) -> int:
        """The length of one object's vector. A detector with classes has none, and refuses."""

    def see(self, picture: "Picture", kind: str = ...) -> Detections:
        """What it finds in a file, a Pillow image or an array, with vectors of this kind."""

    @property
    def outputs(self) -> Callable[["tf.Tensor"], dict[str, "tf.Tensor"]]:
        """From uint8 [height, width, 3] to the tensors for `Detections.of`, inside a graph.

        In place of "vectors" there is a tensor for each kind.
        """


def open_detector(
    name_or_dir: str | Path = BUNDLED_DETECTOR, kind: str = REGION_FEATURES
) -> Detector:
    """For a model that takes this `kind` of objects."""
    if is_for_photos(name_or_dir):
        raise InputError(
            f"{name_or_dir}: this detector is for the model photos, and those tuned from it"
        )
    is_bundled = (
        str(name_or_dir) == BUNDLED_DETECTOR and not Path(name_or_dir, "detector.json").exists()
    )
    name = SOLIDS_DETECTOR if is_bundled and kind != REGION_FEATURES else name_or_dir
    return pkgutil.resolve_name(_TRAINED)(name)


def is_for_photos(name_or_dir: str | Path) -> bool:
    folder = Path(name_or_dir).expanduser()
    is_named = str(name_or_dir) == PHOTO_DETECTOR and not (folder / "detector.json").exists()
    return is_named or (folder / OWL_FOLDER).is_dir()


def open_photo_detector(
    name_or_dir: str | Path, names: Callable[[], tuple[Sequence[str], np.ndarray]]
) -> Any:
    """A `Detector` that looks for these `names`, whose `text_towers` give any text a vector."""
    folder = Path(name_or_dir).expanduser()
    if not (is_for_photos(name_or_dir) or str(name_or_dir) == BUNDLED_DETECTOR):
        raise InputError(f"{folder}: has no {OWL_FOLDER}, which a model for photographs needs")
    return pkgutil.resolve_name(_FOR_PHOTOS)(
        folder if (folder / OWL_FOLDER).is_dir() else None, names
    )
