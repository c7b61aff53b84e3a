import io
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import ReadOptions, Tally, as_source, read_pairs
from tests.readers.samples import HEADER, ROWS, as_csv, as_jsonl, as_objects, as_workbook, save


def read(pairs, *, labelled=True, **options):
    return list(read_pairs(as_source(pairs), ReadOptions(**options), labelled=labelled))


def test_a_path_stays_a_path():
    assert as_source(Path("~/a.csv")) == str(Path.home() / "a.csv")
    assert as_source("hf://datasets/a/b/c.csv") == "hf://datasets/a/b/c.csv"


@pytest.mark.parametrize(
    "make",
    [list, iter, pd.DataFrame, pyarrow.Table.from_pylist, lambda r: pd.DataFrame(r).itertuples()],
)
def test_a_table_can_be_read_twice(make):
    table = as_source(make(as_objects()), "train")
    assert str(table) == "train"
    for _ in range(2):
        assert [(p.line, (p.premise, p.hypothesis, p.label)) for p in read(table)] == [
            *enumerate(ROWS)
        ]


@pytest.mark.parametrize("gap", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT])
def test_gaps_are_missing_cells_and_errors_name_the_row(gap):
    frame = pd.DataFrame({"Sentence1": ["a", gap], "sentence2": "b", "image": gap}, index=[7, 9])
    good, bad = read(frame, labelled=False)
    assert (good.image, good.image_problem) == ("", "")
    assert bad.message.startswith("pairs, row 1: the premise is empty")
    tally = Tally(as_source(frame))
    tally.skip("unlabelled", 1, "")
    assert tally.describe() == ["1 unlabelled (row 1)"]


def test_a_datasets_label_numbers_get_their_names():
    class Dataset(list):
        features = types.MappingProxyType({"label": types.SimpleNamespace(names=["no", "yes"])})

        def with_format(self, kind):
            return self

    rows = Dataset(as_objects([("a", "b", 1), ("a", "b", 0), ("a", "b", -1)]))
    yes, no, neither = read(rows)
    assert (yes.label, no.label, neither.reason) == ("yes", "no", "unlabelled")


def test_photos_in_any_form(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, saved = Image.new("RGB", (4, 3), (9, 99, 199)), io.BytesIO()
    image.save(saved, "PNG")
    image.save("a.png")
    content = saved.getvalue()
    forms = ["a.png", Path("a.png"), image, np.asarray(image), content, {"bytes": content}]
    for pair in read([("a", "b", form) for form in forms], labelled=False):
        assert Image.open(pair.image_path).tobytes() == image.tobytes()
    deep, fractions = np.full((2, 2), 257 * 100, np.uint16), np.zeros((2, 2, 3))
    grey, bad = read([("a", "b", deep), ("a", "b", fractions)], labelled=False)
    assert Image.open(grey.image_path).getpixel((0, 0)) == (100, 100, 100)
    assert "uint8" in bad.image_problem


@pytest.mark.parametrize(
    ("pairs", "said"),
    [
        ({("a", "b")}, "a set has no order"),
        ({"train": []}, "Choose one split"),
        (3, "cannot read pairs from int"),
        (["a", "b"], "row 0: the row is of type str"),
        ([], "there are no pairs"),
        (pd.DataFrame({"x": ["a"], "y": ["b"]}), "The columns found are 'x', 'y'"),
        (pd.DataFrame([["a"] * 3], columns=["premise", "premise", "hypothesis"]), "more than one"),
    ],
)
def test_what_is_not_pairs_is_refused(pairs, said):
    with pytest.raises(CadanError, match=said):
        read(pairs, labelled=False)


@pytest.mark.parametrize("form", ["csv", "jsonl", "xlsx", "parquet", "memory"])
def test_every_column_can_be_kept(tmp_path, form):
    rows = [("note", *HEADER), ("x", *ROWS[0]), ("y", "a", "b", "-")]
    objects = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    source = tmp_path / "pairs"
    if form == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(objects), source)
    elif form == "memory":
        source = objects
    else:
        contents = {"csv": as_csv(rows), "jsonl": as_jsonl(objects), "xlsx": as_workbook(a=rows)}
        save(tmp_path, contents[form])
    kept = [list(item.cells.items()) for item in read(source, keep_columns=True)]
    assert kept == [list(item.items()) for item in objects]
    assert [item.cells for item in read(source)] == [{}, {}]


def test_columns_of_one_name_are_all_kept(tmp_path):
    path = save(tmp_path, "premise,hypothesis,note,note\na,b,c,d\n")
    (pair,) = read(path, labelled=False, keep_columns=True)
    assert pair.cells == {"premise": "a", "hypothesis": "b", "note": "c", "note.1": "d"}
