"""The server's door: where it listens, and how much it lets in."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from data_pipelines.base.errors import CadanError

MAX_BODY_MB = 96  # Room for the largest photo that the graph takes, in base64.
MAX_QUEUE = 256
FULL_BODIES_HELD = 4
UPLOAD_SECONDS = 60


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise CadanError(
            f"Cannot listen on {host} port {port}: {error.strerror}. "
            "Choose another --rest_api_port or --host."
        ) from None
    # Asyncio does this only for sockets of its own making. Without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Intake:
    """Bounds the requests in hand, by number and by bytes. Only the event loop calls it."""

    def __init__(self, max_body_mb: int, max_queue: int) -> None:
        self._max_body = max_body_mb << 20
        self._free_places = max_queue
        self._free_bytes = FULL_BODIES_HELD * self._max_body

    @contextlib.asynccontextmanager
    async def admit(self, request: Request) -> AsyncIterator[bytearray]:
        """Reads a request's body, and holds its place in the queue until the block ends."""
        self._check_size(int(request.headers.get("content-length", 0)))
        if not self._free_places:
            raise _busy()
        body = bytearray()
        self._free_places -= 1
        try:
            await self._read(request, body)
            yield body
        finally:
            self._free_places += 1
            self._free_bytes += len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in request.stream():
                    self._check_size(len(body) + len(chunk))
                    if len(chunk) > self._free_bytes:
                        raise _busy()
                    self._free_bytes -= len(chunk)
                    body += chunk
        except (ClientDisconnect, TimeoutError):
            raise HTTPException(408, f"The body did not arrive in {UPLOAD_SECONDS} s.") from None

    def _check_size(self, size: int) -> None:
        if size > self._max_body:
            raise HTTPException(
                413,
                f"The request is over {self._max_body >> 20} MB. Send fewer or smaller photos, "
                "or start the server with a higher --max_body_mb.",
            )


def _busy() -> HTTPException:
    return HTTPException(503, "The server's queue is full. Try again in a moment.")
