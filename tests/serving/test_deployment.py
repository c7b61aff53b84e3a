"""The Dockerfile's commands, without Docker, on a server with a key and other names."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tomllib
import types
from pathlib import Path

import grpc
import httpx
import pytest
from tensorflow_serving.apis import get_model_status_pb2, model_service_pb2_grpc

from cadan_tf import load
from data_pipelines.base.errors import CadanError
from export.store import versions
from tests.pipeline import command_line, wait_for
from tests.serving.waiting import publish

ROOT = Path(__file__).parents[2]
KEY = {"Authorization": "Bearer open-sesame"}
BODY = {"signature_name": "text", "instances": [{"premise": "A dog.", "hypothesis": "A cat."}]}


def docker_command(instruction):
    (found,) = re.findall(rf"^{instruction} .*?(\[.*)$", (ROOT / "Dockerfile").read_text(), re.M)
    return json.loads(found)


def health_check(port):
    _, *arguments = (part.replace("8501", str(port)) for part in docker_command("HEALTHCHECK"))
    return subprocess.run([sys.executable, *arguments], capture_output=True).returncode


@pytest.fixture(scope="module")
def deployed(tiny_export, tmp_path_factory, http):
    base = tmp_path_factory.mktemp("deployed")
    publish(versions.locate(tiny_export), base, 1)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    _, *arguments = docker_command("ENTRYPOINT")
    added = [
        f"--model_base_path={base}",
        "--host=127.0.0.1",  # The last one counts, and a test opens no port to other machines.
        f"--rest_api_port={port}",
        "--port=0",
        "--allow_host=nli.example",
        "--allow_origin=https://site.example",
        "--read_timeout=2",
        "--json",
    ]
    early = []

    def answers():
        with contextlib.suppress(httpx.ConnectError):
            early.append(http.get(f"http://127.0.0.1:{port}/health"))
        return early

    env = os.environ | {"CADAN_API_KEY": "open-sesame"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command_line(*arguments, *added), env=env, **pipes) as process:
        try:
            wait_for(answers, process)
            url = f"http://127.0.0.1:{port}/v1/models/cadan"
            early.append(http.get(url, headers=KEY))
            early.append(http.post(f"{url}:predict", json=BODY, headers=KEY))
            started = json.loads(process.stdout.readline())
            yield types.SimpleNamespace(**started, port=port, early=early)
        finally:
            process.terminate()
        assert process.stderr.read() == ""


def test_the_image_serves_the_shipped_model_and_checks_its_health(deployed):
    assert docker_command("ENTRYPOINT") == ["cadan", "serve", "--host", "0.0.0.0"]
    assert health_check(deployed.port) == 0
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert health_check(closed.getsockname()[1]) == 1


def test_the_image_is_given_all_that_the_package_is_built_from():
    kept = set(re.findall(r"^!(.*)$", (ROOT / ".dockerignore").read_text(), re.M))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["setuptools"]["packages"]["find"]["include"]
    needed = {"pyproject.toml", "requirements.txt", project["project"]["readme"]}
    assert needed | {package.rstrip("*") for package in packages} <= kept
    assert all((ROOT / name).exists() for name in kept)


def test_while_it_loads_it_says_so_and_keeps_requests_waiting(deployed):
    health, status, prediction = deployed.early
    assert (health.status_code, health.json()["ready"]) == (503, False)
    assert status.json()["model_version_status"][0]["state"] == "LOADING"
    assert prediction.status_code == 200


def test_all_but_the_page_and_health_need_the_key(deployed, http):
    for route in ("", "health"):
        assert http.get(deployed.page + route).status_code == 200
    for method, url in [
        ("POST", f"{deployed.url}:predict"),
        ("POST", f"{deployed.page}explain"),
        ("GET", deployed.url),
        ("GET", f"{deployed.page}monitoring/prometheus/metrics"),
    ]:
        for headers in ({}, {"Authorization": "Bearer open"}, {"Authorization": b"Bearer \xff"}):
            response = http.request(method, url, headers=headers)
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert http.request(method, url, headers=KEY).status_code in (200, 400)


def test_grpc_needs_the_key(deployed):
    request = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": "cadan"})
    with grpc.insecure_channel(deployed.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
        status = model_service_pb2_grpc.ModelServiceStub(channel).GetModelStatus
        assert status(request, metadata=[("authorization", KEY["Authorization"])])
        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            status(request)


def test_our_client_sends_the_key_in_its_environment(deployed, monkeypatch):
    for key, message in ("", r"401.*Set CADAN_API_KEY"), ("sésame", "Use ASCII"):
        monkeypatch.setenv("CADAN_API_KEY", key)
        with pytest.raises(CadanError, match=message):
            load(deployed.url)
    monkeypatch.setenv("CADAN_API_KEY", "open-sesame\n")
    with load(deployed.url) as remote:
        assert remote.predict("A dog.", "A cat.")["label"] in remote.labels


def test_named_hosts_and_origins_are_let_in(deployed, http):
    def post(**headers):
        return http.post(f"{deployed.url}:predict", json=BODY, headers=KEY | headers)

    assert post(Host="NLI.example:443", Origin="https://nli.example").status_code == 200
    assert post(Host="other.example").status_code == 403
    assert post(Origin="http://site.example").status_code == 403
    site = "https://site.example"
    preflight = http.options(f"{deployed.url}:predict", headers={"Origin": site})
    assert "authorization" in preflight.headers["Access-Control-Allow-Headers"]
    for response in (preflight, post(Origin=site)):
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (
            200,
            site,
        )


def test_silent_and_stalled_sockets_are_closed(deployed):
    start = b"POST /explain HTTP/1.1\r\nAuthorization: Bearer open-sesame\r\n"
    with contextlib.ExitStack() as stack:
        sockets = []
        for sent in (b"", start, start + b"Content-Length: 9\r\n\r\n{"):
            address = "127.0.0.1", deployed.port
            sockets.append(stack.enter_context(socket.create_connection(address, timeout=120)))
            sockets[-1].sendall(sent)
        silent, half_a_head, half_a_body = (each.makefile("rb").read() for each in sockets)
    assert silent == half_a_head == b""
    assert half_a_body.startswith(b"HTTP/1.1 408") and b"--read_timeout" in half_a_body


def test_tf_serving_is_not_told_to_split_requests(tiny_export):
    """It would join the pieces of an `explain` answer, which differ in width."""
    config = (versions.locate(tiny_export) / "assets.extra/batching.config").read_text()
    assert set(re.findall(r"^\w+", config, re.M)) == {
        "max_batch_size",
        "batch_timeout_micros",
        "max_enqueued_batches",
        "num_batch_threads",
    }
