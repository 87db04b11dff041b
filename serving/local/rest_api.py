"""TF Serving's REST routes: predict in row and columnar form, status and metadata."""

import asyncio
import json
import re
import ssl
import tempfile
from pathlib import Path
from typing import Any

from aiohttp import web
from google.protobuf import json_format
from tensorflow_serving.apis.get_model_metadata_pb2 import SignatureDefMap
from tensorflow_serving.apis.model_pb2 import ModelSpec

from glt_tf.core.errors import InputError
from glt_tf.exporting.settings import DEFAULT_SIGNATURE
from serving.errors import Code, ServingError, invalid
from serving.json_tensors import from_json, to_json
from serving.local.servable import dtype_of
from serving.local.service import METADATA_FIELD, Service
from serving.local.settings import ServerSettings, Ssl

_ROUTE = re.compile(
    r"/v1/models/([^/:]+)(?:/versions/([0-9]{1,18})|/labels/([^/:]+))?(:predict|/metadata|)", re.I
)


async def start_rest(service: Service, settings: ServerSettings, grace: float) -> web.AppRunner:
    async def handle(request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(settings.rest_api_timeout_in_ms / 1000):
                return web.json_response(await _respond(service, request))
        except TimeoutError:
            error = ServingError(Code.DEADLINE_EXCEEDED, "the request took too long")
        except web.HTTPRequestEntityTooLarge:
            limit = f"{settings.max_request_bytes:,} bytes"
            error = ServingError(
                Code.RESOURCE_EXHAUSTED, f"the request is over the limit of {limit}"
            )
        except ServingError as raised:
            error = raised
        return web.json_response({"error": str(error)}, status=error.code.http)

    application = web.Application(client_max_size=settings.max_request_bytes)
    application.router.add_route("*", "/{path:.*}", handle)
    runner = web.AppRunner(
        application, access_log=None, handler_cancellation=True, shutdown_timeout=grace
    )
    await runner.setup()
    try:
        context = _ssl_context(settings.ssl) if settings.ssl else None
        await web.TCPSite(
            runner, settings.host, settings.rest_api_port, ssl_context=context
        ).start()
    except OSError as error:
        await runner.cleanup()
        address = f"{settings.url_host}:{settings.rest_api_port}"
        raise InputError(f"cannot listen on {address}: {error}") from None
    return runner


async def _respond(service: Service, request: web.Request) -> Any:
    route = _ROUTE.fullmatch(request.path)
    action = route[4].lower() if route else ""
    if not route or request.method != ("POST" if action == ":predict" else "GET"):
        raise invalid(f"Malformed request: {request.method} {request.raw_path}")
    spec = ModelSpec(name=route[1], version_label=route[3])
    if route[2]:
        spec.version.value = int(route[2])
    if action == ":predict":
        return await _predict(service, spec, await request.read())
    if not action:
        return _as_json(service.status(spec))
    metadata, signatures = service.metadata(spec), SignatureDefMap()
    metadata.metadata[METADATA_FIELD].Unpack(signatures)
    return {
        "model_spec": _as_json(metadata.model_spec),
        "metadata": {METADATA_FIELD: _as_json(signatures)},
    }


async def _predict(service: Service, spec: ModelSpec, content: bytes) -> Any:
    served = service.find(spec)
    try:
        body = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise invalid(f"JSON Parse error: {error}") from None
    if not isinstance(body, dict) or ("instances" in body) == ("inputs" in body):
        raise invalid('the body must be an object with either "instances" or "inputs"')
    signature = str(body.get("signature_name") or DEFAULT_SIGNATURE)
    infos = served.servable.signature(signature).inputs
    by_row = "instances" in body
    columns = _columns(body["instances" if by_row else "inputs"], sorted(infos), by_row)
    inputs = {name: from_json(name, columns[name], dtype_of(infos[name])) for name in infos}
    outputs = await service.predict(served, signature, inputs)
    lists = {name: to_json(array, name.endswith("_bytes")) for name, array in outputs.items()}
    if len(lists) == 1:  # A sole output loses its name.
        return {"predictions" if by_row else "outputs": next(iter(lists.values()))}
    if not by_row:
        return {"outputs": lists}
    rows = zip(*lists.values(), strict=True)
    return {"predictions": [dict(zip(lists, row, strict=True)) for row in rows]}


def _columns(given: Any, names: list[str], by_row: bool) -> dict[str, Any]:
    """Each input's values. A sole input need not be named."""
    if by_row and not (isinstance(given, list) and given):
        raise invalid('"instances" must be a list with at least one entry')
    entries = given if by_row else [given]
    if all(isinstance(entry, dict) and sorted(entry) == names for entry in entries):
        return {name: [row[name] for row in given] if by_row else given[name] for name in names}
    if len(names) == 1:
        return {names[0]: given}
    raise invalid(f"{'each instance' if by_row else 'inputs'} must have exactly the keys {names}")


def _as_json(message: Any) -> Any:
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def _ssl_context(config: Ssl) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as private:  # Python reads keys only from files.
        chain = Path(private, "chain.pem")
        chain.write_text(f"{config.server_key}\n{config.server_cert}")
        context.load_cert_chain(chain)
    if config.client_verify:
        context.load_verify_locations(cadata=config.custom_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context
