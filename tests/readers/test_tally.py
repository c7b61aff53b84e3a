import pytest

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import Tally


def tally_of(rows, naming_photos=0, **skipped):
    tally = Tally("pairs.csv")
    for row in range(rows):
        tally.count_row(names_photo=row < naming_photos)
    for reason, count in skipped.items():
        for line in range(2, 2 + count):
            tally.skip(reason, line, f"cause {line}")
    return tally


def test_each_reason_has_its_count_and_first_lines():
    tally = tally_of(2000, unlabelled=1200, malformed=1)
    assert tally.skipped == {"unlabelled": 1200, "malformed": 1}
    assert tally.describe() == [
        "1,200 unlabelled (lines 2, 3, 4, 5, 6, ...)",
        "1 malformed (line 2): cause 2",
    ]


@pytest.mark.parametrize(
    ("rows", "reason", "tolerated"),
    [(1000, "malformed", 20), (10, "too_long", 2), (2, "malformed", 1), (1000, "bad_photo", 20)],
)
def test_the_threshold(rows, reason, tolerated):
    tally_of(rows, **{reason: tolerated}).check()
    with pytest.raises(CadanError, match=r"(?s)pairs\.csv.*too many.*cause 2"):
        tally_of(rows, **{reason: tolerated + 1}).check()


def test_faults_add_up():
    with pytest.raises(CadanError, match="22 of 1,000"):
        tally_of(1000, malformed=11, empty_sentence=11).check()


def test_lost_photos_are_weighed_against_the_rows_that_name_one():
    with pytest.raises(CadanError, match="10 of 10 rows lack a usable photo"):
        tally_of(1000, naming_photos=10, missing_photo=10).check()


def test_rows_without_a_label_or_a_photo_are_never_too_many():
    tally_of(100, unlabelled=50, no_photo=50).check()
