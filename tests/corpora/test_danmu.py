import collections
import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from data_pipelines.base.errors import CadanError
from data_pipelines.corpora.danmu import periods
from data_pipelines.corpora.danmu.candidates import write_candidates
from data_pipelines.corpora.danmu.comments import Comment, read_comments
from data_pipelines.corpora.danmu.frames import read_frames
from data_pipelines.corpora.danmu.merge import fleiss_kappa, merge_sheets
from tests.corpora import danmu_files
from tests.corpora.danmu_files import BURSTS, answered, same_period, save_sheet, sheet_rows

ALL_HYPOTHESES = periods.Thresholds(hypotheses=99)


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return danmu_files.write_videos(tmp_path_factory.mktemp("danmu") / "videos", 4)


@pytest.fixture
def corpus(videos, tmp_path):
    write_candidates(videos, tmp_path / "corpus", ALL_HYPOTHESES)
    return tmp_path / "corpus"


def merged(corpus):
    return {
        split: list(map(json.loads, (corpus / f"{split}.jsonl").read_text("utf-8").splitlines()))
        for split in ("train", "dev", "test")
    }


def merge(corpus, *sheets):
    paths = [save_sheet(corpus.parent / f"{n}.csv", rows) for n, rows in enumerate(sheets)]
    return merge_sheets(paths, corpus)


def test_comments_are_read_as_the_site_writes_them(tmp_path):
    path, skipped = tmp_path / "a.xml", collections.Counter()
    path.write_text(
        '\ufeff<?xml version="1.0" encoding="UTF-8"?><i><d p="9.5,1">b\x08&#8;c &amp; d</d>'
        '<d p="2,5">\n a \n</d><d p="3,7">[0,0,"1-1"]</d><d p="nan,1">x</d>'
        '<d>x</d><d p="4,1"/></i>',
        encoding="utf-8",
    )
    assert read_comments(path, skipped) == [Comment(2, "a"), Comment(9.5, "b c & d")]
    assert sorted(skipped.values()) == [1, 1, 2]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 60), max_size=60))
def test_busy_periods_are_short_apart_and_include_the_busiest(times):
    comments = [Comment(time, str(n)) for n, time in enumerate(sorted(times))]
    found = periods.busy_periods(comments, periods.Thresholds(periods_per_video=3))
    assert len(found) <= 3
    assert all(len(p) >= 5 and p[-1].seconds - p[0].seconds < 10 for p in found)
    assert sum(map(len, found)) == len({comment for period in found for comment in period})
    most = max((sum(t <= other < t + 10 for other in times) for t in times), default=0)
    assert max(map(len, found), default=0) == (most if most >= 5 else 0)


@pytest.mark.parametrize(("name", "start"), [("a.mp4", 0), ("late.mkv", 30)])
def test_a_frame_is_from_the_moment_asked_for(tmp_path, name, start):
    danmu_files.write_video(tmp_path / name, start)
    *frames, past, far_past = read_frames(tmp_path / name, [87, 0, 14.4, 101, 1e300])
    assert [np.mean(frame) for frame in frames] == pytest.approx([174, 0, 29], abs=3)
    assert past is None and far_past is None


def test_candidates_pair_a_busy_moment_with_near_and_far_comments(videos, tmp_path):
    summary = write_candidates(videos, tmp_path, ALL_HYPOTHESES)
    rows = sheet_rows(tmp_path)
    assert (summary.videos, summary.periods, summary.pairs) == (4, 8, len(rows))
    assert summary.skipped == {"pairs with high word overlap": 8}
    assert len({row["id"] for row in rows}) == len(rows)
    assert collections.Counter(map(same_period, rows)) == {True: 8 * 3, False: 8 * 5}
    for row in rows:
        [start] = (start for start, texts in BURSTS.items() if row["premise"] in texts[:2])
        assert np.mean(Image.open(tmp_path / row["image"])) == pytest.approx(2 * start + 1, abs=4)
        assert row["hypothesis"][0] not in "=+-@"


def test_bad_videos_are_named_and_change_nothing_for_the_rest(videos, tmp_path, capsys):
    write_candidates(videos, tmp_path / "clean", periods.Thresholds())
    messy = shutil.copytree(videos, tmp_path / "videos")
    for name in ("alone", "cut", "short"):
        shutil.copy(messy / "电影 0.mp4", messy / f"{name}.mp4")
    (messy / "cut.xml").write_text("<i>\n<d p=")
    (messy / "broken.mp4").write_bytes(b"not a video")
    shutil.copy(messy / "电影 0.xml", messy / "broken.cmt.xml")
    danmu_files.write_comments(messy / "short.xml", [(500, text) for text in BURSTS[10]])

    summary = write_candidates(messy, tmp_path / "messy", periods.Thresholds())
    assert sheet_rows(tmp_path / "messy") == sheet_rows(tmp_path / "clean")
    assert summary.pairs == 8 * 3
    assert summary.skipped["videos that could not be used"] == 3
    assert summary.skipped["periods after the video's end"] == 1
    said = capsys.readouterr().err
    assert all(part in said for part in ("alone.xml", "cut.xml", "line 2", "broken.mp4"))


def test_candidates_neither_overwrite_nor_leave_an_empty_result(videos, corpus, tmp_path):
    with pytest.raises(CadanError, match="another --out"):
        write_candidates(videos, corpus, ALL_HYPOTHESES)
    with pytest.raises(CadanError, match="4 videos with no busy period"):
        write_candidates(videos, tmp_path / "none", periods.Thresholds(min_comments=50))
    assert not (tmp_path / "none").exists()


def test_the_majority_decides_and_text_comes_back_as_it_was(corpus, tmp_path):
    rows = sheet_rows(corpus)
    contrary = answered(rows[:16], yes=0, no=1) + answered(rows[16:], yes=1, no=0)
    sheets = [
        save_sheet(tmp_path / "ana.xlsx", contrary),
        save_sheet(tmp_path / "bo.csv", answered(rows[::-1], "是", "否"), "gb18030"),
        save_sheet(tmp_path / "chen.csv", answered(rows, " Entailed", "Not-Entailed")),
    ]
    summary = merge_sheets(sheets, corpus)
    assert (summary.unanimous, summary.skipped) == (0.75, {})
    assert summary.pairs == {"train": 32, "dev": 16, "test": 16}

    splits = merged(corpus)
    pairs = [pair for split in splits.values() for pair in split]
    assert {pair["hypothesis"] for pair in pairs} == {*BURSTS[10][:5], *BURSTS[80][:5]}
    for pair in pairs:
        assert pair["label"] == ("entailed" if same_period(pair) else "not-entailed")
    videos = [{(corpus / pair["image"]).parent for pair in split} for split in splits.values()]
    assert sum(map(len, videos)) == len(set().union(*videos)) == 4


def test_pairs_without_a_sound_majority_are_counted(corpus):
    sheets = [answered(sheet_rows(corpus)) for _ in range(4)]
    for number, rows in enumerate(sheets):
        rows[0]["label"] = ("yes", "no")[number % 2]
        rows[1]["label"] = ("yes", "")[number % 2]
        rows[2]["label"] = ""
        rows[3]["hypothesis"] = ("one wording", "another")[number % 2]
        rows[4]["hypothesis"] = "reworded for everyone"
    assert merge(corpus, *sheets).skipped == {
        "pairs with a tied vote": 1,
        "pairs with fewer than 3 answers": 2,
        "pairs whose text differs between sheets": 1,
    }
    hypotheses = [pair["hypothesis"] for split in merged(corpus).values() for pair in split]
    assert len(hypotheses) == 60 and "reworded for everyone" in hypotheses


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("label", "maybe", "'maybe' is no answer"),
        ("id", "", "id is missing"),
        ("id", None, "same pair as line 2"),
        ("image", "frames/other.jpg", "no frame"),
        ("hypothesis", "", "hypothesis is empty"),
    ],
)
def test_a_slip_in_a_sheet_is_located(corpus, column, cell, message):
    good, bad = answered(sheet_rows(corpus)), answered(sheet_rows(corpus))
    bad[1][column] = bad[0][column] if cell is None else cell
    with pytest.raises(CadanError, match=rf"2\.csv, line 3: .*{message}"):
        merge(corpus, good, good, bad)


def test_merging_needs_three_people_and_three_videos(corpus, tmp_path):
    rows = answered(sheet_rows(corpus))
    with pytest.raises(CadanError, match="3 or more"):
        merge(corpus, rows, rows)
    with pytest.raises(CadanError, match="each once"):
        merge_sheets([save_sheet(tmp_path / "a.csv", rows)] * 3, corpus)
    with pytest.raises(CadanError, match=r"only 2 have.*32 pairs with fewer"):
        merge(corpus, rows, rows, rows[:32])


def test_fleiss_kappa():
    votes = [collections.Counter(answers) for answers in ("yyy", "nnn", "yyn", "ynn")]
    assert fleiss_kappa(votes) == pytest.approx((2 / 3 - 1 / 2) / (1 - 1 / 2))
    assert fleiss_kappa(votes[:2]) == 1
    assert fleiss_kappa(votes[:1]) is None
