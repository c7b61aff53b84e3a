"""A run's folder: its settings, its copy of the data set, and its best model."""

import dataclasses
import functools
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import keras

from cadan_tf.runs import architectures
from cadan_tf.runs.settings import Settings
from data_pipelines.base import atomic, console, manifest
from data_pipelines.base.errors import CadanError
from data_pipelines.batching.batches import Batcher
from data_pipelines.dataset.stored import DataSet
from data_pipelines.text.vocabulary import Vocabulary

FORMAT_VERSION = 2
MANIFEST, WORDS, BEST, METRICS = "run.json", "vocabulary.json", "best.keras", "metrics.json"
_NOTE = "cadan.json"  # Inside best.keras, so that a model and its note change together.


@dataclasses.dataclass(frozen=True)
class Best:
    """What is known of the best model."""

    epoch: int
    dev: dict[str, Any]
    temperature: float
    trainable_parameters: int


class Run:
    def __init__(self, path: str | Path):
        self.path = Path(path)
        self._manifest = manifest.read_manifest(
            str(path), MANIFEST, kind="run", maker="train", newest=FORMAT_VERSION
        )
        self.settings = Settings.from_dict(self._manifest["settings"])
        self.data = DataSet(self.path / "data")
        self.checkpoints = self.path / "checkpoints"
        self.tensorboard = self.path / "tensorboard"

    @classmethod
    def create(cls, path: Path, settings: Settings, data: DataSet, words: list[str]) -> "Run":
        """`words` are the data set's, and under `--init_from` the earlier run's too."""
        vocabulary = json.dumps(words, ensure_ascii=False, indent=0).encode()
        local = Path(data.path).exists()
        description = {
            "format_version": FORMAT_VERSION,
            "settings": dataclasses.asdict(settings),
            "vocabulary_checksum": zlib.crc32(vocabulary),
            "data_path": os.path.relpath(data.path, path.resolve()) if local else data.path,
        }
        with atomic.whole_folder(path) as folder:
            data.copy_for_answering(folder / "data")
            (folder / WORDS).write_bytes(vocabulary)
            manifest.write_json(folder / MANIFEST, description)
        return cls(path)

    @functools.cached_property
    def words(self) -> list[str]:
        content = (self.path / WORDS).read_bytes()
        if zlib.crc32(content) != self._manifest["vocabulary_checksum"]:
            raise CadanError(
                f"{self.path / WORDS}: this is not the vocabulary that the run was trained with, "
                "and the model's answers would be wrong. Restore the run's own file."
            )
        return json.loads(content)

    def batcher(self, image_control: str | None = None) -> Batcher:
        """Batches as this run reads them; by default under the image control of its training."""
        return Batcher(
            Vocabulary(self.words),
            self.settings.lengths,
            self.data.feature_size,
            len(self.data.labels),
            image_control or self.settings.image_control,
        )

    def shards(self, split: str) -> list[str]:
        """The run has its own copy of every split but the training split."""
        if split != "train":
            return self.data.shards(split)
        stored = self._manifest["data_path"]
        original = DataSet(stored if "://" in stored else (self.path / stored).resolve())
        if original.fingerprint != self.data.fingerprint:
            raise CadanError(f"{original.path}: it has changed since {self.path} was trained.")
        return original.shards(split)

    def save_best(self, model: keras.Model, best: Best) -> None:
        note = {**dataclasses.asdict(best), "vocabulary": self._manifest["vocabulary_checksum"]}
        with atomic.whole_file(self.path / BEST) as scratch:
            model.save(scratch)
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.writestr(_NOTE, json.dumps(note))

    def best(self) -> Best:
        path = self.path / BEST
        if not path.exists():
            raise CadanError(
                f"{self.path}: this run has no model yet. Repeat its `cadan train` to finish it."
            )
        try:
            with zipfile.ZipFile(path) as archive:
                intact, note = archive.testzip() is None, json.loads(archive.read(_NOTE))
        except (zipfile.BadZipFile, KeyError):
            intact = False
        if not intact:
            raise CadanError(f"{path}: the file is damaged. Copy it again, or train again.")
        if note.pop("vocabulary") != self._manifest["vocabulary_checksum"]:
            raise CadanError(
                f"{path}: this model was trained with another vocabulary than {self.path}'s, "
                "and its answers would be wrong. Restore the run's own file."
            )
        return Best(**note)

    def load_best(self) -> tuple[keras.Model, Best]:
        best = self.best()
        try:
            return keras.saving.load_model(self.path / BEST), best
        except (TypeError, ValueError):
            # A user's own layers exist only once their module is imported.
            builder = architectures.find_builder(self.settings.model)
            theirs = getattr(builder, "__globals__", {})
            return keras.saving.load_model(self.path / BEST, custom_objects=theirs), best

    def metrics(self) -> dict[str, Any] | None:
        """The result of training, or None while the run is unfinished."""
        path = self.path / METRICS
        return json.loads(path.read_bytes()) if path.exists() else None

    def warn_if_unfinished(self) -> None:
        if self.metrics() is None:
            console.notice(f"warning: {self.path} is unfinished. This is its best model so far.")
