"""How often borders change answers, and how often pictures are flagged as foreign.

python -m benchmarks.pictures --questions=FILE --images=DIR [--foreign=DIR] [--detector=DIR]
"""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import flags
from PIL import Image, ImageDraw, ImageOps

import glt_tf
from glt_tf.commands import running
from glt_tf.commands.options import define_detector_flag, require
from glt_tf.data.objects import Objects
from glt_tf.data.picture_folder import ImageFolder

FLAGS = flags.FlagValues()
define_detector_flag(FLAGS)
flags.DEFINE_string("questions", None, "CLEVR questions.", FLAGS)
flags.DEFINE_string("images", None, "Their pictures.", FLAGS)
flags.DEFINE_string("foreign", None, "A folder of pictures of anything else.", FLAGS)


def _on(background: Image.Image, image: Image.Image, corner: tuple[int, int]) -> Image.Image:
    background.paste(image, corner)
    return background


def _noise(image: Image.Image) -> Image.Image:
    pixels = np.random.default_rng(0).integers(256, size=(400, 560, 3), dtype=np.uint8)
    return _on(Image.fromarray(pixels), image, (50, 30))


def _screenshot(image: Image.Image) -> Image.Image:
    screen = Image.new("RGB", (1440, 900), "#f0f0f0")
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 1440, 70), "#3c3c3c")
    draw.rectangle((0, 70, 240, 900), "#8a8f98")
    for top in range(90, 880, 22):
        draw.text((20, top), "A line of text beside the picture. " * 9, "black")
    return _on(screen, image.resize((720, 480)), (400, 210))


def _as_jpeg(image: Image.Image) -> Image.Image:
    image.save(compressed := io.BytesIO(), "JPEG", quality=85)
    return Image.open(compressed)


# Training sees no border but flat grey margins. It does see palette copies.
CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "A white border": lambda x: ImageOps.expand(x, 40, "white"),
    "A grey border": lambda x: ImageOps.expand(x, 25, (120, 120, 120)),
    "A red and gold frame": lambda x: ImageOps.expand(ImageOps.expand(x, 6, "gold"), 30, "darkred"),
    "A square letterbox": lambda x: ImageOps.pad(x, (512, 512), color="black"),
    "A gradient": lambda x: _on(
        Image.linear_gradient("L").resize((640, 480)).convert("RGB"), x, (80, 80)
    ),
    "Noise": _noise,
    "A screenshot": _screenshot,
    "A screenshot as JPEG": lambda x: _as_jpeg(_screenshot(x)),
    "A palette of 256 colours": lambda x: x.quantize(256),
    "The web's dithered palette": lambda x: x.convert("P"),
}


def main() -> None:
    require(FLAGS, "questions", "images")
    model, folder = glt_tf.load("clevr", detector=FLAGS.detector), ImageFolder(Path(FLAGS.images))
    rows = list(model.spec.task.read_questions(Path(FLAGS.questions)))
    paths = [folder.find(row.image_index, row.image_filename) for row in rows]

    def answers(change: Callable[[Image.Image], Image.Image]) -> tuple[list[str | None], int]:
        scenes = {x: model.objects(change(Image.open(x).convert("RGB"))) for x in set(paths)}
        found = model.answer([row.text for row in rows], [scenes[x] for x in paths], trees=False)
        return [each.answer for each in found], sum(
            bool(x.warnings) for x in scenes.values() if isinstance(x, Objects)
        )

    plain, flagged = answers(lambda image: image)
    print(f"As they are: {flagged} of {len(set(paths))} pictures flagged")
    for name, change in CHANGES.items():
        changed, flagged = answers(change)
        share = np.mean([a != b for a, b in zip(plain, changed, strict=True)])
        print(f"{name}: {share:.2%} of {len(rows)} answers change; {flagged} flagged", flush=True)
    if FLAGS.foreign:
        files = ImageFolder(Path(FLAGS.foreign)).files
        flagged = sum(model.detector.see(file).is_foreign for file in files)
        print(f"{FLAGS.foreign}: {flagged} of {len(files)} flagged")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
