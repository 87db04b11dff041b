"""The keys, labels and relations that boxes and ground positions give."""

import numpy as np

from glt_tf.tasks.any_scene import roles
from glt_tf.tasks.any_scene.language.keys import Key
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

_MIDDLE = 1 / 3  # of the way from the centre to an edge
_LEANING = 0.2  # how much better the furthest to a side fits it than one at the centre
_MOST_PAIRED = 100  # objects, for what compares every box with every other
_TOUCHING = 0.02  # of the height or width of what is touched


class Places:
    """Positions run from -1 to 1. Without a ground, what reaches lower is taken to be nearer."""

    def __init__(self, scene: LabelledScene) -> None:
        self._scene, nowhere = scene, (np.nan,) * 4
        boxes = np.array([thing.box or nowhere for thing in scene.things]).reshape(-1, 4)
        ground = np.array([x.ground or nowhere[:2] for x in scene.things]).reshape(-1, 2)
        self._low, self._sizes = boxes[:, :2], boxes[:, 2:]
        self._high = self._low + self._sizes
        frame = scene.size_of_picture or np.fmax.reduce(self._high, initial=1)
        self._across, self._down = ((self._low + self._high) / frame - 1).T
        self._forward = (2 * self._high / frame - 1)[:, 1]
        if not np.isnan(ground).all():
            self._across, self._forward = ground.T
            self._down = self._forward if np.isnan(self._down).all() else self._down
        self.are_known = not np.isnan(self._across).all()
        self._are_paired = self.are_known and scene.count <= _MOST_PAIRED and not scene.is_photo

    def keys(self) -> list[Key]:
        if not self.are_known:
            return []
        numbers = {roles.ACROSS: self._across, roles.DOWN: self._down}
        numbers |= {roles.FORWARD: self._forward, roles.CENTRAL: -np.abs(self._across)}
        numbers |= {roles.AREA: self._sizes.prod(axis=1)}
        sides = {roles.SIDE: (self._across, "left", "right")}
        sides |= {roles.LEVEL: (self._down, "top", "bottom")}
        keys = [Key(self._scene.column(name, x), "number") for name, x in numbers.items()]
        for name, (positions, low, high) in sides.items():
            values = [() if x != x else (high if x > 0 else low,) for x in positions.tolist()]
            keys.append(Key(Column(name, values), "text"))
        return keys

    def labels(self) -> dict[str, np.ndarray]:
        """How well each fits each object. A side is a half, and the middle a third."""
        if not self.are_known:
            return {}
        depths = {"left": -self._across, "right": self._across, "top": -self._down}
        depths |= {"bottom": self._down, "back": -self._forward, "front": self._forward}
        depths |= {"middle": _MIDDLE - np.abs(self._across)}
        depth = np.minimum(np.fmax(list(depths.values()), -1), 1)
        fits = np.where(depth > 0, 1 - _LEANING, _LEANING) + _LEANING * depth
        labels = dict(zip(depths, fits, strict=True))
        return labels | (self._contacts() if self._are_paired else {})

    def _contacts(self) -> dict[str, np.ndarray]:
        """Of boxes that lie within another."""
        gaps = np.concatenate([self._low[:, None] - self._low, self._high - self._high[:, None]], 2)
        is_within = (gaps.min(axis=2) >= 0) & (gaps.max(axis=2) > 0)  # [inner, outer]
        if not is_within.any():
            return {}
        meets = is_within[..., None] & (gaps < _TOUCHING * np.tile(self._sizes, 2))
        left, top, right, bottom = meets.any(axis=1).T
        stacked = self._stacked()
        return {
            "touching edge": left | top | right | bottom,
            "touching bottom": bottom,
            "touching corner": (left | right) & (top | bottom),
            "uppermost": (bottom | stacked.any(axis=1)) & ~stacked.any(axis=0),
        }

    def _stacked(self) -> np.ndarray:
        """Whether one box rests on another. [upper, lower]"""
        low, high = self._low, self._high
        overlap = (low[:, None, 0] < high[:, 0]) & (high[:, None, 0] > low[:, 0])
        gap = (low[:, 1] - high[:, None, 1]) / np.maximum(self._sizes[:, 1], 1e-9)
        is_stacked: np.ndarray = overlap & (gap >= -_TOUCHING) & (gap <= 5 * _TOUCHING)
        return is_stacked

    def relations(self) -> dict[str, np.ndarray]:
        """Each one's subjects and objects. [edges, 2]"""
        if not self._are_paired:
            return {}
        points = np.stack([self._across, self._forward], axis=1)
        distances = np.fmin(np.linalg.norm(points[:, None] - points, axis=2), np.inf)
        np.fill_diagonal(distances, np.inf)
        is_nearest = np.isfinite(distances) & (distances == distances.min(axis=0))
        return {roles.NEAREST: np.argwhere(is_nearest), roles.STACKED: np.argwhere(self._stacked())}
