"""Starts TensorFlow without its log lines."""

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator

from glt_tf.core.errors import FailedError

_started_in: list[int] = []  # the process that started TensorFlow


@functools.cache
def start_tensorflow() -> None:
    """Imports TensorFlow and finds its devices. Set TF_CPP_MIN_LOG_LEVEL=0 to see its logs."""
    import_tensorflow()
    import tensorflow as tf

    with hide_native_logs():
        tf.config.list_logical_devices()
    _started_in.append(os.getpid())


def require_unforked() -> None:
    """A forked process has none of TensorFlow's threads, and would wait for them for ever."""
    if _started_in and _started_in[0] != os.getpid():
        raise FailedError(
            "a model cannot run in a process that was forked after one was loaded; load it after "
            'the fork, or start processes with multiprocessing.get_context("spawn")'
        )


def import_tensorflow() -> None:
    """Leaves the devices open to configuration."""
    with quiet_imports():
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")


def avoid_onednn() -> None:
    """Call before importing TensorFlow. oneDNN compiles for each of a packed chart's shapes."""
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


def quiet_imports() -> contextlib.AbstractContextManager[None]:
    """For code that may be the first to import TensorFlow."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or it takes all of a GPU's memory
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "true")  # Each session sizes its own.
    return hide_native_logs()


@functools.cache
def start_xla() -> None:
    """XLA announces its first compilation whatever the log level, so make that a hidden one."""
    import tensorflow as tf

    with hide_native_logs():
        tf.function(tf.negative, jit_compile=True, autograph=False)(tf.constant(0.0))


def release_memory() -> None:
    """Gives freed memory back to the system, which glibc is slow to do by itself."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def keep_little_memory() -> None:
    """Stops glibc from hoarding freed memory for each thread, and from keeping large blocks."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mmap_threshold, trim_threshold, arena_max = -3, -1, -8  # from malloc.h
        mallopt(mmap_threshold, 4 << 20)
        mallopt(trim_threshold, 32 << 20)
        mallopt(arena_max, 2)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_this_thread() -> contextlib.AbstractContextManager[None]:
    """For small graphs between kernel calls: TensorFlow's own threads would spin on afterwards."""
    import tensorflow as tf

    return tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")


@contextlib.contextmanager
def hide_native_logs() -> Iterator[None]:
    """For the messages that ignore the log level. It hides all of the process's standard error."""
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
