import importlib.metadata
import socket

import pytest
from huggingface_hub import constants

from data_pipelines.base.errors import CadanError
from data_pipelines.corpora import snli
from data_pipelines.readers import read_pairs
from data_pipelines.vectors.word_vectors import load_vectors
from tests.corpora.mirror import snli_mirror

CORPUS = "/projects/snli/snli_1.0.zip"
HARD = "/projects/snli/snli_1.0_test_hard.jsonl"


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    with snli_mirror(monkeypatch, tmp_path) as server:
        yield server


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "downloads" / "snli_1.0.zip"


def test_everything_is_fetched_once_and_can_be_read(mirror):
    assert snli.download(vectors=False).vectors is None
    assert [path for path, _ in mirror.requests] == [CORPUS, HARD]
    files = snli.download()
    assert snli.download() == files
    assert len(mirror.requests) == 3
    subjects = {name: next(read_pairs(f)).premise.split()[1] for name, f in files.splits.items()}
    assert subjects == {"train": "train", "dev": "dev", "test": "test", "hard": "test"}
    assert load_vectors(files.vectors, {"dog"}, 0, list).table.tolist() == [[3, 4]]


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_leaves_no_file_and_continues(mirror, saved, resumes):
    mirror.hang_up_after, mirror.resumes = 100, resumes
    with pytest.raises(CadanError, match="download failed"):
        snli.download()
    assert not saved.exists()
    mirror.hang_up_after = None
    snli.download()
    assert mirror.requests[1] == (CORPUS, "bytes=100-")
    assert saved.read_bytes() == mirror.files[CORPUS]


def test_a_busy_server_is_tried_again(mirror, saved):
    mirror.failures = [503, 429]
    snli.download(vectors=False)
    assert saved.read_bytes() == mirror.files[CORPUS]


@pytest.mark.parametrize("on_the_hub", [True, False])
def test_glove_comes_from_the_hub_or_else_its_publisher(mirror, tmp_path, monkeypatch, on_the_hub):
    host, old = f"http://127.0.0.1:{mirror.server_port}", "/data/glove.840B.300d.zip"
    monkeypatch.delenv("CADAN_MIRROR")
    monkeypatch.setattr(snli, "_PUBLISHER", host)
    monkeypatch.setattr(constants, "ENDPOINT", host)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", host + "/{repo_id}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    if on_the_hub:
        mirror.files["/stanfordnlp/glove/glove.840B.300d.zip"] = mirror.files.pop(old)
    assert load_vectors(snli.download().vectors, {"dog"}, 0, list).table.tolist() == [[3, 4]]


def test_a_download_stopped_after_its_last_byte_is_kept(mirror, saved):
    saved.parent.mkdir()
    saved.with_name(f".{saved.name}.partial").write_bytes(mirror.files[CORPUS])
    snli.download()
    assert mirror.requests[0] == (CORPUS, f"bytes={len(mirror.files[CORPUS])}-")
    assert saved.read_bytes() == mirror.files[CORPUS]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [(CORPUS, b"other bytes", "SHA-256"), (CORPUS, None, "404"), (HARD, b"<html>", "web page")],
)
def test_a_wrong_file_is_refused_and_not_kept(mirror, saved, file, content, message):
    right, mirror.files[file] = mirror.files[file], content
    with pytest.raises(CadanError, match=message):
        snli.download()
    mirror.files[file] = right
    snli.download()
    assert saved.with_name(file.rpartition("/")[2]).read_bytes() == right


def test_offline_the_message_says_where_to_put_the_file(mirror, saved, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CADAN_MIRROR", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        with pytest.raises(CadanError, match=f"save it as {saved}"):
            snli.download()


def test_the_checksum_of_snli_is_the_one_in_tensorflow_datasets():
    published = importlib.metadata.distribution("tensorflow-datasets").locate_file(
        "tensorflow_datasets/datasets/snli/checksums.tsv"
    )
    url, _, sha256, _ = published.read_text().split()
    assert snli.SHA256[url.removeprefix("https://nlp.stanford.edu/")] == sha256
