"""The tensorflow-datasets builder that writes staged pairs as sharded TFRecords."""

import contextlib
import functools
import hashlib
import itertools
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from data_pipelines.base import console
from data_pipelines.preparing.staging import Staging

MAX_SHARD_RECORDS = 4096
MIN_TRAINING_SHARDS = 16  # So that workers can each have their own.

Examples = Iterator[tuple[int, dict[str, Any]]]


class Cadan(tfds.core.dataset_builder.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Premises, each with its photo's features and its hypotheses, as tokens one space apart."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, staging: Staging, splits: Sequence[str], labels: Sequence[str], folder: str):
        self.digest = hashlib.sha256()
        self._staging, self._splits, self._labels = staging, splits, labels
        super().__init__(data_dir=folder, file_format="tfrecord")

    def _info(self) -> tfds.core.DatasetInfo:
        def vector(dtype: type) -> tfds.features.Tensor:
            return tfds.features.Tensor(shape=(None,), dtype=dtype)

        features = {
            "premise": tfds.features.Text(),
            "image_features": vector(np.float32),
            "hypotheses": tfds.features.Sequence(tfds.features.Text()),
            "labels": vector(np.int64),
            "rows": vector(np.int64),
            "teacher": vector(np.float32),
        }
        return tfds.core.DatasetInfo(
            builder=self, description=self.__doc__, features=tfds.features.FeaturesDict(features)
        )

    def _shard_iterators_per_split(self, _: Any) -> dict[str, list[Callable[[], Examples]]]:
        shards: dict[str, list[Callable[[], Examples]]] = {}
        for split in self._splits:
            count = self._staging.count_records(split)
            fewest = MIN_TRAINING_SHARDS if split == "train" else 1
            size = min(MAX_SHARD_RECORDS, math.ceil(count / fewest))
            # Shards are written one after another, so each takes the next records of one stream.
            shard = functools.partial(itertools.islice, self._examples(split, count), size)
            shards[split] = [shard] * math.ceil(count / size)
        return shards

    def _examples(self, split: str, count: int) -> Examples:
        self.digest.update(split.encode())
        records = self._staging.records(split, self._labels)
        for key, record in enumerate(
            console.progress(records, what=f"Writing {split}", unit="records", total=count)
        ):
            self.digest.update(repr((record.premise, record.hypotheses, record.labels)).encode())
            self.digest.update(record.image_features.tobytes() + record.teacher.tobytes())
            yield key, vars(record)


def write_shards(
    staging: Staging, splits: Sequence[str], labels: Sequence[str], folder: Path
) -> tuple[dict[str, list[str]], bytes]:
    """Writes what `tfds.builder_from_directory` opens. Gives the shards' names and a digest."""
    tfds.disable_progress_bar()
    tfds.core.utils.gcs_utils._is_gcs_disabled = True  # Or it asks its bucket about this data set.
    with tempfile.TemporaryDirectory(dir=folder) as scratch, contextlib.redirect_stdout(None):
        builder = Cadan(staging, splits, labels, scratch)
        builder.download_and_prepare(
            download_config=tfds.download.DownloadConfig(try_download_gcs=False)
        )
        for file in Path(builder.data_dir).iterdir():
            file.rename(folder / file.name)
    return {name: builder.info.splits[name].filenames for name in splits}, builder.digest.digest()
