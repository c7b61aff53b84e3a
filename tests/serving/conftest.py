import contextlib
import dataclasses
import io
import os
import shutil
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest
from PIL import Image, ImageDraw
from prometheus_client.parser import text_string_to_metric_families

from export.predicting.predictor import Predictor, open_model
from export.store import versions
from tests.pipeline import serving


@dataclasses.dataclass(frozen=True)
class Server:
    url: str
    page: str
    grpc: str
    base: Path
    access_log: Path
    max_body_mb: int
    max_queue: int

    def connect(self):
        url = httpx.URL(self.url)
        return socket.create_connection((url.host, url.port), timeout=120)

    def head(self, length, headers=""):
        """The start of a `:predict` request, for a socket of the test's own."""
        first = f"POST {httpx.URL(self.url).path}:predict HTTP/1.1\r\nHost: localhost\r\n"
        return f"{first}{headers}Content-Length: {length}\r\n\r\n".encode()

    def metric(self, name, **labels):
        with contextlib.closing(HTTPConnection(httpx.URL(self.url).netloc.decode())) as client:
            client.request("GET", "/monitoring/prometheus/metrics")
            families = text_string_to_metric_families(client.getresponse().read().decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


@pytest.fixture(scope="session")
def server(tiny_export, tmp_path_factory):
    """One `cadan serve` for every test, on a copy of the export to which tests may add versions."""
    base = tmp_path_factory.mktemp("served")
    shutil.copytree(versions.locate(tiny_export), base / "1")
    log = tmp_path_factory.mktemp("log") / "access.jsonl"
    limits = {"max_body_mb": 2, "max_queue": 24}
    flags = {"port": 0, "access_log": log, **limits}
    with serving(base, *(f"--{flag}={value}" for flag, value in flags.items())) as started:
        yield Server(started["url"], started["page"], started["grpc"], base, log, **limits)


@pytest.fixture(scope="session")
def any_server_url(request):
    """`CADAN_SERVING_URL`, as http://HOST:PORT/v1/models/NAME, or else our own server."""
    return os.environ.get("CADAN_SERVING_URL") or request.getfixturevalue("server").url


@pytest.fixture(scope="session")
def http():
    with httpx.Client(timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="session")
def model(tiny_export):
    return open_model(tiny_export)


@pytest.fixture(scope="session")
def text_model(text_export):
    return open_model(text_export)


@pytest.fixture(scope="session")
def features_model(features_export):
    return open_model(features_export)


@pytest.fixture(scope="session")
def shipped_model(shipped, siglip):
    """It fetches the encoder that its export holds, and must answer alike."""
    return shipped.model


@pytest.fixture(scope="session")
def predictor(model):
    return Predictor(model, batch_size=4)


@pytest.fixture(scope="session")
def photo():
    image = Image.new("RGB", (96, 64), "skyblue")
    ImageDraw.Draw(image).ellipse((10, 10, 50, 50), fill="red")
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


@pytest.fixture
def folder(tmp_path, photo, monkeypatch):
    """The working folder, with a good photo and a bad one."""
    (tmp_path / "good.png").write_bytes(photo)
    (tmp_path / "bad.png").write_bytes(photo[: len(photo) // 2])
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cadan(folder):
    def run(name, *flags, stdin=None):
        command = [sys.executable, "-m", f"cadan_tf.cli.{name}", *map(str, flags)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
