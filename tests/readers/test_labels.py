import json

import pytest

from tests.readers.samples import (
    HEADER,
    as_csv,
    as_jsonl,
    as_objects,
    outcomes,
    read,
    refusal,
    save,
)


def labels_of(folder, cells, **options):
    path = save(folder, as_jsonl(as_objects([("p", "h", cell) for cell in cells])))
    return [getattr(item, "reason", None) or item.label for item in read(path, **options)]


def test_one_label_however_it_is_typed(tmp_path):
    typed = ["Neutral", " NEUTRAL\xa0", "ｎｅｕｔｒａｌ", "neutral.", "neutral\0", "\u200bneutral"]
    assert set(labels_of(tmp_path, typed)) == {"neutral"}
    assert set(labels_of(tmp_path, ["avéré", "ave\u0301re\u0301"])) == {"avéré"}


def test_numbers_are_their_own_names(tmp_path):
    cells = [0, 1, 1.0, "1.0", "2", 0.5, True]
    assert labels_of(tmp_path, cells) == ["0", "1", "1", "1", "2", "0.5", "true"]


def test_marks_of_no_label(tmp_path):
    cells = ["-", -1, -1.0, "", None, float("nan"), "hidden"]
    assert set(labels_of(tmp_path, cells)) == {"unlabelled"}
    assert set(labels_of(tmp_path, [*cells, ["a", "b"], "a" * 200], labelled=False)) == {""}


def test_the_map_renames_merges_rescues_and_drops(tmp_path):
    label_map = {"0": "Yes", "Neutral": "no", "-1": "no", "unsure": "-"}
    labels = labels_of(tmp_path, [0, "neutral", -1, "unsure", "other"], label_map=label_map)
    assert labels == ["yes", "no", "no", "unlabelled", "other"]


def test_a_map_that_contradicts_itself_is_refused(tmp_path):
    assert "two new names" in refusal(save(tmp_path, as_csv()), label_map={"A": "x", "a": "y"})


@pytest.mark.parametrize("word", ["n/a", "NA", "null", "None", "nan", "-"])
def test_a_sentence_is_never_a_missing_value(tmp_path, word):
    rows = [(word, word, "a")]
    assert outcomes(save(tmp_path, as_csv([HEADER, *rows]))) == rows


def with_teacher(folder, cell):
    item = {"premise": "p", "hypothesis": "h", "label": "a", "teacher_probabilities": cell}
    return save(folder, as_jsonl([item]))


@pytest.mark.parametrize("write", [dict, json.dumps])
def test_teacher_probabilities_follow_the_label_map(tmp_path, write):
    path = with_teacher(tmp_path, write({"A": 0.5, "b": 0.25, "c": 0.25}))
    assert read(path, label_map={"c": "b"})[0].teacher == {"a": 0.5, "b": 0.5}


def test_teacher_probabilities_may_be_absent(tmp_path):
    assert read(with_teacher(tmp_path, ""))[0].teacher is None


@pytest.mark.parametrize(
    "cell",
    ["{", "[1]", [1], {}, {"a": "1"}, {"a": 2, "b": -1}, {"a": float("nan")}, {"a": 0.5}, {"": 1}],
)
def test_bad_teacher_probabilities(tmp_path, cell):
    (row,) = read(with_teacher(tmp_path, cell))
    assert row.reason == "malformed"
    assert "teacher_probabilities" in row.message
