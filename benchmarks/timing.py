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
from collections.abc import Iterator, Sequence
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
def workers(release: str = RELEASE) -> Iterator[tuple[Worker, Worker]]:
    """One for a commit of this repository, and one for the checkout as it is."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", release], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        old, new = Worker(Path(folder)), Worker(CHECKOUT)
        with contextlib.closing(old), contextlib.closing(new):
            yield old, new


def median_rates(team: Sequence[Worker], case: Sequence[object], seconds: float) -> list[float]:
    """Each worker's, over passes that take about `seconds` for each."""
    with concurrent.futures.ThreadPoolExecutor() as pool:  # They compile side by side.
        list(pool.map(lambda worker: worker.rate(case), team))
    passes, end = list[list[float]](), time.monotonic() + seconds * len(team)
    while len(passes) < MIN_PASSES or time.monotonic() < end:
        passes.append([worker.rate(case) for worker in team])
    return list(map(statistics.median, zip(*passes, strict=True)))
