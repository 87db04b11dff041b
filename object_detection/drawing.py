"""Shows what a detector found."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from glt_tf.core.files import atomic_path
from glt_tf.data.pictures import read_image


def draw_boxes(source: Path, boxes: Mapping[str, np.ndarray], target: Path) -> None:
    """Saves a picture with `boxes` [n, 4] outlined in the colours that name them."""
    image = Image.fromarray(read_image(source))
    for color, fractions in boxes.items():
        for box in fractions[:, [1, 0, 3, 2]] * (image.size * 2):
            ImageDraw.Draw(image).rectangle(box.tolist(), outline=color)
    with atomic_path(target) as partial:
        image.save(partial)
