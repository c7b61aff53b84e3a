"""What `cadan serve` does beyond the protocol: its limits, and following the base folder."""

import concurrent.futures
import contextlib
import json
import shutil
import socket
import threading
import time

import httpx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_pipelines.base.errors import CadanError
from export.predicting.model import BadInput
from export.serving import live, protocol
from export.store import versions

BODY = {"signature_name": "text", "instances": [{"premise": "A dog.", "hypothesis": "A cat."}]}


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def publish(source, base, number, damaged=None):
    """Copies a version in, less its warmup requests, which are most of the time to load it."""
    staged = shutil.copytree(source, base / "staged", ignore=shutil.ignore_patterns("*warmup*"))
    if damaged:
        (staged / damaged).write_bytes((source / damaged).read_bytes()[:50])
    staged.rename(base / str(number))


def test_it_listens_on_loopback(server):
    assert httpx.URL(server.url).host == "127.0.0.1"


def test_a_large_body_is_413_whether_or_not_it_says_its_length(server, http):
    chunks = [b" " * 2**20] * server.max_body_mb + [b"{}"]
    for content in (b"".join(chunks), iter(chunks)):
        response = http.post(f"{server.url}:predict", content=content)
        assert response.status_code == 413
        assert "--max_body_mb" in response.json()["error"]


@pytest.mark.parametrize("limit", ["requests", "bytes"])
def test_a_full_queue_is_503_until_it_drains(server, http, limit):
    url = httpx.URL(f"{server.url}:predict")
    size = server.max_body_mb << 20
    head = f"POST {url.path} HTTP/1.1\r\nHost: test\r\nContent-Length: {size}\r\n\r\n".encode()
    uploads = [head] * server.max_queue if limit == "requests" else [head + b" " * (size - 1)] * 4
    with contextlib.ExitStack() as unfinished:
        for upload in uploads:
            connection = unfinished.enter_context(socket.create_connection((url.host, url.port)))
            connection.sendall(upload)
            for _ in range(20):  # Turns of the server's loop, in which it takes the upload in.
                assert http.get(server.url).status_code == 200
        assert http.post(url, json=BODY).status_code == 503
    wait_until(lambda: http.post(url, json=BODY).status_code == 200)


def test_no_request_is_dropped_by_a_broken_version_or_a_new_one(server, http):
    def states():
        statuses = http.get(server.url).json()["model_version_status"]
        return {status["version"]: status["state"] for status in statuses}

    def keep_asking():
        statuses = set()
        while not done.wait(0.02):
            statuses.add(http.post(f"{server.url}:predict", json=BODY).status_code)
        return statuses

    done = threading.Event()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            publish(server.base / "1", server.base, 2, damaged="saved_model.pb")
            wait_until(lambda: states() == {"2": "END", "1": "AVAILABLE"})
            publish(server.base / "1", server.base, 10)
            wait_until(lambda: states() == {"10": "AVAILABLE"})
        finally:
            done.set()
    assert [client.result() for client in clients] == [{200}, {200}]


def test_versions_go_up_and_down_and_are_freed(text_export, tmp_path):
    source = versions.locate(text_export)
    inputs = {"premise": np.array([b"a"], object), "hypothesis": np.array([b"b"], object)}
    publish(source, tmp_path, 2)
    publish(source, tmp_path, 3, damaged="assets.extra/tf_serving_warmup_requests")
    model = live.LiveModel(tmp_path)
    assert (model.number, list(model.failures)) == (2, [3])

    publish(source, tmp_path, 1)
    shutil.rmtree(tmp_path / "2")
    with concurrent.futures.ThreadPoolExecutor() as pool, model.lease() as old:
        pool.submit(model.refresh)
        wait_until(lambda: model.number == 1)
        old.model.run("text", inputs)  # A request in hand keeps the version that it began with.
    with pytest.raises(RuntimeError, match="closed"):
        old.model.run("text", inputs)

    shutil.rmtree(tmp_path)
    model.refresh()
    with model.lease() as last:
        assert last.model.run("text", inputs)["label"].shape == (1,)

    publish(source, tmp_path, 4)
    card = tmp_path / "4/assets.extra/model_card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"labels": ["x", "y", "z"]}))
    model.refresh()
    assert model.number == 1
    assert "labels differ" in model.failures[4].message


def test_a_base_with_no_sound_version_is_refused(tmp_path):
    (tmp_path / "1").mkdir()
    with pytest.raises(CadanError, match="no version here can be loaded"):
        live.LiveModel(tmp_path)


def test_mistakes_in_starting_it_are_explained(cadan, server):
    port = httpx.URL(server.url).port
    taken = cadan("serve", "--model_base_path", server.base, "--rest_api_port", port)
    assert "Choose another --rest_api_port" in taken.stderr
    assert "folder above it" in cadan("serve", "--model_base_path", server.base / "1").stderr


NAMES = ["premise", "hypothesis", "image", "image_features", "has_image", "inputs", "b64"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    signature=st.sampled_from(["serving_default", "features", "embed_image", "classify"]),
    key=st.sampled_from(["instances", "inputs", "examples"]),
    changes=st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=2),
)
def test_any_json_is_answered_or_refused_and_never_a_crash(model, signature, key, changes):
    sound = {"has_image": False, "image_features": [0.0], "inputs": ""}
    row = {name: changes.get(name, sound.get(name, "")) for name in NAMES}
    wanted = NAMES[:3] if key == "examples" else model.signatures[signature].inputs
    row = {name: row[name] for name in wanted}
    body = json.dumps({"signature_name": signature, key: row if key == "inputs" else [row]})
    answer = protocol.classify if key == "examples" else protocol.predict
    try:
        json.dumps(answer(model, protocol.parse(body.encode())), allow_nan=False)
    except BadInput as refusal:
        assert "\n" not in str(refusal)
        assert ".py" not in str(refusal)
