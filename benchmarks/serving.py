"""Times an exported model beside the baseline: in this process, then through serving.server.

    python -m benchmarks.serving --texts=question_texts.txt

The clients and the server share this machine's cores.
"""

import concurrent.futures
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from absl import flags

from benchmarks import timing, workload
from benchmarks.server_process import Server
from glt_tf.commands import running
from glt_tf.commands.options import require
from glt_tf.data.objects import Objects
from glt_tf.exporting.writer import export
from serving import Client

CONCURRENT_CLIENTS = 32

FLAGS = flags.FlagValues()
flags.DEFINE_string("texts", None, "Real questions, one on each line.", FLAGS)
flags.DEFINE_integer("count", 8192, "How many of them to use.", 1, None, FLAGS)
flags.DEFINE_float("seconds", 4, "Each measurement is repeated for this long.", 0, None, FLAGS)


def repeated(run: Callable[[], object], questions: int) -> float:
    run()
    number = max(1, round(FLAGS.seconds / timeit.timeit(run, number=1)))
    return questions / statistics.median(timeit.repeat(run, repeat=number, number=1))


def latencies(client: Client, texts: Sequence[str], scenes: Sequence[Objects], callers: int) -> str:
    """Each caller sends its next single question as soon as it has an answer."""
    end = time.perf_counter() + FLAGS.seconds

    def call(index: int) -> list[float]:
        times: list[float] = []
        while not times or time.perf_counter() < end:
            row = (index + callers * len(times)) % len(texts)
            times.append(timeit.timeit(lambda r=row: client.answer(texts[r], scenes[r]), number=1))  # type: ignore[misc]
        return times

    with concurrent.futures.ThreadPoolExecutor(callers) as pool:
        times = np.concatenate(list(pool.map(call, range(callers))))
    p50, p99 = 1000 * np.percentile(times, [50, 99])
    return f"{callers} | {p50:.1f} | {p99:.1f} | {callers / times.mean():,.0f}"


def main() -> None:
    require(FLAGS, "texts")
    texts = workload.read_texts(Path(FLAGS.texts), FLAGS.count)
    batch = workload.make_examples(texts)[0].batch(slice(None))[0]
    scenes = [Objects(x[:n, :-2], x[:n, -2:]) for x, n in zip(*batch[1:], strict=True)]
    rates, rows = {}, []
    with timing.workers() as (old, _, new):
        for name, worker, case in (
            ("Baseline", old, ("backend", texts, "baseline", 64, False)),
            ("Exported graph", new, ("export", texts, "clevr", "serving_default", 256, False)),
        ):
            (rates[name],) = timing.median_rates({worker: case}, FLAGS.seconds)
    with tempfile.TemporaryDirectory() as base:
        export("clevr", base)
        with Server(Path(base)) as server:
            for name, target in (("gRPC", server.grpc), ("REST", server.rest)):
                with Client(target, "default", retries=10) as client:
                    rates[name] = repeated(lambda: client.answer(texts, scenes), len(texts))
                    for callers in (1, CONCURRENT_CLIENTS):
                        rows.append(f"| {name} | {latencies(client, texts, scenes, callers)} |")
    print("| Batch answering | Questions/s | Against the baseline | Against the graph |")
    print("|---|---|---|---|")
    for name, rate in rates.items():
        ratios = f"{rate / rates['Baseline']:.1f} | {rate / rates['Exported graph']:.0%}"
        print(f"| {name} | {rate:,.0f} | {ratios} |")
    print("\n| Single questions | Clients | p50, ms | p99, ms | Questions/s |")
    print("|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
