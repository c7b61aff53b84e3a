"""Tries a request again when a server is busy or a connection breaks."""

from collections.abc import Callable
from typing import TypeVar

import tenacity

from data_pipelines.base import console

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 2.0

# By name, since the hub's client may use another HTTP library than ours.
_BROKEN_OFF = ("ReadError", "ReadTimeout", "RemoteProtocolError")
_Result = TypeVar("_Result")


def patiently(request: Callable[[], _Result], what: str) -> _Result:
    """The request's result, or its last error."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(may_pass),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(FIRST_WAIT_SECONDS),
        before_sleep=lambda _: console.notice(f"{what}: the server failed. Trying again."),
        reraise=True,
    )(request)


def may_pass(error: BaseException) -> bool:
    """True if the server is there but failing for now, and False if there is no way to it."""
    status = getattr(getattr(error, "response", None), "status_code", 0)
    return status in (408, 429) or status >= 500 or type(error).__name__ in _BROKEN_OFF
