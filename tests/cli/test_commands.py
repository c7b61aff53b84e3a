import json
import subprocess
import sys

import pytest
from absl import flags

import cadan_tf
from cadan_tf.cli import prepare
from cadan_tf.cli.main import COMMANDS
from tests.corpora.mirror import snli_mirror
from tests.pipeline import cadan

WITHOUT_TENSORFLOW = "import sys; sys.modules['tensorflow'] = None\n"


def python(code, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options
    )


@pytest.mark.parametrize("name", [None, *COMMANDS])
def test_help_needs_no_tensorflow(name):
    module = f"cadan_tf.cli.{name or 'main'}"
    done = python(
        f"{WITHOUT_TENSORFLOW}import runpy; runpy.run_module({module!r}, run_name='__main__')",
        "--help",
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert ("--flagfile" if name else "prepare") in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "Did you mean 'train'?"),
        (["train", "--data=d"], "needs --out"),
        (["train", "--dta=d"], "Did you mean: data"),
        (["train", "--data=d", "--out=o", "--set=dropout"], "KEY=VALUE"),
        (["train", "--data=d", "--out=o", "--epochs=0"], "--epochs"),
        (["prepare", "--out=o"], "either --train FILE or --dataset"),
        (["predict", "--model=m", "--premise", "A", "dog"], "Put quotes"),
        (["evaluate", "--run=nowhere"], "nowhere: this is not a run"),
    ],
)
def test_a_mistake_is_one_line(arguments, message, tmp_path):
    # oneDNN greets on import, whatever the log level.
    done = cadan(*arguments, fails=True, cwd=tmp_path, env={"TF_ENABLE_ONEDNN_OPTS": "1"})
    [line] = done.stderr.splitlines()
    assert line.startswith("error: ") and message in line
    assert done.stdout == ""


def test_flags_can_come_from_a_file(tmp_path):
    (tmp_path / "flags").write_text("--data=d\n--out=o\n--set=dropout=7\n")
    assert "dropout=7.0" in cadan("train", "--flagfile=flags", fails=True, cwd=tmp_path).stderr


def test_a_users_own_export_module_is_pointed_out(tmp_path):
    (tmp_path / "export.py").touch()
    assert (
        "export.py hides CADAN's" in python("import cadan_tf; cadan_tf.load", cwd=tmp_path).stderr
    )


def test_the_public_surface():
    assert python(f"{WITHOUT_TENSORFLOW}import cadan_tf; cadan_tf.load").returncode == 0
    functions = {"load", "prepare", "train", "evaluate", "export", "finetune"}
    assert set(dir(cadan_tf)) == {"CadanError", "Predictor", "layers", "models", *functions}
    assert all(callable(getattr(cadan_tf, name)) for name in functions)
    assert set(cadan_tf.models.__all__) == {
        *("ARCHITECTURES", "ModelConfig", "Pairs", "cadan", "cadan_plus", "classifier"),
        "cadan_lexical",
    }
    assert set(cadan_tf.layers.__all__) == {
        *("Alignment", "Attention", "Dropout", "GRU", "ImageContext", "LSTM", "Matching"),
        *("Pooling", "Projection", "WordEncoder"),
        *("BidirectionalGRU", "Comparison", "Overlap", "Relations", "WordTable"),
        *("Evidence", "Grounding"),
    }


def test_prepare_downloads_snli(tmp_path, monkeypatch, capsys):
    values = flags.FlagValues()
    for kind in ("string", "multi_string", "enum", "float", "integer", "bool"):
        define = getattr(flags, f"DEFINE_{kind}")
        monkeypatch.setattr(flags, f"DEFINE_{kind}", lambda *a, d=define: d(*a, flag_values=values))
    prepare.define_flags()
    values(["prepare", "--dataset=snli", f"--out={tmp_path / 'data'}", "--json"])
    with snli_mirror(monkeypatch, tmp_path / "cache"):
        prepare.run(values)
    splits = json.loads(capsys.readouterr().out)["splits"]
    assert {name: split["pairs"] for name, split in splits.items()} == dict.fromkeys(
        ("train", "dev", "test", "hard"), 12
    )
