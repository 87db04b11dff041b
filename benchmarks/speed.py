"""Times every model through every interface, and training, beside a release.

    python -m benchmarks.speed --data=DIR

DIR has the files that workload.py names in clevr/, closure/ and photos/. The two versions take
turns, so that both meet the same noise, and clients and servers share this machine's cores.
"""

import concurrent.futures
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

from benchmarks import workload
from glt_tf.commands import running

CHECKOUT = Path(__file__).resolve().parent.parent
TRAINING = "training"
# Each is a method of `cases.Model`, and whether it gets its questions one at a time.
COLUMNS = {
    "Python": ("python", False),
    "`predict`": ("predict", False),
    "Export": ("export", False),
    "gRPC": ("grpc", False),
    "REST": ("rest", False),
    "Python, alone": ("python", True),
    "Export, alone": ("export", True),
    "gRPC, alone": ("grpc", True),
    "REST, alone": ("rest", True),
    "`:ask`, alone": ("ask", True),
}

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "The folder of the data.", FLAGS, required=True)
flags.DEFINE_list("models", [*workload.ASKED, TRAINING], "What to time.", FLAGS)
flags.DEFINE_list("interfaces", sorted({x for x, _ in COLUMNS.values()}), "Through which.", FLAGS)
flags.DEFINE_list("backends", ["kernel", "graph", "xla"], "For training.", FLAGS)
flags.DEFINE_integer("hidden_size", 64, "For training.", 1, None, FLAGS)
flags.DEFINE_string("release", "ea9b7ae", "The commit to compare with.", FLAGS)
flags.DEFINE_float("seconds", 1, "Passes are repeated for this long.", 0, None, FLAGS)


class Worker(contextlib.AbstractContextManager):
    """A process that runs `cases` on the code in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", CHECKOUT / "benchmarks" / "cases.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(folder)},
            text=True,
        )

    def rate(self, case: Sequence[object]) -> float:
        """Questions a second, in one pass."""
        assert self._process.stdin and self._process.stdout
        print(json.dumps(case), file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def __exit__(self, *_: object) -> None:
        self._process.communicate()


def cell(workers: Sequence[Worker], case: Sequence[object], is_latency: bool = False) -> str:
    """The checkout's median, and how many times as fast as the release that is."""
    with concurrent.futures.ThreadPoolExecutor() as pool:  # They load and compile side by side.
        list(pool.map(lambda worker: worker.rate(case), workers))
    passes, end = list[list[float]](), time.monotonic() + FLAGS.seconds * len(workers)
    while not passes or time.monotonic() < end:
        passes.append([worker.rate(case) for worker in workers])
    new, *old = map(statistics.median, zip(*passes, strict=True))
    figure = f"{1000 / new:.1f} ms" if is_latency else f"{new:,.0f}"
    return f"{figure} ({new / old[0]:.1f})" if old else figure


@contextlib.contextmanager
def started(*folders: Path) -> Iterator[list[Worker]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Worker(folder)) for folder in folders]


def time_answers(model: str, release: Path, scratch: Path) -> None:
    columns = [x for x in COLUMNS.values() if x[0] in FLAGS.interfaces]
    is_released = (release / "glt_tf" / "pretrained" / model).is_dir()
    with started(CHECKOUT, *[release] * is_released) as workers:
        for index, (size, asked) in enumerate(workload.ASKED[model](Path(FLAGS.data)).items()):
            options = workload.write_asked(asked, scratch / f"{model}_{index}")
            cells = (cell(workers, [model, x, options, alone], alone) for x, alone in columns)
            print(f"| `{model}` | {size} | {' | '.join(cells)} |", flush=True)


def time_backends(release: Path, scratch: Path) -> None:
    texts = workload.read_texts(Path(FLAGS.data, workload.TEXTS), 512)
    print("\n| Backend | Training | Prediction |\n|---|---|---|")
    with started(CHECKOUT, release) as workers:
        for name in FLAGS.backends:
            cases = ([TRAINING, texts, name, FLAGS.hidden_size, x] for x in (True, False))
            print(f"| `{name}` | {' | '.join(cell(workers, x) for x in cases)} |", flush=True)
        asked = workload.ASKED["clevr"](Path(FLAGS.data))["CLEVR"]
        case = ["clevr", "logits", workload.write_asked(asked, scratch / "logits"), False]
        print(f"| The default, with the bundled `clevr` | | {cell(workers, case)} |")


def main() -> None:
    titles = [title for title, (name, _) in COLUMNS.items() if name in FLAGS.interfaces]
    print(f"Questions a second or the time for one, and in brackets the gain over {FLAGS.release}.")
    print(f"\n| Model | Input | {' | '.join(titles)} |\n|{'---|' * (len(titles) + 2)}")
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(scratch, "release")
        release.mkdir()
        archive = subprocess.check_output(["git", "archive", FLAGS.release], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for model in FLAGS.models:
            if model == TRAINING:
                time_backends(release, Path(scratch))
            else:
                time_answers(model, release, Path(scratch))


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
