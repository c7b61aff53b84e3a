"""Where requests with a photo wait for the image encoder, holding no thread that text needs."""

import asyncio
import concurrent.futures
import contextlib
import threading

from starlette.exceptions import HTTPException

from data_pipelines.base import console
from export.predicting.fetching import LazyEncoder


class WaitingRoom:
    """It has fewer `places` than the queue, so that text still gets in. Only the loop calls it."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._loading: concurrent.futures.Future[bool] | None = None

    async def until_loaded(self, encoder: LazyEncoder) -> None:
        """All who wait share one attempt, which goes on if they leave."""
        if not self._places:
            raise HTTPException(503, "The image encoder is loading. Try again in a moment.")
        if self._loading is None or self._loading.done():
            self._loading = _start_loading(encoder)
        self._places -= 1
        try:
            loaded = await asyncio.wrap_future(self._loading)
        finally:
            self._places += 1
        if not loaded:
            raise HTTPException(
                500,
                "This server could not fetch its image encoder, so it answers only without a "
                "photo. Its log says how to supply the encoder.",
            )


def _start_loading(encoder: LazyEncoder) -> concurrent.futures.Future[bool]:
    outcome: concurrent.futures.Future[bool] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()  # From here on, no one who waits can cancel it.

    def load() -> None:
        try:
            encoder.load()
        except Exception as error:
            with contextlib.suppress(OSError):
                console.notice(f"warning: a photo was refused. {error}")
        finally:
            outcome.set_result(encoder.is_loaded)

    # A daemon, so that a download does not keep a stopped server alive.
    threading.Thread(target=load, name="image encoder", daemon=True).start()
    return outcome
