"""The REST routes: TF Serving's, `:ask`, `/read`, the playground, health and metrics."""

import asyncio
import contextlib
import functools
import json
import logging
import re
import ssl
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from google.protobuf import json_format
from google.protobuf.message import Message
from tensorflow_serving.apis.get_model_metadata_pb2 import SignatureDefMap
from tensorflow_serving.apis.model_pb2 import ModelSpec

from glt_tf.core import reading
from glt_tf.core.errors import InputError
from serving.errors import Code, ServingError, invalid
from serving.local import browsers
from serving.local.offload import Codec
from serving.local.service import METADATA_FIELD, Service
from serving.local.settings import ServerSettings, Ssl

_ROUTE = re.compile(
    r"/v1/models/([^/:]+)(?:/versions/([0-9]{1,18})|/labels/([^/:]+))?(:predict|:ask|/metadata|)",
    re.I,
)
_METRICS = ("/metrics", "/monitoring/prometheus/metrics")
_SMALL_BODY = 1 << 20  # bytes
_LARGE_AT_ONCE, _STALL_SECONDS = 2, 5  # A stalled upload gives up its turn.
MAX_ASK_BYTES, MAX_ASK_VALUES = 24 << 20, 200_000
_log = logging.getLogger("glt_tf.serving")


async def start_rest(
    service: Service, settings: ServerSettings, grace: float
) -> Callable[[], Awaitable[None]]:
    """Returns what stops it. The requests under way then have twice `grace` seconds."""
    routes = _Routes(service, settings)

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            async with asyncio.timeout(settings.rest_api_timeout_in_ms / 1000):
                return await routes.respond(request)
        except TimeoutError:
            error = ServingError(Code.DEADLINE_EXCEEDED, "the request took too long")
        except (web.RequestPayloadError, HttpProcessingError):
            encoding = request.headers.get("Content-Encoding", "it")[:40]
            error = invalid(f"the body cannot be read as its Content-Encoding, {encoding}, says")
        except ServingError as raised:
            error = ServingError(raised.code, str(raised))  # Its traceback holds the request.
        except (web.HTTPError, ConnectionError):
            raise
        except Exception:
            _log.exception("%s %s failed", request.method, request.raw_path)
            error = ServingError(Code.INTERNAL, "the server has failed; its log says why")
        return web.json_response({"error": str(error)}, status=error.code.http)

    application = web.Application(client_max_size=settings.max_request_bytes)
    application.on_response_prepare.append(functools.partial(browsers.let_allowed_read, settings))
    application.router.add_route("*", "/{path:.*}", handle)
    runner = web.AppRunner(application, handler_cancellation=True, shutdown_timeout=grace)
    await runner.setup()
    loop, server = asyncio.get_running_loop(), runner.server
    assert server is not None
    try:
        listener = await loop.create_server(
            lambda: _Connection(server, loop=loop, access_log=None),  # type: ignore[arg-type]
            settings.host,
            settings.rest_api_port,
            ssl=_ssl_context(settings.ssl) if settings.ssl else None,
        )
    except OSError as error:
        await runner.cleanup()
        address = f"{settings.url_host}:{settings.rest_api_port}"
        raise InputError(f"cannot listen on {address}: {error}") from None

    async def stop() -> None:
        listener.close()
        await runner.cleanup()

    return stop


class _Connection(web.RequestHandler):
    """Puts aiohttp's own errors into JSON, such as those for a request that it cannot parse."""

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        is_json = resp.content_type == "application/json"
        if isinstance(resp, web.Response) and resp.status >= 400 and not is_json:
            resp.text, resp.content_type = json.dumps({"error": resp.text}), "application/json"
        return await super().finish_response(request, resp, start_time)


class _Routes:
    def __init__(self, service: Service, settings: ServerSettings) -> None:
        self._service, self._settings = service, settings
        self._codec, self._large = Codec(), asyncio.Semaphore(_LARGE_AT_ONCE)
        self._most_asked = min(settings.max_request_bytes, MAX_ASK_BYTES)

    async def respond(self, request: web.Request) -> web.StreamResponse:
        browsers.require_own_page(request, self._settings)
        if request.method == "OPTIONS" and "Origin" in request.headers:
            return web.Response(status=204)
        if request.path == "/read":
            return await self._open(request)
        if not request.path.lower().startswith("/v1/"):
            return self._page(request)
        route, service = _ROUTE.fullmatch(request.path), self._service
        action = route[4].lower() if route else ""
        if not route or request.method != ("POST" if action.startswith(":") else "GET"):
            # TF Serving gives 400 for these, and not 404 or 405.
            raise invalid(f"Malformed request: {request.method} {request.raw_path}")
        spec = ModelSpec(name=route[1], version_label=route[3])
        if route[2]:
            spec.version.value = int(route[2])
        if action.startswith(":"):
            async with contextlib.AsyncExitStack() as turn:
                return await (self._ask if action == ":ask" else self._predict)(request, spec, turn)
        if not action:
            return web.json_response(_as_json(service.status(spec)))
        metadata, signatures = service.metadata(spec), SignatureDefMap()
        metadata.metadata[METADATA_FIELD].Unpack(signatures)
        described = {METADATA_FIELD: _as_json(signatures)}
        return web.json_response(
            {"model_spec": _as_json(metadata.model_spec), "metadata": described}
        )

    def _page(self, request: web.Request) -> web.Response:
        service, path = self._service, request.path
        if path not in (*browsers.FILES, *_METRICS, "/health", "/models"):
            raise ServingError(Code.NOT_FOUND, f"no such page: {request.raw_path}")
        if request.method not in ("GET", "HEAD"):
            raise web.HTTPMethodNotAllowed(request.method, ("GET", "HEAD"))
        if path in browsers.FILES:
            return browsers.file_response(path)
        if path in _METRICS:
            kind = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
            return web.Response(body=service.metrics.text(), headers=kind)
        if path == "/health":
            is_ready = service.is_ready
            return web.json_response({"ready": is_ready}, status=200 if is_ready else 503)
        return web.json_response({"models": service.describe()})

    async def _read(
        self, request: web.Request, limit: int, turn: contextlib.AsyncExitStack
    ) -> bytes:
        """Only a few large requests are in memory at once. The others wait, unread."""
        chunks, size = [], 0
        while chunk := await _next_chunk(request, _STALL_SECONDS if size > _SMALL_BODY else None):
            if max(size + len(chunk), request.content_length or 0) > limit:
                message = f"the request is over the limit of {limit:,} bytes"
                raise ServingError(Code.RESOURCE_EXHAUSTED, message)
            if size <= _SMALL_BODY < size + len(chunk):
                await turn.enter_async_context(self._large)
            chunks.append(chunk)
            size += len(chunk)
        return await asyncio.to_thread(b"".join, chunks) if size > _SMALL_BODY else b"".join(chunks)

    async def _open(self, request: web.Request) -> web.Response:
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ("POST",))
        name, place = request.query.get("name"), request.query.get("scene", "0")
        if not (name and re.fullmatch("[0-9]{1,9}", place)):
            raise invalid("give the file's name, and any scene's place, as in ?name=a.json&scene=0")
        async with contextlib.AsyncExitStack() as turn:
            content = await self._read(request, self._most_asked, turn)
            return web.json_response(await self._service.read(name, content, int(place)))

    async def _predict(
        self, request: web.Request, spec: ModelSpec, turn: contextlib.AsyncExitStack
    ) -> web.StreamResponse:
        served = self._service.find(spec)
        content = await self._read(request, self._settings.max_request_bytes, turn)
        signature, inputs, by_row = await self._codec.decode(content, served.servable.dtypes)
        rows = max(array.shape[0] if array.ndim else 0 for array in inputs.values())
        numbers = rows * served.servable.numbers_per_row(signature, ())
        if len(content) <= _SMALL_BODY < numbers:
            await turn.enter_async_context(self._large)
        del content
        outputs = await self._service.predict(spec.name, served, signature, inputs)
        body = await self._codec.encode(outputs, by_row)
        del inputs, outputs
        if len(body) <= _SMALL_BODY:
            return web.Response(body=body, content_type="application/json", charset="utf-8")
        response = web.StreamResponse(headers={"Content-Type": "application/json; charset=utf-8"})
        response.content_length = len(body)
        await response.prepare(request)
        for start in range(0, len(body), _SMALL_BODY):
            await response.write(body[start : start + _SMALL_BODY])
            await asyncio.sleep(0)
        return response

    async def _ask(
        self, request: web.Request, spec: ModelSpec, turn: contextlib.AsyncExitStack
    ) -> web.Response:
        content = await self._read(request, self._most_asked, turn)
        if content.count(b",") + content.count(b"[") > MAX_ASK_VALUES:
            message = f"the JSON is over the limit of {MAX_ASK_VALUES:,} values"
            raise ServingError(Code.RESOURCE_EXHAUSTED, message)
        try:
            body = reading.loads(content.decode("utf-8-sig"))
        except ValueError as error:
            raise invalid(f"JSON Parse error: {error}") from None
        del content
        return web.json_response(await self._service.ask(spec, body))


async def _next_chunk(request: web.Request, seconds: float | None) -> bytes:
    try:
        async with asyncio.timeout(seconds):
            return await request.content.read(_SMALL_BODY)
    except TimeoutError:
        raise ServingError(Code.DEADLINE_EXCEEDED, "the upload has stalled") from None


def _as_json(message: Message) -> dict[str, object]:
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
