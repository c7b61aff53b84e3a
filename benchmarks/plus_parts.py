"""What each part of `cadan_plus` is worth on dev: short runs that each leave one out."""

import argparse
import functools
import json
from pathlib import Path
from typing import Any, get_args

from benchmarks import snli
from benchmarks.runs import train_missing

OUT = Path("build/plus_parts")
PARTS = ("backward_grus", "alignment", "exact_match", "max_pooling", "photo_gate")
BUDGET = ("--max_steps=1000", "--set=premise_length=24", "--set=hypothesis_length=14")


def __getattr__(name: str) -> Any:
    """`--model benchmarks.plus_parts:PART` is the model without that part."""
    if name not in PARTS:
        raise AttributeError(name)
    from cadan_tf.models.cadan_plus import Part, cadan_plus

    assert get_args(Part) == PARTS
    return functools.partial(cadan_plus, without=name)  # type: ignore[arg-type]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="Runs at once, on their own cores.")
    runs = {OUT / "whole": ["--model=cadan_plus"]} | {
        OUT / f"without_{part}": [f"--model=benchmarks.plus_parts:{part}"] for part in PARTS
    }
    common = [f"--data={snli.data()}", *BUDGET, "--set=shapes=2"]
    train_missing(runs, common, parser.parse_args().jobs)
    for run in runs:
        metrics = json.loads((run / "metrics.json").read_bytes())
        dev, weights = metrics["history"][-1], metrics["trainable_parameters"]
        print(f"{run.name:24}{weights:10,} weights {dev['accuracy']:7.1%}, loss {dev['loss']:.3f}")


if __name__ == "__main__":
    main()
