"""Asks `any_scene` to count a detector's classes, and compares with the annotations.

python -m benchmarks.counting --detector=DIR --annotations=BCCD --words="WBC:white blood cells"
"""

from pathlib import Path

import numpy as np
from absl import flags

import glt_tf
from glt_tf.commands import running
from glt_tf.commands.options import define_detector_flag, require
from glt_tf.data.objects import Objects
from object_detection.annotations.splits import Annotations

FLAGS = flags.FlagValues()
define_detector_flag(FLAGS)
flags.DEFINE_string("annotations", None, "Boxes. Any val split is used.", FLAGS)
flags.DEFINE_list("words", [], "Each is a class, a colon, and what to call it.", FLAGS)


def main() -> None:
    require(FLAGS, "annotations", "words")
    annotations = Annotations(Path(FLAGS.annotations))
    model = glt_tf.load("any_scene", detector=FLAGS.detector)
    pictures = annotations.read(annotations.held_out("val"))
    scenes = [model.objects(item.path) for item in pictures]
    flagged = sum(bool(scene.warnings) for scene in scenes if isinstance(scene, Objects))
    print(f"{flagged} of {len(scenes)} pictures flagged")
    for name, _, words in (pair.partition(":") for pair in FLAGS.words):
        questions = [f"How many {words or name} are there?"] * len(scenes)
        answers = model.answer(questions, scenes, trees=False)
        right = np.array(
            [x.answer == str(y.names.count(name)) for x, y in zip(answers, pictures, strict=True)]
        )
        confidences = np.array([answer.confidence or 0 for answer in answers])
        means = (confidences[chosen].sum() / max(chosen.sum(), 1) for chosen in (right, ~right))
        print(
            "{}: {:.1%} right. Mean confidence {:.0%} if right, and {:.0%} if wrong".format(
                name, right.mean(), *means
            )
        )


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
