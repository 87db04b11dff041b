"""All that glt_tf knows of a detector."""

import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

BUNDLED_DETECTOR = "detector"
_IMPLEMENTATION = "object_detection.detector:Detector"  # by name, as that package imports this one


class Detector(Protocol):
    """Finds the objects in pictures.

    What it finds has `boxes` [objects, 4], `scores`, the vectors `scene_graph` and
    `region_features`, and a method `objects(kind)` that gives `Objects` for a model of that kind.
    """

    folder: Path
    max_objects: int

    def size(self, kind: str) -> int:
        """The length of one object's vector."""

    def detect(self, picture: Any) -> Any:
        """What it finds in a file, a Pillow image or an array, as arrays."""

    @property
    def function(self) -> Callable[[Any], Any]:
        """The same inside a graph: from uint8 [height, width, 3] to tensors."""


def open_detector(name_or_dir: str | Path = BUNDLED_DETECTOR) -> Detector:
    return pkgutil.resolve_name(_IMPLEMENTATION)(name_or_dir)
