"""Shows what a detector found."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from glt_tf.core.files import atomic_path
from glt_tf.data.detections import Detections
from glt_tf.data.pictures import read_image


def draw_boxes(source: Path, boxes: np.ndarray, seen: Detections, target: Path) -> None:
    """Saves a picture with the true `boxes` [objects, 4] in white, and what was seen in orange."""
    image = Image.fromarray(read_image(source))
    draw = ImageDraw.Draw(image)
    true, found = ((x[:, [1, 0, 3, 2]] * (image.size * 2)).tolist() for x in (boxes, seen.boxes))
    for box in true:
        draw.rectangle(box, outline="white")
    for index in np.flatnonzero(seen.kept):
        draw.rectangle(found[index], outline="orange")
    for index in np.flatnonzero(seen.kept) if seen.has_classes else ():
        caption = f"{seen.names[index]} {seen.scores[index]:.0%}"
        draw.text(found[index][:2], caption, "orange", stroke_width=1, stroke_fill="black")
    with atomic_path(target) as partial:
        image.save(partial)
