import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_pipelines.readers.sheets import write_sheet
from tests.readers.samples import HEADER, outcomes


def test_text_is_guarded_and_numbers_are_not(tmp_path):
    path = tmp_path / "answers.csv"
    with write_sheet(path, ["text", "=p"]) as write:
        write({"text": "=1+1", "=p": -0.5})
        write({"text": "a;=1+1", "=p": np.float32(0.25)})
        write({"text": "下雨"})
    assert path.read_bytes().decode() == (
        '\ufeff"text","\'=p"\r\n"\'=1+1",-0.5\r\n"a;=1+1",0.25\r\n"下雨",""\r\n'
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("=+-@＝'\" \t\n;,a", min_size=1, max_size=4).filter(str.strip))
def test_no_text_is_a_formula_and_all_text_comes_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "sheet.csv"
    with write_sheet(path, HEADER) as write:
        write({"premise": text, "hypothesis": "h", "label": "a"})
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not list(csv.reader(file))[1][0].lstrip().startswith(tuple("=+-@＝"))
    assert outcomes(path) == [(text.strip(), "h", "a")]


def test_a_failure_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), write_sheet(path, ["a"]) as write:
        write({"a": 1})
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
