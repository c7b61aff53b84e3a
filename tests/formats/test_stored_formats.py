"""What a release stored must open, whole, in every later one. Never regenerate these folders.

Each holds a data set, a run stopped at its first epoch's end, that run finished, its export, and
the probabilities that the release gave for the dev pairs. Each new format adds its own.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cadan_tf
from cadan_tf.evaluation.splits import answer_split
from cadan_tf.runs.run import Run
from cadan_tf.training.choosing import choose_settings
from cadan_tf.training.train import train
from data_pipelines.base.errors import CadanError
from data_pipelines.dataset.stored import DataSet
from tests.pipeline import export_small, weights


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format_*.tar.xz")), ids=lambda p: p.name)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    return tmp_path


def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def served(base, stored):
    pairs = expected(stored)["pairs"]
    photos = [pair["colour"] and Image.new("RGB", (16, 16), pair["colour"]) for pair in pairs]
    answers = cadan_tf.load(base).predict(
        *([p[s] for p in pairs] for s in ("premise", "hypothesis")), photos
    )
    return [list(answer["probabilities"].values()) for answer in answers]


def test_the_run_and_its_exports_old_and_new_give_the_same_answers(stored):
    run, probabilities = Run(stored / "run"), expected(stored)["probabilities"]
    np.testing.assert_allclose(answer_split(run, "dev").probabilities, probabilities, atol=1e-4)
    np.testing.assert_allclose(served(stored / "model" / "1", stored), probabilities, atol=1e-4)
    export_small(run, stored / "model")
    np.testing.assert_allclose(served(stored / "model" / "2", stored), probabilities, atol=1e-4)


def test_a_stopped_run_resumes_on_its_data_set(stored, capsys):
    finished = Run(stored / "run")
    result = train(stored / "data", stored / "stopped", finished.settings)
    assert "Resuming after step" in capsys.readouterr().err
    assert result["steps"] == finished.metrics()["steps"]
    np.testing.assert_allclose(weights(Run(stored / "stopped")), weights(finished), atol=1e-3)


@pytest.mark.parametrize(
    ("manifest", "opener"),
    [
        ("data/dataset.json", DataSet),
        ("run/run.json", Run),
        ("model/1/assets.extra/model_card.json", cadan_tf.load),
    ],
)
def test_a_newer_format_is_refused(stored, manifest, opener):
    path = stored / manifest
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    with pytest.raises(CadanError, match=r"format 99.*Upgrade CADAN"):
        opener(stored / manifest.partition("/")[0])


def test_an_lstm_of_format_1_keeps_its_network(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), tmp_path, filter="data")
    file = tmp_path / "stopped" / "run.json"
    manifest = json.loads(file.read_bytes())
    manifest["settings"]["model"] = "lstm"
    file.write_text(json.dumps(manifest))
    assert Run(file.parent).settings.model == "lstm_apart"
    assert choose_settings(file.parent, None, "lstm", None, {}, False).model == "lstm_apart"
    assert choose_settings(tmp_path / "new", None, "lstm", None, {}, False).model == "lstm"
