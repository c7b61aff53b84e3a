"""Files as labelling tools, Spark, pandas and spreadsheets write them."""

import io
import json
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from data_pipelines.readers import Tally, as_source, read_pairs
from tests.readers.samples import (
    HEADER,
    ROWS,
    as_csv,
    as_jsonl,
    as_objects,
    as_workbook,
    outcomes,
    read,
    refusal,
    save,
)

CASES = Path(__file__).with_name("cases")


def labels(source, **options):
    return [getattr(item, "reason", None) or item.label for item in read(source, **options)]


def test_labels_that_prodigys_annotator_refused_are_not_used(tmp_path):
    path = CASES / "prodigy-binary.jsonl"
    accepted = ["entailment", "contradiction", "neutral"]
    assert labels(path) == [*accepted, *["unlabelled"] * 3]
    assert labels(save(tmp_path, pd.read_json(path, lines=True).to_csv())) == labels(path)
    assert labels(path, labelled=False) == [*accepted, "", "", ""]
    assert labels(path, label_column="answer")[2:4] == ["accept", "reject"]
    other = as_jsonl([as_objects()[0] | {"answer": "reject"}])
    assert labels(save(tmp_path, other)) == ["entailment"]


def test_label_numbers_take_each_parquet_files_own_names():
    dev = CASES / "classlabel-dev.parquet"
    named = ["contradiction", "entailment", "neutral", "contradiction", "neutral", "entailment"]
    assert labels(dev) == named
    assert set(labels(CASES / "classlabel-train.parquet")) == set(named)
    numbers = pd.read_parquet(dev)["label"]
    assert labels(dev, label_map={"0": "a", "1": "b", "2": "c"}) == ["abc"[n] for n in numbers]
    assert labels(dev, label_map={"neutral": "-"})[2] == "unlabelled"


def warnings(source):
    tally = Tally(source)
    for pair in read_pairs(source):
        tally.count_label(pair.label, pair.line)
    return tally.warnings()


def test_a_label_that_looks_like_a_slip_gets_a_warning():
    (comma,) = warnings(str(CASES / "short-row-comma.csv"))
    assert "line 3: no other row has the label 'a cat eats'" in comma
    (typo,) = warnings(as_source(as_objects([*ROWS * 20, ("p", "h", "nuetral")])))
    assert "row 60" in typo
    assert warnings(as_source(as_objects())) == Tally("empty").warnings() == []


def test_quotes_behind_backslashes(tmp_path):
    assert [pair.premise for pair in read(CASES / "backslash-quotes.csv")][:2] == [
        'The sign says "closed" today.',
        'She shouted "stop", then waved.',
    ]
    text = 'premise,hypothesis,label\n"a\n\\"b\\"","\\"c\\"",x\n"C:\\",d\\e,y\n"f \\"",g\\h,z\n'
    assert outcomes(save(tmp_path, text)) == [
        ('a\n"b"', '"c"', "x"),
        ("C:\\", "d\\e", "y"),
        ('f "', "g\\h", "z"),
    ]


def test_a_list_of_one_label_is_that_label(tmp_path):
    path = CASES / "label-list.jsonl"
    assert labels(path)[:2] == ["entailment", "contradiction"]
    assert labels(path)[6:] == ["unlabelled"]
    assert labels(save(tmp_path, pd.read_json(path, lines=True).to_csv())) == labels(path)
    several = as_jsonl(as_objects([("p", "h", ["a", "a"]), ("p", "h", ["a", "b"])]))
    assert labels(save(tmp_path, several)) == ["a", "malformed"]


@pytest.mark.parametrize("labelled", [True, False])
def test_a_table_without_a_header_keeps_its_first_row(tmp_path, capsys, labelled):
    pairs = read(CASES / "no-header.tsv", labelled=labelled)
    assert [pair.line for pair in pairs] == [1, 2, 3, 4, 5, 6]
    assert (pairs[0].hypothesis, pairs[0].label) == ("Someone is baking.", "entails")
    assert "no header" in capsys.readouterr().err
    for content in (as_csv(ROWS), as_csv(ROWS, delimiter=";"), as_workbook(a=ROWS)):
        assert outcomes(save(tmp_path, content), labelled=labelled) == ROWS


def test_columns_in_another_order_are_given_by_number(tmp_path):
    rows = [(label, "note", premise, hypothesis) for premise, hypothesis, label in ROWS]
    numbers = {"label_column": "1", "premise_column": "3", "hypothesis_column": "4"}
    for content in (as_csv(rows), as_workbook(a=rows)):
        assert "numbers, from 1" in refusal(save(tmp_path, content))
        assert outcomes(save(tmp_path, content), **numbers) == ROWS


def test_nested_layouts_are_named_with_the_way_out(tmp_path):
    assert "JSON-MIN or CSV" in refusal(CASES / "nested-label-studio.json")
    assert 'orient="records"' in refusal(CASES / "pandas-columns.json", labelled=False)
    frame = pd.DataFrame(as_objects())
    for orient in ("index", "split", "table", "columns"):
        for indent in (0, 2):
            content = frame.to_json(orient=orient, indent=indent)
            assert 'orient="records"' in refusal(save(tmp_path, content))
    wrapped = json.dumps({"rows": [{"row": row} for row in as_objects()]})
    assert "nested under 'rows'" in refusal(save(tmp_path, wrapped))


def test_formatted_empty_rows_cost_little(tmp_path):
    saved, path = io.BytesIO(), tmp_path / "pairs.xlsx"
    book = as_workbook(a=[HEADER, *ROWS[:2]])
    for column, cell in enumerate(ROWS[2], start=1):
        book["a"].cell(200_000, column, cell)
    book.save(saved)
    empty = b'<row r="%d" ht="20" customHeight="1"><c r="A%d" s="0"/><c r="B%d" s="0"/></row>'
    last = b'<row r="200000"'
    filler = b"".join(empty % (row, row, row) for row in range(4, 200_000))
    with zipfile.ZipFile(saved) as small, zipfile.ZipFile(path, "w") as large:
        for name in small.namelist():
            large.writestr(name, small.read(name).replace(last, filler + last))
    start = time.process_time()
    assert [pair.line for pair in read(path)] == [2, 3, 200_000]
    assert time.process_time() - start < 1.5


def test_a_long_photo_name_costs_little(tmp_path):
    (tmp_path / "a.jpg").touch()
    rows = [("image", *HEADER), *(("C:" + "\\x" * 2000 + f"\\{n}", *ROWS[0]) for n in "abc")]
    start = time.process_time()
    found = [pair.image_path for pair in read(save(tmp_path, as_csv(rows)))]
    assert found == [tmp_path / "a.jpg", None, None]
    assert time.process_time() - start < 0.5
