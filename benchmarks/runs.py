"""Trains several runs, side by side where there are cores for it."""

import concurrent.futures
import os
import queue
import subprocess
import sys
from pathlib import Path

from benchmarks import real_data


def train_missing(runs: dict[Path, list[str]], common: list[str], jobs: int) -> None:
    """A small model uses one core better than it shares several, so `jobs` split the cores."""
    free: queue.Queue[list[str]] = queue.Queue()
    for job in range(jobs):
        cores = sorted(os.sched_getaffinity(0))[job::jobs] if jobs > 1 else []
        free.put(["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else [])

    def train(run: Path) -> int:
        pinned = free.get()
        try:
            command = real_data.command_line("train", f"--out={run}", *common, *runs[run])
            return subprocess.run([*pinned, *command], stdout=sys.stderr).returncode
        finally:
            free.put(pinned)

    missing = [run for run in runs if not (run / "metrics.json").exists()]
    with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
        failed = [run for run, code in zip(missing, pool.map(train, missing), strict=True) if code]
    if failed:
        sys.exit(f"Training failed in {', '.join(map(str, failed))}.")
