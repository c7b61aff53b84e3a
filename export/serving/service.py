"""The parts that the REST and gRPC sides share."""

import asyncio
import traceback
from pathlib import Path

from starlette.exceptions import HTTPException

from export.predicting.model import BadInput
from export.serving.access import Access
from export.serving.admission import Admission
from export.serving.live import LiveModel, Status
from export.serving.monitoring import Monitor
from export.serving.options import ServerOptions
from export.serving.scheduler import Scheduler
from export.serving.version import Version


class Service:
    def __init__(self, base: Path, settings: ServerOptions, on_loopback: bool) -> None:
        self.settings = settings
        self.live = LiveModel(base)
        self.access = Access(settings, on_loopback)
        self.admission = Admission(settings.max_body_mb, settings.max_queue)
        self.monitor = Monitor(self.live, self.admission, settings.access_log)
        self.scheduler = Scheduler(self.live.settled, self.monitor.observe_rows, settings.max_queue)
        self.started = asyncio.Event()  # Set once the first version has loaded, or none could.

    async def until_loaded(self) -> None:
        """A request that comes while the server starts is kept waiting, and is not refused."""
        await self.started.wait()
        if self.live.number is None:
            raise HTTPException(503, "No version could be loaded. See the server's log.")

    def check_name(self, name: str) -> None:
        if name != self.settings.name:
            raise HTTPException(
                404,
                f"There is no model {name:.100}. This server has /v1/models/{self.settings.name}",
            )

    def statuses(self, number: int | None) -> dict[int, Status]:
        known = self.live.statuses()
        if number is None:
            return known
        if number not in known:
            raise _not_live(number, self.live.number)
        return {number: known[number]}


def check_number(version: Version, asked: int | None) -> None:
    if asked is not None and asked != version.number:
        raise _not_live(asked, version.number)


def as_refusal(error: Exception) -> HTTPException:
    """What the client is told. A fault of our own also goes to stderr."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, BadInput):
        return HTTPException(400, str(error))
    traceback.print_exception(error)
    return HTTPException(500, f"{type(error).__name__} in the server. Its log has the rest.")


def _not_live(asked: int, live: int | None) -> HTTPException:
    return HTTPException(
        404, f"Version {asked} is not live; {'none' if live is None else live} is."
    )
