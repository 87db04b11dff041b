"""`photos` on GQA's questions about photographs that it was not tuned on, and its speed.

    python -m benchmarks.photos --data=DIR

DIR has images/ and test_questions.jsonl. everyday_things.jsonl is about the same photographs.
"""

import dataclasses
import logging
import resource
import statistics
import time
from collections.abc import Callable, Iterable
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


def cpu_seconds(calls: Iterable[Callable[[], object]]) -> float:
    """The median."""
    times = []
    for call in calls:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return statistics.median(times)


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
    print(f"A new picture: {cpu_seconds(lambda x=x: model.objects(x) for x in files):.2f} CPU s")
    texts = [row.text for row in gqa if row.image_filename == files[-1].name]
    further = cpu_seconds(lambda x=x: model.answer(x, files[-1]) for x in 3 * texts)
    print(f"A further question: {1000 * further:.0f} CPU ms")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
