"""The headline results on the SNLI sample: each trained, exported and scored. They resume.

python -m benchmarks.snli cadan|plus|distilled
"""

import argparse
import json
from pathlib import Path

from benchmarks import real_data
from benchmarks.real_data import cadan, prepared

OUT = Path("build/snli")
# Each run goes on from the one before, for another cycle of the learning rate.
FIRST = ("--epochs=3", "--set=learning_rate=0.003", "--set=shapes=4")
GOLD = ("--epochs=5", "--set=learning_rate=0.003", "--set=dropout=0.25", "--set=batch_size=128")
STUDENT = ("--set=dropout=0.1", "--set=batch_size=128")
TAUGHT = ("--epochs=4", "--set=learning_rate=0.003", *STUDENT)
FINISH = ("--epochs=1", "--set=learning_rate=0.0005", *STUDENT, "--set=shapes=4")


def data(out: Path = OUT / "data", train: Path | None = None) -> Path:
    photos = [f"--images={real_data.photos()}", "--image_encoder=resnet18"]
    return prepared(out, *real_data.snli_flags(train), *photos)


def papers_network() -> Path:
    return _trained(OUT, data(), "--model=cadan")


def first() -> Path:
    return _trained(OUT / "first", data(), "--model=cadan_plus", *FIRST)


def plus() -> Path:
    return _trained(OUT / "plus", data(), f"--init_from={first() / 'run'}", *GOLD)


def distilled() -> Path:
    """Learns from the teacher on all the pairs, and finishes on SNLI's own."""
    mixed, finish = OUT / "distilled", OUT / "finish"
    with_new_pairs = _taught(
        mixed,
        *(f"--{name}={real_data.snli(name)}" for name in ("dev", "test")),
        f"--captions={real_data.captions()}",
        f"--student={first() / 'model'}",
        "--new_pairs=90000",
    )
    start = f"--init_from={plus() / 'run'}"
    cadan("train", f"--data={with_new_pairs}", f"--out={mixed / 'run'}", start, *TAUGHT)
    return _trained(finish, _taught(finish), f"--init_from={mixed / 'run'}", *FINISH)


def _taught(out: Path, *flags: str) -> Path:
    """A data set whose training pairs all have the teacher's answer."""
    pairs = out / "taught.jsonl"
    if not pairs.exists():
        cadan("teach", f"--train={real_data.snli('train')}", f"--out={pairs}", *flags)
    return data(out / "data", pairs)


def _trained(out: Path, data: Path, *flags: str) -> Path:
    """A folder with a `run` and its export, `model`."""
    cadan("train", f"--data={data}", f"--out={out / 'run'}", *flags)
    if not (out / "model" / "1").exists():
        cadan("export", f"--run={out / 'run'}", f"--out={out / 'model'}")
    return out


def main() -> None:
    rows = {"cadan": papers_network, "plus": plus, "distilled": distilled}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=rows)
    run = rows[parser.parse_args().row]() / "run"
    for split in ("test", "hard"):
        scores = json.loads(cadan("evaluate", f"--run={run}", f"--split={split}", "--json"))
        print(split, {key: scores[key] for key in ("accuracy", "ci95", "calibration_error")})


if __name__ == "__main__":
    main()
