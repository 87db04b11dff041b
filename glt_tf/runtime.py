"""Starts TensorFlow without its log lines."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator


@functools.cache
def start_tensorflow() -> None:
    """Imports TensorFlow and finds its devices. Set TF_CPP_MIN_LOG_LEVEL=0 to see its logs."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    with _hide_native_logs():
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        tf.config.list_logical_devices()


@functools.cache
def start_xla() -> None:
    """XLA announces its first compilation whatever the log level, so make that a hidden one."""
    import tensorflow as tf

    with _hide_native_logs():
        tf.function(tf.negative, jit_compile=True, autograph=False)(tf.constant(0.0))


@contextlib.contextmanager
def _hide_native_logs() -> Iterator[None]:
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "3":
        yield
        return
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
