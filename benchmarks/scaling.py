"""How time and memory grow with question length, and with the number of questions.

    python -m benchmarks.scaling

Each measurement has a process of its own, so that its peak memory is its own. Linux only.
"""

import concurrent.futures
import gzip
import multiprocessing
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from absl import flags

from benchmarks import cases
from glt_tf.commands import running
from glt_tf.core import runtime
from glt_tf.data.formats.delimited import format_row
from glt_tf.tasks.clevr.questions import read_questions

FLAGS = flags.FlagValues()
flags.DEFINE_list("lengths", ["8", "16", "32", "64"], "Words in a question.", FLAGS)
flags.DEFINE_list("counts", ["70000", "700000"], "Questions in a file.", FLAGS)


def measure_length(words: int) -> str:
    """The kernel at H = 64 on batches of questions with this many words."""
    runtime.start_tensorflow()
    cells, texts = [], ["cube " * words] * cases.BATCH_SIZE
    for training in (True, False):
        run = cases.backend_pass(texts, "kernel", 64, training)
        times = timeit.repeat(run, repeat=12, number=1)[1:]
        cells.append(f"{1000 * statistics.median(times) / len(texts):.3f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"| {words} | {' | '.join(cells)} | {peak:,.0f} |"


def measure_command(name: str, **values: object) -> str:
    """The wall time and peak memory of a whole command."""
    arguments = [f"--{flag}={value}" for flag, value in values.items()]
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", f"glt_tf.{name}", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"glt_tf.{name} failed")
    return f"{time.perf_counter() - started:.0f} s, {usage.ru_maxrss / 1024:,.0f} MB"


def measure_count(count: int, folder: Path) -> str:
    questions = folder / "questions" / "CLEVR_train_questions.json"
    scenes = folder / "scenes" / "CLEVR_train_scenes.json"
    cells = [
        measure_command("generate", output_dir=folder, count=count),
        measure_command("predict", questions=questions, scenes=scenes, output=folder / "out.txt"),
        measure_command("train", data_dir=folder, model_dir=folder / "run", max_examples=12800),
        measure_formats(folder),
    ]
    return f"| {count:,} | {questions.stat().st_size / 1e6:,.0f} MB | {' | '.join(cells)} |"


def measure_formats(folder: Path) -> str:
    """`predict` on the questions of `measure_count`, saved in other ways."""
    questions = folder / "questions" / "CLEVR_train_questions.json"
    table, packed = folder / "questions.csv", folder / "questions.json.gz"
    with table.open("w", encoding="utf-8") as file:
        print("image_index,question", file=file)
        for row in read_questions(questions):
            print(format_row([row.image_index, row.text]), file=file)
    with questions.open("rb") as plain, gzip.open(packed, "wb", compresslevel=1) as out:
        shutil.copyfileobj(plain, out)
    given = {"scenes": folder / "scenes" / "CLEVR_train_scenes.json", "output": folder / "out.txt"}
    return " | ".join(measure_command("predict", questions=x, **given) for x in (table, packed))


def main() -> None:
    print("| Words | Training, ms a question | Prediction, ms a question | Peak memory, MB |")
    print("|---|---|---|---|")
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for row in pool.map(measure_length, map(int, FLAGS.lengths)):
            print(row, flush=True)
    print("\n| Questions | File | generate | predict | train, 100 steps | CSV | gzip |")
    print("|---|---|---|---|---|---|---|")
    for count in map(int, FLAGS.counts):
        with tempfile.TemporaryDirectory() as folder:
            print(measure_count(count, Path(folder)), flush=True)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
