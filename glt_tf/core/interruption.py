"""Lets a server stop a long answer between two of its batches."""

import threading
from collections.abc import Callable
from typing import TypeVar

from glt_tf.core.errors import FailedError

Result = TypeVar("Result")

_current = threading.local()


def run(call: Callable[[], Result], stop: threading.Event) -> Result:
    _current.stop = stop
    try:
        return call()
    finally:
        _current.stop = None


def check() -> None:
    """Raises if this thread is within `run`, and its `stop` has been set."""
    stop = getattr(_current, "stop", None)
    if stop and stop.is_set():
        raise FailedError("the answer is no longer wanted")
