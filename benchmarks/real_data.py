"""Finds the real data that measurements run on, under the folder that CADAN_DATA names."""

import os
import subprocess
import sys
from pathlib import Path

SUITES = Path(__file__).with_name("suites")


def folder() -> Path:
    path = os.environ.get("CADAN_DATA")
    if not path or not Path(path).is_dir():
        sys.exit("Set CADAN_DATA to a folder of real data. WORKSPACE.md says what it holds.")
    return Path(path)


def snli(name: str) -> Path:
    """The pair file of a split: train, dev, test or test_hard."""
    return (
        folder() / "snli" / f"{'train_sample' if name == 'train' else f'snli_1.0_{name}'}.jsonl.gz"
    )


def vectors() -> Path:
    return folder() / "vectors" / "words.300d.txt.gz"


def wide_vectors() -> Path:
    return folder() / "vectors" / "words_wide.300d.txt.gz"


def nli_training(name: str) -> Path:
    return folder() / "nli" / "train" / f"{name}.jsonl.gz"


def nli_test(name: str) -> Path:
    return folder() / "nli" / "eval" / f"{name}.jsonl.gz"


def nli_tests() -> list[Path]:
    """Every file of pairs that is for scoring alone."""
    return [*sorted((folder() / "nli" / "eval").glob("*.jsonl.gz")), snli("dev"), snli("test")]


def photos() -> Path:
    return folder() / "flickr30k" / "photos"


def held_out_photos() -> set[str]:
    return set((folder() / "nli" / "eval" / "held_out_photos.txt").read_text().split())


def captions() -> Path:
    return folder() / "flickr30k" / "results_20130124.token.gz"


def snli_flags(train: Path | None = None) -> list[str]:
    """The flags of `cadan prepare` for the four splits and the vectors."""
    splits = [f"--train={train or snli('train')}", f"--dev={snli('dev')}", f"--test={snli('test')}"]
    return [*splits, f"--extra_split=hard={snli('test_hard')}", f"--vectors={vectors()}"]


def command_line(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "cadan_tf.cli.main", *map(str, arguments)]


def cadan(*arguments: object) -> str:
    """Runs a command to its end, and gives what it printed as its result."""
    print("cadan", *arguments, file=sys.stderr, flush=True)
    done = subprocess.run(command_line(*arguments), stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def prepared(out: Path, *flags: object) -> Path:
    """A data set, which is made only if it is not there yet."""
    if not out.exists():
        cadan("prepare", f"--out={out}", *flags)
    return out
