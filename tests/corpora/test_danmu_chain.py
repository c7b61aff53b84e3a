import json

import pytest

import cadan_tf
from cadan_tf.evaluation.splits import answer_split
from tests.corpora import danmu_files
from tests.pipeline import cadan, export_small, prepare_small, serving, train_small


def test_videos_and_comments_become_an_export_that_answers_in_chinese_over_rest(tmp_path):
    videos, corpus = danmu_files.write_videos(tmp_path / "videos", 4), tmp_path / "corpus"
    assert "cadan danmu candidates --videos" in cadan("danmu", "candidates", fails=True).stderr
    done = cadan(
        "danmu", "candidates", "--videos", videos, "--out", corpus, "--hypotheses=8", "--json"
    )
    assert json.loads(done.stdout)["pairs"] == 64

    rows = danmu_files.answered(danmu_files.sheet_rows(corpus))
    sheets = [
        danmu_files.save_sheet(tmp_path / name, rows) for name in ("a.xlsx", "b.csv", "c.csv")
    ]
    assert "kappa 1.00" in cadan("danmu", "merge", "--candidates", corpus, *sheets).stdout

    splits = {name: corpus / f"{name}.jsonl" for name in ("train", "dev", "test")}
    data = prepare_small(tmp_path / "data", splits, require_image=True)
    run = train_small(data, tmp_path / "run", {"epochs": 2})

    pair = json.loads(splits["test"].read_text("utf-8").splitlines()[0])
    with serving(export_small(run, tmp_path / "model")) as server:
        model = cadan_tf.load(server["url"])
        seen, unseen = (
            model.predict(pair["premise"], pair["hypothesis"], image)["probabilities"]
            for image in (corpus / pair["image"], None)
        )
        explained = model.explain("机器人哭泣ＯＫ2333", "赛车起飞", out=tmp_path / "figure.html")
    assert set(seen) == {"entailed", "not-entailed"}
    assert seen != unseen
    first = answer_split(run, "test").probabilities[0]
    assert list(seen.values()) == pytest.approx(first, abs=1e-4)
    assert explained["premise"]["tokens"] == ["机器人", "哭泣", "ok2333"]
    assert ">机器人<" in (tmp_path / "figure.html").read_text("utf-8")
