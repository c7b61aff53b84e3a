"""A scratch SQLite database of pairs, which lets `prepare` group and shuffle in flat memory."""

import itertools
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from data_pipelines.dataset.records import MAX_HYPOTHESES, Record

CHUNK = 2048

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE pairs (source, split, row, line, key, premise, hypothesis, label, photo, teacher);
CREATE TABLE photos (photo TEXT PRIMARY KEY, problem, features);
"""


class StagedPair(NamedTuple):
    source: int  # The number of its file.
    split: str
    row: int
    line: int
    key: int  # A hash of the premise and photo. Sorting by it both groups and shuffles.
    premise: str
    hypothesis: str
    label: str
    photo: str | None
    teacher: str | None  # A JSON object of probabilities by label.


class Staging:
    def __init__(self, path: Path):
        self._database = sqlite3.connect(path, isolation_level="DEFERRED")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def add(self, pairs: Iterable[StagedPair]) -> None:
        self._database.executemany("INSERT INTO pairs VALUES (?,?,?,?,?,?,?,?,?,?)", pairs)

    def name_photos(self) -> int:
        """Lists each photo once, for `encode_photos`, and counts them."""
        query = "INSERT INTO photos (photo) SELECT DISTINCT photo FROM pairs WHERE photo NOT NULL"
        return self._database.execute(query).rowcount

    def encode_photos(self, encode: Callable[[list[str]], Sequence[np.ndarray | str]]) -> None:
        """`encode` gives each photo's features, or the reason why it has none."""
        for ids, photos in self._chunks("photo", "photos", size=128):
            results = [
                (found, None) if isinstance(found, str) else (None, found.astype("<f4").tobytes())
                for found in encode(list(photos))
            ]
            self._database.executemany(
                "UPDATE photos SET problem = ?, features = ? WHERE rowid = ?",
                [(*result, id_) for result, id_ in zip(results, ids, strict=True)],
            )

    def drop_unusable_photos(self) -> Iterator[tuple[int, int, str]]:
        """Removes the pairs whose photo has a problem, yielding source, line and cause."""
        yield from self._database.execute(
            "SELECT source, line, problem FROM pairs JOIN photos USING (photo) "
            "WHERE problem NOT NULL ORDER BY line"
        )
        self._database.execute(
            "DELETE FROM pairs WHERE photo IN (SELECT photo FROM photos WHERE problem NOT NULL)"
        )

    def respell(self, spell: Callable[[Sequence[str]], list[str]]) -> None:
        for ids, premises, hypotheses in self._chunks("premise, hypothesis", "pairs", CHUNK):
            self._database.executemany(
                "UPDATE pairs SET premise = ?, hypothesis = ? WHERE rowid = ?",
                zip(spell(premises), spell(hypotheses), ids, strict=True),
            )

    def sentences(self, split: str) -> Iterator[tuple[str, str]]:
        query = "SELECT premise, hypothesis FROM pairs WHERE split = ?"
        return self._database.execute(query, [split])

    def features(self, split: str) -> Iterator[np.ndarray]:
        """The features of each distinct photo."""
        query = "SELECT features FROM photos WHERE photo IN (SELECT photo FROM pairs WHERE split=?)"
        return (np.frombuffer(blob, "<f4") for (blob,) in self._database.execute(query, [split]))

    def census(self) -> list[tuple[str, str, int, int, int, int]]:
        """For each split and label: its pairs, those with a photo, and a source and line of one."""
        return self._database.execute(
            "SELECT split, label, count(*), count(photo), source, min(line) "
            "FROM pairs GROUP BY split, label"
        ).fetchall()

    def count_sources(self, split: str) -> list[tuple[int, int]]:
        query = "SELECT source, count() FROM pairs WHERE split = ? GROUP BY source ORDER BY source"
        return self._database.execute(query, [split]).fetchall()

    def count_taught(self, split: str) -> int:
        query = "SELECT count(teacher) FROM pairs WHERE split = ?"
        return self._database.execute(query, [split]).fetchone()[0]

    def shared(self, split: str, other: str) -> int:
        """How many of a split's pairs are also in another."""
        query = (
            "SELECT count(*) FROM pairs WHERE split = ? AND (key, hypothesis) IN "
            "(SELECT key, hypothesis FROM pairs WHERE split = ?)"
        )
        return self._database.execute(query, [split, other]).fetchone()[0]

    def count_records(self, split: str) -> int:
        query = (
            "SELECT total((n + ? - 1) / ?) FROM "
            "(SELECT count(*) AS n FROM pairs WHERE split = ? GROUP BY key, photo)"
        )
        arguments = [MAX_HYPOTHESES, MAX_HYPOTHESES, split]
        return int(self._database.execute(query, arguments).fetchone()[0])

    def records(self, split: str, labels: Sequence[str]) -> Iterator[Record]:
        """The split in a shuffled order that depends on its content, not on its file's order."""
        rows = self._database.execute(
            "SELECT key, photo, premise, hypothesis, label, row, teacher FROM pairs "
            "WHERE split = ? ORDER BY key, photo, hypothesis, label",
            [split],
        )
        index = {label: number for number, label in enumerate(labels)}
        for (_, photo, premise), group in itertools.groupby(rows, lambda row: row[:3]):
            found = self._database.execute("SELECT features FROM photos WHERE photo = ?", [photo])
            features = np.frombuffer(found.fetchone()[0] if photo else b"", "<f4")
            while chunk := [row[3:] for row in itertools.islice(group, MAX_HYPOTHESES)]:
                hypotheses, names, numbers, teachers = map(list, zip(*chunk, strict=True))
                ids = [index[name] for name in names]
                yield Record(
                    premise, features, hypotheses, ids, numbers, _teacher(teachers, labels)
                )

    def _chunks(self, columns: str, table: str, size: int) -> Iterator[list[tuple]]:
        """A table's row ids and columns, a chunk at a time. It may be updated meanwhile."""
        query = f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {size}"
        last = 0
        while rows := self._database.execute(query, [last]).fetchall():
            yield list(zip(*rows, strict=True))
            last = rows[-1][0]


def _teacher(teachers: list[str | None], labels: Sequence[str]) -> np.ndarray:
    if not any(teachers):
        return np.zeros(0, np.float32)
    shares = [json.loads(teacher or "{}") for teacher in teachers]
    return np.array([share.get(label, 0) for share in shares for label in labels], np.float32)
