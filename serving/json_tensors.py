"""Tensors as TF Serving's REST API writes them: nested lists, and binary as {"b64": ...}."""

import base64
import contextlib
from typing import Any

import numpy as np

from serving.errors import invalid


def to_json(array: np.ndarray, binary: bool = False) -> Any:
    """Strings become text, unless they are `binary` or not UTF-8."""

    def convert(value: bytes) -> str | dict[str, str]:
        if not binary:
            with contextlib.suppress(UnicodeDecodeError):
                return value.decode()
        return {"b64": base64.b64encode(value).decode()}

    return (np.frompyfunc(convert, 1, 1)(array) if array.dtype == object else array).tolist()


def from_base64(name: str, text: str) -> bytes:
    """In either alphabet, wrapped or not, and with or without padding."""
    plain = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(plain + "=" * (-len(plain) % 4), altchars="-_", validate=True)
    except ValueError:
        raise invalid(f'"{name}" is not valid base64') from None


def from_json(name: str, value: object, dtype: np.dtype) -> np.ndarray:
    """Refuses ragged lists, and values that `dtype` cannot hold."""

    def convert(item: Any) -> bytes:
        if isinstance(item, dict) and list(item) == ["b64"]:
            return from_base64(name, item["b64"])
        return str.encode(item, errors="surrogatepass")

    try:
        if dtype.hasobject:
            return np.asarray(np.frompyfunc(convert, 1, 1)(np.array(value, object)), object)
        given = np.array(value, object)
        items = given.ravel().tolist()
        if set(map(type, items)) - {int, float, bool}:
            raise TypeError  # Among numbers, NumPy would give each the room of the longest text.
        array = np.array(items).reshape(given.shape)
        if array.size and array.dtype.kind not in {"f": "fiu", "b": "b"}.get(dtype.kind, "iu"):
            raise TypeError
        with np.errstate(over="ignore"):
            converted = array.astype(dtype)
        if dtype.kind != "f" and not np.array_equal(converted, array):
            raise TypeError
        return converted
    except (AttributeError, TypeError, ValueError):
        kind = "string" if dtype.hasobject else dtype.name
        raise invalid(f'"{name}" must be evenly nested lists of type {kind}') from None
