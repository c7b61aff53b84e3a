"""Reads pair files into the staging database, and accounts for every row."""

import collections
import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

import numpy as np

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.preparing.photos import Photos
from data_pipelines.preparing.staging import CHUNK, StagedPair, Staging
from data_pipelines.readers import BadRow, Pair, ReadOptions, Table, Tally, place, read_pairs
from data_pipelines.readers.limits import MAX_LABELS
from data_pipelines.text.tokenizer import Tokenizer

# Each held-out split owns one end of the hash's range, so neither depends on the other.
_HELD_OUT = {"dev": lambda point: point, "test": lambda point: 1 - point}


class Intake:
    def __init__(
        self,
        staging: Staging,
        options: ReadOptions,
        tokenizer: Tokenizer,
        photos: Photos,
        require_image: bool = False,
    ):
        self._tallies: list[Tally] = []  # One a file. A staged pair's `source` is its place here.
        self._splits: list[str] = []  # The split that each file was given for.
        self._staging = staging
        self._options = options
        self._tokenizer = tokenizer
        self._photos = photos
        self._require_image = require_image

    def read(
        self, name: str, source: str | Table, hold_out: Mapping[str, float] | None = None
    ) -> None:
        """Stages a file as the split `name`, less the shares that `hold_out` gives to others."""
        number, tally = len(self._tallies), Tally(source)
        self._tallies.append(tally)
        self._splits.append(name)
        usable = self._usable(source, tally)
        while chunk := list(itertools.islice(usable, CHUNK)):
            premises = self._tokenizer.spell([pair.premise for _, pair, _ in chunk])
            hypotheses = self._tokenizer.spell([pair.hypothesis for _, pair, _ in chunk])
            staged = []
            for (row, pair, photo), premise, other in zip(chunk, premises, hypotheses, strict=True):
                image = PurePath(pair.image.replace("\\", "/")).stem if photo else ""
                split = _held_out(pair.group or premise or image or other, hold_out or {}) or name
                where = number, split, row, pair.line, _hash(f"{premise}\n{image}")
                teacher = json.dumps(pair.teacher) if pair.teacher else None
                staged.append(StagedPair(*where, premise, other, pair.label, photo, teacher))
            self._staging.add(staged)
        tally.check()

    def encode_photos(self) -> None:
        """Gives the staged photos their features, and drops the pairs of those that have none."""
        total = self._staging.name_photos()
        with console.progress(what="Encoding photos", unit="photos", total=total) as bar:

            def encode(keys: list[str]) -> Sequence[np.ndarray | str]:
                features = self._photos.features(keys)
                bar.update(len(keys))
                return features

            self._staging.encode_photos(encode)
        for number, line, problem in self._staging.drop_unusable_photos():
            self._tallies[number].skip("bad_photo", line, problem)
        for tally in self._tallies:
            tally.check()

    def check_labels(self, known: Sequence[str]) -> None:
        for split, label, pairs, _, number, line in self._staging.census():
            if label not in known:
                raise CadanError(
                    f"{place(self._tallies[number].source, line)}: training never saw the label "
                    f"{label!r}, which {pairs:,} of the {split} pairs have. Its labels are "
                    f"{', '.join(known)}. Correct the rows, or rename it with --label_map."
                )

    def skipped(self, split: str) -> dict[str, int]:
        """How many rows of the files given for a split were skipped, by reason."""
        counts: collections.Counter[str] = collections.Counter()
        for name, tally in zip(self._splits, self._tallies, strict=True):
            counts.update(tally.skipped if name == split else {})
        return dict(counts)

    def files(self, split: str) -> list[dict[str, str | int]]:
        """The files that a split's pairs came from, with how many each gave."""
        return [
            {"name": PurePath(str(self._tallies[number].source)).name, "pairs": pairs}
            for number, pairs in self._staging.count_sources(split)
        ]

    def report_skips(self) -> None:
        for tally in self._tallies:
            for line in tally.describe():
                console.notice(f"{tally.source}: skipped {line}")
            for line in tally.warnings():
                console.notice(line)

    def _usable(self, source: str | Table, tally: Tally) -> Iterator[tuple[int, Pair, str | None]]:
        labels: set[str] = set()
        rows = console.progress(read_pairs(source, self._options), what="Reading", unit="rows")
        for number, row in enumerate(rows):
            if isinstance(row, BadRow):
                tally.count_row()
                tally.skip(row.reason, row.line, row.message)
                continue
            photo, problem = self._photos.find(row)
            tally.count_row(names_photo=bool(photo or problem))
            tally.count_label(row.label, row.line)
            labels.add(row.label)
            if len(labels) > MAX_LABELS:
                raise CadanError(
                    f"{place(source, row.line)}: {row.label!r} makes more than {MAX_LABELS} "
                    "distinct labels. Name the right column with --label_column."
                )
            if problem:
                tally.skip("missing_photo", row.line, problem)
            elif self._require_image and not photo:
                tally.skip("no_photo", row.line, "")
            else:
                yield number, row, photo


def _held_out(group: str, shares: Mapping[str, float]) -> str | None:
    """The split that takes a group. It depends on the group alone, so added rows move nothing."""
    point = _hash(f"hold out {group}") / 2**64 + 0.5 if shares else 0
    return next((name for name, share in shares.items() if _HELD_OUT[name](point) < share), None)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
