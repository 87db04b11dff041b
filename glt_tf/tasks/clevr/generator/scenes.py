"""Random scenes laid out by CLEVR's rules.

A set of objects is a bit mask: bit `o` is set when object `o` belongs to it.
"""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.scenes import Scene, encode_scene_graph

SLOTS = world.MAX_SCENE_OBJECTS
MIN_OBJECTS = 3
MIN_SCENES = 100  # so that every question family finds scenes that suit it
RADII = np.array([0.35, 0.7])  # small, large
MIN_GAP = 0.25  # between two objects' edges
MIN_OFFSET = 0.4  # between two centres along each camera axis, so that relations are clear
BITS = (1 << np.arange(SLOTS)).astype(np.int16)
# SUBSETS[s, a] says whether the s-th way of describing an object names attribute a.
SUBSETS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(bool)

_AXES = np.array([world.DIRECTIONS["right"][:2], world.DIRECTIONS["front"][:2]]).T
_CUBE = world.ATTRIBUTES["shape"].index("cube")


@dataclasses.dataclass(frozen=True)
class SceneBatch:
    """Scenes as arrays. Slots past a scene's count hold no object."""

    counts: np.ndarray  # [scenes]
    values: np.ndarray  # [scenes, SLOTS, 4], indices into world.ATTRIBUTES
    positions: np.ndarray  # [scenes, SLOTS, 2], world x and y
    rotations: np.ndarray  # [scenes, SLOTS], from 0 to 360
    full_cubes: bool = False  # see `sample_scenes`

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> "SceneBatch":
        """Scenes of at most `SLOTS` objects."""
        counts = np.array([len(scene) for scene in scenes])
        present = np.arange(SLOTS) < counts[:, None]
        values, positions = np.zeros((*present.shape, 4), int), np.zeros((*present.shape, 2))
        values[present] = np.concatenate([scene.values for scene in scenes])
        positions[present] = np.concatenate([scene.ground for scene in scenes]) @ _AXES.T
        return cls(counts, values, positions, np.zeros(present.shape))

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def everything(self) -> np.ndarray:
        """The set of all objects. [scenes]"""
        return ((1 << self.counts) - 1).astype(np.int16)

    @cached_property
    def ground(self) -> np.ndarray:
        """How far right and how far front each object is. [scenes, SLOTS, 2]"""
        return self.positions @ _AXES

    @cached_property
    def having(self) -> np.ndarray:
        """The objects with each value of each attribute. [scenes, 4, values]"""
        most = max(len(names) for names in world.ATTRIBUTES.values())
        equal = self.values.transpose(0, 2, 1)[:, :, None] == np.arange(most)[:, None]
        return self._as_sets(equal)

    @cached_property
    def alike(self) -> np.ndarray:
        """The objects that each description of each object fits. [scenes, SLOTS, 16]"""
        scene = np.arange(len(self))[:, None, None]
        sharing = self.having[scene, np.arange(4), self.values]  # [scenes, SLOTS, 4]
        alike = np.broadcast_to(self.everything[:, None, None], (len(self), SLOTS, 1))
        for attribute in range(4):
            alike = np.concatenate([alike, alike & sharing[..., attribute, None]], axis=-1)
        return alike

    @cached_property
    def related(self) -> np.ndarray:
        """The objects to each side of each object. [scenes, relations, SLOTS]"""
        directions = np.array([world.DIRECTIONS[name][:2] for name in world.RELATIONS])
        along = (self.positions @ directions.T).transpose(0, 2, 1)
        return self._as_sets(along[:, :, None, :] - along[..., None] > world.RELATION_MARGIN)

    def _as_sets(self, members: np.ndarray) -> np.ndarray:
        return (members @ BITS) & self.everything[:, None, None]

    def matrix(self) -> np.ndarray:
        """The model's input, zero-padded. [scenes, SLOTS, size]"""
        parts = encode_scene_graph(self.values, self.ground)
        present = np.arange(SLOTS) < self.counts[:, None]
        return np.concatenate(parts, axis=-1) * present[..., None]

    def record(self, index: int) -> dict[str, Any]:
        """One scene in CLEVR's JSON form, without its image's name."""
        count = int(self.counts[index])
        heights = _radii(self.values[index], self.full_cubes)
        scene = Scene(self.values[index], self.ground[index])
        objects = [
            {
                **{name: scene.attribute(slot, name) for name in world.ATTRIBUTES},
                "3d_coords": [*self.positions[index, slot].tolist(), float(heights[slot])],
                "rotation": float(self.rotations[index, slot]),
            }
            for slot in range(count)
        ]
        return {
            "objects": objects,
            "relationships": {
                name: [np.flatnonzero(members & BITS).tolist() for members in sets[:count]]
                for name, sets in zip(world.RELATIONS, self.related[index], strict=True)
            },
            "directions": {name: list(axis) for name, axis in world.DIRECTIONS.items()},
        }


def sample_scenes(rng: np.random.Generator, count: int, full_cubes: bool = False) -> SceneBatch:
    """Draws `count` scenes of 3 to 10 objects, but at least `MIN_SCENES`.

    CLEVR's published generator shrinks a cube until its corners fit the other shapes' circle. The
    data set's own cubes are as high as the other shapes, which `full_cubes` follows.
    """
    count = max(count, MIN_SCENES)
    counts = rng.integers(MIN_OBJECTS, SLOTS + 1, count)
    values = rng.integers(0, [len(v) for v in world.ATTRIBUTES.values()], (count, SLOTS, 4))
    radii = _radii(values, full_cubes)
    positions = np.zeros((count, SLOTS, 2))
    placed = np.zeros(count, int)
    failures = np.zeros(count, int)
    while (rows := np.flatnonzero(placed < counts)).size:
        slot = placed[rows]
        spot = rng.uniform(-world.HALF_EXTENT, world.HALF_EXTENT, (len(rows), 2))
        apart = positions[rows] - spot[:, None]  # [rows, SLOTS, 2]
        distance = np.sqrt(apart[..., 0] ** 2 + apart[..., 1] ** 2)
        gap = distance - radii[rows] - radii[rows, slot, None]
        offset = np.abs(apart.reshape(-1, 2) @ _AXES).reshape(apart.shape)
        close = (gap < MIN_GAP) | (offset[..., 0] < MIN_OFFSET) | (offset[..., 1] < MIN_OFFSET)
        fits = ~(close & (np.arange(SLOTS) < slot[:, None])).any(axis=1)
        positions[rows[fits], slot[fits]] = spot[fits]
        placed[rows] += fits
        failures[rows] = np.where(fits, 0, failures[rows] + 1)
        stuck = failures > 50  # No room is left: lay that scene out again.
        placed[stuck] = failures[stuck] = 0
    return SceneBatch(counts, values, positions, rng.uniform(0, 360, (count, SLOTS)), full_cubes)


def _radii(values: np.ndarray, full_cubes: bool) -> np.ndarray:
    """Half of each object's height."""
    shrunk = (values[..., 3] == _CUBE) & (not full_cubes)
    return RADII[values[..., 0]] / np.where(shrunk, np.sqrt(2), 1)
