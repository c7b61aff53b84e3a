"""What fine-tuning learns from: each photo, and the words of the premises written about it."""

import collections
import dataclasses
import functools
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, ReadOptions, Tally, read_pairs
from data_pipelines.text.tokenizer import Tokenizer

MAX_WORDS = 500
MIN_PHOTOS_PER_WORD = 5


@dataclasses.dataclass(frozen=True)
class Photo:
    path: Path
    words: frozenset[str]

    @functools.cached_property
    def lot(self) -> int:
        """A random number that stays with the photo when rows are added or its folder moves."""
        return int.from_bytes(hashlib.sha256(os.fsencode(self.path.name)).digest()[:8])


@dataclasses.dataclass(frozen=True)
class Split:
    """Indices of photos: eight tenths to fit on, one to choose settings by, and one to report."""

    train: np.ndarray
    selection: np.ndarray
    held_out: np.ndarray

    @classmethod
    def of(cls, photos: Sequence[Photo]) -> "Split":
        tenths = np.array([photo.lot % 10 for photo in photos])
        parts = [np.flatnonzero(part) for part in (tenths >= 2, tenths == 1, tenths == 0)]
        if min(map(len, parts)) < 2:
            raise CadanError(
                f"{len(photos)} usable photos are too few to hold some out. Fine-tuning needs "
                "hundreds: give more, or use the encoder as it is."
            )
        return cls(*parts)


def read_photos(source: str, options: ReadOptions, max_photos: int | None) -> list[Photo]:
    """The photos of a pair file, or a stable sample of them."""
    premises: dict[Path, set[str]] = collections.defaultdict(set)
    tally = Tally(source)
    rows = read_pairs(source, options, labelled=False)
    for row in console.progress(rows, what="Reading", unit="pairs"):
        tally.count_row(names_photo=not isinstance(row, BadRow) and bool(row.image))
        if isinstance(row, BadRow):
            tally.skip(row.reason, row.line, row.message)
        elif row.image_path:
            premises[row.image_path].add(row.premise)
        else:
            tally.skip(
                "missing_photo" if row.image_problem else "no_photo", row.line, row.image_problem
            )
    tally.check()
    for line in tally.describe():
        console.notice(f"{source}: skipped {line}")
    if not premises:
        raise CadanError(f"{source}: no pair has a photo. Give the photos' folder with --images.")

    words = Tokenizer().words([" ".join(sorted(texts)) for texts in premises.values()])
    photos = [Photo(path, frozenset(bag)) for path, bag in zip(premises, words, strict=True)]
    return sorted(photos, key=lambda photo: photo.lot)[:max_photos]


def word_targets(photos: Sequence[Photo], split: Split) -> np.ndarray:
    """[photos, words]: 1 where a frequent word is said of a photo.

    Words said of nearly all photos, such as "a", tell them apart too little to be worth learning.
    """
    counts = collections.Counter(word for row in split.train for word in photos[row].words)
    frequent = sorted(counts, key=lambda word: (-counts[word], word))
    most = 0.8 * len(split.train)
    words = [word for word in frequent if MIN_PHOTOS_PER_WORD <= counts[word] <= most][:MAX_WORDS]
    if not words:
        raise CadanError(
            f"No word of the premises is said of {MIN_PHOTOS_PER_WORD} or more training photos, "
            "and not of nearly all. Fine-tuning needs premises that describe their photos."
        )
    return np.array([[word in photo.words for word in words] for photo in photos], np.float32)
