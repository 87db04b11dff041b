"""Scores what `ask` does with no --model on CLEVR's scenes or pictures, beside each model alone.

    python -m benchmarks.everyday --questions=FILE --scenes=FILE
    python -m benchmarks.everyday --questions=FILE --images=DIR [--images=DIR]

With --images, each line has `image`, `question`, any `feedback`, and the `accepted` outcomes, of
which one may be "<declined>". With --scenes, the file is in CLEVR's form, and no model asks back.
"""

import collections
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands import running
from glt_tf.commands.options import require
from glt_tf.data.formats.records import read_records
from glt_tf.data.objects import Objects
from glt_tf.data.request import Story
from glt_tf.tasks.clevr.task import Clevr

FLAGS = flags.FlagValues()
flags.DEFINE_string("questions", None, "The questions.", FLAGS)
flags.DEFINE_string("scenes", None, "CLEVR's scene graphs.", FLAGS)
flags.DEFINE_multi_string("images", [], "A folder with some of the pictures.", FLAGS)


def read_rows(chooser: Chooser) -> Iterator[tuple[str, Objects | Story, str | None, list[Any]]]:
    """Each question, its objects, its reply, and what is accepted."""
    if FLAGS.scenes:
        source = Clevr.open_source(FLAGS.scenes, None)
        for row in Clevr.read_questions(Path(FLAGS.questions)):
            yield row.text, source.objects(row.image_index), None, [row.answer]
        return
    pictures = {path.name: path for folder in FLAGS.images for path in Path(folder).iterdir()}
    for record in read_records(Path(FLAGS.questions), "question", marker="question"):
        fields = record.fields
        scene = chooser.open("clevr_humans").objects(pictures[fields["image"]])
        yield fields["question"], scene, fields.get("feedback"), fields["accepted"]


def main() -> None:
    require(FLAGS, "questions")
    chooser, outcomes = Chooser(), collections.defaultdict(list)
    for text, scene, reply, accepted in read_rows(chooser):
        models = {name: chooser.open(name) for name in ("clevr_humans", "any_scene")}
        for name, model in (models | {"ask": chooser.for_question(Clevr(), text, scene)}).items():
            found = model.answer(text, scene, reply, trees=False, ask_back=not FLAGS.scenes)
            is_right = ("<declined>" if found.declined else found.answer) in accepted
            outcomes[name].append((is_right, (found.confidence or 0) > 0.9))
    print("| Model | Right | Wrong among answers over 90% confident |\n|---|---|---|")
    for name, rows in outcomes.items():
        right, sure = sum(ok for ok, _ in rows), [ok for ok, is_sure in rows if is_sure]
        print(f"| {name} | {right} of {len(rows)} | {sure.count(False)} of {len(sure)} |")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
