"""Answers questions through a served model."""

import concurrent.futures
import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.responding import UNFINISHED
from glt_tf.core.answer import Answer, without_guess
from glt_tf.core.errors import InputError
from glt_tf.data.detections import Detections
from glt_tf.data.request import Request
from glt_tf.data.runner import DEFAULT_SIGNATURE, Tensors
from serving.errors import ServingError
from serving.runner import RemoteRunner
from serving.transports.base import Tls, Transport

if TYPE_CHECKING:
    from glt_tf.data.pictures import Picture

_BATCHES_PER_WINDOW = 8  # The rows of this many requests are sorted by length together.


class UnfinishedError(ServingError):
    """The server failed part-way. `answers` has every row; the unfinished ones hold an error."""

    def __init__(self, cause: ServingError, answers: list[Answer]) -> None:
        super().__init__(cause.code, str(cause))
        self.answers = answers


class Client(Answerer):
    """An `Answerer` whose model is on TF Serving or `glt serve`. It may be shared between threads.

    Only answers about photographs have trees. A failed request raises `ServingError`, and for a
    list of questions `UnfinishedError`.

    Args:
        target: HOST:PORT for gRPC, or a URL such as http://HOST:PORT for REST.
        model_name: The name that the server gives the model.
        version: By default the latest.
        batch_size: The most questions in one request.
        in_flight: The most requests under way at once.
        timeout: Each request's deadline, in seconds.
        retries: How often a request is repeated while the server is unavailable. Other faults
            would only recur, and repeating after a deadline would add to an overload.
        tls: Turns TLS on for gRPC, and configures it for https://.
        transport: In place of the one that `target` calls for.

    Example:
        with serving.Client("localhost:8500", "glt") as client:
            client.answer("How many cubes are there?", "examples/images/scene_0.png").answer
    """

    runner: RemoteRunner
    _pool: concurrent.futures.ThreadPoolExecutor

    def __init__(
        self,
        target: str,
        model_name: str,
        *,
        version: int | None = None,
        batch_size: int = 512,
        in_flight: int = 4,
        timeout: float = 30.0,
        retries: int = 5,
        tls: Tls | None = None,
        transport: Transport | None = None,
    ) -> None:
        if min(batch_size, in_flight) < 1 or retries < 0 or not 0 < timeout < math.inf:
            raise InputError(
                "batch_size, in_flight and timeout must be positive, retries 0 or more"
            )
        transport = transport or _open_transport(target, model_name, version, tls)
        super().__init__(RemoteRunner(target, transport, batch_size, timeout, retries))
        self._window = batch_size * max(_BATCHES_PER_WINDOW, in_flight)
        self._pool = concurrent.futures.ThreadPoolExecutor(in_flight, "glt-client")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.runner.close()

    def predict(
        self, inputs: Mapping[str, ArrayLike], signature: str = DEFAULT_SIGNATURE
    ) -> Tensors:
        """Sends one request to any of the export's signatures.

        Args:
            inputs: Each input's rows, as lists or arrays.
            signature: The signature's name.

        Returns:
            Each output as an array. Text comes back as `bytes`.

        Example:
            client.predict({"question": ["2 + 3 * 4"]})["answer"]
        """
        return self.runner.predict(inputs, signature)

    def _answer_all(
        self, requests: list[Request], trees: bool, ask_back: bool | None
    ) -> list[Answer]:
        answers = [UNFINISHED] * len(requests)
        try:
            for index, answer in enumerate(self._respond(requests, trees, ask_back)):
                answers[index] = without_guess(answer)
        except ServingError as error:
            raise UnfinishedError(error, answers) from None
        return answers

    def _require_detector(self) -> None:
        self.runner.require_detector()

    def _see(self, picture: "Picture") -> Detections:
        from glt_tf.data.pictures import picture_bytes

        name = picture if isinstance(picture, str | os.PathLike) else "the picture"
        return self.runner.see(picture_bytes(picture), name)


def _open_transport(target: str, name: str, version: int | None, tls: Tls | None) -> Transport:
    if target.startswith(("http://", "https://")):
        if tls and target.startswith("http://"):
            raise InputError(f"{target}: TLS needs https://")
        from serving.transports.over_rest import RestTransport

        return RestTransport(target, name, version, tls)
    try:
        from serving.transports.over_grpc import GrpcTransport
    except ImportError as error:
        raise InputError(
            f"gRPC needs {error.name}; for REST, begin the target with http://"
        ) from None
    return GrpcTransport(target, name, version, tls)
