"""Prometheus metrics and the access log. Neither is ever given anything that a client wrote."""

import contextlib
import datetime
import functools
import json
import sys
from pathlib import Path
from typing import TextIO

import prometheus_client as prometheus

from data_pipelines.base.errors import CadanError
from export.serving.admission import Admission
from export.serving.live import LiveModel

CONTENT_TYPE = prometheus.CONTENT_TYPE_LATEST
CLIENT_LEFT = 499  # As nginx logs it.

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_ROWS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


class Monitor:
    def __init__(self, live: LiveModel, admission: Admission, access_log: str | None) -> None:
        self._log = _open_log(access_log) if access_log else None
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        seconds = prometheus.Histogram(
            "cadan_request_seconds",
            "Time from a request's headers to its answer.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._seconds = functools.cache(seconds.labels)
        self.observe_rows = prometheus.Histogram(
            "cadan_batch_rows", "Rows in each run of the model.", buckets=_ROWS, registry=registry
        ).observe
        for name, meaning, read in (
            ("cadan_queued_requests", "Requests waiting or running.", lambda: admission.queued),
            ("cadan_model_version", "The live version, or -1.", lambda: _or_none(live.number)),
            ("cadan_failed_versions", "Newer versions that fail.", lambda: len(live.failures)),
        ):
            prometheus.Gauge(name, meaning, registry=registry).set_function(read)

    def record(self, route: str, status: int, seconds: float, client: str) -> None:
        """`route` is one of a few names of ours, and never a path."""
        self._seconds(route, status).observe(seconds)
        if self._log:
            entry = {
                "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds"),
                "client": client,
                "route": route,
                "status": status,
                "ms": round(1000 * seconds, 2),
            }
            with contextlib.suppress(OSError):  # A full disk is no reason to fail the request.
                self._log.write(json.dumps(entry) + "\n")

    def metrics(self) -> bytes:
        return prometheus.generate_latest(self._registry)


def _or_none(number: int | None) -> int:
    return -1 if number is None else number


def _open_log(name: str) -> TextIO:
    if name == "-":
        return sys.stderr
    try:
        return Path(name).expanduser().open("a", buffering=1, encoding="utf-8")
    except OSError as error:
        raise CadanError(
            f"--access_log {name}: {error.strerror}. Give a file that can be written, "
            "or - for stderr."
        ) from None
