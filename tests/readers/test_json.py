import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow
from tests.readers.samples import ROWS, as_csv, as_jsonl, as_objects, outcomes, read, refusal, save

OBJECTS = as_objects()
SAME_AS_CLEAN = {
    "lines": as_jsonl(OBJECTS),
    "lines with commas, gaps and a comment": "// pairs\n"
    + as_jsonl(OBJECTS).replace("\n", ",\n\n"),
    "array": json.dumps(OBJECTS),
    "indented array in a code fence": f"```json\n{json.dumps(OBJECTS, indent=2)}\n```\n",
    "indented objects": "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    "keys that vary": as_jsonl([OBJECTS[0], *({k.upper(): o[k] for k in o} for o in OBJECTS[1:])]),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_gives_the_clean_result(tmp_path, form):
    assert outcomes(save(tmp_path, SAME_AS_CLEAN[form])) == ROWS


@pytest.mark.parametrize(("indent", "last_line"), [(None, 3000), (1, 2 + 5 * 2999)])
def test_an_array_longer_than_one_read(tmp_path, indent, last_line):
    pairs = read(save(tmp_path, json.dumps(OBJECTS * 1000, indent=indent)))
    assert [(pair.premise, pair.hypothesis, pair.label) for pair in pairs] == ROWS * 1000
    assert pairs[-1].line == last_line


def test_each_bad_line_keeps_its_place_and_its_id(tmp_path):
    lines = [
        "not json",
        '{"id": 2, "premise": "p", "hypothesis": "h"}',
        '{"id": 3, "premise": "p", "hypothesis": null, "label": "a"}',
        '{"id": "4", "premise": ["p"], "hypothesis": "h", "label": "a"}',
        '{"id": 5, "premise": "half an emoji \\ud83d", "hypothesis": "h", "label": "a"}',
        "[1, 2]",
        "[" * 100_000,
        '{"id": 8, "premise": "p", "hypothesis": "h", "label": "a"} {"id": 9}',
        '{"id": 0, "premise": "p", "hypothesis": 42, "label": "a"}',
    ]
    *bad, good = read(save(tmp_path, "\n".join(lines), "pairs.jsonl"))
    assert [(row.line, row.id, row.reason) for row in bad] == [
        (1, None, "malformed"),
        (2, 2, "unlabelled"),
        (3, 3, "empty_sentence"),
        (4, "4", "malformed"),
        (5, 5, "malformed"),
        (6, None, "malformed"),
        (7, None, "malformed"),
        (8, None, "malformed"),
    ]
    assert all(f"pairs.jsonl, line {row.line}: " in row.message for row in bad)
    assert (good.id, good.hypothesis) == (0, "42")


def test_a_first_line_of_nonsense_does_not_hide_the_format(tmp_path):
    assert outcomes(save(tmp_path, "nonsense\n" + as_jsonl(OBJECTS))) == [("malformed", 1), *ROWS]


def test_a_databases_ids_cost_no_row(tmp_path):
    exported = {"_id": {"$oid": "5f"}, **OBJECTS[0]}
    pairs = read(save(tmp_path, as_jsonl([exported, {**exported, "id": 1}])))
    assert [pair.id for pair in pairs] == ['{"$oid": "5f"}', 1]


def test_a_key_may_first_appear_late(tmp_path):
    path = save(tmp_path, as_jsonl([*OBJECTS * 400, {**OBJECTS[0], "frame": "f.jpg"}]))
    assert read(path, image_column="frame")[-1].image == "f.jpg"


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ('{"scene": "p", "claim": "h"}\n', {}, "'scene', 'claim'"),
        (json.dumps({"data": OBJECTS}, indent=1), {}, "'data'"),
        (json.dumps(OBJECTS)[:-1], {}, "cut short"),
        (json.dumps(OBJECTS, indent=1).replace('"neutral"', "neutral"), {}, "line 12"),
        ("[]", {}, "no pairs"),
        (str(OBJECTS[0]), {}, "not valid JSON"),
        (as_jsonl(OBJECTS), {"group_column": "video"}, "no column 'video'"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, text, options, cause):
    assert cause in refusal(save(tmp_path, text), **options)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    text=st.sampled_from([*SAME_AS_CLEAN.values(), as_csv(), as_csv(delimiter="\t")]),
    at=st.integers(0, 400),
    dropped=st.integers(0, 20),
    inserted=st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b"\0", b"]", b"\\udc80"]),
)
def test_damage_gives_rows_or_a_message_and_never_a_crash(
    tmp_path_factory, text, at, dropped, inserted
):
    content = text.encode()
    path = save(tmp_path_factory.getbasetemp(), content[:at] + inserted + content[at + dropped :])
    try:
        texts = [
            item.message
            if isinstance(item, BadRow)
            else item.premise + item.hypothesis + item.label
            for item in read(path)
        ]
    except CadanError as error:
        texts = [str(error)]
    assert "".join(texts).encode()
