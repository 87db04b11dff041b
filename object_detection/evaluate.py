"""Scores a detector's boxes, attributes and relations against scene graphs.

python -m object_detection.evaluate --images=DIR --scenes=FILE [--only=LIST] [--report=FILE.json]
"""

from pathlib import Path

from absl import flags

from glt_tf.commands import running
from glt_tf.commands.inputs import refuse_overwriting
from glt_tf.commands.options import define_detector_flag, require

FLAGS = flags.FlagValues()
define_detector_flag(FLAGS)
flags.DEFINE_string("images", None, "A folder of images.", FLAGS)
flags.DEFINE_string("scenes", None, "Their scene graphs.", FLAGS)
flags.DEFINE_string("only", None, "A file that lists the images to score. By default all.", FLAGS)
flags.DEFINE_string("report", None, "Also write the scores to this JSON file.", FLAGS)
flags.DEFINE_string("draw", None, "A folder for the images with true and detected boxes.", FLAGS)


def main() -> None:
    import tqdm

    from glt_tf.core.errors import InputError
    from glt_tf.core.files import user_path, write_json
    from glt_tf.data.picture_folder import read_names
    from object_detection.clevr import scoring
    from object_detection.clevr.labels import Labelled, read_labelled
    from object_detection.detector import Detector, Found
    from object_detection.drawing import draw_boxes

    require(FLAGS, "images", "scenes")
    images, scenes = Path(FLAGS.images).expanduser(), Path(FLAGS.scenes).expanduser()
    report, drawn = user_path(FLAGS.report), user_path(FLAGS.draw)
    if report:
        refuse_overwriting(report, FLAGS.scenes, FLAGS.only)
    if drawn and drawn.resolve().is_relative_to(images.resolve()):
        raise InputError(f"{drawn}: is inside --images; choose another --draw")
    detector = Detector(FLAGS.detector)

    def detect(item: Labelled) -> tuple[Labelled, Found]:
        found = detector.detect(item.path)
        if drawn:
            boxes = {"white": item.boxes, "orange": found.boxes}
            draw_boxes(item.path, boxes, drawn / f"{item.path.stem}.png")
        return item, found

    pictures = read_labelled(images, scenes, only=read_names(FLAGS.only))
    scores = scoring.score(map(detect, tqdm.tqdm(pictures, unit=" images", delay=2, disable=None)))
    print(scoring.format_scores(scores))
    if report:
        write_json(report, scores)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
