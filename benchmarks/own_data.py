"""Macro-F1 on 5,000 unbalanced rows of SNLI, from scratch and with `--init_from`.

The earlier run is `make reproduce`'s `cadan`, which trained on the pairs that have a photo. The
rows are training pairs that have none and share no premise with those.
"""

import csv
import json
import random
from pathlib import Path

from benchmarks import real_data
from benchmarks.real_data import cadan, prepared
from benchmarks.reproduce import cadan_on_photo_pairs
from data_pipelines.readers import Pair, ReadOptions, read_pairs

OUT = Path("build/own_data")
ROWS = {"entailed": 750, "other": 4250}


def main() -> None:
    sheet = _write_sheet(OUT / "pairs.csv")
    data = prepared(OUT / "data", f"--train={sheet}", "--holdout=0.15")
    flags = ["--set=class_weights=balanced", "--set=select_by=macro_f1", "--epochs=6"]
    flags.append("--model=cadan")
    for name, start in (("scratch", []), ("init_from", [f"--init_from={cadan_on_photo_pairs()}"])):
        cadan("train", f"--data={data}", f"--out={OUT / name}", *flags, *start)
        scores = json.loads(cadan("evaluate", f"--run={OUT / name}", "--json"))
        print(name, {key: round(scores[key], 3) for key in ("macro_f1", "accuracy", "pairs")})


def _write_sheet(path: Path) -> Path:
    rows = read_pairs(str(real_data.snli("train")), ReadOptions(images=real_data.photos()))
    pairs = [row for row in rows if isinstance(row, Pair)]
    seen = {pair.premise for pair in pairs if pair.image_path}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["premise", "hypothesis", "label"])
        for label, count in ROWS.items():
            pool = [
                (pair.premise, pair.hypothesis, label)
                for pair in pairs
                if pair.premise not in seen
                and (pair.label == "entailment") == (label == "entailed")
            ]
            writer.writerows(random.Random(0).sample(pool, count))
    return path


if __name__ == "__main__":
    main()
