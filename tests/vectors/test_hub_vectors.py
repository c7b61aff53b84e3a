import http.server
import json
import socket
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants

from data_pipelines.base import retries
from data_pipelines.base.errors import CadanError
from data_pipelines.base.hub import PINNED
from data_pipelines.vectors.word_vectors import HubUnreachable, default_source, load_vectors

TOKENS = ["[UNK]", "[unused0]", "the", "##s", "dog", "cat"]
TABLE = np.random.default_rng(0).normal(3, 0.02, (len(TOKENS), 16)).astype(np.float32)
FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [{"id": 0, "content": "[UNK]", "special": True, **FLAGS}],
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {token: index for index, token in enumerate(TOKENS)},
    },
}
COMMIT = "a" * 40
FILES = {
    f"/our/{model}/resolve/{revision}/{name}": content
    for revision in ("main", COMMIT)
    for model, weights in {
        "model": {"bert.embeddings.word_embeddings.weight": TABLE},
        "bfloat": {"embed_tokens.weight": (TABLE - 3).astype(ml_dtypes.bfloat16)},
        "vision": {"conv.weight": TABLE},
    }.items()
    for name, content in {
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "model.safetensors": safetensors.numpy.save(weights),
    }.items()
}


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.failures:
            self.send_error(self.server.failures.pop(0))
            return
        content = FILES.get(self.path, b"")
        self.send_response(200 if content else 404)
        if not content:
            self.send_header(
                "X-Error-Code", "EntryNotFound" if "/our/" in self.path else "RepoNotFound"
            )
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{len(content)}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(FILES.get(self.path, b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    def point(port):
        endpoint = f"http://127.0.0.1:{port}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return point


@pytest.fixture
def hub(point_at):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.failures = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(server.server_port)
        yield server
        server.shutdown()


def load(model, wanted, extra_words=0):
    source = model if "://" in model else f"hf://{model}"
    vectors = load_vectors(source, wanted, extra_words, lambda words: [w.lower() for w in words])
    return dict(zip(vectors.words, vectors.table, strict=True))


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("model", ["our/model", "our/bfloat"])
def test_a_word_is_the_centred_and_scaled_mean_of_its_pieces(hub, model):
    vectors = load(model, {"dogs", "zebra"})
    assert list(vectors) == ["dogs"]
    assert cosine(vectors["dogs"], TABLE[[4, 3]].mean(0) - TABLE.mean(0)) > 0.999
    assert np.sqrt(np.mean(vectors["dogs"] ** 2)) == pytest.approx(0.35)


def test_extra_words_are_whole_words_and_change_no_vector(hub):
    assert list(load("our/model", {"cats"}, extra_words=2)) == ["the", "dog", "cats"]
    everything = load("our/model", (), extra_words=99)
    assert list(everything) == ["the", "dog", "cat"]
    np.testing.assert_array_equal(everything["cat"], load("our/model", {"cat"})["cat"])


def test_offline_a_cached_model_loads_and_another_is_unreachable(hub, point_at, monkeypatch):
    load("our/model", {"dog"})
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("waited to retry"))
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        point_at(refusing.getsockname()[1])
        assert list(load("our/model", {"dog"})) == ["dog"]
        with pytest.raises(HubUnreachable, match="not cached"):
            load("our/bfloat", {"dog"})
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(HubUnreachable, match="not cached"):
            load("our/bfloat", {"dog"})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("nobody/model", "no such model"),
        ("not/a/name", "no such model"),
        ("our/empty", "no tokenizer.json"),
        ("our/vision", "no token table"),
    ],
)
def test_a_wrong_model_is_not_mistaken_for_being_offline(hub, model, message):
    with pytest.raises(CadanError, match=message) as raised:
        load(model, {"dog"})
    assert not isinstance(raised.value, HubUnreachable)


@pytest.mark.parametrize(
    ("chinese", "word", "near", "far"),
    [(False, "puppy", "dog", "tuesday"), (True, "医生", "护士", "星期二")],
)
def test_the_default_models_place_related_words_together(chinese, word, near, far):
    try:
        vectors = load(default_source(chinese), {word, near, far}, extra_words=2000)
    except HubUnreachable as error:
        pytest.skip(str(error))
    assert cosine(vectors[word], vectors[near]) > cosine(vectors[word], vectors[far]) + 0.15
    assert np.std(list(vectors.values())) == pytest.approx(0.35, abs=0.02)


def test_the_commit_is_recorded_and_can_be_asked_for(hub):
    source = load_vectors("hf://our/model", {"dog"}, 0, list).source
    assert source == f"hf://our/model@{COMMIT}"
    assert load_vectors(source, {"dog"}, 0, list).source == source


def test_a_pinned_model_is_never_asked_for_by_branch(hub, monkeypatch):
    monkeypatch.setitem(PINNED, "our/model", COMMIT)
    load("our/model", {"dog"})
    assert all(COMMIT in path for path in hub.requests)
    assert all(default_source(chinese).removeprefix("hf://") in PINNED for chinese in (False, True))


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_hub_is_tried_again_and_never_taken_for_offline(hub, status):
    hub.failures = [status] * retries.ATTEMPTS
    with pytest.raises(CadanError, match="Try again later") as raised:
        load("our/model", {"dog"})
    assert not isinstance(raised.value, HubUnreachable)
    hub.failures = [status] * 2
    assert list(load("our/model", {"dog"})) == ["dog"]


def test_loading_vectors_needs_no_tensorflow():
    check = "import sys, data_pipelines.vectors.word_vectors; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
