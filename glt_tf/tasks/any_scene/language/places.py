"""What boxes and ground positions say about where objects are."""

from functools import cached_property

import numpy as np

from glt_tf.tasks.any_scene.language.labels import LOOSE
from glt_tf.tasks.any_scene.language.lexicon import GREATER, LESS, Order
from glt_tf.tasks.any_scene.scene import Column, LabelledScene

# Each side's axis, and whether it is that axis's greater end.
_AXES = {
    "left": ("across", LESS),
    "right": ("across", GREATER),
    "top": ("down", LESS),
    "bottom": ("down", GREATER),
    "back": ("forward", LESS),
    "front": ("forward", GREATER),
}
SIDE_OF = {"left": "left", "right": "right", "above": "top", "below": "bottom"}
SIDE_OF |= {"behind": "back", "front": "front"}  # by preposition
_MIDDLE = 1 / 3  # of the way from the centre to an edge


class Places:
    def __init__(self, scene: LabelledScene) -> None:
        self._scene = scene
        nowhere = (np.nan,) * 4
        self._boxes = np.array([thing.box or nowhere for thing in scene.things]).reshape(-1, 4)
        self._ground = np.array([t.ground or nowhere[:2] for t in scene.things]).reshape(-1, 2)
        self.has_ground = not np.isnan(self._ground).all()
        self.are_known = self.has_ground or not np.isnan(self._boxes).all()

    @cached_property
    def _axes(self) -> dict[str, Column]:
        """Positions from -1 to 1. Without a ground, what reaches lower is taken to be nearer."""
        corners, sizes = np.hsplit(self._boxes, 2)
        frame = self._scene.size_of_picture or np.nan_to_num(corners + sizes).max(0, initial=1)
        across, down = ((2 * corners + sizes) / frame - 1).T
        forward = (2 * (corners + sizes) / frame - 1)[:, 1]
        if self.has_ground:
            across, forward = self._ground.T
            down = forward if np.isnan(down).all() else down
        positions = {"across": across, "down": down, "forward": forward}
        return {name: self._scene.column(name, values) for name, values in positions.items()}

    def toward(self, side: str) -> tuple[Column, Order]:
        if side == "middle":
            return self._scene.column(side, np.abs(self._position("right"))), LESS
        axis, order = _AXES[side]
        return self._axes[axis], order

    def on(self, side: str) -> np.ndarray:
        """Who is in that half, or in the middle third. The furthest in fits best. [objects]"""
        depth = (
            _MIDDLE - np.abs(self._position("right")) if side == "middle" else self._position(side)
        )
        depth = np.clip(np.nan_to_num(depth, nan=-1), -1, 1)
        return np.where(depth > 0, 1 - LOOSE, LOOSE) + LOOSE * depth

    def sides(self, *names: str) -> Column:
        """A key whose value is the one of these sides that each object is furthest to."""
        depths = np.array([self._position(name) for name in names]).T
        values = [() if np.isnan(row).any() else (names[row.argmax()],) for row in depths]
        return Column("side", values)

    def areas(self) -> Column | None:
        areas = self._boxes[:, 2] * self._boxes[:, 3]
        return None if np.isnan(areas).all() else self._scene.column("area", areas)

    def nearest(self) -> list[tuple[int, int]]:
        """Each object's nearest other, and the object."""
        points = np.stack([self._position("right"), self._position("front")], axis=1)
        placed = np.flatnonzero(~np.isnan(points).any(axis=1))
        distances = np.linalg.norm(points[placed, None] - points[placed], axis=2)
        np.fill_diagonal(distances, np.inf)
        return (
            list(zip(placed[distances.argmin(1)], placed, strict=True)) if placed[1:].size else []
        )

    def hidden(self) -> list[tuple[int, int]]:
        """Each object whose box overlaps a nearer one's, and that other."""
        low, high = self._boxes[:, :2], self._boxes[:, :2] + self._boxes[:, 2:]
        overlaps = ((low[:, None] < high) & (high[:, None] > low)).all(axis=2)
        depth = self._position("back")
        return list(zip(*np.nonzero(overlaps & (depth[:, None] > depth)), strict=True))

    def _position(self, side: str) -> np.ndarray:
        column, order = self.toward(side)
        return np.asarray(column.numbers) * (1 if order == GREATER else -1)
