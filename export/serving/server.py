"""`cadan serve` from start to finish: the listeners, the first load, the watcher and the stop."""

import asyncio
import contextlib
import functools
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn

from export.serving.access import is_loopback
from export.serving.connections import Connection, connection_limit
from export.serving.options import ServerOptions
from export.serving.rest import RestApp
from export.serving.service import Service

GRPC_GRACE_SECONDS = 60
# How long one thread may keep the interpreter. A small request needs it back several times, and
# at Python's 5 ms would wait that long each time for a thread that converts a large one.
SWITCH_SECONDS = 0.001

Announce = Callable[[int, int | None], None]


def serve(base: Path, settings: ServerOptions, listener: socket.socket, announce: Announce) -> None:
    """Answers on `listener` until SIGINT or SIGTERM, then finishes the requests that it has taken.

    Calls `announce` with the live version and the gRPC port, once text pairs can be answered.
    """
    sys.setswitchinterval(SWITCH_SECONDS)
    connection_limit()
    service = Service(base, settings, is_loopback(listener.getsockname()[0]))
    server = _Server(service, announce)
    server.run([listener])
    if server.failure:
        raise server.failure


class _Server(uvicorn.Server):
    """Listens before the model loads, so that `/health` can say that it is not ready."""

    def __init__(self, service: Service, announce: Announce) -> None:
        protocol: Any = functools.partial(Connection, read_timeout=service.settings.read_timeout)
        config = uvicorn.Config(
            RestApp(service),
            http=protocol,
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        super().__init__(config)
        self.failure: Exception | None = None
        self._service = service
        self._announce = announce
        self._stop = threading.Event()
        self._grpc: Any = None
        self._grpc_port = service.settings.grpc_port

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if self._grpc_port is not None:
            from export.serving import rpc

            self._grpc, self._grpc_port = await rpc.start(self._service, self._grpc_port)
        await super().startup(sockets)
        self._tidying = asyncio.create_task(self._service.scheduler.tidy())
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._keep_loaded, args=[loop], name="version watcher").start()

    async def main_loop(self) -> None:
        try:
            await super().main_loop()
        finally:
            self._stop.set()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stop.set()
        grpc_stopped = [self._grpc.stop(GRPC_GRACE_SECONDS)] if self._grpc else []
        await asyncio.gather(super().shutdown(sockets), *grpc_stopped)
        self._tidying.cancel()

    def _keep_loaded(self, loop: asyncio.AbstractEventLoop) -> None:
        live = self._service.live
        try:
            live.start()
            assert live.number is not None
            self._announce(live.number, self._grpc_port)
        except Exception as error:
            self.failure, self.should_exit = error, True
        with contextlib.suppress(RuntimeError):  # The server was stopped meanwhile.
            loop.call_soon_threadsafe(self._service.started.set)
        if not self.should_exit:
            live.watch(self._stop)
