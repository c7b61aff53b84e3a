import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_pipelines.readers.sheets import unguarded
from tests.readers.samples import HEADER, ROWS, as_csv, outcomes, read, refusal, save

CLEAN = as_csv()
SAME_AS_CLEAN = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "all quoted, tabs": as_csv(quoting=csv.QUOTE_ALL, delimiter="\t"),
    "spaces after commas": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "title": 'Our "best, pairs,,\n,,\nExported,today\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": as_csv([HEADER, *((*row, "") for row in ROWS)]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "header in other case": as_csv([(" Sentence 1", "HYPOTHESIS ", "Gold-Label"), *ROWS]),
    "reversed": as_csv([row[::-1] for row in (HEADER, *ROWS)]),
    "two files joined": as_csv([HEADER, ROWS[0]]) + "\ufeff" + as_csv([HEADER, *ROWS[1:]]),
    "a header cell of two lines": as_csv([(*HEADER, "notes\n(optional)"), *ROWS]),
    "pandas index": as_csv([("", *HEADER), *((n, *row) for n, row in enumerate(ROWS))]),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_gives_the_clean_result(tmp_path, form):
    assert outcomes(save(tmp_path, SAME_AS_CLEAN[form])) == ROWS


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_row_is_numbered_by_the_line_on_which_it_starts(tmp_path, delimiter):
    rows = [["Title"], HEADER, ("one\r\ntwo", "h", "a"), [], ("p", "h", "b")]
    pairs = read(save(tmp_path, as_csv(rows, delimiter=delimiter)))
    assert [(pair.line, pair.premise) for pair in pairs] == [(3, "one\ntwo"), (6, "p")]


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    "rows",
    [
        [('"A sign', "h", "a"), ("p", "h", "b")],
        [('"A sign', "h", "a"), ('A nail of 2"', "h", "b")],
        [("p", '"A sign', "a"), ("p", "h", "b"), ('A nail of 2"', "h", "c")],
        [('"A sign', 'A nail of 2"', "a")],
        [('"Stop," she says.', '"No" is "no"', "a")],
    ],
)
def test_a_stray_quote_in_a_tsv_is_kept_and_merges_nothing(tmp_path, rows, gap):
    text = "".join("\t".join(row) + "\n" + gap for row in (HEADER, *rows))
    assert outcomes(save(tmp_path, text)) == rows


def test_stray_quotes_at_the_end_of_one_row_and_the_start_of_the_next(tmp_path):
    path = save(tmp_path, 'premise\thypothesis\np\t"A sign\nA nail of 2"\th\n')
    assert outcomes(path, labelled=False) == [("p", '"A sign', ""), ('A nail of 2"', "h", "")]


def test_a_stray_quote_in_a_csv_costs_at_most_its_own_row(tmp_path):
    text = 'premise,hypothesis,label\n"Open,h,a\np,h,b\n"Says "hi", twice",c\n"p, q",h,d\n'
    assert outcomes(save(tmp_path, text)) == [
        ('"Open', "h", "a"),
        ("p", "h", "b"),
        ("malformed", 4),
        ("p, q", "h", "d"),
    ]


def test_a_row_of_the_wrong_width_is_malformed_and_not_shifted(tmp_path):
    text = "premise,hypothesis,label,notes\np,h,a,\nA man, tall,h,a,\np h,a\np,h,b\n"
    assert outcomes(save(tmp_path, text)) == [
        ("p", "h", "a"),
        ("malformed", 3),
        ("malformed", 4),
        ("p", "h", "b"),
    ]


def test_an_unknown_header_is_listed_and_can_be_named(tmp_path):
    path = save(tmp_path, "Survey\n" + as_csv([("Scene", "Claim", "Verdict"), *ROWS]))
    message = refusal(path)
    assert "line 2" in message
    assert "'Scene', 'Claim', 'Verdict'" in message
    assert "--premise_column, --hypothesis_column, --label_column" in message
    named = {"premise_column": "scene", "hypothesis_column": "Claim", "label_column": "VERDICT"}
    assert outcomes(path, **named) == ROWS


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("p,h,a\n", {}, "add a header"),
        ("premise,hypothesis\np,h\n", {}, "no label column"),
        ("image,hypothesis,label\nx,h,a\n", {}, "--no_premise"),
        ("premise,hypothesis,label,Label\np,h,a,b\n", {}, "more than one column"),
        (CLEAN, {"group_column": "video"}, "no column 'video'"),
        (CLEAN, {"image_column": "frame"}, "no column 'frame'"),
        ("", {}, "no pairs"),
        (as_csv([HEADER]), {}, "no pairs"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(tmp_path, text, options, cause):
    assert cause in refusal(save(tmp_path, text), **options)


def test_named_columns_win_over_usual_names(tmp_path):
    path = save(tmp_path, "premise,hypothesis,label,Label,video\np,h,a,b,v1\n")
    swapped = {"premise_column": "hypothesis", "hypothesis_column": "premise"}
    (pair,) = read(path, **swapped, label_column="Label", group_column="video")
    assert (pair.premise, pair.hypothesis, pair.label, pair.group) == ("h", "p", "b", "v1")


sentences = st.text("ab \"',;|\n\té中", min_size=1, max_size=8).map(str.strip).filter(bool)
sentences = sentences.filter(lambda text: unguarded(text) == text)  # That apostrophe is taken off.


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.lists(st.tuples(sentences, sentences, st.just("a")), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_back_what_a_spreadsheet_writes(tmp_path_factory, rows, delimiter, quoting):
    if delimiter == "\t":  # A cell with both tabs and line breaks is the same as two raw rows.
        rows = [tuple(c.replace("\t", " ") if "\n" in c else c for c in row) for row in rows]
    text = as_csv([HEADER, *rows], delimiter=delimiter, quoting=quoting)
    assert outcomes(save(tmp_path_factory.getbasetemp(), text)) == rows


raw_sentences = st.text('a ",', min_size=1, max_size=5).filter(lambda text: "a" in text)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(raw_sentences, raw_sentences), min_size=1, max_size=5))
def test_unquoted_rows_never_merge_or_lose_a_word(tmp_path_factory, rows):
    text = "".join("\t".join(row) + "\n" for row in [HEADER[:2], *rows])
    pairs = read(save(tmp_path_factory.getbasetemp(), text), labelled=False)
    assert [(pair.premise.count("a"), pair.hypothesis.count("a")) for pair in pairs] == [
        (premise.count("a"), hypothesis.count("a")) for premise, hypothesis in rows
    ]
