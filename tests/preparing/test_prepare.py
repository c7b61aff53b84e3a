import json
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds

from data_pipelines.base import atomic
from data_pipelines.base.errors import CadanError
from data_pipelines.dataset.stored import DataSet
from data_pipelines.preparing.prepare import Sources, prepare
from data_pipelines.readers import ReadOptions
from data_pipelines.vectors import word_vectors
from tests.pipeline import cadan, command_line, prepare_small, wait_for, write_pairs

ROWS = [
    (f"A man in café {n} isn't running.", f"He is {state}.", label)
    for n in range(60)
    for state, label in (("still", "yes"), ("sprinting", "no"))
]


def records(data, split):
    """As tensorflow-datasets itself reads them."""
    return list(tfds.as_numpy(tfds.builder_from_directory(data.path).as_dataset(split=split)))


def premises(data, split):
    return {record["premise"] for record in records(data, split)}


def one_file(folder, rows, name="data", **sources):
    pairs = write_pairs(folder / f"{name}.jsonl", rows)
    return prepare_small(folder / name, {"train": pairs}, **sources)


def test_a_record_is_a_premise_with_its_photo_and_hypotheses(tiny_data):
    found = records(tiny_data, "train")
    assert (
        sum(len(record["hypotheses"]) for record in found) == tiny_data.splits["train"].pairs == 576
    )
    assert len(found) == 96
    assert {record["image_features"].shape for record in found} == {(tiny_data.feature_size,)}
    assert len(tiny_data.shards("train")) == 16


def test_the_order_and_typography_of_a_file_change_nothing(tmp_path):
    typed = [
        (p.replace("'", "’").replace("é", "e\u0301").upper(), h, f" {x.title()}")
        for p, h, x in ROWS
    ]
    by_label = one_file(tmp_path, sorted(typed, key=lambda row: row[2]), "sorted")
    assert by_label.fingerprint == one_file(tmp_path, ROWS).fingerprint
    assert by_label.fingerprint != one_file(tmp_path, ROWS[1:], "other").fingerprint
    assert {tuple(sorted(record["labels"])) for record in records(by_label, "train")} == {(0, 1)}


def test_added_rows_move_no_premise_between_splits(tmp_path):
    before, after = one_file(tmp_path, ROWS[:80], "before"), one_file(tmp_path, ROWS, "after")
    train, dev, test = (premises(after, split) for split in ("train", "dev", "test"))
    assert len(train | dev | test) == len(train) + len(dev) + len(test) == 60
    assert all(premises(before, split) <= premises(after, split) for split in before.splits)


def test_a_group_stays_in_one_split(tmp_path):
    rows = [f"scene {n} take {take},it is {take},{take},v{n}" for n in range(60) for take in "ab"]
    (tmp_path / "p.csv").write_text("\n".join(["premise,hypothesis,label,video", *rows]))
    read = ReadOptions(group_column="video")
    data = prepare_small(tmp_path / "data", {"train": tmp_path / "p.csv"}, read=read)
    assert sum(len({p.split()[1] for p in premises(data, split)}) for split in data.splits) == 60


def test_the_report(tmp_path):
    rows = [*ROWS * 9, ("No label.", "Here.", "-"), ("word " * 40, "Long.", "no"), ("", "", "no")]
    train, dev = (
        write_pairs(tmp_path / "t.jsonl", rows),
        write_pairs(tmp_path / "d.jsonl", ROWS[:3]),
    )
    (tmp_path / "v.txt").write_text("zebra 1 2\nman 3 4\nyak 5 6\n")
    flags = [f"--train={train}", f"--dev={dev}", f"--test={dev}", f"--vectors={tmp_path / 'v.txt'}"]
    done = cadan("prepare", *flags, "--extra_words=1", f"--out={tmp_path / 'data'}", "--json")
    held = {"pairs": 3, "with_image": 0, "skipped": {}}
    skipped = {"unlabelled": 1, "empty_sentence": 1}
    assert json.loads(done.stdout) == {
        "labels": ["no", "yes"],
        "splits": {"train": {**held, "pairs": 1081, "skipped": skipped}, "dev": held, "test": held},
    }
    for fact in ("1 unlabelled (line 1081)", "cover 7.7%", "(1 of 1,081 are cut)", "no 50.0%"):
        assert fact in done.stderr
    assert "warning: 3 of the dev pairs are also in train" in done.stderr
    data = DataSet(tmp_path / "data")
    table = dict(zip(data.words, data.vectors().tolist(), strict=True))
    assert (table["zebra"], table["man"]) == ([1, 2], [3, 4])
    assert "sprinting" in table and "yak" not in table and "long" not in table


def test_offline_it_says_so_and_learns_the_table(tmp_path, monkeypatch, capsys):
    def unreachable(*_):
        raise word_vectors.HubUnreachable("offline")

    monkeypatch.setattr(word_vectors, "load_vectors", unreachable)
    assert one_file(tmp_path, ROWS, vectors=None).vectors() is None
    assert "all-MiniLM-L6-v2 cannot be reached" in capsys.readouterr().err
    with pytest.raises(word_vectors.HubUnreachable):
        one_file(tmp_path, ROWS, vectors="hf://asked/for")


@pytest.mark.parametrize(
    ("train", "dev", "message"),
    [
        (
            ROWS,
            [*ROWS[:2], ("a", "b", "maybe")],
            r"dev.jsonl, line 3: .* never saw the label 'maybe'",
        ),
        (ROWS[::2], ROWS, "two labels or more, and has only the label 'yes'"),
        (ROWS, [("a", "b", "-")], "dev.jsonl: it has no usable labelled pair"),
        ([("a", "b", f"x{n}") for n in range(200)], ROWS, "line 101: .* more than 100 distinct"),
        ([*ROWS, *[("", "", "no")] * 30], ROWS, "too many to be an accident"),
        ([(*row, "gone.jpg") for row in ROWS], ROWS, "lack a usable photo"),
    ],
)
def test_refusals_leave_nothing_behind(tmp_path, train, dev, message):
    files = {"train": train, "dev": dev}
    files = {name: write_pairs(tmp_path / f"{name}.jsonl", rows) for name, rows in files.items()}
    with pytest.raises(CadanError, match=message):
        prepare_small(tmp_path / "data", files)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".jsonl", ".lock"}


def test_photos_that_are_bad_missing_or_absent(tmp_path, scene_files):
    good = next((scene_files["train"].parent / "images").iterdir())
    (tmp_path / "bad.jpg").write_bytes(b"not a photo")
    names = ["bad.jpg", "gone.jpg", "", "", *[str(good)] * 116]
    rows = [(*row, name) for row, name in zip(ROWS, names, strict=True)]
    for require, pairs, more in ((False, 118, {}), (True, 116, {"no_photo": 2})):
        splits = one_file(tmp_path, rows, require_image=require).splits
        assert splits["train"].skipped == {"bad_photo": 1, "missing_photo": 1, **more}
        assert sum(split.pairs for split in splits.values()) == pairs
        assert sum(split.with_image for split in splits.values()) == 116


def test_only_a_data_set_is_replaced_without_overwrite(tmp_path):
    pairs, out = write_pairs(tmp_path / "p.jsonl", ROWS), tmp_path / "data"
    sources = Sources(splits={"train": str(pairs)}, vectors="none")
    prepare(sources, out)
    prepare(sources, out)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(CadanError, match="--overwrite"):
        prepare(sources, out)
    with pytest.raises(CadanError, match="would destroy"):
        prepare(sources, tmp_path, overwrite=True)
    with pytest.raises(CadanError, match="a local folder"):
        prepare(sources, Path("gs://bucket/data"))
    with atomic.sole_writer(out), pytest.raises(CadanError, match="another process"):
        prepare(sources, out, overwrite=True)
    assert (out / "notes.txt").exists()
    prepare(sources, out, overwrite=True)
    assert (out / "notes.txt").read_text() == "mine"


def test_a_kill_or_a_full_disk_leaves_the_earlier_data_set(tmp_path):
    earlier = one_file(tmp_path, ROWS)
    many = [(f"premise {n}", "hypothesis", "ab"[n % 2]) for n in range(20_000)]
    many = write_pairs(tmp_path / "many.jsonl", many)
    flags = ["prepare", f"--train={many}", "--vectors=none", f"--out={earlier.path}"]

    with subprocess.Popen(command_line(*flags), stderr=subprocess.PIPE) as process:
        wait_for(lambda: any(tmp_path.glob(".data.partial/*/*/*/*.tfrecord*")), process)
        process.kill()
    assert not list(tmp_path.glob(".*/dataset.json"))

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    failure = cadan(*flags, fails=True, preexec_fn=small_disk).stderr
    assert "disk may be full" in failure or "File too large" in failure
    assert DataSet(earlier.path).fingerprint == earlier.fingerprint
    assert earlier.shards("train")
    assert not (tmp_path / ".data.partial").exists()


def test_a_damaged_shard_is_named(text_data, tmp_path):
    data = DataSet(shutil.copytree(text_data.path, tmp_path / "moved"))
    shard = tmp_path / "moved" / data.splits["train"].shards[3]
    shard.write_bytes(b"")
    with pytest.raises(CadanError, match=f"{shard.name}: the file is damaged"):
        data.shards("train")


def test_the_real_splits_have_their_published_sizes(real_data, tmp_path):
    snli = real_data / "snli"
    splits = {"train": snli / "train_sample.jsonl.gz", "hard": snli / "snli_1.0_test_hard.jsonl.gz"}
    splits |= {name: snli / f"snli_1.0_{name}.jsonl.gz" for name in ("dev", "test")}
    stored = np.load(real_data / "flickr30k" / "resnet18_features.npz")
    np.savez(tmp_path / "narrow.npz", ids=stored["ids"], features=stored["features"][:, :4])
    data = prepare_small(tmp_path / "data", splits, image_features=str(tmp_path / "narrow.npz"))
    assert [split.pairs for split in data.splits.values()] == [107_123, 9_842, 9_824, 3_261]
    assert data.splits["train"].with_image >= 40_648
