"""`make bench`: measures the speed targets, prints a table, and writes it as JSON.

The parts on `cadan_en` need no training. Those on the paper's network need `make snli`.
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
from cadan_tf import presets
from cadan_tf.startup import quiet

SHIPPED = ("shipped_speed", "photo_speed", "serving_load", "shipped_training")
PAPER = ("training_speed", "serving_speed", "prepare_scale")
TARGETS = {
    "batches_over_peer": (">=", 25),
    "singly_over_peer": (">=", 4),
    "first_answer_over_import": ("<=", 2),
    "photo_over_pytorch": ("<=", 1.2),
    "photo_cosine": (">=", 0.999),
    "ready_over_import": ("<=", 2.5),
    "load.clients_over_one": (">=", 4),
    "load.swap_loaded_over_idle": ("<=", 2),
    "load.failed_good_requests": ("<=", 0),
    "load.memory_end_over_start": ("<=", 1.3),
    "finetuning_over_keras": (">=", 3),
    "finetuning_compile_cpu_seconds": ("<", 60),
    "train_speedup": (">=", 3),
    "batch_speedup": (">=", 2.5),
    "latency_speedup": (">=", 2),
    "input_headroom": (">=", 5),
    "compile_seconds": ("<", 60),
    "prepare_10x_time": ("<=", 11),
    "prepare_10x_memory": ("<=", 1.3),
}
_HOLDS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snli", type=Path, default=Path("build/snli"))
    parser.add_argument("--out", type=Path, default=Path("build/bench.json"))
    parser.add_argument("--only", nargs="+", choices=SHIPPED + PAPER, default=SHIPPED)
    options = parser.parse_args()

    results: dict[str, Any] = {"machine": timing.machine()}
    for part in options.only:
        # A process each, so that none inherits another's allocator or threads.
        with concurrent.futures.ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn")
        ) as pool:
            results |= pool.submit(_measure, part, options.snli).result()
        if "load" in results and (importing := results.get("import_tensorflow_cpu_seconds")):
            results["ready_over_import"] = results["load"]["ready_cpu_seconds"] / importing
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
    if part == "serving_load":
        return {"load": measure(presets.BASE)}
    return measure(snli) if part in PAPER else measure()


def _flat(results: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in results.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


if __name__ == "__main__":
    main()
