"""The headline results on the SNLI sample: each trained, exported and scored. They resume.

python -m benchmarks.snli cadan|plus|distilled
"""

import argparse
import json
from pathlib import Path

from benchmarks import real_data
from benchmarks.real_data import cadan, prepared

OUT = Path("build/snli")
PLUS = ("--model=cadan_plus", "--set=learning_rate=0.003", "--set=dropout=0.2")
AGAIN = ("--epochs=2", "--set=learning_rate=0.002", "--set=shapes=4")


def data(out: Path = OUT / "data", train: Path | None = None) -> Path:
    photos = [f"--images={real_data.photos()}", "--image_encoder=resnet18"]
    return prepared(out, *real_data.snli_flags(train), *photos)


def papers_network() -> Path:
    return _trained(OUT, data(), "--model=cadan")


def plus() -> Path:
    return _trained(OUT / "plus", data(), *PLUS, "--epochs=6")


def distilled() -> Path:
    student, out = plus(), OUT / "distilled"
    taught = out / "taught.jsonl"
    if not taught.exists():
        cadan(
            "teach",
            *(f"--{name}={real_data.snli(name)}" for name in ("train", "dev", "test")),
            f"--captions={real_data.captions()}",
            f"--student={student / 'model'}",
            "--own_pairs=0",
            "--new_pairs=60000",
            f"--out={taught}",
        )
    start = f"--init_from={student / 'run'}"
    return _trained(out, data(out / "data", taught), *PLUS, start, *AGAIN)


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
