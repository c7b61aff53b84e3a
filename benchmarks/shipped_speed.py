"""`cadan_en` beside the peer, from raw MultiNLI dev sentences, on one core, in CPU time."""

import concurrent.futures
import functools
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil

import cadan_tf
from benchmarks import real_data, timing
from benchmarks.accuracy import read

PAIRS, SINGLES, ROUNDS = 1024, 128, 3
MATRIX, WIDTH = 1024, 192


def measure() -> dict[str, Any]:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    spawn = multiprocessing.get_context("spawn")
    # A process each, so that their memory can be told apart.
    with (
        concurrent.futures.ProcessPoolExecutor(1, spawn) as ours,
        concurrent.futures.ProcessPoolExecutor(1, spawn) as theirs,
    ):
        pools = {"cadan_en": ours, "peer": theirs}
        seen: dict[str, list[float]] = {}
        for _ in range(ROUNDS):
            for name, pool in pools.items():
                for way in ("batches", "singly"):
                    seen.setdefault(f"{name}_{way}", []).append(
                        pool.submit(_rate, name, way).result()
                    )
        memory = {name: pool.submit(_resident_mb).result() for name, pool in pools.items()}
        peak = ours.submit(_matrix_flops).result()  # There, no thread is older than the pinning.
    rates = {name: statistics.median(values) for name, values in seen.items()}

    importing = _cpu_seconds([sys.executable, "-c", "import tensorflow"])
    answering = _cpu_seconds(real_data.command_line("predict", "--premise=A", "--hypothesis=B"))
    return {
        "batches_over_peer": rates["cadan_en_batches"] / rates["peer_batches"],
        "singly_over_peer": rates["cadan_en_singly"] / rates["peer_singly"],
        "first_answer_over_import": answering / importing,
        "import_tensorflow_cpu_seconds": importing,
        "serving_share_of_peak": rates["cadan_en_batches"] * _flop_a_pair() / peak,
        "pairs_per_cpu_second": rates,
        "resident_mb": memory,
    }


@functools.cache
def _sentences() -> tuple[list[str], list[str]]:
    pairs = read(real_data.nli_test("mnli_dev_matched"))[:PAIRS]
    return [pair.premise for pair in pairs], [pair.hypothesis for pair in pairs]


@functools.cache
def _asker(name: str) -> Callable[[list[str], list[str]], object]:
    ask: Callable[[list[str], list[str]], object]
    if name == "peer":
        from benchmarks.peer import Peer

        ask = Peer(threads=1).probabilities
    else:
        ask = cadan_tf.load().predict
    ask(["A dog runs. " * 30 + "1,000 " * 20, "A"], ["It moves.", "B"])  # Warms up each path.
    ask(["A dog runs."], ["It moves."])
    return ask


def _rate(name: str, way: str) -> float:
    ask, (premises, hypotheses) = _asker(name), _sentences()
    started = time.process_time()
    if way == "batches":
        ask(premises, hypotheses)
    else:
        for row in range(SINGLES):
            ask([premises[row]], [hypotheses[row]])
    return (PAIRS if way == "batches" else SINGLES) / (time.process_time() - started)


def _matrix_flops() -> float:
    """NumPy's or TensorFlow's, since which is faster depends on the CPU."""
    import tensorflow as tf

    def multiply(matrix: Any) -> float:
        return 2.0 * MATRIX * np.size(matrix @ matrix)

    ones = {library.__name__: library.ones((MATRIX, MATRIX), "float32") for library in (np, tf)}
    products = {name: functools.partial(multiply, matrix) for name, matrix in ones.items()}
    return max(timing.rates(products, 9).values())


def _resident_mb() -> int:
    return psutil.Process().memory_info().rss >> 20


def _cpu_seconds(command: list[str]) -> float:
    def once() -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return statistics.median(once() for _ in range(ROUNDS))


def _flop_a_pair() -> float:
    """The matrix products for each token, without padding, in squares of the network's width."""
    from data_pipelines.text.tokenizer import Tokenizer

    premise, hypothesis = (np.mean(list(map(len, Tokenizer().words(x)))) for x in _sentences())
    recurrence, comparison, gates, attention = 1.5, 3, 3, 0.5
    both = recurrence + comparison + attention
    return float(
        2 * WIDTH**2 * (premise * both + hypothesis * (both + gates + recurrence + comparison))
    )
