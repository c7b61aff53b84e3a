import csv
import json

import numpy as np
import pytest

from data_pipelines.images.features import FeatureFile
from data_pipelines.readers import read_pairs
from export.predicting.answering import RowAnswerer
from export.predicting.predictor import Predictor

ROWS = """\
id,premise,hypothesis,image
a,A dog.,It is raining.,good.png
b,A dog.,It is raining.,bad.png
c,A dog.,=1+1,
d,A dog.,,good.png
e,A dog.,It is raining.,absent.png
f,A dog.,It is sunny.,good.png
"""


@pytest.fixture
def pairs(folder):
    (folder / "pairs.csv").write_text(ROWS)
    return folder / "pairs.csv"


def test_one_pair_from_a_folder_with_warnings(cadan, tiny_export, predictor):
    premise = "zzyzx qwfp " * 200
    flags = ["--premise", premise, "--hypothesis", "a", "--image", "good.png"]
    done = cadan("predict", "--model", tiny_export, *flags)
    expected = predictor.predict(premise, "a", "good.png")
    assert json.loads(done.stdout)["probabilities"] == pytest.approx(
        expected["probabilities"], 1e-4
    )
    unknown, cut = done.stderr.splitlines()
    assert "premise's words are unknown" in unknown
    assert "premise is cut off" in cut


def test_every_row_is_answered_in_order_and_bad_ones_fail_alone(cadan, server, predictor, pairs):
    pairs.write_text(ROWS.replace("f,A dog.,", "f,,"))  # Its photo stands alone.
    done = cadan("predict", "--url", server.url, "--input", "-", stdin=pairs.read_text())
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["id"] for line in lines] == list("abcdef")
    assert [line["id"] for line in lines if "error" in line] == list("bde")
    expected = predictor.predict(None, "It is sunny.", "good.png")
    assert lines[-1]["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-5)
    assert done.returncode == 1
    assert "3 of 6 rows have no answer. The first: standard input, line 3: The image" in done.stderr

    as_array = cadan("predict", "--url", server.url, "--input", pairs, "--json")
    assert json.loads(as_array.stdout)[-1] == lines[-1]


def test_a_sheet_keeps_every_row_and_runs_no_formula(cadan, server, pairs):
    done = cadan("predict", "--url", server.url, "--input", pairs, "--output", "out.csv", "--json")
    assert json.loads(done.stdout) == {"path": "out.csv", "pairs": 6, "errors": 3}
    with pairs.with_name("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [bool(row["label"]) for row in rows] == [not row["error"] for row in rows]
    assert rows[2]["hypothesis"] == "'=1+1"
    assert 0 < float(rows[2]["p(neutral)"]) < 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--input pairs.csv --model m --url u", "either --model"),
        ("--model m --premise a", "Give --premise and --hypothesis"),
        ("--model m --input pairs.csv --output pairs.csv", "would replace the input"),
    ],
)
def test_mistakes_in_flags_are_explained(cadan, pairs, flags, message):
    done = cadan("predict", *flags.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_features_are_found_by_the_images_name(features_model, pairs):
    size = features_model.signatures["features"].inputs["image_features"].tensor_shape.dim[1].size
    vectors = np.random.default_rng(0).normal(size=(2, size)).astype(np.float32)
    np.savez("features.npz", ids=["bad.png", "good.png"], features=vectors)
    answerer = RowAnswerer(features_model, FeatureFile("features.npz").get)
    results = list(answerer.results(read_pairs(pairs, labelled=False), 64))
    expected = Predictor(features_model, 4).predict(
        "A dog.",
        ["It is raining.", "It is raining.", "=1+1"],
        image_features=[*vectors[::-1], None],
    )
    for result, answer in zip(results, expected, strict=False):
        assert result.answer["probabilities"] == pytest.approx(answer["probabilities"], abs=1e-5)
    assert "no id 'absent.png'" in results[4].error


def test_ignored_photos_get_one_warning_for_the_file(text_model, pairs):
    answerer = RowAnswerer(text_model)
    results = answerer.results(read_pairs(pairs, labelled=False), 2)
    assert [result.row.id for result in results if result.error] == ["d"]
    (warning,) = (line for line in answerer.doubts.warnings(with_lines=True) if "image" in line)
    assert warning.startswith("warning: 4 rows, from lines 2, 3, 6: the image is ignored")


def test_a_caption_id_without_its_photo_is_answered_and_counted(model, folder):
    row = {"sentence1": "A dog.", "sentence2": "A cat.", "captionID": "123.jpg#0"}
    (folder / "snli.jsonl").write_text(json.dumps(row))
    answerer = RowAnswerer(model)
    (result,) = answerer.results(read_pairs("snli.jsonl", labelled=False), 2)
    assert result.answer
    assert "text alone" in "".join(answerer.doubts.warnings(with_lines=True))
