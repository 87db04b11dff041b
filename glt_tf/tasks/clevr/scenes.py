"""Reads CLEVR scene graphs."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.identity import Catalog, Entry, Key, read_scene_records
from glt_tf.data.objects import Objects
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
# For each feature: its name, its attribute, and its place among that attribute's values
_NAMES = [name for names in world.ATTRIBUTES.values() for name in names]
_ATTRIBUTE_OF = np.repeat(range(4), [len(names) for names in world.ATTRIBUTES.values()])
_VALUE_OF = np.concatenate([range(len(names)) for names in world.ATTRIBUTES.values()])
_SIDES = {"right": (0, 1), "left": (0, -1), "front": (1, 1), "behind": (1, -1)}  # axis and sign
_UNREAD = ("relations", "edges", "links", "score", "confidence", "detection_score")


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
        values: list[int] = []
        places: list[float] = []
        for index, item in enumerate(listed):
            places += _point(item, "3d_coords", f"object {index}")
            values += _values(item, index)
        for part in (record, *listed):
            for key in _UNREAD:
                if key in part and part[key] not in (None, [], {}):
                    message = f'"{key}" is not read by a model for CLEVR; any_scene reads it'
                    raise InputError(message)
        return cls(np.array(values, np.int8).reshape(-1, 4), np.reshape(places, (-1, 2)) @ axes.T)

    def __len__(self) -> int:
        return len(self.values)

    def attribute(self, index: int, name: str) -> str:
        return world.ATTRIBUTES[name][self.values[index, list(world.ATTRIBUTES).index(name)]]

    def related(self, index: int, relation: str) -> frozenset[int]:
        """The objects that are `relation` ("left", "behind", ...) of object `index`."""
        axis, sign = _SIDES[relation]
        along = sign * (self.ground[:, axis] - self.ground[index, axis])
        return frozenset(np.flatnonzero(along > world.RELATION_MARGIN).tolist())

    def objects(self) -> Objects:
        features, ground = encode_scene_graph(self.values, self.ground)
        return Objects(features, ground, describe(features))


class SceneFile:
    """The scenes of a file, a folder or a zip. A faulty scene fails only when it is asked for."""

    kind = objects.SCENE_GRAPH
    size = len(_NAMES) + 2

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scenes: list[Scene | str] = []  # or why the record cannot be read
        self._entries: list[Entry] = []
        self._unplaced = ""  # the first record whose image is unknown
        seen = set()
        for record in read_scene_records(path):
            try:
                if "objects" not in record.fields:
                    raise InputError(record.problem or 'no "objects" list')
                entry = Entry.of(record.fields)
            except InputError as error:
                self._unplaced = self._unplaced or f"{record.place}: {error}"
                continue
            try:
                scene = Scene.from_record(record.fields)
            except InputError as error:
                self._add(entry, f"{record.place}: {error}")
                continue
            whole = entry, scene.values.tobytes(), scene.ground.tobytes()
            if whole not in seen or entry == Entry():  # A scene that is repeated is no conflict.
                seen.add(whole)
                self._add(entry, scene)
        if not self._scenes:
            raise InputError(self._unplaced)
        if self._unplaced and all(entry == Entry() for entry in self._entries):
            raise InputError(f"{self._unplaced}; without it, no scene's place in order is sure")
        self._catalog = Catalog(path, self._entries, "scene")

    def _add(self, entry: Entry, scene: Scene | str) -> None:
        self._entries.append(entry)
        self._scenes.append(scene)

    def images(self) -> list[tuple[Key, str | None]]:
        """The `image_index` or id, and the `image_filename`, of each usable scene."""
        usable = [place for place, x in enumerate(self._scenes) if isinstance(x, Scene)]
        return [self._catalog.identity(place) for place in usable]

    def scene(self, image_index: Key, image_filename: str | None = None) -> Scene:
        return self._find(image_index, image_filename)[0]

    def objects(self, image_index: Key, image_filename: str | None = None) -> Objects:
        scene, warnings = self._find(image_index, image_filename)
        return scene.objects().doubted(warnings)

    def _find(self, key: Key, name: str | None) -> tuple[Scene, tuple[str, ...]]:
        try:
            match = self._catalog.find(key, name)
        except InputError as error:
            raise InputError(f"{error} ({self._unplaced})" if self._unplaced else error) from None
        scene = self._scenes[match.place]
        if isinstance(scene, str):
            raise InputError(scene)
        return scene, match.warnings


def only_scene(given: object) -> Mapping[str, Any]:
    """A scene, or the content of a file that holds one."""
    if isinstance(given, Mapping) and "objects" not in given:
        given = given.get("scenes", given)
    if isinstance(given, list | tuple):
        if len(given) != 1:
            raise InputError(f"it holds {len(given):,} scenes; give one of them")
        given = given[0]
    if not isinstance(given, Mapping):
        raise InputError(f"a scene must be a dict or an Objects, not {type(given).__name__}")
    return given


def as_record(scene: Objects) -> dict[str, Any] | None:
    """A scene graph's objects in JSON, with the ground's axes to the right and to the front."""
    if scene.size != SceneFile.size or not scene.labels:
        return None
    places = (scene.boxes.astype(float) * world.HALF_EXTENT).round(2).tolist()
    listed = [
        dict(zip(world.ATTRIBUTES, label.split(), strict=True)) | {"3d_coords": [*place, 0]}
        for label, place in zip(describe(scene.features), places, strict=True)
    ]
    return {"directions": {"right": [1, 0, 0], "front": [0, 1, 0]}, "objects": listed}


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


def _values(item: Mapping[str, Any], index: int) -> list[int]:
    values = []
    for attribute, indices in _VALUE_INDEX.items():
        given = item.get(attribute)
        if (value := indices.get(str(given).strip().lower())) is None:
            known = ", ".join(world.ATTRIBUTES[attribute])
            raise InputError(f"object {index} has the {attribute} {given!r}, not one of {known}")
        values.append(value)
    return values


def encode_scene_graph(values: np.ndarray, ground: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turns attribute indices [..., 4] and positions [..., 2] into features and boxes."""
    features = (values.take(_ATTRIBUTE_OF, axis=-1) == _VALUE_OF).astype(np.float32)
    return features, (ground / world.HALF_EXTENT).astype(np.float32)


def attribute_values(features: np.ndarray) -> np.ndarray:
    """The attribute indices [objects, 4] that `encode_scene_graph` made `features` from."""
    edges = np.cumsum([len(names) for names in world.ATTRIBUTES.values()])[:-1]
    return np.stack([part.argmax(axis=1) for part in np.hsplit(features, edges)], axis=1)


def describe(features: np.ndarray) -> tuple[str, ...]:
    """Labels such as "large red metal cube", from a scene graph's features."""
    return tuple([" ".join(itertools.compress(_NAMES, row)) for row in features.tolist()])
