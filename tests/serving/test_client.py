"""The client after a fork, and before a server that gives up on large batches."""

import contextlib
import http.server
import json
import subprocess
import sys
import threading

import pytest

from cadan_tf import Predictor, load
from data_pipelines.base.errors import CadanError
from export.predicting import client
from tests.pipeline import serving

FORKING = """
import multiprocessing, sys
import cadan_tf

def ask(_):
    return model.predict("a", "b")["probabilities"]["port"]

model = cadan_tf.load(sys.argv[1])
before = ask(0)
ports = set()
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        ports |= set(pool.map(ask, range(3)))
assert len(ports) == 2 and before not in ports, "each child has one connection of its own"
assert ask(0) == before, "the parent's still works"
"""


@contextlib.contextmanager
def mock_server(most_rows=64, refusal=504):
    """Answers each row with the port that it came from. Yields its URL and the batches' sizes."""
    sizes = []

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            self.reply(200, {"metadata": {"signature_def": {"signature_def": {"text": {}}}}})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if "examples" in body:
                return self.reply(200, {"results": [[["port", 1.0]]]})
            sizes.append(rows := len(body["inputs"]["premise"]))
            if rows > most_rows:
                return self.reply(refusal, {"error": "Timed out waiting for notification"})
            outputs = {"label": ["port"] * rows, "probabilities": [[self.client_address[1]]] * rows}
            self.reply(200, {"outputs": outputs})

        def reply(self, status, value):
            content = json.dumps(value).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{mock.server_port}", sizes
        finally:
            mock.shutdown()


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_child_never_shares_its_parents_socket():
    with mock_server() as (url, _):
        subprocess.run([sys.executable, "-c", FORKING, url], check=True, timeout=120)


@pytest.mark.parametrize("refusal", [504, 429])
def test_a_batch_that_the_server_gives_up_on_is_halved_and_not_sent_again(monkeypatch, refusal):
    monkeypatch.setattr(client, "RETRY_DELAYS", ())
    with mock_server(2, refusal) as (url, sizes), load(url, batch_size=8) as remote:
        assert len(remote.predict("a", ["b"] * 16)) == 16
    assert sizes == [8, 4] + [2] * 8


def test_a_timeout_on_one_pair_names_the_flag_and_ends_the_call():
    with (
        mock_server(0) as (url, sizes),
        load(url) as remote,
        pytest.raises(CadanError, match="--rest_api_timeout_in_ms"),
    ):
        remote.predict("a", ["b"] * 4)
    assert sizes == [4, 2, 1]


def test_a_served_cadan_plus_answers_from_features_as_it_does_here(features_export, features_model):
    pair = "A red ball is in the park.", "It is a ball."
    features = [[0.5] * 7, None]
    expected = Predictor(features_model).predict(*pair, image_features=features)
    with serving(features_export) as started, load(started["url"]) as remote:
        answers = remote.predict(*pair, image_features=features)
    assert expected[0] != expected[1]
    for answer, ours in zip(answers, expected, strict=True):
        assert answer["probabilities"] == pytest.approx(ours["probabilities"], abs=1e-5)
