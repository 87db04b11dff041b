"""The work that is timed. `speed.Worker` runs this file in this checkout and in a release's.

So it imports only what both have. It reads a case on each line, and prints a rate.
"""

import base64
import concurrent.futures
import contextlib
import functools
import inspect
import json
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import requests

import glt_tf
import serving
from benchmarks import workload
from benchmarks.server_process import Server
from glt_tf.chart.regularizers import Regularizers
from glt_tf.core import runtime
from serving.transports.over_grpc import GrpcTransport

BATCH_SIZE = 128  # in training
ALONE = 16  # questions in a pass of single ones

Pass = Callable[[], object]
_kept = contextlib.ExitStack()


class Model:
    """A bundled model's interfaces. Each makes a pass over rows from `workload.write_asked`.

    Python and the clients get each scene already read. A lone question in Python gets its tree.
    """

    def __init__(self, name: str) -> None:
        self._name, self._local = name, glt_tf.load(name)

    def logits(self, rows: list[dict], alone: bool) -> Pass:
        """From tokens to logits, in this process."""
        local: Any = self._local
        owner = local.runner if hasattr(local, "runner") else local.backend
        calls = _recorded(owner, "logits", self.python(rows, alone))
        return lambda: [owner.logits(*call) for call in calls]

    def python(self, rows: list[dict], alone: bool) -> Pass:
        return _answering(self._local, rows, alone)

    def predict(self, options: list[str]) -> Pass:
        """The whole command, with its start."""
        output = f"--output={self._folder / 'answers.txt'}"
        command = [sys.executable, "-m", "glt_tf.predict", f"--model={self._name}", output]
        return lambda: subprocess.run([*command, *options], check=True, capture_output=True)

    def export(self, rows: list[dict], alone: bool) -> Pass:
        """The graph alone, on the requests that a client sends, with a caller for each core."""
        servable, target = self._servable, self._server.grpc
        transport = GrpcTransport(target, "default", None, None)
        client = _kept.enter_context(serving.Client(target, "default", transport=transport))
        calls = _recorded(transport, "predict", _answering(client, rows, alone))
        pool = concurrent.futures.ThreadPoolExecutor(runtime.available_cores())
        spread = map if alone else pool.map
        return lambda: list(spread(lambda call: servable.run(*call[:2]), calls))

    def grpc(self, rows: list[dict], alone: bool) -> Pass:
        return _answering(self._client(self._server.grpc), rows, alone)

    def rest(self, rows: list[dict], alone: bool) -> Pass:
        return _answering(self._client(self._server.rest), rows, alone)

    def ask(self, rows: list[dict], alone: bool) -> Pass:
        url, session = f"{self._server.rest}/v1/models/default:ask", requests.Session()
        bodies = [dict(row) for row in rows]
        for body in bodies:
            if "image" in body:
                body["image"] = base64.b64encode(Path(body["image"]).read_bytes()).decode()
        encoded = list(map(json.dumps, bodies))

        def run() -> None:
            for body in encoded:
                session.post(url, body).raise_for_status()

        return run

    def _client(self, target: str) -> serving.Client:
        return _kept.enter_context(serving.Client(target, "default"))

    @functools.cached_property
    def _folder(self) -> Path:
        return Path(_kept.enter_context(tempfile.TemporaryDirectory()))

    @functools.cached_property
    def _exported(self) -> Path:
        with runtime.hide_native_logs():
            return glt_tf.export_model(self._name, self._folder / "export")

    @functools.cached_property
    def _server(self) -> Server:
        return _kept.enter_context(Server(self._exported.parent))

    @functools.cached_property
    def _servable(self) -> Any:
        from serving.local.servable import Servable

        with runtime.hide_native_logs():
            return Servable(self._exported)


def _answering(model: Any, rows: list[dict], alone: bool) -> Pass:
    read = functools.cache(lambda about: model.objects(json.loads(about)))
    texts = [row["question"] for row in rows]
    scenes = [x.get("story") or read(json.dumps(x.get("scene") or x.get("image"))) for x in rows]
    options = {"trees": False} if "trees" in inspect.signature(model.answer).parameters else {}

    def run() -> None:
        if alone:
            answers = list(map(model.answer, texts, scenes))
        else:
            answers = model.answer(texts, scenes, **options)
        if error := next((answer.error for answer in answers if answer.error), None):
            raise RuntimeError(error)

    return run


def _recorded(owner: object, method: str, run: Pass) -> list[tuple]:
    """The arguments of the calls that a pass makes."""
    run()
    with mock.patch.object(owner, method, wraps=getattr(owner, method)) as spy:
        run()
    return [call.args for call in spy.call_args_list]


def backend_pass(texts: Sequence[str], name: str, hidden_size: int, trains: bool) -> Pass:
    from glt_tf.models.backends import make_backend
    from glt_tf.training.optimizer import Optimizer

    examples, vocabulary = workload.make_examples(texts)
    model, rows = workload.make_model(vocabulary, hidden_size), np.arange(len(texts))
    backend = make_backend(model, name)
    batches = list(map(examples.batch, np.split(rows, range(BATCH_SIZE, len(rows), BATCH_SIZE))))
    optimizer = Optimizer(
        model.trainable_variables, weight_decay=0.1, clip_norm=1, beta_2=0.98, average_decay=0.999
    )

    def run(batch: Any, answers: np.ndarray) -> object:
        if not trains:
            return backend.logits(batch)
        # A full update at rate 0: every pass does the same work on the same weights.
        return optimizer.apply(backend.gradients(batch, answers, Regularizers(), 0)[1], 0.0)

    return lambda: [run(*pair) for pair in batches]


_model = functools.cache(Model)


@functools.lru_cache(1)
def _prepared(case: str) -> tuple[Pass, int]:
    """A pass, and how many questions it answers."""
    name, *arguments = json.loads(case)
    if name == "training":
        return backend_pass(*arguments), len(arguments[0])
    interface, (asked, *options), alone = arguments
    rows = json.loads(Path(asked).read_text())[: ALONE if alone else None]
    if interface == "predict":
        return _model(name).predict(options), len(rows)
    run = getattr(_model(name), interface)(rows, alone)
    for _ in range(2):  # A model runs eagerly at first, and then is traced.
        run()
    return run, len(rows)


if __name__ == "__main__":
    runtime.start_tensorflow()
    with _kept:
        for line in sys.stdin:
            one_pass, questions = _prepared(line)
            print(questions / timeit.timeit(one_pass, number=1), flush=True)
