"""TF Serving's REST API, without TensorFlow."""

import http.client
import json
import urllib.parse
from typing import Any

import numpy as np
import requests

from glt_tf.data.runner import Tensors
from serving.errors import Code, ServingError, invalid
from serving.json_tensors import from_json, to_json
from serving.transports.base import Signatures, Tls

# TF Serving says 429 where the local server says 413. A proxy says 502 where either would say 503.
_CODES = {code.http: code for code in reversed(Code)} | {
    429: Code.RESOURCE_EXHAUSTED,
    502: Code.UNAVAILABLE,
}
_MAX_CONNECTIONS = 256  # kept open for reuse


class RestTransport:
    """See `base.Transport`. `target` begins with http:// or https://."""

    def __init__(self, target: str, model_name: str, version: int | None, tls: Tls | None) -> None:
        self._url = f"{target.rstrip('/')}/v1/models/{urllib.parse.quote(model_name, safe='')}"
        if version is not None:
            self._url += f"/versions/{version}"
        self._session = requests.Session()
        self._session.mount(target, requests.adapters.HTTPAdapter(pool_maxsize=_MAX_CONNECTIONS))
        authority, certificate, key = (path and str(path) for path in (tls or Tls()).paths)
        self._options: dict[str, Any] = {
            "verify": authority or True,
            "cert": certificate and (certificate, key),
        }

    def predict(self, signature: str, inputs: Tensors, timeout: float) -> Tensors:
        columns = {name: _as_lists(name, array) for name, array in inputs.items()}
        # NaN is written as TF Serving reads it, which strict JSON does not allow.
        body = json.dumps({"signature_name": signature, "inputs": columns}, separators=(",", ":"))
        outputs = self._call(":predict", body, "outputs", timeout)
        if not isinstance(outputs, dict):  # A sole output loses its name, which is its signature's.
            outputs = {signature: outputs}
        return {name: _as_array(name, value) for name, value in outputs.items()}

    def signatures(self, timeout: float) -> Signatures:
        found = self._call("/metadata", None, "metadata", timeout)["signature_def"]["signature_def"]
        return {
            key: {
                name: [int(dim["size"]) for dim in info["tensor_shape"].get("dim", ())]
                for name, info in signature.get("inputs", {}).items()
            }
            for key, signature in found.items()
        }

    def close(self) -> None:
        self._session.close()

    def _call(self, suffix: str, body: str | None, field: str, timeout: float) -> Any:
        method, url = "POST" if body else "GET", self._url + suffix
        try:
            response = self._session.request(
                method, url, data=body, timeout=timeout, **self._options
            )
        except requests.exceptions.ReadTimeout:
            raise ServingError(Code.DEADLINE_EXCEEDED, f"no answer in {timeout:g} s") from None
        except requests.exceptions.SSLError as error:
            raise ServingError(Code.UNAUTHENTICATED, f"TLS failed: {_cause(error)}") from None
        except requests.exceptions.ProxyError as error:
            cause = f"the proxy in http_proxy or https_proxy failed: {_cause(error)}; see no_proxy"
            raise ServingError(Code.UNAVAILABLE, cause) from None
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            if type(_cause(error)) is http.client.BadStatusLine:
                raise invalid("the reply is not HTTP; is this the gRPC port?") from None
            raise ServingError(Code.UNAVAILABLE, f"no connection: {_cause(error)}") from None
        except requests.RequestException as error:
            raise invalid(str(error)) from None
        try:
            content = dict(response.json())
        except (TypeError, ValueError):
            content = {}
        if field not in content:
            message = (
                content.get("error") or f"HTTP {response.status_code}, and not a model's reply"
            )
            raise ServingError(_CODES.get(response.status_code, Code.INTERNAL), str(message))
        return content[field]


def _as_lists(name: str, array: np.ndarray) -> Any:
    """Most features are 0 or 1, which are much quicker to write and to read as integers."""
    if array.dtype.kind != "f":
        return to_json(array, name.endswith("_bytes"))
    is_other = (array != 0) & (array != 1)
    values = np.array(array == 1, np.int8).astype(object)
    values[is_other] = array[is_other]
    return values.tolist()


def _as_array(name: str, value: Any) -> np.ndarray:
    first = value
    while isinstance(first, list) and first:
        first = first[0]
    is_text = isinstance(first, str | dict)
    return from_json(name, value, np.dtype(object)) if is_text else np.array(value)


def _cause(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
