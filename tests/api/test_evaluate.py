import csv

import numpy as np
import pytest

import cadan_tf
from cadan_tf.evaluation.metrics import auc

ROWS = [
    {"premise": premise, "hypothesis": hypothesis, "label": label, "Team": team}
    for premise, hypothesis, label, team in [
        ("The invoice has not been paid.", "The invoice was paid.", "contradiction", "billing"),
        ("The invoice was paid on Monday.", "The invoice was paid.", "entailment", "billing"),
        ("The printer is out of toner.", "Penguins live in colonies.", "neutral", "it"),
        ("=The server is down.", "The server is down.", "contradiction", "it"),  # Mislabelled.
        ("The server is down.", "It is up.", "-", "it"),
    ]
]


def test_a_breakdown_and_the_mistakes(shipped, tmp_path):
    scores = cadan_tf.evaluate(shipped, ROWS, by="team", mistakes=tmp_path / "wrong.csv")
    assert (scores["accuracy"], scores["skipped"]) == (0.75, {"unlabelled": 1})
    assert scores["by"]["team"] == {
        "billing": {"accuracy": 1, "pairs": 2},
        "it": {"accuracy": 0.5, "pairs": 2},
    }
    assert "accuracy 75.00% on 4 pairs" in repr(scores) and "auc" not in scores
    with (tmp_path / "wrong.csv").open(encoding="utf-8-sig") as file:
        [wrong] = csv.DictReader(file)
    assert (wrong["premise"], wrong["answer"]) == ("'=The server is down.", "entailment")
    with pytest.raises(cadan_tf.CadanError, match="no such column"):
        cadan_tf.evaluate(shipped, ROWS, by="genre")


@pytest.mark.parametrize(
    ("other", "label_map"),
    [
        ("not_entailment", {}),
        ("non-entailment", {"neutral": "non-entailment", "contradiction": "non-entailment"}),
        ("no", {"neutral": "no", "contradiction": "no"}),
    ],
)
def test_two_labels_score_a_three_way_model(shipped, other, label_map):
    rows = [row | {"label": other} if row["label"] != "entailment" else row for row in ROWS[:3]]
    scores = cadan_tf.evaluate(shipped, rows, label_map=label_map)
    assert (scores["accuracy"], scores["auc"]) == (1, 1)
    assert set(scores["labels"]) == {"entailment", other}


def test_auc_counts_a_tie_as_half():
    assert auc(np.array([0.1, 0.5, 0.5, 0.9]), np.array([0, 0, 1, 1], bool)) == 3.5 / 4


def test_a_run_its_export_and_its_split_score_alike(tiny_run, tiny_export, scene_files):
    of_split = cadan_tf.evaluate(tiny_run)
    for model in (tiny_run, tiny_export):
        scores = cadan_tf.evaluate(model, scene_files["test"])
        for key in ("confusion", "by_length", "by_photo"):
            assert scores[key] == of_split[key]
        assert scores["loss"] == pytest.approx(of_split["loss"], abs=1e-4)
    blind = cadan_tf.evaluate(tiny_export, scene_files["test"], image_control="none")
    assert blind["confusion"] == cadan_tf.evaluate(tiny_run, image_control="none")["confusion"]
    assert list(blind["by_photo"]) == ["without"]
