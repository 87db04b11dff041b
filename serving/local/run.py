"""Starts the server's parts, and stops them without dropping a request."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import AsyncIterator
from pathlib import Path

from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from serving.local.batcher import Batcher
from serving.local.grpc_api import start_grpc
from serving.local.rest_api import start_rest
from serving.local.servable import Servable
from serving.local.service import Service
from serving.local.settings import ServerSettings
from serving.local.versions import Versions

GRACE_SECONDS = 30  # for the requests under way at shutdown
QUEUED_REQUESTS = 8  # The queue holds the bytes of this many of the largest requests.
_log = logging.getLogger("glt_tf.serving")


def serve(settings: ServerSettings) -> None:
    """Serves until SIGINT or SIGTERM."""

    async def until_signalled() -> None:
        stop = asyncio.Event()
        async with running(settings):
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            await stop.wait()
            _log.info("Finishing the requests under way")

    asyncio.run(until_signalled())


@contextlib.asynccontextmanager
async def running(settings: ServerSettings) -> AsyncIterator[str]:
    """Serves while the block runs. Yields the gRPC address."""

    def load(folder: Path) -> Servable:
        threads = settings.tensorflow_intra_op_parallelism, settings.tensorflow_inter_op_parallelism
        with runtime.hide_native_logs():
            servable = Servable(folder, threads)
            if settings.enable_model_warmup:
                servable.warm_up()
        return servable

    versions = Versions(settings.model_base_path, load)
    versions.refresh()
    if versions.ended and not versions.served:
        raise InputError(f"{settings.model_base_path}: no version can be loaded")
    if not versions.served:
        _log.warning("%s: holds no version yet; waiting for one", settings.model_base_path)
    queued_bytes = QUEUED_REQUESTS * settings.max_request_bytes
    batcher = Batcher(settings.batching, settings.enable_batching, queued_bytes)
    service = Service(settings.model_name, versions, batcher)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(batcher.close)
        server, address = await start_grpc(service, settings)
        stack.push_async_callback(server.stop, GRACE_SECONDS)
        where = f"gRPC on {address}"
        if settings.rest_api_port:
            stack.push_async_callback((await start_rest(service, settings, GRACE_SECONDS)).cleanup)
            scheme = "https" if settings.ssl else "http"
            where += f", REST on {scheme}://{settings.url_host}:{settings.rest_api_port}"
        stack.callback(asyncio.create_task(_follow(versions, settings)).cancel)
        _log.info('Serving "%s": %s', settings.model_name, where)
        yield address


async def _follow(versions: Versions, settings: ServerSettings) -> None:
    while settings.file_system_poll_wait_seconds > 0:
        await asyncio.sleep(settings.file_system_poll_wait_seconds)
        await asyncio.to_thread(versions.refresh)
