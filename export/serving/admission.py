"""Bounds the requests that the server holds, by number and by bytes."""

import time
from collections.abc import Callable
from typing import Self

from starlette.exceptions import HTTPException

FULL_BODIES_HELD = 4
SMALL_BYTES = 64 << 10  # So much of each request is free: large ones cannot crowd a small one out.
UPLOAD_GRACE_SECONDS = 2.0


class Admission:
    """The room that is left. Only the event loop calls it."""

    def __init__(self, max_body_mb: int, max_queue: int) -> None:
        self.max_body = max_body_mb << 20
        self.max_queue = max_queue
        self.queued = 0
        self.free_bytes = FULL_BODIES_HELD * self.max_body
        self.uploads: dict[Ticket, float] = {}  # Large and unfinished, with when each began.

    @property
    def full(self) -> bool:
        return self.queued >= self.max_queue

    def check_size(self, size: int) -> None:
        if size > self.max_body:
            raise HTTPException(
                413,
                f"The request is over {self.max_body >> 20} MB. Send fewer or smaller photos, "
                "or start the server with a higher --max_body_mb.",
            )


class Ticket:
    """One request's share of the room, until its `with` block ends.

    It takes bytes as they arrive, and a place in the queue only once they all have. So a client
    that stalls holds no place, and `evict` ends its upload if another needs the bytes.
    """

    def __init__(self, admission: Admission, evict: Callable[[], None] = lambda: None) -> None:
        self._admission = admission
        self._evict = evict
        self._bytes = 0
        self._queued = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._admission.queued -= self._queued
        self._return_bytes()

    def grow_to(self, size: int) -> None:
        room = self._admission
        more = size - SMALL_BYTES - self._bytes
        if more <= 0:
            return
        room.check_size(size)
        now = time.monotonic()
        room.uploads.setdefault(self, now)
        if more > room.free_bytes:
            for other, began in list(room.uploads.items()):
                slow = other is not self and now - began > UPLOAD_GRACE_SECONDS
                if slow and more > room.free_bytes:
                    other._return_bytes()
                    other._evict()
        if more > room.free_bytes:
            raise _busy()
        room.free_bytes -= more
        self._bytes += more

    def join_queue(self) -> None:
        self._admission.uploads.pop(self, None)
        if self._admission.full:
            raise _busy()
        self._admission.queued += 1
        self._queued = True

    def _return_bytes(self) -> None:
        self._admission.uploads.pop(self, None)
        self._admission.free_bytes += self._bytes
        self._bytes = 0


def _busy() -> HTTPException:
    return HTTPException(503, "The server's queue is full. Try again in a moment.")
