"""Small functions on rows and numbers that the forward and backward passes share."""

import contextlib
import hashlib
import math
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

from glt_tf.chart.kernel.simd import (
    greater,
    load,
    maximum,
    minimum,
    size,
    store,
    total,
    uniform_like,
)

Row = Any
# None for ReLU. Numba compiles each type apart, so no branch holds a whole row in registers.
Gelu = bool | None
ZERO, ONE = np.float32(0), np.float32(1)
EPSILON = np.float32(1e-5)  # as in layers.width_norm
# A split that is less likely than this to be in the tree is lost in rounding, and is passed over.
NEGLIGIBLE = np.float32(1e-7)
GELU_SCALE, GELU_CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "arcp", "nsz"}}
# Called only from compiled code. They allocate nothing, so they skip reference counting.
_INNER = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
compiled: Any = numba.njit(**_INNER)
inlined: Any = numba.njit(forceinline=True, **_INNER)


class _ForgivingCache(FunctionCache):
    """A damaged file or a full disk costs only the time to compile."""

    def load_overload(self, *args: Any) -> Any:
        try:
            return super().load_overload(*args)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *args: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*args)


def entry_point(function: Any) -> Any:
    """Compiles a function that Python calls, and caches the result on disk.

    Numba's cache notices edits only to the function's own file, not to those it calls into.
    Naming the cache entry after all of them makes any edit or upgrade start a new one.
    """
    folder = Path(__file__).parent
    sources = [folder.parent / "regularizers.py", *sorted(folder.glob("*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    function.__qualname__ += f"_{digest[:12]}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No folder can be written, so each process compiles.
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


@inlined
def accumulate(table: np.ndarray, index: int, block: int, row: Row) -> None:
    store(table, index, block, load(table, index, block) + row)


@inlined
def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + np.exp(-x))


@inlined
def softmax_in_place(values: np.ndarray, start: int, stop: int) -> None:
    largest = values[start]
    for index in range(start + 1, stop):
        largest = max(largest, values[index])
    mass = ZERO
    for index in range(start, stop):
        values[index] = np.exp(values[index] - largest)
        mass += values[index]
    for index in range(start, stop):
        values[index] /= mass


@inlined
def _gelu_gate(x: Row) -> Row:
    """The sigmoid that the tanh form of GELU multiplies x by."""
    y = minimum(maximum(x * (GELU_SCALE + GELU_SCALE * GELU_CUBIC * x * x), -20), 20) * (-1 / 32)
    # exp(32 y): a Taylor series, squared five times.
    power = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(5):
        power = power * power
    return 1 / (1 + power)


@inlined
def activate(x: Row, gelu: Gelu) -> Row:
    return maximum(x, 0) if gelu is None else x * _gelu_gate(x)


@inlined
def activate_with_slope(x: Row, gelu: Gelu) -> tuple[Row, Row]:
    if gelu is not None:
        gate = _gelu_gate(x)
        inner_slope = GELU_SCALE + 3 * GELU_SCALE * GELU_CUBIC * x * x
        return x * gate, gate + x * gate * (1 - gate) * inner_slope
    return maximum(x, 0), greater(x, 0)


@inlined
def moments(x: Row) -> tuple[np.float32, np.float32]:
    """The mean, and one over the standard deviation."""
    mean = total(x) / size(x)
    centered = x - mean
    return mean, ONE / np.sqrt(total(centered * centered) / size(x) + EPSILON)


@inlined
def scramble(key: Any, salt: Any) -> np.uint64:
    """A new random key for each salt (SplitMix64's constants)."""
    bits = np.uint64(key) + np.uint64(salt + 8) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def drop_out(x: Row, rate: float, key: np.uint64) -> Row:
    """The same key drops the same entries, so the backward pass needs no stored mask."""
    if rate == 0:
        return x
    return x * greater(uniform_like(x, key), rate) * (1 / (1 - rate))


@inlined
def gumbel(key: np.uint64, salt: int) -> np.float32:
    bits = np.float32(scramble(key, salt) >> np.uint64(41))
    uniform = (bits + np.float32(0.5)) * np.float32(2**-23)
    return -np.log(-np.log(uniform))
