"""Threads for one size of work, so that it never queues behind another size."""

import asyncio
import concurrent.futures
import contextlib
import os
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# A version is loaded by one thread, which busy lanes would starve on a small machine. So while
# it loads, each of their threads rests this many times as long as its last job took.
REST_WHILE_LOADING = 6 / CORES if CORES < 8 else 0
MAX_REST_SECONDS = 3.0

T = TypeVar("T")


class Lane:
    """Runs jobs in the order that they come. They make way for a load while `settled` is clear."""

    def __init__(self, name: str, threads: int, settled: threading.Event) -> None:
        self._pool = concurrent.futures.ThreadPoolExecutor(threads, name)
        self._settled = settled
        self._thread = threading.local()

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        """If the caller is cancelled, a job that has not begun is dropped."""
        work = self._pool.submit(self._paced, job, arguments)
        try:
            return await asyncio.wrap_future(work)
        except asyncio.CancelledError:
            if not work.cancel():  # It still uses the caller's version, and its share of memory.
                with contextlib.suppress(Exception):
                    await asyncio.wrap_future(work)
            raise

    def _paced(self, job: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        if self._settled.is_set():
            return job(*arguments)
        self._settled.wait(getattr(self._thread, "rests_until", 0) - time.monotonic())
        began = time.monotonic()
        try:
            return job(*arguments)
        finally:
            now = time.monotonic()
            rest = min((now - began) * REST_WHILE_LOADING, MAX_REST_SECONDS)
            self._thread.rests_until = now + rest
