"""Scores a detector: yours by COCO's mAP, or CLEVR's by its boxes, attributes and relations.

python -m object_detection.evaluate --detector=DIR --annotations=FILE_OR_DIR [--draw=DIR]
python -m object_detection.evaluate --images=DIR --scenes=FILE [--only=LIST] [--report=FILE.json]
"""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.options import define_detector_flag, require
from glt_tf.core.errors import InputError
from glt_tf.data.detections import Detections
from glt_tf.data.detector import Detector, open_detector
from glt_tf.data.objects import SCENE_GRAPH
from object_detection.options import define_annotation_flags

if TYPE_CHECKING:
    from object_detection.annotations.annotated import Annotated
    from object_detection.clevr.labels import Labelled

_Item = TypeVar("_Item", "Annotated", "Labelled")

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
    from object_detection.annotations import scoring as box_scoring
    from object_detection.clevr import scoring as clevr_scoring
    from object_detection.clevr.labels import read_labelled

    if not FLAGS.annotations:
        require(FLAGS, "images", "scenes")
    images, report, drawn = map(user_path, (FLAGS.images, FLAGS.report, FLAGS.draw))
    if images and drawn and drawn.resolve().is_relative_to(images.resolve()):
        raise InputError(f"{drawn}: is inside --images; choose another --draw")
    detector, only = open_detector(FLAGS.detector, SCENE_GRAPH), read_names(FLAGS.only)
    if detector.classes and FLAGS.annotations and not FLAGS.scenes:
        split, pictures = _read_split(images, only)
        scores = box_scoring.score(_see_each(detector, pictures, drawn))
        heading = f"The list {split}: " if split else ""
        print(heading + box_scoring.format_scores(scores))
    elif images and not detector.classes and not FLAGS.annotations:
        scenes = read_labelled(images, Path(FLAGS.scenes).expanduser(), only=only)
        scores = clevr_scoring.score(_see_each(detector, scenes, drawn))
        print(clevr_scoring.format_scores(scores))
    else:
        needs = "--annotations" if detector.classes else "--scenes"
        raise InputError(f"{detector.folder}: is scored against {needs} alone; see --help")
    if report:
        write_json(report, scores)


def _read_split(images: Path | None, only: Collection[str]) -> tuple[str | None, list["Annotated"]]:
    from object_detection.annotations.splits import Annotations

    annotations = Annotations(Path(FLAGS.annotations).expanduser(), images, FLAGS.boxes_on)
    split = FLAGS.split or (None if only else annotations.held_out("val", "test"))
    pictures = [x for x in annotations.read(split) if not only or x.path.stem in only]
    if not pictures:
        raise InputError(f"{FLAGS.only}: lists none of the pictures")
    return split, pictures


def _see_each(
    detector: Detector, items: Sequence[_Item], drawn: Path | None
) -> Iterator[tuple[_Item, Detections]]:
    import tqdm

    from object_detection.drawing import draw_boxes

    if drawn and any(drawn.resolve() == item.path.parent.resolve() for item in items):
        raise InputError(f"{drawn}: holds the pictures; choose another --draw")
    for item in tqdm.tqdm(items, unit=" images", delay=2, disable=None):
        seen = detector.see(item.path)
        if drawn:
            draw_boxes(item.path, item.boxes, seen, drawn / f"{item.path.stem}.png")
        yield item, seen


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
