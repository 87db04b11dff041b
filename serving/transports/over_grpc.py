"""TF Serving's gRPC API. Its messages import TensorFlow."""

from collections.abc import Callable

# This comes first, as it starts TensorFlow quietly.
from serving.proto_tensors import fill_proto, from_proto, input_shapes  # isort: skip

import grpc
from google.protobuf.message import Message
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    model_pb2,
    predict_pb2,
    prediction_service_pb2_grpc,
)

from glt_tf.data.runner import Tensors
from serving.errors import Code, ServingError
from serving.transports.base import Signatures, Tls

_MAX_BYTES = 2**31 - 1
_OPTIONS = (
    ("grpc.max_receive_message_length", _MAX_BYTES),  # The default is 4 MiB.
    # A retry should find a restarted server, not a channel that is still backing off.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
)


class GrpcTransport:
    """See `base.Transport`."""

    def __init__(self, target: str, model_name: str, version: int | None, tls: Tls | None) -> None:
        if tls:
            authority, certificate, key = (path and path.read_bytes() for path in tls.paths)
            credentials = grpc.ssl_channel_credentials(authority, key, certificate)
            self._channel = grpc.secure_channel(target, credentials, _OPTIONS)
        else:
            self._channel = grpc.insecure_channel(target, _OPTIONS)
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(self._channel)
        self._model = model_pb2.ModelSpec(name=model_name)
        if version is not None:
            self._model.version.value = version

    def predict(self, signature: str, inputs: Tensors, timeout: float) -> Tensors:
        request = predict_pb2.PredictRequest(model_spec=self._model)
        request.model_spec.signature_name = signature
        for name, array in inputs.items():
            fill_proto(request.inputs[name], array, packed=True)
        outputs = _call(self._stub.Predict, request, timeout).outputs
        return {name: from_proto(name, proto, _MAX_BYTES) for name, proto in outputs.items()}

    def signatures(self, timeout: float) -> Signatures:
        request = get_model_metadata_pb2.GetModelMetadataRequest(
            model_spec=self._model, metadata_field=["signature_def"]
        )
        found = get_model_metadata_pb2.SignatureDefMap()
        _call(self._stub.GetModelMetadata, request, timeout).metadata["signature_def"].Unpack(found)
        return input_shapes(found.signature_def)

    def close(self) -> None:
        self._channel.close()


def _call(method: Callable[..., Message], request: Message, timeout: float) -> Message:
    try:
        return method(request, timeout=timeout)
    except grpc.RpcError as error:
        # A server that is stopping cancels the calls that it has not begun.
        name = error.code().name.replace("CANCELLED", "UNAVAILABLE")
        raise ServingError(Code.__members__.get(name, Code.INTERNAL), error.details()) from None
