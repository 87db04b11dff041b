"""Shows what a detector found."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from glt_tf.core.files import atomic_path
from glt_tf.data.pictures import read_image


def draw_boxes(
    source: Path,
    boxes: Mapping[str, np.ndarray],
    target: Path,
    captions: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Saves a picture with `boxes` [n, 4] outlined in the colours that name them."""
    image = Image.fromarray(read_image(source))
    for color, fractions in boxes.items():
        corners = (fractions[:, [1, 0, 3, 2]] * (image.size * 2)).tolist()
        for box in corners:
            ImageDraw.Draw(image).rectangle(box, outline=color)
        for box, caption in zip(corners, (captions or {}).get(color, ()), strict=False):
            ImageDraw.Draw(image).text(box[:2], caption, color, stroke_width=1, stroke_fill="black")
    with atomic_path(target) as partial:
        image.save(partial)
