import re
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import pytest
import tensorflow as tf

from cadan_tf.evaluation import pictures
from cadan_tf.runs.settings import Settings
from cadan_tf.training.train import train
from tests.model.samples import random_batch, random_model
from tests.pipeline import BAG, RECIPE, prepare_small, write_pairs

MARKUP = "<b>[link](x)|*</b>"


@pytest.fixture(scope="module")
def board(tiny_run, tmp_path_factory):
    """A real TensorBoard on two runs: `cadan`, and a profiled one on pairs full of markup."""
    folder = tmp_path_factory.mktemp("runs")
    shutil.copytree(tiny_run.path, folder / "cadan")
    pairs = write_pairs(folder / "pairs.jsonl", [(MARKUP, MARKUP, x) for x in "ab" * 50])
    data = prepare_small(folder / "data", dict.fromkeys(("train", "dev", "test"), pairs))
    train(data.path, folder / "bag", Settings(recipe=RECIPE, model=BAG), profile_steps=(2, 3))

    flags = [f"--logdir={folder}", "--host=127.0.0.1", "--port=0", "--load_fast=false"]
    command = [sys.executable, "-m", "tensorboard.main", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(m[0] for line in process.stderr if (m := re.search(r"http://127\S+", line)))
            with httpx.Client(
                base_url=f"{url}data/plugin/", timeout=120, trust_env=False
            ) as client:
                for _ in range(600):
                    if len(client.get("text/tags").json()) == 2:
                        break
                    time.sleep(0.1)
                client.folder = folder
                yield client
        finally:
            process.kill()


def test_scalars(board, tiny_run):
    tags = board.get("scalars/tags").json()["cadan/tensorboard"]
    training = ("loss", "accuracy", "learning_rate", "gradient_norm", "pairs_per_second")
    assert {f"train/{name}" for name in training} | {"dev/loss", "dev_f1/neutral"} <= set(tags)
    points = board.get(
        "scalars/scalars", params={"run": "cadan/tensorboard", "tag": "dev/accuracy"}
    ).json()
    history = tiny_run.metrics()["history"]
    assert [step for _, step, _ in points] == [epoch["step"] for epoch in history]
    assert [value for *_, value in points] == pytest.approx([e["accuracy"] for e in history])


@pytest.mark.parametrize("tag", ["dev/confusion", "attention/pair_1", "attention/pair_3"])
def test_pictures(board, tag):
    [*_, last] = board.get("images/images", params={"run": "cadan/tensorboard", "tag": tag}).json()
    png = board.get(f"images/individualImage?{last['query']}").content
    assert png.startswith(b"\x89PNG") and len(png) > 5000


def test_the_support_is_pictured_for_the_pairs_with_a_photo(monkeypatch):
    model, inputs = random_model("cadan_lexical"), random_batch(hypothesis_lengths=(4, 1, 3))
    batch = {**inputs, "label": [0, 1, 2]}
    for side, rows in (("premise", inputs["premise_row"]), ("hypothesis", slice(None))):
        batch[f"{side}_text"] = ["word " * sum(words > 0) for words in inputs[side][rows]]
    batch = {name: tf.constant(values) for name, values in batch.items()}
    monkeypatch.setattr(pictures, "draw_png", lambda explanation, **_: explanation)
    answerer = SimpleNamespace(outputs=lambda _: model(inputs))
    drawn = list(pictures.attention(answerer, [batch], list("abc")))
    assert [x.has_support for x in drawn] == list(inputs["has_image"][inputs["premise_row"]])
    assert all(set(x.panels.values()) == {"sentence", "word"} for x in drawn)


def test_mistakes_are_a_table_whose_text_stays_text(board):
    query = {"run": "bag/tensorboard", "tag": "dev/most_confident_mistakes"}
    [entry] = board.get("text/text", params=query).json()
    assert entry["text"].count("<td>") == 10 * 5
    assert "link" in entry["text"]
    assert not re.search("<(b|a|em)[ >]", entry["text"])


def test_hparams_across_runs(board):
    request = {
        "experimentName": "",
        "startIndex": 0,
        "sliceSize": 9,
        "allowedStatuses": ["STATUS_UNKNOWN"],
    }
    groups = board.post("hparams/session_groups", json=request).json()["sessionGroups"]
    assert {group["hparams"]["model"] for group in groups} == {"cadan", BAG}
    for group in groups:
        assert "dev/accuracy" in {value["name"]["tag"] for value in group["metricValues"]}


def test_graph_projector_and_profile(board, tiny_run):
    assert (
        "sentence_attention" in board.get("graphs/graph", params={"run": "cadan/tensorboard"}).text
    )
    board.get("projector/runs")
    query = {"run": "cadan/tensorboard", "name": "words"}
    words = board.get("projector/metadata", params=query).text.split()
    assert words == tiny_run.words[2:]
    assert len(board.get("projector/tensor", params=query).content) == len(words) * 300 * 4
    [trace] = board.folder.glob("bag/tensorboard/plugins/profile/*/*.xplane.pb")
    assert b"_gradients" in trace.read_bytes()
