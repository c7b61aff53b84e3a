"""A prepared data set, read from any path that `tf.io.gfile` takes."""

import dataclasses
import functools
import io
import json
import math
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from data_pipelines.base.errors import CadanError
from data_pipelines.base.manifest import read_manifest
from data_pipelines.base.paths import Place
from data_pipelines.text.tokenizer import Tokenizer

FORMAT_VERSION = 2
MANIFEST = "dataset.json"
TOKENIZER, WORDS, VECTORS = "tokenizer.json", "vocabulary.json", "vectors.npy"
FEATURE_MOMENTS, ENCODER = "feature_moments.npy", "image_encoder"
SAMPLE = 20_000  # Pairs.


@dataclasses.dataclass(frozen=True)
class Split:
    pairs: int
    with_image: int
    label_counts: list[int]
    shards: list[str]
    skipped: dict[str, int]
    taught: int = 0  # Pairs that have a teacher's probabilities.
    files: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # `name` and `pairs`.


class DataSet:
    """What `cadan_tf.prepare` gives. Each file is checked against its checksum before use."""

    def __init__(self, path: Place):
        self.path = os.fspath(path)
        manifest = read_manifest(
            self.path, MANIFEST, kind="data set", maker="prepare", newest=FORMAT_VERSION
        )
        self.fingerprint: str = manifest["fingerprint"]
        self.labels: list[str] = manifest["labels"]
        self.splits = {name: Split(**split) for name, split in manifest["splits"].items()}
        self.feature_size: int = manifest["feature_size"]
        self.image_encoder: dict[str, str] | None = manifest["image_encoder"]
        self.vectors_source: str | None = manifest["vectors"]
        self.no_premise: bool = manifest["no_premise"]
        # For the premise and the hypothesis: how many training pairs have each length.
        self.length_counts: list[list[int]] = manifest["length_counts"]
        self._checksums: dict[str, int] = manifest["checksums"]

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return "\n".join(
            f"{name}: {split.pairs:,} pairs, {split.with_image:,} with a photo, "
            f"{sum(split.skipped.values()):,} rows skipped"
            for name, split in self.splits.items()
        )

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_json(self._read(TOKENIZER).decode())

    @functools.cached_property
    def words(self) -> list[str]:
        return json.loads(self._read(WORDS))

    def vectors(self) -> np.ndarray | None:
        """`[words, width]`, or None if the word table is to be learned."""
        return np.load(io.BytesIO(self._read(VECTORS))) if self.vectors_source else None

    def feature_moments(self) -> np.ndarray:
        """`[2, feature_size]`: the mean and the standard deviation over the training photos."""
        return np.load(io.BytesIO(self._read(FEATURE_MOMENTS)))

    def shards(self, split: str, part: int = 0, parts: int = 1) -> list[str]:
        """The paths of a split's shards, or of one worker's share of them."""
        if split not in self.splits:
            raise CadanError(
                f"{self.path}: there is no split {split!r}. It has {', '.join(self.splits)}."
            )
        return self._checked(self.splits[split].shards[part::parts])

    def sample_shards(self) -> list[str]:
        """Enough training shards to stand for them all, since their records are in random order."""
        names = self.splits["train"].shards
        return self._checked(names[: math.ceil(len(names) * SAMPLE / self.splits["train"].pairs)])

    def copy_for_answering(self, folder: Path) -> None:
        """Copies all but the training records and the vectors, which a trained model holds."""
        left_out = {VECTORS, *self.splits["train"].shards}
        for name in [*(name for name in self._checksums if name not in left_out), MANIFEST]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self._read(name))

    def summary(self) -> dict[str, Any]:
        splits = {
            name: {"pairs": split.pairs, "with_image": split.with_image, "skipped": split.skipped}
            | ({"files": split.files} if len(split.files) > 1 else {})
            for name, split in self.splits.items()
        }
        return {"labels": self.labels, "splits": splits}

    def _checked(self, names: list[str]) -> list[str]:
        for name in names:
            self._read(name)
        return [tf.io.gfile.join(self.path, name) for name in names]

    def _read(self, name: str) -> bytes:
        path = tf.io.gfile.join(self.path, name)
        remedy = "Copy the folder again, or repeat the command that made it."
        try:
            with tf.io.gfile.GFile(path, "rb") as file:
                content = file.read()
        except tf.errors.OpError:
            raise CadanError(f"{path}: the file is missing or unreadable. {remedy}") from None
        if name != MANIFEST and zlib.crc32(content) != self._checksums[name]:
            raise CadanError(f"{path}: the file is damaged. {remedy}")
        return content


def checksums(folder: Path) -> dict[str, int]:
    """The CRC-32 of every file under `folder`."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): zlib.crc32(path.read_bytes()) for path in files}


def own_files(folder: Path) -> list[Path]:
    """What `prepare` wrote, by its manifest's list. Somebody else's dataset.json lists nothing."""
    try:
        names = json.loads((folder / MANIFEST).read_bytes())["checksums"].keys()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []
    return [folder / name for name in (MANIFEST, *names)]


def holds_only_a_data_set(folder: Path) -> bool:
    """Whether `prepare` wrote every file in `folder`, but for hidden ones."""
    ours, files = set(own_files(folder)), filter(Path.is_file, folder.rglob("*"))
    return bool(ours) and all(file in ours or file.name.startswith(".") for file in files)
