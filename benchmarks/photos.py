"""`photos` on GQA's questions about photographs that it was not tuned on, and its speed.

    python -m benchmarks.photos --data=DIR

DIR has images/ and test_questions.jsonl. everyday_things.jsonl is about the same photographs.
"""

import dataclasses
import logging
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from absl import flags

import glt_tf
from glt_tf.commands import running
from glt_tf.data.question import Question
from glt_tf.evaluation.report import evaluate

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "The folder of the data.", FLAGS, required=True)
flags.DEFINE_string("model", "photos", "A run folder or a bundled model.", FLAGS)

EVERYDAY = Path(__file__).with_name("everyday_things.jsonl")


def with_wrong_pictures(rows: list[Question]) -> list[Question]:
    names = sorted({str(row.image_filename) for row in rows})
    following = dict(zip(names, names[1:] + names[:1], strict=True))
    moved = ((row, following[str(row.image_filename)]) for row in rows)
    return [dataclasses.replace(row, image_filename=name, image_index=name) for row, name in moved]


def cpu_seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def main() -> None:
    logging.disable(logging.WARNING)
    data, model = Path(FLAGS.data), glt_tf.load(FLAGS.model)
    source = model.open_images(data / "images")
    gqa, everyday = (
        list(model.task.read_questions(x)) for x in (data / "test_questions.jsonl", EVERYDAY)
    )
    tests = {"GQA": gqa, "With the wrong picture": with_wrong_pictures(gqa), "Everyday": everyday}
    print("| Test | Questions | Right | With --guess | Sure and wrong | Calibration error |")
    for name, rows in tests.items():
        plain, guessed = (evaluate(model, rows, source, guess=guess) for guess in (False, True))
        answers = [(row, x) for row, x in model.answer_rows(rows, source) if not x.declined]
        sure = [not row.is_right(x.answer) for row, x in answers if (x.confidence or 0) >= 0.9]
        scores = f"{plain['accuracy']:.1%} | {guessed['accuracy']:.1%} | {sum(sure)} of {len(sure)}"
        print(
            f"| {name} | {len(rows):,} | {scores} | {guessed['calibration_error']:.3f} |",
            flush=True,
        )

    files = [data / "images" / name for name in sorted({str(x.image_filename) for x in gqa})[:10]]
    times = [cpu_seconds(model.objects, file) for file in files]
    print(f"A new picture: {statistics.median(times):.2f} CPU s")
    asked = [(x.text, file) for file in files[2:] for x in gqa if x.image_filename == file.name]
    times = [1000 * cpu_seconds(model.answer, *pair) for pair in asked]
    middle, mean = statistics.median(times), statistics.mean(times)
    print(f"{len(asked)} further questions: median {middle:.0f} CPU ms, mean {mean:.0f}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
