"""What the server tells Prometheus."""

import contextlib
import time
from collections.abc import Callable, Iterator

import prometheus_client as prometheus

from serving.errors import ServingError

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    """`queued` gives the rows that are waiting."""

    def __init__(self, queued: Callable[[], int]) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        labels = ["model", "method"]
        self._requests = prometheus.Counter(
            "glt_requests", "Requests that reached a model.", [*labels, "status"], registry=registry
        )
        self._seconds = prometheus.Histogram(
            "glt_request_seconds", "Their time.", labels, registry=registry, buckets=_SECONDS
        )
        self.rows = prometheus.Counter("glt_rows", "Rows answered.", ["model"], registry=registry)
        prometheus.Gauge("glt_queued_rows", "Rows waiting.", registry=registry).set_function(queued)

    @contextlib.contextmanager
    def counting(self, model: str, method: str) -> Iterator[None]:
        started, status = time.perf_counter(), "CANCELLED"
        try:
            yield
            status = "OK"
        except Exception as error:
            status = error.code.name if isinstance(error, ServingError) else "INTERNAL"
            raise
        finally:
            self._requests.labels(model, method, status).inc()
            self._seconds.labels(model, method).observe(time.perf_counter() - started)

    def text(self) -> bytes:
        return prometheus.generate_latest(self._registry)
