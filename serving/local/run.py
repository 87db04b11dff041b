"""Starts the server's parts, and stops them without dropping a request."""

import asyncio
import contextlib
import dataclasses
import functools
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from pathlib import Path

from glt_tf.answering.choosing import Chooser
from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.models.saved import bundled_models
from serving.local import warming
from serving.local.asking import Asker
from serving.local.batcher import Batcher
from serving.local.grpc_api import start_grpc
from serving.local.rest_api import start_rest
from serving.local.servable import Servable
from serving.local.service import Service
from serving.local.settings import ServerSettings
from serving.local.versions import Versions

GRACE_SECONDS = 30  # for the requests under way at shutdown
_LAST_PIECE_SECONDS = 8  # of that time, kept for a piece that cannot be interrupted
AUTOMATIC = "auto"  # the bundled model that suits each request
QUEUED_REQUESTS = 2  # The queue holds the bytes of this many of the largest requests.
_log = logging.getLogger("glt_tf.serving")


def serve(settings: ServerSettings) -> None:
    """Serves until SIGINT or SIGTERM."""

    async def until_signalled() -> None:
        stop = asyncio.Event()
        async with running(settings):
            gc.freeze()  # Searching all that is loaded for garbage would stall every request.
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            await stop.wait()
            _log.info("Finishing the requests under way")

    sys.setswitchinterval(2e-4)  # A light request then soon gets Python's lock from a heavy one.
    asyncio.run(until_signalled())


@contextlib.asynccontextmanager
async def running(settings: ServerSettings) -> AsyncIterator[str]:
    """Serves while the block runs. Yields the gRPC address, or else the playground's."""

    def load(folder: Path) -> tuple[Servable, Asker]:
        threads = settings.tensorflow_intra_op_parallelism, settings.tensorflow_inter_op_parallelism
        gc.unfreeze()  # The version that this one replaces will be garbage.
        with runtime.hide_native_logs():
            servable = Servable(folder, threads)
            if settings.enable_model_warmup:
                servable.warm_up()
        runtime.release_memory()
        return servable, Asker.of_export(servable)

    warms_asking = settings.enable_model_warmup and bool(settings.rest_api_port)
    finish = functools.partial(warming.finish, warm_up=warms_asking)
    exports = {
        model.name: Versions(model.base_path, load, finish, model.version)
        for model in settings.all_models
    }
    for versions in exports.values():
        _load_first(versions)
    queued_bytes = QUEUED_REQUESTS * settings.max_request_bytes
    batcher = Batcher(
        settings.batching, settings.enable_batching, queued_bytes, settings.max_request_work
    )
    bundled = {}
    if not exports:
        chooser = Chooser(detector=settings.detector)
        for name in (None, *bundled_models()):
            bundled[name or AUTOMATIC] = Asker(dataclasses.replace(chooser, model=name))
    service = Service(exports, bundled, batcher)
    stops: list[Callable[[], Awaitable[object]]] = []
    following = asyncio.create_task(_follow(exports.values(), settings))
    try:
        scheme = "https" if settings.ssl else "http"
        address = url = f"{scheme}://{settings.url_host}:{settings.rest_api_port}"
        where = []
        if exports:
            server, address = await start_grpc(service, settings)
            stops.append(functools.partial(server.stop, GRACE_SECONDS - _LAST_PIECE_SECONDS + 1))
            where.append(f"gRPC on {address}")
        if settings.rest_api_port:
            grace = (GRACE_SECONDS - _LAST_PIECE_SECONDS) / 2 + 1
            stops.append(await start_rest(service, settings, grace))
            where.append(f"REST on {url}; the playground is at {url}/")
        names = ", ".join(f'"{name}"' for name in exports) or "the bundled models"
        _log.info("Serving %s: %s", names, ", ".join(where))
        yield address
    finally:
        following.cancel()
        loop = asyncio.get_running_loop()
        late = loop.call_later(GRACE_SECONDS - _LAST_PIECE_SECONDS, batcher.abort)
        await asyncio.gather(*(stop() for stop in stops))
        late.cancel()
        await batcher.close()


def _load_first(versions: Versions) -> None:
    versions.refresh()
    if versions.ended and not versions.served:
        raise InputError(f"{versions.base}: no version can be loaded")
    if not versions.served:
        _log.warning("%s: holds no version yet; waiting for one", versions.base)


async def _follow(exports: Collection[Versions], settings: ServerSettings) -> None:
    while settings.file_system_poll_wait_seconds > 0:
        await asyncio.sleep(settings.file_system_poll_wait_seconds)
        for versions in exports:
            await asyncio.to_thread(versions.refresh)
