"""Reads a request's body, inflating it if it is gzip, within the room that it is given."""

import asyncio
import zlib
from collections.abc import Iterator

from starlette.types import Receive

from export.predicting.model import BadInput
from export.serving.admission import Ticket

_STEP_BYTES = 256 << 10
_GZIP = 16 + zlib.MAX_WBITS
_REMEDY = "Compress it again, or leave out Content-Encoding."


async def read(receive: Receive, ticket: Ticket, gzipped: bool) -> bytearray:
    body = bytearray()
    inflater = _Inflater() if gzipped else None
    received, more = 0, True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise asyncio.CancelledError  # The client has gone.
        chunk, more = message["body"], message["more_body"]
        received += len(chunk)
        ticket.grow_to(received)
        if inflater is None:
            body += chunk
            continue
        for piece in inflater.pieces(chunk):
            ticket.grow_to(len(body) + len(piece))
            body += piece
            await asyncio.sleep(0)  # One chunk can inflate a thousandfold. Others get their turn.
    if inflater and not inflater.finished:
        raise BadInput(f"The gzip body is cut short. {_REMEDY}")
    return body


class _Inflater:
    """Gives a gzip stream back in bounded pieces. It may have several members."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(_GZIP)

    @property
    def finished(self) -> bool:
        return self._member.eof

    def pieces(self, chunk: bytes) -> Iterator[bytes]:
        while chunk:
            if self._member.eof:
                self._member = zlib.decompressobj(_GZIP)
            try:
                yield self._member.decompress(chunk, _STEP_BYTES)
            except zlib.error:
                raise BadInput(f"The body is not sound gzip. {_REMEDY}") from None
            chunk = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
