"""The weights that ship, as a new user meets them."""

import csv
import json
import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pytest

import cadan_tf
from cadan_tf import presets
from cadan_tf.presets import finding
from cadan_tf.runs.answerer import UnsavedModel
from export.drawing.page.examples import EXAMPLES
from export.store.card import read_card
from tests.pipeline import cadan

SUITES = Path(__file__).parents[2] / "benchmarks" / "suites"
PAIR = "The invoice has not been paid.", "The invoice was paid."
SLACK = 0.015  # One pair of a kind's 80, for another CPU's rounding.


def shares(answers):
    return [list(answer["probabilities"].values()) for answer in answers]


def suite(name):
    with (SUITES / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize(
    ("premise", "hypothesis", "label"),
    [
        (*PAIR, "contradiction"),
        ("We moved the meeting to Friday.", "The meeting is on Friday.", "entailment"),
        ("The printer is out of toner.", "Penguins live in colonies.", "neutral"),
        ("The bank lent the farmer money.", "The farmer lent the bank money.", "contradiction"),
        ("The order has 12 items.", "The order has more than ten items.", "entailment"),
    ],
)
def test_plain_sentences(shipped, premise, hypothesis, label):
    assert shipped.predict(premise, hypothesis)["label"] == label


def test_the_behavioural_suite_scores_what_the_card_says(shipped):
    rows, right = suite("behaviour.tsv"), {}
    for row, answer in zip(rows, shipped.predict(rows), strict=True):
        either = row["label"] == "not_entailment" and answer["label"] != "entailment"
        right.setdefault(row["kind"], []).append(either or answer["label"] == row["label"])
    promised = read_card(presets.BASE / "1")["scores"]["behaviour"]
    assert right.keys() == promised.keys()
    for kind, outcomes in right.items():
        assert np.mean(outcomes) >= max(promised[kind] - SLACK, 0.8), kind


def test_the_pages_examples_show_every_label(shipped):
    answers = shipped.predict(list(EXAMPLES.values()))
    assert {answer["label"] for answer in answers} == set(shipped.labels)


@pytest.mark.slow
def test_the_stored_graph_is_todays_network(shipped):
    pairs = [(row["premise"], row["hypothesis"]) for row in suite("everyday_dev.tsv")[:40]]
    pairs += [("", ""), ("1½ kg, 2² m, $1,000.50 at 9:30 p.m. 😀", "zyzzyva")]
    built = cadan_tf.Predictor(UnsavedModel(finding.open_bundle("cadan_en")))
    np.testing.assert_allclose(
        shares(built.predict(pairs)), shares(shipped.predict(pairs)), atol=1e-4
    )


def test_it_keeps_to_its_size_and_says_where_it_comes_from():
    assert sum(file.stat().st_size for file in presets.BASE.rglob("*")) < 25e6 + 8e6  # Text, photo.
    card = read_card(presets.BASE / "1")
    assert card["trainable_parameters"] < 2.6e6
    assert card["limits"]["premise_tokens_read"] >= 128 and card["data"]["words"] >= 60_000
    assert all(source["credit"] and source["terms"] for source in card["data"]["sources"])


def test_a_number_is_not_its_digits_run_together(shipped):
    square, joined = shipped.predict(
        ["The answer is 2².", "The answer is 22."], "The answer is 22."
    )
    assert square != joined and joined["label"] == "entailment"


def test_a_cut_is_told_and_check_reads_on(shipped):
    start = "The council met on Tuesday to discuss the roads. " * 30
    with pytest.warns(UserWarning, match=r"from index 1: the premise is cut off.*check"):
        short, long = shipped.predict([start[:49], start], "The mayor resigned.")
    assert "cut" not in short and long["cut"] == ["premise"]
    for ending, label in (("resigned.", "entailment"), ("did not resign.", "contradiction")):
        document = f"{start}The mayor {ending} {start}"
        verdict = shipped.check(document, "The mayor resigned.")
        assert verdict["label"] == label and f"The mayor {ending}" in verdict["evidence"]
        assert verdict["evidence"] == " ".join(document[a:b] for a, b in verdict["spans"])


def test_without_a_photo_it_needs_a_premise(shipped):
    with pytest.raises(cadan_tf.CadanError, match="needs a premise, or a photo"):
        shipped.predict(None, "A dog runs.")


def test_a_forked_child_is_told_the_remedy_and_a_pickle_answers(shipped):
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(cadan_tf.CadanError, match="spawn"),
    ):
        pool.apply_async(shipped.predict, PAIR).get(60)
    stored = pickle.dumps(shipped)
    assert len(stored) < 1000
    assert pickle.loads(stored).predict(*PAIR) == shipped.predict(*PAIR)


def test_a_users_own_model_of_that_name_goes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cadan_en").mkdir()
    assert finding.find_base("cadan_en") == str(presets.BASE)
    (tmp_path / "cadan_en" / "1").mkdir()
    assert finding.find_base("cadan_en") == "cadan_en"
    assert finding.find_base(None) == str(presets.BASE)


@pytest.mark.slow
def test_predict_needs_no_model_no_network_and_no_locale(tmp_path):
    rows = f"id,premise,hypothesis,label,team\nnº1,{','.join(PAIR)},neutral,=billing\n"
    (tmp_path / "in.csv").write_text(rows, "utf-8")
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "HF_HUB_OFFLINE": "1"}
    done = cadan("predict", "--input=in.csv", "--keep_columns", cwd=tmp_path, env=bare)
    row = json.loads(done.stdout)
    assert (row["id"], row["label"], done.stderr) == ("nº1", "contradiction", "")
    assert (row["input_label"], row["team"]) == ("neutral", "=billing")


@pytest.mark.slow
def test_check_gives_a_line_a_claim(tmp_path):
    text = "Dr. Ng runs the café.\r\nIt opens at 9 a.m. and is closed on Sundays.\r\n"
    (tmp_path / "doc.txt").write_text(text, "utf-16")
    (tmp_path / "claims.txt").write_text(
        "Dr. Ng runs the café.\n\nIt is open on Sundays.\n", "utf-8"
    )
    done = cadan("check", "--document=doc.txt", "--claims=claims.txt", cwd=tmp_path)
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["line"], first["label"]) == (1, "entailment")
    assert (second["line"], second["label"]) == (3, "contradiction")
    assert "closed on Sundays" in second["evidence"]
