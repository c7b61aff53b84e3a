"""What `cadan serve` does beyond the protocol: its limits, its faults and its monitoring."""

import base64
import concurrent.futures
import contextlib
import gzip
import json
import re
import select
import threading
from http.client import HTTPResponse
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.serving.waiting import publish, wait_until

PAIR = {"premise": "A dog.", "hypothesis": "A cat."}
BODY = {"signature_name": "text", "instances": [PAIR]}
GZIP = {"Content-Encoding": "gzip"}


def answer_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def long_request(server, rows):
    sentences = [f"{row} {'a red dog runs ' * 4}" for row in range(rows)]
    body = json.dumps({"signature_name": "text", "inputs": dict.fromkeys(PAIR, sentences)})
    return server.head(len(body)) + body.encode()


@contextlib.contextmanager
def sent_together(server, requests):
    """A socket for each request. Their last bytes go together, so none has a head start."""
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(server.connect()) for _ in requests]
        for part in (slice(-1), slice(-1, None)):
            for connection, request in zip(sockets, requests, strict=True):
                connection.sendall(request[part])
        yield sockets


def test_it_listens_on_loopback(server):
    assert httpx.URL(server.url).host == "127.0.0.1"


def test_a_large_body_is_413_whether_or_not_it_says_its_length(server, http):
    chunks = [b" " * 2**20] * server.max_body_mb + [b"{}"]
    for content in (b"".join(chunks), iter(chunks)):
        response = http.post(f"{server.url}:predict", content=content)
        assert response.status_code == 413
        assert "--max_body_mb" in response.json()["error"]


def test_a_gzip_body_is_capped_and_checked(server, http):
    def post(content):
        return http.post(f"{server.url}:predict", content=content, headers=GZIP)

    body = json.dumps(BODY).encode()
    assert post(gzip.compress(b" " * 2**20 + body[:9]) + gzip.compress(body[9:])).status_code == 200
    assert post(gzip.compress(b" " * (server.max_body_mb << 20) + body)).status_code == 413
    for damaged in (gzip.compress(body)[:-9], body):
        assert "leave out Content-Encoding" in post(damaged).json()["error"]


def test_a_body_of_countless_tiny_values_is_not_parsed(server, http):
    response = http.post(f"{server.url}:predict", content=b"[" * 2_000_001)
    assert "brackets and quotes" in response.json()["error"]


def test_stalled_sockets_take_no_room_from_others(server, http):
    size = server.max_body_mb << 20
    large = json.dumps(BODY).encode().rjust(size)
    with contextlib.ExitStack() as sockets:
        uploads = [sockets.enter_context(server.connect()) for _ in range(4)]
        for upload in uploads:
            upload.sendall(server.head(size) + large[:-1])
        for _ in range(2 * server.max_queue):
            sockets.enter_context(server.connect()).sendall(server.head(100))
            assert http.post(f"{server.url}:predict", json=BODY).status_code == 200
        assert http.get(f"{server.page}health").json()["ready"]
        wait_until(lambda: http.post(f"{server.url}:predict", content=large).status_code == 200)
        (evicted, *_), _, _ = select.select(uploads, [], [], 120)
        assert answer_on(evicted)[0] == 503


def test_large_requests_hold_up_no_small_one_and_end_when_their_clients_leave(server, http):
    rows_before = server.metric("cadan_batch_rows_sum")
    left_before = server.metric("cadan_request_seconds_count", status="499")
    request, count = long_request(server, 4096), 12
    with sent_together(server, [request] * count):
        wait_until(lambda: server.metric("cadan_queued_requests") == count)
        assert http.post(f"{server.url}:predict", json=BODY).status_code == 200
        assert server.metric("cadan_queued_requests") == count
    wait_until(lambda: server.metric("cadan_queued_requests") == 0)
    assert server.metric("cadan_request_seconds_count", status="499") >= left_before + count
    assert server.metric("cadan_batch_rows_sum") - rows_before < 4096 * count


def test_a_full_queue_is_503_and_not_ready_until_it_drains(server, http):
    with sent_together(server, [long_request(server, 2000)] * server.max_queue):
        wait_until(lambda: http.get(f"{server.page}health").status_code == 503)
        assert http.post(f"{server.url}:predict", json=BODY).status_code == 503
    wait_until(lambda: http.post(f"{server.url}:predict", json=BODY).status_code == 200)


def test_merged_requests_get_their_own_answers_and_a_bad_one_fails_alone(server, model):
    width = model.signatures["features"].inputs["image_features"].tensor_shape.dim[1].size
    requests = [
        {
            "premise": [f"A {'red ' * number}dog."] * rows,
            "hypothesis": [f"There are {'many ' * row}trees." for row in range(rows)],
            "image_features": [[float("nan") if number == 5 else number / 10] * width] * rows,
            "has_image": [True] * rows,
        }
        for number in range(16)
        for rows in [1 + number % 3]
    ]
    bodies = [json.dumps({"signature_name": "features", "inputs": r}).encode() for r in requests]

    def all_at_once():
        runs = server.metric("cadan_batch_rows_count")
        with sent_together(server, [server.head(len(body)) + body for body in bodies]) as clients:
            answers[:] = map(answer_on, clients)
        return server.metric("cadan_batch_rows_count") - runs < len(requests)

    answers = []
    wait_until(all_at_once)
    assert [number for number, (status, _) in enumerate(answers) if status != 200] == [5]
    assert "not finite" in answers.pop(5)[1]["error"]
    for inputs, (_, answer) in zip(requests[:5] + requests[6:], answers, strict=True):
        alone = model.run("features", inputs)["probabilities"]
        np.testing.assert_allclose(answer["outputs"]["probabilities"], alone, atol=1e-5)


def test_a_sliced_request_is_answered_as_the_graph_answers_it_whole(server, http, model, photo):
    images = [[b"", photo + bytes(row % 11)][row % 3 > 0] for row in range(300)]
    columns = {
        "premise": [f"A {'red ' * (row % 7)}dog." for row in range(300)],
        "hypothesis": [f"There are {'many ' * (row % 5)}trees." for row in range(300)],
    }
    encoded = [{"b64": base64.b64encode(image).decode()} for image in images]
    answer = http.post(f"{server.url}:predict", json={"inputs": columns | {"image": encoded}})
    whole = model.run("serving_default", columns | {"image": np.array(images, object)})
    np.testing.assert_allclose(
        answer.json()["outputs"]["probabilities"], whole["probabilities"], atol=1e-5
    )


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads Linux's /proc")
@pytest.mark.parametrize(("shared", "status"), [("image", 200), ("premise", 400)])
def test_a_context_is_not_copied_for_each_example(server, http, photo, shared, status):
    (process,) = (p for p in psutil.Process().children() if str(server.base) in str(p.cmdline()))

    def peak_mb():
        return (
            int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])
            >> 10
        )

    context = PAIR | {shared: {"b64": base64.b64encode(photo + bytes(1 << 20)).decode()}}
    body = {"signature_name": "classify", "context": context, "examples": [{}] * 1000}
    before = peak_mb()
    assert http.post(f"{server.url}:classify", json=body).status_code == status
    assert peak_mb() - before < 500  # One copy for each would be 1,000.


def test_an_offer_of_http2_is_declined_and_the_request_answered(server):
    body = json.dumps(BODY).encode()
    offer = (
        "Connection: Upgrade, HTTP2-ServerOptions\r\nUpgrade: h2c\r\nHTTP2-ServerOptions: AA\r\n"
    )
    with server.connect() as connection:
        for _ in range(2):
            connection.sendall(server.head(len(body), offer) + body)
            assert answer_on(connection)[0] == 200


def test_requests_sent_ahead_are_answered_in_order(server):
    body = json.dumps(BODY).encode()
    with server.connect() as connection, connection.makefile("rb") as answers:
        last = server.head(1, "Connection: close\r\n") + b"{"
        connection.sendall((server.head(len(body)) + body) * 2 + last)
        assert re.findall(rb"HTTP/1.1 (\d+)", answers.read()) == [b"200", b"200", b"400"]


def test_endless_headers_and_other_protocols_are_refused(server):
    for sent, status in (b"GET / HTTP/1.1\r\nX: ".ljust(2**16 + 1, b"x"), 431), (b"\x16\3", 400):
        with server.connect() as connection:
            connection.sendall(sent)
            assert answer_on(connection)[0] == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example", "Origin": "http://localhost.rebound.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_on_loopback_other_sites_are_refused(server, http, headers, status):
    response = http.post(f"{server.url}:predict", json=BODY, headers=headers)
    assert response.status_code == status
    assert status == 200 or "--allow_" in response.json()["error"]
    assert "access-control-allow-origin" not in response.headers


def test_it_tells_its_labels_and_health(server, http, model):
    assert http.get(f"{server.url}/labels").json() == {"labels": model.labels}
    version = server.metric("cadan_model_version")
    assert http.get(f"{server.page}health").json() == {"ready": True, "version": version}
    assert http.head(server.page).status_code == 200


def test_the_log_and_the_metrics_hold_nothing_that_a_client_wrote(server, http):
    before = len(server.access_log.read_text().splitlines())
    secret = {"signature_name": "text", "instances": [PAIR | {"premise": "private"}]}
    for route in (":predict?private", "-private:predict", "/private"):
        http.post(server.url + route, json=secret, headers={"User-Agent": "private"})
    log = server.access_log.read_text()
    entries = [json.loads(line) for line in log.splitlines()[before:]]
    assert [(entry["route"], entry["status"]) for entry in entries] == [
        ("predict", 200),
        ("predict", 404),
        ("malformed", 400),
    ]
    assert "private" not in log + http.get(f"{server.page}monitoring/prometheus/metrics").text
    assert server.metric("cadan_request_seconds_count", route="predict", status="404") >= 1


def test_no_request_is_dropped_by_a_broken_version_or_a_new_one(server, http):
    def states():
        statuses = http.get(server.url).json()["model_version_status"]
        return {status["version"]: status["state"] for status in statuses}

    def keep_asking():
        statuses = set()
        while not done.wait(0.05):
            statuses.add(http.post(f"{server.url}:predict", json=BODY).status_code)
        return statuses

    done = threading.Event()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            publish(server.base / "1", server.base, 2, damaged="saved_model.pb")
            wait_until(lambda: states() == {"2": "END", "1": "AVAILABLE"})
            publish(server.base / "1", server.base, 10)
            wait_until(lambda: states() == {"10": "LOADING", "2": "END", "1": "AVAILABLE"})
            wait_until(lambda: states() == {"10": "AVAILABLE", "1": "END"})
        finally:
            done.set()
    assert [client.result() for client in clients] == [{200}, {200}]


def test_mistakes_in_starting_it_are_explained(cadan, server):
    port = httpx.URL(server.url).port
    taken = cadan("serve", "--model_base_path", server.base, "--rest_api_port", port)
    assert "Choose another --rest_api_port" in taken.stderr
    assert "folder above it" in cadan("serve", "--model_base_path", server.base / "1").stderr
    for flag, remedy in (
        ("--allow_origin=site.example", "https://"),
        ("--api_key_file=key", "empty"),
    ):
        Path("key").write_text("\n")
        assert remedy in cadan("serve", "--model_base_path", server.base, flag).stderr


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
def test_any_json_is_answered_or_refused_and_never_a_crash(
    server, http, model, signature, key, changes
):
    sound = {"has_image": False, "image_features": [0.0], "inputs": ""}
    row = {name: changes.get(name, sound.get(name, "")) for name in NAMES}
    wanted = NAMES[:3] if key == "examples" else model.signatures[signature].inputs
    row = {name: row[name] for name in wanted}
    body = json.dumps({"signature_name": signature, key: row if key == "inputs" else [row]})
    route = ":classify" if key == "examples" else ":predict"
    response = http.post(server.url + route, content=body)
    if response.status_code == 200:
        assert "null" not in response.text
    else:
        assert response.status_code == 400
        assert not re.search(r"\n|\.py", response.json()["error"])
