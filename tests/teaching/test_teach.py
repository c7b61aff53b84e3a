import json

import numpy as np
import pytest

from cadan_tf.teaching import judges
from cadan_tf.teaching.student import Student
from cadan_tf.teaching.teach import Lesson, teach
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import ReadOptions, read_pairs
from tests.pipeline import prepare_small, write_pairs

LABELS = ["contradiction", "entailment", "neutral"]
ANIMALS = ["dog", "cat", "cow", "hen", "fox", "owl"]
ROWS = [
    (f"A {animal} {action}.", f"The {animal} is {state}.", label)
    for animal in ANIMALS
    for action, state, label in zip(
        ("runs", "eats", "sits"), ("asleep", "feeding", "old"), LABELS, strict=True
    )
]


class Rule:
    """A judge that is sure of its second label, except where the premise has a fox."""

    name = "rule"

    def __init__(self, fingerprint, labels=LABELS, fails_after=np.inf):
        self.fingerprint, self.labels, self.fails_after = fingerprint, labels, fails_after
        self.asked = []

    def probabilities(self, premises, hypotheses):
        if len(self.asked) >= self.fails_after:
            raise KeyboardInterrupt
        self.asked += zip(premises, hypotheses, strict=True)
        return np.array([[0.4, 0.3, 0.3] if "fox" in p else [0.1, 0.7, 0.2] for p in premises])


@pytest.fixture(autouse=True)
def _no_earlier_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("CADAN_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def files(tmp_path):
    dev = write_pairs(tmp_path / "dev.jsonl", [("An ant digs.", "It digs.", x) for x in LABELS])
    return {"train": str(write_pairs(tmp_path / "train.jsonl", ROWS)), "held_out": [str(dev)]}


def taught(folder, teacher=None, student=None, **lesson):
    counts = teach(Lesson(**lesson), folder / "out.jsonl", teacher or Rule("teacher"), student)
    rows = [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]
    assert counts["pairs"] == len(rows)
    return rows


def test_own_rows_keep_their_labels_and_the_others_are_marked(files, tmp_path, capsys):
    write_pairs(tmp_path / "train.jsonl", [*ROWS, ("A bee hums.", "It is loud.", "-")])
    teacher = Rule("teacher", ["NEUTRAL", "Contradiction", "entailment"])
    rows = taught(tmp_path, teacher, new_pairs=10, **files)
    assert [(r["premise"], r["hypothesis"], r["label"]) for r in rows[:18]] == ROWS
    assert rows[0]["teacher_probabilities"] == dict(zip(LABELS, (0.7, 0.2, 0.1), strict=True))
    assert [row.get("labelled_by") for row in rows] == [None] * 18 + ["rule"] * 11
    assert rows[18]["label"] == "contradiction"

    data = prepare_small(
        tmp_path / "data",
        {"train": tmp_path / "out.jsonl", "dev": tmp_path / "out.jsonl"},
        holdout=0,
    )
    assert data.splits["train"].taught == 29
    assert "29 of the dev pairs have a teacher's" in capsys.readouterr().err


def test_a_label_map_merges_the_teachers_labels_too(files, tmp_path):
    merging = ReadOptions(label_map={"neutral": "no", "contradiction": "no", "entailment": "yes"})
    rows = taught(tmp_path, read=merging, **files)
    assert rows[0]["teacher_probabilities"] == {"no": 0.3, "yes": 0.7}
    with pytest.raises(CadanError, match=r"train.jsonl: its labels .* LABEL_0, .*--label_map"):
        taught(tmp_path, Rule("other", ["LABEL_0", "LABEL_1", "LABEL_2"]), **files)


def test_the_teachers_time_goes_where_the_student_is_unsure_or_wrong(files, tmp_path):
    teacher = Rule("teacher")
    rows = taught(tmp_path, teacher, Rule("student"), own_pairs=5, new_pairs=12, **files)
    own, new = rows[:18], rows[18:]
    wrong = [row for row in own if "teacher_probabilities" in row]
    assert [(r["label"], "fox" in r["premise"]) for r in wrong] == [("contradiction", False)] * 5
    candidates = taught(tmp_path, Rule("any"), new_pairs=36, **files)[18:]
    rare = [row for row in candidates if "fox" in row["premise"]]
    assert 0 < len(rare) < 12
    assert sum(row in new for row in rare) == min(len(rare), 6)
    assert len(teacher.asked) == 5 + 12


def test_of_the_new_pairs_with_one_answer_the_least_sure_are_taught(files, tmp_path):
    student = Rule("student")
    student.probabilities = lambda premises, _: np.array(
        [[0.3, 0.4, 0.3] if "fox" in premise else [0.1, 0.7, 0.2] for premise in premises]
    )
    new = taught(tmp_path, student=student, new_pairs=12, **files)[18:]
    candidates = taught(tmp_path, new_pairs=36, **files)[18:]
    unsure = [row for row in candidates if "fox" in row["premise"]]
    assert unsure and all(row in new for row in unsure)


def test_a_stopped_command_resumes_and_asks_nothing_twice(files, tmp_path, monkeypatch):
    monkeypatch.setattr(judges, "CHUNK", 4)
    first, second = Rule("teacher", fails_after=12), Rule("teacher")
    with pytest.raises(KeyboardInterrupt):
        taught(tmp_path, first, new_pairs=9, **files)
    assert not (tmp_path / "out.jsonl").exists()
    resumed = taught(tmp_path, second, new_pairs=9, **files)
    assert (len(first.asked), len(second.asked)) == (12, 15)
    assert resumed == taught(tmp_path, Rule("another"), new_pairs=9, **files)


def test_photos_are_still_found_from_the_outputs_folder(scene_files, text_export, tmp_path):
    own = list(read_pairs(scene_files["test"]))
    lesson = {"train": str(scene_files["test"]), "held_out": [str(scene_files["dev"])]}
    taught(tmp_path, student=Student(text_export), own_pairs=7, new_pairs=20, **lesson)
    pairs = list(read_pairs(tmp_path / "out.jsonl"))
    assert [p.image_path.resolve() for p in pairs[: len(own)]] == [p.image_path for p in own]
    assert sum(pair.teacher is not None for pair in pairs[: len(own)]) == 7
    assert all(pair.image_path and pair.teacher for pair in pairs[len(own) :])


@pytest.mark.parametrize(
    ("lesson", "out", "message"),
    [
        ({}, "out.csv", "End its name with .jsonl"),
        ({"held_out": ["dev.jsonl"]}, "dev.jsonl", "would replace an input"),
        ({"new_pairs": 1}, "out.jsonl", "needs --dev"),
        ({}, "out.jsonl", "train.jsonl"),
        ({"read": ReadOptions(no_premise=True)}, "out.jsonl", "sees no photo"),
    ],
)
def test_mistakes_are_found_before_a_model_loads(lesson, out, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CadanError, match=message):
        Lesson(train="train.jsonl", **lesson).check(tmp_path / out)


def test_a_held_out_row_that_cannot_be_read_is_not_passed_over(files, tmp_path):
    write_pairs(tmp_path / "dev.jsonl", [ROWS[0], ("A dog runs.", "", "neutral")])
    with pytest.raises(CadanError, match=r"dev.jsonl, line 2: .*cannot be held out"):
        taught(tmp_path, new_pairs=1, **files)
