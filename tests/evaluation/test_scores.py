import json
import shutil

import numpy as np
import pytest

import cadan_tf
from cadan_tf.evaluation import comparison, metrics, tables
from cadan_tf.evaluation.answers import Answers
from cadan_tf.evaluation.splits import answer_split
from data_pipelines.base.errors import CadanError
from tests.pipeline import BAG, cadan, train_small, write_pairs


def answers_of(label, logits):
    count = len(label)
    text = np.array([b"a b c"] * count)
    return Answers(
        np.array(label), np.array(logits), text, text, np.arange(count) < 1, np.arange(count)
    )


def test_scores_of_a_worked_example():
    scores = metrics.score(
        answers_of([0, 0, 0, 1], np.log([[0.9, 0.1]] * 2 + [[0.3, 0.7]] * 2)), "ab"
    )
    assert (scores["accuracy"], scores["confusion"]) == (0.75, [[2, 1], [0, 1]])
    assert scores["per_label"]["b"] == pytest.approx(
        {"precision": 0.5, "recall": 1, "f1": 2 / 3, "pairs": 1}
    )
    assert scores["macro_f1"] == pytest.approx((0.8 + 2 / 3) / 2)
    assert scores["calibration_error"] == pytest.approx((0.1 + 0.2) / 2)
    assert scores["by_photo"]["without"] == pytest.approx({"accuracy": 2 / 3, "pairs": 3})
    assert metrics.wilson_interval(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)


def test_the_temperature_undoes_overconfidence():
    overconfident = answers_of([0] * 8 + [1] * 2, 3 * np.log([[0.8, 0.2]] * 10))
    assert metrics.fit_temperature(overconfident) == pytest.approx(3, rel=0.02)


def test_a_file_scores_as_its_split_does(tiny_run, scene_files):
    done = cadan("evaluate", f"--run={tiny_run.path}", f"--input={scene_files['test']}", "--json")
    scores, expected = json.loads(done.stdout), answer_split(tiny_run, "test")
    assert (scores["accuracy"], scores["pairs"]) == (expected.correct.mean(), 72)
    assert scores["loss"] == pytest.approx(
        metrics.score(expected, tiny_run.data.labels)["loss"], 1e-5
    )
    assert done.stderr == ""


def test_what_cannot_be_scored_is_explained(features_run, scene_files, tmp_path):
    with pytest.raises(CadanError, match=r"no split 'hard'\. It has train, dev, test"):
        answer_split(features_run, "hard")
    with pytest.raises(CadanError, match="Give --image_features"):
        cadan_tf.evaluate(features_run, scene_files["test"])
    odd = write_pairs(tmp_path / "odd.jsonl", [("a", "b", "neutral"), ("a", "b", "2")])
    with pytest.raises(CadanError, match=r"line 2: .*label '2'.*--label_map"):
        cadan_tf.evaluate(features_run, odd)


def test_compare_pools_seeds_and_tests_controls(features_data, tmp_path):
    runs = [
        train_small(
            features_data,
            tmp_path / f"{control}{seed}",
            model=BAG,
            image_control=control,
            seed=seed,
        )
        for control, seed in (("real", 0), ("real", 1), ("none", 2))
    ]
    accuracies = [answer_split(run, "test").correct.mean() for run in runs]
    result = comparison.compare([str(run.path) for run in runs])
    real, none = (row["splits"]["test"] for row in result["rows"])
    assert (real["by_seed"], none["by_seed"]) == (accuracies[:2], accuracies[2:])
    [test] = result["paired_tests"]
    assert test["difference"] == pytest.approx(np.mean(accuracies[:2]) - accuracies[2])
    assert test["ci95"][0] <= test["difference"] <= test["ci95"][1]
    table = tables.markdown(result)
    assert f"| {BAG}, 2 seeds |" in table and "| 72† |" in table and "| none (" in table

    copy = shutil.copytree(runs[0].path, tmp_path / "copy")
    repeated = comparison.compare([str(runs[0].path), str(copy)])
    assert [row["runs"] for row in repeated["rows"]] == [[str(runs[0].path)], [str(copy)]]


def test_the_table_shows_the_papers_figures_and_marks_other_columns():
    def split(pairs):
        return {"accuracy": 0.5, "pairs": pairs, "ci95": [0.4, 0.6], "seed_deviation": None}

    row = {
        "model": "cadan",
        "image_control": "real",
        "trainable_parameters": 1_620_000,
        "training_pairs": 549_367,
        "taught_pairs": 0,
        "splits": {"test": split(9_824), "hard": split(867)},
    }
    rows = [{**row, "runs": [name]} for name in ("a|<b>", "other")]
    line = tables.markdown({"rows": rows, "paired_tests": []}).splitlines()[2]
    assert line == (
        r"| cadan (a\|\<b>) | 1.62M | 2.6M | 549,367 "
        "| 50.0 (40.0–60.0) | 9,824 | 85.7 | 50.0 (40.0–60.0) | 867† | 67.9 |"
    )
