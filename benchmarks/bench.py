"""`make bench`: measures every speed target, prints a table, and writes it as JSON.

It needs the data set, runs and exports that `make snli` and `make snli-plus` leave.
"""

import argparse
import concurrent.futures
import importlib
import json
import multiprocessing
import operator
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks import timing
from cadan_tf.startup import quiet

PARTS = ("training_speed", "serving_speed", "transformer", "prepare_scale", "serving_load")
TARGETS = {
    "train_speedup": (">=", 3),
    "batch_speedup": (">=", 2.5),
    "latency_speedup": (">=", 2),
    "teacher_speedup": (">=", 15),
    "input_headroom": (">=", 5),
    "compile_seconds": ("<", 90),
    "prepare_10x_time": ("<=", 11),
    "prepare_10x_memory": ("<=", 1.3),
    "load.failed_good_requests": ("<=", 0),
}
_HOLDS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snli", type=Path, default=Path("build/snli"))
    parser.add_argument("--out", type=Path, default=Path("build/bench.json"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()

    results: dict[str, Any] = {"machine": timing.machine()}
    for part in options.only:
        # A process each, so that none inherits another's allocator or threads.
        with concurrent.futures.ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn")
        ) as pool:
            results |= pool.submit(_measure, part, options.snli).result()
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(results, indent=2) + "\n")
    for key, value in _flat(results):
        shown = f"{value:,.2f}" if isinstance(value, float) else str(value)
        sign, target = TARGETS.get(key, (None, 0))
        verdict = sign and f"{sign} {target}: {'met' if _HOLDS[sign](value, target) else 'MISSED'}"
        print(f"{key:72}{shown:>12}  {verdict or ''}".rstrip())


def _measure(part: str, snli: Path) -> dict[str, Any]:
    quiet.silence_libraries()
    measure = importlib.import_module(f"benchmarks.{part}").measure
    return {"load": measure(snli / "model")} if part == "serving_load" else measure(snli)


def _flat(results: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in results.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


if __name__ == "__main__":
    main()
