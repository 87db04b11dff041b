"""The work that is timed. `timing.Worker` runs this file in this checkout and in a release's.

So it imports only what every release has. It reads a request on each line, and prints a rate.
"""

import concurrent.futures
import functools
import json
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import glt_tf
from benchmarks import workload
from glt_tf import runtime
from glt_tf.chart.regularizers import Regularizers
from glt_tf.exporting.settings import ExportSettings
from glt_tf.exporting.writer import export

BATCH_SIZE = 128

Case = tuple[Callable[[], object], int]  # one pass, and how many questions it answers


def backend_case(texts: Sequence[str], name: str, hidden_size: int, training: bool) -> Case:
    """The baseline, which only a release has, gets batches of one length bucket each."""
    from glt_tf.models.backends import make_backend
    from glt_tf.training.optimizer import Optimizer

    examples, vocabulary = workload.make_examples(texts)
    model, groups = workload.make_model(vocabulary, hidden_size), np.zeros((len(texts), 1))
    if name == "baseline":
        from benchmarks import baseline  # type: ignore[attr-defined]

        backend, groups = (
            baseline.BaselineBackend(model),
            baseline.sentence_buckets(examples.tokens),
        )
    else:
        backend = make_backend(model, name)
    grouped = (np.flatnonzero((groups == group).all(1)) for group in np.unique(groups, axis=0))
    batches = [examples.batch(part) for rows in grouped for part in _cut(rows, BATCH_SIZE)]
    optimizer = Optimizer(
        model.trainable_variables, weight_decay=0.1, clip_norm=1, beta_2=0.98, average_decay=0.999
    )

    plain = Regularizers()

    def run(batch: Any, answers: np.ndarray) -> object:
        if not training:
            return backend.logits(batch)
        # A full update at rate 0: every pass does the same work on the same weights.
        return optimizer.apply(backend.gradients(batch, answers, plain, 0)[1], 0.0)

    return lambda: [run(*pair) for pair in batches], len(texts)


def export_case(texts: Sequence[str], model: str, signature: str, rows: int, jit: bool) -> Case:
    """From strings to strings, in requests sorted by length, with a caller for each core."""
    servable, texts = _servable(model, jit), sorted(texts, key=lambda t: (";" in t, len(t)))
    _, objects, counts = workload.make_examples(texts)[0].batch(slice(None))[0]
    columns = {"question": texts, "objects": objects, "num_objects": counts}
    columns["focus"] = np.full((len(texts), 4, 2), -1)
    if model == "arithmetic":
        columns["question"] = ["2+3*4+1*5+6*2+7"] * len(texts)
    if model == "babi":
        columns["story"] = ["Mary went to the garden. John got the milk. " * 5] * len(texts)
        columns |= {"question": ["Where is Mary?"] * len(texts), "feedback": [""] * len(texts)}
    names = servable.signature(signature).inputs
    parts = _cut(np.arange(len(texts)), rows)
    requests = [{name: np.array(columns[name])[part] for name in names} for part in parts]
    pool = concurrent.futures.ThreadPoolExecutor(runtime.available_cores() if rows > 1 else 1)
    return lambda: list(pool.map(functools.partial(servable.run, signature), requests)), len(texts)


def answer_case(texts: Sequence[str], trees: bool) -> Case:
    """One question at a time, as `ask` answers."""
    model, scene = glt_tf.load(), json.loads(Path("examples/scenes.json").read_text())["scenes"][0]
    return lambda: [model.answer(text, scene, trees=trees) for text in texts], len(texts)


@functools.cache
def _servable(model: str, jit: bool) -> Any:
    from serving.local.servable import Servable

    with tempfile.TemporaryDirectory() as folder, runtime.hide_native_logs():
        return Servable(export(model, folder, ExportSettings(jit, from_image=False)))


def _cut(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(size, len(rows), size))


@functools.lru_cache(1)
def _prepared(request: str) -> Case:
    """The first pass traces and compiles everything."""
    kind, *arguments = json.loads(request)
    run, count = globals()[f"{kind}_case"](*arguments)
    run()
    return run, count


if __name__ == "__main__":
    runtime.start_tensorflow()
    for line in sys.stdin:
        one_pass, questions = _prepared(line)
        print(questions / timeit.timeit(one_pass, number=1), flush=True)
