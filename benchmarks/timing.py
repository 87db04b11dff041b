"""Times `cases` in this checkout and in a release, by turns, so that both meet the same noise."""

import concurrent.futures
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
RELEASE = "fbb5b81"  # It has the baseline: the equations as written, with none of the savings.
MIN_PASSES = 3


class Worker:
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

    def close(self) -> None:
        self._process.communicate()


@contextlib.contextmanager
def workers(release: str = RELEASE) -> Iterator[list[Worker]]:
    """Two for a commit of this repository, so one can keep its baseline, and the checkout's."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        archive = subprocess.check_output(["git", "archive", release], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        folders = Path(folder), Path(folder), CHECKOUT
        yield [stack.enter_context(contextlib.closing(Worker(each))) for each in folders]


def median_rates(cases: Mapping[Worker, Sequence[object]], seconds: float) -> list[float]:
    """Each worker's on its case, over passes that take about `seconds` for each."""
    with concurrent.futures.ThreadPoolExecutor() as pool:  # They compile side by side.
        list(pool.map(Worker.rate, cases, cases.values()))
    passes, end = list[list[float]](), time.monotonic() + seconds * len(cases)
    while len(passes) < MIN_PASSES or time.monotonic() < end:
        passes.append([worker.rate(case) for worker, case in cases.items()])
    return list(map(statistics.median, zip(*passes, strict=True)))
