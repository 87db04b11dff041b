"""What a detector saw in one picture, whether it ran here or on a server."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

BOX_SIZE = 6  # left, top, right, bottom, width and height, as fractions of CLEVR's frame
# A photograph's box has OWL-ViT's vector and SigLIP's, OWL-ViT's bias, its colours and its corners.
TEXT_SIZES, COLOR_SIZE = (512, 768), 29
PHOTO_BOXES, PHOTO_SIZE = 48, sum(TEXT_SIZES) + 1 + COLOR_SIZE + 4
FOREIGN = "The picture is unlike those that the detector was trained on."
_DOUBTFUL = (0.15, 0.9)  # the scores between which a detection might be otherwise
_MOST_DOUBTS = 24


@dataclasses.dataclass(frozen=True)
class Detections:
    """Candidates from left to right. Those that reach `min_score` are the picture's objects.

    Attributes:
        boxes: Top, left, bottom and right, as fractions of the picture. [candidates, 4]
        scores: The detector's probability that each is an object. [candidates]
        names: Each one's class, from a detector that has classes.
        vectors: From one without, what a model takes for each. [candidates, size]
        size: The picture's height and width.
        min_score: The least score of an object.
        is_foreign: Whether the picture is unlike the detector's training pictures.
        is_grey: Whether it has no colour.
        about: The detector's "classes", and any "glossary" that is stored with it.
    """

    boxes: np.ndarray
    scores: np.ndarray
    names: tuple[str, ...]
    vectors: np.ndarray
    size: tuple[int, int]
    min_score: float = 0.5
    is_foreign: bool = False
    is_grey: bool = False
    about: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, outputs: Mapping[str, Any]) -> "Detections":
        """From the arrays of `Detector.outputs`, which may be padded with scores of 0."""
        real = outputs["scores"] > 0
        names = tuple(name.decode() for name in outputs["names"][real])
        boxes, scores, vectors = (outputs[name][real] for name in ("boxes", "scores", "vectors"))
        height, width = outputs["size"].tolist()
        flags = bool(outputs["is_foreign"]), bool(outputs["is_grey"])
        least, about = float(outputs["min_score"]), json.loads(outputs["about"])
        return cls(boxes, scores, names, vectors, (height, width), least, *flags, about)

    @property
    def kept(self) -> np.ndarray:
        return self.scores >= self.min_score

    @property
    def has_classes(self) -> bool:
        return bool(self.about.get("classes"))

    def as_record(self) -> dict[str, Any]:
        """The named boxes as a labelled scene in JSON."""
        height, width = self.size
        listed = []
        for name, box, score in zip(self.names, self.boxes, self.scores.tolist(), strict=True):
            top, left, bottom, right = (box * (self.size * 2)).tolist()
            extent = [round(x, 1) for x in (left, top, right - left, bottom - top)]
            listed.append({"name": name, "box": extent, "detection_score": score})
        about = {
            "min_score": self.min_score,
            "is_foreign": self.is_foreign,
            "is_grey": self.is_grey,
        }
        scene = {"width": width, "height": height, **self.about.get("glossary", {})}
        return scene | {"detection": about | {"classes": self.about["classes"]}, "objects": listed}


def other_readings(scores: np.ndarray, kept: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """For each doubtful detection, the chance that it is otherwise, and what is `kept` then."""
    chances = np.where(kept, 1 - scores, scores)
    doubtful = np.flatnonzero((scores > _DOUBTFUL[0]) & (scores < _DOUBTFUL[1]))
    likeliest = doubtful[np.argsort(-chances[doubtful], kind="stable")][:_MOST_DOUBTS]
    return [(float(chances[index]), kept ^ (np.arange(len(kept)) == index)) for index in likeliest]
