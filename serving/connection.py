"""Single requests to a served model, repeated while the server is unavailable."""

import random
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.exporting.settings import DEFAULT_SIGNATURE
from serving.errors import Code, ServingError
from serving.json_tensors import Tensors
from serving.transports.base import Signatures, Tls, Transport

Result = TypeVar("Result")

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0  # seconds before a retry


class Connection:
    """The part of `Client` that knows tensors, but no questions."""

    def __init__(self, target: str, transport: Transport, timeout: float, retries: int) -> None:
        self._target, self._transport = target, transport
        self._timeout, self._retries = timeout, retries
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._transport.close()

    @cached_property
    def signatures(self) -> Signatures:
        """The served signatures, with each input's shape."""
        return self._retrying(self._transport.signatures)

    def predict(self, inputs: Mapping[str, Any], signature: str = DEFAULT_SIGNATURE) -> Tensors:
        """One request to any signature. Strings come back as `bytes`."""
        tensors = {name: _as_tensor(values) for name, values in inputs.items()}
        return self._retrying(lambda timeout: self._transport.predict(signature, tensors, timeout))

    def _retrying(self, call: Callable[[float], Result]) -> Result:
        attempt = 0
        while True:
            try:
                return call(self._timeout)
            except ServingError as error:
                pause = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE) * random.uniform(0.7, 1.3)
                final = error.code != Code.UNAVAILABLE or attempt == self._retries
                if final or self._closed.wait(pause):
                    message = f"{self._target}: {error.code.name}: {error}"
                    raise ServingError(error.code, message) from None
            attempt += 1


def open_transport(target: str, model_name: str, version: int | None, tls: Tls | None) -> Transport:
    if target.startswith(("http://", "https://")):
        if tls and target.startswith("http://"):
            raise InputError(f"{target}: TLS needs https://")
        from serving.transports.over_rest import RestTransport

        return RestTransport(target, model_name, version, tls)
    try:
        from serving.transports.over_grpc import GrpcTransport
    except ImportError as error:
        raise InputError(
            f"gRPC needs {error.name}; for REST, begin the target with http://"
        ) from None
    return GrpcTransport(target, model_name, version, tls)


def _as_tensor(values: Any) -> np.ndarray:
    """Python's numbers become the 32-bit types that the signatures take."""
    first = values[0] if isinstance(values, list | tuple) and values else None
    array = np.array(values, object) if isinstance(first, str | bytes) else np.asarray(values)
    if array.dtype.kind not in "OSU":
        return array.astype({"f": np.float32, "i": np.int32}.get(array.dtype.kind, array.dtype))
    items = array.ravel().tolist()
    encoded = [x.encode(errors="surrogatepass") if isinstance(x, str) else x for x in items]
    return np.array(encoded, object).reshape(array.shape)
