"""Predict, GetModelMetadata and GetModelStatus over gRPC."""

import asyncio
from collections.abc import Awaitable, Callable

import grpc
from grpc.aio import ServicerContext
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from glt_tf.core.errors import InputError
from glt_tf.data.runner import DEFAULT_SIGNATURE, Tensors
from serving.errors import ServingError, invalid
from serving.local.service import METADATA_FIELD, Service
from serving.local.settings import ServerSettings
from serving.local.versions import Served
from serving.proto_tensors import fill_proto, from_proto

_FEW_NUMBERS, _FEW_BYTES = 100_000, 1 << 20  # Larger messages are read and written on a thread.


def _handler(call: Callable[[bytes], Awaitable[bytes]]) -> grpc.RpcMethodHandler:
    """`context.abort` would keep the request in memory, through its traceback."""

    async def reporting(content: bytes, context: ServicerContext) -> bytes:
        try:
            return await call(content)
        except ServingError as error:
            context.set_code(grpc.StatusCode[error.code.name])
            context.set_details(str(error)[:2000])
            return b""

    return grpc.unary_unary_rpc_method_handler(reporting)


class _Calls:
    """They take and give bytes. Any other call answers UNIMPLEMENTED."""

    def __init__(self, service: Service, max_bytes: int) -> None:
        self._service, self._max_bytes = service, max_bytes

    async def predict(self, content: bytes) -> bytes:
        is_large = len(content) > _FEW_BYTES
        read = await asyncio.to_thread(self._read, content) if is_large else self._read(content)
        served, spec, inputs, wanted = read
        outputs = await self._service.predict(
            spec.name, served, spec.signature_name, inputs, wanted
        )
        if sum(array.size for array in outputs.values()) > _FEW_NUMBERS:
            return await asyncio.to_thread(_response, spec, outputs)
        return _response(spec, outputs)

    async def metadata(self, content: bytes) -> bytes:
        request = GetModelMetadataRequest.FromString(content)
        if set(request.metadata_field) != {METADATA_FIELD}:
            raise invalid(f"metadata_field must be {METADATA_FIELD}")
        return self._service.metadata(request.model_spec).SerializeToString()

    async def status(self, content: bytes) -> bytes:
        spec = GetModelStatusRequest.FromString(content).model_spec
        return self._service.status(spec).SerializeToString()

    def _read(self, content: bytes) -> tuple[Served, ModelSpec, Tensors, list[str]]:
        """The version that answers, its spec for the response, the inputs and the output filter."""
        request = PredictRequest.FromString(content)
        served = self._service.find(request.model_spec)
        signature = request.model_spec.signature_name or DEFAULT_SIGNATURE
        spec = ModelSpec(name=request.model_spec.name, signature_name=signature)
        spec.version.value = served.version
        limit = self._max_bytes // (1 + len(request.inputs) // 16)  # so that their sum is bounded
        inputs = {name: from_proto(name, x, limit) for name, x in request.inputs.items()}
        return served, spec, inputs, list(request.output_filter)


def _response(spec: ModelSpec, outputs: Tensors) -> bytes:
    response = PredictResponse(model_spec=spec)
    for name, array in outputs.items():
        fill_proto(response.outputs[name], array, packed=False)
    return bytes(response.SerializeToString())


async def start_grpc(service: Service, settings: ServerSettings) -> tuple[grpc.aio.Server, str]:
    """Returns the running server and its address."""
    server = grpc.aio.server(
        options=[
            ("grpc.max_receive_message_length", settings.max_request_bytes),
            ("grpc.so_reuseport", 0),  # or a second server would silently share the port
        ]
    )
    calls = _Calls(service, settings.max_request_bytes)
    for name, methods in {
        "PredictionService": {"Predict": calls.predict, "GetModelMetadata": calls.metadata},
        "ModelService": {"GetModelStatus": calls.status},
    }.items():
        handlers = {method: _handler(call) for method, call in methods.items()}
        generic = grpc.method_handlers_generic_handler(f"tensorflow.serving.{name}", handlers)
        server.add_generic_rpc_handlers([generic])
    address, ssl = f"{settings.url_host}:{settings.port}", settings.ssl
    try:
        if ssl:
            credentials = grpc.ssl_server_credentials(
                [(ssl.server_key.encode(), ssl.server_cert.encode())],
                ssl.custom_ca.encode() or None,
                ssl.client_verify,
            )
            port = server.add_secure_port(address, credentials)
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        causes = "is it in use" + (", or the certificate faulty" if ssl else "")
        raise InputError(f"cannot listen on {address}; {causes}?") from None
    await server.start()
    return server, f"{settings.url_host}:{port}"
