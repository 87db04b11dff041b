"""What every training loop has around its steps: a progress bar, a clock, checkpoints, Ctrl-C."""

import contextlib
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import tqdm

CHECKPOINT_SECONDS = 60  # so that a slow run loses little to a crash
_log = logging.getLogger(__name__)


class Watch(contextlib.ExitStack):
    """Use it in a `with` block around the loop, with the run's `seconds` so far."""

    def __init__(self, seconds: float, **bar_options: Any) -> None:
        super().__init__()
        interval = 0.5 if sys.stderr.isatty() else 15
        self.bar = self.enter_context(tqdm.tqdm(mininterval=interval, **bar_options))
        self.interrupted = self.enter_context(deferred_interrupt()).is_set
        self._saved = time.monotonic()
        self._started = self._saved - seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def after_step(self, step: int, save: Callable[[], None], due: bool, stop: bool) -> None:
        """Saves if that is `due` or long ago. To `stop`, saves and raises `KeyboardInterrupt`."""
        if due or stop or time.monotonic() - self._saved > CHECKPOINT_SECONDS:
            save()
            self._saved = time.monotonic()
        if stop:
            _log.info("Saved step %d. The same command resumes from it.", step)
            raise KeyboardInterrupt


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turns the first Ctrl-C into an event, so that a step is never left half applied."""
    event = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield event
        return

    def handle(*_: object) -> None:
        event.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield event
    finally:
        signal.signal(signal.SIGINT, previous)
