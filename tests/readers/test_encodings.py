import pytest

from data_pipelines.readers.limits import MAX_LINE_CHARACTERS
from tests.readers.samples import (
    HEADER,
    ROWS,
    as_csv,
    as_jsonl,
    as_objects,
    outcomes,
    refusal,
    save,
)

WESTERN = ["café", "A ação é boa", "Größe", "élève", "It’s “fine”…", "¿Qué?", "Hyvää päivää", "£5"]
CHINESE = ["下雨了", "他在用iPhone打电话", "一個男人在彈吉他，他們很開心", "好👍"]


@pytest.mark.parametrize("text", [as_csv(), as_jsonl(as_objects())], ids=["csv", "jsonl"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_unicode_encodings_with_and_without_a_mark(tmp_path, text, mark, encoding):
    assert outcomes(save(tmp_path, (mark + text).encode(encoding))) == ROWS


@pytest.mark.parametrize(
    ("sentence", "encoding"),
    [*((text, "cp1252") for text in WESTERN), *((text, "gb18030") for text in CHINESE)],
)
def test_one_short_row_is_enough(tmp_path, capsys, sentence, encoding):
    rows = [("p", sentence, "a")]
    assert outcomes(save(tmp_path, as_csv([HEADER, *rows]).encode(encoding))) == rows
    assert "read as" in capsys.readouterr().err


@pytest.mark.parametrize(("sentence", "encoding"), [("café", "cp1252"), ("下雨了", "gb18030")])
def test_the_first_accent_may_come_late(tmp_path, sentence, encoding):
    rows = [("p" * 1000, "h", "a")] * 3000 + [("p", sentence, "a")]
    assert outcomes(save(tmp_path, as_csv([HEADER, *rows]).encode(encoding))) == rows


def test_a_first_line_that_passes_for_utf8_does_not_decide(tmp_path):
    rows = [("p", "猫", "a"), ("下雨了", "地上很湿", "a")]
    assert outcomes(save(tmp_path, as_csv([HEADER, *rows]).encode("gb18030"))) == rows


def test_a_character_may_straddle_two_reads_of_a_long_line(tmp_path):
    rows = [("下雨了" * 1000, "地上很湿", "a")] * (MAX_LINE_CHARACTERS // 1000)
    text = "[" + as_jsonl(as_objects(rows)).replace("\n", ",") + "]"
    assert outcomes(save(tmp_path, text.encode("gb18030"))) == rows


@pytest.mark.parametrize(
    ("sentence", "encoding"),
    [
        ("Мужчина играет на гитаре", "cp1251"),
        ("Ένας άνδρας παίζει κιθάρα", "cp1253"),
        ("男性がギターを弾いています。", "shift_jis"),
        ("남자가 기타를 연주하고 있다. 그는 자고 있다", "cp949"),
        ("一個男人在彈吉他，他們很開心", "big5"),
    ],
)
def test_other_scripts_are_recognised(tmp_path, sentence, encoding):
    rows = [("p", "h", "a"), ("p", sentence, "a")]
    path = save(tmp_path, as_csv([HEADER, *rows]).encode(encoding))
    assert outcomes(path) == outcomes(path, encoding=encoding) == rows


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_gb18030_with_and_without_a_mark(tmp_path, mark):
    rows = [("一个男人在弹吉他", "他在睡觉", "a"), *ROWS]
    assert outcomes(save(tmp_path, (mark + as_csv([HEADER, *rows])).encode("gb18030"))) == rows


def test_a_flag_beats_a_guess_and_a_mark_beats_the_flag(tmp_path):
    for encoding in ("gb18030", "utf-8-sig", "utf-16"):
        assert outcomes(save(tmp_path, as_csv().encode(encoding)), encoding="gb18030") == ROWS


def test_a_broken_byte_in_utf8_costs_its_row(tmp_path):
    def broken(rows):
        return save(tmp_path, as_csv([HEADER, *rows]).encode().replace(b"X", b"\xff"))

    assert outcomes(broken([*ROWS * 200, ("pX", "h", "a")])) == [*ROWS * 200, ("malformed", 602)]
    early = broken([("pX", "h", "a"), *ROWS])
    assert outcomes(early, encoding="utf-8") == [("malformed", 2), *ROWS]


def test_a_wrong_encoding_is_named(tmp_path):
    assert "not a text encoding" in refusal(save(tmp_path, as_csv()), encoding="klingon")
    assert "not whole utf-16" in refusal(save(tmp_path, as_csv().encode("utf-16")[:-1]))
