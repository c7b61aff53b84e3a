"""A run's folder: its settings, its copy of the data set, and its best model."""

import dataclasses
import functools
import json
import os
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import Any

import keras

from cadan_tf.runs import architectures, migrations
from cadan_tf.runs.bundle import Best, Bundle
from cadan_tf.runs.settings import Settings
from data_pipelines.base import atomic, console, manifest
from data_pipelines.base.errors import CadanError
from data_pipelines.base.paths import Place
from data_pipelines.batching.packing import Tensors
from data_pipelines.dataset.stored import ENCODER, DataSet, own_files
from data_pipelines.images.encoders import is_kept_by_name
from data_pipelines.text.tokenizer import Tokenizer

MANIFEST, WORDS, BEST, METRICS = "run.json", "vocabulary.json", "best.keras", "metrics.json"
_NOTE = "cadan.json"  # Inside best.keras, so that a model and its note change together.
_WRITTEN = (
    *(MANIFEST, WORDS, BEST, METRICS, ".partial.*", f"data/{ENCODER}/encoder.*"),
    *("checkpoints/step-*.npz", "checkpoints/.partial.*"),
    *("tensorboard/events.out.tfevents.*", "tensorboard/plugins/profile/*/*.xplane.pb"),
    *(f"tensorboard/{name}" for name in ("vectors.tsv", "words.tsv", "projector_config.pbtxt")),
)


class Run(Bundle):
    """What `cadan_tf.train` gives. It stands wherever its folder's path can."""

    def __init__(self, path: Place):
        self.path = Path(path)
        self.name = str(self.path)
        stored = manifest.read_manifest(
            os.fspath(path), MANIFEST, kind="run", maker="train", newest=migrations.FORMAT_VERSION
        )
        self._manifest = migrations.migrated(stored)
        self.settings = Settings.from_dict(self._manifest["settings"])
        self.data = DataSet(self.path / "data")
        self.checkpoints = self.path / "checkpoints"
        self.tensorboard = self.path / "tensorboard"
        self.labels, self.no_premise = self.data.labels, self.data.no_premise
        kept = self._manifest["photos"]  # The parent's, where the data set has none.
        self.feature_size = kept["feature_size"] if kept else self.data.feature_size
        self.image_encoder = kept["image_encoder"] if kept else self.data.image_encoder
        if self.image_encoder and not is_kept_by_name(self.image_encoder):
            self.encoder_folder = self.path / "data" / ENCODER

    def __fspath__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        result = self.metrics()
        state = f"dev accuracy {result['best_dev_accuracy']:.2%}" if result else "unfinished"
        return f"<run {self.name}: {self.settings.model}, {state}>"

    @classmethod
    def create(
        cls, path: Path, settings: Settings, data: DataSet, words: list[str], parent: Bundle | None
    ) -> "Run":
        """`words` are the data set's, and under `--init_from` the parent's too."""
        vocabulary = json.dumps(words, ensure_ascii=False, indent=0).encode()
        local = Path(data.path).exists()
        kept = parent if keeps_photos(settings, data, parent) else None
        description = {
            "format_version": migrations.FORMAT_VERSION,
            "settings": dataclasses.asdict(settings),
            "vocabulary_checksum": zlib.crc32(vocabulary),
            "data_path": os.path.relpath(data.path, path.resolve()) if local else data.path,
            "parent": parent and {"name": Path(parent.name).name, **parent.card()},
            "photos": kept
            and {"feature_size": kept.feature_size, "image_encoder": kept.image_encoder},
        }
        with atomic.whole_folder(path, _own_files(path)) as folder:
            data.copy_for_answering(folder / "data")
            if kept and kept.encoder_folder:
                shutil.copytree(kept.encoder_folder, folder / "data" / ENCODER)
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

    @property
    def tokenizer(self) -> Tokenizer:
        return self.data.tokenizer

    def card(self) -> dict[str, Any]:
        best, train = self.best(), self.data.splits["train"]
        return {
            "model": self.settings.model,
            "recipe": self.settings.recipe_name,
            "trainable_parameters": best.trainable_parameters,
            "data": {
                "fingerprint": self.data.fingerprint,
                "training_pairs": train.pairs,
                "training_pairs_with_image": train.with_image,
                "training_pairs_taught": train.taught,
                "training_files": train.files,
                "dev_pairs": self.data.splits["dev"].pairs,
                "vectors": self.data.vectors_source,
                "words": len(self.words),
            },
            "scores": {f"dev_{name}": value for name, value in best.dev.items()},
            "parent": self._manifest["parent"],
        }

    def sample(self) -> Tensors:
        batcher = self.batcher("real" if self.sees_images else "none")
        return next(iter(batcher.for_answering(self.shards("dev"))))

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

    def load_best(self, warn: bool = True) -> tuple[keras.Model, Best]:
        best = self.best()
        if warn and self.metrics() is None:
            console.notice(f"warning: {self.path} is unfinished. This is its best model so far.")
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


def keeps_photos(settings: Settings, data: DataSet, parent: Bundle | None) -> bool:
    """Whether a run has its parent's photo input, though its own data set has no photos."""
    return bool(parent and parent.sees_images and settings.inherits and not data.feature_size)


def _own_files(folder: Path) -> list[Path]:
    """What training wrote, if `folder` is a run."""
    try:
        if "vocabulary_checksum" not in json.loads((folder / MANIFEST).read_bytes()):
            return []
    except (OSError, ValueError, TypeError):
        return []
    found = [path for pattern in _WRITTEN for path in folder.glob(pattern)]
    return found + own_files(folder / "data")
