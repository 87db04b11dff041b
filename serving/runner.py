"""Runs a served model: single requests, repeated while the server is unavailable."""

import dataclasses
import json
import random
import re
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.detections import Detections
from glt_tf.data.runner import (
    ABOUT_SIGNATURE,
    DEFAULT_SIGNATURE,
    DETECT_SIGNATURE,
    PROBE_SIGNATURE,
    SEE_SIGNATURE,
    Tensors,
    column,
)
from glt_tf.data.scope import Scope
from glt_tf.data.task import task_of_kind
from serving.errors import Code, RowTooLargeError, ServingError
from serving.transports.base import Signatures, Transport

Result = TypeVar("Result")

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0  # seconds before a retry
_TOO_MANY = re.compile("larger than maximum (input )?batch size|rows in one request")
_BLANKS = {"question": "", "num_objects": 0, "focus": -1}
_DOUBLES = ("amounts", "bounds")


class RemoteRunner:
    """See `glt_tf.data.runner.Runner`, and `Client` for the arguments."""

    vocabulary = None

    def __init__(
        self,
        target: str,
        transport: Transport,
        batch_size: int = 512,
        timeout: float = 30.0,
        retries: int = 0,
    ) -> None:
        self._target, self._transport, self.batch_size = target, transport, batch_size
        self._timeout, self._retries = timeout, retries
        self._closed = threading.Event()

    @cached_property
    def signatures(self) -> Signatures:
        """The served signatures, with each input's shape."""
        return self._retrying(self._transport.signatures)

    @cached_property
    def scope(self) -> Scope:
        """From `about`. What a stored export does not say there, its signatures tell."""
        kind, size = self._objects()
        stored = {"task": task_of_kind(kind)}
        if ABOUT_SIGNATURE in self.signatures:
            stored = json.loads(self.predict({"question": [""]}, ABOUT_SIGNATURE)["about"][0])
        scope = Scope.from_json({"object_kind": kind, "object_size": size} | stored)
        if "asks_back" in stored or PROBE_SIGNATURE not in self.signatures:
            return scope
        blank = {
            name: np.full(np.abs(shape), _BLANKS.get(name, 0.0))
            for name, shape in self.signatures[PROBE_SIGNATURE].items()
        }
        asks_back = self.predict(blank, PROBE_SIGNATURE)["asks_back"][0]
        return dataclasses.replace(scope, asks_back=bool(asks_back))

    def start(self) -> None:
        pass

    def close(self) -> None:
        self._closed.set()
        self._transport.close()

    def predict(self, inputs: Mapping[str, ArrayLike], signature: str) -> Tensors:
        """One request. Text comes back as `bytes`."""
        tensors = {name: _as_tensor(name, values) for name, values in inputs.items()}
        return self._retrying(lambda timeout: self._transport.predict(signature, tensors, timeout))

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        """Sends the rows in halves for as long as the server finds them too many or too heavy."""
        rows = len(next(iter(inputs.values())))
        try:
            outputs = self.predict(inputs, signature)
            return {
                name: column(map(bytes.decode, x)) if x.dtype == object else x
                for name, x in outputs.items()
            }
        except ServingError as error:
            is_many = error.code == Code.INVALID_ARGUMENT and _TOO_MANY.search(str(error))
            if not (is_many or error.code == Code.RESOURCE_EXHAUSTED):
                raise
            if rows == 1:
                raise RowTooLargeError(error.code, str(error)) from None
        first, second = (
            self.run(signature, {name: x[half] for name, x in inputs.items()})
            for half in (slice(rows // 2), slice(rows // 2, None))
        )
        return {name: np.concatenate([first[name], second[name]]) for name in first}

    def require_detector(self) -> None:
        if self.signatures.keys().isdisjoint((SEE_SIGNATURE, DETECT_SIGNATURE)):
            raise InputError(f"{self._target}: the served model was exported without a detector")

    def see(self, content: bytes, name: object) -> Detections:
        """What the served detector finds in a PNG or JPEG file. `name` is for messages."""
        self.require_detector()
        signature = SEE_SIGNATURE if SEE_SIGNATURE in self.signatures else DETECT_SIGNATURE
        try:
            outputs = self.predict({"image_bytes": [content]}, signature)
        except ServingError as error:
            if error.code != Code.RESOURCE_EXHAUSTED:
                raise
            raise InputError(f"{name}: too large for the server") from None
        found = {key: values[0] for key, values in outputs.items()}
        if found["error"]:
            raise InputError(f"{name}: {found['error'].decode()}")
        if signature == SEE_SIGNATURE:
            return Detections.of(found)
        count = found["num_objects"]  # `detect` gives only the objects that it is sure of.
        boxes, vectors = found["boxes"][:count], found["objects"][:count]
        return Detections(boxes, np.ones(count), (), vectors, size=(1, 1))

    def _objects(self) -> tuple[str, int]:
        """The kind of objects that the model takes, and the size of each."""
        inputs = self.signatures.get(DEFAULT_SIGNATURE, {})
        if "sheet" in inputs:
            raise InputError(
                f"{self._target}: this export of any_scene has no reader, and answers only over "
                ":ask. Export it again, with --model=VERSION/assets.extra/model"
            )
        if "members" in inputs:
            return objects.LABELLED, 1
        if "question" not in inputs:
            raise InputError(f"{self._target}: the served model takes no questions")
        if "objects" not in inputs:
            return objects.STORY if "story" in inputs else objects.NO_OBJECTS, 0
        size = inputs["objects"][-1]
        return objects.kind_of_size(size), size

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


def _as_tensor(name: str, values: ArrayLike) -> np.ndarray:
    """Python's numbers become the types that the signatures take, which mostly have 32 bits."""
    first = values[0] if isinstance(values, list | tuple) and values else None
    array = np.array(values, object) if isinstance(first, str | bytes) else np.asarray(values)
    if array.dtype.kind not in "OSU":
        kind = {"f": np.float32, "i": np.int32}.get(array.dtype.kind, array.dtype)
        return array.astype(np.float64 if name in _DOUBLES else kind, copy=False)
    items = array.ravel().tolist()
    encoded = [x.encode(errors="surrogatepass") if isinstance(x, str) else x for x in items]
    return np.array(encoded, object).reshape(array.shape)
