"""The objects of a scene as a model sees them, wherever they came from."""

import dataclasses
import re
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.tree import Node

MAX_OBJECTS = 64
MAX_SCENE_OBJECTS = 1200  # in a scene with labels
SCENE_GRAPH = "scene_graph"
REGION_FEATURES = "region_features"
SCENE_GRAPH_SIZE = 17  # numbers for each of CLEVR's objects
LABELLED = "labelled_scene"
PHOTOGRAPH = "photograph"  # boxes with vectors that any word can be held against
NO_OBJECTS = "none"
STORY = "story"  # A story's sentences stand where a scene's objects would.
_COLOR = re.compile(
    r"\b(colou?r\w*|hues?|shades?|red|blue|green|yellow|purple|brown|cyan|gr[ae]y|orange|pink"
    r"|gold(en)?|silver|teal|violet)\b",
    re.IGNORECASE,
)


@dataclasses.dataclass(frozen=True)
class Objects:
    """One scene's objects.

    Attributes:
        features: [count, features]. For a scene graph, its attributes.
        boxes: [count, coordinates]. For a scene graph, the ground position (right, front).
        labels: A description of each object for display. Never reaches the model.
        regions: For objects found in a picture, their top, left, bottom and right as fractions of
            it. Likewise for display. [count, 4]
        warnings: Reasons to doubt any answer about them, such as a guess in finding the scene.
        rivals: For each doubtful detection, the chance that it is wrong, and the scene if so.
        is_grey: Whether they were found in a picture that has no colour.
        declined: Why no answer may rest on them.
    """

    limit: ClassVar[int] = MAX_OBJECTS

    features: np.ndarray
    boxes: np.ndarray
    labels: tuple[str, ...] = ()
    regions: np.ndarray | None = None
    warnings: tuple[str, ...] = dataclasses.field(default=(), kw_only=True)
    rivals: tuple[tuple[float, "Objects"], ...] = dataclasses.field(
        default=(), kw_only=True, repr=False
    )
    is_grey: bool = dataclasses.field(default=False, kw_only=True)
    declined: str = dataclasses.field(default="", kw_only=True)

    def __post_init__(self) -> None:
        for name in ("features", "boxes"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.float32))
        if self.features.ndim != 2 or self.boxes.ndim != 2 or len(self.boxes) != self.count:
            raise InputError(
                "features and boxes must have one row per object, but have shapes "
                f"{self.features.shape} and {self.boxes.shape}"
            )
        if self.count > self.limit:
            raise InputError(f"{self.count:,} objects, over the limit of {self.limit:,}")
        if not (np.isfinite(self.features).all() and np.isfinite(self.boxes).all()):
            raise InputError("an object's features or position hold NaN or infinity")

    @property
    def count(self) -> int:
        return len(self.features)

    @property
    def size(self) -> int:
        """The length of one object's vector."""
        return int(self.features.shape[1] + self.boxes.shape[1])

    def matrix(self) -> np.ndarray:
        """The model's input: features, then boxes. [count, size]"""
        return np.concatenate([self.features, self.boxes], axis=1)

    def doubted(self, warnings: Sequence[str]) -> Self:
        """With more `warnings`."""
        if not warnings:
            return self
        return dataclasses.replace(self, warnings=(*self.warnings, *warnings))

    def warnings_on(self, question: str) -> tuple[str, ...]:
        """Its `warnings`, and one more for a question about a colour that it cannot show."""
        if self.is_grey and _COLOR.search(question):
            return (*self.warnings, "The picture has no colour.")
        return self.warnings

    def with_picture(self) -> tuple[np.ndarray | None, "Objects"]:
        """The picture that the scene names, if any, and the scene with its `regions` in it."""
        return None, self

    def shown(self, tree: Node) -> Sequence[int]:
        """The objects that an explanation lists and outlines."""
        return range(self.count)

    def label(self, index: int) -> str:
        return self.labels[index] if self.labels else f"object {index}"


@dataclasses.dataclass(frozen=True)
class Photograph(Objects):
    """The boxes of any picture. The first is the whole of it, and each label is a best guess."""

    def shown(self, tree: Node) -> Sequence[int]:
        """Most of its boxes are of no interest to any one question."""
        lit = (node.objects for node in tree.walk() if len(node.objects) <= 8)
        return sorted({index for objects in (tree.objects, *lit) for index in objects})


NOTHING = Objects(np.zeros((0, 0)), np.zeros((0, 0)))  # what a question without a scene is about


def kind_of_size(size: int) -> str:
    return SCENE_GRAPH if size == SCENE_GRAPH_SIZE else REGION_FEATURES


def stack(scenes: Sequence[Objects]) -> tuple[np.ndarray, np.ndarray]:
    """Zero-padded vectors [scenes, objects, size] and object counts [scenes]."""
    counts = np.array([scene.count for scene in scenes], np.int32)
    padded = np.zeros((len(scenes), max(1, counts.max()), scenes[0].size), np.float32)
    is_object = np.arange(padded.shape[1]) < counts[:, None]
    padded[is_object] = np.concatenate([scene.matrix() for scene in scenes])
    return padded, counts
