"""`cadan serve` under load: one client and many, then faults mixed in and a new version midway.

python -m benchmarks.serving_load BASE [--seconds 60] [--clients 32]
"""

import argparse
import asyncio
import base64
import collections
import contextlib
import csv
import dataclasses
import gzip
import io
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import AsyncIterator, Coroutine, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image

from export.predicting.client import KEY_VARIABLE
from export.serving.options import ServerOptions
from export.store import versions
from export.store.card import read_card

PAIRS = Path(__file__).parent / "suites" / "everyday_dev.tsv"
MIX = {"text": 70, "photo": 25, "bad_photo": 5}
PATIENCE, SETTLING = 300, 5  # Seconds: for an answer or a swap, and for memory to be given back.
STALLED_SOCKETS, ABANDONED_REQUESTS = 256, 12
FAULT_PAUSE = 5  # Seconds between rounds of faults.
_LENGTH = re.compile(rb"content-length: (\d+)")


@dataclasses.dataclass(frozen=True)
class Request:
    kind: str
    content: bytes  # The whole of it, ready to send.
    right_status: int = 200


@dataclasses.dataclass(frozen=True)
class Outcome:
    request: Request
    status: int  # 0 when the connection failed.
    seconds: float


@dataclasses.dataclass(frozen=True)
class Server:
    process: psutil.Process
    url: urllib.parse.SplitResult
    base: Path

    def memory_mb(self) -> int:
        return self.process.memory_info().rss >> 20

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


def measure(base: Path, seconds: float = 60, clients: int = 32) -> dict[str, Any]:
    """Loads a server on a copy of the export. Each client sends one request at a time, no retries.

    The mixed load outlasts `seconds` if it must, to hold a round of faults, the swap and another.
    """
    live = versions.locate(base)
    with_photos = read_card(live)["image_encoder"] is not None
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("1", "staged-2", "staged-3"):
            shutil.copytree(live, Path(scratch, name)).chmod(0o755)
        with _server(Path(scratch)) as server:
            return asyncio.run(_measure(server, with_photos, seconds, clients))


async def _measure(
    server: Server, with_photos: bool, seconds: float, clients: int
) -> dict[str, Any]:
    ready_cpu_seconds = server.cpu_seconds()
    usual, faults = _requests(server.url.path, with_photos)
    text = {"text": usual["text"]}
    if with_photos:  # An encoder that is fetched midway would count as leaked memory.
        with contextlib.closing(_Client(server)) as client:
            await client.ask(usual["photo"][0])
    await _until_idle(server)  # It is still warming its other signatures.
    memory_start = server.memory_mb()

    outcomes: list[Outcome] = []
    rates = []
    for count in (1, clients):
        began, earlier = time.monotonic(), len(outcomes)
        async with _load(server, text, count, outcomes):
            await asyncio.sleep(max(seconds / 6, 1))
        rates.append((len(outcomes) - earlier) / (time.monotonic() - began))
    idle_swap, idle_swap_cpu = await _swap(server, 2)

    mixed: list[Outcome] = []
    memory: list[int] = []
    began = time.monotonic()
    async with _running(_sample_memory(server, memory)), _load(server, usual, clients, mixed):
        faulted = await _faults_until(server, faults, began + seconds / 2)
        loaded_swap, loaded_swap_cpu = await _swap(server, 3)
        faulted += await _faults_until(server, faults, began + seconds)
    seconds = time.monotonic() - began
    await _until_idle(server)
    await asyncio.sleep(SETTLING)
    memory_end = server.memory_mb()

    outcomes += mixed + faulted
    wrong = [outcome for outcome in outcomes if outcome.status != outcome.request.right_status]
    waits = [outcome.seconds for outcome in mixed if outcome.request.kind == "text"]
    return {
        "failed_good_requests": sum(outcome.request.right_status == 200 for outcome in wrong),
        "memory_end_over_start": round(memory_end / memory_start, 2),
        "clients_over_one": round(rates[1] / rates[0], 2),
        "swap_loaded_over_idle": round(loaded_swap / idle_swap, 2),
        "wrong_statuses": dict(collections.Counter(f"{o.request.kind} {o.status}" for o in wrong)),
        "clients": clients,
        "one_client_pairs_per_second": round(rates[0], 1),
        "clients_pairs_per_second": round(rates[1], 1),
        "ready_cpu_seconds": round(ready_cpu_seconds, 1),
        "swap_idle_seconds": round(idle_swap, 1),
        "swap_cpu_loaded_over_idle": round(loaded_swap_cpu / idle_swap_cpu, 2),
        "swap_seconds": round(loaded_swap, 1),
        "seconds": round(seconds, 1),
        "requests": len(mixed),
        "requests_per_second": round(len(mixed) / seconds, 1),
        "text_p50_ms": round(1000 * float(np.percentile(waits, 50)), 1),
        "text_p99_ms": round(1000 * float(np.percentile(waits, 99)), 1),
        "memory_start_mb": memory_start,  # Warm, with its image encoder.
        "memory_peak_mb": max(memory),
        "memory_end_mb": memory_end,
    }


@contextlib.contextmanager
def _server(base: Path) -> Iterator[Server]:
    command = ["cadan_tf.cli.serve", f"--model_base_path={base}", "--rest_api_port=0", "--json"]
    keyless = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # libjpeg prints a line for each bad photo.
    with subprocess.Popen([sys.executable, "-m", *command], env=keyless, **pipes) as process:
        try:
            assert process.stdout is not None
            url = json.loads(process.stdout.readline())["url"]
            yield Server(psutil.Process(process.pid), urllib.parse.urlsplit(url), base)
        finally:
            process.terminate()


def _requests(path: str, with_photos: bool) -> tuple[dict[str, list[Request]], list[Request]]:
    """What the clients usually send, by kind, and the faults. The first fault is a large batch."""
    with PAIRS.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        pairs = [{side: row[side] for side in ("premise", "hypothesis")} for row in rows]
    predict = f"{path}:predict"
    photo = _encoded(Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 50), "JPEG")
    images = {"text": b""} | ({"photo": photo, "bad_photo": photo[:2000]} if with_photos else {})
    usual = {
        kind: [
            Request(kind, _post(predict, {"instances": [pair | {"image": _b64(image)}]}), status)
            for pair in pairs
        ]
        for kind, image in images.items()
        for status in [400 if kind == "bad_photo" else 200]
    }
    many = [{side: f"{text} {n}" for side, text in p.items()} for n in range(17) for p in pairs]
    batch = {"signature_name": "text", "instances": many[:4096]}
    context = {"image": _b64(photo + bytes(4 << 20))}
    shared = {"signature_name": "classify", "context": context, "examples": pairs[:200]}
    huge = pairs[0] | {"image": _b64(_encoded(Image.new("L", (10_900, 10_900)), "PNG"))}
    bomb = gzip.compress(bytes(1 << 20)) * (ServerOptions.max_body_mb + 1)
    return usual, [
        Request("large_batch", _post(predict, batch)),
        Request("context_photo", _post(f"{path}:classify", shared)),
        Request("huge_photo", _post("/explain", huge)),
        Request("gzip_bomb", _post(predict, bomb, "Content-Encoding: gzip\r\n"), 413),
    ]


def _post(path: str, body: Any, headers: str = "") -> bytes:
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {len(content)}"
    return f"{head}\r\n\r\n".encode() + content


def _b64(content: bytes) -> dict[str, str] | str:
    return {"b64": base64.b64encode(content).decode()} if content else ""


def _encoded(image: Image.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind)
    return buffer.getvalue()


class _Client:
    """The plainest HTTP client there can be, since it shares the server's cores."""

    def __init__(self, server: Server) -> None:
        self._address = server.url.hostname, server.url.port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def send(self, content: bytes) -> asyncio.StreamReader:
        self._streams = self._streams or await asyncio.open_connection(*self._address)
        self._streams[1].write(content)
        return self._streams[0]

    async def exchange(self, content: bytes) -> tuple[int, bytes]:
        try:
            reader = await self.send(content)
            head = await reader.readuntil(b"\r\n\r\n")
            (length,) = _LENGTH.findall(head)
            return int(head[9:12]), await reader.readexactly(int(length))
        except (EOFError, OSError):
            self.close()
            return 0, b""

    async def ask(self, request: Request) -> Outcome:
        sent = time.monotonic()
        status, _ = await self.exchange(request.content)
        return Outcome(request, status, time.monotonic() - sent)

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None


@contextlib.asynccontextmanager
async def _load(
    server: Server, requests: dict[str, list[Request]], clients: int, outcomes: list[Outcome]
) -> AsyncIterator[None]:
    """Keeps `clients` busy during the block, and then waits for their last answers."""

    async def keep_asking(seed: int) -> None:
        chance = random.Random(seed)
        kinds = chance.choices(list(requests), [MIX[kind] for kind in requests], k=1000)
        script = itertools.cycle([chance.choice(requests[kind]) for kind in kinds])
        with contextlib.closing(_Client(server)) as client:
            while not stop.is_set():
                outcomes.append(await client.ask(next(script)))

    stop = asyncio.Event()
    asking = asyncio.gather(*map(keep_asking, range(clients)))
    try:
        yield
    finally:
        stop.set()
        await asyncio.wait_for(asking, PATIENCE)


@contextlib.asynccontextmanager
async def _running(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    async with asyncio.TaskGroup() as group:
        task = group.create_task(work)
        yield
        task.cancel()


async def _send_faults(server: Server, faults: Sequence[Request]) -> list[Outcome]:
    """Sends each, among sockets that stall and after large requests whose clients have left."""
    large = faults[0].content
    head = large[: large.index(b"\r\n\r\n") + 4]
    with contextlib.ExitStack() as sockets:

        async def connect(content: bytes) -> _Client:
            client = sockets.enter_context(contextlib.closing(_Client(server)))
            await client.send(content)
            return client

        await asyncio.gather(*map(connect, [head] * STALLED_SOCKETS + [b""] * 16))
        leaving = await asyncio.gather(*map(connect, [large] * ABANDONED_REQUESTS))
        await asyncio.sleep(0.2)
        for client in leaving:
            client.close()
        async with asyncio.timeout(PATIENCE):
            return [await (await connect(b"")).ask(fault) for fault in faults]


async def _faults_until(server: Server, faults: Sequence[Request], end: float) -> list[Outcome]:
    outcomes = await _send_faults(server, faults)
    while time.monotonic() + FAULT_PAUSE < end:
        await asyncio.sleep(FAULT_PAUSE)
        outcomes += await _send_faults(server, faults)
    await asyncio.sleep(end - time.monotonic())
    return outcomes


async def _swap(server: Server, number: int) -> tuple[float, float]:
    """Seconds from the server's noticing a new version to its going live, and CPU seconds.

    Those are the server's and the clients' together, which other programs do not disturb.
    """

    def clocks() -> np.ndarray:
        return np.array([time.monotonic(), server.cpu_seconds() + time.process_time()])

    status = f"GET {server.url.path}/versions/{number} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    (server.base / f"staged-{number}").rename(server.base / str(number))
    noticed = clocks()
    with contextlib.closing(_Client(server)) as client:
        async with asyncio.timeout(PATIENCE):
            while b"AVAILABLE" not in (answer := (await client.exchange(status))[1]):
                if b"LOADING" not in answer:
                    noticed = clocks()
                await asyncio.sleep(0.05)
    seconds, cpu_seconds = (clocks() - noticed).tolist()
    return seconds, cpu_seconds


async def _sample_memory(server: Server, samples: list[int]) -> None:
    while True:
        samples.append(server.memory_mb())
        await asyncio.sleep(0.1)


async def _until_idle(server: Server) -> None:
    used = 0.0
    async with asyncio.timeout(PATIENCE):
        while server.cpu_seconds() - used > 0.05:
            used = server.cpu_seconds()
            await asyncio.sleep(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=32)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
