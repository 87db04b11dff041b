"""Reads CLEVR scene graphs."""

import dataclasses
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.objects import Objects
from glt_tf.data.records import read_image_index, read_records
from glt_tf.tasks.clevr import world

_VALUE_INDEX = {
    attribute: {
        word: index
        for index, name in enumerate(names)
        for word in world.SYNONYMS.get(name, (name,))
    }
    for attribute, names in world.ATTRIBUTES.items()
}
_VALUE_INDEX["color"]["grey"] = _VALUE_INDEX["color"]["gray"]
_CLEVR_IMAGE = re.compile(r"CLEVR_(\w+)_\d+\.png")


@dataclasses.dataclass(frozen=True)
class Scene:
    """A scene graph."""

    values: np.ndarray  # [objects, 4], indices into world.ATTRIBUTES
    ground: np.ndarray  # [objects, 2], how far right and how far front

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Scene":
        """Reads a scene in CLEVR's JSON form. Without `directions`, CLEVR's camera is assumed."""
        listed = record.get("objects")
        if not isinstance(listed, list | tuple):
            raise InputError('no "objects" list')
        if len(listed) > objects.MAX_OBJECTS:
            raise InputError(f"{len(listed)} objects, over the limit of {objects.MAX_OBJECTS}")
        directions = record.get("directions") or world.DIRECTIONS
        axes = np.array([_point(directions, name, "directions") for name in ("right", "front")])
        values, positions = np.zeros((len(listed), 4), np.int8), np.zeros((len(listed), 2))
        for index, item in enumerate(listed):
            positions[index] = _point(item, "3d_coords", f"object {index}")
            values[index] = [_value(item, name, index) for name in world.ATTRIBUTES]
        return cls(values, positions @ axes.T)

    def __len__(self) -> int:
        return len(self.values)

    def attribute(self, index: int, name: str) -> str:
        return world.ATTRIBUTES[name][self.values[index, list(world.ATTRIBUTES).index(name)]]

    def related(self, index: int, relation: str) -> frozenset[int]:
        """The objects that are `relation` ("left", "behind", ...) of object `index`."""
        axis, sign = {"right": (0, 1), "left": (0, -1), "front": (1, 1), "behind": (1, -1)}[
            relation
        ]
        along = sign * (self.ground[:, axis] - self.ground[index, axis])
        return frozenset(np.flatnonzero(along > world.RELATION_MARGIN).tolist())

    def objects(self) -> Objects:
        features, ground = encode_scene_graph(self.values, self.ground)
        return Objects(features, ground, describe(features))


class SceneFile:
    """A file's scenes by `image_index`. A faulty scene fails only when it is asked for."""

    kind = objects.SCENE_GRAPH
    size = sum(map(len, world.ATTRIBUTES.values())) + 2

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scenes: dict[int, Scene] = {}
        self._problems: dict[int, str] = {}
        self._filenames: dict[int, Any] = {}
        self._unplaced = ""  # the first record whose image is unknown
        for record in read_records(path, "scene", marker="objects"):
            try:
                index = read_image_index(record.fields)
            except InputError as error:
                self._unplaced = self._unplaced or f"{record.place}: {record.problem or error}"
                continue
            try:
                self._add(index, Scene.from_record(record.fields))
                self._filenames[index] = record.fields.get("image_filename")
            except InputError as error:
                self._problems[index] = f"{record.place}: {error}"
        if not self._scenes and not self._problems:
            raise InputError(self._unplaced)

    def _add(self, index: int, scene: Scene) -> None:
        first = self._scenes.setdefault(index, scene)
        if not all(map(np.array_equal, (first.values, first.ground), (scene.values, scene.ground))):
            raise InputError(f"a different scene also has image_index {index}")

    def images(self) -> list[tuple[int, str | None]]:
        """The `image_index` and `image_filename` of each usable scene."""
        return [(index, name and str(name)) for index, name in self._filenames.items()]

    def scene(self, image_index: int) -> Scene:
        if image_index in self._problems:
            raise InputError(self._problems[image_index])
        if image_index not in self._scenes:
            hint = f" ({self._unplaced})" if self._unplaced else ""
            raise InputError(f"{self.path} has no scene with image_index {image_index}{hint}")
        return self._scenes[image_index]

    def objects(self, image_index: int, image_filename: str | None = None) -> Objects:
        """Given the question's `image_filename`, refuses a scene from another CLEVR split."""
        scene = self.scene(image_index)
        own_name = self._filenames[image_index]
        asked, own = (_CLEVR_IMAGE.fullmatch(str(name)) for name in (image_filename, own_name))
        if asked and own and asked[1] != own[1]:
            raise InputError(
                f"the question is about {image_filename}, but {self.path} has {own_name}"
            )
        return scene.objects()


def _point(holder: Any, key: str, place: str) -> tuple[float, float]:
    """The ground coordinates of `holder[key]`."""
    try:
        point = holder[key]
        x, y = float(point[0]), float(point[1])
        if abs(x) < 1e6 and abs(y) < 1e6 and not isinstance(point, str):
            return x, y
    except (LookupError, TypeError, ValueError, OverflowError):
        pass
    raise InputError(f'{place} needs "{key}" as a list of finite numbers')


def _value(item: Mapping[str, Any], attribute: str, index: int) -> int:
    given = item.get(attribute)
    value = _VALUE_INDEX[attribute].get(str(given).strip().lower())
    if value is None:
        known = ", ".join(world.ATTRIBUTES[attribute])
        raise InputError(f"object {index} has the {attribute} {given!r}, not one of {known}")
    return value


def encode_scene_graph(values: np.ndarray, ground: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turns attribute indices [..., 4] and positions [..., 2] into features and boxes."""
    one_hots = [
        np.eye(len(names), dtype=np.float32)[values[..., column]]
        for column, names in enumerate(world.ATTRIBUTES.values())
    ]
    return np.concatenate(one_hots, axis=-1), (ground / world.HALF_EXTENT).astype(np.float32)


def attribute_values(features: np.ndarray) -> np.ndarray:
    """The attribute indices [objects, 4] that `encode_scene_graph` made `features` from."""
    edges = np.cumsum([len(names) for names in world.ATTRIBUTES.values()])[:-1]
    return np.stack([part.argmax(axis=1) for part in np.hsplit(features, edges)], axis=1)


def describe(features: np.ndarray) -> tuple[str, ...]:
    """Labels such as "large red metal cube", from a scene graph's features."""
    names = [name for values in world.ATTRIBUTES.values() for name in values]
    return tuple(" ".join(itertools.compress(names, row)) for row in features.tolist())
