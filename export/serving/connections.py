"""The server's sockets: where it listens, and how long a client may hold one without using it."""

import asyncio
import functools
import json
import socket
import sys
from typing import Any, NamedTuple

import httptools
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from data_pipelines.base.errors import CadanError

HEAD_SECONDS = 10
KEEP_ALIVE_SECONDS = 75
SHUTDOWN_SECONDS = 5  # For an upload that is under way when the server is told to stop.
CHECK_SECONDS = 1.0
MAX_HEAD_BYTES = 64 << 10
MAX_CONNECTIONS = 4096
SPARE_FILES = 128  # For loading a version, the log and gRPC.


class Reply(NamedTuple):
    body: bytes
    content_type: bytes = b"application/json"
    status: int = 200
    headers: tuple[tuple[bytes, bytes], ...] = ()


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


@functools.cache
def connection_limit() -> int:
    """How many sockets there is room for, once the limit on open files is raised to fit them."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS + SPARE_FILES
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        except (OSError, ValueError):
            wanted = soft
    return max(wanted - SPARE_FILES, wanted // 2)


class Connection(HttpToolsProtocol):
    """Uvicorn's fast protocol, which by itself waits for ever and takes headers of any size.

    The application finds it in `scope["state"]["connection"]`. Between `begin_work` and
    `answer` the wait is the server's doing, so there is no deadline; and if the client leaves,
    the request's task is cancelled.
    """

    def __init__(self, *arguments: Any, read_timeout: float, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.app_state = {"connection": self}
        self._read_timeout = read_timeout
        self._head_timeout = min(HEAD_SECONDS, read_timeout)
        self._work: asyncio.Task[Any] | None = None
        self._head_bytes = 0
        self._unsent = 0
        self._since = self._expires = 0.0
        self._allow(self._head_timeout)

    def begin_work(self) -> None:
        if self.transport.is_closing():
            raise asyncio.CancelledError
        self._work = asyncio.current_task()
        if not self.pipeline:  # A large body leaves reading paused, and then no hang-up is seen.
            self.flow.resume_reading()

    async def answer(self, reply: Reply) -> None:
        """Sends the head and the body in one write. ASGI's two would wake the client twice."""
        self._work, cycle = None, self._answering
        self._allow(KEEP_ALIVE_SECONDS)
        if self.flow.write_paused:
            await self.flow.drain()
        if self.transport.is_closing():
            cycle.disconnected = True  # Or Uvicorn complains that there was no answer.
            return
        cycle.response_started = cycle.response_complete = True
        self._write(reply, cycle.keep_alive, with_body=cycle.scope["method"] != "HEAD")
        self.on_response_complete()

    def refuse(self, status: int, message: str) -> None:
        """Answers a request that has not wholly arrived, and hangs up."""
        if not self.transport.is_closing():
            reply = Reply(json.dumps({"error": message}).encode(), status=status)
            self._write(reply, keep_alive=False)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check)
        if len(self.connections) > connection_limit():
            idle = (c for c in self.connections if isinstance(c, Connection) and not c._work)
            longest_idle = min(idle, key=lambda connection: connection._since)
            self.connections.discard(longest_idle)
            longest_idle.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._timer.cancel()
        self.app_state = {}
        if self._work:
            self._work.cancel()

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)  # Until the parser finds that they are something else.
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self.refuse(400, "This is not HTTP/1.1. For gRPC, start the server with --port.")
        if self._head_bytes > MAX_HEAD_BYTES:
            self.refuse(431, f"The headers are over {MAX_HEAD_BYTES >> 10} kB. Send fewer.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._allow(self._head_timeout)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            self._allow(self._read_timeout)
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def timeout_keep_alive_handler(self) -> None:
        """`_check` does this job."""

    def shutdown(self) -> None:
        super().shutdown()
        self._expires = min(self._expires, self.loop.time() + SHUTDOWN_SECONDS)

    def _write(self, reply: Reply, keep_alive: bool, with_body: bool = True) -> None:
        parts = [
            STATUS_LINE[reply.status],
            b"content-type: %s\r\ncontent-length: %d\r\n" % (reply.content_type, len(reply.body)),
            *[b"%s: %s\r\n" % h for h in (*self.server_state.default_headers, *reply.headers)],
            b"\r\n" if keep_alive else b"connection: close\r\n\r\n",
            reply.body if with_body else b"",
        ]
        self.transport.write(b"".join(parts))
        if not keep_alive:
            self.transport.close()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle  # `self.cycle` is a later one, if the client sends ahead.
        super()._start_asgi_task(cycle, app)

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2 with each request, and the parser would drop the body."""
        kept = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        if len(kept) == len(self.headers):
            self.refuse(400, "Malformed request: this server is not a proxy.")
            return
        first_line = b"%s %s HTTP/1.1\r\n" % (self.parser.get_method(), self.url)
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"".join([first_line, *kept, b"\r\n", rest]))

    def _allow(self, seconds: float) -> None:
        self._since = self.loop.time()
        self._expires = self._since + seconds

    def _check(self) -> None:
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check)
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if 0 < self._unsent < before:  # A long answer is being read.
            self._allow(KEEP_ALIVE_SECONDS)
        if self._work or self.loop.time() < self._expires:
            return
        if self.cycle and not self.cycle.response_started and not self.transport.is_closing():
            self.refuse(
                408,
                f"The body did not arrive in {self._read_timeout:g} s. "
                "Send less, or start the server with a higher --read_timeout.",
            )
        else:
            self.transport.abort()
