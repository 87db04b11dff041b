"""Predict, GetModelMetadata and GetModelStatus over gRPC."""

import asyncio
import functools
from collections.abc import Awaitable, Callable

import grpc
from google.protobuf.message import Message
from grpc.aio import ServicerContext
from tensorflow_serving.apis import model_service_pb2_grpc, predict_pb2, prediction_service_pb2_grpc

from glt_tf.core.errors import InputError
from glt_tf.data.runner import DEFAULT_SIGNATURE
from serving.errors import ServingError, invalid
from serving.local.service import METADATA_FIELD, Service
from serving.local.settings import ServerSettings
from serving.proto_tensors import fill_proto, from_proto

_FEW_NUMBERS = 100_000


def _reporting(call: Callable[..., Awaitable[Message]]) -> Callable[..., Awaitable[Message | None]]:
    """`context.abort` would keep the request in memory, through its traceback."""

    @functools.wraps(call)
    async def reporting(
        servicer: object, request: Message, context: ServicerContext
    ) -> Message | None:
        try:
            return await call(servicer, request, context)
        except ServingError as error:
            context.set_code(grpc.StatusCode[error.code.name])
            context.set_details(str(error)[:2000])
            return None

    return reporting


class _Servicer(
    prediction_service_pb2_grpc.PredictionServiceServicer,
    model_service_pb2_grpc.ModelServiceServicer,
):
    """The calls that are not overridden answer UNIMPLEMENTED."""

    def __init__(self, service: Service, max_bytes: int) -> None:
        self._service, self._max_bytes = service, max_bytes

    @_reporting
    async def Predict(self, request: Message, context: ServicerContext) -> Message:
        served = self._service.find(request.model_spec)
        signature = request.model_spec.signature_name or DEFAULT_SIGNATURE
        limit = self._max_bytes // (1 + len(request.inputs) // 16)  # so that their sum is bounded
        inputs = {name: from_proto(name, x, limit) for name, x in request.inputs.items()}
        outputs = await self._service.predict(
            request.model_spec.name, served, signature, inputs, request.output_filter
        )
        response = predict_pb2.PredictResponse()
        response.model_spec.name = request.model_spec.name
        response.model_spec.signature_name = signature
        response.model_spec.version.value = served.version

        def fill() -> None:
            for name, array in outputs.items():
                fill_proto(response.outputs[name], array, packed=False)

        if sum(array.size for array in outputs.values()) > _FEW_NUMBERS:
            await asyncio.to_thread(fill)
        else:
            fill()
        return response

    @_reporting
    async def GetModelMetadata(self, request: Message, context: ServicerContext) -> Message:
        if set(request.metadata_field) != {METADATA_FIELD}:
            raise invalid(f"metadata_field must be {METADATA_FIELD}")
        return self._service.metadata(request.model_spec)

    @_reporting
    async def GetModelStatus(self, request: Message, context: ServicerContext) -> Message:
        return self._service.status(request.model_spec)


async def start_grpc(service: Service, settings: ServerSettings) -> tuple[grpc.aio.Server, str]:
    """Returns the running server and its address."""
    server = grpc.aio.server(
        options=[
            ("grpc.max_receive_message_length", settings.max_request_bytes),
            ("grpc.so_reuseport", 0),  # or a second server would silently share the port
        ]
    )
    servicer = _Servicer(service, settings.max_request_bytes)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(servicer, server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(servicer, server)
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
