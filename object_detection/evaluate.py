"""Scores a detector: yours by COCO's mAP, or CLEVR's by its boxes, attributes and relations.

python -m object_detection.evaluate --detector=DIR --annotations=FILE_OR_DIR [--draw=DIR]
python -m object_detection.evaluate --images=DIR --scenes=FILE [--only=LIST] [--report=FILE.json]
"""

import itertools
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.options import define_detector_flag, require
from glt_tf.core.errors import InputError
from glt_tf.data.detector import open_detector
from glt_tf.data.objects import SCENE_GRAPH
from object_detection.options import define_annotation_flags

FLAGS = flags.FlagValues()
define_detector_flag(FLAGS)
flags.DEFINE_string("images", None, "A folder of images.", FLAGS)
flags.DEFINE_string("scenes", None, "Their scene graphs.", FLAGS)
define_annotation_flags(FLAGS)
flags.DEFINE_string("split", None, "Of the annotations. By default val, or test.", FLAGS)
flags.DEFINE_string("only", None, "A file that lists the images to score. By default all.", FLAGS)
flags.DEFINE_string("report", None, "Also write the scores to this JSON file.", FLAGS)
flags.DEFINE_string("draw", None, "A folder for the images with true and detected boxes.", FLAGS)


def main() -> None:
    from glt_tf.core.files import user_path, write_json
    from glt_tf.data.picture_folder import read_names

    require(FLAGS, *["annotations"] if FLAGS.annotations else ["images", "scenes"])
    images, report, drawn = map(user_path, (FLAGS.images, FLAGS.report, FLAGS.draw))
    if images and drawn and drawn.resolve().is_relative_to(images.resolve()):
        raise InputError(f"{drawn}: is inside --images; choose another --draw")
    detector: Any = open_detector(FLAGS.detector, SCENE_GRAPH)
    if bool(detector.classes) != bool(FLAGS.annotations) or (FLAGS.annotations and FLAGS.scenes):
        needs = "--annotations" if detector.classes else "--scenes"
        raise InputError(f"{detector.folder}: is scored against {needs} alone; see --help")
    run = _on_boxes if detector.classes else _on_scenes
    scores = run(detector, images, read_names(FLAGS.only), drawn)
    if report:
        write_json(report, scores)


def _on_boxes(detector: Any, images: Any, only: Collection[str], drawn: Path | None) -> dict:
    from object_detection.annotations import scoring
    from object_detection.annotations.splits import Annotations
    from object_detection.drawing import draw_boxes

    annotations = Annotations(Path(FLAGS.annotations).expanduser(), images, FLAGS.boxes_on)
    split = FLAGS.split or (None if only else annotations.held_out("val", "test"))
    pictures = [x for x in annotations.read(split) if not only or x.path.stem in only]
    if not pictures:
        raise InputError(f"{FLAGS.only}: lists none of the pictures")
    if drawn and any(drawn.resolve() == item.path.parent.resolve() for item in pictures):
        raise InputError(f"{drawn}: holds the pictures; choose another --draw")

    def see(item: Any) -> tuple[Any, Any]:
        seen = detector.see(item.path)
        if drawn:
            names = [f"{name} {x:.0%}" for name, x in zip(seen.names, seen.scores, strict=True)]
            boxes = {"white": item.boxes, "orange": seen.boxes[seen.kept]}
            captions = {"orange": list(itertools.compress(names, seen.kept))}
            draw_boxes(item.path, boxes, drawn / f"{item.path.stem}.png", captions)
        return item, seen

    scores = scoring.score(map(see, _with_bar(pictures)))
    print(f"The list {split}: " * bool(split) + scoring.format_scores(scores))
    return scores


def _on_scenes(detector: Any, images: Any, only: Collection[str], drawn: Path | None) -> dict:
    from object_detection.clevr import scoring
    from object_detection.clevr.labels import read_labelled
    from object_detection.drawing import draw_boxes

    def detect(item: Any) -> tuple[Any, Any]:
        found = detector.detect(item.path)
        if drawn:
            boxes = {"white": item.boxes, "orange": found.boxes}
            draw_boxes(item.path, boxes, drawn / f"{item.path.stem}.png")
        return item, found

    pictures = read_labelled(images, Path(FLAGS.scenes).expanduser(), only=only)
    scores = scoring.score(map(detect, _with_bar(pictures)))
    print(scoring.format_scores(scores))
    return scores


def _with_bar(pictures: list[Any]) -> Iterable[Any]:
    import tqdm

    return tqdm.tqdm(pictures, unit=" images", delay=2, disable=None)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
