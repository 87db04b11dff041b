"""What a model was trained on, and the warnings for input that lies outside it."""

import dataclasses
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from glt_tf.data.objects import Objects

_SLACK = 0.25  # of a value's range in training, by which it may lie outside


@dataclasses.dataclass(frozen=True)
class Ranges:
    """Zero or empty stands for unknown.

    Attributes:
        longest: The most tokens in a question, or sentences in a story.
        most_objects: In a scene.
        lowest, highest: For each number of an object's vector, if those have a meaning each.
    """

    longest: int = 0
    most_objects: int = 0
    lowest: tuple[float, ...] = ()
    highest: tuple[float, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Ranges":
        lowest, highest = (tuple(map(float, stored.get(x, ()))) for x in ("lowest", "highest"))
        return cls(
            int(stored.get("longest", 0)), int(stored.get("most_objects", 0)), lowest, highest
        )

    def __or__(self, other: "Ranges") -> "Ranges":
        """What a model has seen after training on both."""
        lowest, highest = self.lowest, self.highest
        if len(other.lowest) == len(lowest):
            lowest = tuple(map(min, lowest, other.lowest))
            highest = tuple(map(max, highest, other.highest))
        sizes = max(self.longest, other.longest), max(self.most_objects, other.most_objects)
        return Ranges(*sizes, lowest, highest)

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        lowest, highest = np.array(self.lowest), np.array(self.highest)
        slack = _SLACK * (highest - lowest) + 1e-3
        return (lowest - slack).astype(np.float32), (highest + slack).astype(np.float32)

    def strangers(self, scene: Objects) -> np.ndarray:
        """Where an object has a value unlike any in training. [objects, size]"""
        values = scene.matrix()
        if values.shape[1] != len(self.lowest):
            return np.zeros(values.shape, bool)
        outside: np.ndarray = (values < self._bounds[0]) | (values > self._bounds[1])
        return outside


@dataclasses.dataclass(frozen=True)
class Scope:
    """What answering needs to know of its model. An export tells it to its clients."""

    task: str
    answers: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()
    ranges: Ranges = Ranges()
    max_sentences: int = 0  # that a model for stories reads
    words: tuple[str, ...] = ()
    object_kind: str = ""
    object_size: int = 0
    asks_back: bool = False  # unless it is told not to

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Scope":
        names = (field.name for field in dataclasses.fields(cls))
        given = {name: stored[name] for name in names if name in stored}
        given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
        given["ranges"] = Ranges.from_json(stored.get("ranges", {}))
        return cls(**given)

    @cached_property
    def largest_count(self) -> int:
        return max((int(answer) for answer in self.answers if answer.isdecimal()), default=0)

    def beyond(self, scene: Objects, answer: str | None) -> str | None:
        """Why the scene, or the count that it calls for, is more than the model knows."""
        most = self.ranges.most_objects
        if most and scene.count > most:
            return (
                f"The scene has {scene.count} objects, and the model was trained on at most {most}."
            )
        return self._uncountable(scene) if answer == str(self.largest_count) else None

    def _uncountable(self, scene: Objects) -> str | None:
        if 0 < (top := self.largest_count) < scene.count:
            return f"The scene has {scene.count} objects, and the model counts to {top}."
        return None

    def warnings_on_scene(self, scene: Objects) -> list[str]:
        warnings = []
        # Where a folder stores no ranges, only its answers tell.
        if not self.ranges.most_objects and (reason := self._uncountable(scene)):
            warnings.append(reason)
        if np.count_nonzero(outside := self.ranges.strangers(scene)):
            index = int(outside.any(axis=1).argmax())
            what = "an attribute" if outside[index, : scene.features.shape[1]].any() else "a place"
            warnings.append(f"The {scene.label(index)} has {what} unlike any in training.")
        return warnings

    def warnings_on_length(self, length: int, unit: str) -> list[str]:
        most = self.ranges.longest
        if not most or length <= most:
            return []
        return [f"The model was trained on at most {most} {unit}, and this has {length}."]
