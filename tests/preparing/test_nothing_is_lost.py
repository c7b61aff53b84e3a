"""A command only ever removes files that CADAN wrote."""

import os
import subprocess

import pytest

import cadan_tf
from data_pipelines.base import atomic
from data_pipelines.base.errors import CadanError
from tests.pipeline import cadan, command_line, write_pairs

ROWS = [{"premise": f"P {n}.", "hypothesis": "H.", "label": "ab"[n % 2]} for n in range(40)]


def prepare(train, out, **options):
    return cadan_tf.prepare(train, out, vectors="none", image_encoder="none", **options)


def test_the_users_files_outlive_every_prepare(tmp_path):
    out = tmp_path / "data"
    prepare(ROWS, out, extra_split={"more": ROWS})
    (out / "notes").mkdir()
    hidden = [out / ".env", out / "notes" / ".todo"]
    for file in hidden:
        file.write_text("mine")
    (out / "link").symlink_to(tmp_path)
    (out / "dangling").symlink_to("nowhere")
    prepare(ROWS, out)
    (out / "photos").mkdir()
    (out / "photos" / "x.jpg").write_text("mine")
    with pytest.raises(CadanError, match="--overwrite"):
        prepare(ROWS, out)
    data = prepare([ROWS, ROWS[:10]], out, overwrite=True, dev=ROWS, test=ROWS)

    assert [file.read_text() for file in (*hidden, out / "photos" / "x.jpg")] == ["mine"] * 3
    assert (out / "link").readlink() == tmp_path and (out / "dangling").is_symlink()
    assert not list(out.glob("*more*")), "What it wrote itself does go."
    assert [file["pairs"] for file in data.splits["train"].files] == [40, 10]


@pytest.mark.parametrize("content", ['{"format_version": 1}', "[1]", "not JSON"])
def test_somebody_elses_manifest_stays(tmp_path, content):
    (tmp_path / "dataset.json").write_text(content)
    for overwrite, message in ((False, "something other than"), (True, "did not write this")):
        with pytest.raises(CadanError, match=message):
            prepare(ROWS, tmp_path, overwrite=overwrite)
    assert (tmp_path / "dataset.json").read_text() == content


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nli").mkdir()
    pairs = write_pairs(tmp_path / "nli" / "pairs.jsonl", [row.values() for row in ROWS])
    with pytest.raises(CadanError, match="would destroy"):
        prepare("~/nli/pairs.jsonl", "nli", overwrite=True)
    prepare("~/nli/pairs.jsonl", "~/d")
    assert pairs.exists() and (tmp_path / "d").is_dir() and not (tmp_path / "~").exists()


def test_a_short_row_is_pointed_out(tmp_path, capsys):
    prepare([*ROWS, ROWS[0] | {"label": "and it rained"}], tmp_path / "d", dev=ROWS, test=ROWS)
    assert "train, row 40: no other row has the label" in capsys.readouterr().err


def test_a_rewritten_file_keeps_its_link_and_its_mode(tmp_path):
    target, link = tmp_path / "secret.csv", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic.whole_file(link) as scratch:
        scratch.write_text("new")
    assert link.is_symlink() and target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o600


def test_predict_refuses_its_input_and_a_folder_before_any_work(tmp_path):
    gold = tmp_path / "in.csv"
    gold.write_text("premise,hypothesis,label\na,b,neutral\n")
    (tmp_path / "folder.csv").mkdir()
    for output, message in (("in.csv", "would replace the input"), ("folder.csv", "is a folder")):
        with gold.open() as stdin:
            flags = ["--model=absent", "--input=-", f"--output={output}"]
            assert message in cadan("predict", *flags, fails=True, cwd=tmp_path, stdin=stdin).stderr
    assert gold.read_text().endswith("neutral\n")


@pytest.mark.parametrize("arguments", [["--help"], ["predict", "--help"]])
def test_help_into_a_closed_pipe_is_silent(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(command_line(*arguments), stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert done.stderr == b""
