"""What a teacher and a student have in common, and a memory of their answers."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from data_pipelines.base import console
from data_pipelines.base.cache import cache_folder
from data_pipelines.readers import Pair

CHUNK = 512  # Pairs that are answered and saved at once: the most work that a stop can lose.


class Judge(Protocol):
    name: str
    labels: list[str]
    fingerprint: str  # Differs wherever the answers may.

    def probabilities(self, premises: list[str], hypotheses: list[str]) -> np.ndarray:
        """`[pairs, labels]`."""


def ask(judge: Judge, pairs: Sequence[Pair], what: str) -> np.ndarray:
    """`[pairs, labels]` probabilities. They are cached as they come, and never asked for twice."""
    answers = np.zeros((len(pairs), len(judge.labels)), "<f4")
    file = cache_folder("answers") / f"{judge.fingerprint}.sqlite"
    with contextlib.closing(sqlite3.connect(file, timeout=60)) as memory:
        memory.execute("CREATE TABLE IF NOT EXISTS answers (pair PRIMARY KEY, probabilities)")
        keys, missing = list(map(_key, pairs)), []
        for row, key in enumerate(keys):
            query = memory.execute("SELECT probabilities FROM answers WHERE pair = ?", [key])
            if known := query.fetchone():
                answers[row] = np.frombuffer(known[0], "<f4")
            else:
                missing.append(row)

        # Pairs of one length need little padding, and equal premises can share their encoding.
        missing.sort(key=lambda row: (len(pairs[row].premise.split()), pairs[row].premise))
        with console.progress(what=what, unit="pairs", total=len(missing)) as bar:
            for start in range(0, len(missing), CHUNK):
                rows = missing[start : start + CHUNK]
                answers[rows] = judge.probabilities(
                    [pairs[row].premise for row in rows], [pairs[row].hypothesis for row in rows]
                )
                with memory:
                    memory.executemany(
                        "INSERT OR REPLACE INTO answers VALUES (?, ?)",
                        [(keys[row], answers[row].tobytes()) for row in rows],
                    )
                bar.update(len(rows))
    return answers


def _key(pair: Pair) -> bytes:
    return hashlib.blake2b(repr((pair.premise, pair.hypothesis)).encode(), digest_size=16).digest()
