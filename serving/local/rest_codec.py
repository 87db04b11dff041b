"""Predict's bodies in JSON. Run as a program, it does one call for `offload`."""

import json
import pickle
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from glt_tf.data.runner import DEFAULT_SIGNATURE, Tensors
from serving.errors import Code, ServingError, invalid
from serving.json_tensors import from_json, to_json

MAX_VALUES, MAX_CONTAINERS = 6_000_000, 1_000_000  # in a body, by its commas and brackets
Dtypes = Mapping[str, Mapping[str, np.dtype]]  # by signature, then by input


def _parse(content: bytes) -> Any:
    containers = content.count(b"[") + content.count(b"{")
    if content.count(b",") > MAX_VALUES or containers > MAX_CONTAINERS:
        message = f"over the limit of {MAX_VALUES:,} values or {MAX_CONTAINERS:,} lists; use gRPC"
        raise ServingError(Code.RESOURCE_EXHAUSTED, f"the JSON is {message}")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise invalid(f"JSON Parse error: {error}") from None


def decode(content: bytes, dtypes: Dtypes) -> tuple[str, Tensors, bool]:
    """The signature, its inputs, and whether they came by row."""
    body = _parse(content)
    if not isinstance(body, dict) or ("instances" in body) == ("inputs" in body):
        raise invalid('the body must be an object with either "instances" or "inputs"')
    signature = str(body.get("signature_name") or DEFAULT_SIGNATURE)
    if signature not in dtypes:
        message = f'Serving signature key "{signature[:200]}" not found.'
        raise ServingError(Code.FAILED_PRECONDITION, message)
    by_row, own = "instances" in body, dtypes[signature]
    columns = _columns(body["instances" if by_row else "inputs"], sorted(own), by_row)
    return signature, {name: from_json(name, columns[name], own[name]) for name in own}, by_row


def encode(outputs: Tensors, by_row: bool) -> bytes:
    """A row at a time, as Python's lists take ten times the room of an array."""

    def rows(name: str) -> list[str]:
        array, binary = outputs[name], name.endswith("_bytes")
        if array.ndim == 1:
            return list(map(json.dumps, to_json(array, binary)))
        return [json.dumps(to_json(row, binary), separators=(",", ":")) for row in array]

    def whole(name: str) -> str:
        if outputs[name].ndim == 1:
            return json.dumps(to_json(outputs[name], name.endswith("_bytes")))
        return _as_list(rows(name))

    keys = list(map(json.dumps, outputs))
    if len(outputs) == 1:  # A sole output loses its name.
        value = whole(*outputs)
    elif by_row:
        records = zip(*map(rows, outputs), strict=True)
        value = _as_list(_as_object(keys, record) for record in records)
    else:
        value = _as_object(keys, map(whole, outputs))
    return _as_object(['"predictions"' if by_row else '"outputs"'], [value]).encode()


def _as_list(values: Iterable[str]) -> str:
    return f"[{', '.join(values)}]"


def _as_object(keys: Iterable[str], values: Iterable[str]) -> str:
    """Both are JSON already."""
    return "{" + ", ".join(map(": ".join, zip(keys, values, strict=True))) + "}"


def _columns(given: Any, names: list[str], by_row: bool) -> dict[str, Any]:
    """Each input's values. A sole input need not be named, and other columns are ignored."""
    if not by_row and isinstance(given, dict) and given.keys() >= set(names):
        return given
    if by_row and not (isinstance(given, list) and given):
        raise invalid('"instances" must be a list with at least one entry')
    if by_row and all(isinstance(row, dict) and sorted(row) == names for row in given):
        return {name: [row[name] for row in given] for name in names}
    if len(names) == 1:
        return {names[0]: given}
    raise invalid(
        f"{'each instance must have exactly' if by_row else 'inputs must have'} the keys {names}"
    )


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = function(*arguments)
    except ServingError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
