"""`any_scene`'s batch rate beside `clevr`'s, and its time and memory on large scenes.

    python -m benchmarks.any_scene

Each size has a process of its own, so that its peak memory is its own. Linux only.
"""

import concurrent.futures
import multiprocessing
import random
import resource
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

from absl import flags

import glt_tf
from glt_tf.commands import running
from glt_tf.tasks.clevr.writers import ClevrWriter

FLAGS = flags.FlagValues()
flags.DEFINE_integer("count", 4000, "CLEVR questions in the batch.", 1, None, FLAGS)
flags.DEFINE_list("sizes", ["20", "200", "1000"], "Objects in a scene.", FLAGS)

_QUESTIONS = [
    "How many red crates are on a pallet next to a green drum?",
    "What color is the heaviest crate?",
    "Is there a drum that is not on a pallet and weighs more than 400?",
    "How many things are the same color as the lightest drum?",
]


def median_seconds(run: Callable[[], object], repeats: int) -> float:
    """The first passes, in which the graph is traced, are left out."""
    return statistics.median(timeit.repeat(run, repeat=2 * repeats, number=1)[repeats:])


def batch_rate(name: str, questions: Path, scenes: Path) -> float:
    """From text to answers, as `predict` does it, once the files are read."""
    model = glt_tf.load(name, "graph")
    rows = list(model.spec.task.read_questions(questions))
    source = model.spec.task.open_source(str(scenes), None)
    return len(rows) / median_seconds(lambda: list(model.answer_rows(rows, source)), 2)


def large_scene(count: int) -> dict[str, Any]:
    """With two edges for each object."""
    rng = random.Random(0)
    objects = [
        {
            "name": ("crate", "pallet", "drum")[index % 3],
            "attributes": {"color": rng.choice(["red", "green"]), "weight": rng.randrange(900)},
        }
        for index in range(count)
    ]
    relations = [
        {"subject": index, "name": name, "object": rng.randrange(count)}
        for index in range(count)
        for name in ("on", "next to")
    ]
    return {"objects": objects, "relations": relations}


def measure_size(count: int) -> str:
    model, record = glt_tf.load("any_scene"), large_scene(count)
    texts, scene = _QUESTIONS * 16, model.objects(record)
    reading = median_seconds(lambda: model.objects(record), 5)
    batch = median_seconds(lambda: model.answer(texts, scene, trees=False, ask_back=False), 5)
    single = median_seconds(lambda: model.answer(texts[0], record), 5)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    cells = (f"{1000 * seconds:.1f}" for seconds in (reading, batch / len(texts), single))
    return f"| {count:,} | {2 * count:,} | {' | '.join(cells)} | {peak:,.0f} |"


def main() -> None:
    spawn = multiprocessing.get_context("spawn")
    pool = concurrent.futures.ProcessPoolExecutor(1, spawn, max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        files = sorted(ClevrWriter().write(Path(folder), None, FLAGS.count, 0))
        print("| Model | Questions a second |\n|---|---|")
        for name in ("clevr", "any_scene"):
            print(f"| {name} | {pool.submit(batch_rate, name, *files).result():,.0f} |", flush=True)
        print(
            "\n| Objects | Edges | Reading the scene, ms | In a batch, ms a question "
            "| One question with its tree, ms | Peak memory, MB |\n|---|---|---|---|---|---|"
        )
        for row in pool.map(measure_size, map(int, FLAGS.sizes)):
            print(row, flush=True)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
