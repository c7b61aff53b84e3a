"""Many clients against `cadan serve`, with bad photos mixed in and a new version midway.

python -m benchmarks.serving_load BASE [--seconds 60] [--clients 32]
"""

import argparse
import base64
import concurrent.futures
import contextlib
import dataclasses
import http.client
import io
import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image

from export.store import versions
from export.store.card import read_card

MIX = {"text": 70, "photo": 25, "bad_photo": 5}
PATIENCE, SETTLING = 300, 5  # Seconds: for the new version to go live, and for the old to be freed.
PAIRS = [
    ("A man in a red coat walks his dog through the park at night.", "A man is outside."),
    ("People are shopping at an outdoor market.", "People are enjoying a sunny day."),
    ("Two children play with a ball on the beach while a woman watches.", "The kids are asleep."),
]


@dataclasses.dataclass(frozen=True)
class Outcome:
    kind: str
    status: int  # 0 when the connection failed.
    seconds: float


def measure(base: Path, seconds: float = 60, clients: int = 32) -> dict[str, Any]:
    """Loads a server on a copy of the export. Each client sends one pair at a time, no retries.

    The load outlasts `seconds` if it must, so that the whole swap happens under it.
    """
    live = versions.locate(base)
    bodies = _bodies(with_photos=read_card(live)["image_encoder"] is not None)
    stop = threading.Event()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        shutil.copytree(live, copy / "1")
        staged = shutil.copytree(live, copy / "staged")
        with _server(copy) as (server, url), concurrent.futures.ThreadPoolExecutor(clients) as pool:
            start = time.monotonic()
            work = [pool.submit(_client, url, bodies, stop, seed) for seed in range(clients)]
            try:
                before = _memory_until(server, start + seconds / 2)
                staged.rename(copy / "2")
                published = time.monotonic()
                during = _memory_until(server, published + PATIENCE, lambda: _is_live(url, 2))
                swapped, swap_seconds = _is_live(url, 2), time.monotonic() - published
                after = _memory_until(server, max(start + seconds, time.monotonic() + SETTLING))
            finally:
                stop.set()
            outcomes = [outcome for client in work for outcome in client.result()]
            seconds = round(time.monotonic() - start, 1)
    good = [outcome for outcome in outcomes if outcome.kind != "bad_photo"]
    bad = [outcome for outcome in outcomes if outcome.kind == "bad_photo"]
    return {
        "seconds": seconds,
        "clients": clients,
        "requests": len(outcomes),
        "requests_per_second": round(len(outcomes) / seconds, 1),
        "failed_good_requests": sum(outcome.status != 200 for outcome in good),
        "bad_photos": len(bad),
        "bad_photos_refused": sum(outcome.status == 400 for outcome in bad),
        "swapped": swapped,
        "swap_seconds": round(swap_seconds, 1),
        "p50_ms": _percentile_ms(good, 50),
        "p99_ms": _percentile_ms(good, 99),
        "memory_before_mb": before[-1],  # Under full load, just before the swap.
        "memory_peak_mb": max(before + during + after),  # While both versions are loaded.
        "memory_after_mb": after[-1],
    }


def _bodies(with_photos: bool) -> dict[str, list[bytes]]:
    buffer = io.BytesIO()
    Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 50).convert("RGB").save(buffer, "JPEG")
    photo = buffer.getvalue()
    images = {"text": [b""]}
    if with_photos:
        images |= {"photo": [photo], "bad_photo": [photo[: len(photo) // 2], b"not a photo"]}
    return {kind: [_body(*pair, i) for pair in PAIRS for i in images[kind]] for kind in images}


def _body(premise: str, hypothesis: str, image: bytes) -> bytes:
    encoded = {"b64": base64.b64encode(image).decode()}
    row = {"premise": premise, "hypothesis": hypothesis, "image": encoded}
    return json.dumps({"instances": [row]}).encode()


@contextlib.contextmanager
def _server(base: Path) -> Iterator[tuple[psutil.Process, urllib.parse.SplitResult]]:
    command = ["cadan_tf.cli.serve", f"--model_base_path={base}", "--rest_api_port=0", "--json"]
    with subprocess.Popen([sys.executable, "-m", *command], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            url = json.loads(server.stdout.readline())["url"]
            yield psutil.Process(server.pid), urllib.parse.urlsplit(url)
        finally:
            server.terminate()


def _client(
    url: urllib.parse.SplitResult, bodies: dict[str, list[bytes]], stop: threading.Event, seed: int
) -> list[Outcome]:
    """Uses the plainest HTTP client there is, since it shares the server's cores."""
    chance = random.Random(seed)
    outcomes = []
    with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=60)) as connection:
        while not stop.is_set():
            sent = time.monotonic()
            (kind,) = chance.choices(list(bodies), [MIX[kind] for kind in bodies])
            try:
                connection.request("POST", f"{url.path}:predict", chance.choice(bodies[kind]))
                response = connection.getresponse()
                response.read()
                status = response.status
            except (OSError, http.client.HTTPException):
                connection.close()
                status = 0
            outcomes.append(Outcome(kind, status, time.monotonic() - sent))
    return outcomes


def _memory_until(
    server: psutil.Process, end: float, done: Callable[[], bool] = lambda: False
) -> list[int]:
    samples = [server.memory_info().rss >> 20]
    while time.monotonic() < end and not done():
        time.sleep(0.25)
        samples.append(server.memory_info().rss >> 20)
    return samples


def _is_live(url: urllib.parse.SplitResult, version: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=60)) as connection:
        connection.request("GET", f"{url.path}/versions/{version}")
        return b"AVAILABLE" in connection.getresponse().read()


def _percentile_ms(outcomes: list[Outcome], percent: int) -> float:
    return round(1000 * float(np.percentile([each.seconds for each in outcomes], percent)), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=32)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
